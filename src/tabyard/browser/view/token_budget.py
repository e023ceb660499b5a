"""Writes chosen lines of a page within a token budget, and keeps the rest for a cursor."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from tabyard.browser.view import view_notation
from tabyard.browser.view.hover_controls import RepeatedHoverControls, has_hover_controls
from tabyard.browser.view.page_model import Box, Line, PageSnapshot, Row
from tabyard.browser.view.ref_numbers import Refs
from tabyard.browser.view.table_grid import rows_by_table, split_header
from tabyard.browser.view.view_notation import Fragments
from tabyard.core import hints
from tabyard.core.token_estimate import estimate
from tabyard.core.untrusted_text import count

_MAX_JOINED_LINE_LENGTH = 200
_GAP_TOKENS = 5
_MAX_MEASURED_LENGTH = 100_000
_MAX_UNSPLIT_LENGTH = 400


@dataclass(slots=True, eq=False)
class PendingLine:
    """A line that is yet to be written, or the remainder of a long one. `position` is its index in the snapshot."""

    position: int
    line: Line
    fragments: Fragments | None = None
    cost: float | None = None


class BudgetedWriter:
    """Fills one reply with lines of a page. Lines are taken in order of priority, and written in page order."""

    def __init__(self, page: PageSnapshot, refs: Refs, budget: float, urls: bool = False) -> None:
        self.budget = budget
        self.used = 0.0
        self._page = page
        self._refs = refs
        self._base_url = page.url if urls else None
        self._taken: dict[int, PendingLine] = {}
        self._remainders: dict[int, PendingLine] = {}
        self._headed: set[Box] = set()
        self._row_counts: dict[Box, int] = {}
        self._hover_controls = RepeatedHoverControls(page.lines)

    @cached_property
    def _tables(self) -> dict[Box, list[Line]]:
        return rows_by_table(self._page.lines)

    def has(self, entry: PendingLine) -> bool:
        return entry.position in self._taken

    def take(self, entry: PendingLine, up_to: float | None = None, may_split: bool = False) -> bool:
        """Take a line if the reply then has at most `up_to` tokens. Returns whether the whole line is in it."""
        if self.has(entry):
            return entry.position not in self._remainders
        if not entry.fragments and has_hover_controls(entry.line):
            return self._take_without_repeats(entry, up_to, may_split)
        fragments = entry.fragments = entry.fragments or self._fragments(entry)
        heads = [
            box for box in entry.line.box.regions[-8:] if box not in self._headed and view_notation.has_header_line(box)
        ]
        neighbours = (entry.position - 1 in self._taken) + (entry.position + 1 in self._taken)
        overhead = 1 + _GAP_TOKENS * (1 - neighbours) + sum(self._cost(self._head(box)) + 1 for box in heads)
        room = min(self.budget, self.budget if up_to is None else up_to) - self.used - overhead
        cost = entry.cost = entry.cost or self._cost(fragments)
        fits = cost <= room
        if not fits:
            # Short lines move whole to the next part. The first line is always begun, so a cursor always advances.
            if not may_split or (self._taken and (room < 40 or cost < self.budget / 8)):
                return False
            fragments, rest = self._split(fragments, room)
            cost = self._cost(fragments)
            if rest:
                self._remainders[entry.position] = PendingLine(entry.position, entry.line, rest)
        self._taken[entry.position] = PendingLine(entry.position, entry.line, fragments)
        self._headed.update(heads)
        self.used += cost + overhead
        return fits

    def _take_without_repeats(self, entry: PendingLine, up_to: float | None, may_split: bool) -> bool:
        # What the line says depends on this reply, so nothing is kept on the entry.
        line = self._hover_controls.without_repeats(entry.line)
        fragments = self._fragments(PendingLine(entry.position, line)) or [""]
        fits = self.take(PendingLine(entry.position, entry.line, fragments), up_to, may_split)
        if self.has(entry):
            self._hover_controls.note_written(entry.line)
        return fits

    def take_run(self, entries: Iterable[PendingLine], up_to: float | None = None) -> bool:
        """Take entries in order until one does not fit. Returns whether all did."""
        return all(self.take(entry, up_to, may_split=True) for entry in entries)

    def rest(self, entries: Iterable[PendingLine]) -> list[PendingLine]:
        return [
            self._remainders.get(e.position, e) for e in entries if e.position in self._remainders or not self.has(e)
        ]

    def write(self, count_gaps: bool) -> str:
        """With `count_gaps`, each stretch that is left out is counted where it would stand."""
        out: list[str] = []
        previous: PendingLine | None = None
        open_heads: list[Box] = []
        joinable = False
        for position in sorted(self._taken):
            entry = self._taken[position]
            heads = [box for box in entry.line.box.regions[-8:] if view_notation.has_header_line(box)]
            skipped = self._page.lines[previous.position + 1 if previous else 0 : position]
            if skipped and (count_gaps or previous):
                out.append(self._gap(skipped, previous) if count_gaps else "…")
            new_heads = [box for box in heads if box not in open_heads]
            indent = " " if any(box.role != "table" for box in heads) else ""
            out += [view_notation.write(self._head(box), self._refs) for box in new_heads]
            text = view_notation.write(entry.fragments or [], self._refs) + (
                "…" if position in self._remainders else ""
            )
            is_bare = view_notation.is_bare_controls(entry.line) and all(
                c.role == "link" for c in entry.line.controls()
            )
            continues = bool(new_heads) or (joinable and not skipped and heads == open_heads)
            if is_bare and continues and len(out[-1]) + len(text) < _MAX_JOINED_LINE_LENGTH:
                out[-1] += " " + text
            elif text.strip():
                out.append(indent + text)
            previous, open_heads, joinable = entry, heads, is_bare and bool(text)
        if count_gaps and previous and (skipped := self._page.lines[previous.position + 1 :]):
            out.append(self._gap(skipped, previous))
        return "\n".join(out)

    def _gap(self, skipped: list[Line], previous: PendingLine | None) -> str:
        table = previous.line.box.inside("table") if previous and skipped[0].row else None
        rows = sum(1 for line in skipped if line.row and table in line.box.regions) if table else 0
        notes = []
        if table and table.region and rows:
            notes.append(f"+{count(rows, 'row')}: {hints.EXTRACT_TABLE} {self._refs.ref_for(table.region)}")
        if len(skipped) > rows:
            notes.append(f"+{count(len(skipped) - rows, 'line')}")
        return "\n".join(notes)

    def _fragments(self, entry: PendingLine) -> Fragments:
        above: Row | None = self._page.lines[entry.position - 1].row if entry.position else None
        return view_notation.line_fragments(entry.line, self._base_url, above)

    def _head(self, region: Box) -> Fragments:
        if region not in self._row_counts:
            lines = self._tables.get(region) if region.role == "table" else None
            self._row_counts[region] = len(split_header(lines)[2]) if lines else 0
        return view_notation.header_line_fragments(region, self._row_counts[region])

    def _cost(self, fragments: Fragments) -> float:
        text = view_notation.preview(fragments, self._refs)
        # No budget holds this much, so it needs no measuring.
        return len(text) if len(text) > _MAX_MEASURED_LENGTH else estimate(text)

    def _split(self, fragments: Fragments, room: float) -> tuple[Fragments, Fragments]:
        """Split a line after the longest start that fits: between words, and never between a ref and its name."""
        length = int(max(room, 10) * 6)
        while True:
            start, rest = _cut(fragments, length)
            cost = self._cost(start)
            if cost <= room or length <= 20:
                return start, rest
            length = max(20, int(length * min(0.95, max(room, 1) / cost)))


def _cut(fragments: Fragments, length: int) -> tuple[Fragments, Fragments]:
    used = start = 0
    for index, fragment in enumerate(fragments):
        # A ref stays with the text on both sides of it: a link's name before, a control's name after.
        follows_ref = index > 0 and not isinstance(fragments[index - 1], str)
        opens_link = isinstance(fragment, str) and fragment.endswith("](")
        if not follows_ref and (isinstance(fragment, str) or not (index and str(fragments[index - 1]).endswith("]("))):
            start = index
        used += len(fragment) if isinstance(fragment, str) else 4
        if used <= length:
            continue
        if not isinstance(fragment, str) or opens_link or (follows_ref and len(fragment) < _MAX_UNSPLIT_LENGTH):
            if start:
                return fragments[:start], fragments[start:]
            continue
        room = max(length - used + len(fragment), 1)
        breaks = (
            fragment.rfind("\n", room // 2, room),
            fragment.rfind('", "', 0, room) + 2,
            fragment.rfind(" ", 0, room),
        )
        edge = next((at for at in breaks if at > 1), 0)
        if not edge and start and len(fragment.strip().partition(" ")[0]) < _MAX_UNSPLIT_LENGTH:
            return fragments[:start], fragments[start:]
        edge = edge or room
        return [*fragments[:index], fragment[:edge]], [
            p for p in (fragment[edge:].lstrip(" \n"), *fragments[index + 1 :]) if p
        ]
    return fragments, []


def describe_rest(rest: list[PendingLine]) -> str:
    kinds = Counter("link" if control.role == "link" else "control" for e in rest for control in e.line.controls())
    controls = " and ".join(count(number, kind) for kind, number in sorted(kinds.items()))
    return f"+{count(len(rest), 'line')}" + (f" with {controls}" if controls else "")
