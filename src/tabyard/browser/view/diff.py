"""The diff between two snapshots of a page: what an action changed."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from tabyard.browser.view.page_model import Control, ElementKey, Line, PageSnapshot, positions_of
from tabyard.browser.view.table_grid import rows_by_table
from tabyard.core.untrusted_text import count, quote

# Past this many differing lines the exact, quadratic comparison gives way to counting.
_MAX_COMPARED_LINES = 1500
_MAX_GONE_NAMED = 3
_FEW_ROWS = 3
_NEAR_LINES = 4
_NUMBERS = re.compile(r"\d+")


@dataclass
class PageDiff:
    added: list[Line] = field(default_factory=list)
    removed: list[Line] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.added or self.removed)


def compare(before: PageSnapshot, after: PageSnapshot) -> PageDiff:
    """Diff two snapshots. A line that was rewritten in place counts as added, and not as removed.

    A line whose controls only got new refs is unchanged, unless they stand by a changed line and may be about that.
    """
    if before.lines == after.lines:
        return PageDiff()
    all_old, all_new = without_shared(before.lines, after.lines)
    old, new = list(map(_content, all_old)), list(map(_content, all_new))
    start = _common_prefix_length(old, new)
    end = _common_prefix_length(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    old_lines, new_lines = all_old[start : start + len(old)], all_new[start : start + len(new)]
    old_keys, new_keys = _keys_in(old_lines), _keys_in(new_lines)
    if replaced := old_keys ^ new_keys:
        old = [_content_without(line, replaced) for line in old_lines]
        new = [_content_without(line, replaced) for line in new_lines]
    if old == new:
        return PageDiff()
    if max(len(old), len(new)) > _MAX_COMPARED_LINES:
        changes = PageDiff(_surplus(new_lines, new, old), _surplus(old_lines, old, new))
        return changes or PageDiff(new_lines)
    changes = PageDiff()
    still_there, was_there = set(new), set(old)
    for kind, old_from, old_to, new_from, new_to in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            # A line that moved is shown after its new neighbour.
            has_moved = new_to > new_from and new[new_from] in was_there and start + new_from > 0
            first = start + new_from - 1 if has_moved else start + new_from
            changes.added += all_new[first : start + new_to]
            lost = [old_lines[i] for i in range(old_from, old_to) if kind == "delete" or old[i] not in still_there]
            if len(lost) != new_to - new_from:
                changes.removed += lost
    # A line is not gone if it only moved, or only its numbers or the text around its controls changed.
    shown_again = {_NUMBERS.sub("", line.text()) for line in changes.added if not line.row}
    shown_again |= {line.text() for line in changes.added}
    kept = {control.key for line in changes.added for control in line.controls()}
    changes.removed = [
        line
        for line in changes.removed
        if not {line.text(), _NUMBERS.sub("", line.text())} & shown_again
        and not any(control.key in kept for control in line.controls())
    ]
    if replaced:
        changes.added = _with_new_controls(changes.added, after.lines, new_keys - old_keys)
    return changes


def without_shared(old: list[Line], new: list[Line]) -> tuple[list[Line], list[Line]]:
    """Leaves out the lines that two snapshots of a large page share. Those beside a change stay, to keep its place."""
    unshared = set(old).symmetric_difference(new)
    if len(unshared) == len(old) + len(new):
        return old, new
    kept = set(unshared)
    for lines in (old, new):
        for position in positions_of(unshared, lines):
            kept.update(lines[max(position - 1, 0) : position + 2])
    if not kept:
        return old, new
    return list(filter(kept.__contains__, old)), list(filter(kept.__contains__, new))


def _with_new_controls(added: list[Line], lines: list[Line], new_keys: set[ElementKey]) -> list[Line]:
    """Adds the lines that hold nothing but new controls and stand near a changed line, such as a card's buttons."""
    changed = set(added)
    for position in positions_of(changed, lines):
        for line in lines[max(position - _NEAR_LINES, 0) : position + _NEAR_LINES + 1]:
            has_text = any(not isinstance(part, Control) and str(part).strip() for part in line.all_parts())
            if not has_text and _keys_in([line]) & new_keys:
                changed.add(line)
    return [line for line in lines if line in changed]


def redrawn_rows(changes: PageDiff, before: PageSnapshot, after: PageSnapshot) -> set[Line]:
    """All rows of each table that is still there but mostly changed, as after sorting, filtering or paging."""
    added = set(changes.added)
    if sum(1 for line in added if line.row) <= _FEW_ROWS:
        return set()
    stayed = {box.region.key for box in before.boxes if box.region}
    return {
        line
        for table, rows in rows_by_table(after.lines).items()
        if table.region and table.region.key in stayed and len(added.intersection(rows)) > max(len(rows) / 2, _FEW_ROWS)
        for line in rows
    }


def describe_removed(removed: list[Line], after: PageSnapshot) -> str:
    """A line for the reply that names what disappeared."""
    regions = {box.region.key for box in after.boxes if box.region}
    names: dict[str, None] = {}
    for line in removed:
        closed = line.box.inside("dialog", "menu", "listbox")
        if closed and closed.region and closed.region.key not in regions:
            names[f"{closed.role} {quote(closed.region.name, 40)}" if closed.region.name else closed.role] = None
        else:
            names[quote(" ".join(line.text().split()), 50) if line.text().strip() else "an unnamed control"] = None
        if len(names) > _MAX_GONE_NAMED:
            return f"gone: {count(len(removed), 'line')}, from {next(iter(names))}"
    return "gone: " + ", ".join(names)


def _content(line: Line) -> Hashable:
    return _content_without(line, set())


def _content_without(line: Line, keys: set[ElementKey]) -> Hashable:
    """The line's content, with the controls that have these keys known only by what they show."""
    return line.kind, tuple(
        _shown(part, part.key not in keys) if isinstance(part, Control) else part for part in line.all_parts()
    )


def _shown(control: Control, with_key: bool) -> Hashable:
    """A control without its aliases, which no view shows."""
    shown = control._replace(aliases=()) if control.aliases else control
    return shown if with_key else shown[1:]


def _keys_in(lines: list[Line]) -> set[ElementKey]:
    return {control.key for line in lines for control in line.controls()}


def _common_prefix_length(old: Sequence[Hashable], new: Sequence[Hashable]) -> int:
    return next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _surplus(lines: list[Line], own: list[Hashable], other: list[Hashable]) -> list[Line]:
    """The lines whose content occurs more often in `own` than in `other`."""
    unmatched = Counter(other)
    surplus = []
    for line, content in zip(lines, own, strict=True):
        unmatched[content] -= 1
        if unmatched[content] < 0:
            surplus.append(line)
    return surplus
