"""Scrolls through a virtual table or list, which draws only what is in sight, and reads all its rows and columns."""

import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document import Document, DocumentGone
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import Box
from tabyard.browser.view.scanned_rows import JoinedRows, ScannedRow, join_sideways, parse_rows, without_strays
from tabyard.core import deadline
from tabyard.core.json_types import Json
from tabyard.errors import DialogOpen

_POLL_MS = 300
_LOADING_S = 8.0
_SWEEP_ATTEMPTS = 3
# Estimated row heights make a list's height grow too, but hardly by this factor.
_MAX_GROWTH = 4
_MAX_MARGIN_PX = 200
_DATA_REQUESTS = ("XHR", "Fetch")


@dataclass
class RowArea:
    """A table or list that the page script is ready to scroll through."""

    tab: Tab
    document: Document
    # Whether a snapshot lacks some of its rows, columns or headers.
    needs_scan: bool
    has_cards: bool
    has_undrawn_columns: bool
    # The scroll position at which its first row shows.
    start: float
    # The number of items that a list states, or 0.
    stated_items: int
    # Whether a request that scrolling started failed, or was still open when the wait for it ended.
    has_unanswered_request: bool = False

    async def grows_at_end(self, seconds: float, even_in_sight: bool) -> bool:
        """Whether scrolling to the end makes the page add rows. It waits longer while the page is fetching."""
        began, ends = time.monotonic(), deadline.current().allow(_LOADING_S)
        if await self.document.call("growsAtEnd", seconds * 1000, even_in_sight):
            return True
        is_due = any(each.started_at >= began and each.kind in _DATA_REQUESTS for each in self.tab.requests.log)
        while is_due and time.monotonic() < ends:
            # An answer that has just come may not be drawn yet, so there is one more look after it.
            is_due = self.is_fetching(began)
            if await self.document.call("growsAtEnd", _POLL_MS, True):
                return True
        self.has_unanswered_request = is_due or any(
            each.started_at >= began and each.kind in _DATA_REQUESTS and each.has_failed
            for each in self.tab.requests.log
        )
        return False

    def is_fetching(self, since: float) -> bool:
        loads = self.tab.requests.unfinished_loads
        return any(each.started_at >= since and each.kind in _DATA_REQUESTS for each in loads)


@asynccontextmanager
async def row_area(tab: Tab, box: Box | None, scope: Box | None) -> AsyncIterator[RowArea | None]:
    """The rows in a box of the latest snapshot, or a larger virtual list in `scope`. Afterwards nothing is scrolled."""
    place = next((each.place for each in (box, scope) if each and each.place), None)
    document = next((each for each in tab.frames.visible if place and each.serial == place.document), None)
    if not document or not tab.has(Capability.LAYOUT):
        yield None
        return
    places = [each.place if each else None for each in (box, scope)]
    numbers = [each.number if each and each.document == document.serial else None for each in places]
    if not (found := await document.call("beginScan", *numbers)):
        yield None
        return
    try:
        yield RowArea(
            tab, document, found["needsScan"], found["hasCards"], found["sweeps"], found["start"], found["statedItems"]
        )
    finally:
        # It is sent even if the call has been cancelled.
        ending = document.call_nowait("endScan")
    with suppress(DocumentGone, DialogOpen):
        await document.result(ending)


