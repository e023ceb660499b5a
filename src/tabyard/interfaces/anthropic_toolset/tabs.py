"""The session's tabs as the toolset knows them: each has a lasting id, one is active, and a new one is empty."""

import asyncio
import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from anthropic.tools.browser import BetaBrowserState
from anthropic.types.beta import BetaBrowserStateTabEntryParam

from tabyard.core.untrusted_text import count, quote
from tabyard.errors import NotFound, TooManyTabs
from tabyard.interfaces.anthropic_toolset.session_calls import SessionCalls
from tabyard.runtime.sessions.session import Session

_TITLES_S = 2


@dataclass(eq=False)
class ListedTab:
    """One tab of the list. Tabyard opens a tab only to load a page, so an empty one is in the list alone."""

    id: str
    # The browser's id for it, or "" while it is empty.
    target_id: str = ""
    title: str = ""
    url: str = "about:blank"


class TabList:
    """Follows the session's tabs. A call may name a tab that is not active, so Tabyard's current tab can be another."""

    def __init__(self, calls: SessionCalls) -> None:
        self._calls = calls
        self._numbers = itertools.count(1)
        # These are in the session's order.
        self._loaded: list[ListedTab] = []
        self._empty: list[ListedTab] = []
        self._reported: set[str] = set()
        self.active: ListedTab | None = None
        # The session's current tab, when it was last looked at.
        self.current: ListedTab | None = None

    def named(self, tab_id: str | None) -> ListedTab | None:
        """The tab with this id, or without one the active tab."""
        if not tab_id:
            return self.active
        for tab in self._all:
            if tab.id == tab_id:
                return tab
        raise NotFound(f"no tab {quote(tab_id, 40)} is open. Use list_tabs.")

    def position_of(self, tab: ListedTab) -> int:
        return self._loaded.index(tab) + 1

    def add_empty(self) -> ListedTab:
        if len(self._all) >= self._calls.settings.max_tabs:
            raise TooManyTabs(f"this session has {count(len(self._all), 'tab')} (--max-tabs). Use close_tab.")
        self.active = self._new_tab()
        self._empty.append(self.active)
        return self.active

    def remove(self, tab: ListedTab) -> None:
        (self._loaded if tab.target_id else self._empty).remove(tab)

    @contextmanager
    def keeping_active(self, filling: ListedTab | None = None) -> Iterator[None]:
        """For a call that changes the current tab on the way to another. A tab that it opens becomes `filling`."""
        active = self.active
        try:
            yield
        finally:
            self.update(filling)
            if active in self._all:
                self.active = active

    def update(self, filling: ListedTab | None = None) -> None:
        """Catches up with the session. A tab that became current by itself, as a popup does, becomes active."""
        if not self._calls.is_parked:
            session = self._calls.live
            before = self.current
            self._loaded = self._match(session, filling) if session else []
            self.current = self._loaded[session.tabs.index(session.current)] if session and session.tabs else None
            if self.current is not before and before in self._loaded:
                self.active = self.current
        if self.active not in self._all:
            self.active = self.current or next(iter(self._empty), None)

    async def report(self) -> BetaBrowserState:
        """The tabs, with secrets masked in their titles and addresses, and which of them are new."""
        self.update()
        if session := self._calls.live:
            pairs = list(zip(self._loaded, session.tabs, strict=True))
            for listed, tab in pairs:
                listed.url = await session.shared.masked(tab.loading.url)
            # The next call deals with a browser that hangs. Until then the old titles will do.
            with suppress(TimeoutError):
                async with asyncio.timeout(_TITLES_S):
                    titles = dict(zip(list(session.tabs), await session.titles(), strict=False))
                for listed, tab in pairs:
                    listed.title = titles.get(tab, listed.title)
        opened = [tab.id for tab in self._all if tab.id not in self._reported]
        self._reported = {tab.id for tab in self._all}
        return BetaBrowserState(
            tabs=self.entries(), state_changes=[{"type": "tab_opened", "tab_id": tab_id} for tab_id in opened]
        )

    def entry(self, tab: ListedTab) -> BetaBrowserStateTabEntryParam:
        return {"tab_id": tab.id, "title": tab.title, "url": tab.url, "active": tab is self.active}

    def entries(self) -> list[BetaBrowserStateTabEntryParam]:
        return [self.entry(tab) for tab in self._all]

    @property
    def _all(self) -> list[ListedTab]:
        return [*self._loaded, *self._empty]

    def _new_tab(self) -> ListedTab:
        return ListedTab(f"tab_{next(self._numbers)}")

    def _match(self, session: Session, filling: ListedTab | None) -> list[ListedTab]:
        """The entry for each of the session's tabs."""
        known = {listed.target_id: listed for listed in self._loaded}
        present = {tab.id for tab in session.tabs}
        # After a crash or parking, another of the browser's tabs stands in the same place.
        replaced = {place: listed for place, listed in enumerate(self._loaded) if listed.target_id not in present}
        matched = []
        for place, tab in enumerate(session.tabs):
            if tab.id in known:
                listed = known[tab.id]
            elif tab.opener:
                listed = self._new_tab()
            elif place in replaced:
                listed = replaced[place]
            elif filling:
                listed, filling = filling, None
                self._empty.remove(listed)
            else:
                listed = self._new_tab()
            listed.target_id = tab.id
            matched.append(listed)
        return matched
