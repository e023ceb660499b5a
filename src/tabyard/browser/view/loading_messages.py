"""Recognises messages such as "Saving..." by which a page says that it is still at work."""

import re

from tabyard.browser.view.page_model import Line

_BUSY = re.compile(r"\w+ing\b.{0,30}(…|\.\.\.)\s*$|^\s*(loading|please wait)", re.IGNORECASE)


def says_loading(lines: list[Line]) -> bool:
    """Whether a short line near the top says that something is still loading."""
    return any(len(text := line.text()) < 60 and _BUSY.search(text) for line in lines[:200])
