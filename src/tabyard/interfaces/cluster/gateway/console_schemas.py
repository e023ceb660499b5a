"""Validates and masks what a worker sends for the console. Each function raises `ValueError` for anything malformed."""

import time
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from tabyard.core.json_types import Json
from tabyard.core.redaction.redactor import Redactor
from tabyard.interfaces.cluster.gateway.kubernetes_api import Lease

_UnixTime = Annotated[float, Field(ge=0, le=1e10)]


class _ConsoleSchema(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _ApprovalSchema(_ConsoleSchema):
    of: str
    given: bool


class _StepSchema(_ConsoleSchema):
    number: int
    tool: str
    arguments: dict[str, Any]
    targets: list[str]
    approvals: list[_ApprovalSchema]
    outcome: str


class _EntrySchema(_ConsoleSchema):
    number: int
    tool: str
    began: _UnixTime
    arguments: dict[str, Any]
    label: str
    outcome: str
    reply: str
    ms: int
    tokens: int
    url: str
    blocked: list[str]
    targets: list[str] = []
    approvals: list[_ApprovalSchema] = []
    steps: list[_StepSchema] = Field([], max_length=100)
    picture: str = Field(pattern=r"^[A-Za-z0-9+/=]*$")
    revision: int


class _HeadSchema(_ConsoleSchema):
    title: str = ""
    url: str = ""
    calls: int = 0
    tokens: int = 0


class _TraceSchema(_HeadSchema):
    entries: list[_EntrySchema] = Field(max_length=1000)


class _QuestionSchema(_ConsoleSchema):
    id: str
    text: str
    here: bool


class _RowSchema(_HeadSchema):
    engine: str = ""
    running: str = ""
    help: str = ""
    held: bool = False
    questions: list[_QuestionSchema] = Field([], max_length=20)


class _TabSchema(_ConsoleSchema):
    id: str
    title: str
    url: str


class _StateSchema(_ConsoleSchema):
    tabs: list[_TabSchema] = Field(max_length=1000)
    shown: str | None
    holder: Literal["you", "other", ""]
    takesInput: bool
    help: str
    helpId: str = ""
    dialog: dict[str, str] | None
    asking: bool = False
    wantsFile: bool = False
    marks: list[tuple[float, float, float, float]] = Field([], max_length=200)


class _UpdateSchema(_ConsoleSchema):
    entry: _EntrySchema | None = None
    state: _StateSchema | None = None
    over: bool | None = None


def trace_id_of(lease: Lease) -> str:
    """The id of a session's trace. It is the same on every replica, and after the session has moved to another pod."""
    return time.strftime("%Y%m%d-%H%M%S-", time.gmtime(lease.opened)) + lease.name[-8:]


def checked_row(raw: Any, lease: Lease, session: str, redactor: Redactor) -> Json:
    return _with_identity(_RowSchema.model_validate(raw), lease, session, redactor)


def checked_trace(raw: Any, lease: Lease, session: str, redactor: Redactor) -> Json:
    return _with_identity(_TraceSchema.model_validate(raw), lease, session, redactor)


def checked_update(raw: Any, redactor: Redactor) -> Json:
    return redactor.redact(_UpdateSchema.model_validate(raw).model_dump(exclude_unset=True), keys_too=False)


def _with_identity(raw: BaseModel, lease: Lease, session: str, redactor: Redactor) -> Json:
    cleaned = redactor.redact(raw.model_dump() | {"session": session}, keys_too=False)
    return cleaned | {"id": trace_id_of(lease), "began": lease.opened}
