"""The questions that one call puts to a person, and their answers."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from tabyard.core import deadline
from tabyard.errors import Blocked, TabyardError

PERSON_S = 120

# Puts a question to a person.
Ask = Callable[[str], Awaitable[bool]]


class QuestionPending(TabyardError):
    """Not a failure: the call waits in its pod, and the message is a question for the client to come back with."""

    code = "asked"


@dataclass
class DeferredQuestion:
    """A question that a gateway returns as a reply. The client calls again with the answer, through any gateway."""

    can_ask: bool = False
    id: str = ""
    # The question's id, and whether it was approved.
    answer: tuple[str, bool] | None = None


@dataclass
class ApprovalRequests:
    """Asks a person for one call's approvals, and remembers them so that nothing is asked twice."""

    # None if no one can be asked.
    ask: Ask | None = None
    deferred: DeferredQuestion = field(default_factory=DeferredQuestion)
    # Each action as the audit log has it, and whether it was approved.
    history: list[tuple[str, bool]] = field(default_factory=list)
    # The elements that the open question is about, for the console to mark.
    open_targets: list[Any] = field(default_factory=list)
    # Called before input is sent. Raises if the page is no longer one that the call may act on.
    check_page: Callable[[], None] = field(default=lambda: None)
    # Given each selector, its purpose and its element, before that is used. Raises if no approval covers it.
    check_target: Callable[[str, Any, Any], Awaitable[None]] | None = None
    _answers: dict[str, bool] = field(default_factory=dict)
    _timeout: asyncio.Timeout | None = None
    _is_unattended: bool = False
    _was_withdrawn: bool = False
    # The client's time ran out before the person's did.
    _was_cut_short: bool = False

    @property
    def is_waiting(self) -> bool:
        return self._timeout is not None

    def withdraw(self) -> None:
        """Stops waiting for the person's answer. The request counts as denied."""
        if self._timeout and not self._timeout.expired():
            self._was_withdrawn = True
            self._timeout.reschedule(0)

    @asynccontextmanager
    async def waiting(self, seconds: float | None) -> AsyncIterator[None]:
        """Marks a wait for a person. Raises `TimeoutError` when the time is up, or the question is withdrawn."""
        try:
            async with asyncio.timeout(seconds) as self._timeout:
                yield
        finally:
            self._timeout = None

    async def require(self, action: str, logged: str = "") -> None:
        """Asks "May the agent `action`?", and raises `Blocked` unless the answer is yes.

        `logged` is the same without what is to be typed. It stands for the action in whatever is stored or replied.
        """
        if action not in self._answers:
            self._answers[action] = await self._answer(f"May the agent {action}?")
            self.history.append((logged or action, self._answers[action]))
        if self._answers[action]:
            return
        if self._was_cut_short:
            raise Blocked(
                f"no one answered while this call could wait, so this was not done: {logged or action}. "
                "Tell the user, and call again when they are ready to answer."
            )
        if self.ask:
            raise Blocked(f"a person did not approve this: {logged or action}. Do not try another way; tell the user.")
        raise Blocked(f"a person must approve this, and this client cannot ask: {logged or action}. Tell the user.")

    async def _answer(self, question: str) -> bool:
        if not self.ask or self._is_unattended:
            return False
        call = deadline.current()
        restarting = call.reply if call.reply and call.reply.restarts_after_question else None
        seconds = PERSON_S if restarting else call.seconds_for_person(PERSON_S)
        with call.paused():
            try:
                async with self.waiting(seconds):
                    return await self.ask(question)
            except TimeoutError:
                self._is_unattended = True
                self._was_cut_short = seconds < PERSON_S and not self._was_withdrawn
                return False
            finally:
                if restarting:
                    restarting.restart()
