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

from tabyard.browser.network.http_fetcher import FetchOptions, FetchResponse
from tabyard.browser.network.url_parsing import mask_login
from tabyard.core import hints
from tabyard.core.host_patterns import host_and_port, origin_of
from tabyard.core.open_files import open_files_limit
from tabyard.core.settings import MIB
from tabyard.core.untrusted_text import readable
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
from tabyard.features.bulk.page_content import ReadOptions, Visit
from tabyard.features.bulk.reader_sessions import ReaderSessions
from tabyard.features.bulk.robots_and_delays import ForbiddenByRobots, OriginBusy, OriginState, origin_state
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.site_results import Reading

_MAX_CONCURRENT_ORIGINS = 64
# A request for robots.txt takes four open files, and such requests may have a quarter of all.
_OPEN_FILES_PER_ORIGIN = 16
_MAX_TRIES = 3
_MAX_WAIT_S = 120
# RFC 9309 asks for at least the first 500 KiB.
_ROBOTS_OPTIONS = FetchOptions("text/plain, */*;q=0.5", MIB // 2)
_MARKDOWN_OPTIONS = FetchOptions(
    "text/markdown, text/html;q=0.9, */*;q=0.8", 8 * MIB, lambda kind: kind in ("text/markdown", "text/x-markdown")
)
_MARKDOWN_WARNING = "The site's own Markdown, which may hold text that the page hides."
_HEADING = re.compile(r"^# +(.+)", re.MULTILINE)

logger = logging.getLogger(__name__)


class BatchTimeout(Timeout):
    """The batch's time ran out before the page was read."""


def failed_reading(url: str, error: TabyardError) -> Reading:
    return Reading(url=mask_login(url), error=error.code, message=readable(error.message))


class BulkReader:
    """Reads lists of URLs in a few browser sessions, which last until it is closed."""

    def __init__(
        self,
        call: ToolCall,
        session: str,
        options: ReadOptions,
        on_result: Callable[[str, Visit], None],
        ends_at: float = math.inf,
        is_wanted: Callable[[str], bool] = lambda _: True,
    ) -> None:
        """`on_result` is called once for each URL, by the monotonic time `ends_at`. What it raises ends the batch.

        A URL for which `is_wanted` is false when its turn comes is dropped, with no result.
        """
        self._call = call
        self._on_result = on_result
        self._ends_at = ends_at
        self._is_wanted = is_wanted
        # A site's own Markdown may differ from what its page shows, so it is taken only where speed was asked for.
        is_fast = (options.engine or call.settings.engine) in ("auto", "lite")
        self._takes_site_markdown = is_fast and not (options.selector or options.login or options.finds_links)
        self._account = call.account
        self._readers = ReaderSessions(call, session, options)
        self._direct = DirectRequests(call)
        self._origin_limit = asyncio.Semaphore(
            max(min(_MAX_CONCURRENT_ORIGINS, open_files_limit() // _OPEN_FILES_PER_ORIGIN), 1)
        )
        self._unread: set[str] = set()
        self._tries = Counter[str]()
        self._has_used_browser = False
        # Why no page can be loaded. Each further one would only wait for the same answer.
        self._browser_error: TabyardError | None = None

    def close(self) -> None:
        self._readers.close()
        self._direct.close()

    async def read(self, urls: Iterable[str]) -> None:
        """Reads the URLs, which must be normalized and distinct."""
        by_origin: dict[str, list[str]] = {}
        for url in urls:
            self._unread.add(url)
            by_origin.setdefault(origin_of(url), []).append(url)
        time_left = None if self._ends_at == math.inf else self._ends_at - time.monotonic()
        try:
            async with asyncio.timeout(time_left), asyncio.TaskGroup() as origins:
                for origin, its_urls in by_origin.items():
                    await self._origin_limit.acquire()
                    task = origins.create_task(self._read_origin(self._site(origin), its_urls))
                    task.add_done_callback(lambda _: self._origin_limit.release())
        except TimeoutError:
            for url in list(self._unread):
                cause = "it was still loading" if self._tries[url] else "its turn had not come"
                self._fail(url, BatchTimeout(f"{cause} when the call's time ran out. Ask for it again."))
        except ExceptionGroup as group:
            raise _first_exception(group) from None

    async def sitemaps_of(self, origin: str) -> list[str]:
        """The sitemaps that an origin's robots.txt names."""
        site = self._site(origin)
        await self._ensure_robots(site)
        return list(site.rules.sitemaps) if site.rules else []

    async def fetch_file(self, url: str, options: FetchOptions, named_by: str) -> FetchResponse:
        """Fetches a file without a browser, at its origin's pace.

        `named_by` is the URL of the site that named the file. A public site cannot name one on a private host.
        """
        chain = RedirectChain()
        chain.hosts.append(host_and_port(named_by)[0])
        site = self._site(origin_of(url))
        await self._ensure_robots(site, chain)
        site.refuse_if_forbidden(url)
        await site.wait_until_free(self._latest_start)
        await self._wait_for_rate_limit()
        with site.turn():
            response = await self._direct.get(url, options, chain, self._check_redirect)
        site.back_off_if_busy(response.status, response.retry_after)
        return response

    async def _read_origin(self, site: OriginState, urls: list[str]) -> None:
        queue = deque[str]()
        try:
            await self._ensure_robots(site)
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
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(len(queue), len(self._readers))):
                workers.create_task(self._drain_queue(site, queue))

    async def _drain_queue(self, site: OriginState, queue: deque[str]) -> None:
        """Reads an origin's queue. It holds no reader while it waits, so a slow site does not hold up the others."""
        while queue:
            try:
                if self._browser_error:
                    raise self._browser_error
                await site.wait_until_free(self._latest_start, lambda: queue)
            except TabyardError as error:
                while queue:
                    self._fail(queue.popleft(), error)
                return
            async with self._readers.acquire() as reader:
                while queue and not self._is_wanted(queue[0]):
                    self._unread.remove(queue.popleft())
                if queue and site.is_free and not self._browser_error:
                    with site.turn():
                        await self._try_next(site, queue, reader)

    async def _try_next(self, site: OriginState, queue: deque[str], reader: str) -> None:
        url = queue.popleft()
        try:
            await self._wait_for_rate_limit()
            self._tries[url] += 1
            markdown = await self._read_site_markdown(site, url) if self._takes_site_markdown else None
            visit = Visit(markdown) if markdown else await self._read_in_browser(site, url, reader)
        except Exception as error:  # noqa: BLE001 (one odd page must not end the batch)
            is_worth_retrying = isinstance(error, OriginBusy) and self._tries[url] < _MAX_TRIES
            if is_worth_retrying or (isinstance(error, TooManySessions) and self._readers.retire(reader)):
                queue.appendleft(url)
                return
            if isinstance(error, TooManySessions | BrowserUnavailable) and not self._has_used_browser:
                self._browser_error = error
            self._fail(url, error)
        else:
            self._finish(url, visit)

    async def _wait_for_rate_limit(self) -> None:
        """Counts a page as a call against the caller's rate limit. Where that would refuse a call, this waits."""
        while True:
            try:
                return self._account.admit_call()
            except RateLimited as error:
                if time.monotonic() + (pause := error.retry_after or 1) > self._latest_start():
                    raise
                await asyncio.sleep(pause)

    async def _read_in_browser(self, site: OriginState, url: str, reader: str) -> Visit:
        # A page that never answers must leave time for those that wait for its reader.
        are_others_waiting = self._ends_at < math.inf and len(self._unread) > len(self._readers)
        seconds = self._call.settings.timeout / 2 if are_others_waiting else None
        try:
            async with asyncio.timeout(seconds):
                visit = await self._readers.read(reader, url, site)
        except TimeoutError:
            raise Timeout(f"it did not load in {seconds:g} s, and others were waiting. Ask for it alone.") from None
        self._has_used_browser = True
        final_url = visit.reading.final_url
        if final_url and final_url != url and final_url.startswith("http"):
            await self._check_redirect(final_url)
        return visit

    async def _read_site_markdown(self, site: OriginState, url: str) -> Reading | None:
        # Only a browser would send these credentials, or follow an app's route in the fragment.
        parts = urlsplit(url)
        if parts.username or parts.fragment or self._account.resources.oauth_client_for(site.origin):
            return None
        # Until a site has shown that it has Markdown, one page at a time finds out.
        async with site.markdown_probe_lock:
            if site.markdown_score == 0:
                return await self._fetch_markdown(site, url)
        return await self._fetch_markdown(site, url) if site.markdown_score > 0 else None

    async def _fetch_markdown(self, site: OriginState, url: str) -> Reading | None:
        try:
            response = await self._direct.get(url, _MARKDOWN_OPTIONS, check_redirect=self._check_redirect)
        except NavigationFailed:
            # Some sites hang up on whatever is not a browser.
            site.markdown_score -= 1
            return None
        # Some sites always answer 429 to what is not a browser, so a page is put off only once for that.
        if self._tries[url] == 1 or site.markdown_score > 0:
            site.back_off_if_busy(response.status, response.retry_after)
        if not (content := readable(response.text or "")).strip() or response.is_truncated:
            site.markdown_score -= 1
            return None
        site.markdown_score += 1
        heading = _HEADING.search(content)
        return Reading(
            url=url,
            final_url=response.url,
            status=response.status,
            title=heading[1].strip()[:300] if heading else "",
            content=content,
            source="markdown",
            warnings=[_MARKDOWN_WARNING],
        )

    async def _check_redirect(self, url: str, chain: RedirectChain | None = None) -> None:
        site = self._site(origin_of(url))
        await self._ensure_robots(site, chain)
        try:
            site.refuse_if_forbidden(url)
        except ForbiddenByRobots as error:
            raise ForbiddenByRobots(f"it redirects, and {error.message}") from None

    async def _ensure_robots(self, site: OriginState, chain: RedirectChain | None = None) -> None:
        async with site.robots_lock:
            tries = 0
            while self._call.settings.robots and site.rules is None:
                tries += 1
                await site.wait_until_free(self._latest_start)
                try:
                    site.rules = await self._fetch_robots(site, chain)
                except OriginBusy:
                    if tries == _MAX_TRIES:
                        raise

    async def _fetch_robots(self, site: OriginState, chain: RedirectChain | None) -> Protego:
        """Fetches robots.txt. By RFC 9309, a missing file allows everything, and an unreachable one nothing."""
        response = await self._direct.get(f"{site.origin}/robots.txt", _ROBOTS_OPTIONS, chain)
        site.back_off_if_busy(response.status, response.retry_after)
        if response.status >= 500:
            raise Blocked(
                f"the robots.txt of {site.origin} answered with status {response.status}, "
                "which forbids reading the site in bulk. Try again later."
            )
        text = response.text or ""
        return await asyncio.to_thread(Protego.parse, text.rpartition("\n")[0] if response.is_truncated else text)

    def _site(self, origin: str) -> OriginState:
        return origin_state(self._account, origin, self._call.settings)

    def _latest_start(self) -> float:
        return min(self._ends_at, time.monotonic() + _MAX_WAIT_S)

    def _fail(self, url: str, error: Exception) -> None:
        if not isinstance(error, TabyardError):
            trace = self._account.redactor.redact("".join(traceback.format_exception(error)))
            logger.error("a page of a batch failed", extra={"traceback": trace})
            error = TabyardError(
                f"reading it failed with {error!r:.200}. Use {hints.OPEN_PAGE}, and please report this."
            )
        self._finish(url, Visit(Reading(url=url), error=error))

    def _finish(self, url: str, visit: Visit) -> None:
        self._unread.remove(url)
        reading = visit.reading
        if visit.error:
            reading = dataclasses.replace(reading, error=visit.error.code, message=readable(visit.error.message))
        shown = dataclasses.replace(reading, url=mask_login(reading.url), title=readable(reading.title))
        self._on_result(url, visit._replace(reading=self._account.redactor.redact(shown)))


def _first_exception(error: Exception) -> Exception:
    return _first_exception(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
