"""Turns a clause into actions on the session's page: by the rules, else from the cache, else by asking the model."""

import asyncio
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import cast

from tabyard.browser.page.loading.settling import finish_starting_up
from tabyard.browser.page.selector_search import find_all
from tabyard.browser.page.selectors import pause_for_change
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view import view_builder
from tabyard.browser.view.element_context import Element, Elements
from tabyard.browser.view.row_names import distinct_contexts
from tabyard.core import deadline, templates
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.core.untrusted_text import count, fence, quote, shorten
from tabyard.errors import Ambiguous, ModelFailed, NotFound, OverBudget, TabyardError, Unsupported
from tabyard.features.intent.llm import answer_cache, client, llm_resolver
from tabyard.features.intent.parse.clauses import MARK, Clause
from tabyard.features.intent.parse.parses import parses_of
from tabyard.features.intent.parse.passwords import conceal, passwords_in, reveal
from tabyard.features.intent.planned_action import PlannedAction
from tabyard.features.intent.resolve.control_kinds import inspect_control_kinds
from tabyard.features.intent.resolve.direct_actions import resolve_without_snapshot
from tabyard.features.intent.resolve.instruction_resolver import AmbiguousTarget, RuleResolver
from tabyard.features.intent.resolve.shortlist import action_for, shortlist
from tabyard.results import Screenshot
from tabyard.runtime.dispatch.subcalls import SubcallRunner
from tabyard.runtime.sessions.session import Session

VIEW_TOKENS = 3000
_PASSWORD_STATES = (("password",), ("password filled",))
_APPEAR_TIMEOUT_S = 2.0
# The ranks that the page script gives to a match of an element's whole text, with and without regard to case.
_WHOLE_TEXT_RANKS = (20, 50)


@dataclass
class UnresolvedClause:
    """A clause that no single element fits, with the nearest candidates and the text around each."""

    clause: Clause
    # How many elements fit it equally well.
    ties: int
    candidates: list[tuple[PlannedAction, str]]
    notice: str = ""

    def describe(self, to_act: bool = True) -> str:
        """Why no element was chosen, and the candidates. With `to_act`, it adds that the clause was not done."""
        quoted = quote(str(self.clause), 120)
        cause = f"{count(self.ties, 'element')} fit {quoted} equally" if self.ties else f"no one element fits {quoted}"
        cause += ", so it was not done." if to_act else "."
        lines = [_with_context(action.text, context) for action, context in self.candidates]
        advice = "If one of these is meant, give it to act:" if lines else "The page has no controls."
        return "\n".join([" ".join(filter(None, [cause, self.notice, advice])), *lines])

    def error(self) -> TabyardError:
        return (Ambiguous if self.ties else NotFound)(self.describe())


