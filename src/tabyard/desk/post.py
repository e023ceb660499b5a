"""Where a person and an agent meet over one session: questions, a call for help, and taking over."""

import asyncio
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from tabyard import deadline
from tabyard.errand import Ask
from tabyard.errors import Timeout
from tabyard.page.signal import Signal


@dataclass
class Question:
    text: str
    # None where the agent's own client is asking, and the console only shows it.
    answer: asyncio.Future[bool] | None
    id: str = field(default_factory=secrets.token_hex)


class Post:
    def __init__(self, changed: Signal) -> None:
        self.questions: list[Question] = []
        # Why the agent wants a person, until one has answered.
        self.help_wanted = ""
        # The viewer that has taken over.
        self.holder = ""
        # How many sockets each viewer has open.
        self.present = Counter[str]()
        # Ends the hold of a viewer that has gone.
        self.release: asyncio.TimerHandle | None = None
        # Whether a person has had control since the agent's last step.
        self.was_held = False
        self._help_given: bool | None = None
        self._working = 0
        self._changed = changed

    @property
    def takes_input(self) -> bool:
        """A step that was running when the person took over finishes first."""
        return bool(self.holder) and not self._working

    def take_over(self, viewer: str) -> None:
        self.holder, self.was_held = viewer, True
        self._changed.notify()

    def hand_back(self, has_helped: bool | None) -> None:
        """With None, a call for help stays open."""
        if self.help_wanted and has_helped is not None:
            self.help_wanted, self._help_given = "", has_helped
        self.holder = ""
        self._changed.notify()

    async def await_help(self, reason: str, seconds: float) -> bool | None:
        """Whether the person helped, or None if there is no answer yet. One that came between two calls counts."""
        if self._help_given is None:
            self.help_wanted = reason
            self._changed.notify()
            await self._changed.until(lambda: self._help_given is not None, deadline.current().allow(seconds))
        answer, self._help_given = self._help_given, None
        self.was_held &= not answer
        return answer

    async def ask(self, text: str, through_client: Ask | None) -> bool:
        question = Question(text, None if through_client else asyncio.get_running_loop().create_future())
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
    async def step(self, patience: float, is_action: bool) -> AsyncIterator[None]:
        """One step of the agent's. It waits while a person has control."""
        if self.holder:
            with deadline.current().paused():
                if not await self._changed.until(lambda: not self.holder, time.monotonic() + patience):
                    raise Timeout("a person has taken over this session, so nothing was run. Call again shortly.")
        if is_action:
            # The agent has moved on.
            self.help_wanted, self._help_given = "", None
        self._working += 1
        try:
            yield
        finally:
            self._working -= 1
            self._changed.notify()
