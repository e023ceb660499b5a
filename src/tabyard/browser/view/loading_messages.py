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


def is_placeholder(page: PageSnapshot) -> bool:
    """Whether a page has nothing yet, apart from its menus, but a spinner or words such as "Loading..."."""
    if page.is_main_empty or not page.lines:
        return True
    content = [line for line in page.lines if line.box.inside("main")] or [
        line for line in page.lines if not line.box.inside("navigation", "header", "footer", "aside")
    ]
    # Menus often have no landmark.
    others = [line for line in content if not says_loading([line]) and not _is_only_links(line)]
    is_bare = len(others) <= _MAX_PLACEHOLDER_LINES and all(
        len(line.text()) <= _MAX_PLACEHOLDER_LENGTH and not line.controls() for line in others
    )
    return is_bare and (not content or says_loading(content))


def _is_only_links(line: Line) -> bool:
    return bool(line.controls()) and all(control.role == "link" for control in line.controls())
