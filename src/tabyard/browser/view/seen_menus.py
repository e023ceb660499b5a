"""Remembers the menus that an agent has been shown, so that a script's reply need not repeat them on each page."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import groupby

from tabyard.browser.view.page_model import Box, Control, Line, PageSnapshot
from tabyard.core.untrusted_text import shorten

_LANDMARKS = ("navigation", "header", "footer", "aside")
_MENU_ROLES = frozenset({"link", "button", "menuitem", "clickable"})
_CURRENT = frozenset({"current", "current?"})
# A shorter one costs little more than the line that would stand for it.
_MIN_CONTROLS = 6
_MAX_REMEMBERED = 500


class SeenMenus:
    """The menus in one session's views. A menu is a run of links, or a landmark that holds no field."""

    def __init__(self) -> None:
        self._seen: dict[int, None] = {}
        self._written: list[int] = []

    def note_written(self, page: PageSnapshot, left_out: Collection[Line]) -> None:
        """Notes the menus that are whole in a view. A step's view may reach no one, so `note_shown` must follow."""
        self._written = [_fingerprint(menu) for menu in _menus(page) if not any(line in left_out for line in menu)]

    def note_shown(self) -> None:
        """Remembers the menus of the view that was written last."""
        self._seen |= dict.fromkeys(self._written)
        while len(self._seen) > _MAX_REMEMBERED:
            del self._seen[next(iter(self._seen))]

    def folded(self, page: PageSnapshot) -> PageSnapshot:
        """The page with one line in place of each menu that is word for word one that was shown."""
        stand_ins: dict[Line, Line | None] = {}
        for menu in _menus(page):
            if _fingerprint(menu) in self._seen:
                stand_ins |= dict.fromkeys(menu[1:]) | {menu[0]: _stand_in(menu)}
        lines = (stand_ins.get(line, line) for line in page.lines)
        return replace(page, lines=[line for line in lines if line]) if stand_ins else page


def _menus(page: PageSnapshot) -> Iterator[list[Line]]:
    for place, lines in groupby(page.lines, _menu_of):
        if place and len(_controls(menu := list(lines))) >= _MIN_CONTROLS:
            yield menu


def _menu_of(line: Line) -> Box | bool:
    """The landmark that a menu's line is in, or True if there is none. False for any other line."""
    if line.row or line.box.inside("dialog", "alert", "status"):
        return False
    controls = line.controls()
    if landmark := line.box.inside(*_LANDMARKS):
        return all(each.role in _MENU_ROLES and not each.submits for each in controls) and landmark
    has_words = any(isinstance(part, str) and any(map(str.isalnum, part)) for part in line.parts)
    return bool(controls) and not has_words and all(each.role == "link" for each in controls)


def _controls(menu: list[Line]) -> list[Control]:
    return [control for line in menu for control in line.controls()]


def _fingerprint(menu: list[Line]) -> int:
    """Which entry is the current one differs from page to page, and the stand-in says it."""
    states = tuple(state for control in _controls(menu) for state in control.states if state not in _CURRENT)
    return hash((tuple(line.text() for line in menu), states))


def _stand_in(menu: list[Line]) -> Line:
    controls = _controls(menu)
    names = [shorten(control.name, 30) for control in controls if control.name] or [""]
    current = [shorten(control.name, 30) for control in controls if _CURRENT.intersection(control.states)]
    text = f"(as before: {names[0]} … {names[-1]}" + (f"; current: {current[-1]})" if current else ")")
    return Line(menu[0].box, "", (text,))
