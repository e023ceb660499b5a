"""MCP on standard input and output.

The SDK's own reader and writer cannot be stopped while they wait, so a silent client would keep the server alive.
"""

import asyncio
import os
import queue
import threading
from collections.abc import AsyncIterator, Awaitable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from mcp.server.stdio import stdio_server

from tabyard.interfaces.mcp_server.handlers import build_server
from tabyard.runtime.dispatch.dispatcher import Dispatcher

_LAST_REPLIES_S = 2


async def serve(dispatcher: Dispatcher, drained: Awaitable[object]) -> None:
    """Serves until the client has gone, or the calls are drained and answered."""
    in_flight: set[asyncio.Task[Any]] = set()
    server = build_server(dispatcher, in_flight)
    streams = _StdioStreams()

    async def end_when_drained() -> None:
        await drained
        if in_flight:
            await asyncio.wait(in_flight, timeout=_LAST_REPLIES_S)
        streams.end()

    ending = asyncio.create_task(end_when_drained())
    try:
        async with stdio_server(cast(Any, streams.lines()), cast(Any, streams)) as (read_stream, write_stream):
            await server.run(read_stream, write_stream, server.create_initialization_options())
    finally:
        ending.cancel()


class _StdioStreams:
    """Standard input and output as the SDK's streams, each served by a daemon thread."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._incoming: asyncio.Queue[str | None] = asyncio.Queue()
        self._outgoing: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._written = asyncio.Event()
        self._is_abandoned = False
        # Copies, so that a stray print stays off the wire, and no thread holds sys.stdin when Python exits.
        for work, descriptor in ((self._read, 0), (self._write, 1)):
            threading.Thread(target=work, args=(os.dup(descriptor),), daemon=True).start()
        with Path(os.devnull).open("rb") as null_device:
            os.dup2(null_device.fileno(), 0)
        os.dup2(2, 1)

    async def lines(self) -> AsyncIterator[str]:
        while (line := await self._incoming.get()) is not None:
            yield line

    async def write(self, text: str) -> None:
        if not self._is_abandoned:
            self._written.clear()
            self._outgoing.put(text)
            await self._written.wait()

    async def flush(self) -> None:
        """Each write is flushed before it returns."""

    def end(self) -> None:
        self._incoming.put_nowait(None)
        self._loop.call_later(_LAST_REPLIES_S, self._abandon)

    def _abandon(self) -> None:
        self._is_abandoned = True
        self._written.set()
        self._incoming.put_nowait(None)

    # In both threads, RuntimeError means that the loop has closed.
    def _read(self, descriptor: int) -> None:
        with suppress(RuntimeError):
            with suppress(OSError), os.fdopen(descriptor, encoding="utf-8", errors="replace") as file:
                for line in file:
                    self._loop.call_soon_threadsafe(self._incoming.put_nowait, line)
            self._loop.call_soon_threadsafe(self.end)

    def _write(self, descriptor: int) -> None:
        with suppress(RuntimeError):
            with suppress(OSError), os.fdopen(descriptor, "wb") as file:
                while True:
                    file.write(self._outgoing.get().encode())
                    file.flush()
                    self._loop.call_soon_threadsafe(self._written.set)
            self._loop.call_soon_threadsafe(self._abandon)
