"""Offers saved flows as tools."""

import json
import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from tabyard.browser.page.input.unset_secrets import is_placeholder, refuse_unset_secret
from tabyard.core import call_context, templates
from tabyard.core.redaction.redactor import is_distinctive
from tabyard.core.reply_blocks import Block, cut_data, render
from tabyard.core.settings import Settings
from tabyard.core.untrusted_text import count
from tabyard.errors import InvalidArgument, TabyardError, Timeout
from tabyard.features.extraction.paging import to_json
from tabyard.features.flows import flow_files, variable_values
from tabyard.features.flows.flow_format import ENTERING_VERBS, Variable
from tabyard.features.flows.replay import HealedLocators, Replay, describe_heals
from tabyard.intent_results import Replayed
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.subcalls import SubcallRunner
from tabyard.runtime.dispatch.tool_registry import TOOLS, Effect, Needs, Tool

_SCRIPT_S = 3600
_VIEW_TOKENS = 400
_MAX_DATA_CHARS = 12_000

logger = logging.getLogger(__name__)


class FlowTool(Tool):
    """A saved flow as a tool, with its variables as typed arguments."""

    def __init__(
        self,
        file: flow_files.FlowFile,
        name: str = "",
        heals: HealedLocators | None = None,
        before_input: Callable[[Collection[str]], None] = lambda _: None,
        shows_page: bool = True,
        keep_data: Callable[[dict[str, Any]], None] | None = None,
    ) -> None:
        """`name` is that of a saved tool. Without it, the flow is being replayed from its file.

        Runs that share `heals` do not each wait for an element that is known to be renamed. `before_input` is given
        the variables on which an input may depend. `keep_data` is given what a failed run had read, which otherwise
        ends its error.
        """
        super().__init__(self._run, "flows", Effect.WRITES, Needs.STEPS, self._seconds_for_steps)
        self._file = file
        self._name = name or file.flow.name
        self._is_saved_tool = bool(name)
        self._keep_data = keep_data
        self._heals = heals
        self.flow, self.path = file.flow, file.path
        self._before_input = before_input
        self._shows_page = shows_page

    @property
    def name(self) -> str:
        return self._name

    @property
    def description(self) -> str:
        return " ".join(self.flow.description.split())[:1000] or "A saved flow."

    @cached_property
    def schema(self) -> dict[str, Any]:
        variables = self.flow.variables
        properties = {name: _schema_of(variable) for name, variable in variables.items()}
        required = [name for name, variable in variables.items() if variable.default is None]
        session = TOOLS["click"].schema["properties"]["session"]
        return {"type": "object", "properties": properties | {"session": session}, "required": required}

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in arguments.items() if value is not None}
        if not isinstance(session := given.pop("session", "default"), str) or len(session) > 64:
            raise InvalidArgument("session must be text of up to 64 characters.")
        return {"values": variable_values.validate_values(self.flow, given), "session": session}

    def _seconds_for_steps(self, _: dict[str, Any], settings: Settings) -> float:
        return _SCRIPT_S - settings.timeout if self.flow.code else settings.timeout * len(self.flow.steps)

    def _refuse_stand_ins(self, values: dict[str, str], secrets: Collection[str]) -> None:
        """Refuses a placeholder for a secret that is not set, up front, so that the flow does not stop half way."""
        variable_values.refuse_missing_secrets(self.flow, secrets)
        for step in self.flow.steps:
            if step.do in ENTERING_VERBS and step.element:
                is_secret = any(self.flow.variables[name].secret for name in step.variables(with_check=False))
                for text in step.values:
                    refuse_unset_secret(templates.expand(text, values), secrets, [step.element.name], is_secret)

    async def _run(self, call: ToolCall, values: dict[str, str], session: str) -> Replayed:
        flow, redactor = self.flow, call.account.redactor
        for name, value in values.items():
            if flow.variables[name].secret and is_distinctive(value) and not is_placeholder(value):
                redactor.remember(value, from_agent=True)
            elif flow.variables[name].secret:
                redactor.remember_sensitive(value)
        self._refuse_stand_ins(values, call.account.resources.secret_origins)
        return await (self._run_script if flow.code else self._run_steps)(call, values, session)

    async def _run_steps(self, call: ToolCall, values: dict[str, str], session: str) -> Replayed:
        runner = SubcallRunner(call, session)
        heals = {} if self._heals is None else self._heals
        replay = Replay(runner, self._file, values, heals, self._before_input)
        with self._keeping_data(call, lambda: replay.data):
            await replay.run()
        healed, unchecked = describe_heals(self._file, heals), replay.confirmation.unchecked
        lines = [_summary(len(self.flow.steps), unchecked), *healed, *(f"Saved {path}" for path in replay.downloads)]
        blocks = [*map(Block, lines), *replay.notices, *await self._data_or_page(runner, replay.data)]
        url = tab.loading.url if (tab := runner.current_tab) else ""
        return Replayed(
            blocks=blocks, url=url, data=replay.data, healed=healed, unchecked=unchecked, downloads=replay.downloads
        )

    async def _run_script(self, call: ToolCall, values: dict[str, str], session: str) -> Replayed:
        # Imported here, since the sandbox's import would slow the start of every other flow.
        from tabyard.features.flows.script_flows.replay import ScriptReplay

        if not self._is_saved_tool:
            # A program's dispatcher has every tool, and a file may come from anyone.
            call_context.current().tool_sets = frozenset({"core", *call.settings.tools.split(",")})
        replay = ScriptReplay(call, session, self._file, values, self._before_input)
        with self._keeping_data(call, lambda: replay.data):
            await replay.run_script()
        transcript, data, unchecked = replay.progress.transcript, replay.data, replay.confirmation.unchecked
        blocks = [Block(_summary(transcript.steps, unchecked))]
        if unchecked:
            blocks += transcript.step_blocks()
        blocks += transcript.notice_blocks(folds_files=call_context.current().parent is None)
        blocks += await self._data_or_page(replay, _without_downloads(data))
        url = tab.loading.url if (tab := replay.current_tab) else ""
        return Replayed(blocks=blocks, url=url, data=data, healed=[], unchecked=unchecked, downloads=replay.downloads)

    async def _data_or_page(self, runner: SubcallRunner, data: dict[str, Any]) -> list[Block]:
        tab = runner.current_tab
        if data:
            if tab:
                tab.agent_view.snapshot = None
            return _data_blocks(runner.call, data)
        if tab and self._shows_page:
            # Every step is done. An error now would have the flow run a second time.
            with suppress(Timeout):
                return (await runner.run("snapshot", {"max_tokens": _VIEW_TOKENS}, is_aside=True)).blocks
        return []

    @contextmanager
    def _keeping_data(self, call: ToolCall, data: Callable[[], dict[str, Any]]) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if self._keep_data:
                self._keep_data(call.account.redactor.redact(data()))
            elif isinstance(error, TabyardError) and (read := _without_downloads(data()) if self.flow.code else data()):
                error.message = render([Block(error.message), Block("It had read:"), *_data_blocks(call, read)])
            raise


