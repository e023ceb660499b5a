"""A Chrome DevTools Protocol (CDP) connection and its sessions. Sending never waits, so commands pipeline."""

import asyncio
import itertools
import json
import logging
import re
from collections.abc import Callable
from typing import Any, Protocol

from tabyard.core.json_types import Json

Handler = Callable[[Json], None]

# Large, frequent, and impossible to switch off: not worth parsing unless someone listens.
_EXTRA_INFO_EVENTS = (
    b'{"method":"Network.requestWillBeSentExtraInfo"',
    b'{"method":"Network.responseReceivedExtraInfo"',
)

# While a guest shares the connection, our commands have numbers that no client library uses.
_FIRST_ID_BESIDE_GUEST = -1_999_999_999
_OWN_REPLY = re.compile(rb'\{"id":-1\d{9},')
# The browser writes a message's session last.
_SESSION_AT_END = re.compile(rb'"sessionId":"(\w+)"\}$')
_SESSION_FIELD_BYTES = 64
_DETACHED = b'{"method":"Target.detachedFromTarget"'

logger = logging.getLogger(__name__)


class CdpError(Exception):
    """The browser refused a command."""


class TargetGone(CdpError):
    """The command's target closed or crashed, or the connection ended."""


class BlockedByExtension(CdpError):
    """The Tabyard extension refused a command on the user's behalf. The message says why."""


class Transport(Protocol):
    """A channel that carries CDP messages: a pair of pipes, or a WebSocket."""

    def start(self, on_message: Callable[[bytes | str], None], on_close: Callable[[], None]) -> None: ...

    def write(self, message: bytes) -> None: ...

    def close(self) -> None: ...


class CdpSession:
    """The commands and events of one target (a page, frame or worker), or of the browser itself."""

    def __init__(self, connection: "Connection", session_id: str | None, parent: "CdpSession | None") -> None:
        self.id = session_id
        self.parent = parent
        self.closed = False
        self._connection = connection
        self._handlers: dict[str, list[Handler]] = {}
        self._pending: dict[int, tuple[str, asyncio.Future[Json]]] = {}
        self._on_close: list[Callable[[], object]] = []

    def send(self, method: str, **params: Any) -> asyncio.Future[Json]:
        """Write the command now. Its reply may be awaited later or never."""
        reply: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        reply.add_done_callback(_retrieve_exception)
        if self.closed:
            reply.set_exception(TargetGone(method))
        else:
            self._pending[self._connection.write(self.id, method, params)] = (method, reply)
        return reply

    def on(self, event: str, handler: Handler) -> None:
        self._handlers.setdefault(event, []).append(handler)
        if event.endswith("ExtraInfo"):
            self._connection.parses_extra_info = True

    def off(self, event: str) -> None:
        self._handlers.pop(event, None)

    def on_close(self, callback: Callable[[], object]) -> None:
        self._on_close.append(callback)

    def child(self, session_id: str) -> "CdpSession":
        """The session that a `Target.attachedToTarget` event announced."""
        return self._connection.sessions[session_id]

    def fail_pending(self) -> None:
        pending, self._pending = self._pending, {}
        for method, reply in pending.values():
            if not reply.done():
                reply.set_exception(TargetGone(method))

    def receive(self, message: Json) -> None:
        if "id" not in message:
            for handler in self._handlers.get(message["method"], ()):
                handler(message.get("params", {}))
        elif waiting := self._pending.pop(message["id"], None):
            method, reply = waiting
            if reply.done():
                return
            if (error := message.get("error")) and error.get("withheld"):
                reply.set_exception(BlockedByExtension(error.get("message")))
            elif error:
                reply.set_exception(CdpError(f"{method}: {error.get('message')}"))
            else:
                reply.set_result(message.get("result", {}))

    def end(self) -> None:
        """Close this session and its children, fail their pending commands, and run the close callbacks."""
        if self.closed:
            return
        self.closed = True
        sessions = self._connection.sessions
        del sessions[self.id]
        for child in [session for session in sessions.values() if session.parent is self]:
            child.end()
        self.fail_pending()
        for callback in self._on_close:
            try:
                callback()
            except Exception:
                # One failure must not skip the other callbacks, or the messages that were read with this one.
                logger.exception("a close callback failed")
        self._handlers.clear()
        self._on_close.clear()


class Connection:
    """One connection to a browser. It numbers the commands, and routes each message to its session."""

    def __init__(self, transport: Transport) -> None:
        self.root = CdpSession(self, None, None)
        self.sessions: dict[str | None, CdpSession] = {None: self.root}
        self._transport = transport
        self._ids = itertools.count(1)
        self.messages_received = 0
        self.parses_extra_info = False
        # Takes the messages that are for none of our sessions, after `make_room_for_guest`.
        self.guest: Callable[[bytes], None] | None = None
        transport.start(self._receive, self.root.end)

    def write(self, session_id: str | None, method: str, params: Json) -> int:
        command_id = next(self._ids)
        message: Json = {"id": command_id, "method": method, "params": params}
        if session_id:
            message["sessionId"] = session_id
        self._transport.write(json.dumps(message, separators=(",", ":")).encode())
        return command_id

    async def make_room_for_guest(self) -> None:
        """Move `root` to a second session of the browser, so that another client can have the first to itself.

        That client's messages then pass in both directions as they are, without being parsed.
        """
        session_id = (await self.root.send("Target.attachToBrowserTarget"))["sessionId"]
        self.root.id = session_id
        self.sessions = {session_id: self.root}
        self._ids = itertools.count(_FIRST_ID_BESIDE_GUEST)
        self.guest = lambda _: None

    def write_for_guest(self, message: bytes) -> None:
        self._transport.write(message)

    def close(self) -> None:
        self._transport.close()
        self.root.end()

    def _receive(self, raw: bytes | str) -> None:
        self.messages_received += 1
        if self.guest and not self._is_own(message := raw.encode() if isinstance(raw, str) else raw):
            self.guest(message)
            # The guest can detach our session, and must not then go on unwatched.
            if message.startswith(_DETACHED) and json.loads(message)["params"]["sessionId"] == self.root.id:
                self.close()
            return
        if isinstance(raw, bytes) and raw.startswith(_EXTRA_INFO_EVENTS) and not self.parses_extra_info:
            return
        self.deliver(json.loads(raw))

    def _is_own(self, message: bytes) -> bool:
        if session := _SESSION_AT_END.search(message[-_SESSION_FIELD_BYTES:]):
            return session[1].decode() in self.sessions
        # The reply to a command for a session that has ended names no session.
        return bool(_OWN_REPLY.match(message))

    def deliver(self, message: Json) -> None:
        session = self.sessions.get(message.get("sessionId"))
        if session is None:
            return
        method = message.get("method")
        if method == "Target.attachedToTarget":
            child_id = message["params"]["sessionId"]
            self.sessions[child_id] = CdpSession(self, child_id, session)
        elif method == "Target.detachedFromTarget" and (child := self.sessions.get(message["params"]["sessionId"])):
            child.end()
        try:
            session.receive(message)
        except Exception:
            # One odd event must not cut every other session off from the browser.
            logger.exception("handler of %s failed", method)


def _retrieve_exception(reply: asyncio.Future[Json]) -> None:
    """Retrieve the exception, so that asyncio does not log it when nobody awaits the reply."""
    if not reply.cancelled():
        reply.exception()
