"""The calls that are running, so that a server can let them finish before it stops."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from tabyard.core import deadline
from tabyard.runtime.dispatch.pipeline import DispatchedCall

_UNWINDING_S = 2


class RunningCalls:
    """Gives each call its deadline, and knows the call until it ends."""

    def __init__(self) -> None:
        self._calls: dict[deadline.Deadline, DispatchedCall] = {}
        self._is_quiet = asyncio.Event()

    def in_session_of(self, call: DispatchedCall) -> list[DispatchedCall]:
        return [each for each in self._calls.values() if (each.caller, each.session) == (call.caller, call.session)]

    @asynccontextmanager
    async def limit(self, call: DispatchedCall, seconds: float) -> AsyncIterator[deadline.Deadline]:
        outer = deadline.current() if call.is_step else None
        async with deadline.limit(seconds, outer, call.context.reply_limit) as limit:
            self._calls[limit] = call
            self._is_quiet.clear()
            try:
                yield limit
            finally:
                del self._calls[limit]
                if not self._calls:
                    self._is_quiet.set()

    async def drain(self, seconds: float) -> None:
        """Lets the calls finish. Those that take longer end with an error."""
        await self._until_quiet(seconds)
        for limit in self._calls:
            limit.cut_short()
        await self._until_quiet(_UNWINDING_S)

    async def _until_quiet(self, seconds: float) -> None:
        if self._calls:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_quiet.wait(), seconds)
