"""Extraction from a tab. Where the data is a table's or list's rows, all of those are gathered first."""

import asyncio
import re
from collections.abc import Callable
from typing import Any

from tabyard.browser.page.json_ld import read_json_ld
from tabyard.browser.page.page_parts import read_part
from tabyard.browser.page.recorded_targets import TargetLog
from tabyard.browser.page.selector_search import locate
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import ElementKey, PageSnapshot
from tabyard.features.extraction.extractor import extract_from
from tabyard.features.extraction.facts import Extraction, Listing
from tabyard.features.extraction.schema import Shape
from tabyard.features.extraction.tables import shown_table
from tabyard.features.extraction.tables.gathered_rows import Completeness
from tabyard.features.extraction.tables.gathering import Gathering, KeptReading
from tabyard.features.extraction.tables.reading import TableReading
from tabyard.features.extraction.tables.whole_listing import whole_listing
from tabyard.runtime.sessions.recording import RecordedAction
from tabyard.runtime.sessions.session import Session

_REF = re.compile(r"(?<![\w-])e([1-9]\d{0,8})(?![\w-])")


class WholeExtraction:
    """One call of `extract`. It extracts once to learn which listing is meant, and again if that has grown."""

    def __init__(self, gathering: Gathering, instruction: str, shape: Shape | None, all_pages: bool) -> None:
        self.instruction = instruction
        self.has_gathered = False
        self._gathering = gathering
        self._shape = shape
        self._all_pages = all_pages
        self._kept = KeptReading(TableReading("", all_pages, '"from all pages"'))
        self._first_result: Extraction | None = None
        self._has_rows = True

    async def run(
        self, offset: int, record: Callable[[TargetLog], RecordedAction | None]
    ) -> tuple[PageSnapshot, Extraction]:
        earlier = self._gathering.kept(offset)
        if earlier:
            self._kept = earlier
            if earlier.within:
                self.instruction = _REF.sub("", self.instruction, count=1)
        else:
            await self._gathering.begin(self._begin, record)
        kept, page = self._kept, self._kept.reading.first_page
        assert page
        whole = None
        if self._has_rows:
            await self._gathering.advance(kept, has_begun=kept is not earlier)
            whole = whole_listing(kept.reading, kept.listing)
        self.has_gathered = whole is not None
        return page, self._first_result if self._first_result and not whole else await self._extract(page, whole)

    def completeness(self) -> Completeness:
        reading = self._kept.reading
        if not self._has_rows:
            return Completeness(
                not self._all_pages, "no table or list was read, so no page was turned" if self._all_pages else ""
            )
        is_complete, reason = reading.completeness()
        return Completeness(is_complete, reason if reading.is_finished else f"{reason}; the same call again reads on")

    def note_offset(self, offset: int) -> None:
        self._kept.offsets.add(offset)

    async def _begin(self, owner: Session) -> None:
        tab, kept = owner.current, self._kept
        page = await read_part(tab, "")
        kept.within, self.instruction = await _take_ref(tab, self.instruction)
        kept.linked_data = await read_json_ld(tab, owner.shared.redactor) if self._shape else []
        result = self._first_result = await self._extract(page, None)
        kept.listing = next((each for each in result.sources if each.kind in ("table", "list")), None)
        reading = kept.reading = TableReading("", self._all_pages, kept.reading.how_to_page, first_page=page)
        if kept.listing and (self._all_pages or _has_list(result.data)):
            reading.first, reading.is_first_page_fresh = shown_table.from_listing(page, kept.listing), True
        elif self._all_pages or (self._shape and self._shape.kind == "array" and not result.sources):
            # The columns that were asked for may not be drawn yet.
            reading.first, reading.is_first_page_fresh = shown_table.main_table(page, is_named=False)[0], True
        self._has_rows = reading.first is not None and (self._all_pages or bool(kept.listing or reading.first.grid))
        if self._has_rows:
            await self._gathering.read_on(reading, owner)

    async def _extract(self, page: PageSnapshot, whole: Listing | None) -> Extraction:
        instruction = self.instruction.strip() or (whole.kind if whole else "")
        # A large page takes long enough to hold up other sessions.
        return await asyncio.to_thread(
            extract_from, page, self._kept.linked_data, instruction, self._shape, self._kept.within, whole
        )


def _has_list(data: Any) -> bool:
    return isinstance(data, list) or (isinstance(data, dict) and any(isinstance(each, list) for each in data.values()))


async def _take_ref(tab: Tab, instruction: str) -> tuple[ElementKey | None, str]:
    """The element that the instruction gives the ref of, and the instruction's other words."""
    found = _REF.search(instruction)
    # A number that was never given out may be a product's name, unless it is all that was said.
    if not found or not (tab.refs.was_assigned(int(found[1])) or found[0] == instruction.strip()):
        return None, instruction
    target = await locate(tab, found[0], "read")
    return target.control.key, instruction[: found.start()] + instruction[found.end() :]
