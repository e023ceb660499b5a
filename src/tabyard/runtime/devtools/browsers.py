"""The endpoint's browsers. Each serves one connection and then ends, and the next one is kept ready."""

import asyncio
import logging
import time
from dataclasses import dataclass

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.engines.browser import Browser
from tabyard.browser.engines.local.local_browser import CONFINING_TIERS
from tabyard.browser.engines.registry import engine_for
from tabyard.browser.network.dialer import Dialer
from tabyard.browser.network.egress_proxy import Route
from tabyard.browser.page.watched_pages import WatchedPages
from tabyard.core import telemetry
from tabyard.core.background_tasks import BackgroundTasks
from tabyard.core.backoff import Backoff
from tabyard.core.settings import Settings
from tabyard.errors import BrowserUnavailable, ShuttingDown
from tabyard.runtime.sessions.manager import SessionManager
from tabyard.runtime.sessions.pool.browser_pool import PooledBrowser

_FIRST_PAGE_TIMEOUT_S = 30

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class DevToolsBrowser:
    """A sandboxed browser with one blank page. Its route refuses everything until a connection gives it a gate."""

    browser: Browser
    route: Route
    pages: WatchedPages
    # Its entry among the browsers that the watchdogs and the metrics go through.
    pooled: PooledBrowser


class DevToolsBrowsers:
    """Starts and ends the endpoint's browsers, and keeps a spare one."""

    def __init__(self, settings: Settings, sessions: SessionManager) -> None:
        self._settings = settings
        self._sessions = sessions
        self._engine = engine_for("chromium", settings)
        self._dialer = Dialer(settings)
        self._spare: asyncio.Task[DevToolsBrowser] | None = None
        self._starting = BackgroundTasks()
        self._closing = BackgroundTasks()
        self._backoff = Backoff()
        self._last_used = time.monotonic()

    async def ready_spare(self) -> DevToolsBrowser:
        """Starts the first spare browser, and waits for it."""
        self._spare = starting = self._start()
        await asyncio.wait([starting])
        if starting.cancelled():
            raise ShuttingDown("the server was stopped before its first browser had started.")
        return starting.result()

    async def take(self) -> DevToolsBrowser:
        """The spare browser, or else a new one. Give it to `discard` afterwards."""
        self._drop_spare_if_broken()
        starting, self._spare = self._spare or self._start(), None
        self._last_used = time.monotonic()
        try:
            return await asyncio.shield(starting)
        except asyncio.CancelledError:
            self._abandon(starting)
            raise

    def discard(self, used: DevToolsBrowser) -> None:
        if used.pooled in (watched := self._sessions.pools.devtools_browsers):
            watched.remove(used.pooled)
        used.route.close()
        self._closing.start(used.browser.close())

    def maintain(self, is_in_use: bool, may_grow: bool) -> None:
        """Starts a spare browser if one is wanted, and ends it once it is not."""
        if is_in_use:
            self._last_used = time.monotonic()
        self._drop_spare_if_broken()
        is_idle = 0 < self._settings.pool_idle < time.monotonic() - self._last_used
        is_wanted = self._settings.warm and not is_idle
        if not is_wanted:
            self.drop_spare()
        elif not self._spare and may_grow and not self._backoff.pause:
            self._spare = self._start()

    def drop_spare(self) -> None:
        if self._spare:
            self._abandon(self._spare)
            self._spare = None

    async def close(self) -> None:
        self.drop_spare()
        await self._starting.close()
        await self._closing.wait()
        self._dialer.close()

    def _drop_spare_if_broken(self) -> None:
        spare = self._spare
        if spare and spare.done() and (spare.exception() or not spare.result().browser.alive):
            if not spare.exception():
                telemetry.count_crash("browser_crash")
            self.drop_spare()

    def _abandon(self, starting: asyncio.Task[DevToolsBrowser]) -> None:
        if not starting.done():
            starting.cancel()
        elif not starting.cancelled() and not starting.exception():
            self.discard(starting.result())

    def _start(self) -> asyncio.Task[DevToolsBrowser]:
        return self._starting.start(self._launch(), log_failure=False)

    async def _launch(self) -> DevToolsBrowser:
        route = Route(self._dialer)
        launching = asyncio.create_task(self._engine.launch(route))
        try:
            browser = await launching
            pages = await self._prepare(browser)
        except BaseException as error:
            if launching.done() and not launching.cancelled() and not launching.exception():
                self._closing.start(launching.result().close())
            if isinstance(error, Exception):
                self._backoff.fail(str(error))
                logger.error("browser did not start", extra={"reason": str(error)})
            raise
        self._backoff.reset()
        pooled = PooledBrowser(self._settings, launching, route)

        def count_load() -> None:
            pooled.past_loads += 1

        pages.on_activity = count_load
        self._sessions.pools.devtools_browsers.append(pooled)
        self._sessions.start_watching()
        return DevToolsBrowser(browser, route, pages, pooled)

    async def _prepare(self, browser: Browser) -> WatchedPages:
        """Leaves the protocol's first session as a client expects to find it, and opens a page."""
        if browser.tier not in CONFINING_TIERS:
            raise BrowserUnavailable(f"the browser started in the {browser.tier} tier. Use --sandbox bubblewrap.")
        root = browser.root
        pages = WatchedPages(root, self._settings.max_tabs)
        ends = time.monotonic() + _FIRST_PAGE_TIMEOUT_S
        try:
            async with asyncio.timeout(_FIRST_PAGE_TIMEOUT_S):
                await root.send("Target.setAutoAttach", autoAttach=False, waitForDebuggerOnStart=False, flatten=True)
                await browser.connection.make_room_for_guest()
                await pages.start()
                # Scripts for hosted browsers take the first page of the first context, and do not open one.
                await root.send("Target.createTarget", url="about:blank")
                await pages.changed.until(lambda: pages.latest, ends)
                if not (page := pages.latest):
                    raise TimeoutError
                # It answers once its process has started.
                await page.cdp.send("Page.getFrameTree")
        except (CdpError, TimeoutError):
            raise BrowserUnavailable("no page would start in the browser. Run `tabyard doctor`.") from None
        return pages
