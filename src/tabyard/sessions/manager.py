"""Owns the browser and every caller's sessions."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from tabyard import deadline
from tabyard.engines import chromium
from tabyard.engines.browser import Browser
from tabyard.errors import NoPage, TooManySessions
from tabyard.secrets import Redactor
from tabyard.sessions.session import Session
from tabyard.settings import Settings
from tabyard.view.quoting import quote
from tabyard.view.refs import Refs

_Key = tuple[str, str]
_ENDED_SESSIONS_KEPT = 1000


class Sessions:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._open: dict[_Key, Session] = {}
        self._locks: WeakValueDictionary[_Key, asyncio.Lock] = WeakValueDictionary()
        self._redactors: dict[str, Redactor] = defaultdict(Redactor)
        # A session that reopens under an old name counts on, so that an old ref cannot mean something new.
        self._last_refs: dict[_Key, int] = {}
        self._admitting = asyncio.Lock()
        self._browser: Browser | None = None

    def __len__(self) -> int:
        return len(self._open)

    def redactor(self, caller: str) -> Redactor:
        return self._redactors[caller]

    @asynccontextmanager
    async def turn(self, caller: str, name: str) -> AsyncIterator[None]:
        """Calls on one session run one after another; other sessions do not wait."""
        lock = self._locks.setdefault((caller, name), asyncio.Lock())
        async with deadline.waiting_for("an earlier call in this session", "Give parallel agents a session each."):
            await lock.acquire()
        try:
            yield
        finally:
            lock.release()
            if session := self.find(caller, name):
                session.end_call()

    def find(self, caller: str, name: str) -> Session | None:
        return self._open.get((caller, name))

    def get(self, caller: str, name: str) -> Session:
        if session := self.find(caller, name):
            return session
        others = ", ".join(quote(other) for owner, other in self._open if owner == caller)
        raise NoPage(
            f"session {quote(name)} has no page. Use open_page" + (f", or one of {others}." if others else ".")
        )

    async def get_or_start(self, caller: str, name: str) -> Session:
        if (session := self.find(caller, name)) and session.context.alive:
            return session
        async with self._admitting:
            # What is left under this name died with its browser.
            self.end(caller, name)
            if sum(other.context.alive for other in self._open.values()) >= self._settings.max_sessions:
                own = ", ".join(quote(other) for owner, other in self._open if owner == caller)
                raise TooManySessions(
                    f"all {self._settings.max_sessions} sessions are in use (yours: {own or 'none'}). "
                    "End one with close_page all=true, or raise --max-sessions."
                )
            browser = await self._running_browser()
            refs = Refs(self._last_refs.pop((caller, name), 0))
            session = Session(name, self._settings, browser, self.redactor(caller), refs)
            session.context = await browser.new_context(session)
            self._open[caller, name] = session
            return session

    def end(self, caller: str, name: str) -> None:
        if session := self._open.pop((caller, name), None):
            session.close()
            self._last_refs[caller, name] = session.shared.refs.last
            if len(self._last_refs) > _ENDED_SESSIONS_KEPT:
                del self._last_refs[next(iter(self._last_refs))]

    async def close(self) -> None:
        for key in list(self._open):
            self.end(*key)
        await self._stop_browser()

    async def _running_browser(self) -> Browser:
        if not self._browser or not self._browser.alive:
            await self._stop_browser()
            async with deadline.waiting_for("the browser to start", "Run `tabyard doctor`."):
                self._browser = await chromium.launch(self._settings)
        return self._browser

    async def _stop_browser(self) -> None:
        browser, self._browser = self._browser, None
        if browser:
            await browser.close()
