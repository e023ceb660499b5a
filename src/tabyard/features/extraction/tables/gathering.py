"""Runs a table's reading within a call, and keeps it in its tab for the calls that ask for its later parts."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from tabyard.browser.page.recorded_targets import TargetLog
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import ElementKey
from tabyard.core.call_context import StepOptions
from tabyard.core.reply_blocks import Notice
from tabyard.core.untrusted_text import quote
from tabyard.errors import Blocked, Crashed, ShuttingDown, TabyardError
from tabyard.features.extraction.facts import Listing
from tabyard.features.extraction.tables.reading import TableReading
from tabyard.features.extraction.tables.time_budget import TimeBudget
from tabyard.results import Result
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.subcalls import SubcallRunner
from tabyard.runtime.dispatch.tool_registry import TOOLS, Effect, Tool, Trait
from tabyard.runtime.sessions.recording import RecordedAction
from tabyard.runtime.sessions.session import Session

_MAX_KEPT = 3
# What else a click on a pager reports is about a page that has been left since.
_LASTING_NOTICES = ("blocked", "crash", "dialog", "download", "failed_request", "session", "challenge")


@dataclass
class KeptReading:
    """A reading between two calls, with the state of its tab when the last of them ended."""

    reading: TableReading
    commit: int = 0
    last_action_at: float = 0
    # The offsets that replies have named.
    offsets: set[int] = field(default_factory=set)
    # The file that holds its rows so far.
    path: str = ""
    # For `extract`: the listing that was asked for and the JSON-LD, as the first page had them, and the element named.
    linked_data: list[Any] = field(default_factory=list)
    listing: Listing | None = None
    within: ElementKey | None = None


class Gathering:
    """One call's work on the reading that `key` names. With `all_pages` it works through steps, as `act` does."""

    def __init__(self, call: ToolCall, session: str, key: str, all_pages: bool, to_the_end: bool) -> None:
        self._call, self._session, self._key = call, session, key
        self._runner = SubcallRunner(call, session) if all_pages else None
        self._budget = TimeBudget(to_the_end)
        self.notices: list[Notice] = []

    def kept(self, offset: int) -> KeptReading | None:
        """The earlier reading that this call goes on with, if any."""
        tab = self._call.sessions.current_tab(self._call.caller, self._session)
        kept = tab.table_readings.get(self._key) if tab else None
        if not tab or not isinstance(kept, KeptReading):
            return None
        is_untouched = kept.commit == tab.loading.commits and kept.last_action_at == tab.last_action_at
        if kept.reading.is_finished:
            return kept if offset and (is_untouched or offset in kept.offsets) else None
        if not is_untouched and offset in kept.offsets:
            kept.reading.stop("the page was used or left before all rows were read")
            return kept
        return kept if is_untouched else None

    async def begin(
        self, read: Callable[[Session], Awaitable[object]], record: Callable[[TargetLog], RecordedAction | None]
    ) -> None:
        """Takes the first look at the page. Among steps, this is the one that a saved flow gets."""
        if not self._runner:
            await read(self._call.session(self._session))
            return

        async def read_first_page(call: ToolCall, session: str) -> Result:
            await read(call.session(session))
            return Result()

        async def nothing(_session: Session) -> None:
            """Only a page on the engine that will press the pager has refs that hold."""

        await self._runner.look(nothing, to_act=True)
        step = Tool(read_first_page, "", Effect.READS, traits=Trait.GIVES_DATA, record=lambda _, log: record(log))
        await self._runner.run_tool(step, {}, StepOptions(), {})

    async def read_on(self, reading: TableReading, owner: Session) -> None:
        await reading.read_on(owner.current, self._budget)

    async def advance(self, kept: KeptReading, has_begun: bool) -> None:
        """Reads to the end, or until the call must answer. One that `has_begun` has made progress in this call."""
        reading = kept.reading
        while not reading.is_finished and not (has_begun and self._budget.must_pause):
            has_begun = True
            if not self._runner:
                await self.read_on(reading, self._call.session(self._session))
                continue
            refusals = self._runner.refusals
            try:
                await self._turn_page(self._runner, reading)
            except (Blocked, Crashed, ShuttingDown):
                raise
            except TabyardError as error:
                if self._runner.refusals > refusals or not reading.rows:
                    raise
                reading.stop(f"reading on failed with {error.code}: {quote(error.message, 200)}")
        self._keep(self._call.session(self._session).current, kept)

    async def _turn_page(self, runner: SubcallRunner, reading: TableReading) -> None:
        failures = []
        if reading.to_press and (tab := runner.current_tab):
            # Each click counts against the caller's budgets, although it is no step of a saved flow.
            runner.taken += 1
            options = StepOptions(is_aside=True, is_unread=True)
            clicked = await runner.run_tool(
                TOOLS["click"], {"selector": tab.refs.ref_for(reading.to_press)}, options, {}
            )
            notices = [each for each in clicked.blocks if isinstance(each, Notice) and each.kind in _LASTING_NOTICES]
            self.notices += [notice for notice in notices if notice not in self.notices]
            failures = [notice for notice in notices if notice.kind in ("failed_request", "blocked")]
        size = reading.gathered.size
        await runner.look(lambda owner: self.read_on(reading, owner), seconds=self._call.settings.script_timeout)
        if failures and reading.is_finished and reading.gathered.size == size:
            reading.stop("a request for further rows failed")

    def _keep(self, tab: Tab, kept: KeptReading) -> None:
        kept.commit, kept.last_action_at = tab.loading.commits, tab.last_action_at
        others = [(key, each) for key, each in tab.table_readings.items() if key != self._key]
        tab.table_readings = dict([*others, (self._key, kept)][-_MAX_KEPT:])
