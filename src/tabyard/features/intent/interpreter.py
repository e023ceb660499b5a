"""Finds the moves of a clause on the session's page: by the rules, else from the cache, else from the model."""

import asyncio
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import cast

from tabyard.browser.page.loading.settling import finish_starting_up
from tabyard.browser.page.selectors import find_all, pause_for_change
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view import view_builder
from tabyard.browser.view.elements import Element, Elements
from tabyard.core import deadline, templates
from tabyard.core.quoting import count, fence, quote
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import Ambiguous, ModelFailed, NotFound, OverBudget, TabyardError, Unsupported
from tabyard.features.intent.llm import answer_cache, client, llm_resolver
from tabyard.features.intent.parse.clauses import MARK, Clause
from tabyard.features.intent.parse.parses import readings
from tabyard.features.intent.parse.passwords import conceal, passwords_in, reveal
from tabyard.features.intent.planned_action import PlannedAction
from tabyard.features.intent.resolve.control_kinds import kinds_of
from tabyard.features.intent.resolve.direct_actions import direct
from tabyard.features.intent.resolve.resolver import RuleResolver, Unclear
from tabyard.features.intent.resolve.shortlist import move_for, shortlist
from tabyard.results import Screenshot
from tabyard.runtime.dispatch.subcalls import SubcallRunner
from tabyard.runtime.sessions.session import Session

VIEW_TOKENS = 3000
_MASKED = (("password",), ("password filled",))
_PATIENCE_S = 2.0
# Of the page script's ranks: the whole text, in its own case and in any.
_WHOLE_TEXT = (20, 50)


@dataclass
class Unresolved:
    clause: Clause
    # How many elements explain it equally well.
    ties: int
    candidates: list[tuple[PlannedAction, str]]
    notice: str = ""

    def describe(self) -> str:
        said = quote(str(self.clause), 120)
        cause = f"{count(self.ties, 'element')} fit {said} equally" if self.ties else f"no one element fits {said}"
        lines = [_placed(move.text, context) for move, context in self.candidates]
        step = "If one of these is meant, give it to act:" if lines else "The page has no controls."
        return "\n".join([" ".join(filter(None, [f"{cause}, so it was not done.", self.notice, step])), *lines])

    def error(self) -> TabyardError:
        return (Ambiguous if self.ties else NotFound)(self.describe())


