"""Popups, the dialogs and menus that lie over a page: what a reply shows when one opens or closes."""

from collections import Counter
from collections.abc import Hashable

from tabyard.browser.view import view_builder
from tabyard.browser.view.diff import PageDiff
from tabyard.browser.view.page_model import Box, Control, Line, PageSnapshot
from tabyard.browser.view.ref_numbers import Refs
from tabyard.browser.view.token_budget import BudgetedWriter

_POPUP_ROLES = ("dialog", "menu", "listbox")
# More lines than this do not vanish as a dialog opens, unless the page hides itself behind it.
_FEW_LINES = 3
_OWN_SHARE = 0.85


class PopupChange:
    """What opened between two snapshots. `diff` is their diff without the page that a modal popup hid or gave back."""

    def __init__(self, seen: PageSnapshot, after: PageSnapshot, diff: PageDiff) -> None:
        self._page = after
        boxes = _opened_boxes(seen, after) if diff.added else set()
        self.opened = [line for line in after.lines if line.box in boxes] if boxes else []
        self.is_modal = any(box.is_modal for box in boxes)
        added, removed = diff.added, diff.removed
        if self.opened and not any(box.role == "listbox" for box in boxes):
            added = _without_openers(added, seen, boxes)
        hidden = seen.hidden_by_popup
        behind = [line for line in removed if not line.box.inside(*_POPUP_ROLES)]
        if self.is_modal and len(behind) > _FEW_LINES:
            hidden, removed = [*hidden, *behind], [line for line in removed if line.box.inside(*_POPUP_ROLES)]
        if hidden and not any(box.is_modal for box in after.boxes):
            added, removed, hidden = _surplus(added, hidden), [*removed, *_surplus(hidden, after.lines)], []
        after.hidden_by_popup = hidden
        self.diff = PageDiff(added, removed)

    def write(self, changed: set[Line], refs: Refs, budget: float) -> view_builder.ViewPart:
        """The changed lines, after any popup that opened. What changed behind a modal one is left to the cursor."""
        page, opened = self._page, set(self.opened)
        if not opened:
            return view_builder.changed_lines(page, changed, refs, budget)
        others = changed - opened
        entries = view_builder.pending_lines(page)
        notices = view_builder.notice_boxes(page)
        shown = {line for line in others if line.box in notices} if self.is_modal else others
        writer = BudgetedWriter(page, refs, _OWN_SHARE * budget if shown else budget)
        own = [entry for entry in entries if entry.line in opened]
        view_builder.take_dialog(writer, [entry for entry in own if entry.line.box.inside("dialog")], writer.budget)
        writer.take_run(own)
        first = writer.write(count_gaps=False)
        second = view_builder.changed_lines(page, shown, refs, budget - writer.used)
        behind = [entry for entry in entries if entry.line in others and entry.line not in shown]
        body = "\n".join(filter(None, [first, second.body]))
        return view_builder.ViewPart(body, [*writer.rest(own), *second.rest, *behind])


def _opened_boxes(seen: PageSnapshot, after: PageSnapshot) -> set[Box]:
    """The popups that `seen` did not have, with all the boxes in them."""
    candidates = [box for box in after.boxes if box.role == "dialog" or box.is_floating or box.is_modal]
    if not candidates:
        return set()
    known = {control.key for line in seen.lines for control in line.controls()}
    known |= {box.region.key for box in seen.boxes if box.region}
    controls: dict[Box, list[Control]] = {box: [] for box in candidates}
    for line in after.lines:
        box = line.box if (own := line.controls()) else None
        while box:
            if box in controls:
                controls[box] += own
            box = box.parent

    def has_opened(box: Box) -> bool:
        if box.region and box.role in _POPUP_ROLES:
            return box.region.key not in known
        # With no role to go by, a popup is a floating box of several controls that are all new.
        return len(controls[box]) > 1 and not any(control.key in known for control in controls[box])

    opened: set[Box] = set()
    for box in after.boxes:
        if box.parent in opened or (box in controls and has_opened(box)):
            opened.add(box)
    return opened


def _without_openers(added: list[Line], seen: PageSnapshot, opened: set[Box]) -> list[Line]:
    """Leaves out a line whose only news is that its button is now expanded, which the popup itself shows."""

    def apart_from_expanding(line: Line) -> Hashable:
        return tuple(
            part._replace(states=tuple(state for state in part.states if state not in ("expanded", "collapsed")))
            if isinstance(part, Control)
            else part
            for part in line.all_parts()
        )

    def is_expanded(line: Line) -> bool:
        return line.box not in opened and any("expanded" in control.states for control in line.controls())

    known = set(map(apart_from_expanding, seen.lines)) if any(map(is_expanded, added)) else set()
    return [line for line in added if not (is_expanded(line) and apart_from_expanding(line) in known)]


def _surplus(lines: list[Line], others: list[Line]) -> list[Line]:
    """The lines that are left when each of `others` has cancelled one with the same content."""
    unmatched = Counter(line.all_parts() for line in others)
    surplus = []
    for line in lines:
        unmatched[line.all_parts()] -= 1
        if unmatched[line.all_parts()] < 0:
            surplus.append(line)
    return surplus
