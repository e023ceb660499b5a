"""Replays a flow: runs its steps through the core tools, with no model."""

import re
import sys
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, cast
from urllib.parse import quote as percent_encode

from tabyard.browser.network.url_parsing import is_local_file
from tabyard.browser.page.loading.settling import writes_since
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.view.element_context import collapse_whitespace
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.browser.view.stable_locators import Locator
from tabyard.core import call_context, templates
from tabyard.core.reply_blocks import Notice
from tabyard.core.storage.file_names import save_download
from tabyard.core.untrusted_text import count, quote
from tabyard.errors import Blocked, CheckFailed, Covered, Disabled, NotVisible, StaleRef, TabyardError, Timeout
from tabyard.features.flows import locate
from tabyard.features.flows.confirmation import Confirmation, Evidence
from tabyard.features.flows.flow_files import FlowFile, one_line
from tabyard.features.flows.flow_format import ACTING_VERBS, ENTERING_VERBS, FlowStep
from tabyard.features.flows.step_checks import (
    StepStart,
    await_writes,
    check_no_page_error,
    check_page,
    check_request,
    check_returned,
    check_status,
)
from tabyard.features.intent.planned_action import as_tool_call
from tabyard.intent_results import Extracted
from tabyard.results import Evaluation, Excerpt, Outcome, Result, Screenshot, Table
from tabyard.runtime.dispatch.subcalls import SubcallRunner
from tabyard.site_results import SiteAnswer

_OPT_IN_TOOLS = ("evaluate", "call_site_tool")
_MOVING_VERBS = ("open", "back", "forward", "reload", "switch_tab", "close_tab")
_WAIT_TIMEOUT_MS = 30_000
# These errors mean that no input was sent, so the step can be tried again.
_RETRYABLE = (StaleRef, Covered, Disabled, NotVisible)

# The new locator of each element that was healed, by the step's index and its key (`element` or `to`).
HealedLocators = dict[tuple[int, str], Locator]


def describe_step(step: FlowStep, values: Mapping[str, str]) -> str:
    target = step.element.label(values) if step.element else ""
    value = quote(", ".join(step.values), 60) if step.value and step.do != "evaluate" else ""
    return " ".join(filter(None, [step.do, target, "with" if target and value else "", value]))


def describe_heals(file: FlowFile, heals: HealedLocators) -> list[str]:
    """For each healed step, a sentence that proposes the edit to the flow's file."""
    return [
        f"Step {index + 1} was healed. At line {file.step_lines[index]} of {file.path}, write: "
        f"{key}: {one_line(locator.model_dump(exclude_defaults=True))}"
        for (index, key), locator in sorted(heals.items())
    ]


def save_screenshot(runner: SubcallRunner, flow_name: str, screenshot: Screenshot) -> str | list[str]:
    if screenshot.path:
        return screenshot.path
    folder = runner.call.session(runner.session).downloads_dir
    name = f"{flow_name}.{screenshot.mime_type.removeprefix('image/')}"
    paths = [save_download(folder, name, part) for part in screenshot.parts]
    call_context.current().files.extend(paths)
    return str(paths[0]) if len(paths) == 1 else list(map(str, paths))


def _stop_if_reply_is_due() -> None:
    """A step with no time to wait would heal an element that is only late, or send input and not see its effect."""
    if (limit := call_context.current().root.reply_limit) and not limit.has_room_for_step:
        raise Timeout("the call has too little time left, so this step was not done.")


