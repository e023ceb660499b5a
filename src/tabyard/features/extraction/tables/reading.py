"""One reading of a table or list. It scrolls and turns pages as needed, and can be paused between two calls."""

import re
import time
from dataclasses import dataclass, field

from tabyard.browser.page.document import DocumentGone, PageScriptError
from tabyard.browser.page.lite_fallback_reasons import VIRTUAL_LIST
from tabyard.browser.page.page_parts import read_part
from tabyard.browser.page.selectors import pause_for_change
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.table_scan import RowArea, TableScan, row_area
from tabyard.browser.view.loading_messages import says_loading
from tabyard.browser.view.page_model import Box, Control, PageSnapshot
from tabyard.browser.view.pager import Pager
from tabyard.browser.view.table_grid import Grid
from tabyard.core import deadline, hints
from tabyard.core.untrusted_text import count, quote
from tabyard.errors import NotFound
from tabyard.features.extraction.tables import shown_table
from tabyard.features.extraction.tables.gathered_rows import CHANGED, Completeness, GatheredRows
from tabyard.features.extraction.tables.shown_table import ShownTable, TableRow
from tabyard.features.extraction.tables.time_budget import TimeBudget

MAX_ROWS = 200_000
MAX_PAGES = 2000
# How long a page gets to react when the end of its rows shows: to tell that there are more, and to load them all.
_GLANCE_S = 0.15
_FEED_S = 1.5
# How long new rows get to show after a click, and at most while the page is fetching.
_NEW_ROWS_S = 3.0
_SLOW_ROWS_S = 10.0
# Such a selector means the same on the next page, as a ref or a row's text does not.
_LASTING_SELECTOR = re.compile(r"css=|xpath=|[#.]\w")


