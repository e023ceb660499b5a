"""Tells the changes that an action caused from those that the page made by itself, as a ticker or a chat does."""

import re
from collections.abc import Hashable
from itertools import pairwise

from tabyard.browser.view.diff import PageDiff, compare
from tabyard.browser.view.page_model import Control, ElementKey, Line, PageSnapshot

_NUMBERS = re.compile(r"[-+−]?\d+")
_MAX_PIECES = 40
# A player moves its slider and a carousel its tabs. The state of any other field is changed by actions.
_SELF_MOVING_ROLES = frozenset({"slider", "tab", "button", "link", "clickable", "progressbar"})


def caused_changes(before: PageSnapshot, after: PageSnapshot, may_have_removed: bool = False) -> PageDiff:
    """The diff across an action, without what the page changed by itself."""
    return split_changes(compare(before, after), before, may_have_removed)[0]


def without_self_updating(before: PageSnapshot, after: PageSnapshot) -> tuple[list[Line], list[Line]]:
    """Both pages' lines, without those that change by themselves. A clock may be marked in only one of them."""

    def shape(line: Line) -> Hashable:
        return _place(line), _NUMBERS.sub("", line.text())

    marked = {shape(line) for line in (*before.lines, *after.lines) if line.is_self_updating}
    if not marked:
        return before.lines, after.lines
    old, new = ([line for line in page.lines if shape(line) not in marked] for page in (before, after))
    return old, new


def split_changes(changes: PageDiff, before: PageSnapshot, may_have_removed: bool = False) -> tuple[PageDiff, PageDiff]:
    """Splits a diff from `before` into what the page did not change by itself, and what it did.

    A line that is gone cannot say who removed it. With `may_have_removed`, none is put down to the page.
    """
    changes = _without_split_lines(changes, before)
    if not any(line.is_self_updating for line in (*changes.added, *changes.removed)):
        return changes, PageDiff()
    controls = {control.key: control for line in before.lines for control in line.controls()}
    by_itself = {line for line in changes.added if line.is_self_updating and not _has_changed_field(line, controls)}
    # A diff shows a line that moved after its new neighbour, which did not change.
    old_texts = {line.text() for line in before.lines}
    neighbours = {
        line
        for line, following in pairwise(changes.added)
        if following in by_itself and line not in by_itself and {line.text(), following.text()} <= old_texts
        if all(controls.get(control.key) == control for control in line.controls())
    }
    if not may_have_removed:
        places = set(map(_place, by_itself))
        by_itself |= {line for line in changes.removed if line.is_self_updating or _place(line) in places}
    rest = PageDiff(
        [line for line in changes.added if line not in by_itself and line not in neighbours],
        [line for line in changes.removed if line not in by_itself],
    )
    return rest, PageDiff(
        [line for line in changes.added if line in by_itself], [line for line in changes.removed if line in by_itself]
    )


def without_expired(changes: PageDiff, own_removed_texts: list[str]) -> PageDiff:
    """Leaves out the lines that went with what the page removed by itself. A toast's buttons go with its text."""
    texts = ["".join(text.split()) for text in own_removed_texts]
    expired = [
        line
        for line in changes.removed
        if (words := _words_of(line)) and any(all(word in text for word in words) for text in texts)
    ]
    around = {box for line in expired for box in (line.box, line.box.parent)}
    removed = [
        line
        for line in changes.removed
        if line not in expired and (_words_of(line) or around.isdisjoint((line.box, line.box.parent)))
    ]
    return PageDiff(changes.added, removed)


def _words_of(line: Line) -> list[str]:
    return [word for part in line.parts if isinstance(part, str) for word in part.split()]


def with_new_words(lines: list[Line], before: PageSnapshot) -> list[Line]:
    """The lines that differ from all of `before` in more than their numbers."""
    tags = {line.box.tag for line in lines}
    known = {_shape(line) for line in before.lines if line.box.tag in tags} if lines else set()
    return [line for line in lines if _shape(line) not in known]


def _shape(line: Line) -> Hashable:
    """What stays the same in a line while its numbers tick."""
    states = tuple((control.states, control.value) for control in line.controls() if control.role != "slider")
    return line.box.tag, _NUMBERS.sub("", line.text()), states


def _without_split_lines(changes: PageDiff, before: PageSnapshot) -> PageDiff:
    """Leaves out a line that was only broken in pieces, as when a button gets a box for its ripple."""
    added = changes.added
    if not 1 < len(added) <= _MAX_PIECES or not any(line.controls() for line in added):
        return changes
    wholes = {_bare_parts(line) for line in before.lines if len(line.parts) > 1 and line.controls()}
    pieces: set[Line] = set()
    for start in range(len(added)):
        joined = _bare_parts(added[start])
        for end in range(start + 1, len(added)):
            if added[start].row or added[end].row:
                break
            joined += _bare_parts(added[end])
            if joined in wholes:
                pieces.update(added[start : end + 1])
    return PageDiff([line for line in added if line not in pieces], changes.removed)


def _bare_parts(line: Line) -> tuple[Hashable, ...]:
    return tuple(filter(None, (part.strip() if isinstance(part, str) else part for part in line.parts)))


def _has_changed_field(line: Line, earlier: dict[ElementKey, Control]) -> bool:
    return any(
        (old.states, old.value) != (control.states, control.value)
        for control in line.controls()
        if control.role not in _SELF_MOVING_ROLES and (old := earlier.get(control.key))
    )


def _place(line: Line) -> Hashable:
    """Where a line is, in terms that hold across snapshots: the tags around it, and their ids."""
    path = []
    box = line.box
    while box.parent:
        path.append((box.tag, "" if box is line.box else _NUMBERS.sub("", box.classes_and_id.rpartition("#")[2])))
        box = box.parent
    return line.kind, tuple(path)
