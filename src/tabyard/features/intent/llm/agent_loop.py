"""The loop of `tabyard agent`: the model picks one action at a time, until the page shows that the goal is met."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from tabyard.core import deadline, templates
from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.reply_blocks import PageText, render, without_page
from tabyard.core.untrusted_text import CLOSE, OPEN, quote, shorten
from tabyard.errors import InvalidSettings, OutcomeUnknown, OverBudget, TabyardError
from tabyard.features.intent.interpreter import VIEW_TOKENS
from tabyard.features.intent.llm import client
from tabyard.features.intent.llm.llm_resolver import NOTATION_PROMPT, refuse_other_secrets
from tabyard.features.intent.llm.variable_masking import refuse_missing_variables
from tabyard.features.intent.parse.passwords import conceal, passwords_in
from tabyard.results import Result
from tabyard.runtime.dispatch.dispatcher import Dispatcher, ToolCall

_SYSTEM_PROMPT = (
    f"You work a web page towards a goal, one action at a time. {NOTATION_PROMPT} "
    "plan: in a sentence, what the last result shows and what is left. "
    'next is "act" with text such as: click e12; type "Ada" into e5; choose "Paid" in e6; tick e7; press Enter; '
    'scroll down; go back; accept dialog. It is "look" with text such as cursor=c1 or find "word", to see more. '
    'It is "done" with text your answer for the user, and evidence a whole line of the page that shows it is so. '
    'It is "ask" with text a question, if the goal is unclear or lacks a value: never invent one. '
    'It is "give_up" with text the reason.'
)
_MAX_HISTORY_STEPS = 12
_STATEMENT_BREAK = re.compile(r"\n|\||(?<=[.!?]) |(?=\be\d+ \w)")
_VIEW_MARKUP = re.compile(r"\]\(e\d+\)|\[|^\s*(?:#+|-|status:|alert:|e\d+) ")


# The model's answer for one step. A docstring would become a part of the schema that the model is sent.
class Decision(BaseModel):
    model_config = ConfigDict(extra="forbid")

    plan: Annotated[str, Field(max_length=600)]
    next: Literal["act", "look", "done", "ask", "give_up"]
    text: Annotated[str, Field(min_length=1, max_length=1500)]
    evidence: Annotated[str, Field(max_length=400)]


@dataclass
class AgentResult:
    outcome: Literal["done", "unclear", "gave_up", "out_of_steps", "in_doubt"]
    text: str
    steps: int
    evidence: str = ""


@dataclass
class AgentLoop:
    """One run towards a goal, in one session. The model works through the `act` and `observe` tools."""

    dispatcher: Dispatcher
    goal: str
    variables: Mapping[str, str]
    max_steps: int
    session: str = "default"
    # Asks the user a question. It is None, or returns None, where there is no one to ask.
    ask: Callable[[str], Awaitable[str | None]] | None = None
    on_step: Callable[[str], None] = lambda _: None
    _history: list[str] = field(default_factory=list)

    async def run(self, url: str | None) -> AgentResult:
        """Works towards the goal, starting at `url`, or else on the session's current page."""
        if not self.dispatcher.settings.model:
            raise InvalidSettings(
                "a goal needs a model. Give --model provider:name, or use `tabyard act` for one step."
            )
        refuse_missing_variables(self.goal, self.variables)
        passwords = passwords_in(self.goal, (), self.variables)
        self.goal = conceal(self.goal, passwords)
        self.variables = {**self.variables, **passwords}
        self.dispatcher.sessions.account(LOCAL_CALLER).hide_from_model(self.variables)
        if url:
            await self._call("open_page", url=url)
        if slot := self.dispatcher.sessions.slot(LOCAL_CALLER, self.session):
            slot.recording.add_variables(dict(self.variables))
        view = None
        for step in range(1, self.max_steps + 1):
            decision = await self._decide(view or await self._call("snapshot", max_tokens=VIEW_TOKENS))
            self.on_step(f"{step}. {decision.next}: {decision.text}")
            view = None
            text = templates.expand(decision.text, self.variables)
            if decision.next in ("done", "give_up"):
                evidence = templates.expand(decision.evidence, self.variables)
                return AgentResult("done" if decision.next == "done" else "gave_up", text, step, evidence)
            if decision.next == "ask":
                if not (answer := await self.ask(text) if self.ask else None):
                    return AgentResult("unclear", text, step)
                self.goal += f"\nAsked {quote(decision.text)}, the user said: {answer}"
                continue
            try:
                if decision.next == "look":
                    view = await self._call("observe", instruction=decision.text)
                    result = "shown below"
                else:
                    acted = await self._call("act", action=decision.text, variables=dict(self.variables))
                    result = render(without_page(acted.blocks))
            except OutcomeUnknown as error:
                # A model that tried again might do it twice.
                return AgentResult("in_doubt", str(error), step)
            except (OverBudget, InvalidSettings):
                raise
            except TabyardError as error:
                result = str(error)
            self._history.append(f"{step}. {decision.plan} {decision.text} -> {shorten(result, 700)}")
        return AgentResult("out_of_steps", f"The goal was not met in {self.max_steps} steps.", self.max_steps)

    async def _call(self, tool: str, **arguments: object) -> Result:
        return await self.dispatcher.call(tool, arguments | {"session": self.session})

    async def _decide(self, view: Result) -> Decision:
        shown = render(block for block in view.blocks if isinstance(block, PageText))

        def accept(text: str) -> Decision:
            decision = Decision.model_validate_json(text)
            refuse_other_secrets(decision.text, self.goal)
            evidence = _statements(templates.expand(decision.evidence, self.variables))
            if decision.next == "done" and not (evidence and evidence <= _statements(shown) - {OPEN, CLOSE}):
                raise client.InvalidModelOutput("the page has no such line. Quote a whole line of it, or go on working")
            return decision

        settings = self.dispatcher.settings
        names = ", ".join("{{" + name + "}}" for name in self.variables)
        values = f"\nValues to use: {names}" if names else ""
        history = "\n".join(self._history[-_MAX_HISTORY_STEPS:]) or "Nothing yet."
        question = f"Goal: {self.goal}{values}\nSo far:\n{history}\nThe page now:\n{view}"
        call = ToolCall(LOCAL_CALLER, settings, self.dispatcher.sessions, self.dispatcher)
        async with deadline.limit(settings.timeout + settings.model_timeout):
            return await client.ask_model(call, _SYSTEM_PROMPT, question, Decision.model_json_schema(), accept)


def _statements(text: str) -> set[str]:
    """Splits text into whole sentences, cells and controls. Less is no evidence: "placed" is in "Order not placed"."""
    pieces = (
        " ".join(_VIEW_MARKUP.sub("", piece).split()).casefold().strip(" .!") for piece in _STATEMENT_BREAK.split(text)
    )
    return set(filter(None, pieces))
