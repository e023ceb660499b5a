"""The browsers, and the sessions on them. Placing a session awaits nothing, so no call waits for another's."""

import asyncio
import contextvars
import logging
import time
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from tabyard.browser.engines.base import Engine
from tabyard.browser.engines.browser import Browser
from tabyard.browser.network.dialer import Dialer
from tabyard.browser.network.egress_proxy import Route
from tabyard.core import deadline, telemetry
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

_OLDEST_BROWSER_S = 6 * 3600
_EMPTY_KEPT_S = 10
_PREPARING_S = 60
_LONGEST_SPARE_DELAY_S = 2
_LONGEST_LAUNCH_PAUSE_S = 2
_MOST_UNASKED_FAILURES = 3

logger = logging.getLogger(__name__)


class PooledBrowser:
    """One browser process. From its first session on it belongs to that caller, and to no other ever."""

    def __init__(self, settings: Settings, starting: asyncio.Task[Browser], route: Route | None) -> None:
        # Of its only session, if it ends with that.
        self.route = route
        self.starting = starting
        self.caller: str | None = None
        self.sessions: set[Session] = set()
        # Sessions that are on their way here count too.
        self.places = 0
        self.spare: asyncio.Task[Session] | None = None
        # Until then, the next spare waits for a pause between calls, whose CPU it would take.
        self.spare_due = 0.0
        self.memory = 0
        self.past_loads = 0
        self.has_served = False
        self.empty_since = self._born = time.monotonic()
        self._settings = settings

    @property
    def browser(self) -> Browser | None:
        return _result(self.starting)

    @property
    def has_spare(self) -> bool:
        return bool(self.spare and _result(self.spare))

    @property
    def is_worn(self) -> bool:
        loads = self.past_loads + sum(session.loads for session in self.sessions)
        return loads >= self._settings.browser_pages or time.monotonic() - self._born > _OLDEST_BROWSER_S

    @property
    def has_room(self) -> bool:
        # An unused browser takes a session however low the limit, or no browser ever would.
        is_full = self.caller is not None and self.memory >= self._settings.browser_memory * MIB
        is_spent = self.route is not None and self.caller is not None
        return self.places < self._settings.browser_sessions and not is_full and not self.is_worn and not is_spent