@dataclass
class Interpreter:
    steps: SubcallRunner
    instruction: str
    variables: Mapping[str, str]
    to_act: bool
    # Where the latest moves are kept, if they came from the model.
    entry: answer_cache.CacheEntry | None = field(default=None, init=False)

    async def as_one_name(self, clause: Clause) -> list[PlannedAction] | None:
        async def read(session: Session) -> list[PlannedAction] | None:
            return (
                None if session.current.stopped else (await self._resolver(session.current, clause)).names_one(clause)
            )

        return await self.steps.look(read, self.to_act) if self.steps.current_tab else None

    async def moves(self, clause: Clause) -> list[PlannedAction] | Unresolved:
        tab, settings, self.entry = self.steps.current_tab, self.steps.call.settings, None
        if (moves := direct(clause, tab.refs if tab else None, bool(tab and tab.dialogs.current))) is not None:
            return moves
        resolver, found = await self.steps.look(lambda session: self._by_rules(session.current, clause), self.to_act)
        if not isinstance(found, Unclear):
            return found
        if settings.model and settings.model_cache:
            store, caller = EncryptedStore(settings), self.steps.call.caller
            self.entry = answer_cache.CacheEntry(store, caller, resolver.elements, str(clause), self.variables)
            if moves := self.entry.recall(resolver.refs):
                return moves
        declined = await self._declined(resolver, clause, found.elements)
        if not settings.model or not declined.candidates:
            return declined
        try:
            moves = await self._by_model(resolver, declined)
        except (ModelFailed, OverBudget) as error:
            error.message += f"\nWithout it, {declined.describe()}"
            raise
        if not moves:
            declined.notice = f"{declined.notice} The model found none either.".lstrip()
            return declined
        if self.entry:
            self.entry.keep(moves)
        return moves

    async def _resolver(self, tab: Tab, clause: Clause) -> RuleResolver:
        tab.dialogs.refuse_if_open()
        if tab.opened_file:
            raise Unsupported('this tab shows a PDF, which has no controls. Use extract, act "go back" or navigate.')
        await finish_starting_up(tab)
        return await self._read(tab, clause, fresh=False)

    async def _read(self, tab: Tab, clause: Clause, fresh: bool) -> RuleResolver:
        elements, verbs = Elements(await read_page(tab, fresh=fresh)), {each.verb for each in readings(clause)}
        kinds = await kinds_of(tab, elements, templates.expand(str(clause), self.variables), verbs)
        return RuleResolver(elements, tab.refs, self.variables, kinds)

    async def _by_rules(self, tab: Tab, clause: Clause) -> tuple[RuleResolver, list[PlannedAction] | Unclear]:
        ends, resolver = deadline.current().allow(_PATIENCE_S), await self._resolver(tab, clause)
        is_fresh = False
        while True:
            try:
                # A page of thousands of controls takes long enough to hold up other sessions.
                if (moves := await asyncio.to_thread(resolver.resolve, clause)) is not None:
                    return resolver, moves
            except Unclear as doubt:
                return resolver, doubt
            # What an earlier clause or a request is still to bring is waited for.
            if is_fresh and (not (self.steps.taken or tab.requests.busy) or time.monotonic() >= ends):
                return resolver, await self._on_plain_text(tab, resolver, clause) or Unclear([])
            if is_fresh:
                await pause_for_change(tab, ends)
            resolver, is_fresh = await self._read(tab, clause, fresh=not is_fresh), True

    async def _on_plain_text(self, tab: Tab, resolver: RuleResolver, clause: Clause) -> list[PlannedAction]:
        """Text can react to the pointer without looking like a control. For a click, it must be quoted."""
        for reading in readings(clause):
            marked = reading.phrase.removeprefix("the text ")
            is_quoted = re.fullmatch(MARK, marked)
            if reading.verb in ("hover", "double_click", "right_click") or (reading.verb == "click" and is_quoted):
                text = resolver.phrase(clause, marked).text
                found = await find_all(tab, f"text={text}", "click") if text.strip() else None
                if found and found.count == 1 and found.rank in _WHOLE_TEXT:
                    control = found.targets[0][0].control
                    return [PlannedAction(reading.verb, tab.refs.name(control), control)] * (control.role == "text")
        return []

    async def _declined(self, resolver: RuleResolver, clause: Clause, tied: list[Element]) -> Unresolved:
        near = await shortlist(resolver, clause, tied, self.steps.call.settings)
        candidates = [
            (move_for(near.reading, clause, resolver.refs, element), _context(resolver.elements, element))
            for element in near.elements
        ]
        return Unresolved(clause, len(tied), candidates, near.notice)

    async def _by_model(self, resolver: RuleResolver, declined: Unresolved) -> list[PlannedAction]:
        page, call = resolver.elements.page, self.steps.call
        view = fence(f"{view_builder.title_line(page)}\n{view_builder.overview(page, resolver.refs, VIEW_TOKENS).body}")
        # Without their values, which may hold a part of a password.
        near = "\n".join(_placed(move.target, context) for move, context in declined.candidates)
        picture = None
        # A value cannot be taken out of a picture.
        if call.settings.model_vision and not call.account.variables:
            picture = cast(Screenshot, await self.steps.run("screenshot", {"marks": True}, is_aside=True)).parts[0]
        shown = f"{view}\nNearest by their words:\n{near}"
        marked = " ".join(resolver.refs.preview(each.control.key) for each in resolver.elements.controls if picture)
        masked = [each.control for each in resolver.elements.controls if each.control.states[:1] in _MASKED]
        fields = [text for each in masked for text in (each.name.strip(" :*"), resolver.refs.preview(each.key))]
        passwords = passwords_in(self.instruction, fields, self.variables)
        clause, instruction = conceal(str(declined.clause), passwords), conceal(self.instruction, passwords)
        whole = f"\nIt is a part of: {instruction}" * (len(instruction) > len(clause) + 8)
        boxes = "\nIn the picture, box 12 is e12." * bool(picture)
        text = f"{shown}{boxes}\nInstruction: {clause}{whole}"
        question = llm_resolver.ResolverPrompt(
            resolver.elements, resolver.refs, f"{shown} {marked}", clause, self.variables
        )
        moves = await client.ask(call, llm_resolver.ROLE, text, question.schema(), question.accept, picture)
        return [replace(move, value=reveal(str(move.value), passwords)) for move in moves]


def _placed(text: str, context: str) -> str:
    return text + f" (in {quote(context, 80)})" * bool(context)


def _context(elements: Elements, element: Element) -> str:
    if element.control.options:
        return " | ".join(element.control.options[:8])
    if len(elements.twins(element)) == 1 and element.control.name:
        return ""
    regions = [box.role for box in element.box.regions[-1:]]
    return " ".join([piece.text for piece in elements.row(element)[:3]] or elements.headings(element)[:1] or regions)
