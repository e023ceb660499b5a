"""Passes a call's progress to the client, if it has asked for that."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tabyard.core.call_context import CallContext
from tabyard.core.untrusted_text import readable
from tabyard.interfaces.mcp_server.elicitation import Context


@asynccontextmanager
async def forwarding_progress(context: Context, call: CallContext) -> AsyncIterator[None]:
    """Forwards the call's progress during the block. While one report is being sent, only the latest is queued."""
    waiting: list[tuple[float, float | None, str]] = []
    sending: asyncio.Task[None] | None = None

    async def send() -> None:
        while waiting:
            done, total, message = waiting.pop()
            await context.session.report_progress(done, total, readable(message) or None)

    def report(progress: tuple[float, float | None, str]) -> None:
        nonlocal sending
        waiting[:] = [progress]
        if not sending or sending.done():
            sending = asyncio.create_task(send())

    call.report_progress = report
    try:
        yield
        if sending:
            await asyncio.wait([sending], timeout=1)
    finally:
        if sending:
            sending.cancel()
