"""Session slots, and the bounded queue for them. A free slot goes to the waiting caller that holds the fewest."""

import asyncio
import itertools
import math
import time
from collections import Counter, deque

from tabyard.core import deadline, telemetry
from tabyard.core.settings import Settings
from tabyard.errors import TooManySessions

_DEFAULT_RETRY_S = 10
_MAX_RETRY_S = 60


class AdmissionQueue:
    """Counts the sessions of each caller against the limits, and queues the callers that find no free slot."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._held = Counter[str]()
        # Callers in round-robin order, each with its waiters. A waiter's result says whether it got a slot.
        self._queues: dict[str, deque[asyncio.Future[bool]]] = {}
        self._freed_at: deque[float] = deque(maxlen=16)

    @property
    def has_room(self) -> bool:
        return self._held.total() < self._settings.max_sessions

    def room_for(self, caller: str) -> int:
        room = self._settings.max_sessions - self._held.total()
        cap = self._settings.caller_sessions
        return min(room, cap - self._held[caller]) if cap else room

    async def enter(self, caller: str) -> None:
        """Waits for a slot and takes it. If the wait ends early for any reason, no slot stays taken."""
        began = time.monotonic()
        waiter = asyncio.get_running_loop().create_future()
        self._queues.setdefault(caller, deque()).append(waiter)
        self._assign_free_slots()
        try:
            if not waiter.done():
                await asyncio.wait([waiter], timeout=deadline.current().allow(self._settings.queue_wait) - began)
        except asyncio.CancelledError:
            if waiter.done() and waiter.result():
                self.leave(caller)
            raise
        finally:
            if not waiter.done():
                self._resolve(caller, waiter, False)
                self._assign_free_slots()
            telemetry.QUEUE_SECONDS.observe(time.monotonic() - began)
        if not waiter.result():
            raise self._refusal(caller)

    def leave(self, caller: str) -> None:
        self._held -= Counter([caller])
        self._freed_at.append(time.monotonic())
        self._assign_free_slots()

    def _assign_free_slots(self) -> None:
        while self.has_room and (eligible := [caller for caller in self._queues if not self.is_at_cap(caller)]):
            caller = min(eligible, key=self._held.__getitem__)
            self._held[caller] += 1
            self._queues[caller] = self._queues.pop(caller)
            self._resolve(caller, self._queues[caller][0], True)
        # A full queue turns away the newest of whoever has the most in it, so that no caller can keep others out.
        while self.waiting > self._settings.queue_size:
            caller = max(reversed(self._queues), key=lambda caller: len(self._queues[caller]))
            self._resolve(caller, self._queues[caller][-1], False)
        telemetry.SESSIONS.set(self._held.total())
        telemetry.QUEUE.set(self.waiting)

    def _resolve(self, caller: str, waiter: asyncio.Future[bool], has_slot: bool) -> None:
        waiter.set_result(has_slot)
        self._queues[caller].remove(waiter)
        if not self._queues[caller]:
            del self._queues[caller]

    @property
    def waiting(self) -> int:
        return sum(map(len, self._queues.values()))

    @property
    def waiting_callers(self) -> list[str]:
        return list(self._queues)

    def is_at_cap(self, caller: str) -> bool:
        return 0 < self._settings.caller_sessions <= self._held[caller]

    def _refusal(self, caller: str) -> TooManySessions:
        # The suggested wait is what the queue would take, at the recent pace at which slots came free.
        now = time.monotonic()
        recent = list(itertools.dropwhile(lambda freed: now - freed > _MAX_RETRY_S, self._freed_at))
        pace = (self.waiting + 1) * (now - recent[0]) / len(recent) if recent else _DEFAULT_RETRY_S
        seconds = min(max(math.ceil(pace), 1), _MAX_RETRY_S)
        if self.is_at_cap(caller):
            cause = f"you have the {self._settings.caller_sessions} sessions that one caller may (--caller-sessions)"
        else:
            cause = f"all {self._settings.max_sessions} sessions are in use (--max-sessions)"
        return TooManySessions(f"{cause}. Retry in {seconds} s", retry_after=seconds)
