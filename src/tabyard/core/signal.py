"""A condition variable without a lock, with which a call waits for what browser events change."""

import asyncio
import time
from collections.abc import Callable


class Signal:
    """Wakes every waiting task when `notify` is called."""

    def __init__(self) -> None:
        self._waiters: list[asyncio.Future[None]] = []

    def notify(self) -> None:
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            if not waiter.done():
                waiter.set_result(None)

    async def until(self, condition: Callable[[], object], ends: float) -> bool:
        """Waits until the condition is true, or until the monotonic time `ends`. Returns whether it came true."""
        while not condition():
            if ends <= time.monotonic():
                return False
            await self.next(ends)
        return True

    async def next(self, ends: float) -> None:
        """Waits for the next `notify`, or until the monotonic time `ends`."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters = [*(other for other in self._waiters if not other.done()), waiter]
        try:
            await asyncio.wait([waiter], timeout=ends - time.monotonic())
        finally:
            waiter.cancel()