@dataclass
class TableScan:
    """One pass from the first row to the last. It can stop between two scroll positions, and go on in a later call."""

    # Whether rows that the page adds at the end are followed without limit.
    follows_growth: bool
    # How long the page gets to add rows at the end.
    end_wait_s: float
    head: list[ScannedRow] = field(default_factory=list)
    body: JoinedRows = field(default_factory=JoinedRows)
    foot: list[ScannedRow] = field(default_factory=list)
    is_finished: bool = False
    keeps_growing: bool = False
    _top: float | None = None
    _first_height: float = 0
    _margin: float = 0

    def ragged_rows(self) -> int:
        """How many rows have fewer cells than most. A row that is one cell across all columns does not count."""
        widths = [sum(cell.col_span for _, cell in row.cells) for row in self.body.rows if len(row.cells) > 1]
        usual = max(Counter(widths).most_common(1)[0][0], *(len(row.cells) for row in self.head), 0) if widths else 0
        return sum(width < usual for width in widths)

    async def advance(self, area: RowArea, must_pause: Callable[[int], bool]) -> None:
        """Reads on until the end, or until `must_pause`, which is told the number of rows so far."""
        while not self.is_finished:
            await self._read_stretch(area)
            if must_pause(len(self.body.rows)):
                return

    async def _read_stretch(self, area: RowArea) -> None:
        is_first = self._top is None
        top = area.start if self._top is None else self._top
        rows, frame = await self._sweep(area, top, is_first)
        stretch = without_strays([row for row in rows if row.part == "body"], frame["isAtEnd"])
        self.foot = [row for row in rows if row.part == "foot"] or self.foot
        self.body.add(stretch)
        self.body.has_gaps |= any(row.is_loading for row in stretch)
        blank_allowed = max(2 * frame["rowHeight"], _MAX_MARGIN_PX)
        if is_first:
            self.head, self._first_height = [row for row in rows if row.part == "head"], frame["roomHeight"]
            # Rows under a sticky header may not be drawn.
            self._margin = min(stretch[0].top - frame["top"], frame["height"] / 4) if stretch else 0
            self.body.has_gaps |= frame["above"] > blank_allowed
        overlap = stretch[-2:][0].top - self._margin if stretch else 0
        self._top = max(overlap, frame["top"] + frame["height"] / 4)
        if not self.follows_growth and frame["roomHeight"] > _MAX_GROWTH * self._first_height:
            self.keeps_growing = self.is_finished = True
        elif frame["isAtEnd"] or frame["top"] < top - frame["height"]:
            await self._read_end(area, frame, blank_allowed)

    async def _read_end(self, area: RowArea, frame: Json, blank_allowed: float) -> None:
        if self.end_wait_s and await area.grows_at_end(self.end_wait_s, even_in_sight=True):
            _, later = await self._read_at(area, frame["top"], 0, False, _POLL_MS)
            if later["roomHeight"] > frame["roomHeight"]:
                self._top = frame["top"]
                return
        self.body.has_gaps |= frame["below"] > blank_allowed or area.has_unanswered_request
        self.is_finished = True

    async def _sweep(self, area: RowArea, top: float, with_head: bool) -> tuple[list[ScannedRow], Json]:
        """The rows at one height with all their columns, and the pane's measures there."""
        for _ in range(_SWEEP_ATTEMPTS):
            stops, left = [], 0.0
            while True:
                rows, frame = await self._read_loaded(area, top, left, with_head)
                stops.append(rows)
                if left >= frame["maxLeft"] or frame["drawnTo"] >= frame["maxLeft"] + frame["width"] - 2:
                    break
                # Columns under frozen ones may not be drawn.
                left = min(max(frame["drawnTo"] - frame["width"] / 3, left + frame["width"] / 3), frame["maxLeft"])
            joined, is_steady = join_sideways(stops)
            if is_steady:
                return joined, frame
        self.body.has_changed = True
        return joined, frame

    async def _read_loaded(
        self, area: RowArea, top: float, left: float, with_head: bool
    ) -> tuple[list[ScannedRow], Json]:
        """Reads one position, and again while it has placeholders that the page may yet fill."""
        began, ends = time.monotonic(), deadline.current().allow(_LOADING_S)
        rows, frame = await self._read_at(area, top, left, with_head, 0)
        has_waited = False
        while not left and time.monotonic() < ends:
            body = [row for row in rows if row.part == "body"]
            if body and all(any(row.texts) and not row.is_loading for row in body):
                break
            is_fetching = area.is_fetching(began)
            if has_waited and not is_fetching and not any(row.is_loading for row in body):
                break
            rows, frame = await self._read_at(area, top, left, with_head, _POLL_MS)
            has_waited = not is_fetching
        self.body.has_gaps |= time.monotonic() >= ends and area.is_fetching(began)
        return rows, frame

    async def _read_at(
        self, area: RowArea, top: float, left: float, with_head: bool, change_ms: int
    ) -> tuple[list[ScannedRow], Json]:
        frame = await area.document.call("scanAt", top, left, with_head, change_ms)
        return parse_rows(frame["snapshot"], area.document.serial), frame
