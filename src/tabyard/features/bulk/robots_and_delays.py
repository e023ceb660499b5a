"""Politeness in bulk reading: each origin's robots.txt rules, crawl delay and Retry-After pauses."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from weakref import WeakKeyDictionary

from protego import Protego

from tabyard.core.settings import Settings
from tabyard.core.signal import Signal
from tabyard.errors import Blocked, RateLimited
from tabyard.runtime.sessions.callers.account import Account

_STATE_TTL_S = 3600
_MAX_ORIGINS = 1000
_MAX_TURN_S = 5
_DEFAULT_PAUSE_S = 2


class OriginBusy(RateLimited):
    """The site answered 429, or 503 with a Retry-After header."""


class ForbiddenByRobots(Blocked):
    """A rule of the site's robots.txt forbids the URL."""


class OriginState:
    """What one caller knows of an origin: its rules, when it may be asked again, and whether it serves Markdown."""

    def __init__(self, origin: str, settings: Settings) -> None:
        self.origin = origin
        self.created_at = time.monotonic()
        self.rules: Protego | None = None
        self.robots_lock = asyncio.Lock()
        self.markdown_probe_lock = asyncio.Lock()
        # Pages that came as Markdown when it was asked for, less those that did not. Below zero it is not asked for.
        self.markdown_score = 0
        self._settings = settings
        self._user_agent = settings.user_agent or "Tabyard"
        self._changed = Signal()
        # The ends of a Retry-After pause, of the delay after the last page, and of the turn of a page that is loading.
        self._paused_until = self._delayed_until = self._busy_until = 0.0

    def refuse_if_forbidden(self, url: str) -> None:
        if self.rules and not self.rules.can_fetch(url, self._user_agent):
            raise ForbiddenByRobots(
                f"the robots.txt of {self.origin} forbids reading it in bulk. Leave it out, or ask the user."
            )

    @property
    def is_free(self) -> bool:
        return time.monotonic() >= self._free_at

    async def wait_until_free(
        self, latest: Callable[[], float], is_needed: Callable[[], object] = lambda: True
    ) -> None:
        """Waits until the origin may be asked again. Raises at once if that is after the monotonic time `latest()`."""
        while is_needed() and not self.is_free:
            if (earliest := max(self._paused_until, self._delayed_until)) > latest():
                raise self._wait_too_long_error(math.ceil(earliest - time.monotonic()))
            expected = self._free_at
            await self._changed.until(lambda: self._free_at != expected or not is_needed(), expected)  # noqa: B023

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Holds the origin while one page loads, though not for long: a stuck page gives way to the next.

        The delay runs from the end of the load, since a browser may be slow to send its request.
        """
        limit = min(_MAX_TURN_S, self._settings.timeout / 4)
        turn_end = self._busy_until = time.monotonic() + limit + self._delay if self._delay else 0
        try:
            yield
        finally:
            self._delayed_until = time.monotonic() + self._delay
            if self._busy_until == turn_end:
                self._busy_until = 0
            self._changed.notify()

    def back_off_if_busy(self, status: int | None, retry_after: str) -> None:
        seconds = _parse_retry_after(retry_after)
        if status == 429 or (status == 503 and seconds is not None):
            seconds = _DEFAULT_PAUSE_S if seconds is None else seconds
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)
            raise OriginBusy(f"{self.origin} answered with status {status}. Retry in {math.ceil(seconds)} s.", seconds)

    @property
    def _free_at(self) -> float:
        return max(self._paused_until, self._delayed_until, self._busy_until)

    @property
    def _delay(self) -> float:
        return max(self._settings.host_delay, (self.rules and self.rules.crawl_delay(self._user_agent)) or 0)

    def _wait_too_long_error(self, seconds: int) -> RateLimited:
        if self._paused_until > self._delayed_until:
            cause = "asked for a pause"
        else:
            source = "--host-delay" if self._delay == self._settings.host_delay else "its Crawl-delay"
            cause = f"gets a page every {self._delay:g} s ({source})"
        return RateLimited(f"not read, since {self.origin} {cause}. Retry in {seconds} s.", seconds)


_states_by_account: WeakKeyDictionary[Account, dict[str, OriginState]] = WeakKeyDictionary()


def origin_state(account: Account, origin: str, settings: Settings) -> OriginState:
    """The caller's state for an origin. Callers share none, so that a delay cannot reveal where another has been."""
    sites = _states_by_account.setdefault(account, {})
    site = sites.pop(origin, None)
    if site is None or (site.is_free and time.monotonic() - site.created_at > _STATE_TTL_S):
        site = OriginState(origin, settings)
    sites[origin] = site
    if len(sites) > _MAX_ORIGINS:
        del sites[next(iter(sites))]
    return site


def _parse_retry_after(retry_after: str) -> float | None:
    """Reads a Retry-After header, which holds seconds or a date."""
    if (text := retry_after.strip()).isdecimal():
        return int(text[:9])
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(text):
            return max(mktime_tz(date) - time.time(), 0)
    return None
