"""One engine's pool of browser processes. Choosing a browser awaits nothing, so no call waits for another's."""

import asyncio
import logging
import time
from typing import TYPE_CHECKING, TypeVar

from tabyard.browser.engines.base import Engine
from tabyard.browser.engines.browser import Browser
from tabyard.browser.network.dialer import Dialer
from tabyard.browser.network.egress_proxy import Route
from tabyard.browser.page.warmup import warm_up
from tabyard.core import deadline, telemetry
from tabyard.core.background_tasks import BackgroundTasks
from tabyard.core.backoff import Backoff
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.settings import MIB, Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import BrowserUnavailable
from tabyard.runtime.sessions.pool.startup_throttle import StartupThrottle
from tabyard.runtime.sessions.session import Session

if TYPE_CHECKING:
    from tabyard.browser.engines.local.persistent_profile import Profile

_T = TypeVar("_T")

_MAX_BROWSER_AGE_S = 6 * 3600
_EMPTY_KEPT_S = 10
_PREPARE_TIMEOUT_S = 60
_MAX_SPARE_DELAY_S = 2
_MAX_LAUNCH_PAUSE_S = 2
_MAX_WARM_UP_FAILURES = 3

logger = logging.getLogger(__name__)


class PooledBrowser:
    """One browser process. From its first session on it belongs to that caller, and to no other ever."""

    def __init__(self, settings: Settings, starting: asyncio.Task[Browser], route: Route | None) -> None:
        # Set for a browser that serves one session and ends with it: that session's route through the proxy.
        self.route = route
        self.starting = starting
        self.caller: str | None = None
        self.sessions: set[Session] = set()
        # The number of sessions, including those that are still starting.
        self.session_count = 0
        # A session that is prepared ahead of time, so that the next one starts at once.
        self.spare: asyncio.Task[Session] | None = None
        # Until this time, the next spare is prepared only in a pause between calls, whose CPU it would take.
        self.spare_due = 0.0
        self.memory = 0
        self.past_loads = 0
        self.has_served = False
        self.empty_since = self._created_at = time.monotonic()
        self._settings = settings

    @property
    def browser(self) -> Browser | None:
        return _result(self.starting)

    @property
    def has_spare(self) -> bool:
        return bool(self.spare and _result(self.spare))

    @property
    def needs_recycling(self) -> bool:
        """Whether the browser has loaded so many pages, or run so long, that it takes no new session."""
        loads = self.past_loads + sum(session.page_loads for session in self.sessions)
        return loads >= self._settings.browser_pages or time.monotonic() - self._created_at > _MAX_BROWSER_AGE_S

    @property
    def has_room(self) -> bool:
        # An unused browser takes a session however low the limit, or no browser ever would.
        is_full = self.caller is not None and self.memory >= self._settings.browser_memory * MIB
        is_used_up = self.route is not None and self.caller is not None
        return (
            self.session_count < self._settings.browser_sessions
            and not is_full
            and not self.needs_recycling
            and not is_used_up
        )


