"""All that a page states: its tables and card lists, and its facts about itself."""

from functools import cached_property

from tabyard.browser.view import table_grid
from tabyard.browser.view.main_content import class_and_id_words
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
        rows: dict[Box | None, list[Line]] = {}
        for line in self._page.lines:
            if line.row:
                rows.setdefault(line.box.inside("table"), []).append(line)
        found = [self._table(grid, rows[grid.box]) for grid in table_grid.grids(self._page.lines)]
        return found + [self._cards(cards) for cards in find_cards(self._page)]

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

    def _table(self, grid: table_grid.Grid, lines: list[Line]) -> Listing:
        labels = [Label(header) for header in _repeats_restored(grid.headers)]
        header_texts = [line.text() for line in grid.header_lines]
        width = max(len(line.row.slots) for line in lines if line.row)
        values: dict[Cell, Value] = {}
        records = []
        body = table_grid.split_header(lines)[2]
        for line in body:
            assert line.row
            is_banner = width > 1 and len(set(line.row.slots)) == 1 and len(line.row.slots) > 1
            if is_banner or line.row.section == "tfoot" or line.text() in header_texts:
                continue
            # The grid has no header for a leading column of boxes that select rows.
            cells = line.row.slots[width - len(labels) :]
            values.update({cell: value_of(cell.parts) for cell in cells if cell not in values})
            row = [values[cell] for cell in cells] + [Value("")] * (len(labels) - len(cells))
            if filled := [value for value in row if value.text]:
                addresses = {filled[0].href} - {""} or {value.href for value in filled if value.href}
                link = [Fact(unlabelled_facts.LINK, Value(href, href)) for href in addresses if len(addresses) == 1]
                records.append(Record([*map(Fact, labels, row), *link], [line]))
        above = self._heading_above[lines[0]]
        undrawn = max((grid.box.declared_row_count or 0) - len(grid.header_lines) - len(body), 0)
        is_main = grid.box not in self._around
        title = grid.title or above
        context = f"{above} {self._subject}"
        return Listing("table", records, title, context, grid.box.region, is_main, undrawn)

    def _cards(self, cards: list[Card]) -> Listing:
        records = []
        for card in cards:
            lines = self._page.lines[card.start : card.end]
            top = card.box.parent if card.box.parent and card.box.tag[1:].isdigit() else card.box
            labelled = self._pairs.among(lines)
            records.append(Record(labelled + unlabelled_facts.card_clues(lines, top, self._pairs, labelled), lines))
        first = cards[0].box
        context = f"{first.classes_and_id} {first.parent.classes_and_id if first.parent else ''} {self._subject}"
        title = self._heading_above[records[0].lines[0]]
        return Listing("list", records, title, context, None, first not in self._around)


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
