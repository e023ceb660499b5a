"""A table or a list of cards as one page shows it, in one form: named columns, and rows of text."""

from dataclasses import dataclass, field, replace

from tabyard.browser.page.table_scan import TableScan
from tabyard.browser.view import table_grid
from tabyard.browser.view.page_model import Box, Cell, Control, Line, PageSnapshot, Row
from tabyard.browser.view.pager import Pager, find_pager
from tabyard.browser.view.scanned_rows import ScannedRow
from tabyard.features.extraction.cards import Card
from tabyard.features.extraction.facts import Listing, Record
from tabyard.features.extraction.field_filling import plain_record
from tabyard.features.extraction.listing_choice import size_of
from tabyard.features.extraction.listings import PageFacts

_MIN_CARDS = 3
_FIELDS = ("textbox", "combobox", "searchbox", "select", "radio")


@dataclass(slots=True, eq=False)
class TableRow:
    """A table's row, with a cell for each value, or a card, with its record."""

    values: dict[str, str]
    lines: list[Line]
    cells: list[Cell] = field(default_factory=list)
    record: Record | None = None

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(filter(None, self.values.values()))

    @property
    def lasting_key(self) -> tuple[str, ...]:
        """The key, without the values that a clock or a poll may be rewriting."""
        return self.key[:1] if any(line.is_self_updating for line in self.lines) else self.key

    @property
    def is_footer(self) -> bool:
        return bool(self.lines[0].row and self.lines[0].row.section == "tfoot")


@dataclass(eq=False)
class ShownTable:
    """`box` is the table, or what holds the cards. `lines` are all of its lines, headers included."""

    box: Box
    title: str
    headers: list[str]
    rows: list[TableRow]
    lines: list[Line]
    # None for cards.
    grid: table_grid.Grid | None = None

    @property
    def stated_rows(self) -> int | None:
        """The number of data rows that a grid's markup states."""
        declared = self.box.declared_row_count or 0
        if declared <= 0:
            return None
        # Not every grid counts its header rows.
        return max(declared - len(self.lines), 0) + len(self.rows)

    def pager_in(self, page: PageSnapshot) -> Pager:
        if not self.lines:
            return Pager()
        first, last = self.lines[0], self.lines[-1]
        if first in page.lines and last in page.lines:
            return find_pager(page, page.lines.index(first), page.lines.index(last), len(self.rows))
        # It was read through a selector, apart from the page.
        key = self.box.region.key if self.grid and self.box.region else None
        own = [n for n, line in enumerate(page.lines) if key and line.row and _table_key(line) == key]
        if not own:
            texts = [line.text() for line in page.lines]
            start = texts.index(first.text()) if first.text() in texts else None
            own = [] if start is None else [start, min(start + len(self.lines), len(texts)) - 1]
        return find_pager(page, own[0], own[-1], len(self.rows)) if own else Pager()


def _table_key(line: Line) -> object:
    table = line.box.inside("table")
    return table.region.key if table and table.region else None


def from_grid(grid: table_grid.Grid) -> ShownTable:
    rows = [
        TableRow(dict(zip(grid.headers, values, strict=True)), [line], cells)
        for values, cells, line in zip(grid.rows, grid.cells, grid.row_lines, strict=True)
    ]
    return ShownTable(grid.box, grid.title, grid.headers, rows, grid.lines, grid)


def from_cards(listing: Listing) -> ShownTable:
    assert listing.box
    rows = [TableRow(plain_record(listing, record), record.lines, record=record) for record in listing.records]
    headers = list(dict.fromkeys(name for row in rows for name in row.values))
    return ShownTable(listing.box, listing.title, headers, rows, [line for row in rows for line in row.lines])


def from_listing(page: PageSnapshot, listing: Listing) -> ShownTable:
    if listing.kind == "list":
        return from_cards(listing)
    return from_grid(next(grid for grid in table_grid.grids(page.lines) if grid.box is listing.box))


