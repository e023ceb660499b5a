"""CDP over a WebSocket."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.asyncio.connection import Connection
from websockets.exceptions import ConnectionClosed

# The library's own lines would show the URL, the headers and whatever was typed.
UNHEARD = logging.Logger("unheard", logging.CRITICAL + 1)


class _Socket(ClientConnection):
    bytes_received = 0

    def data_received(self, data: bytes) -> None:
        self.bytes_received += len(data)
        super().data_received(data)


class NoRedirectConnect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """The headers can hold a key, and the other side must not choose where we connect."""
        return exc


class WebSocketTransport:
    def __init__(self, socket: Connection) -> None:
        self._socket = socket
        self._outbox: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._tasks: list[asyncio.Task[None]] = []

    @classmethod
    async def open(cls, url: str, **options: Any) -> "WebSocketTransport":
        """`options` are those of `websockets.connect`."""
        # Screenshots pass any default size limit, and the browser does not answer pings while it is busy.
        usual: dict[str, Any] = {"max_size": None, "compression": None, "proxy": None, "ping_interval": None}
        return cls(await NoRedirectConnect(url, create_connection=_Socket, logger=UNHEARD, **usual | options))

    @property
    def bytes_received(self) -> int:
        """With those of a message that is still arriving. Only for a connection that was opened here."""
        assert isinstance(self._socket, _Socket)
        return self._socket.bytes_received

    def start(self, on_message: Callable[[bytes | str], None], on_close: Callable[[], None]) -> None:
        self._tasks = [asyncio.create_task(self._read(on_message, on_close)), asyncio.create_task(self._drain())]

    def write(self, message: bytes) -> None:
        self._outbox.put_nowait(message)

    async def finish(self, seconds: float) -> None:
        """Sends what was written, and says goodbye. `close` must follow."""
        self._outbox.put_nowait(None)
        await asyncio.wait(self._tasks, timeout=seconds)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self._socket.transport.abort()

    async def _read(self, on_message: Callable[[bytes | str], None], on_close: Callable[[], None]) -> None:
        # Whatever sends something other than CDP's JSON is as good as gone.
        with suppress(ConnectionClosed, ValueError, LookupError, AttributeError):
            async for message in self._socket:
                on_message(message)
        on_close()

    async def _drain(self) -> None:
        with suppress(ConnectionClosed):
            while message := await self._outbox.get():
                await self._socket.send(message, text=True)
            await self._socket.close()
