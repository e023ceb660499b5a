"""The CDP transport for a WebSocket."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.asyncio.connection import Connection
from websockets.exceptions import ConnectionClosed

from tabyard.core.background_tasks import BackgroundTasks

# The library's own log lines would show the URL, the headers and whatever was typed.
SILENT_LOGGER = logging.Logger("unheard", logging.CRITICAL + 1)
# Screenshots exceed any default size limit, and the browser does not answer pings while it is busy.
SOCKET_OPTIONS: dict[str, Any] = {"max_size": None, "compression": None, "ping_interval": None}


class _CountingSocket(ClientConnection):
    bytes_received = 0

    def data_received(self, data: bytes) -> None:
        self.bytes_received += len(data)
        super().data_received(data)


class NoRedirectConnect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """Follow no redirect: the headers can hold a key, and the other side must not choose where we connect."""
        return exc


class WebSocketTransport:
    def __init__(self, socket: Connection) -> None:
        self._socket = socket
        self._outbox: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._tasks = BackgroundTasks()

    @classmethod
    async def open(cls, url: str, **options: Any) -> "WebSocketTransport":
        """Connect to `url`. `options` are those of `websockets.connect`."""
        options = SOCKET_OPTIONS | {"proxy": None} | options
        return cls(await NoRedirectConnect(url, create_connection=_CountingSocket, logger=SILENT_LOGGER, **options))

    @property
    def bytes_received(self) -> int:
        """The bytes received so far, including those of an unfinished message. Only for sockets made by `open`."""
        assert isinstance(self._socket, _CountingSocket)
        return self._socket.bytes_received

    def start(self, on_message: Callable[[bytes | str], None], on_close: Callable[[], None]) -> None:
        self._tasks.start(self._read(on_message, on_close))
        self._tasks.start(self._drain())

    def write(self, message: bytes) -> None:
        self._outbox.put_nowait(message)

    async def finish(self, seconds: float) -> None:
        """Send the queued messages and the closing handshake, within `seconds`. `close` must follow."""
        self._outbox.put_nowait(None)
        await self._tasks.wait(seconds)

    def close(self) -> None:
        self._tasks.cancel()
        self._socket.transport.abort()

    async def _read(self, on_message: Callable[[bytes | str], None], on_close: Callable[[], None]) -> None:
        # A peer that sends anything but CDP's JSON is treated as disconnected.
        with suppress(ConnectionClosed, ValueError, LookupError, AttributeError):
            async for message in self._socket:
                on_message(message)
        on_close()

    async def _drain(self) -> None:
        with suppress(ConnectionClosed):
            while message := await self._outbox.get():
                await self._socket.send(message, text=True)
            await self._socket.close()
