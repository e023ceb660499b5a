"""The rows of a table from all the pages read so far, and what is known about whether they are all."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tabyard.browser.view.pager import Pager
from tabyard.browser.view.table_grid import unique_headers
from tabyard.core.untrusted_text import count, quote
from tabyard.features.extraction.labelled_facts import value_of
from tabyard.features.extraction.tables.shown_table import ShownTable, TableRow

CHANGED = "the rows changed while they were read, so some may be missing"


class Completeness(NamedTuple):
    """`reason` says how the rows are known to be all, or what is missing. A plain table needs none."""

    is_complete: bool
    reason: str


@dataclass
class GatheredRows:
    headers: list[str] = field(default_factory=list)
    pages: list[list[TableRow]] = field(default_factory=list)
    # The latest page's pager, and the latest total that was stated.
    pager: Pager = field(default_factory=Pager)
    total: int | None = None
    is_total_exact: bool = False
    # Each says why rows or columns may be missing.
    problems: list[str] = field(default_factory=list)
    was_scrolled: bool = False
    _footers: dict[tuple[str, ...], TableRow] = field(default_factory=dict)
    _latest: list[TableRow] = field(default_factory=list)
    _seen_pages: set[int] = field(default_factory=set)

    @property
    def rows(self) -> list[TableRow]:
        return [*(row for page in self.pages for row in page), *self._footers.values()]

    @property
    def size(self) -> int:
        return sum(map(len, self.pages))

    @property
    def has_stated_total(self) -> bool:
        return self.is_total_exact and self.size >= (self.total or 0)

    def add(self, table: ShownTable, pager: Pager, stated_items: int = 0) -> bool:
        """Adds what a page shows, and returns whether any of it is new."""
        rows = [row for row in table.rows if row.lines[0] not in pager.lines]
        body = [row for row in rows if not row.is_footer]
        earlier_total = self.total if self.is_total_exact else None
        self._note_total(table, pager, stated_items, len(table.rows) - len(body))
        signature = hash(tuple(row.lasting_key for row in body))
        if self.pages and (not body or signature in self._seen_pages):
            return False
        self._seen_pages.add(signature)
        self.headers = list(dict.fromkeys([*self.headers, *table.headers]))
        footers = [row for row in rows if row.is_footer]
        if self._has_grown(body):
            self.pages[-1] = body[len(self._latest) - len(self.pages[-1]) :]
            self._footers = {}
        else:
            if pager.is_total_exact and earlier_total not in (None, self.total):
                self.problems.append(CHANGED)
            # Where the total has not moved, like rows on two pages are two records.
            is_steady = pager.has_controls and earlier_total is not None and earlier_total == self.total
            repeated = 0 if is_steady else self._overlap(body)
            if repeated and pager.has_controls:
                self.problems.append(CHANGED)
            self.pages.append(body[repeated:])
        self._latest = body
        for row in footers:
            self._footers[row.key] = row
        return True

    def _note_total(self, table: ShownTable, pager: Pager, stated_items: int, other_rows: int) -> None:
        self.pager = pager
        if pager.is_total_exact:
            self.total, self.is_total_exact = pager.total, True
        elif table.stated_rows is not None or stated_items > 0:
            self.total = stated_items if table.stated_rows is None else table.stated_rows - other_rows
            # A grid with a pager may count only the rows of its page.
            self.is_total_exact = self.total > len(table.rows) or not (pager.next or pager.has_controls)
        elif pager.total is not None:
            self.total = pager.total

    def _has_grown(self, body: list[TableRow]) -> bool:
        """Whether these are the latest page's rows with more added, as after "load more"."""
        if not self._latest or len(body) <= len(self._latest):
            return False
        keys = {row.key for row in body}
        if 2 * sum(row.key in keys for row in self._latest) > len(self._latest):
            return True
        # A redraw may have renewed a value in every row, such as its age.
        starts_alike = all(old.key[:1] == new.key[:1] for old, new in zip(self._latest, body, strict=False))
        return starts_alike and not self.pager.has_controls

    def _overlap(self, body: list[TableRow]) -> int:
        """How many rows at the start repeat the end of the latest page, as they do when rows are added above."""
        old, new = [row.key for row in self._latest], [row.key for row in body]
        if not new or new[0] not in old or len(set(old)) < len(old):
            return 0
        tail = old[old.index(new[0]) :]
        return len(tail) if new[: len(tail)] == tail else 0

    def completeness(self, all_pages: bool, how_to_page: str) -> Completeness:
        pager = self.pager
        is_short = self.total is not None and self.size < self.total
        of_total = f"{self.size:,} of the {self.total or 0:,} that the page states"
        problems = list(dict.fromkeys(self.problems))
        if not all_pages and not self.has_stated_total:
            if pager.next:
                problems.append(f"{quote(pager.next.name, 40)} leads to more rows; {how_to_page} reads them")
            elif pager.has_earlier_pages:
                problems.append(f"there are earlier pages; {how_to_page} reads them")
        if not problems and not self.has_stated_total and not pager.next:
            if pager.doubtful:
                name = quote(pager.doubtful.name, 40)
                problems.append(
                    f"{name} may lead to more rows. It is not surely a pager, so click it yourself if it is"
                )
            elif pager.has_later_pages:
                problems.append("the page says that there are further pages, but no control for them was found")
        if problems or is_short:
            return Completeness(False, "; ".join([of_total, *problems] if is_short else problems))
        if self.size == self.total:
            return Completeness(True, of_total)
        if len(self.pages) > 1:
            return Completeness(True, f"{count(len(self.pages), 'page')}, after which no more rows came")
        return Completeness(True, "scrolled to the end, where no more rows came" if self.was_scrolled else "")


def as_text_rows(headers: list[str], rows: list[TableRow], urls: bool) -> tuple[list[str], list[list[str]]]:
    """Rows of text. With `urls`, each column that has links is followed by one with their addresses."""
    if not urls:
        return headers, [[row.values.get(name, "") for name in headers] for row in rows]
    links = [
        {name: value_of(cell.parts).href for name, cell in zip(row.values, row.cells, strict=False)} for row in rows
    ]
    linked = {name for row in links for name, href in row.items() if href}
    columns = [(name, is_url) for name in headers for is_url in (False, True) if not is_url or name in linked]
    return unique_headers([f"{name} url" if is_url else name for name, is_url in columns]), [
        [(addresses if is_url else row.values).get(name, "") for name, is_url in columns]
        for row, addresses in zip(rows, links, strict=True)
    ]
