"""Runs a flow's script to its end, in a sandbox of its own, with the checks that a recorded flow's steps get."""

import time
from collections.abc import Callable, Collection
from contextvars import ContextVar
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from tabyard.browser.page.input.unset_secrets import is_placeholder
from tabyard.core import call_context, deadline
from tabyard.core.call_context import StepOptions
from tabyard.core.redaction.sensitive_names import SensitiveKind, kind_of_name
from tabyard.core.reply_blocks import Block, Notice, SavedFile, render
from tabyard.errors import (
    Blocked,
    CheckFailed,
    OutcomeUnknown,
    OverBudget,
    Pending,
    TabyardError,
    Timeout,
    TooLarge,
)
from tabyard.features.flows.flow_files import FlowFile
from tabyard.features.flows.replay import save_screenshot
from tabyard.features.flows.script_flows import names, refs, variables
from tabyard.features.flows.script_flows.builder import tidied
from tabyard.features.flows.script_flows.confirmation import ScriptConfirmation, StepEffects
from tabyard.features.flows.script_flows.parsed_script import ParsedScript
from tabyard.features.flows.step_checks import await_writes, check_no_page_error, check_status
from tabyard.features.flows.variable_binding import letters_of
from tabyard.features.scripts.functions import ScriptFunctions
from tabyard.features.scripts.script import Script, ScriptProgress
from tabyard.features.scripts.values import as_json
from tabyard.intent_results import Replayed
from tabyard.results import Outcome, Result, Screenshot, View
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.subcalls import SubcallRunner
from tabyard.runtime.dispatch.tool_registry import Arguments, Effect, Tool, Trait

_MAX_NESTING = 4
# A script that catches one of these has left a part of its work undone, or cannot know.
_LASTING_ERRORS = (Blocked, OutcomeUnknown, OverBudget, Pending)

# How many flows with a script are running around the current step.
_nesting = ContextVar("script_flow_nesting", default=0)


