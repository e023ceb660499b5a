"""The CDP transport for `--remote-debugging-pipe`: NUL-separated messages over two pipes."""

import asyncio
import os
from collections.abc import Callable


class PipeTransport(asyncio.Protocol):
    _reader: asyncio.ReadTransport
    _writer: asyncio.WriteTransport
    _on_message: Callable[[bytes], None]

    def __init__(self) -> None:
        self._partial: list[bytes] = []
        self._on_close: Callable[[], None] = lambda: None
        self._ended = False

    @classmethod
    async def open(cls, read_fd: int, write_fd: int) -> "PipeTransport":
        """Take ownership of both descriptors."""
        loop = asyncio.get_running_loop()
        pipe = cls()
        pipe._writer, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(write_fd, "wb", 0))
        pipe._reader, _ = await loop.connect_read_pipe(lambda: pipe, os.fdopen(read_fd, "rb", 0))
        return pipe

    def start(self, on_message: Callable[[bytes | str], None], on_close: Callable[[], None]) -> None:
        self._on_message, self._on_close = on_message, on_close
        if self._ended:
            on_close()

    def write(self, message: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(message + b"\0")

    def close(self) -> None:
        self._writer.close()
        self._reader.close()

    def data_received(self, data: bytes) -> None:
        *complete, rest = data.split(b"\0")
        for piece in complete:
            if self._partial:
                piece = b"".join([*self._partial, piece])
                self._partial = []
            self._on_message(piece)
        if rest:
            self._partial.append(rest)

    def connection_lost(self, exc: Exception | None) -> None:
        self._ended = True
        self._on_close()