def _summary(steps: int, unchecked: str) -> str:
    return f"Ran {count(steps, 'step')}." + (f" {unchecked} Look before running it again." if unchecked else "")


def _without_downloads(data: dict[str, Any]) -> dict[str, Any]:
    """A script's data for a reply, whose notices name the files."""
    return {name: value for name, value in data.items() if name != "downloads"}


def _data_blocks(call: ToolCall, data: dict[str, Any]) -> list[Block]:
    return cut_data(to_json(call.account.redactor.redact(data)), _MAX_DATA_CHARS)


def _schema_of(variable: Variable) -> dict[str, Any]:
    has_example = variable.example and variable.type == "string"
    example = f"such as {json.dumps(variable.example[:60], ensure_ascii=False)}" if has_example else ""
    description = ", ".join(filter(None, [variable.description[:200], example]))
    kind = {"type": "string", "format": "date"} if variable.type == "date" else {"type": variable.type}
    return kind | ({"description": description} if description else {})


def saved_tool(settings: Settings, caller: str, name: str) -> Tool | None:
    path = flow_files.path_for_name(settings.flows_of(caller), name)
    return FlowTool(flow_files.load(path), name) if path and name not in TOOLS and path.is_file() else None


def saved_tools(settings: Settings, caller: str) -> list[Tool]:
    """The caller's flows as tools. A broken file is left out; calling that flow reports what is wrong with it."""
    tools: list[Tool] = []
    for name in flow_files.saved_names(settings.flows_of(caller)):
        try:
            if tool := saved_tool(settings, caller, name):
                tools.append(tool)
        except TabyardError as error:
            logger.warning("a flow is left out of the tools", extra={"reason": str(error)})
    return tools
