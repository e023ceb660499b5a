"""Carries out an `act` instruction clause by clause, and combines the steps' results into one reply."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tabyard.core import templates
from tabyard.core.reply_blocks import Block, Step, render, without_page
from tabyard.errors import InvalidArgument, NotFound, TabyardError, TooLarge
from tabyard.features.intent.interpreter import Interpreter, UnresolvedClause
from tabyard.features.intent.parse import clauses
from tabyard.features.intent.parse.date_and_time_values import as_field_takes
from tabyard.features.intent.parse.typed_values import (
    mask_untyped_values,
    refuse_unset_secrets,
    without_sensitive_values,
)
from tabyard.features.intent.planned_action import PlannedAction, as_tool_call
from tabyard.intent_results import Acted, Action
from tabyard.results import Outcome, Result, View
from tabyard.runtime.dispatch.subcalls import SubcallRunner

_MAX_ACTIONS = 100
# How an instruction begins, for the actions whose tool does not itself say what it did to which element.
_PAST_TENSES = {
    "choose": "Chose",
    "tick": "Ticked",
    "untick": "Unticked",
    "fill": "Filled",
    "go": "Went",
    "wait": "Waited",
    "close": "Closed",
}


@dataclass
class ActExecutor:
    """One call of `act`. Each clause is resolved on the page as the clauses before it left it."""

    runner: SubcallRunner
    variables: Mapping[str, str]
    done: list[tuple[PlannedAction, Result]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._first_tab = self.runner.current_tab
        self._reported_actions: list[Action] = []
        self._first_snapshot = self._first_tab.agent_view.snapshot if self._first_tab else None

    async def act(self, instruction: str) -> Acted:
        interpreter = Interpreter(self.runner, instruction, self.variables, to_act=True)
        parts = clauses.split(instruction)
        refuse_unset_secrets(parts, self.variables, self.runner.call.account.resources.secret_origins)
        remaining = list(parts)
        try:
            if len(parts) > 1 and (actions := await interpreter.resolve_as_one_name(clauses.whole(instruction))):
                await self._perform(actions[0], is_last=True)
                remaining.clear()
                return await self._reply()
            for clause in parts:
                if isinstance(found := await interpreter.resolve(clause), UnresolvedClause):
                    raise found.error()
                had_effect = False
                try:
                    await self._perform_all(found, clause.opens_menu, is_last=clause is parts[-1])
                    had_effect = not found or not isinstance(last := self.done[-1][1], Outcome) or last.changed
                finally:
                    # A model's answer that failed or changed nothing must not be used again.
                    if interpreter.cache_entry and not had_effect:
                        interpreter.cache_entry.drop()
                remaining.remove(clause)
        except TabyardError as error:
            error.message = without_sensitive_values(error.message, remaining)
            if self.done:
                self._rewind_agent_view(is_final=True)
                summary = " ".join(map(render, self._step_summaries()))
                error.message += f"\nDone before that: {summary} Nothing after it was done."
            raise
        finally:
            mask_untyped_values(remaining)
        return await self._reply()

    async def _perform_all(self, actions: list[PlannedAction], opens_menu: bool, is_last: bool) -> None:
        if len(actions) > _MAX_ACTIONS:
            raise TooLarge(f"that is {len(actions)} elements, and one clause takes {_MAX_ACTIONS}. Name fewer.")
        if len(actions) > 1 and all(action.verb in ("tick", "untick") for action in actions):
            # One step, so that the page is read once.
            fields = {action.ref: action.verb == "tick" for action in actions}
            await self._run_step(actions, "fill_form", {"fields": fields}, is_last)
            return
        for action in actions:
            if not (opens_menu and await self._opens_on_hover(action)):
                await self._perform(action, is_last and action is actions[-1])

    async def _perform(self, action: PlannedAction, is_last: bool, is_guess: bool = False) -> None:
        call = self.runner.call
        role = action.control.role if action.control else ""

        def filled(template: str) -> str:
            text = templates.expand(template, self.variables)
            value = as_field_takes(role, text, call.settings.locale)
            if value != text and (names := templates.variables_in(template)):
                call.account.hide_from_model({names[0]: value})
            return value

        value = list(map(filled, action.value)) if isinstance(action.value, list) else filled(action.value)
        # No one has seen this option's name, so a part of it will not do: "account" is not "Delete account".
        is_exact = action.verb == "choose" and (role == "button" or is_guess)
        try:
            await self._run_step([action], *as_tool_call(action.verb, action.ref, value), is_last, is_exact)
        except NotFound as no_such_option:
            if not action.listed_options:
                raise
            try:
                await self._perform(
                    replace(action, value=list(action.listed_options), listed_options=()), is_last, is_guess=True
                )
            except InvalidArgument:
                # The field takes only one option.
                raise no_such_option from None

    async def _run_step(
        self, actions: list[PlannedAction], tool: str, arguments: dict[str, Any], is_last: bool, is_exact: bool = False
    ) -> None:
        if self.done:
            self._rewind_agent_view(is_final=False)
        withheld = "" if is_last else "What follows was not done"
        result = await self.runner.run(tool, arguments, withheld, is_exact=is_exact)
        if len(actions) == 1:
            # "Filled 1 field" would not say which.
            text = _describe_done(actions[0])
            blocks = [replace(b, text=text) if isinstance(b, Step) and b.action == "fill" else b for b in result.blocks]
            result = result.with_blocks(*blocks)
        self.done.append((actions[0], result))
        self._reported_actions += [action.as_action() for action in actions]

    async def _opens_on_hover(self, action: PlannedAction) -> bool:
        """Hovers over a menu's entry, and returns whether that opened it. A click on such an entry would choose it."""
        if not action.control or action.control.role not in ("menuitem", "link"):
            return False
        await self._perform(replace(action, verb="hover"), is_last=False)
        return isinstance(result := self.done[-1][1], Outcome) and result.changed

    async def _reply(self) -> Acted:
        tab = self.runner.current_tab
        results = [result for _, result in self.done]
        outcomes = [result for result in results if isinstance(result, Outcome)]
        has_opened = any(isinstance(result, View) for result in results)
        notes = {"model": "The model chose this.", "cache": "The model chose this earlier."}
        source_notes = list(dict.fromkeys(notes[action.source] for action, _ in self.done if action.source in notes))
        summaries = self._step_summaries()
        if len(results) > 1 and self._has_left_page() and not _is_navigation(results[-1]) and tab and not tab.stopped:
            # The view that came with the new page was not shown.
            results.append(await self.runner.run("snapshot", {}, is_aside=True))
            summaries.append([])
        final = results[-1] if results else None
        last = final.blocks if final else [Block("It is so already; nothing was done.")]
        return Acted(
            blocks=[*map(Block, source_notes), *(block for blocks in summaries[:-1] for block in blocks), *last],
            url=tab.loading.url if tab else "",
            changed=has_opened or any(outcome.changed for outcome in outcomes),
            navigated=has_opened or any(outcome.navigated for outcome in outcomes),
            downloads=[path for outcome in outcomes for path in outcome.downloads],
            actions=self._reported_actions,
            dialog=final.dialog if isinstance(final, Outcome) else None,
            cursor=final.cursor if isinstance(final, Outcome | View) else None,
        )

    def _step_summaries(self) -> list[list[Block]]:
        """Each step's blocks, without the page's text."""
        return [without_page(result.blocks) or [Step(_describe_done(each), each.verb)] for each, result in self.done]

    def _has_left_page(self) -> bool:
        return self.runner.current_tab is not self._first_tab or any(_is_navigation(result) for _, result in self.done)

    def _rewind_agent_view(self, is_final: bool) -> None:
        """Resets the tab's last sent snapshot to what the agent really saw, so the next diff covers every step."""
        if (tab := self.runner.current_tab) and (is_final or not self._has_left_page()):
            tab.agent_view.snapshot = None if self._has_left_page() else self._first_snapshot


def _describe_done(action: PlannedAction) -> str:
    """The action in the past tense, as the core tools report theirs: `Ticked e3 checkbox "Gift wrap".`"""
    verb, _, rest = action.text.partition(" ")
    return f"{_PAST_TENSES[verb]} {rest}." if verb in _PAST_TENSES else f"Did: {action.text}."


def _is_navigation(result: Result) -> bool:
    return isinstance(result, View) or (isinstance(result, Outcome) and result.navigated)
