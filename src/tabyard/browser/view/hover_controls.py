"""Writes a control that many rows show on hover once in a reply. A selector such as `Ada >> Delete` finds the rest."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

from tabyard.browser.view.page_model import Cell, Control, Line, Part

# The state that the injected script's hover_controls.js gives.
ON_HOVER = "on hover"
_MIN_REPEATS = 3


def shows_on_hover(part: Part) -> bool:
    return isinstance(part, Control) and ON_HOVER in part.states


def has_hover_controls(line: Line) -> bool:
    return any(map(shows_on_hover, line.all_parts()))


def _kinds(line: Line) -> set[tuple[str, str]]:
    return {(control.role, control.name) for control in line.controls() if shows_on_hover(control)}


class RepeatedHoverControls:
    """Keeps track of the hover controls that one reply has written."""

    def __init__(self, lines: list[Line]) -> None:
        self._lines = lines
        self._written: set[tuple[str, str]] = set()

    @cached_property
    def _counts(self) -> Counter[tuple[str, str]]:
        return Counter(kind for line in self._lines for kind in _kinds(line))

    def note_written(self, line: Line) -> None:
        self._written |= _kinds(line)

    def without_repeats(self, line: Line) -> Line:
        """The line without the controls that were written before. The first of a kind says how many there are."""
        if not line.row:
            return replace(line, parts=self._kept(line.parts))
        cells: dict[Cell, Cell] = {
            cell: replace(cell, parts=self._kept(cell.parts))
            for cell in line.row.cells
            if any(map(shows_on_hover, cell.parts))
        }
        row = replace(line.row, slots=[cells.get(cell, cell) for cell in line.row.slots])
        return replace(line, parts=self._kept(line.parts), row=row)

    def _kept(self, parts: tuple[Part, ...]) -> tuple[Part, ...]:
        kept: list[Part] = []
        for part in parts:
            count = self._counts[part.role, part.name] if isinstance(part, Control) and shows_on_hover(part) else 0
            if not isinstance(part, Control) or count < _MIN_REPEATS:
                kept.append(part)
            elif (part.role, part.name) not in self._written:
                states = (f"{state} in {count} rows" if state == ON_HOVER else state for state in part.states)
                kept.append(part._replace(states=tuple(states)))
        while kept and isinstance(last := kept[-1], str) and last.endswith(" "):
            kept[-1:] = [last.rstrip()] if last.strip() else []
        return tuple(kept)
