"""CDP over a WebSocket."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed


class WebSocketTransport:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._tasks: list[asyncio.Task[None]] = []

    @classmethod
    async def open(cls, url: str) -> "WebSocketTransport":
        # Screenshots pass any default size limit, and the browser does not answer pings while it is busy.
        return cls(await connect(url, max_size=None, compression=None, proxy=None, ping_interval=None))

    def start(self, on_message: Callable[[bytes | str], None], on_close: Callable[[], None]) -> None:
        self._tasks = [asyncio.create_task(self._read(on_message, on_close)), asyncio.create_task(self._drain())]

    def write(self, message: bytes) -> None:
        self._outbox.put_nowait(message)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self._socket.transport.abort()

    async def _read(self, on_message: Callable[[bytes | str], None], on_close: Callable[[], None]) -> None:
        with suppress(ConnectionClosed):
            async for message in self._socket:
                on_message(message)
        on_close()

    async def _drain(self) -> None:
        with suppress(ConnectionClosed):
            while True:
                await self._socket.send(await self._outbox.get(), text=True)
