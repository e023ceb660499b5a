"""Starts page processes a few at a time. Started all at once, a burst would miss its deadlines together."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tabyard.core import deadline

# A start that is stuck is not using the core.
_LONGEST_TURN_S = 3


class StartupThrottle:
    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(os.cpu_count() or 1)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with deadline.waiting_for("its turn, since many pages are starting", "Try again shortly."):
            await self._turns.acquire()
        over: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        over.add_done_callback(lambda _: self._turns.release())
        timer = asyncio.get_running_loop().call_later(_LONGEST_TURN_S, over.cancel)
        try:
            yield
        finally:
            timer.cancel()
            over.cancel()