@dataclass
class Replay:
    """One run of a flow. For each step it finds the element, sends the input, and checks the effect."""

    runner: SubcallRunner
    file: FlowFile
    values: dict[str, str]
    heals: HealedLocators
    # Called with each step's variables once its element is found, and before any of its input is sent.
    before_input: Callable[[Collection[str]], None]
    data: dict[str, Any] = field(default_factory=dict)
    downloads: list[str] = field(default_factory=list)
    # About the tables that were not read whole.
    notices: list[Notice] = field(default_factory=list)
    confirmation: Confirmation = field(default_factory=Confirmation)
    started_at: float = field(default_factory=time.monotonic)
    # The last step's result, how it found the tab, and what it read.
    _last: tuple[Result, StepStart] | None = None
    _last_read: Any = None
    # The page before the last action.
    _page_before: PageSnapshot | None = None

    async def run(self) -> None:
        flow = self.file.flow
        call = self.runner.call
        for step in flow.steps:
            if step.do in _OPT_IN_TOOLS and not call.dispatcher.offers(step.do, call_context.current()):
                raise Blocked(f"{flow.name} uses {step.do}, which is switched off here, so nothing was done.")
        for index, step in enumerate(flow.steps):
            try:
                await self.run_step(index, step)
            except TabyardError as error:
                masked = {k: "…" if flow.variables[k].secret else value for k, value in self.values.items()}
                done = f"It came after {count(index, 'step')} that passed" if index else "Nothing was done before it"
                error.message = (
                    f"{flow.name} stopped at step {index + 1}, {describe_step(step, masked)}: {error.message}\n"
                    f"{done}. The step is at line {self.file.step_lines[index]} of {self.file.path}."
                )
                raise

    async def run_step(self, index: int, step: FlowStep) -> None:
        attempts = 0
        dialog = tab.dialogs.current if (tab := self.runner.current_tab) else None
        while True:
            _stop_if_reply_is_due()
            selector = await self._selector(index, "element", step.element)
            drop_selector = await self._selector(index, "to", step.to)
            tab = self.runner.current_tab
            if step.do in ACTING_VERBS and tab and not tab.stopped:
                self._page_before = await self.runner.look(lambda session: read_page(session.current, fresh=False))
            _stop_if_reply_is_due()
            self.before_input(step.variables(with_check=False))
            start = StepStart(self._page_before, tab.loading.url if tab else "")
            try:
                result = await self._send(step, selector, drop_selector)
                break
            except _RETRYABLE:
                attempts += 1
                tab = self.runner.current_tab
                if attempts >= (10 if tab and locate.is_loading(tab) else 2):
                    raise
        self._last = result, start
        self.downloads += result.downloads if isinstance(result, Outcome) else []
        # An error that was thrown is the better clue to why a check would fail.
        await self.check_page_errors()
        evidence = await self.check_last_step(step)
        await self.check_page_errors()
        # Closing an alert decides nothing, but the page may go on with its work afterwards.
        closes_alert = step.do == "accept_dialog" and dialog and dialog.kind == "alert"
        if not closes_alert or evidence != Evidence():
            self.confirmation.add(index, step, evidence)

    async def check_page_errors(self) -> None:
        if self.file.flow.fail_on_page_error:
            check_no_page_error(self.runner, self.started_at)

    async def _selector(self, index: int, key: str, locator: Locator | None) -> str:
        if not locator:
            return ""
        earlier = self.heals.get((index, key))
        selector, healed = await self.runner.look(
            lambda session: locate.find(session.current, locator, self.values, earlier), to_act=True
        )
        if healed:
            self.heals[index, key] = healed
        return selector

    async def _send(self, step: FlowStep, selector: str, drop_selector: str) -> Result:
        filled = [templates.expand(text, self.values) for text in step.values]
        value = filled if isinstance(step.value, list) else filled[0]
        options = step.options
        run = self.runner.run
        match step.do:
            case "click" if options:
                return await run("click", {"selector": selector} | options)
            case "drag" if "by" in options:
                drop_selector = "by={:g},{:g}".format(*options["by"])
            case "drag" if "side" in options:
                drop_selector = f"{options['side']}={drop_selector}"
            case "open":
                is_path = is_local_file(step.values[0]) and not step.values[0].lower().startswith("file:")
                is_plain = is_path or step.values[0].startswith("{{")
                encode = str if is_plain else lambda text: percent_encode(text, "", errors="replace")
                return await run("open_page", {"url": templates.expand(step.values[0], self.values, encode)} | options)
            case "wait":
                return await run("wait_for", {"selector": value, "timeout_ms": _WAIT_TIMEOUT_MS} | options)
            case "load_login":
                return await run("session_state", {"operation": "load", "name": value})
            case "read_text":
                result = await run("get_text", {"selector": selector}, max_chars=sys.maxsize)
                return self._store_output(step, result, cast(Excerpt, result).content)
            case "read_table":
                return await self._read_table(step, selector)
            case "extract":
                result = await run("extract", {"instruction": value} | options, for_flow=True)
                return self._store_output(step, result, cast(Extracted, result).data)
            case "screenshot":
                result = await run("screenshot", {"selector": selector} | options)
                paths = save_screenshot(self.runner, self.file.flow.name, cast(Screenshot, result))
                return self._store_output(step, result, paths)
            case "evaluate":
                result = await run("evaluate", {"code": step.value})
                return self._store_output(step, result, cast(Evaluation, result).value)
            case "call_site_tool":
                given = options.get("arguments", {}).items()
                arguments = {k: templates.expand(v, self.values) if isinstance(v, str) else v for k, v in given}
                result = await run("call_site_tool", {"name": value, "arguments": arguments})
                return self._store_output(step, result, cast(SiteAnswer, result).value)
        # What was recorded is known to pick the right option. Another value may be a part of a wrong one.
        is_exact = any(map(templates.variables_in, step.values))
        return await run(
            *as_tool_call(step.do, selector, drop_selector or value), "The flow stops here", is_exact=is_exact
        )

    async def _read_table(self, step: FlowStep, selector: str) -> Result:
        arguments = {"selector": selector or "table", "format": "csv"} | step.options
        table = cast(Table, await self.runner.run("extract_table", arguments, is_whole=True, to_the_end=True))
        self._store_output(step, table, table.path or table.rows)
        self.downloads += filter(None, [table.path])
        if not table.complete and step.options.get("all_pages"):
            raise CheckFailed(f"the table is incomplete: {table.reason}.")
        return table

    def _store_output(self, step: FlowStep, result: Result, data: Any) -> Result:
        self.data[step.output or step.do] = self._last_read = data
        self.notices += [block for block in result.blocks if isinstance(block, Notice) and block.kind == "partial"]
        return result

    async def check_last_step(self, step: FlowStep) -> Evidence:
        """Checks the step that ran last against the `expect` of `step`."""
        assert self._last
        result, start = self._last
        expect, look = step.expect, self.runner.look
        outcome = result if isinstance(result, Outcome) else None
        if expect.returns is not None:
            check_returned(expect.returns, self._last_read, self.values)
        tab = self.runner.current_tab
        check_status(result, tab)
        if expect.download and outcome and not outcome.downloads:
            raise CheckFailed("it was done, but no download was finished.")
        if not tab:
            return Evidence()
        tabs = list(self.runner.call.session(self.runner.session).tabs)
        has_changed = not outcome or outcome.changed
        has_request = False
        # A field that has the value already sends nothing.
        if expect.request and (has_changed or step.do not in ENTERING_VERBS):
            has_request = await look(lambda session: check_request(session.current, tabs, expect, self.values, start))
        if outcome and any(writes_since(each, start.time) for each in tabs):
            await look(lambda session: await_writes(session.current, start.time, expect.refused))
        evidence = Evidence()
        if expect.is_about_page:
            evidence = await look(lambda session: check_page(session.current, expect, self.values, start, has_changed))
        if step.do in _MOVING_VERBS and not templates.variables_in(expect.text + expect.shows):
            # Another page's fixed text says nothing of what was done before.
            evidence.has_result = False
        evidence.has_result |= expect.download or (step.awaits_result and self._was_absent(step, start.page))
        evidence.has_result |= expect.returns is not None
        evidence.has_request = has_request
        evidence.has_written = any(writes_since(each, start.time) for each in tabs) or (
            has_request and not expect.request.startswith("GET ")
        )
        return evidence

    def _was_absent(self, wait: FlowStep, page: PageSnapshot | None) -> bool:
        """Whether the text that a step waited for was not on the page before the last action."""
        text = templates.expand(wait.values[0], self.values).removeprefix("text=").strip('"')
        wanted = re.compile(rf"(?<!\w){re.escape(collapse_whitespace(text))}(?!\w)", re.IGNORECASE)
        return not page or not any(wanted.search(collapse_whitespace(line.text())) for line in page.lines)
