"""The messages between a gateway and a worker, over a WebSocket.

A call is one exchange. The gateway sends Hello and gets State; to a fresh pod it then sends Begin and gets State again.
It sends Call. The worker sends any number of Progress, Logged and Want (which Given answers), and then Reply, which the
gateway confirms with Done. For a script, the worker first sends Scripts, and Asked after each step that had a question.

A message is JSON, under its class's name. Large content follows it as blobs: binary pieces, ended by an empty one.
"""

import asyncio
import io
import json
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from tabyard.core.settings import MIB, Settings
from tabyard.errors import InvalidSettings, TabyardError, Unsupported, kind_of

MAX_MESSAGE_BYTES = 2 * MIB
MAX_RECORD_BYTES = 32 * MIB
MAX_SEALED_SCRIPTS_BYTES = MIB
# The files that one call may store or rename. A script's every step may bring one.
MAX_FILES = 10_000
# How long a worker may take to read a session for parking.
PARKING_TIMEOUT_S = 15
_PIECE_BYTES = MIB
_MAX_VALUES = 1_000_000

_NAME_AND_FIELDS = TypeAdapter(tuple[str, Any])
_M = TypeVar("_M", bound=BaseModel)
_Short = Annotated[str, Field(max_length=300)]
_Text = Annotated[str, Field(max_length=10_000)]


class ProtocolViolation(Exception):
    """The other side is gone, or said something that it must not."""


class Failure(BaseModel):
    """A `TabyardError` on the wire."""

    code: _Short
    message: str = Field(max_length=100_000)
    retry_after: float | None = Field(None, ge=0, le=1e9)

    @classmethod
    def of(cls, error: TabyardError) -> "Failure":
        return cls(code=error.code, message=error.message, retry_after=error.retry_after)

    def as_error(self) -> TabyardError:
        return kind_of(self.code)(self.message, self.retry_after)


class HelloMessage(BaseModel):
    """Names the session that the call is for, and what the gateway can provide for it."""

    caller: str
    session: str
    # The addresses of the proxy's pods, their port, and this session's credential.
    proxy: tuple[list[str], int, str]
    secret_origins: dict[str, list[str]]
    token_origins: dict[str, list[str]]
    signs: bool
    # Whether the gateway has secrets, so that the worker must have its text scanned for them.
    masks: bool = False
    # Whether the gateway has budgets or a required audit log, so that the worker must ask before each further step.
    admits_steps: bool = False
    pool: str = ""


class StateMessage(BaseModel):
    """The pod's state: `fresh` before its first call, `bound` while it has the session, and `spent` afterwards."""

    state: Literal["fresh", "bound", "spent"]


class BeginMessage(BaseModel):
    """Starts the session on a fresh pod. A blob follows: its checkpoint, or nothing for a new session."""

    # Why the session was parked, if it was, in words that follow "Restored after".
    cause: str = ""


class ParkingMessage(BaseModel):
    """Answers a gateway that finds the session idle. A blob follows: its last checkpoint, or nothing."""

    # A call, a request or a download is still going on.
    is_busy: bool


class CallMessage(BaseModel):
    tool: str
    arguments: dict[str, Any]
    tool_sets: list[str] | None
    can_ask: bool
    # The id of the question that this call is waiting on, and the answer.
    answer: tuple[str, bool] | None
    # The text of the flow to run. When a flow is saved, it is empty if one of that name exists.
    flow: str | None
    runs_script: bool = False
    # What the code of a `run` names, sealed. The worker keeps it for the session's later scripts.
    sealed_script: str = ""
    # The seconds within which the worker must reply, so that the gateway can answer its client in time.
    reply_seconds: float | None = None


class ScriptsMessage(BaseModel):
    """The `sealed_script` of each call so far."""

    sealed: list[str] = Field(max_length=10_000)


class AskedMessage(BaseModel):
    """A script's step has waited for a person, for which the call's deadline stands still."""


class ProgressMessage(BaseModel):
    progress: tuple[float, float | None, _Text]


class LoggedMessage(BaseModel):
    """A step's audit record."""

    record: dict[str, Any]


class WantMessage(BaseModel):
    """A worker's request for something that only the gateway has. A blob with the request's content follows."""

    number: int
    kind: Literal[
        "secret",
        "site_token",
        "signature",
        "upload",
        "login",
        "save_login",
        "model",
        "screening",
        "flows",
        "step",
        "download",
        "rename_download",
    ]
    name: _Text


class Usage(BaseModel):
    """The bytes and the browser time used since the last report. It is the content of a Want for a step."""

    traffic: int = Field(0, ge=0, le=2**50)
    seconds: float = Field(0, ge=0, le=1e9)


class StoredFile(BaseModel):
    """A download's name in the store, and the receipt with which its pod may have it renamed."""

    name: str
    receipt: str


