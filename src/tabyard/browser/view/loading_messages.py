"""Recognises messages such as "Saving..." by which a page says that it is still at work."""

import re

from tabyard.browser.view.page_model import Line, PageSnapshot

_BUSY = re.compile(r"\w+ing\b.{0,30}(…|\.\.\.)\s*$|^\s*(loading|please wait)", re.IGNORECASE)
# A heading may stand over the placeholder.
_MAX_PLACEHOLDER_LINES = 2
_MAX_PLACEHOLDER_LENGTH = 80


def says_loading(lines: list[Line]) -> bool:
    """Whether a short line near the top says that something is still loading."""
    return any(len(text := line.text()) < 60 and _BUSY.search(text) for line in lines[:200])


def content_lines(page: PageSnapshot) -> list[Line]:
    """A page's lines without its menus."""
    if page.is_main_empty:
        return []
    content = [line for line in page.lines if line.box.inside("main")] or [
        line for line in page.lines if not line.box.inside("navigation", "header", "footer", "aside")
    ]
    # Menus often have no landmark.
    return [line for line in content if not _is_menu(line) or says_loading([line])]


def is_nearly_empty(content: list[Line]) -> bool:
    """Whether these lines are no more than a title and words such as "Loading..."."""
    others = (line for line in content if not says_loading([line]))
    return all(
        number < _MAX_PLACEHOLDER_LINES and len(line.text()) <= _MAX_PLACEHOLDER_LENGTH and not line.controls()
        for number, line in enumerate(others)
    )


def _is_menu(line: Line) -> bool:
    has_words = any(isinstance(part, str) and any(map(str.isalnum, part)) for part in line.all_parts())
    roles = {control.role for control in line.controls()}
    return bool(roles) and not has_words and roles <= {"link", "tab", "menuitem"}