@dataclass(eq=False)
class TableReading:
    """`read_on` reads what the tab shows. If it sets `to_press`, the caller presses that and calls it again."""

    selector: str
    all_pages: bool
    # How the reply's reader asks for all pages.
    how_to_page: str
    # The table as the first snapshot had it, and the page's other tables.
    first: ShownTable | None = None
    first_page: PageSnapshot | None = None
    # Whether the caller has only just taken that snapshot, so that the page need not be read again.
    is_first_page_fresh: bool = False
    others: list[Grid] = field(default_factory=list)
    gathered: GatheredRows = field(default_factory=GatheredRows)
    to_press: Control | None = None
    presses: int = 0
    is_finished: bool = False
    has_cards: bool = False
    _scan: TableScan | None = None
    _scanned_so_far: ShownTable | None = None
    # What the snapshot had before new rows were asked for, and the name of the control that was pressed for them.
    _shown_before: list[tuple[str, ...]] | None = None
    _pressed: str = ""
    _is_rewinding: bool = True
    # Whether the page seems to have a virtual list, on an engine that cannot scroll through it.
    _may_lack_rows: bool = False

    @property
    def headers(self) -> list[str]:
        return self.gathered.headers or (self._scanned_so_far.headers if self._scanned_so_far else [])

    @property
    def rows(self) -> list[TableRow]:
        """While it is unfinished, only the rows that will keep their place."""
        if self.is_finished:
            return self.gathered.rows
        if self._scanned_so_far and not self.gathered.pages:
            return [row for row in self._scanned_so_far.rows if not row.is_footer]
        return self.gathered.rows[: self.gathered.size]

    def completeness(self) -> Completeness:
        if not self.is_finished:
            return Completeness(False, f"the call's time ran out after {count(len(self.rows), 'row')}")
        found = self.gathered.completeness(self.all_pages, self.how_to_page)
        if self._may_lack_rows and found.is_complete and not self.gathered.has_stated_total:
            return Completeness(False, f"{VIRTUAL_LIST}, which the lite engine cannot do; use engine=chromium")
        return found

    def stop(self, problem: str) -> None:
        if self._scanned_so_far:
            self.gathered.add(self._scanned_so_far, self.gathered.pager)
        self.gathered.problems.append(problem)
        self.to_press, self.is_finished = None, True

    async def read_on(self, tab: Tab, budget: TimeBudget) -> None:
        self.to_press = None
        page, part, shown = await self._await_rows(tab)
        if self.first_page and self.presses and (page.status or 0) >= 400:
            return self.stop(f"after {self._pressed}, the site answered with status {page.status}")
        pager = shown.pager_in(page) if shown else Pager()
        keys = _keys(shown)
        has_moved, self._shown_before = keys != self._shown_before, None
        if self.all_pages and self._is_rewinding and pager.back and has_moved and self.presses < MAX_PAGES:
            return self._press(pager.back, keys)
        if self.all_pages and self._is_rewinding and pager.has_earlier_pages and not pager.back:
            self.gathered.problems.append("there are earlier pages, but no control for them was found")
        self._is_rewinding = False
        self._may_lack_rows = VIRTUAL_LIST in page.fallback_reasons
        scope = None if shown and shown.grid else _outermost_box(part)
        try:
            async with row_area(tab, shown.box if shown else None, scope) as area:
                await self._read_rows(area, shown, pager, budget)
        except (PageScriptError, DocumentGone):
            if self._scan:
                self._scanned_so_far = shown_table.from_scan(self._scan, self.has_cards, shown)
            elif shown:
                self.gathered.add(shown, pager)
            self.stop("the page replaced the table while it was read")

    async def _read_rows(
        self, area: RowArea | None, shown: ShownTable | None, pager: Pager, budget: TimeBudget
    ) -> None:
        gathered, table = self.gathered, shown
        end_wait_s = 0 if pager.next or pager.has_controls else _FEED_S if self.all_pages else _GLANCE_S
        if area and area.needs_scan:
            if not (table := await self._scan_on(area, shown, end_wait_s, budget)):
                return
            end_wait_s = 0
        elif not table:
            return self._note_no_table()
        self.has_cards = not table.grid
        if not (area and area.needs_scan and area.has_undrawn_columns):
            self._check_columns(table)
        is_new = gathered.add(table, pager, area.stated_items if area else 0)
        budget.note_progress(gathered.size, gathered.total)
        if not is_new:
            if pager.has_later_pages or (self._pressed and pager.next and not pager.has_controls):
                gathered.problems.append(f"{self._pressed or 'scrolling'} brought no new rows")
            self.is_finished = True
        elif gathered.has_stated_total and not pager.has_later_pages:
            self.is_finished = True
        elif gathered.size >= MAX_ROWS or self.presses >= MAX_PAGES or budget.is_spent:
            self.stop("it stopped at the limit of one reading")
        elif self.all_pages and pager.next:
            self._press(pager.next, _keys(shown))
        else:
            await self._look_past_end(area, shown, end_wait_s)

    async def _look_past_end(self, area: RowArea | None, shown: ShownTable | None, seconds: float) -> None:
        """Finishes the reading, unless the page adds rows when their end is scrolled to."""
        if not area or not seconds or not await area.grows_at_end(seconds, even_in_sight=self.all_pages):
            if area and area.has_unanswered_request and self.all_pages:
                self.gathered.problems.append("a request that the page sent at the end of the rows got no good answer")
            self.is_finished = True
            return
        self._shown_before, self._pressed = _keys(shown), ""
        # The page may load rows only for as long as their end is in sight.
        _, _, later = await self._await_rows(area.tab)
        self._shown_before = None
        if not later or not shown or (len(later.rows) <= len(shown.rows) and _keys(later)[-1:] == _keys(shown)[-1:]):
            self.is_finished = True
        elif self.all_pages:
            self.gathered.was_scrolled = True
        else:
            self.stop(f"more rows load when the page is scrolled; {self.how_to_page} reads them")

    async def _scan_on(
        self, area: RowArea, shown: ShownTable | None, end_wait_s: float, budget: TimeBudget
    ) -> ShownTable | None:
        """The whole of a virtual table, or None if the call must answer first."""
        gathered = self.gathered
        scan = self._scan = self._scan or TableScan(self.all_pages, end_wait_s)
        self.has_cards = area.has_cards

        def must_pause(rows: int) -> bool:
            budget.note_progress(gathered.size + rows, gathered.total or (shown.stated_rows if shown else None))
            return budget.must_pause or budget.is_spent or rows >= MAX_ROWS

        await scan.advance(area, must_pause)
        table = shown_table.from_scan(scan, area.has_cards, shown)
        if not scan.is_finished:
            self._scanned_so_far = table
            if budget.is_spent or len(table.rows) >= MAX_ROWS:
                self.stop("it stopped at the limit of one reading")
            return None
        self._scan = self._scanned_so_far = None
        gathered.was_scrolled = True
        if scan.body.has_changed:
            gathered.problems.append(CHANGED)
        if scan.body.has_gaps:
            gathered.problems.append("the page left some rows undrawn when they were scrolled to")
        if scan.keeps_growing:
            gathered.problems.append(f"more rows load when the page is scrolled; {self.how_to_page} reads them")
        if area.has_undrawn_columns and (ragged := scan.ragged_rows()):
            gathered.problems.append(f"the page left cells of {count(ragged, 'row')} undrawn")
        return table

    def _check_columns(self, table: ShownTable) -> None:
        stated = table.box.declared_column_count or 0
        drawn = max((len(line.row.slots) for line in table.lines if line.row), default=stated)
        if drawn < stated:
            self.gathered.problems.append(f"the grid shows {drawn} of the {stated} columns that it states")

    def _note_no_table(self) -> None:
        if self.gathered.pages or self._scanned_so_far:
            return self.stop(f"the rows were gone after {self._pressed or 'scrolling'}")
        place = quote(self.selector, 80) if self.selector else "this page"
        raise NotFound(
            f"{place} shows no data table, grid or list. Use {hints.GET_TEXT}, or name a layout table with css=."
        )

    def _press(self, control: Control, shown: list[tuple[str, ...]]) -> None:
        self.to_press, self._pressed, self._shown_before = control, quote(control.name, 40), shown
        self.presses += 1

    async def _await_rows(self, tab: Tab) -> tuple[PageSnapshot, PageSnapshot, ShownTable | None]:
        """The page, its part that the selector names, and the table, once it has the rows that were asked for."""
        began = time.monotonic()
        soon, at_most = deadline.current().allow(_NEW_ROWS_S), deadline.current().allow(_SLOW_ROWS_S)
        while True:
            page, part, shown = await self._find(tab)
            if self._shown_before is None or (page.status or 0) >= 400:
                return page, part, shown
            is_loading = bool(shown and (says_loading(shown.lines[-2:]) or page.has_loading_overlay))
            if shown and shown.rows and _keys(shown) != self._shown_before and not is_loading:
                return page, part, shown
            is_fetching = any(each.started_at >= began - _SLOW_ROWS_S for each in tab.requests.unfinished_loads)
            ends = at_most if is_fetching or is_loading else soon
            if time.monotonic() >= ends:
                if self._pressed and (is_fetching or is_loading) and _keys(shown) in ([], self._shown_before):
                    self.gathered.problems.append(f"the page was still loading after {self._pressed}")
                return page, part, shown
            await pause_for_change(tab, ends)

    async def _find(self, tab: Tab) -> tuple[PageSnapshot, PageSnapshot, ShownTable | None]:
        if self.first_page and self.is_first_page_fresh:
            self.is_first_page_fresh = False
            return self.first_page, self.first_page, self.first
        if self.first and not _LASTING_SELECTOR.match(self.selector):
            page = await read_part(tab, "")
            shown = shown_table.same_table(page, self.first)
            if shown or not self.selector or self.presses:
                return page, page, shown
        part = await read_part(tab, self.selector, as_table=True)
        page = (self.selector and tab.action.snapshot) or part
        shown, others = shown_table.main_table(part, is_named=bool(self.selector))
        if not self.first_page:
            self.first_page, self.first, self.others = page, shown, others
        return page, part, shown


def _keys(table: ShownTable | None) -> list[tuple[str, ...]]:
    return [row.lasting_key for row in table.rows] if table else []


def _outermost_box(part: PageSnapshot) -> Box | None:
    return next((box for box in part.boxes if box.place), None)
