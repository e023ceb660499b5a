"""All that a page states: its tables and card lists, and its facts about itself."""

from functools import cached_property

from tabyard.browser.view import table_grid
from tabyard.browser.view.boilerplate import class_and_id_words
from tabyard.browser.view.page_model import Box, Cell, Line, PageSnapshot
from tabyard.features.extraction import unlabelled_facts
from tabyard.features.extraction.cards import Card, find_cards
from tabyard.features.extraction.facts import Basis, Fact, Label, Listing, Record, Value
from tabyard.features.extraction.labelled_facts import LabelledFacts, value_of

# What surrounds the main content.
_AROUND = ("navigation", "header", "footer", "aside", "menu")
_AROUND_WORDS = frozenset("nav navbar navigation menu footer sidebar breadcrumb breadcrumbs pagination toc".split())


class PageFacts:
    """A page as records: `listings` are its tables and card lists, and `own` its facts about itself."""

    def __init__(self, page: PageSnapshot) -> None:
        self._page = page
        self._pairs = LabelledFacts(page.lines)
        self._around: set[Box] = set()
        self._heading_above: dict[Line, str] = {}
        self._find_surroundings()
        heading = ""
        for line in page.lines:
            self._heading_above[line] = heading
            heading = self._pairs.values[line].text[:100] if line.is_heading else heading
        headings = [line for line in page.lines if line.kind == "h1" and self._pairs.values[line].text]
        main_headings = [line for line in headings if line.box not in self._around] or headings
        self._headings = [self._pairs.values[line] for line in main_headings]
        self._subject = self._headings[0].text[:100] if self._headings else ""

    def _find_surroundings(self) -> None:
        # A wrapper of the whole page may be called "has-sidebar".
        wrappers: set[Box] = set()
        for line in self._page.lines:
            box = line.box if line.kind == "h1" else line.box.inside("main")
            while box and box not in wrappers:
                wrappers.add(box)
                box = box.parent
        for box in self._page.boxes:
            may_say = box not in wrappers and box.tag not in ("html", "body") and not box.inside("main")
            if (
                box.parent in self._around
                or box.role in _AROUND
                or (may_say and class_and_id_words(box.classes_and_id) & _AROUND_WORDS)
            ):
                self._around.add(box)

    @cached_property
    def listings(self) -> list[Listing]:
        found = [self._table(grid) for grid in table_grid.grids(self._page.lines)]
        return found + [self.list_of(cards) for cards in find_cards(self._page)]

    @cached_property
    def own(self) -> Listing:
        """The page as one record. The teasers of other things are no part of it."""
        teasers = {
            line for listing in self.listings if _are_teasers(listing) for r in listing.records for line in r.lines
        }
        lines = [line for line in self._page.lines if line not in teasers and not line.box.inside("navigation", "menu")]
        central = [line for line in lines if line.box not in self._around]
        facts = self._pairs.among(lines) + [Fact(unlabelled_facts.TITLE, heading) for heading in self._headings]
        facts += unlabelled_facts.by_kind(central, self._pairs, facts)
        for label, value in unlabelled_facts.by_class_name(central, None, self._pairs):
            # Many boxes are called "title"; the page's own is its heading.
            if "title" not in label.text.lower():
                facts.append(Fact(label, value))
        if self._page.title:
            facts.append(Fact(Label("page title", Basis.KIND), Value(self._page.title)))
            if not self._headings:
                facts.append(Fact(Label("title", Basis.KIND), Value(self._page.title)))
        facts.append(Fact(Label("url", Basis.KIND), Value(self._page.url, self._page.url)))
        return Listing("page", [Record(facts, lines)], context="page")

    def _table(self, grid: table_grid.Grid) -> Listing:
        labels = column_labels(grid.headers)
        records = (row_record(labels, cells, line) for cells, line in zip(grid.cells, grid.row_lines, strict=True))
        above = self._heading_above[grid.lines[0]]
        is_main = grid.box not in self._around
        context = f"{above} {self._subject}"
        return Listing(
            "table", list(filter(None, records)), grid.title or above, context, grid.box.region, is_main, grid.box
        )

    def list_of(self, cards: list[Card]) -> Listing:
        records = []
        for card in cards:
            lines = self._page.lines[card.start : card.end]
            top = card.box.parent if card.box.parent and card.box.tag[1:].isdigit() else card.box
            labelled = self._pairs.among(lines)
            records.append(Record(labelled + unlabelled_facts.card_clues(lines, top, self._pairs, labelled), lines))
        first = cards[0].box
        context = f"{first.classes_and_id} {first.parent.classes_and_id if first.parent else ''} {self._subject}"
        title = self._heading_above[records[0].lines[0]]
        return Listing("list", records, title, context, None, first not in self._around, _holder(cards))


def _holder(cards: list[Card]) -> Box | None:
    """The innermost box around all the cards."""
    around_last = set()
    box = cards[-1].box.parent
    while box:
        around_last.add(box)
        box = box.parent
    box = cards[0].box.parent
    while box and box not in around_last:
        box = box.parent
    return box or cards[0].box


def column_labels(headers: list[str]) -> list[Label]:
    return [Label(header) for header in _repeats_restored(headers)]


def row_record(labels: list[Label], cells: list[Cell], line: Line) -> Record | None:
    """A table's row as a record. A footer, or a note across all columns, is none."""
    assert line.row
    if line.row.section == "tfoot" or len(set(line.row.slots)) == 1 < len(line.row.slots):
        return None
    row = [value_of(cell.parts) for cell in cells]
    filled = [value for value in row if value.text]
    addresses = {value.href for value in filled[:1]} - {""} or {value.href for value in filled if value.href}
    link = [Fact(unlabelled_facts.LINK, Value(href, href)) for href in addresses if len(addresses) == 1]
    return Record([*map(Fact, labels, row), *link], [line]) if filled else None


def _repeats_restored(headers: list[str]) -> list[str]:
    """Puts the numbers of repeated headers in brackets, so that "Price 2" fits as well as the first "Price"."""
    stems = [header.rpartition(" ") for header in headers]
    known = set(headers)
    repeated = {stem for stem, _, number in stems if number.isdigit() and len(number) < 3 and stem in known}

    def restored(header: str) -> str:
        if header in repeated:
            return f"{header} (1)"
        stem, _, number = header.rpartition(" ")
        return f"{stem} ({number})" if stem in repeated and number.isdigit() else header

    return list(map(restored, headers))


def _are_teasers(listing: Listing) -> bool:
    linked = sum(
        any(title.href for title in record.by_label.get(unlabelled_facts.TITLE, ())) for record in listing.records
    )
    has_page_heading = any(line.kind == "h1" for record in listing.records for line in record.lines)
    return listing.kind == "list" and linked >= 0.8 * len(listing.records) and not has_page_heading
