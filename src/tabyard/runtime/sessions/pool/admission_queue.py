"""Session slots, and the bounded queue for them. A free slot goes to the waiting caller that holds the fewest."""

import asyncio
import itertools
import math
import time
from collections import Counter, deque

from tabyard.core import deadline, telemetry
from tabyard.core.settings import Settings
from tabyard.errors import TooManySessions

_USUAL_RETRY_S = 10
_LONGEST_RETRY_S = 60


class AdmissionQueue:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._held = Counter[str]()
        # In the order in which the callers' turns come. A place's result says whether it got a slot.
        self._queues: dict[str, deque[asyncio.Future[bool]]] = {}
        self._freed_at: deque[float] = deque(maxlen=16)

    @property
    def has_room(self) -> bool:
        return self._held.total() < self._settings.max_sessions

    def room_for(self, caller: str) -> int:
        room, cap = self._settings.max_sessions - self._held.total(), self._settings.caller_sessions
        return min(room, cap - self._held[caller]) if cap else room

    async def enter(self, caller: str) -> None:
        """Takes a slot. Whatever ends the wait early, none is left taken."""
        began, place = time.monotonic(), asyncio.get_running_loop().create_future()
        self._queues.setdefault(caller, deque()).append(place)
        self._hand_out()
        try:
            if not place.done():
                await asyncio.wait([place], timeout=deadline.current().allow(self._settings.queue_wait) - began)
        except asyncio.CancelledError:
            if place.done() and place.result():
                self.leave(caller)
            raise
        finally:
            if not place.done():
                self._dismiss(caller, place, False)
                self._hand_out()
            telemetry.QUEUE_SECONDS.observe(time.monotonic() - began)
        if not place.result():
            raise self._refusal(caller)

    def leave(self, caller: str) -> None:
        self._held -= Counter([caller])
        self._freed_at.append(time.monotonic())
        self._hand_out()

    def _hand_out(self) -> None:
        while self.has_room and (eligible := [caller for caller in self._queues if not self.is_at_cap(caller)]):
            caller = min(eligible, key=self._held.__getitem__)
            self._held[caller] += 1
            self._queues[caller] = self._queues.pop(caller)
            self._dismiss(caller, self._queues[caller][0], True)
        # A full queue turns away the newest of whoever has the most in it, so that no caller can keep others out.
        while self.waiting > self._settings.queue_size:
            caller = max(reversed(self._queues), key=lambda caller: len(self._queues[caller]))
            self._dismiss(caller, self._queues[caller][-1], False)
        telemetry.SESSIONS.set(self._held.total())
        telemetry.QUEUE.set(self.waiting)

    def _dismiss(self, caller: str, place: asyncio.Future[bool], has_slot: bool) -> None:
        place.set_result(has_slot)
        self._queues[caller].remove(place)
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
        # As long as the queue would take, at the pace at which slots came free of late.
        now = time.monotonic()
        recent = list(itertools.dropwhile(lambda freed: now - freed > _LONGEST_RETRY_S, self._freed_at))
        pace = (self.waiting + 1) * (now - recent[0]) / len(recent) if recent else _USUAL_RETRY_S
        seconds = min(max(math.ceil(pace), 1), _LONGEST_RETRY_S)
        if self.is_at_cap(caller):
            cause = f"you have the {self._settings.caller_sessions} sessions that one caller may (--caller-sessions)"
        else:
            cause = f"all {self._settings.max_sessions} sessions are in use (--max-sessions)"
        return TooManySessions(f"{cause}. Retry in {seconds} s", retry_after=seconds)