def from_scan(scan: TableScan, has_cards: bool, shown: ShownTable | None) -> ShownTable:
    """All that a scan has read. `shown` is what a snapshot had of the same table."""
    if has_cards:
        return _scanned_cards(scan.body.rows, shown)
    box = replace(shown.box) if shown and shown.grid else Box(None, region=Control(table_grid.NO_ELEMENT, "table", ""))
    box.regions = (box,)
    lines = [
        Line(box, "row", (), Row(row.ordered_cells(), f"t{row.part}", 0, None))
        for row in (*scan.head, *scan.body.rows, *scan.foot)
        if row.cells
    ]
    if not lines:
        return ShownTable(box, "", [], [], [])
    table_grid.fill_slots([line.row for line in lines if line.row])
    [grid] = table_grid.grids(lines)
    if shown and shown.grid:
        grid.title = shown.title
        if not scan.head and shown.grid.header_lines and len(shown.headers) == len(grid.headers):
            grid.headers, grid.header_lines = shown.headers, shown.grid.header_lines
    return from_grid(grid)


def _scanned_cards(rows: list[ScannedRow], shown: ShownTable | None) -> ShownTable:
    lines: list[Line] = []
    cards = []
    for row in rows:
        box = row.lines[0].box
        while box.parent and box.parent.parent:
            box = box.parent
        cards.append(Card(box, len(lines), len(lines) + len(row.lines)))
        lines += row.lines
    if not cards:
        return ShownTable(Box(None), "", [], [], [])
    table = from_cards(PageFacts(PageSnapshot("", "", None, lines, [])).list_of(cards))
    table.title = shown.title if shown else ""
    return table


def main_table(part: PageSnapshot, is_named: bool) -> tuple[ShownTable | None, list[table_grid.Grid]]:
    """The main table of a page or region, or else its main list, and its other tables."""
    if grids := table_grid.grids(part.lines):
        main = table_grid.main_grid(grids)
        return from_grid(main), [grid for grid in grids if grid is not main]
    lists = [
        listing
        for listing in PageFacts(part).listings
        if is_named or (listing.is_main and len(listing.records) >= _MIN_CARDS and not _is_form(listing))
    ]
    return from_cards(max(lists, key=size_of)) if lists else None, []


def _is_form(listing: Listing) -> bool:
    def is_field(record: Record) -> bool:
        roles = {control.role for line in record.lines for control in line.controls()}
        return "link" not in roles and not roles.isdisjoint(_FIELDS)

    return 2 * sum(map(is_field, listing.records)) > len(listing.records)


def same_table(page: PageSnapshot, earlier: ShownTable) -> ShownTable | None:
    """The table or list that stands where an earlier one did, on the next page or after a redraw."""
    path = _path(earlier.box)
    if earlier.grid:
        names = set(earlier.headers)
        grids = [grid for grid in table_grid.grids(page.lines) if 2 * len(names & set(grid.headers)) >= len(names)]

        def likeness(grid: table_grid.Grid) -> tuple[bool, bool, bool, int]:
            is_same = bool(grid.box.region and earlier.box.region and grid.box.region.key == earlier.box.region.key)
            return is_same, _path(grid.box) == path, grid.title == earlier.title, len(grid.rows)

        return from_grid(max(grids, key=likeness)) if grids else None
    facts = PageFacts(page)
    lists = [
        each for each in facts.listings if each.kind == "list" and each.box and _path(each.box)[: len(path)] == path
    ]
    if lists:
        return from_cards(max(lists, key=lambda each: (each.title == earlier.title, size_of(each))))
    # A last page may have one card, which repeats nothing.
    for box in page.boxes:
        if box.parent and _path(box.parent)[: len(path)] == path and box.tag == _card_tag(earlier):
            own = [n for n, line in enumerate(page.lines) if _is_within(line.box, box)]
            if own:
                return from_cards(facts.list_of([Card(box, own[0], own[-1] + 1)]))
    return None


def _path(box: Box | None) -> list[tuple[str, str]]:
    """The tags and classes of a box and of those around it, the innermost first."""
    path = []
    while box and box.tag not in ("", "body", "html"):
        path.append((box.tag, box.classes_and_id))
        box = box.parent
    return path


def _card_tag(table: ShownTable) -> str:
    box = table.lines[0].box
    while box.parent and box.parent is not table.box:
        box = box.parent
    return box.tag


def _is_within(inner: Box | None, outer: Box) -> bool:
    while inner and inner is not outer:
        inner = inner.parent
    return inner is outer
