"""Lets a call wait for a condition that browser events change."""

import asyncio
import time
from collections.abc import Callable


class Signal:
    def __init__(self) -> None:
        self._waiters: list[asyncio.Future[None]] = []

    def notify(self) -> None:
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            if not waiter.done():
                waiter.set_result(None)

    async def until(self, condition: Callable[[], object], ends: float) -> bool:
        """Whether the condition came true before the monotonic time `ends`."""
        while not condition():
            if (left := ends - time.monotonic()) <= 0:
                return False
            waiter = asyncio.get_running_loop().create_future()
            self._waiters = [*(other for other in self._waiters if not other.done()), waiter]
            try:
                await asyncio.wait([waiter], timeout=left)
            finally:
                waiter.cancel()
        return True
