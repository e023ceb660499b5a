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
from tabyard.browser.network.upstream_proxy import authority
from tabyard.core.settings import MIB, Settings
from tabyard.interfaces.cluster import wire_protocol
from tabyard.interfaces.cluster.gateway.kubernetes_api import Pod

_IDLE_S = 60
_AHEAD_BYTES = 8 * MIB
_AHEAD_PIECES = 10_000
# A worker in the midst of a call can be busy for longer than one that is asked for its state.
_PATIENCE_IN_A_CALL = 4


class WorkerConnection(wire_protocol.MessageChannel):
    def __init__(self, socket: ClientConnection) -> None:
        super().__init__(self._put, self._take)
        self.socket = socket
        self.idle_since = 0.0
        self._ahead: deque[str | bytes] = deque()

    @asynccontextmanager
    async def reading_ahead(self) -> AsyncIterator[None]:
        """For slow work. A socket that is not read hears no pong, so its worker would pass for dead."""

        async def read() -> None:
            size = sum(map(len, self._ahead))
            with suppress(WebSocketException, OSError):
                while size < _AHEAD_BYTES and len(self._ahead) < _AHEAD_PIECES:
                    self._ahead.append(piece := await self.socket.recv())
                    size += len(piece)

        reading = asyncio.create_task(read())
        try:
            yield
        finally:
            reading.cancel()
            await asyncio.wait([reading])

    def drop(self) -> None:
        self.socket.transport.abort()

    async def _put(self, piece: str | bytes) -> None:
        try:
            await self.socket.send(piece)
        except (WebSocketException, OSError) as error:
            raise wire_protocol.ProtocolViolation(str(error)) from None

    async def _take(self) -> str | bytes:
        try:
            return self._ahead.popleft() if self._ahead else await self.socket.recv()
        except (WebSocketException, OSError) as error:
            raise wire_protocol.ProtocolViolation(str(error)) from None


class WorkerConnections:
    def __init__(self, settings: Settings) -> None:
        self._tls, self._patience = wire_protocol.tls(settings, "gateway"), settings.cluster_patience
        self._idle: dict[str, WorkerConnection] = {}

    async def open(self, pod: Pod, path: str) -> WorkerConnection:
        try:
            socket = await NoRedirectConnect(
                f"wss://{authority(pod.address, pod.port)}/{pod.uid}/{path}",
                ssl=self._tls,
                server_hostname="tabyard-worker",
                proxy=None,
                compression=None,
                open_timeout=None,
                ping_interval=self._patience,
                ping_timeout=self._patience * _PATIENCE_IN_A_CALL,
                close_timeout=0,
                max_size=wire_protocol.LARGEST_MESSAGE,
                max_queue=4,
            )
        except (WebSocketException, OSError) as error:
            raise wire_protocol.ProtocolViolation(repr(error)) from None
        return WorkerConnection(socket)

    @asynccontextmanager
    async def opened(self, pod: Pod, path: str) -> AsyncIterator[WorkerConnection]:
        link = await asyncio.wait_for(self.open(pod, path), self._patience)
        try:
            yield link
        finally:
            link.drop()

    async def greet(self, pod: Pod, hello: wire_protocol.HelloMessage) -> tuple[WorkerConnection, str]:
        """With the pod's state. One that died since the last call is found out here, with nothing at risk."""
        async with asyncio.timeout(self._patience):
            link = self._idle.pop(pod.uid, None)
            while True:
                is_old = bool(link and link.socket.state is State.OPEN)
                link = link if link and is_old else await self.open(pod, "calls")
                try:
                    await link.send(hello)
                    return link, (await link.receive(wire_protocol.StateMessage)).state
                except BaseException as error:
                    link.drop()
                    link = None
                    # Something on the way may have cut a connection that was idle.
                    if not is_old or not isinstance(error, wire_protocol.ProtocolViolation):
                        raise

    def keep(self, pod: Pod, link: WorkerConnection) -> None:
        if other := self._idle.get(pod.uid):
            other.drop()
        self._idle[pod.uid], link.idle_since = link, time.monotonic()

    def drop_idle(self, seconds: float = _IDLE_S) -> None:
        for uid in [uid for uid, link in self._idle.items() if link.idle_since <= time.monotonic() - seconds]:
            self._idle.pop(uid).drop()
