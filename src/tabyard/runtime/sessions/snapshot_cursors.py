"""Pagination of snapshots: keeps the part of a view that did not fit in a reply, under a cursor such as `c3`."""

import itertools
from dataclasses import dataclass

from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.browser.view.token_budget import PendingLine
from tabyard.core import hints
from tabyard.core.untrusted_text import quote
from tabyard.errors import NotFound, StaleRef

_MAX_CURSORS = 12


@dataclass
class Continuation:
    """The rest of a view, as the page stood when the view was taken."""

    tab: Tab
    commit: int
    page: PageSnapshot
    entries: list[PendingLine]
    urls: bool

    @property
    def is_current(self) -> bool:
        return not self.tab.closed and not self.tab.crashed and self.tab.loading.commits == self.commit


class Cursors:
    """One session's cursors. Only the latest are kept, and only while their page is open."""

    def __init__(self) -> None:
        self._continuations: dict[str, Continuation] = {}
        self._numbers = itertools.count(1)

    def take_over(self, old: "Cursors") -> None:
        """Continues the numbering of a replaced session, so that an old cursor cannot mean something new."""
        self._numbers = old._numbers

    def add(self, rest: Continuation) -> str:
        live = {key: old for key, old in self._continuations.items() if old.is_current}
        cursor = f"c{next(self._numbers)}"
        self._continuations = dict([*live.items(), (cursor, rest)][-_MAX_CURSORS:])
        return cursor

    def resume(self, cursor: str) -> Continuation:
        rest = self._continuations.get(cursor.strip().removeprefix("cursor="))
        if rest is None:
            raise NotFound(f"the cursor {quote(cursor, 40)} is unknown or has expired. {hints.TAKE_NEW_SNAPSHOT}.")
        if not rest.is_current:
            raise StaleRef(
                f"the cursor {quote(cursor, 40)} is from a page that is no longer open. {hints.TAKE_NEW_SNAPSHOT}."
            )
        return rest
