"""What a worker may put on the console. Each function raises `ValueError` for anything else."""

import time
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from tabyard.cdp.connection import Json
from tabyard.cluster.kube import Lease
from tabyard.secrets import Redactor

_Moment = Annotated[float, Field(ge=0, le=1e10)]


class _Shown(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Approval(_Shown):
    of: str
    given: bool


class _Step(_Shown):
    number: int
    tool: str
    arguments: dict[str, Any]
    targets: list[str]
    approvals: list[_Approval]
    outcome: str


class _Entry(_Shown):
    number: int
    tool: str
    began: _Moment
    arguments: dict[str, Any]
    label: str
    outcome: str
    reply: str
    ms: int
    tokens: int
    url: str
    blocked: list[str]
    targets: list[str] = []
    approvals: list[_Approval] = []
    steps: list[_Step] = Field([], max_length=100)
    picture: str = Field(pattern=r"^[A-Za-z0-9+/=]*$")
    revision: int


class _Head(_Shown):
    title: str = ""
    url: str = ""
    calls: int = 0
    tokens: int = 0


class _Trace(_Head):
    entries: list[_Entry] = Field(max_length=1000)


class _Question(_Shown):
    id: str
    text: str
    here: bool


class _Row(_Head):
    engine: str = ""
    running: str = ""
    help: str = ""
    held: bool = False
    questions: list[_Question] = Field([], max_length=20)


class _Tab(_Shown):
    id: str
    title: str
    url: str


class _State(_Shown):
    tabs: list[_Tab] = Field(max_length=1000)
    shown: str | None
    holder: Literal["you", "other", ""]
    takesInput: bool
    help: str
    helpId: str = ""
    dialog: dict[str, str] | None
    asking: bool = False
    wantsFile: bool = False
    marks: list[tuple[float, float, float, float]] = Field([], max_length=200)


class _News(_Shown):
    entry: _Entry | None = None
    state: _State | None = None
    over: bool | None = None


def id_of(lease: Lease) -> str:
    """The same on every replica and after every move, and in the form of a trace's."""
    return time.strftime("%Y%m%d-%H%M%S-", time.gmtime(lease.opened)) + lease.name[-8:]


def row(told: Any, lease: Lease, session: str, redactor: Redactor) -> Json:
    return _named(_Row.model_validate(told), lease, session, redactor)


def trace(told: Any, lease: Lease, session: str, redactor: Redactor) -> Json:
    return _named(_Trace.model_validate(told), lease, session, redactor)


def news(told: Any, redactor: Redactor) -> Json:
    return redactor.clean(_News.model_validate(told).model_dump(exclude_unset=True), keys_too=False)


def _named(told: BaseModel, lease: Lease, session: str, redactor: Redactor) -> Json:
    cleaned = redactor.clean(told.model_dump() | {"session": session}, keys_too=False)
    return cleaned | {"id": id_of(lease), "began": lease.opened}
