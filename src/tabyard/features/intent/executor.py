"""Runs moves one after another, and makes one reply of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tabyard.core import templates
from tabyard.core.reply_blocks import Block, Step, render, without_page
from tabyard.errors import InvalidArgument, NotFound, TabyardError, TooLarge
from tabyard.features.intent.interpreter import Interpreter, Unresolved
from tabyard.features.intent.parse import clauses
from tabyard.features.intent.parse.field_values import as_field_takes
from tabyard.features.intent.parse.typed_values import note_untyped, refuse_stand_ins, without_sensitive_values
from tabyard.features.intent.planned_action import PlannedAction, as_call
from tabyard.intent_results import Acted, Action
from tabyard.results import Outcome, Result, View
from tabyard.runtime.dispatch.subcalls import SubcallRunner

_MOST_MOVES = 100


@dataclass
class ActExecutor:
    steps: SubcallRunner
    variables: Mapping[str, str]
    done: list[tuple[PlannedAction, Result]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._first_tab = self.steps.current_tab
        self._actions: list[Action] = []
        self._seen = self._first_tab.agent_view.snapshot if self._first_tab else None

    async def act(self, instruction: str) -> Acted:
        interpreter = Interpreter(self.steps, instruction, self.variables, to_act=True)
        parts = clauses.split(instruction)
        refuse_stand_ins(parts, self.variables, self.steps.call.account.belongings.secret_origins)
        left = list(parts)
        try:
            if len(parts) > 1 and (moves := await interpreter.as_one_name(clauses.whole(instruction))):
                await self.make(moves[0], is_last=True)
                left.clear()
                return await self.reply()
            for clause in parts:
                if isinstance(found := await interpreter.moves(clause), Unresolved):
                    raise found.error()
                is_sound = False
                try:
                    await self._make_all(found, clause.opens_menu, is_last=clause is parts[-1])
                    is_sound = not found or getattr(self.done[-1][1], "changed", True)
                finally:
                    if interpreter.entry and not is_sound:
                        interpreter.entry.drop()
                left.remove(clause)
        except TabyardError as error:
            error.message = without_sensitive_values(error.message, left)
            if self.done:
                self._forget_what_was_not_shown(is_final=True)
                error.message += f"\nDone before that: {' '.join(map(render, self._said()))} Nothing after it was done."
            raise
        finally:
            note_untyped(left)
        return await self.reply()

    async def _make_all(self, moves: list[PlannedAction], opens_menu: bool, is_last: bool) -> None:
        if len(moves) > _MOST_MOVES:
            raise TooLarge(f"that is {len(moves)} elements, and one clause takes {_MOST_MOVES}. Name fewer.")
        if len(moves) > 1 and all(move.verb in ("tick", "untick") for move in moves):
            # One step, so that the page is read once.
            await self._step(moves, "fill_form", {"fields": {move.ref: move.verb == "tick" for move in moves}}, is_last)
            return
        for move in moves:
            if not (opens_menu and await self._opens_on_hover(move)):
                await self.make(move, is_last and move is moves[-1])

    async def make(self, move: PlannedAction, is_last: bool, is_guess: bool = False) -> None:
        call, role = self.steps.call, move.control.role if move.control else ""

        def filled(template: str) -> str:
            value = as_field_takes(role, text := templates.expand(template, self.variables), call.settings.locale)
            if value != text and (names := templates.variables_in(template)):
                call.account.keep_from_model({names[0]: value})
            return value

        value = list(map(filled, move.value)) if isinstance(move.value, list) else filled(move.value)
        # No one has seen this option's name, so a part of it will not do: "account" is not "Delete account".
        is_exact = move.verb == "choose" and (role == "button" or is_guess)
        try:
            await self._step([move], *as_call(move.verb, move.ref, value), is_last, is_exact)
        except NotFound as no_such_option:
            if not move.parts:
                raise
            try:
                await self.make(replace(move, value=list(move.parts), parts=()), is_last, is_guess=True)
            except InvalidArgument:
                # It takes only one.
                raise no_such_option from None

    async def _step(
        self, moves: list[PlannedAction], tool: str, arguments: dict[str, Any], is_last: bool, is_exact: bool = False
    ) -> None:
        if self.done:
            self._forget_what_was_not_shown(is_final=False)
        result = await self.steps.run(
            tool, arguments, "" if is_last else "What follows was not done", is_exact=is_exact
        )
        if len(moves) == 1:
            # "Filled 1 field" would not say which.
            blocks = [
                replace(each, text=f"Did: {moves[0].text}.")
                if isinstance(each, Step) and each.action == "fill"
                else each
                for each in result.blocks
            ]
            result = result.with_blocks(*blocks)
        self.done.append((moves[0], result))
        self._actions += [move.as_action() for move in moves]

    async def _opens_on_hover(self, move: PlannedAction) -> bool:
        """A click on such a menu would choose it."""
        if not move.control or move.control.role not in ("menuitem", "link"):
            return False
        await self.make(replace(move, verb="hover"), is_last=False)
        return bool(getattr(self.done[-1][1], "changed", False))

    async def reply(self) -> Acted:
        tab, results = self.steps.current_tab, [result for _, result in self.done]
        outcomes = [result for result in results if isinstance(result, Outcome)]
        has_opened = any(isinstance(result, View) for result in results)
        notes = {"model": "The model chose this.", "cache": "The model chose this earlier."}
        chosen = list(dict.fromkeys(notes[move.source] for move, _ in self.done if move.source in notes))
        said = self._said()
        if len(results) > 1 and self._has_moved() and not _moved(results[-1]) and tab and not tab.stopped:
            # The view that came with the new page was not shown.
            results.append(await self.steps.run("snapshot", {}, is_aside=True))
            said.append([])
        last = results[-1].blocks if results else [Block("It is so already; nothing was done.")]
        acted = Acted(
            blocks=[*map(Block, chosen), *(block for blocks in said[:-1] for block in blocks), *last],
            url=tab.loading.url if tab else "",
            changed=has_opened or any(outcome.changed for outcome in outcomes),
            navigated=has_opened or any(outcome.navigated for outcome in outcomes),
            downloads=[path for outcome in outcomes for path in outcome.downloads],
            actions=self._actions,
        )
        final = results[-1] if results else None
        return replace(acted, dialog=getattr(final, "dialog", None), cursor=getattr(final, "cursor", None))

    def _said(self) -> list[list[Block]]:
        """Each step's own words and notices, without its view."""
        return [without_page(result.blocks) or [Step(f"Did: {move.text}.", move.verb)] for move, result in self.done]

    def _has_moved(self) -> bool:
        return self.steps.current_tab is not self._first_tab or any(_moved(result) for _, result in self.done)

    def _forget_what_was_not_shown(self, is_final: bool) -> None:
        """The next reply must then hold the changes of the steps before it."""
        if (tab := self.steps.current_tab) and (is_final or not self._has_moved()):
            known = None if self._has_moved() else self._seen
            if known is not tab.agent_view.snapshot:
                tab.agent_view.snapshot, tab.agent_view.rewound = known, (known, tab.agent_view.snapshot)


def _moved(result: Result) -> bool:
    return isinstance(result, View) or (isinstance(result, Outcome) and result.navigated)
