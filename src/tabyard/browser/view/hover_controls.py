"""Writes a control that many rows show on hover once in a reply. A selector such as `Ada >> Delete` finds the rest."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

from tabyard.browser.view.page_model import Cell, Control, Line, Part

# The state that the injected script's hover_controls.js gives.
ON_HOVER = "on hover"
_MIN_REPEATS = 3

# A role, and a name without the words of its own row or column: "Delete Ada" and "Delete Bob" are of one kind.
_Kind = tuple[str, str]


def shows_on_hover(part: Part) -> bool:
    return isinstance(part, Control) and ON_HOVER in part.states


def has_hover_controls(line: Line) -> bool:
    return any(map(shows_on_hover, line.all_parts()))


def _kinds(line: Line) -> dict[Control, _Kind]:
    controls = [control for control in line.controls() if shows_on_hover(control)]
    if not controls:
        return {}
    texts = [part for part in line.all_parts() if isinstance(part, str)]
    texts += [control.name for control in line.controls() if not shows_on_hover(control)]
    longest_first = sorted((f" {text.strip().casefold()} " for text in texts if text.strip()), key=len, reverse=True)
    kinds = {}
    for control in controls:
        name = f" {control.name.casefold()} "
        own = next((text for text in longest_first if text in name and text != name), " ")
        kinds[control] = (control.role, name.replace(own, " "))
    return kinds


class RepeatedHoverControls:
    """Keeps track of the hover controls that one reply has written."""

    def __init__(self, lines: list[Line]) -> None:
        self._lines = lines
        self._written: set[_Kind] = set()

    @cached_property
    def _counts(self) -> Counter[_Kind]:
        return Counter(kind for line in self._lines for kind in _kinds(line).values())

    def note_written(self, line: Line) -> None:
        self._written.update(_kinds(line).values())

    def without_repeats(self, line: Line) -> Line:
        """The line without the controls that were written before. The first of a kind says how many there are."""
        written = set(self._written)
        # What stands in the place of each repeated control.
        stand_ins: dict[Part, Control | None] = {}
        for control, kind in _kinds(line).items():
            if (count := self._counts[kind]) >= _MIN_REPEATS:
                states = tuple(f"{state}, 1 of {count}" if state == ON_HOVER else state for state in control.states)
                stand_ins[control] = None if kind in written else control._replace(states=states)
                written.add(kind)
        row = line.row
        if row:
            changed = [cell for cell in row.cells if any(part in stand_ins for part in cell.parts)]
            cells: dict[Cell, Cell] = {cell: replace(cell, parts=_with(stand_ins, cell.parts)) for cell in changed}
            row = replace(row, slots=[cells.get(cell, cell) for cell in row.slots])
        return replace(line, parts=_with(stand_ins, line.parts), row=row)


def _with(stand_ins: dict[Part, Control | None], parts: tuple[Part, ...]) -> tuple[Part, ...]:
    kept: list[Part] = []
    for part in parts:
        new = stand_ins.get(part, part)
        # The space that stood beside a control goes with it.
        is_spare_space = new == " " and (not kept or (isinstance(kept[-1], str) and kept[-1].endswith(" ")))
        if new and not is_spare_space:
            kept.append(new)
    while kept and isinstance(last := kept[-1], str) and last.endswith(" "):
        kept[-1:] = [last.rstrip()] if last.strip() else []
    return tuple(kept)