class BrowserPool:
    """Places sessions in the browsers of one engine, keeps a spare session ready, and closes unused browsers."""

    def __init__(self, settings: Settings, engine: Engine, secret_redactor: Redactor) -> None:
        self.browsers: list[PooledBrowser] = []
        self._settings = settings
        self._engine = engine
        self._keeps_warm = settings.warm and engine.can_prewarm and not settings.profile
        self._dialer = Dialer(settings)
        self._secret_redactor = secret_redactor
        self._tasks = BackgroundTasks()
        self._closing = BackgroundTasks()
        self._backoff = Backoff()
        self._throttle = StartupThrottle()
        self._last_caller: str | None = None
        self._has_many_callers = self._has_started = False
        self._last_used = time.monotonic()

    @property
    def is_healthy(self) -> bool:
        """Whether a call would find a browser, or could start one."""
        has_started = self._has_started or not self._keeps_warm
        return any(pooled.browser for pooled in self.browsers) or (has_started and not self._backoff.failures)

    @property
    def has_only_failed(self) -> bool:
        return not self._has_started and self._backoff.failures > 0

    async def take(self, caller: str, profile: str | None, is_patient: bool = False) -> Session:
        """A new session for the caller. One with a persistent profile gets a browser to itself.

        A call that `is_patient` waits for a browser to be downloaded, however long that takes.
        """
        self._has_many_callers |= self._last_caller not in (None, caller)
        self._last_caller = caller
        pooled = self._browser_with_profile(caller, profile) if profile else self._browser_for(caller)
        pooled.caller = caller
        pooled.session_count += 1
        if preparing := pooled.spare:
            pooled.spare = None
            pooled.spare_due = time.monotonic() + _MAX_SPARE_DELAY_S
        if not preparing or (preparing.done() and not _result(preparing)):
            preparing = self._tasks.start(self._prepare(pooled, with_tab=False), log_failure=False)
        try:
            async with deadline.waiting_for("the browser to start", "Run `tabyard doctor`."):
                await self._engine.wait_for_install(pooled.starting, is_patient)
                session = await asyncio.shield(preparing)
        except BaseException:
            preparing.add_done_callback(lambda done: self._release(pooled, _result(done)))
            raise
        pooled.sessions.add(session)
        return session

    def release(self, session: Session) -> None:
        pooled = next((pooled for pooled in self.browsers if session in pooled.sessions), None)
        self._release(pooled, session)

    def note_success(self, session: Session) -> None:
        self._backoff.reset()
        for pooled in self.browsers:
            pooled.has_served |= session in pooled.sessions

    def maintain(self, may_grow: bool, is_between_calls: bool) -> None:
        """Prepares the next spare session, and closes the browsers that nothing needs."""
        now = time.monotonic()
        settings = self._settings
        if any(pooled.session_count for pooled in self.browsers):
            self._last_used = now
        is_idle = 0 < settings.pool_idle < now - self._last_used
        for pooled in self.browsers:
            if (
                pooled.spare
                and pooled.spare.done()
                and (not (spare := _result(pooled.spare)) or spare.is_spare_broken())
            ):
                pooled.spare = None
                self._release(None, spare)
                if not spare:
                    self._backoff.fail("no page would start in the browser. Run `tabyard doctor`.")
            elif pooled.spare and pooled.spare.done() and pooled.needs_recycling:
                self._release(None, pooled.spare.result())
                pooled.spare = None
        warm = []
        if self._keeps_warm and may_grow and not is_idle and self._backoff.failures < _MAX_WARM_UP_FAILURES:
            # None asks for an unused browser, which a new caller would need.
            callers = {self._last_caller, None} if self._has_many_callers else {self._last_caller}
            warm = [self._browser_for(caller) for caller in callers]
        for pooled in warm:
            if not pooled.spare and (is_between_calls or now >= pooled.spare_due):
                # With a window, the spare's blank tab would show.
                pooled.spare = self._tasks.start(self._prepare(pooled, with_tab=not settings.headed), log_failure=False)
        for pooled in list(self.browsers):
            is_spare = pooled in warm or (pooled.has_room and not is_idle and now - pooled.empty_since < _EMPTY_KEPT_S)
            if not pooled.session_count and not is_spare and pooled.starting.done():
                self._remove(pooled)

    async def close(self) -> None:
        for pooled in list(self.browsers):
            self._remove(pooled)
        await self._tasks.close()
        await self._closing.wait()
        self._dialer.close()

    def _browser_for(self, caller: str | None) -> PooledBrowser:
        """The caller's fullest browser with room, so that the others empty; else an unused one; else a new one."""
        usable = [pooled for pooled in self.browsers if pooled.caller in (caller, None) and pooled.has_room]
        if usable:
            return max(
                usable, key=lambda pooled: (pooled.caller is not None, pooled.spare is not None, pooled.session_count)
            )
        return self._start_browser(None)

    def _browser_with_profile(self, caller: str, name: str) -> PooledBrowser:
        from tabyard.browser.engines.local.persistent_profile import Profile

        return self._start_browser(Profile(EncryptedStore(self._settings), caller, name))

    def _start_browser(self, profile: "Profile | None") -> PooledBrowser:
        route = Route(self._dialer) if profile or self._engine.is_single_use else None
        starting = self._tasks.start(self._launch(route, profile), log_failure=False)
        pooled = PooledBrowser(self._settings, starting, route)
        pooled.starting.add_done_callback(lambda _: self._started(pooled))
        self.browsers.append(pooled)
        return pooled

    async def _launch(self, route: Route | None, profile: "Profile | None") -> Browser:
        if (pause := self._backoff.pause) > _MAX_LAUNCH_PAUSE_S:
            raise _LaunchPaused(f"{self._backoff.cause} It keeps failing; retry in {pause:.0f} s.", round(pause))
        await asyncio.sleep(pause)
        if not profile:
            return await self._engine.launch(route)
        try:
            await asyncio.to_thread(profile.open)
            return await self._engine.launch(route, profile)
        except BaseException:
            profile.release()
            raise

    def _started(self, pooled: PooledBrowser) -> None:
        if browser := pooled.browser:
            self._has_started = True
            logger.info(
                "browser started",
                extra={"engine": browser.engine, "sandbox": browser.tier, "version": browser.version["product"]},
            )
            browser.root.on_close(lambda: self._died(pooled))
            if not browser.alive:
                self._died(pooled)
            if pooled not in self.browsers:
                self._close(browser)
        elif pooled in self.browsers:
            self._remove(pooled)
            if isinstance(error := pooled.starting.exception(), BrowserUnavailable) and not isinstance(
                error, _LaunchPaused
            ):
                self._backoff.fail(error.message)
                logger.error("browser did not start", extra={"reason": error.message})

    def _died(self, pooled: PooledBrowser) -> None:
        if pooled in self.browsers and pooled.browser:
            telemetry.count_crash("browser_hang" if pooled.browser.is_hung else "browser_crash")
            if not pooled.has_served:
                self._backoff.fail("the browser died before it had served a call. Run `tabyard doctor`.")
            self._remove(pooled)

    async def _prepare(self, pooled: PooledBrowser, with_tab: bool) -> Session:
        # A launch has time limits of its own, and may include a download.
        browser = await asyncio.shield(pooled.starting)
        async with deadline.limit(_PREPARE_TIMEOUT_S):
            context = await browser.new_context(pooled.route or Route(self._dialer))
            session = Session(self._settings, context, self._secret_redactor, self._throttle)
            try:
                if with_tab:
                    tab = await session.open_spare_tab()
                    # If a call has taken the spare meanwhile, its own page warms the process up.
                    if pooled.spare is asyncio.current_task():
                        await warm_up(tab)
            except BaseException:
                session.close()
                raise
            return session

    def _release(self, pooled: PooledBrowser | None, session: Session | None) -> None:
        if pooled:
            pooled.session_count -= 1
            pooled.empty_since = time.monotonic()
            if session:
                pooled.sessions.discard(session)
                pooled.past_loads += session.page_loads
        if session:
            session.close()
        if pooled and pooled.route and pooled in self.browsers:
            self._remove(pooled)

    def _remove(self, pooled: PooledBrowser) -> None:
        self.browsers.remove(pooled)
        if pooled.spare:
            pooled.spare.cancel()
        if pooled.browser:
            self._close(pooled.browser)

    def _close(self, browser: Browser) -> None:
        closing = self._closing.start(browser.close(), inherit_context=True, log_failure=False)
        closing.add_done_callback(_log_failure)


class _LaunchPaused(BrowserUnavailable):
    """The launch was skipped because of the backoff, so it does not count as a further failure."""


def _log_failure(closing: asyncio.Task[None]) -> None:
    if not closing.cancelled() and (error := closing.exception()):
        logger.error("a browser did not close cleanly", extra={"reason": str(error)})


def _result(task: asyncio.Task[_T]) -> _T | None:
    """The task's result, or None if it is unfinished, was cancelled or failed."""
    return task.result() if task.done() and not task.cancelled() and not task.exception() else None
