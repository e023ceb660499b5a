"""MCP on standard input and output."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Awaitable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from mcp.server.stdio import stdio_server

from tabyard.dispatch.dispatcher import Dispatcher
from tabyard.server.protocol import build_server

_LAST_REPLIES_S = 2


async def serve(dispatcher: Dispatcher, drained: Awaitable[object]) -> None:
    """Until the input ends, or the calls are drained and answered."""
    answering: set[asyncio.Task[Any]] = set()
    server = build_server(dispatcher, answering)
    lines: asyncio.Queue[str | None] = asyncio.Queue()

    async def incoming() -> AsyncIterator[str]:
        while (line := await lines.get()) is not None:
            yield line

    async def end_when_drained() -> None:
        await drained
        if answering:
            await asyncio.wait(answering, timeout=_LAST_REPLIES_S)
        lines.put_nowait(None)

    # The SDK's own reader cannot be stopped while it waits for a line.
    threading.Thread(target=_read_input, args=(asyncio.get_running_loop(), lines), daemon=True).start()
    ending = asyncio.create_task(end_when_drained())
    try:
        async with stdio_server(stdin=cast(Any, incoming())) as (read_stream, write_stream):
            await server.run(read_stream, write_stream, server.create_initialization_options())
    finally:
        ending.cancel()


def _read_input(loop: asyncio.AbstractEventLoop, lines: asyncio.Queue[str | None]) -> None:
    # A file of its own: Python cannot exit cleanly while a thread holds sys.stdin. RuntimeError: the loop has closed.
    with suppress(RuntimeError):
        with suppress(OSError), os.fdopen(os.dup(0), encoding="utf-8", errors="replace") as file:
            # On Windows, whatever touches a pipe with a read pending blocks.
            with Path(os.devnull).open("rb") as nothing:
                os.dup2(nothing.fileno(), 0)
            for line in file:
                loop.call_soon_threadsafe(lines.put_nowait, line)
        loop.call_soon_threadsafe(lines.put_nowait, None)
