"""Popups, the dialogs and menus that lie over a page: what a reply shows when one opens or closes."""

from collections.abc import Hashable
from dataclasses import replace

from tabyard.browser.view import view_builder
from tabyard.browser.view.diff import PageDiff, compare
from tabyard.browser.view.page_model import Box, Control, Line, PageSnapshot
from tabyard.browser.view.ref_numbers import Refs
from tabyard.browser.view.token_budget import BudgetedWriter

_POPUP_ROLES = ("dialog", "menu", "listbox")
# More lines than this do not vanish as a dialog opens, unless the page hides itself behind it.
_FEW_LINES = 3
_OWN_SHARE = 0.85


class PopupChange:
    """What opened between two snapshots. `diff` is their diff without the page that a modal popup hid or gave back.

    What a reply leaves unsaid about the page behind a modal popup is noted in `after`, until the popup closes.
    """

    def __init__(self, seen: PageSnapshot, after: PageSnapshot, diff: PageDiff) -> None:
        self._page = after
        boxes = _opened_boxes(seen, after, set(diff.added)) if diff.added else set()
        self.opened = [line for line in after.lines if line.box in boxes] if boxes else []
        self.diff = PageDiff(diff.added, diff.removed)
        self._behind: set[Line] = set()
        after.hidden_by_popup, after.changed_behind_popup = seen.hidden_by_popup, seen.changed_behind_popup
        toggled = [*self.opened, *(line for line in diff.removed if line.box.inside("dialog", "menu"))]
        # The line of a field that has a list also tells of its value.
        if toggled and not any(box.role == "listbox" and not box.is_modal for box in boxes):
            self.diff.added = _without_openers(diff.added, seen, boxes)
        if any(box.is_modal for box in boxes) or (boxes and _is_only_dialogs(after)):
            self._set_page_aside()
        elif (seen.hidden_by_popup or seen.changed_behind_popup) and not _is_blocked(after):
            self._take_page_back()

    def _set_page_aside(self) -> None:
        page, diff = self._page, self.diff
        hidden = [line for line in diff.removed if not line.box.inside(*_POPUP_ROLES)]
        if len(hidden) > _FEW_LINES:
            page.hidden_by_popup = [*page.hidden_by_popup, *hidden]
            diff.removed = [line for line in diff.removed if line.box.inside(*_POPUP_ROLES)]
        notices, opened = view_builder.notice_boxes(page.lines), set(self.opened)
        self._behind = {line for line in page.lines if line not in opened and line.box not in notices}
        page.changed_behind_popup = [*page.changed_behind_popup, *(line for line in diff.added if line in self._behind)]

    def _take_page_back(self) -> None:
        page, diff = self._page, self.diff
        returned = compare(replace(page, lines=page.hidden_by_popup), replace(page, lines=diff.added))
        shown = {line.all_parts() for line in page.lines}
        diff.removed = [*diff.removed, *(line for line in returned.removed if line.all_parts() not in shown)]
        added, owed = set(returned.added), {line.all_parts() for line in page.changed_behind_popup}
        diff.added = [line for line in page.lines if line in added or line.all_parts() in owed]
        page.hidden_by_popup, page.changed_behind_popup = [], []

    def write(self, changed: set[Line], refs: Refs, budget: float) -> view_builder.ViewPart:
        """The changed lines, after any popup that opened. What changed behind a modal one is left to the cursor."""
        page, opened = self._page, set(self.opened)
        if not opened:
            return view_builder.changed_lines(page, changed, refs, budget)
        shown = changed - opened - self._behind
        entries = view_builder.pending_lines(page)
        writer = BudgetedWriter(page, refs, _OWN_SHARE * budget if shown else budget)
        own = [entry for entry in entries if entry.line in opened]
        view_builder.take_dialog(writer, [entry for entry in own if entry.line.box.inside("dialog")], writer.budget)
        writer.take_run(own)
        first = writer.write(count_gaps=False)
        second = view_builder.changed_lines(page, shown, refs, budget - writer.used)
        behind = [entry for entry in entries if entry.line in changed and entry.line in self._behind]
        body = "\n".join(filter(None, [first, second.body]))
        return view_builder.ViewPart(body, [*writer.rest(own), *second.rest, *behind])


def _is_only_dialogs(page: PageSnapshot) -> bool:
    return all(line.box.inside("dialog") for line in page.lines)


def _is_blocked(page: PageSnapshot) -> bool:
    return any(box.is_modal for box in page.boxes) or _is_only_dialogs(page)


def _opened_boxes(seen: PageSnapshot, after: PageSnapshot, added: set[Line]) -> set[Box]:
    """The popups that `seen` did not have, with all the boxes in them."""
    lines_in: dict[Box, list[Line]] = {
        box: [] for box in after.boxes if box.is_floating or box.is_modal or (box.region and box.role == "dialog")
    }
    if not any(holder in lines_in for line in added for holder in line.box.ancestry()):
        return set()
    known = {control.key for line in seen.lines for control in line.controls()}
    known |= {box.region.key for box in seen.boxes if box.region}
    for line in after.lines:
        for holder in line.box.ancestry():
            if holder in lines_in:
                lines_in[holder].append(line)

    def has_opened(box: Box) -> bool:
        # One that was only drawn anew has mostly the same lines. A dialog may take another's place, and its buttons.
        new_lines = len(added.intersection(lines_in[box]))
        if box.region and box.role in _POPUP_ROLES:
            return box.region.key not in known and new_lines > 0
        # With no role to go by, a popup is a floating box of several controls that are all new.
        keys = {control.key for line in lines_in[box] for control in line.controls()}
        return len(keys) > 1 and keys.isdisjoint(known) and 2 * new_lines > len(lines_in[box])

    opened: set[Box] = set()
    for box in after.boxes:
        if box.parent in opened or (box in lines_in and has_opened(box)):
            opened.add(box)
    return opened


def _without_openers(added: list[Line], seen: PageSnapshot, opened: set[Box]) -> list[Line]:
    """Leaves out a line whose only news is that its button expanded or collapsed, which the popup itself shows."""

    def apart_from_expanding(line: Line) -> Hashable:
        return tuple(
            part._replace(states=tuple(state for state in part.states if state not in ("expanded", "collapsed")))
            if isinstance(part, Control)
            else part
            for part in line.all_parts()
        )

    earlier = {apart_from_expanding(line): line.all_parts() for line in seen.lines if line.controls()}
    return [
        line
        for line in added
        if line.box in opened or earlier.get(apart_from_expanding(line), line.all_parts()) == line.all_parts()
    ]
