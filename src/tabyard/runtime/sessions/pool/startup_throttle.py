"""Starts page processes a few at a time. Started all at once, a burst would miss its deadlines together."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tabyard.core import deadline

# A start that takes longer is stuck and not using its core, so the next one may begin.
_MAX_TURN_S = 3


class StartupThrottle:
    """Allows as many page starts at once as the machine has cores."""

    def __init__(self) -> None:
        self._semaphore = asyncio.Semaphore(os.cpu_count() or 1)

    @asynccontextmanager
    async def permit(self) -> AsyncIterator[None]:
        async with deadline.waiting_for("its turn, since many pages are starting", "Try again shortly."):
            await self._semaphore.acquire()
        over: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        over.add_done_callback(lambda _: self._semaphore.release())
        timer = asyncio.get_running_loop().call_later(_MAX_TURN_S, over.cancel)
        try:
            yield
        finally:
            timer.cancel()
            over.cancel()
