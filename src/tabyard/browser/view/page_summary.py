"""A fingerprint of a page, which shows what was lost when the page had to be loaded again."""

import hashlib
from collections import Counter
from dataclasses import dataclass

from tabyard.browser.view.page_model import PageSnapshot
from tabyard.core.untrusted_text import quote

_FIELD_STATES = ("checked", "mixed", "password filled")


@dataclass
class PageSummary:
    # A hash of all the page's text and values.
    digest: str
    # The filled fields and open dialogs: how a reply names each, and a hash of its value.
    entries: list[tuple[str, str]]

    def missing_from(self, later: "PageSummary") -> list[str]:
        # Through JSON, tuples come back as lists.
        gone = Counter(map(tuple, self.entries)) - Counter(map(tuple, later.entries))
        return list(dict.fromkeys(name for name, _ in gone))


def summarize(page: PageSnapshot) -> PageSummary:
    entries = []
    for control in (control for line in page.lines for control in line.controls()):
        states = [state for state in _FIELD_STATES if state in control.states]
        if control.value or states:
            entries.append((f"the input in {quote(control.name, 40)}", _hash([control.value, *states])))
    for box in page.boxes:
        if box.region and "dialog" in box.role:
            entries.append((f"the dialog {quote(box.region.name, 40)}", ""))
    return PageSummary(_hash([*(line.text() for line in page.lines), *(value for _, value in entries)]), entries)


def _hash(texts: list[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode(errors="replace")).hexdigest()[:16]