@dataclass
class Interpreter:
    """Resolves the clauses of one instruction, for `act` (`to_act` is true) or for `observe`. It sends no input."""

    runner: SubcallRunner
    instruction: str
    variables: Mapping[str, str]
    to_act: bool
    # The model cache's entry for the latest clause, if the rules could not resolve that.
    cache_entry: answer_cache.CacheEntry | None = field(default=None, init=False)

    async def resolve_as_one_name(self, clause: Clause) -> list[PlannedAction] | None:
        """The action, if what looks like several clauses names one element, as in `click Save and close`."""

        async def read(session: Session) -> list[PlannedAction] | None:
            tab = session.current
            return None if tab.stopped else (await self._ready_resolver(tab, clause)).resolve_as_one_name(clause)

        return await self.runner.look(read, self.to_act) if self.runner.current_tab else None

    async def resolve(self, clause: Clause) -> list[PlannedAction] | UnresolvedClause:
        self.cache_entry = None
        tab = self.runner.current_tab
        settings = self.runner.call.settings
        if (
            actions := resolve_without_snapshot(clause, tab.refs if tab else None, bool(tab and tab.dialogs.current))
        ) is not None:
            return actions
        resolver, found = await self.runner.look(lambda session: self._by_rules(session.current, clause), self.to_act)
        if not isinstance(found, AmbiguousTarget):
            return found
        if settings.model and settings.model_cache:
            self.cache_entry = answer_cache.CacheEntry(
                EncryptedStore(settings), self.runner.call.caller, resolver.elements, str(clause), self.variables
            )
            if actions := self.cache_entry.load(resolver.refs):
                return actions
        unresolved = await self._unresolved(resolver, clause, found.elements)
        if not settings.model or not unresolved.candidates:
            return unresolved
        try:
            actions = await self._by_model(resolver, unresolved)
        except (ModelFailed, OverBudget) as error:
            error.message += f"\nWithout it, {unresolved.describe()}"
            raise
        if not actions:
            unresolved.notice = f"{unresolved.notice} The model found none either.".lstrip()
            return unresolved
        if self.cache_entry:
            self.cache_entry.save(actions)
        return actions

    async def _ready_resolver(self, tab: Tab, clause: Clause) -> RuleResolver:
        tab.dialogs.raise_if_open()
        if tab.opened_file:
            raise Unsupported('this tab shows a PDF, which has no controls. Use extract, act "go back" or navigate.')
        await finish_starting_up(tab)
        return await self._read_resolver(tab, clause, fresh=False)

    async def _read_resolver(self, tab: Tab, clause: Clause, fresh: bool) -> RuleResolver:
        elements = Elements(await read_page(tab, fresh=fresh))
        verbs = {each.verb for each in parses_of(clause)}
        kinds = await inspect_control_kinds(tab, elements, templates.expand(str(clause), self.variables), verbs)
        return RuleResolver(elements, tab.refs, self.variables, kinds)

    async def _by_rules(self, tab: Tab, clause: Clause) -> tuple[RuleResolver, list[PlannedAction] | AmbiguousTarget]:
        ends_at = deadline.current().allow(_APPEAR_TIMEOUT_S)
        resolver = await self._ready_resolver(tab, clause)
        is_fresh = False
        while True:
            try:
                # In a thread, since a page of thousands of controls takes long enough to hold up other sessions.
                if (actions := await asyncio.to_thread(resolver.resolve, clause)) is not None:
                    return resolver, actions
            except AmbiguousTarget as ambiguity:
                return resolver, ambiguity
            # Keep looking only while an earlier clause or an open request may yet bring the element.
            if is_fresh and (not (self.runner.taken or tab.requests.busy) or time.monotonic() >= ends_at):
                return resolver, await self._on_plain_text(tab, resolver, clause) or AmbiguousTarget([])
            if is_fresh:
                await pause_for_change(tab, ends_at)
            resolver = await self._read_resolver(tab, clause, fresh=not is_fresh)
            is_fresh = True

    async def _on_plain_text(self, tab: Tab, resolver: RuleResolver, clause: Clause) -> list[PlannedAction]:
        """Targets plain text, which can react to the mouse without looking like a control. A click must quote it."""
        for parse in parses_of(clause):
            marked = parse.phrase.removeprefix("the text ")
            is_quoted = re.fullmatch(MARK, marked)
            if parse.verb in ("hover", "double_click", "right_click") or (parse.verb == "click" and is_quoted):
                text = resolver.phrase(clause, marked).text
                found = await find_all(tab, f"text={text}", "click") if text.strip() else None
                if found and found.count == 1 and found.rank in _WHOLE_TEXT_RANKS:
                    control = found.targets[0][0].control
                    action = PlannedAction(parse.verb, tab.refs.ref_for(control), control)
                    return [action] if control.role == "text" else []
        return []

    async def _unresolved(self, resolver: RuleResolver, clause: Clause, tied: list[Element]) -> UnresolvedClause:
        nearest = await shortlist(resolver, clause, tied, self.runner.call.settings)
        elements = resolver.elements
        # As short as it will be shown, or what is added to tell twins apart could be cut off.
        around = [(each.control, shorten(_context_of(elements, each), 80)) for each in nearest.elements]
        candidates = [
            (action_for(nearest.parse, clause, resolver.refs, element), context)
            for element, context in zip(nearest.elements, distinct_contexts(elements, around), strict=True)
        ]
        return UnresolvedClause(clause, len(tied), candidates, nearest.notice)

    async def _by_model(self, resolver: RuleResolver, unresolved: UnresolvedClause) -> list[PlannedAction]:
        call = self.runner.call
        elements, refs = resolver.elements, resolver.refs
        page = elements.page
        view = fence(f"{view_builder.title_line(page)}\n{view_builder.overview(page, refs, VIEW_TOKENS).body}")
        # The candidates go without their values, which may hold a part of a password.
        nearest = "\n".join(_with_context(action.target, context) for action, context in unresolved.candidates)
        shown = f"{view}\nNearest by their words:\n{nearest}"
        screenshot = None
        # A variable's value cannot be masked in a screenshot.
        if call.settings.model_vision and not call.account.variables:
            screenshot = cast(Screenshot, await self.runner.run("screenshot", {"marks": True}, is_aside=True)).parts[0]
        marked_refs = " ".join(refs.preview(each.control.key) for each in elements.controls) if screenshot else ""
        password_fields = [each.control for each in elements.controls if each.control.states[:1] in _PASSWORD_STATES]
        field_names = [text for each in password_fields for text in (each.name.strip(" :*"), refs.preview(each.key))]
        passwords = passwords_in(self.instruction, field_names, self.variables)
        clause, instruction = conceal(str(unresolved.clause), passwords), conceal(self.instruction, passwords)
        legend = "\nIn the picture, box 12 is e12." if screenshot else ""
        question = f"{shown}{legend}\nInstruction: {clause}"
        if len(instruction) > len(clause) + 8:
            question += f"\nIt is a part of: {instruction}"
        prompt = llm_resolver.ResolverPrompt(elements, refs, f"{shown} {marked_refs}", clause, self.variables)
        actions = await client.ask_model(
            call, llm_resolver.SYSTEM_PROMPT, question, prompt.schema(), prompt.accept, screenshot
        )
        return [replace(action, value=reveal(str(action.value), passwords)) for action in actions]


def _with_context(text: str, context: str) -> str:
    return f"{text} (in {quote(context)})" if context else text


def _context_of(elements: Elements, element: Element) -> str:
    """What tells a candidate from its lookalikes: its options, or else its row, heading or region."""
    if element.control.options:
        return " | ".join(element.control.options[:8])
    if len(elements.lookalikes(element)) == 1 and element.control.name:
        return ""
    regions = [box.role for box in element.box.regions[-1:]]
    return " ".join([piece.text for piece in elements.row(element)[:3]] or elements.headings(element)[:1] or regions)
