"""One call as its front knows it: who made it, who can approve it, and what it gathered on the way."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tabyard.core import deadline
from tabyard.errors import Blocked, TabyardError

LOCAL_CALLER = "local"
PERSON_S = 120

# Puts a question to a person.
Ask = Callable[[str], Awaitable[bool]]


class QuestionPending(TabyardError):
    """No failure: the call waits in its pod, and the message is a question for the client to come back with."""

    code = "asked"


@dataclass
class CallContext:
    # The tool sets that the caller's token grants; None for all.
    tool_sets: frozenset[str] | None = None
    # None where the client cannot.
    ask: Ask | None = None
    files: list[Path] = field(default_factory=list)
    url: str | None = None
    blocked: list[str] = field(default_factory=list)
    # Each `selector=value` whose field is an ordinary one, so that the value may be logged.
    open_values: set[str] = field(default_factory=set)
    # Values in an instruction that reached no field. Any of them may be a password.
    untyped_values: set[str] = field(default_factory=set)
    # Each question as the audit log has it, and whether the answer was yes.
    approvals: list[tuple[str, bool]] = field(default_factory=list)
    # Whether the call counted against its caller's limits.
    was_admitted: bool = False
    mask: Callable[[str], str] = str
    # What is not done if a field does not keep its value, where later steps would build on that.
    withheld: str = ""
    # It is left out of the session's trail.
    is_aside: bool = False
    # An option must be given by its whole text.
    is_exact: bool = False
    # False for a call that uses nothing of its session, and so runs beside the session's other calls.
    needs_turn: bool = True
    # What a tool's author calls this work.
    label: str = ""
    # Takes how much is done, of how much, and a message.
    report_progress: Callable[[tuple[float, float | None, str]], object] = field(default=lambda _: None)
    # Raises if the page is no longer one that the call may act on.
    before_input: Callable[[], None] = field(default=lambda: None)
    # Given each selector, its purpose and the element that it found, before that is used. Raises if no yes covers it.
    check_target: Callable[[str, Any, Any], Awaitable[None]] | None = None
    # The elements that the open question is about, for the console to mark.
    asked_about: list[Any] = field(default_factory=list)
    # For the timeline: what each selector found, in a person's words, and the hooks that hear of targets and steps.
    targets: dict[str, str] = field(default_factory=dict)
    on_target: Callable[[str, Any], None] = field(default=lambda _selector, _target: None)
    on_step: Callable[[str, dict[str, Any], "CallContext", str], None] | None = None
    # At a gateway: whether the client can take a question as a reply, that question's name, and its answer.
    asks_by_reply: bool = False
    question: str = ""
    answer: tuple[str, bool] | None = None
    _answers: dict[str, bool] = field(default_factory=dict)
    _patience: asyncio.Timeout | None = None
    _is_unattended: bool = False

    @property
    def is_asking(self) -> bool:
        return self._patience is not None

    def withdraw_question(self) -> None:
        """It counts as a no."""
        if self._patience and not self._patience.expired():
            self._patience.reschedule(0)

    @asynccontextmanager
    async def asking(self, seconds: float | None) -> AsyncIterator[None]:
        """Raises `TimeoutError` when the time is up, or the question is withdrawn."""
        try:
            async with asyncio.timeout(seconds) as self._patience:
                yield
        finally:
            self._patience = None

    async def require_approval(self, deed: str, logged: str = "") -> None:
        """`deed` completes the question "May the agent ...?".

        `logged` is the same without what is to be typed. It stands for the deed in whatever is stored or replied.
        """
        if deed not in self._answers:
            may_ask = self.ask is not None and not self._is_unattended
            self._answers[deed] = may_ask and await self._answer(f"May the agent {deed}?")
            self.approvals.append((logged or deed, self._answers[deed]))
        if self._answers[deed]:
            return
        if self.ask:
            raise Blocked(f"a person did not approve this: {logged or deed}. Do not try another way; tell the user.")
        raise Blocked(f"a person must approve this, and this client cannot ask: {logged or deed}. Tell the user.")

    async def _answer(self, question: str) -> bool:
        assert self.ask
        with deadline.current().paused():
            try:
                async with self.asking(PERSON_S):
                    return await self.ask(question)
            except TimeoutError:
                self._is_unattended = True
                return False


_current: ContextVar[CallContext] = ContextVar("errand")


def current() -> CallContext:
    """Outside a call, one that no one reads."""
    return _current.get(None) or CallContext()


def mask(text: str) -> str:
    """With the current caller's secrets masked."""
    errand = _current.get(None)
    return errand.mask(text) if errand else text


@contextmanager
def running(errand: CallContext) -> Iterator[None]:
    token = _current.set(errand)
    try:
        yield
    finally:
        _current.reset(token)
