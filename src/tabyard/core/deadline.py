"""The deadline of the running call. It knows what the call is waiting for, so that a timeout can say so."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass

from tabyard.core import hints
from tabyard.core.reply_limit import ReplyLimit
from tabyard.errors import OutcomeUnknown, ShuttingDown, Timeout

# Kept back from every inner wait, for reading the page and replying.
_RESERVE_S = 0.75
# A call that lost this share of its time in the queue did not give the site a fair chance.
_QUEUED_SHARE = 0.1
# Kept back from a wait for a person, for doing what they allowed.
_AFTER_PERSON_S = 5


@dataclass(eq=False)
class Deadline:
    """When a call must end, what it is waiting for, and whether it has sent input that a site may act on."""

    ends_at: float
    reserve: float
    timer: asyncio.Timeout
    waiting_for: str = "the page to answer"
    next_step: str = "If it stays stuck, the next call replaces it."
    sent_input: bool = False
    # Describes the requests that the call leaves running. An error gives this in place of `next_step`.
    left_running: str = ""
    is_cut_short: bool = False
    kept_from_steps: float = 0
    # How many of its seconds the call spent behind earlier calls of its session.
    queued_s: float = 0
    # For a step: the deadline of its call.
    outer: "Deadline | None" = None
    # None if the client waits for as long as the call takes.
    reply: ReplyLimit | None = None

    def cut_short(self) -> None:
        """Ends the call now, because the server stops."""
        if not self.timer.expired():
            self.is_cut_short = True
            self.timer.reschedule(0)

    def extend(self, seconds: float) -> None:
        if not self.timer.expired() and not self.is_cut_short and (when := self.timer.when()) is not None:
            left = self.ends_at - time.monotonic()
            seconds = self._within_reply(left + seconds) - left
            self.ends_at += seconds
            self.timer.reschedule(when + seconds)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stops the clock while a person is asked or has control."""
        left = self.ends_at - time.monotonic()
        self.timer.reschedule(None)
        try:
            with self.outer.paused() if self.outer else nullcontext():
                yield
        finally:
            left = self._within_reply(left)
            self.ends_at = time.monotonic() + left
            if not self.timer.expired() and not self.is_cut_short:
                self.timer.reschedule(asyncio.get_running_loop().time() + left)

    def seconds_for_person(self, seconds: float) -> float:
        """How much of this wait for a person there is time for. The client's clock does not stop with the call's."""
        return self.reply.shorten(seconds, min(_AFTER_PERSON_S, self.reply.seconds / 4)) if self.reply else seconds

    @property
    def step_margin(self) -> float:
        """How long before this deadline those of its steps end. A step knows what it was waiting for."""
        return max(self.reserve / 3, self.kept_from_steps)

    def _within_reply(self, seconds: float) -> float:
        return self.reply.shorten(seconds, self.outer.step_margin if self.outer else 0) if self.reply else seconds

    @contextmanager
    def keeping_back(self, seconds: float) -> Iterator[None]:
        """Has the steps that start in the block end this long before the call must."""
        self.kept_from_steps = seconds
        try:
            yield
        finally:
            self.kept_from_steps = 0

    def allow(self, seconds: float) -> float:
        """The moment at which an inner wait of this length must end."""
        return min(time.monotonic() + seconds, self.ends_at - self.reserve)


_current: ContextVar[Deadline] = ContextVar("deadline")


def current() -> Deadline:
    return _current.get()


@asynccontextmanager
async def waiting_for(what: str, next_step: str) -> AsyncIterator[None]:
    """Names what the call is waiting for. On cancellation the name stays, for the error."""
    deadline = current()
    before = deadline.waiting_for, deadline.next_step
    deadline.waiting_for, deadline.next_step = what, next_step
    yield
    deadline.waiting_for, deadline.next_step = before


def _explain_timeout(deadline: Deadline, seconds: float) -> tuple[str, str]:
    """What the time went on, and the next step."""
    call = deadline
    while call.outer:
        call = call.outer
    queued = round(call.queued_s, 1)
    had_rest_of_call = deadline is call or deadline.ends_at >= call.ends_at - call.reserve
    if queued <= _QUEUED_SHARE * seconds or not had_rest_of_call:
        return f"waited {seconds:g} s for {deadline.waiting_for}.", deadline.next_step
    left = round(max(seconds - queued, 0), 1) if deadline is call else seconds
    return (
        f"waited {queued:g} s for an earlier call in this session, which left {left:g} s for {deadline.waiting_for}.",
        "Call again, one call at a time, or give parallel agents a session each.",
    )


@asynccontextmanager
async def limit(
    seconds: float, outer: Deadline | None = None, reply: ReplyLimit | None = None
) -> AsyncIterator[Deadline]:
    if outer:
        seconds = round(max(min(seconds, outer.ends_at - outer.step_margin - time.monotonic()), 0), 1)
        reply = outer.reply
    elif reply and seconds > reply.seconds_left:
        seconds = round(reply.shorten(seconds), 1)
    reserve = min(_RESERVE_S, seconds / 4)
    deadline = Deadline(time.monotonic() + seconds, reserve, asyncio.timeout(seconds), outer=outer, reply=reply)
    token = _current.set(deadline)
    try:
        async with deadline.timer:
            yield deadline
    except TimeoutError:
        if deadline.is_cut_short and deadline.sent_input:
            raise OutcomeUnknown("the input was sent, then the server stopped. Look before repeating it.") from None
        if deadline.is_cut_short:
            raise ShuttingDown("the server stopped during the call. Call again once it is back.") from None
        cause, next_step = _explain_timeout(deadline, seconds)
        if deadline.sent_input:
            step = deadline.left_running or f"{hints.TAKE_SNAPSHOT} before repeating it."
            raise OutcomeUnknown(f"the input was sent, then {cause} {step}") from None
        raise Timeout(f"{cause} {deadline.left_running or next_step}") from None
    finally:
        _current.reset(token)
        if outer:
            outer.sent_input |= deadline.sent_input
