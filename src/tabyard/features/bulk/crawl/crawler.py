"""Follows links, breadth first, and gives each level of pages to the bulk reader.

A crawl resumes by starting again: a page that the store already has gives its links without being loaded.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from urllib.parse import urlsplit

from tabyard.browser.network.url_parsing import split_login
from tabyard.core.host_patterns import origin_of
from tabyard.core.redaction.redactor import MASK
from tabyard.errors import Blocked, BrowserUnavailable, OverBudget, RateLimited, TabyardError, TooManySessions
from tabyard.features.bulk.batch import BatchTimeout, BulkReader
from tabyard.features.bulk.crawl.link_kinds import has_command, is_file
from tabyard.features.bulk.crawl.pages import CrawledPage, PageStore, Skipped, crawled_page, is_nearly_same
from tabyard.features.bulk.crawl.plan import CrawlPlan, CrawlScope
from tabyard.features.bulk.crawl.report import CrawlReport
from tabyard.features.bulk.crawl.sitemaps import SitemapReader
from tabyard.features.bulk.page_content import ReadOptions, Visit
from tabyard.features.bulk.reader_sessions import NotAPage
from tabyard.features.bulk.robots_and_delays import ForbiddenByRobots, OriginBusy
from tabyard.features.bulk.url_normalization import normalize_escapes, normalize_link
from tabyard.runtime.dispatch.dispatcher import ToolCall

_BATCH_SIZE = 100
# Duplicates and errors do not count as pages, and a site can have endless numbers of them.
_MAX_LOADS_PER_PAGE = 5
_MASK_IN_URL = normalize_escapes(MASK)
_SIGN_IN_MESSAGE = "it leads to a sign-in form. Crawl with a saved login, or save the login again if it has expired."


class Crawler:
    """One run of a crawl."""

    def __init__(
        self,
        call: ToolCall,
        session: str,
        plan: CrawlPlan,
        options: ReadOptions,
        store: PageStore,
        on_page: Callable[[CrawledPage, int, int], None] = lambda *_: None,
        ends_at: float = math.inf,
    ) -> None:
        """`on_page` gets each page that was loaded, how many URLs are done, and how many there are so far."""
        self._call, self._plan, self._store, self._on_page, self._ends_at = call, plan, store, on_page, ends_at
        self._saved_login = options.login
        # Each origin's `user:password`, as a start URL gave it.
        self._url_logins = {origin_of(url): login for url in plan.starts if (login := split_login(url)[1])}
        options = replace(options, finds_links=True)
        self._reader = BulkReader(call, session, options, self._take_visit, ends_at, self._is_wanted)
        self._scope = CrawlScope(plan)
        self._report = CrawlReport()
        # Every URL in scope that was found, in that order, with its distance from a start page.
        self.depths = dict.fromkeys(map(normalize_link, plan.starts), 0)
        # Those that still have to be loaded. The dictionary is an ordered set.
        self._waiting = dict.fromkeys(self.depths)
        self._out_of_scope: set[str] = set()
        self._done = 0
        # The address of the saved page, by each URL that is known to give it, and by its fingerprint.
        self._saved: dict[str, str] = {}
        self._fingerprints: dict[str, str] = {}
        self._start_pages: list[CrawledPage] = []
        # Pages that name a canonical page that has not been loaded yet, and so cannot be compared with it.
        self._undecided: list[CrawledPage] = []

    async def run(self) -> CrawlReport:
        with closing(self._reader):
            await self._read_level(0)
            # The scope depends on where the start pages led.
            for page in self._start_pages:
                self._follow_links(page)
            if self._start_pages and self._plan.max_depth != 0:
                await self._read_sitemaps()
            while self._waiting:
                await self._read_level(min(self.depths[url] for url in self._waiting))
        report = self._report
        report.folders = self._call.account.redactor.redact(self._scope.folders) if self._start_pages else []
        report.out_of_scope = len(self._out_of_scope - self._saved.keys() - self.depths.keys())
        return report

    async def _read_level(self, depth: int) -> None:
        level = deque(url for url in self._waiting if self.depths[url] == depth)
        self._take_from_earlier_run(level)
        while level:
            size = min(self._room(), _BATCH_SIZE) if depth else len(level)
            if size <= 0:
                for url in level:
                    self._skip_if_waiting(url, Skipped.STOPPED if self._report.stopped_by else Skipped.PAGE_LIMIT)
                return
            await self._load(level.popleft() for _ in range(min(size, len(level))))
            await self._decide_on_canonicals()

    def _take_from_earlier_run(self, urls: Iterable[str]) -> None:
        for url in urls:
            if url in self._waiting and (page := self._store.from_earlier_run(url)):
                del self._waiting[url]
                self._count(replace(page, depth=self.depths[url]), is_earlier=True)

    def _room(self) -> int:
        """How many more URLs may be loaded at once without passing a limit."""
        if time.monotonic() >= self._ends_at and not self._report.stopped_by:
            self._report.stopped_by = "the call's time ran out."
        if self._report.stopped_by:
            return 0
        most = self._plan.max_pages
        return min(most - self._report.saved, most * _MAX_LOADS_PER_PAGE - self._done)

    async def _load(self, urls: Iterable[str]) -> None:
        await self._reader.read([self._with_login(url) for url in urls if url in self._waiting])

    async def _decide_on_canonicals(self) -> None:
        """Loads the canonical pages that others have named, and then keeps those others that differ from theirs."""
        while self._undecided:
            pages, self._undecided = self._undecided, []
            canonicals = list(dict.fromkeys(page.canonical for page in pages))
            self._take_from_earlier_run(canonicals)
            await self._load(canonicals[: max(self._room(), 0)])
            for page in pages:
                self._keep(page)

    async def _read_sitemaps(self) -> None:
        sitemaps = SitemapReader(self._reader, self._scope)
        try:
            async with asyncio.timeout(None if self._ends_at == math.inf else self._ends_at - time.monotonic()):
                for url in self._plan.sitemaps:
                    await sitemaps.read([url], named_by=url)
                for folder in self._scope.folders if self._plan.finds_sitemaps else ():
                    await sitemaps.discover(folder)
        except TimeoutError:
            sitemaps.problems.append("The call's time ran out while the sitemaps were read.")
        self._report.sitemap_problems = self._call.account.redactor.redact(sitemaps.problems)
        for url in sitemaps.pages:
            self._add(url, 1)

    def _take_visit(self, loaded_url: str, visit: Visit) -> None:
        url = split_login(loaded_url)[0]
        if url not in self._waiting:
            # While it loaded, another URL gave its page, or a link showed it to be an action.
            return
        depth = self.depths[url]
        if visit.error and _stops_crawl(visit.error):
            self._report.stopped_by = visit.reading.message or ""
            if depth:
                self._skip_if_waiting(url, Skipped.STOPPED)
                return
        del self._waiting[url]
        page = crawled_page(url, depth, visit, self._is_logged_in(url))
        if depth and isinstance(visit.error, ForbiddenByRobots):
            page.skipped = Skipped.ROBOTS
        elif depth and isinstance(visit.error, NotAPage):
            page.skipped = Skipped.FILE
        elif self._is_sign_in_form(page):
            reading = replace(page.reading, content="", error=Blocked.code, message=_SIGN_IN_MESSAGE)
            page = CrawledPage(url=url, depth=depth, reading=reading)
        elif depth and page.address not in self._scope and page.address not in self._saved and page.address != url:
            page = CrawledPage(url=url, depth=depth, reading=page.reading, skipped=Skipped.REDIRECT)
        elif depth and page.is_saved and page.canonical not in ("", url, page.address):
            self._add_canonical(page)
            if page.canonical in self._waiting:
                self._undecided.append(page)
                return
        self._keep(page)

    def _is_sign_in_form(self, page: CrawledPage) -> bool:
        """Whether a sign-in form came in place of the page. Otherwise a whole site could pass for its duplicates."""
        if not page.asks_for_password:
            return False
        has_moved = urlsplit(page.address).path.rstrip("/") != urlsplit(page.url).path.rstrip("/")
        return has_moved or bool(self._saved_login and (not page.depth or page.fingerprint in self._fingerprints))

    def _keep(self, page: CrawledPage) -> None:
        """Stores a page that was loaded, as a duplicate if it is one."""
        if page.is_saved:
            page.duplicate_of = self._original_of(page)
            if page.duplicate_of:
                page.skipped = Skipped.DUPLICATE
            elif page.depth and self._report.saved >= self._plan.max_pages:
                self._report.skipped[page.url] = Skipped.PAGE_LIMIT
                return
        self._store.add_page(page)
        self._count(page, is_earlier=False)
        left = min(len(self._waiting), max(self._plan.max_pages - self._report.saved, 0)) + len(self._undecided)
        self._on_page(page, self._done, self._done + left)

    def _original_of(self, page: CrawledPage) -> str | None:
        if original := self._saved.get(page.address) or self._fingerprints.get(page.fingerprint):
            return original
        # Many sites name their first page as the canonical one of all later pages, so the claim is checked.
        canonical = self._saved.get(page.canonical)
        return canonical if canonical and is_nearly_same(page.reading.content, self._store.text_of(canonical)) else None

    def _count(self, page: CrawledPage, is_earlier: bool) -> None:
        """Enters a stored page in the report, and follows its links."""
        report = self._report
        if page.is_saved and page.address in self._saved:
            # An earlier run's page, which was found under both its URL and its address.
            return
        self._done += 1
        if page.skipped:
            report.skipped[page.url] = page.skipped
        elif page.reading.error:
            report.failed += 1
        else:
            report.saved += 1
            if is_earlier:
                report.already_saved += 1
            if page.reading.warnings:
                report.with_warnings += 1
            self._saved[page.url] = self._saved[page.address] = self._fingerprints[page.fingerprint] = page.address
            # Each start page gets a result of its own.
            if self.depths.get(page.address):
                self._waiting.pop(page.address, None)
                report.skipped.pop(page.address, None)
        if page.depth:
            self._follow_links(page)
        elif page.is_saved or page.links:
            self._scope.add_start(page.url, page.address, page.links)
            self._start_pages.append(page)

    def _follow_links(self, page: CrawledPage) -> None:
        for url in map(self._scope.with_https, page.actions):
            self._add(url, page.depth + 1)
            self._skip_if_waiting(url, Skipped.ACTION)
        for url in map(self._scope.with_https, page.links):
            self._add(url, page.depth + 1)
        self._add_canonical(page)

    def _add_canonical(self, page: CrawledPage) -> None:
        if page.canonical in self._scope:
            self._add(page.canonical, max(page.depth, 1))

    def _add(self, url: str, depth: int) -> None:
        if url in self.depths or url in self._saved or url in self._out_of_scope:
            return
        if url not in self._scope:
            self._out_of_scope.add(url)
            return
        self.depths[url] = depth
        if reason := self._reason_to_skip(url, depth):
            self._report.skipped[url] = reason
        else:
            self._waiting[url] = None

    def _reason_to_skip(self, url: str, depth: int) -> Skipped | None:
        if is_file(url):
            return Skipped.FILE
        if self._is_logged_in(url) and has_command(self._scope.below_folder(url)):
            return Skipped.ACTION
        if _MASK_IN_URL in url or self._call.account.redactor.redact(url) != url:
            return Skipped.SECRET
        if self._plan.max_depth is not None and depth > self._plan.max_depth:
            return Skipped.DEPTH_LIMIT
        return None

    def _skip_if_waiting(self, url: str, reason: Skipped) -> None:
        if url in self._waiting:
            del self._waiting[url]
            self._report.skipped[url] = reason

    def _is_wanted(self, url: str) -> bool:
        return split_login(url)[0] in self._waiting

    def _is_logged_in(self, url: str) -> bool:
        origin = origin_of(url)
        has_token = self._call.account.resources.oauth_client_for(origin)
        return bool(self._saved_login or origin in self._url_logins or has_token)

    def _with_login(self, url: str) -> str:
        login = self._url_logins.get(origin_of(url))
        return url.replace("://", f"://{login}@", 1) if login else url


def _stops_crawl(error: TabyardError) -> bool:
    """Whether each further page would fail in the same way."""
    is_general = isinstance(error, BatchTimeout | RateLimited | OverBudget | BrowserUnavailable | TooManySessions)
    return is_general and not isinstance(error, OriginBusy)
