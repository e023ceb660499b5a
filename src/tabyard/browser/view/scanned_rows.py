"""Joins what a virtual table or list drew at each scroll position into its rows, each once and in order."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any

from tabyard.browser.view.page_model import Cell, Line, link_regions
from tabyard.browser.view.table_grid import cell_text
from tabyard.browser.view.walker_output import parse_frame_snapshot

_SAME_PLACE_PX = 2
# How many of the latest rows are looked for after the list has moved.
_RECENT_ROWS = 200
_LOADING = ("loading", "please wait")


@dataclass(eq=False)
class ScannedRow:
    """A row or card. `index` is the number that it states, or 0, and `top` and `left` are its place in the pane."""

    part: str
    index: int
    top: float
    height: float
    left: float
    lines: list[Line]
    # Each cell, with where it starts along the row.
    cells: list[tuple[float, Cell]] = field(default_factory=list)

    @cached_property
    def texts(self) -> tuple[str, ...]:
        if not self.cells:
            return tuple(line.text() for line in self.lines)
        return tuple(cell_text(cell) for cell in self.ordered_cells())

    @property
    def is_loading(self) -> bool:
        filled = {text.casefold().strip(" .…") for text in self.texts if text}
        return len(filled) == 1 and filled.pop() in _LOADING

    def ordered_cells(self) -> list[Cell]:
        are_stated = all(cell.column for _, cell in self.cells)
        return [cell for _, cell in sorted(self.cells, key=lambda each: each[1].column or 0 if are_stated else each[0])]

    def is_at(self, other: "ScannedRow") -> bool:
        if self.index and other.index:
            return self.index == other.index
        return max(abs(self.top - other.top), abs(self.left - other.left)) <= _SAME_PLACE_PX

    def follows(self, other: "ScannedRow") -> bool:
        """Whether there is no room for a row between the two."""
        gap = self.top - other.top - other.height
        return self.index == other.index + 1 > 1 or -other.height / 2 < gap < min(self.height, other.height)

    def take_cells(self, piece: "ScannedRow") -> list[bool]:
        """Adds the cells of another piece of this row. Returns for each that both have filled whether they agree."""
        agreements = []
        for start, cell in piece.cells:
            position = next((n for n, known in enumerate(self.cells) if _same_column(known, (start, cell))), None)
            if position is None:
                self.cells.append((start, cell))
            elif not self.cells[position][1].parts:
                self.cells[position] = start, cell
            elif cell.parts:
                agreements.append(cell_text(cell) == cell_text(self.cells[position][1]))
        return agreements


def _same_column(one: tuple[float, Cell], other: tuple[float, Cell]) -> bool:
    if one[1].column and other[1].column:
        return one[1].column == other[1].column
    return abs(one[0] - other[0]) <= _SAME_PLACE_PX


def parse_rows(snapshot: dict[str, Any], document: int) -> list[ScannedRow]:
    """The rows at one scroll position, in order, with the pieces of each joined."""
    parsed = parse_frame_snapshot(snapshot, document)
    link_regions(parsed.boxes)
    placed = zip((raw["place"] for raw in snapshot["lines"]), parsed.lines, strict=True)
    pieces = []
    for place, group in groupby(placed, lambda pair: pair[0]):
        lines = [line for _, line in group]
        row = ScannedRow(place["part"], place["index"], place["top"], place["height"], 0, lines)
        if place["isCard"]:
            row.left = place["starts"][0]
        elif lines[0].row:
            row.cells = list(zip(place["starts"], lines[0].row.cells, strict=True))
        pieces.append(row)
    are_numbered = all(row.index for row in pieces if row.part == "body")
    pieces.sort(key=lambda row: (row.part, row.index if are_numbered else 0, round(row.top), row.left))
    rows: list[ScannedRow] = []
    for piece in pieces:
        if rows and piece.cells and rows[-1].part == piece.part and rows[-1].is_at(piece):
            rows[-1].take_cells(piece)
        else:
            rows.append(piece)
    return rows


def join_sideways(stops: list[list[ScannedRow]]) -> tuple[list[ScannedRow], bool]:
    """The rows that were drawn at every stop from left to right, and whether they stayed the same rows meanwhile."""
    joined, agreements = [], []
    for row in stops[0]:
        found = [next((each for each in stop if each.part == row.part and each.is_at(row)), None) for stop in stops[1:]]
        if row.part == "body" and not all(found):
            continue
        for piece in filter(None, found):
            agreements += row.take_cells(piece)
        # A copy, since `texts` may have been cached when it had only its first cells.
        joined.append(replace(row))
    return joined, 2 * sum(agreements) >= len(agreements)


def without_strays(rows: list[ScannedRow], keeps_later: bool) -> list[ScannedRow]:
    """The longest unbroken run of numbered rows. A grid also draws frozen rows, and the one that has the focus."""
    if not rows or not all(row.index for row in rows):
        return rows
    breaks = [0, *(n for n in range(1, len(rows)) if not rows[n].follows(rows[n - 1])), len(rows)]
    start, end = max(pairwise(breaks), key=lambda run: run[1] - run[0])
    return rows[start:] if keeps_later else rows[start:end]


@dataclass
class JoinedRows:
    """The rows read so far. Each new stretch overlaps the last, which shows whether the list has moved meanwhile."""

    rows: list[ScannedRow] = field(default_factory=list)
    has_changed: bool = False
    has_gaps: bool = False

    def add(self, stretch: list[ScannedRow]) -> None:
        if not self.rows or not stretch:
            self.rows += stretch
            return
        last = self.rows[-1]
        if (position := self._position_of_last(stretch)) is not None:
            self.rows[-1:] = stretch[position:]
            return
        later = [row for row in stretch if (row.index > last.index if row.index else row.top > last.top)]
        if any(row.is_at(last) for row in stretch):
            self.has_changed = True
            known = {row.texts for row in self.rows[-_RECENT_ROWS:]}
            later = [row for row in stretch if row.texts not in known]
        elif later and not later[0].follows(last):
            self.has_gaps = True
        self.rows += later

    def _position_of_last(self, stretch: list[ScannedRow]) -> int | None:
        last = self.rows[-1]
        in_place = next((n for n, row in enumerate(stretch) if row.is_at(last)), None)
        if in_place is not None and stretch[in_place].texts == last.texts:
            return in_place
        same = [n for n, row in enumerate(stretch) if row.texts == last.texts]
        if len(same) == 1:
            found = stretch[same[0]]
            # A list that measures its rows as it draws them moves them a little.
            self.has_changed |= found.index != last.index or abs(found.top - last.top) > 0.9 * last.height
            return same[0]
        is_updated = in_place is not None and _first_text(last) in ("", _first_text(stretch[in_place]))
        return in_place if is_updated else None


def _first_text(row: ScannedRow) -> str:
    """What tells a row from the others while its values change."""
    return next((text for text in row.texts if any(map(str.isalnum, text))), "")
