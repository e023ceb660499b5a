"""Runs a script in a sandbox, and each of its calls as a step through the pipeline."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Self

from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.core import call_context, deadline, hints
from tabyard.core.call_context import StepOptions
from tabyard.core.reply_blocks import More, Notice, render
from tabyard.core.untrusted_text import quote
from tabyard.errors import (
    Crashed,
    OutcomeUnknown,
    ScriptError,
    ShuttingDown,
    TabyardError,
    Timeout,
    TooLarge,
)
from tabyard.features.scripts import source, values
from tabyard.features.scripts.functions import ScriptFunctions
from tabyard.features.scripts.transcript import Place, Transcript
from tabyard.results import Result, Table
from tabyard.runtime.dispatch.subcalls import SubcallRunner
from tabyard.runtime.dispatch.tool_registry import Arguments, Effect, Tool, Trait
from tabyard.runtime.scripts.sandbox import KILL_AFTER_S, Event, Finished, HostCall, Raised, ScriptSandbox, Sleep

MAX_STEPS = 5000
# Kept back from the call's deadline, for the last look at the page.
_REPLY_S = 2
# A step starts only if it has this long, or a quarter longer than the slowest so far.
_STEP_S = 8
# A person who has said no this often is not asked again.
_MAX_REFUSALS = 3
_ERRORS_KEPT = 20
_MAX_PLACE = 10**6


@dataclass(frozen=True)
class _Answer:
    """What a step gave, until the script gets it."""

    value: Any = None
    error: TabyardError | None = None
    # Its text, if that has a view of the whole page.
    view: str = ""


@dataclass(frozen=True)
class SeenPage:
    """The page as the agent knows it: as it was before the script, or in the last view that the script printed."""

    tab: Tab | None
    commits: int
    snapshot: PageSnapshot | None

    @classmethod
    def of(cls, tab: Tab | None) -> Self:
        return cls(tab, tab.loading.commits if tab else 0, tab.agent_view.snapshot if tab else None)


@dataclass
class ScriptProgress:
    """How far a script came during one call. It has ended unless it `is_paused`."""

    transcript: Transcript = field(default_factory=Transcript)
    output: str = ""
    # Characters that were printed past the limit.
    dropped: int = 0
    # That of the last expression, as `values.from_script` gives it.
    value: Any = None
    # What ended it. The message starts with the line.
    error: TabyardError | None = None
    is_paused: bool = False
    # The class of the Python exception that ended it.
    exception: str = ""
    # For each reading tool whose latest result was only a part, the words with which that result said so.
    cut_reads: dict[str, str] = field(default_factory=dict)
    # What the last step raised, if the script was paused before it heard of that.
    unraised: TabyardError | None = None


class Script:
    """One script, from its start to its end. That may take several calls, since it pauses when a call's time is up."""

    def __init__(
        self,
        sandbox: ScriptSandbox,
        code: str,
        inputs: dict[str, Any] | None = None,
        may_pause: bool = True,
        on_assert: Callable[[], None] = lambda: None,
    ) -> None:
        """The sandbox must run no other script. `inputs` become global names.

        Unless it `may_pause`, it goes on until no time is left. `on_assert` hears of the prelude's `_asserted`.
        """
        self._may_pause = may_pause
        self._on_assert = on_assert
        self.line = 0
        self.seen = SeenPage(None, 0, None)
        self._sandbox = sandbox
        self._code = code
        self._inputs = inputs
        self._next: Event | _Answer | None = None
        self._steps = 0
        # The step after which the prelude last told of an `assert`. It does so once at most.
        self._asserted_at = 0
        self._has_stepped = False
        self._refusals = 0
        self._slowest_s = 0.0
        # How much of the pending wait has passed in earlier calls.
        self._waited_s = 0.0
        # The errors that were raised in the script, by their text, which is all that the sandbox gives back.
        self._thrown: dict[str, TabyardError] = {}

    async def advance(self, runner: SubcallRunner, progress: ScriptProgress) -> None:
        """Runs until the script ends or the call's time is up. `progress` is filled in even if this is cancelled."""
        functions = await ScriptFunctions.of(runner.call)
        try:
            if self._next is None:
                self.seen = SeenPage.of(runner.current_tab)
                await self._define(functions)
                self._next = await self._sandbox.start(source.prepare(self._code, functions.tools), self._inputs)
            while not isinstance(self._next, Finished | Raised):
                if progress.transcript.steps and _seconds_left() < self._seconds_needed():
                    progress.is_paused = True
                    if isinstance(self._next, _Answer) and self._next.error:
                        progress.unraised = self._next.error
                        progress.transcript.drop_error(self._next.error)
                    return
                self._next = await self._go_on(self._next, runner, functions, progress)
            if isinstance(self._next, Raised):
                self.line, progress.exception = self._next.line, self._next.kind
                raise self._error_of(self._next, functions)
            self.line = 0
            progress.value = values.from_script(self._next.value)
        except TabyardError as error:
            progress.transcript.drop_error(error)
            place = "line" if isinstance(self._next, Raised | HostCall) else "after line"
            message = f"{place} {self.line}: {error.message}" if self.line else error.message
            progress.error = type(error)(message, error.retry_after)
        finally:
            progress.output, progress.dropped = self._sandbox.output.take()

    async def _define(self, functions: ScriptFunctions) -> None:
        """Gives the sandbox the functions that it lacks."""
        sandbox = self._sandbox
        if new := [name for name in functions.tools if name not in sandbox.functions]:
            definitions = [f"{name} = _tool({name!r})" for name in new]
            event = await sandbox.start("\n".join(definitions if sandbox.functions else [prelude(), *definitions]))
            if not isinstance(event, Finished):
                sandbox.close()
                raise ScriptError("an earlier script replaced the sandbox's own names. Run this one again.")
            sandbox.functions.update(new)

    def _seconds_needed(self) -> float:
        if not self._may_pause:
            return _REPLY_S
        return KILL_AFTER_S if isinstance(self._next, _Answer) else max(_STEP_S, 1.25 * self._slowest_s)

    async def _go_on(
        self,
        event: HostCall | Sleep | _Answer,
        runner: SubcallRunner,
        functions: ScriptFunctions,
        progress: ScriptProgress,
    ) -> Event | _Answer:
        if isinstance(event, _Answer):
            if not event.error:
                following = await self._sandbox.answer(event.value)
                self._note_printed_view(runner, event, following)
                return following
            self._thrown = dict([*self._thrown.items(), (str(event.error), event.error)][-_ERRORS_KEPT:])
            return await self._sandbox.throw(str(event.error))
        if isinstance(event, HostCall) and event.arguments[:1] == ("assert",) and self._asserted_at < self._steps:
            self._asserted_at = self._steps
            self._on_assert()
            return _Answer()
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise TooLarge(f"the script has taken {MAX_STEPS} steps. Look for an endless loop, or split the job.")
        if isinstance(event, Sleep):
            progress.transcript.steps += 1
            return await self._sleep(event)
        return await self._take_step(event, runner, functions, progress)

    def _note_printed_view(self, runner: SubcallRunner, answer: _Answer, following: Event) -> None:
        is_last_value = isinstance(following, Finished) and values.text_of_result(following.value) == answer.view
        if answer.view and (tab := runner.current_tab) and (is_last_value or self._sandbox.output.has(answer.view)):
            tab.shared.seen_menus.note_shown()
            self.seen = SeenPage.of(tab)

    async def _sleep(self, sleep: Sleep) -> Sleep | _Answer:
        seconds = max(min(sleep.seconds, _seconds_left()), 0)
        await asyncio.sleep(seconds)
        return Sleep(sleep.seconds - seconds) if seconds < sleep.seconds else _Answer()

    async def _take_step(
        self, call: HostCall, runner: SubcallRunner, functions: ScriptFunctions, progress: ScriptProgress
    ) -> HostCall | _Answer:
        """Returns the call itself if it is a wait or a reading that the next `run` must go on with."""
        transcript = progress.transcript
        name, args, kwargs, given_place, is_unused = (*call.arguments, *[None] * 5)[:5]
        place = _place_of(given_place)
        self.line = place.line
        call_context.current().report_progress((self._steps, None, f"line {self.line}"))
        tab = runner.current_tab
        before = tab.agent_view.snapshot if tab else None
        # A crash before the script began is no reason to stop it.
        crashes = _crashes(runner) if self._has_stepped else math.inf
        if self._has_stepped and tab and tab.crash:
            raise Crashed(f"{tab.crash.cause}, so the script was stopped before this step. {hints.TAKE_SNAPSHOT}.")
        self._has_stepped = True
        tool: Tool | None = None
        arguments: Arguments = {}
        try:
            tool, arguments = functions.bind(name, args, kwargs)
            # The last statement's value is shown, unless it is an action's: the reply ends with the page anyway.
            is_unread = is_unused is True and tool.only_acts
            if not (result := await self._run_tool(runner, tool, arguments, is_unread)):
                transcript.steps += 1
                return call
        except TabyardError as error:
            transcript.add_error(place, tool.name if tool else "a call", arguments, error)
            self._stop_if_fatal(runner, error, crashes)
            return _Answer(error=error)
        tab = runner.current_tab
        transcript.add_result(place, tool, arguments, result, before, tab.agent_view.snapshot if tab else None)
        if tool.effect is Effect.READS:
            progress.cut_reads[tool.name] = render(block for block in result.blocks if isinstance(block, More))
        if tab:
            tab.shared.pending.forget_answered()
        if _crashes(runner) > crashes:
            raise Crashed(
                f"the page or browser was lost, so the script stopped after this step. {hints.TAKE_SNAPSHOT}."
            )
        if is_unread:
            return _Answer()
        fields = values.result_for_script(result)
        view = tab.agent_view if tab else None
        has_view = view and view.last_whole is view.snapshot and view.snapshot is not before and result.has_page_text
        return _Answer(fields, view=fields["text"] if has_view and isinstance(fields, dict) else "")

    async def _run_tool(
        self, runner: SubcallRunner, tool: Tool, arguments: Arguments, is_unread: bool
    ) -> Result | None:
        """Returns None if the call's time ended a wait, or the reading of a table, early."""
        options = StepOptions(withheld="The step failed", is_unread=is_unread, is_in_script=True)
        private = {name: value for name, value in tool.in_scripts.items() if name not in arguments}
        is_wait = Trait.WAITS in tool.traits_of(arguments)
        is_cut = False
        if is_wait:
            wanted_s = tool.validate(arguments)["timeout_ms"] / 1000 - self._waited_s
            is_cut = wanted_s > _seconds_left() - 1
            if is_cut or self._waited_s:
                private["timeout_ms"] = round(max(min(wanted_s, _seconds_left() - 1), 0) * 1000)
        outer, began = deadline.current(), _seconds_left()
        waited_s, self._waited_s = self._waited_s, 0
        refusals = runner.refusals
        try:
            with outer.keeping_back(_REPLY_S):
                result = await runner.run_tool(tool, arguments, options, private)
            is_unfinished_table = isinstance(result, Table) and result.next_offset is not None
            return None if is_unfinished_table else result
        except Timeout:
            if not is_cut or outer.is_cut_short:
                raise
            self._waited_s = waited_s + began - _seconds_left()
            return None
        finally:
            self._refusals += runner.refusals - refusals
            if not is_wait:
                self._slowest_s = max(self._slowest_s, began - _seconds_left())

    def _stop_if_fatal(self, runner: SubcallRunner, error: TabyardError, crashes: float) -> None:
        """Raises an error that the script may not catch."""
        tab = runner.current_tab
        is_lost = isinstance(error, Crashed) or bool(tab and tab.crashed) or _crashes(runner) > crashes
        if is_lost or isinstance(error, ShuttingDown) or self._refusals >= _MAX_REFUSALS:
            error.message += " The script was stopped."
            raise error
        if isinstance(error, OutcomeUnknown) and tab:
            # A script cannot look before it repeats the action, so the repeat must be refused.
            tab.shared.pending.end_call(was_answered=False, was_cancelled=False)

    def _error_of(self, raised: Raised, functions: ScriptFunctions) -> TabyardError:
        if raised.kind == "RuntimeError" and raised.message in self._thrown:
            return self._thrown[raised.message]
        # Its words may come from the page.
        said = f"{raised.kind}: {quote(raised.message, 500)}." if raised.message else f"{raised.kind}."
        advice = functions.advice(raised.kind, raised.message) if raised.has_run else "Nothing was run."
        return ScriptError(f"{said} {advice}".rstrip())


def cancellation_notice(transcript: Transcript) -> Notice:
    """Tells the session's next reply what a script had done when its call was cancelled."""
    done = render([*transcript.step_blocks(), *transcript.notice_blocks()])
    return Notice(
        "A script was cancelled, and will not go on." + (f" It had done this:\n{done}" if done else ""), "session"
    )


def _place_of(given: Any) -> Place:
    match given:
        case (int(line), int(column)) if 0 < line < _MAX_PLACE and 0 <= column < _MAX_PLACE:
            return Place(line, column)
    return Place(0, 0)


def _seconds_left() -> float:
    return deadline.current().ends_at - _REPLY_S - time.monotonic()


def _crashes(runner: SubcallRunner) -> int:
    slot = runner.call.sessions.slot(runner.call.caller, runner.session)
    return slot.recovery.crashes if slot else 0


@cache
def prelude() -> str:
    return files(__package__).joinpath("prelude.py").read_text(encoding="utf-8")
