"""What a gateway and a worker say to each other over a WebSocket.

A call is one conversation: Hello, State, Begin and State on a fresh pod, Call, whatever the call brings, Reply, Done.
A message is JSON. Large content follows it as blobs: binary pieces, ended by an empty one.
"""

import io
import json
import ssl
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from tabyard.core.settings import MIB, Settings
from tabyard.errors import InvalidSettings, TabyardError, kind_of

LARGEST_MESSAGE = 2 * MIB
LARGEST_RECORD = 32 * MIB
# How long a worker may take to read a session for parking.
PARKING_S = 15
_PIECE = MIB
_MOST_VALUES = 1_000_000

_M = TypeVar("_M", bound=BaseModel)
_Short = Annotated[str, Field(max_length=300)]
_Text = Annotated[str, Field(max_length=10_000)]


class ProtocolViolation(Exception):
    """The other side is gone, or said something that it must not."""


class Failure(BaseModel):
    code: _Short
    message: str = Field(max_length=100_000)
    retry_after: float | None = Field(None, ge=0, le=1e9)

    @classmethod
    def of(cls, error: TabyardError) -> "Failure":
        return cls(code=error.code, message=error.message, retry_after=error.retry_after)

    def as_error(self) -> TabyardError:
        kind = kind_of(self.code)
        return kind(self.message, self.retry_after)


class HelloMessage(BaseModel):
    caller: str
    session: str
    # The addresses of the proxy's pods, their port, and this session's credential.
    proxy: tuple[list[str], int, str]
    secret_origins: dict[str, list[str]]
    token_origins: dict[str, list[str]]
    signs: bool
    # Whether the gateway has secrets, for which the worker is to have its text screened.
    masks: bool = False


class StateMessage(BaseModel):
    """A fresh pod has had no call. A spent one has had its session, or has lost it."""

    state: Literal["fresh", "bound", "spent"]


class BeginMessage(BaseModel):
    """A blob follows: the session's checkpoint, or nothing for a new session."""

    # Completes "Restored after", for a session that was parked.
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
    # The question that this call was put aside for, and the answer.
    answer: tuple[str, bool] | None
    # Of the flow that is run, or replaced.
    flow: str | None


class ProgressMessage(BaseModel):
    progress: tuple[float, float | None, _Text]


class LoggedMessage(BaseModel):
    """A step's audit record."""

    record: dict[str, Any]


class WantMessage(BaseModel):
    """A blob follows, and Given answers it."""

    number: int
    kind: Literal["secret", "site_token", "signature", "upload", "login", "save_login", "model", "screening"]
    name: _Text


class GivenMessage(BaseModel):
    """A blob follows."""

    number: int
    failure: Failure | None = None


class ReplyMessage(BaseModel):
    """Blobs follow: each picture, each file, the flow, and the checkpoint or else the trace. Empty ones mean none."""

    text: str = Field("", max_length=1_000_000)
    failure: Failure | None = None
    # The call is put aside until a person has answered: the question's name, and its text.
    question: tuple[_Short, str] | None = None
    pictures: int = Field(0, ge=0, le=64)
    picture_type: Literal["image/jpeg", "image/png"] = "image/jpeg"
    files: list[_Short] = Field([], max_length=100)
    # False once the pod has nothing left to hold.
    is_needed: bool = True
    url: str | None = None
    label: str = ""
    blocked: list[str] = []
    approvals: list[tuple[str, bool]] = []
    open_values: list[str] = []
    # Since the last reply.
    traffic: int = Field(0, ge=0, le=2**50)
    seconds: float = Field(0, ge=0, le=1e9)


class DoneMessage(BaseModel):
    is_stored: bool


def _name_of(kind: type[BaseModel]) -> str:
    """A message's name on the wire. Pods of two releases talk to each other while an upgrade rolls out."""
    return kind.__name__.removesuffix("Message")


@dataclass
class MessageChannel:
    # Both raise `ProtocolViolation`.
    put: Callable[[str | bytes], Awaitable[None]]
    take: Callable[[], Awaitable[str | bytes]]

    async def send(self, message: BaseModel, *blobs: bytes | Path) -> None:
        # As ASCII, since a page's text can hold half of a surrogate pair.
        await self.put(json.dumps([_name_of(type(message)), message.model_dump()]))
        for blob in blobs:
            with blob.open("rb") if isinstance(blob, Path) else io.BytesIO(blob) as source:
                while piece := source.read(_PIECE):
                    await self.put(piece)
            await self.put(b"")

    async def receive(self, *kinds: type[_M]) -> _M:
        try:
            name, fields = _pair().validate_python(json.loads(await self.take()))
            return {_name_of(kind): kind for kind in kinds}[name].model_validate(fields)
        except (ValidationError, ValueError, KeyError, RecursionError) as error:
            raise ProtocolViolation(f"a malformed message ({type(error).__name__})") from None

    async def blob(self, most: float = LARGEST_RECORD) -> bytes:
        await self.blob_into(sink := io.BytesIO(), most)
        return sink.getvalue()

    async def blob_into(self, sink: IO[bytes], most: float) -> None:
        size = 0
        while (piece := await self.take()) != b"":
            if not isinstance(piece, bytes) or (size := size + len(piece)) > most:
                raise ProtocolViolation("a malformed or oversized blob")
            sink.write(piece)


def parsed(blob: bytes) -> Any:
    """Raises `ValueError`. Many small values would take thirty times their length in memory."""
    if sum(map(blob.count, (b"[", b"{", b","))) > _MOST_VALUES:
        raise ValueError("too many values")
    return json.loads(blob)


@cache
def _pair() -> TypeAdapter[tuple[str, Any]]:
    return TypeAdapter(tuple[str, Any])


def tls(settings: Settings, side: Literal["gateway", "worker"]) -> ssl.SSLContext:
    """Each side trusts the other's certificate alone, so that one worker cannot speak to another."""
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