class BrowserPool:
    def __init__(self, settings: Settings, engine: Engine, configured: Redactor) -> None:
        self.hosts: list[PooledBrowser] = []
        self._settings = settings
        self._engine = engine
        self._keeps_warm = settings.warm and engine.may_wait_warm and not settings.profile
        self._dialler = Dialer(settings)
        self._configured = configured
        self._tasks: set[asyncio.Task[Any]] = set()
        self._closing: set[asyncio.Task[None]] = set()
        self._backoff = Backoff()
        self._throttle = StartupThrottle()
        self._last_caller: str | None = None
        self._has_many_callers = self._has_started = False
        self._last_used = time.monotonic()

    @property
    def is_sound(self) -> bool:
        """Whether a call would find a browser, or could start one."""
        has_started = self._has_started or not self._keeps_warm
        return any(host.browser for host in self.hosts) or (has_started and not self._backoff.failures)

    @property
    def has_only_failed(self) -> bool:
        return not self._has_started and self._backoff.failures > 0

    async def take(self, caller: str, profile: str | None) -> Session:
        """A session with a lasting profile has a browser to itself."""
        self._has_many_callers |= self._last_caller not in (None, caller)
        self._last_caller = caller
        host = self._host_with_profile(caller, profile) if profile else self._host_for(caller)
        host.caller, host.places = caller, host.places + 1
        if preparing := host.spare:
            host.spare, host.spare_due = None, time.monotonic() + _LONGEST_SPARE_DELAY_S
        if not preparing or (preparing.done() and not _result(preparing)):
            preparing = self._spawn(self._prepare(host, with_tab=False))
        try:
            async with deadline.waiting_for("the browser to start", "Run `tabyard doctor`."):
                session = await asyncio.shield(preparing)
        except BaseException:
            preparing.add_done_callback(lambda done: self._vacate(host, _result(done)))
            raise
        host.sessions.add(session)
        return session

    def give_back(self, session: Session) -> None:
        host = next((host for host in self.hosts if session in host.sessions), None)
        self._vacate(host, session)

    def note_success(self, session: Session) -> None:
        self._backoff.reset()
        for host in self.hosts:
            host.has_served |= session in host.sessions

    def tend(self, may_grow: bool, is_calm: bool) -> None:
        """Gets the next session ready, and closes the browsers that nothing needs."""
        now, settings = time.monotonic(), self._settings
        if any(host.places for host in self.hosts):
            self._last_used = now
        is_idle = 0 < settings.pool_idle < now - self._last_used
        for host in self.hosts:
            if host.spare and host.spare.done() and (not (spare := _result(host.spare)) or spare.has_gone_bad()):
                host.spare = None
                self._vacate(None, spare)
                if not spare:
                    self._backoff.fail("no page would start in the browser. Run `tabyard doctor`.")
            elif host.spare and host.spare.done() and host.is_worn:
                self._vacate(None, host.spare.result())
                host.spare = None
        warm = []
        if self._keeps_warm and may_grow and not is_idle and self._backoff.failures < _MOST_UNASKED_FAILURES:
            warm = [self._host_for(caller) for caller in {self._last_caller, *[None] * self._has_many_callers}]
        for host in warm:
            if not host.spare and (is_calm or now >= host.spare_due):
                # With a window, the spare's blank tab would show.
                host.spare = self._spawn(self._prepare(host, with_tab=not settings.headed))
        for host in list(self.hosts):
            is_spare = host in warm or (host.has_room and not is_idle and now - host.empty_since < _EMPTY_KEPT_S)
            if not host.places and not is_spare and host.starting.done():
                self._remove(host)

    async def close(self) -> None:
        for host in list(self.hosts):
            self._remove(host)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.gather(*self._closing, return_exceptions=True)
        self._dialler.close()

    def _host_for(self, caller: str | None) -> PooledBrowser:
        """The caller's fullest browser with room, so that the others empty; else an unused one; else a new one."""
        usable = [host for host in self.hosts if host.caller in (caller, None) and host.has_room]
        if usable:
            return max(usable, key=lambda host: (host.caller is not None, host.spare is not None, host.places))
        return self._start_host(None)

    def _host_with_profile(self, caller: str, name: str) -> PooledBrowser:
        from tabyard.browser.engines.local.persistent_profile import Profile

        return self._start_host(Profile(EncryptedStore(self._settings), caller, name))

    def _start_host(self, profile: "Profile | None") -> PooledBrowser:
        route = Route(self._dialler) if profile or self._engine.is_single_use else None
        host = PooledBrowser(self._settings, self._spawn(self._launch(route, profile)), route)
        host.starting.add_done_callback(lambda _: self._started(host))
        self.hosts.append(host)
        return host

    async def _launch(self, route: Route | None, profile: "Profile | None") -> Browser:
        if (pause := self._backoff.pause) > _LONGEST_LAUNCH_PAUSE_S:
            raise _Paused(f"{self._backoff.cause} It keeps failing; retry in {pause:.0f} s.", round(pause))
        await asyncio.sleep(pause)
        if not profile:
            return await self._engine.launch(route)
        try:
            await asyncio.to_thread(profile.open)
            return await self._engine.launch(route, profile)
        except BaseException:
            profile.release()
            raise

    def _started(self, host: PooledBrowser) -> None:
        if browser := host.browser:
            self._has_started = True
            logger.info(
                "browser started",
                extra={"engine": browser.engine, "sandbox": browser.tier, "version": browser.version["product"]},
            )
            browser.root.on_close(lambda: self._died(host))
            if not browser.alive:
                self._died(host)
            if host not in self.hosts:
                self._close(browser)
        elif host in self.hosts:
            self._remove(host)
            if isinstance(error := host.starting.exception(), BrowserUnavailable) and not isinstance(error, _Paused):
                self._backoff.fail(error.message)
                logger.error("browser did not start", extra={"reason": error.message})

    def _died(self, host: PooledBrowser) -> None:
        if host in self.hosts and host.browser:
            telemetry.count_crash("browser_hang" if host.browser.is_hung else "browser_crash")
            if not host.has_served:
                self._backoff.fail("the browser died before it had served a call. Run `tabyard doctor`.")
            self._remove(host)

    async def _prepare(self, host: PooledBrowser, with_tab: bool) -> Session:
        async with deadline.limit(_PREPARING_S):
            browser = await asyncio.shield(host.starting)
            context = await browser.new_context(host.route or Route(self._dialler))
            session = Session(self._settings, context, self._configured, self._throttle)
            try:
                if with_tab:
                    await session.prepare_tab()
            except BaseException:
                session.close()
                raise
            return session

    def _vacate(self, host: PooledBrowser | None, session: Session | None) -> None:
        if host:
            host.places, host.empty_since = host.places - 1, time.monotonic()
            if session:
                host.sessions.discard(session)
                host.past_loads += session.loads
        if session:
            session.close()
        if host and host.route and host in self.hosts:
            self._remove(host)

    def _remove(self, host: PooledBrowser) -> None:
        self.hosts.remove(host)
        if host.spare:
            host.spare.cancel()
        if host.browser:
            self._close(host.browser)

    def _close(self, browser: Browser) -> None:
        closing = asyncio.create_task(browser.close())
        self._closing.add(closing)
        closing.add_done_callback(self._closing.discard)
        closing.add_done_callback(_log_failure)

    def _spawn(self, work: Coroutine[Any, Any, _T]) -> asyncio.Task[_T]:
        """Outside the call that asked for it, whose deadline and trace must not follow."""
        task = asyncio.create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(_result)
        return task


class _Paused(BrowserUnavailable):
    """No start was tried, so it is no further failure."""


def _log_failure(closing: asyncio.Task[None]) -> None:
    if not closing.cancelled() and (error := closing.exception()):
        logger.error("a browser did not close cleanly", extra={"reason": str(error)})


def _result(task: asyncio.Task[_T]) -> _T | None:
    return task.result() if task.done() and not task.cancelled() and not task.exception() else None
