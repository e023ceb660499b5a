"""What a caller's batches know of each origin: its rules, when it may be asked again, and whether it has Markdown."""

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

_KEPT_S = 3600
_MOST_KEPT = 1000
_LONGEST_TURN_S = 5
_USUAL_PAUSE_S = 2


class OriginBusy(RateLimited):
    """The site answered 429 or 503."""


class OriginState:
    def __init__(self, origin: str, settings: Settings) -> None:
        self.origin = origin
        self.born = time.monotonic()
        self.rules: Protego | None = None
        self.learning_rules, self.trying_markdown = asyncio.Lock(), asyncio.Lock()
        # Pages that came as Markdown when it was asked for, less those that did not. Below zero it is not asked for.
        self.markdown_lead = 0
        self._settings = settings
        self._agent = settings.user_agent or "Tabyard"
        self._changed = Signal()
        self._paused_until = self._rested_at = self._busy_until = 0.0

    def refuse_if_forbidden(self, url: str) -> None:
        if self.rules and not self.rules.can_fetch(url, self._agent):
            raise Blocked(f"the robots.txt of {self.origin} forbids reading it in bulk. Leave it out, or ask the user.")

    @property
    def is_free(self) -> bool:
        return time.monotonic() >= self._free_at

    async def until_free(self, latest: Callable[[], float], is_needed: Callable[[], object] = lambda: True) -> None:
        """Raises at once if the site wants to be left alone past the moment `latest()`."""
        while is_needed() and not self.is_free:
            if (earliest := max(self._paused_until, self._rested_at)) > latest():
                raise self._too_long(math.ceil(earliest - time.monotonic()))
            expected = self._free_at
            await self._changed.until(lambda: self._free_at != expected or not is_needed(), expected)  # noqa: B023

    @contextmanager
    def turn(self) -> Iterator[None]:
        """The delay runs from a page's end, since a browser may be slow to send it. A stuck page gives way."""
        longest = min(_LONGEST_TURN_S, self._settings.timeout / 4)
        own = self._busy_until = time.monotonic() + longest + self._delay if self._delay else 0
        try:
            yield
        finally:
            self._rested_at = time.monotonic() + self._delay
            if self._busy_until == own:
                self._busy_until = 0
            self._changed.notify()

    def back_off_if_busy(self, status: int | None, retry_after: str) -> None:
        seconds = _seconds_in(retry_after)
        if status == 429 or (status == 503 and seconds is not None):
            seconds = _USUAL_PAUSE_S if seconds is None else seconds
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)
            raise OriginBusy(f"{self.origin} answered with status {status}. Retry in {math.ceil(seconds)} s.", seconds)

    @property
    def _free_at(self) -> float:
        return max(self._paused_until, self._rested_at, self._busy_until)

    @property
    def _delay(self) -> float:
        return max(self._settings.host_delay, (self.rules and self.rules.crawl_delay(self._agent)) or 0)

    def _too_long(self, seconds: int) -> RateLimited:
        if self._paused_until > self._rested_at:
            cause = "asked for a pause"
        else:
            source = "--host-delay" if self._delay == self._settings.host_delay else "its Crawl-delay"
            cause = f"gets a page every {self._delay:g} s ({source})"
        return RateLimited(f"not read, since {self.origin} {cause}. Retry in {seconds} s.", seconds)


_known: WeakKeyDictionary[Account, dict[str, OriginState]] = WeakKeyDictionary()


def site_of(account: Account, origin: str, settings: Settings) -> OriginState:
    """Each caller has its own, so that none can learn from a delay where another has been."""
    sites = _known.setdefault(account, {})
    site = sites.pop(origin, None)
    if site is None or (site.is_free and time.monotonic() - site.born > _KEPT_S):
        site = OriginState(origin, settings)
    sites[origin] = site
    if len(sites) > _MOST_KEPT:
        del sites[next(iter(sites))]
    return site


def _seconds_in(retry_after: str) -> float | None:
    """The header holds seconds or a date."""
    if (text := retry_after.strip()).isdecimal():
        return int(text[:9])
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(text):
            return max(mktime_tz(date) - time.time(), 0)
    return None