class ScriptReplay(SubcallRunner):
    """One run of a flow's script. It is the runner of the script's steps, so that it can guard and check each."""

    def __init__(
        self,
        call: ToolCall,
        session: str,
        file: FlowFile,
        values: dict[str, str],
        before_input: Callable[[Collection[str]], None],
    ) -> None:
        super().__init__(call, session)
        self.progress = ScriptProgress()
        self.confirmation = ScriptConfirmation()
        self._file = file
        self._values = values
        self._before_input = before_input
        self._refs = refs.OwnRefs(values.values())
        self._files = call_context.current().files
        self._earlier_files = set(self._files)
        self._literals: set[object] = set()
        self._script: Script | None = None
        self._started_at = time.monotonic()

    @property
    def downloads(self) -> list[str]:
        return [str(path) for path in dict.fromkeys(self._files) if path not in self._earlier_files]

    @property
    def data(self) -> dict[str, Any]:
        """What the script has given so far."""
        output = self.progress.output.removesuffix("\n")
        if self.progress.dropped:
            output += f"\n[{self.progress.dropped} more characters were printed, and not kept]"
        data = {"output": output or None, "value": as_json(self.progress.value), "downloads": self.downloads or None}
        return {name: value for name, value in data.items() if value is not None}

    async def run_script(self) -> None:
        flow = self._file.flow
        if _nesting.get() >= _MAX_NESTING:
            raise TooLarge(f"flows call each other {_MAX_NESTING} deep, so {flow.name} was not run. Use a loop.")
        code = await self._checked_code()
        inputs = {name: variables.as_input(flow.variables[name], text) for name, text in self._values.items()}
        sandbox = self.call.dispatcher.scripts.new_sandbox()
        self._script = Script(sandbox, code, inputs, may_pause=False, on_assert=self.confirmation.add_assert)
        token = _nesting.set(_nesting.get() + 1)
        try:
            await self._script.advance(self, self.progress)
        finally:
            _nesting.reset(token)
            sandbox.close()
        if error := self._error():
            transcript = self.progress.transcript
            done = render([*transcript.step_blocks(), *transcript.notice_blocks()])
            raise self._as_flows_error(error, done or "Nothing was done before it.")
        if (owner := self.call.sessions.find(self.call.caller, self.session)) and owner.downloads:
            self.confirmation.add_doubt("A download was unfinished when the script ended.")

    async def _checked_code(self) -> str:
        """The file may have been edited, so what saving refuses is refused here too."""
        flow, functions = self._file.flow, await ScriptFunctions.of(self.call)
        try:
            names.refuse_reserved(flow.variables)
            script = variables.bind_templates(ParsedScript(tidied(flow.code)), flow.variables)
            variables.refuse_overwritten(script, flow.variables)
            names.refuse_undefined(script, flow.variables, functions.tools)
            refs.refuse_written_refs(script)
        except TabyardError as error:
            raise self._as_flows_error(error, "Nothing was run.") from None
        self._literals = {node.value for node in script.literals}
        return script.with_statement_after_asserts("_asserted()")

    def _error(self) -> TabyardError | None:
        error = self.progress.error
        if self.progress.is_paused:
            limit = "its caller's time" if deadline.current().outer else "a flow's time"
            return Timeout(f"line {self._line}: {limit} ran out. Call the flow by itself, or split the job.")
        if not error:
            try:
                # The script may have caught this at its step.
                self._check_page_errors()
            except CheckFailed as thrown:
                return thrown
        if error and self.progress.exception == "AssertionError":
            return CheckFailed(error.message.replace("AssertionError", "the assert failed", 1))
        return error

    def _check_page_errors(self) -> None:
        if self._file.flow.fail_on_page_error:
            check_no_page_error(self, self._started_at)

    def _as_flows_error(self, error: TabyardError, done: str) -> TabyardError:
        file = self._file
        has_line = error.message.startswith("line ")
        cause = f"{file.flow.name} stopped{' at' if has_line else ':'} {error.message}"
        place = f"The script starts at line {file.code_line + 1} of {file.path}."
        return type(error)(f"{cause}\n{done}\n{place}", error.retry_after)

    @property
    def _line(self) -> int:
        return self._script.line if self._script else 0

    async def run_tool(self, tool: Tool, arguments: Arguments, options: StepOptions, private: Arguments) -> Result:
        if options.is_aside:
            return await super().run_tool(tool, arguments, options, private)
        self._refs.refuse_others(tool, arguments)
        traits = tool.traits_of(arguments)
        acts = tool.effect is Effect.WRITES and not traits & (Trait.OPENS_URL | Trait.ONLY_LOOKS)
        if acts:
            self._before_input(self._values)
        elif Trait.OPENS_URL in traits:
            self._before_input(self._variables_in(str(arguments.get("url"))))
        typed = _typed_values(tool, arguments)
        step = StepEffects(acts, bool(typed), any(self._is_password(*entry) for entry in typed.items()))
        began, files = time.monotonic(), len(self._files)
        call_deadline = deadline.current()
        had_sent_input, call_deadline.sent_input = call_deadline.sent_input, False
        try:
            result = await super().run_tool(tool, arguments, options, private)
            await self._check(result, began, options.is_unread)
            self._check_page_errors()
        except TabyardError as error:
            self._note_error(error, has_acted=call_deadline.sent_input or isinstance(error, CheckFailed))
            raise
        finally:
            call_deadline.sent_input |= had_sent_input
        if isinstance(result, Screenshot):
            save_screenshot(self, self._file.flow.name, result)
        elif isinstance(result, Replayed):
            self._note_flow(result)
        else:
            has_failed_page = isinstance(result, View) and Trait.OPENS_URL in traits and (result.status or 0) >= 400
            step = replace(
                step,
                has_acted=acts or has_failed_page,
                # What a script of the page or a tool of the site did cannot be seen.
                has_written=(acts and not isinstance(result, Outcome)) or self._has_written(began),
                has_navigated=isinstance(result, Outcome) and result.navigated,
                has_downloaded=len(self._files) > files,
                has_missed_download=any(map(_is_missed_download, result.blocks)),
                was_read=not options.is_unread,
            )
            self.confirmation.add_step(self._line, step)
        if not options.is_unread:
            self._refs.add(result)
        return result

    async def _check(self, result: Result, began: float, is_unread: bool) -> None:
        """A script that keeps a page's view can look at its status itself."""
        tab = self.current_tab
        if is_unread or not isinstance(result, View):
            check_status(result, tab)
        if isinstance(result, Outcome) and tab and self._has_written(began):
            await self.look(lambda session: await_writes(session.current, began, may_be_refused=False))

    def _note_error(self, error: TabyardError, has_acted: bool) -> None:
        """The script may catch the error and go on."""
        self._refs.add_shown(error.message)
        if isinstance(error, _LASTING_ERRORS):
            self.confirmation.add_doubt(f"At line {self._line} the script caught {error.code}, and went on.")
        self.confirmation.add_step(self._line, StepEffects(has_acted=has_acted, has_written=has_acted))

    def _note_flow(self, result: Replayed) -> None:
        """Another flow's checks confirm its own work, and not what came before it."""
        is_open = bool(result.unchecked)
        self.confirmation.add_step(
            self._line, StepEffects(has_acted=is_open, has_written=is_open, was_read=bool(result.data))
        )

    def _has_written(self, since: float) -> bool:
        """To any site, since an app may keep its data at another."""
        session = self.call.sessions.find(self.call.caller, self.session)
        requests = (request for tab in (session.tabs if session else ()) for request in tab.requests.log)
        return any(request.started_at >= since and request.is_caused and request.is_write for request in requests)

    def _is_password(self, field: str, value: object) -> bool:
        if kind_of_name(field) in (SensitiveKind.PASSWORD, SensitiveKind.ONE_TIME_CODE):
            return True
        return is_placeholder(value) and kind_of_name(str(value)) is SensitiveKind.PASSWORD

    def _variables_in(self, url: str) -> list[str]:
        """The variables whose values a URL may carry."""
        if url in self._literals:
            return []
        return [name for name, value in self._values.items() if letters_of(value) in letters_of(unquote(url))]


def _is_missed_download(block: Block) -> bool:
    return isinstance(block, Notice) and block.kind == "download" and not isinstance(block, SavedFile)


def _typed_values(tool: Tool, arguments: Arguments) -> dict[str, object]:
    """Each value that a step enters, by the selector of its field."""
    typed: dict[str, object] = {}
    for name in tool.typed_in(arguments):
        if isinstance(value := arguments.get(name), dict):
            typed |= {str(key): each for key, each in value.items()}
        elif value is not None:
            typed[str(arguments.get("selector"))] = value
    return typed
