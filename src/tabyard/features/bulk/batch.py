"""Reads many pages: origins side by side, and each origin at the pace that it allows."""

import asyncio
import dataclasses
import logging
import math
import re
import time
import traceback
from collections import Counter, deque
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from protego import Protego

from tabyard.browser.network.http_fetcher import FetchOptions
from tabyard.browser.network.url_parsing import mask_login
from tabyard.core import hints
from tabyard.core.host_patterns import origin_of
from tabyard.core.quoting import readable
from tabyard.core.settings import MIB
from tabyard.errors import (
    Blocked,
    BrowserUnavailable,
    NavigationFailed,
    RateLimited,
    TabyardError,
    Timeout,
    TooManySessions,
)
from tabyard.features.bulk.direct_requests import DirectRequests, RedirectChain
from tabyard.features.bulk.reader_sessions import ReaderSessions
from tabyard.features.bulk.robots_and_delays import OriginBusy, OriginState, site_of
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.site_results import Reading

_ORIGINS_AT_ONCE = 64
_MOST_TRIES = 3
_LONGEST_WAIT_S = 120
# RFC 9309 asks for at least the first 500 KiB.
_ROBOTS = FetchOptions("text/plain, */*;q=0.5", MIB // 2)
_MARKDOWN = FetchOptions(
    "text/markdown, text/html;q=0.9, */*;q=0.8", 8 * MIB, lambda kind: kind in ("text/markdown", "text/x-markdown")
)
_FROM_SITE = "The site's own Markdown, which may hold text that the page hides."
_HEADING = re.compile(r"^# +(.+)", re.MULTILINE)

logger = logging.getLogger(__name__)


def failed(url: str, error: TabyardError) -> Reading:
    return Reading(url=mask_login(url), error=error.code, message=readable(error.message))


class Batch:
    def __init__(
        self, call: ToolCall, session: str, tell: Callable[[str, Reading], None], ends: float = math.inf
    ) -> None:
        """`tell` is called once for each URL, by the monotonic time `ends`. What it raises ends the batch."""
        self._call, self._tell, self._ends = call, tell, ends
        self._account = call.account
        self._readers, self._direct = ReaderSessions(call, session), DirectRequests(call)
        self._open_origins = asyncio.Semaphore(_ORIGINS_AT_ONCE)
        self._unread: set[str] = set()
        self._tries = Counter[str]()
        self._has_used_browser = False
        # Why no page can be loaded. Each further one would only wait for the same answer.
        self._obstacle: TabyardError | None = None

    async def read(self, urls: Iterable[str]) -> None:
        """They are distinct results of `page_address`."""
        by_origin: dict[str, list[str]] = {}
        for url in urls:
            self._unread.add(url)
            by_origin.setdefault(origin_of(url), []).append(url)
        try:
            async with asyncio.timeout(self._time_left()), asyncio.TaskGroup() as origins:
                for origin, own in by_origin.items():
                    await self._open_origins.acquire()
                    task = origins.create_task(self._read_origin(self._site(origin), own))
                    task.add_done_callback(lambda _: self._open_origins.release())
        except TimeoutError:
            for url in list(self._unread):
                cause = "it was still loading" if self._tries[url] else "its turn had not come"
                self._fail(url, Timeout(f"{cause} when the call's time ran out. Ask for it again."))
        except ExceptionGroup as group:
            raise _first_in(group) from None
        finally:
            self._readers.close()
            self._direct.close()

    async def _read_origin(self, site: OriginState, urls: list[str]) -> None:
        queue = deque[str]()
        try:
            await self._learn_rules(site)
        except Exception as error:  # noqa: BLE001 (one odd site must not end the batch)
            for url in urls:
                self._fail(url, error)
            return
        for url in urls:
            try:
                site.refuse_if_forbidden(url)
                queue.append(url)
            except Exception as error:  # noqa: BLE001
                self._fail(url, error)
        async with asyncio.TaskGroup() as lanes:
            for _ in range(min(len(queue), len(self._readers))):
                lanes.create_task(self._work_through(site, queue))

    async def _work_through(self, site: OriginState, queue: deque[str]) -> None:
        """No reader is held while a site rests, so a slow site does not hold up the others."""
        while queue:
            try:
                if self._obstacle:
                    raise self._obstacle
                await site.until_free(self._latest_start, lambda: queue)
            except TabyardError as error:
                while queue:
                    self._fail(queue.popleft(), error)
                return
            async with self._readers.take() as reader:
                if queue and site.is_free and not self._obstacle:
                    with site.turn():
                        await self._try_next(site, queue, reader)

    async def _try_next(self, site: OriginState, queue: deque[str], reader: str) -> None:
        url = queue.popleft()
        try:
            await self._admit()
            self._tries[url] += 1
            reading = await self._own_markdown(site, url) or await self._load(site, url, reader)
        except Exception as error:  # noqa: BLE001 (one odd page must not end the batch)
            is_worth_retrying = isinstance(error, OriginBusy) and self._tries[url] < _MOST_TRIES
            if is_worth_retrying or (isinstance(error, TooManySessions) and self._readers.give_up(reader)):
                queue.appendleft(url)
                return
            if isinstance(error, TooManySessions | BrowserUnavailable) and not self._has_used_browser:
                self._obstacle = error
            self._fail(url, error)
        else:
            self._finish(url, reading)

    async def _admit(self) -> None:
        """Each page costs a call. The caller's rate limit sets the pace, where it would refuse a call."""
        while True:
            try:
                return self._account.admit_call()
            except RateLimited as error:
                if time.monotonic() + (pause := error.retry_after or 1) > self._latest_start():
                    raise
                await asyncio.sleep(pause)

    async def _load(self, site: OriginState, url: str, reader: str) -> Reading:
        # A page that never answers must leave time for those that wait for its reader.
        is_pressed = self._ends < math.inf and len(self._unread) > len(self._readers)
        seconds = self._call.settings.timeout / 2 if is_pressed else None
        try:
            async with asyncio.timeout(seconds):
                reading = await self._readers.read(reader, url, site)
        except TimeoutError:
            raise Timeout(f"it did not load in {seconds:g} s, and others were waiting. Ask for it alone.") from None
        self._has_used_browser = True
        if reading.final_url and reading.final_url != url and reading.final_url.startswith("http"):
            await self._check_redirect(reading.final_url)
        return reading

    async def _own_markdown(self, site: OriginState, url: str) -> Reading | None:
        # Only a browser would send these credentials, or follow this route.
        parts = urlsplit(url)
        if parts.username or parts.fragment or self._account.belongings.client_for(site.origin):
            return None
        # Until a site has shown that it has Markdown, one page at a time finds out.
        async with site.trying_markdown:
            if site.markdown_lead == 0:
                return await self._ask_for_markdown(site, url)
        return await self._ask_for_markdown(site, url) if site.markdown_lead > 0 else None

    async def _ask_for_markdown(self, site: OriginState, url: str) -> Reading | None:
        try:
            answer = await self._direct.get(url, _MARKDOWN, check_redirect=self._check_redirect)
        except NavigationFailed:
            # Some sites hang up on whatever is not a browser.
            site.markdown_lead -= 1
            return None
        # Others answer it with 429 for ever, so a page is put off only once for that.
        if self._tries[url] == 1 or site.markdown_lead > 0:
            site.back_off_if_busy(answer.status, answer.retry_after)
        if not (content := readable(answer.text or "")).strip() or answer.is_cut:
            site.markdown_lead -= 1
            return None
        site.markdown_lead += 1
        heading = _HEADING.search(content)
        return Reading(
            url=url,
            final_url=answer.url,
            status=answer.status,
            title=heading[1].strip()[:300] if heading else "",
            content=content,
            source="markdown",
            warnings=[_FROM_SITE],
        )

    async def _check_redirect(self, url: str, trail: RedirectChain | None = None) -> None:
        site = self._site(origin_of(url))
        await self._learn_rules(site, trail)
        try:
            site.refuse_if_forbidden(url)
        except Blocked as error:
            raise Blocked(f"it redirects, and {error.message}") from None

    async def _learn_rules(self, site: OriginState, trail: RedirectChain | None = None) -> None:
        async with site.learning_rules:
            tries = 0
            while self._call.settings.robots and site.rules is None:
                tries += 1
                await site.until_free(self._latest_start)
                try:
                    site.rules = await self._fetch_rules(site, trail)
                except OriginBusy:
                    if tries == _MOST_TRIES:
                        raise

    async def _fetch_rules(self, site: OriginState, trail: RedirectChain | None) -> Protego:
        """As RFC 9309 has it, a missing file allows everything, and one that cannot be reached nothing."""
        answer = await self._direct.get(f"{site.origin}/robots.txt", _ROBOTS, trail)
        site.back_off_if_busy(answer.status, answer.retry_after)
        if answer.status >= 500:
            raise Blocked(
                f"the robots.txt of {site.origin} answered with status {answer.status}, "
                "which forbids reading the site in bulk. Try again later."
            )
        text = answer.text or ""
        return await asyncio.to_thread(Protego.parse, text.rpartition("\n")[0] if answer.is_cut else text)

    def _site(self, origin: str) -> OriginState:
        return site_of(self._account, origin, self._call.settings)

    def _time_left(self) -> float | None:
        return None if self._ends == math.inf else self._ends - time.monotonic()

    def _latest_start(self) -> float:
        return min(self._ends, time.monotonic() + _LONGEST_WAIT_S)

    def _fail(self, url: str, error: Exception) -> None:
        if not isinstance(error, TabyardError):
            trace = self._account.redactor.clean("".join(traceback.format_exception(error)))
            logger.error("a page of a batch failed", extra={"traceback": trace})
            error = TabyardError(
                f"reading it failed with {error!r:.200}. Use {hints.OPEN_PAGE}, and please report this."
            )
        self._finish(url, failed(url, error))

    def _finish(self, url: str, reading: Reading) -> None:
        self._unread.remove(url)
        shown = dataclasses.replace(reading, url=mask_login(reading.url), title=readable(reading.title))
        self._tell(url, self._account.redactor.clean(shown))


def _first_in(error: Exception) -> Exception:
    return _first_in(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
