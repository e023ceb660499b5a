"""Hand-offs between an agent and a person: approval questions, requests for help, and taking over."""

import asyncio
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from tabyard.browser.page.element_target import Target
from tabyard.core import deadline
from tabyard.core.approval_requests import Ask
from tabyard.core.signal import Signal
from tabyard.errors import Timeout


@dataclass
class ApprovalQuestion:
    text: str
    # None where the agent's own client is asking, and the console only shows it.
    answer: asyncio.Future[bool] | None
    # The elements that it is about.
    targets: list[Target]
    id: str = field(default_factory=secrets.token_hex)


@dataclass
class HelpRequest:
    reason: str
    masked_reason: str
    # Whether the person helped. None until they have answered.
    answer: bool | None = None
    id: str = field(default_factory=secrets.token_hex)


class HumanHandoff:
    """Who controls one session, and what its agent is waiting for a person to do."""

    def __init__(self, changed: Signal) -> None:
        self.questions: list[ApprovalQuestion] = []
        # Kept until the agent has received the answer or has moved on.
        self.help_request: HelpRequest | None = None
        # The id of the viewer that has taken over, if any.
        self.controller = ""
        # How many sockets each viewer has open.
        self.open_sockets = Counter[str]()
        # Returns control to the agent if the viewer stays disconnected.
        self.release_timer: asyncio.TimerHandle | None = None
        # Whether a person has had control since the agent's last step.
        self.was_taken_over = False
        self._running_steps = 0
        self._changed = changed

    @property
    def help_wanted(self) -> str:
        """The reason for the open help request, or an empty string."""
        return self.help_request.masked_reason if self.help_request and self.help_request.answer is None else ""

    @property
    def accepts_input(self) -> bool:
        """Whether a person's input may reach the page. A step that was running at the take-over finishes first."""
        return bool(self.controller) and not self._running_steps

    def take_over(self, viewer: str) -> None:
        self.controller = viewer
        self.was_taken_over = True
        self._changed.notify()

    def hand_back(self, has_helped: bool | None) -> None:
        """Returns control to the agent. With None, an open help request stays open."""
        if self.help_request and self.help_request.answer is None:
            self.help_request.answer = has_helped
        self.controller = ""
        self._changed.notify()

    async def await_help(self, reason: str, masked_reason: str, seconds: float) -> bool | None:
        """Asks for help, and returns whether the person helped, or None if there is no answer yet.

        An answer that came between two calls counts, if both gave the same reason.
        """
        if not self.help_request or self.help_request.reason != reason:
            self.help_request = HelpRequest(reason, masked_reason)
            self._changed.notify()
        request = self.help_request
        await self._changed.until(lambda: request.answer is not None, deadline.current().allow(seconds))
        if request.answer is not None:
            self.help_request = None
        if request.answer:
            self.was_taken_over = False
        return request.answer

    async def ask(self, text: str, targets: list[Target], through_client: Ask | None) -> bool:
        question = ApprovalQuestion(
            text, None if through_client else asyncio.get_running_loop().create_future(), targets
        )
        self.questions.append(question)
        self._changed.notify()
        try:
            if through_client:
                return await through_client(text)
            assert question.answer
            return await question.answer
        finally:
            self.questions.remove(question)
            self._changed.notify()

    def answer(self, question_id: str, is_yes: bool) -> None:
        for question in self.questions:
            if question.id == question_id and question.answer and not question.answer.done():
                question.answer.set_result(is_yes)

    @asynccontextmanager
    async def agent_step(self, timeout: float, is_action: bool) -> AsyncIterator[None]:
        """Wraps one of the agent's steps. It first waits while a person has control."""
        if self.controller:
            ends_at = time.monotonic() + deadline.current().seconds_for_person(timeout)
            with deadline.current().paused():
                if not await self._changed.until(lambda: not self.controller, ends_at):
                    raise Timeout("a person has taken over this session, so nothing was run. Call again shortly.")
        if is_action:
            # The agent has moved on.
            self.help_request = None
        self._running_steps += 1
        try:
            yield
        finally:
            self._running_steps -= 1
            self._changed.notify()
