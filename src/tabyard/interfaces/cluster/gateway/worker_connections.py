"""A gateway's connections to workers. An address comes from the API server alone, never from a caller or a worker."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import WebSocketException
from websockets.protocol import State

from tabyard.browser.cdp.websocket import NoRedirectConnect
from tabyard.core.host_patterns import join_host_port
from tabyard.core.settings import MIB, Settings
from tabyard.interfaces.cluster.gateway.kubernetes_api import Pod
from tabyard.interfaces.cluster.wire_protocol import (
    MAX_MESSAGE_BYTES,
    HelloMessage,
    MessageChannel,
    ProtocolViolation,
    StateMessage,
    tls_context,
)

_IDLE_S = 60
_MAX_AHEAD_BYTES = 8 * MIB
_MAX_AHEAD_PIECES = 10_000
# A worker in the midst of a call can be busy for longer than one that is asked for its state.
_PING_TIMEOUT_FACTOR = 4


class WorkerConnection(MessageChannel):
    def __init__(self, socket: ClientConnection) -> None:
        super().__init__(self._send_raw, self._receive_raw)
        self.socket = socket
        self.idle_since = 0.0
        self._ahead: deque[str | bytes] = deque()

    @asynccontextmanager
    async def reading_ahead(self) -> AsyncIterator[None]:
        """Keeps reading during slow work. A socket that is not read gets no pong, so its worker would seem dead."""

        async def read() -> None:
            size = sum(map(len, self._ahead))
            with suppress(WebSocketException, OSError):
                while size < _MAX_AHEAD_BYTES and len(self._ahead) < _MAX_AHEAD_PIECES:
                    self._ahead.append(piece := await self.socket.recv())
                    size += len(piece)

        reading = asyncio.create_task(read())
        try:
            yield
        finally:
            reading.cancel()
            await asyncio.wait([reading])

    def abort(self) -> None:
        self.socket.transport.abort()

    async def _send_raw(self, piece: str | bytes) -> None:
        try:
            await self.socket.send(piece)
        except (WebSocketException, OSError) as error:
            raise ProtocolViolation(str(error)) from None

    async def _receive_raw(self) -> str | bytes:
        try:
            return self._ahead.popleft() if self._ahead else await self.socket.recv()
        except (WebSocketException, OSError) as error:
            raise ProtocolViolation(str(error)) from None


class WorkerConnections:
    """Opens connections to workers, and keeps one for each pod between calls."""

    def __init__(self, settings: Settings) -> None:
        self._tls = tls_context(settings, "gateway")
        self._timeout = settings.cluster_patience
        self._idle: dict[str, WorkerConnection] = {}

    async def open(self, pod: Pod, path: str) -> WorkerConnection:
        try:
            socket = await NoRedirectConnect(
                f"wss://{join_host_port(pod.address, pod.port)}/{pod.uid}/{path}",
                ssl=self._tls,
                server_hostname="tabyard-worker",
                proxy=None,
                compression=None,
                open_timeout=None,
                ping_interval=self._timeout,
                ping_timeout=self._timeout * _PING_TIMEOUT_FACTOR,
                close_timeout=0,
                max_size=MAX_MESSAGE_BYTES,
                max_queue=4,
            )
        except (WebSocketException, OSError) as error:
            raise ProtocolViolation(repr(error)) from None
        return WorkerConnection(socket)

    @asynccontextmanager
    async def opened(self, pod: Pod, path: str) -> AsyncIterator[WorkerConnection]:
        connection = await asyncio.wait_for(self.open(pod, path), self._timeout)
        try:
            yield connection
        finally:
            connection.abort()

    async def greet(self, pod: Pod, hello: HelloMessage) -> tuple[WorkerConnection, str]:
        """Sends Hello, which finds a dead pod before any call is at risk.

        Returns the connection and the pod's state.
        """
        async with asyncio.timeout(self._timeout):
            connection = self._idle.pop(pod.uid, None)
            while True:
                is_reused = bool(connection and connection.socket.state is State.OPEN)
                connection = connection if connection and is_reused else await self.open(pod, "calls")
                try:
                    await connection.send(hello)
                    return connection, (await connection.receive(StateMessage)).state
                except BaseException as error:
                    connection.abort()
                    connection = None
                    # Something on the way may have cut a connection that was idle.
                    if not is_reused or not isinstance(error, ProtocolViolation):
                        raise

    def keep(self, pod: Pod, connection: WorkerConnection) -> None:
        if other := self._idle.get(pod.uid):
            other.abort()
        self._idle[pod.uid] = connection
        connection.idle_since = time.monotonic()

    def abort_idle(self, seconds: float = _IDLE_S) -> None:
        cutoff = time.monotonic() - seconds
        for uid in [uid for uid, connection in self._idle.items() if connection.idle_since <= cutoff]:
            self._idle.pop(uid).abort()