class GivenMessage(BaseModel):
    """The answer to the Want of this number. A blob with the resource follows."""

    number: int
    failure: Failure | None = None


class ReplyMessage(Usage):
    """The result. Blobs follow, empty for none: each picture, each file, the flow, and the checkpoint or the trace."""

    text: str = Field("", max_length=1_000_000)
    failure: Failure | None = None
    # The id and the text of a question, if the call is waiting for a person's answer.
    question: tuple[_Short, str] | None = None
    pictures: int = Field(0, ge=0, le=64)
    picture_type: Literal["image/jpeg", "image/png"] = "image/jpeg"
    files: list[_Short] = Field([], max_length=MAX_FILES)
    # For each file of the reply that is in the store already: its name there, by its name in the pod.
    stored_files: dict[_Short, _Short] = Field({}, max_length=MAX_FILES)
    # False once the pod has nothing left to hold.
    is_needed: bool = True
    url: str | None = None
    label: str = ""
    blocked: list[str] = []
    approvals: list[tuple[str, bool]] = []
    open_values: list[str] = []


class DoneMessage(BaseModel):
    is_stored: bool
    # The reply's `files` that were stored, by their names in the pod.
    files: dict[str, StoredFile] = {}


def refuse_other_engine(pool: str, arguments: dict[str, Any]) -> None:
    if pool == "lite" and arguments.get("engine") in ("chromium", "auto"):
        raise Unsupported("this session is on a pod that has only the lite engine. Give another session name.")


def _name_of(kind: type[BaseModel]) -> str:
    """A message's name on the wire. Pods of two releases talk to each other while an upgrade rolls out."""
    return kind.__name__.removesuffix("Message")


@dataclass
class MessageChannel:
    """Sends and receives messages and blobs over any WebSocket."""

    # Both raise `ProtocolViolation`.
    send_raw: Callable[[str | bytes], Awaitable[None]]
    receive_raw: Callable[[], Awaitable[str | bytes]]

    async def send(self, message: BaseModel, *blobs: bytes | Path) -> None:
        # As ASCII, since a page's text can hold half of a surrogate pair.
        await self.send_raw(json.dumps([_name_of(type(message)), message.model_dump()]))
        for blob in blobs:
            if isinstance(blob, Path):
                with blob.open("rb") as file:
                    while piece := await asyncio.to_thread(file.read, _PIECE_BYTES):
                        await self.send_raw(piece)
            else:
                for start in range(0, len(blob), _PIECE_BYTES):
                    await self.send_raw(blob[start : start + _PIECE_BYTES])
            await self.send_raw(b"")

    async def receive(self, *kinds: type[_M]) -> _M:
        try:
            name, fields = _NAME_AND_FIELDS.validate_python(json.loads(await self.receive_raw()))
            return {_name_of(kind): kind for kind in kinds}[name].model_validate(fields)
        except (ValidationError, ValueError, KeyError, RecursionError) as error:
            raise ProtocolViolation(f"a malformed message ({type(error).__name__})") from None

    async def receive_blob(self, limit: float = MAX_RECORD_BYTES) -> bytes:
        sink = io.BytesIO()
        async for piece in self._pieces(limit):
            sink.write(piece)
        return sink.getvalue()

    async def receive_blob_into(self, file: IO[bytes], limit: float) -> None:
        async for piece in self._pieces(limit):
            await asyncio.to_thread(file.write, piece)

    async def _pieces(self, limit: float) -> AsyncIterator[bytes]:
        size = 0
        while (piece := await self.receive_raw()) != b"":
            if not isinstance(piece, bytes) or (size := size + len(piece)) > limit:
                raise ProtocolViolation("a malformed or oversized blob")
            yield piece


def parse_untrusted_json(blob: bytes) -> Any:
    """Parses JSON, or raises `ValueError`. Many small values would take thirty times their length in memory."""
    if sum(map(blob.count, (b"[", b"{", b","))) > _MAX_VALUES:
        raise ValueError("too many values")
    return json.loads(blob)


def tls_context(settings: Settings, side: Literal["gateway", "worker"]) -> ssl.SSLContext:
    """One side's TLS context. It trusts only the other side's certificate, so one worker cannot talk to another."""
    if not (folder := settings.link_certs):
        raise InvalidSettings(f"a {side} needs certificates. Give --link-certs, as the Helm chart does.")
    other = "worker" if side == "gateway" else "gateway"
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT if side == "gateway" else ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode, context.minimum_version = ssl.CERT_REQUIRED, ssl.TLSVersion.TLSv1_3
    try:
        context.load_cert_chain(folder / f"{side}.crt", folder / f"{side}.key")
        context.load_verify_locations(folder / f"{other}.crt")
    except OSError as error:
        raise InvalidSettings(
            f"cannot use {side}.crt, {side}.key and {other}.crt in {folder}: {error.strerror}. Correct --link-certs."
        ) from None
    return context
