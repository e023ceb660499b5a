"""Chooses which of a page's errors and failed requests are worth a line in a reply."""

import math
import re
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from tabyard.browser.page.console_messages import PageError
from tabyard.browser.page.loading.request_log import Request
from tabyard.core.host_patterns import host_and_port, is_loopback, is_same_site

if TYPE_CHECKING:
    from tabyard.browser.page.tab import Tab

_MAX_REMEMBERED = 200
_REPORTED_KINDS = frozenset("Document XHR Fetch EventSource Script Stylesheet Image Font Media".split())
_ICON = re.compile(r"/(favicon|apple-touch-icon)[^/]*$")
_HOST = re.compile(r"https?://([\w.-]+)")
_QUOTED_HOST = re.compile(r"'(?:https?|wss?)://([\w.-]+)")


class _LastReport(NamedTuple):
    """The page on which a reply last named some trouble."""

    url: str
    commits: int
    # It has also happened between two calls on that page, and so by itself.
    is_routine: bool


class PageTrouble:
    """The trouble that a tab's replies have named, so that they do not keep repeating it."""

    def __init__(self, tab: "Tab") -> None:
        self._tab = tab
        self._told: dict[str, _LastReport] = {}

    def take_errors(self) -> list[PageError]:
        """The uncaught errors, and what the browser blocked, since the last reply."""
        began = self._tab.action.started_at or math.inf
        return [
            error
            for error in self._tab.console.take_untold_errors()
            if self._concerns_the_site(error)
            if self._is_news(error.text, is_caused=error.at >= began, is_routine=error.at < began)
        ]

    def take_failed_requests(self) -> list[Request]:
        """The requests that actions sent and that have failed since the last reply, one for each address."""
        tab = self._tab
        began = tab.action.started_at or math.inf
        page_began = tab.loading.request.started_at if tab.loading.request else 0
        failed: dict[str, Request] = {}
        for request in tab.requests.take_failures():
            # The late answer to a write has a notice of its own, and a page that was left no longer matters.
            if request.started_at < began and (request.is_write or request.started_at < page_began):
                continue
            if self._is_the_sites_own(request):
                failed.setdefault(f"{request.method} {request.url.partition('?')[0]} {request.outcome}", request)
        return [request for key, request in failed.items() if self._is_news(key, request.is_caused)]

    @property
    def _has_just_loaded(self) -> bool:
        request = self._tab.loading.request
        return bool(request and request.started_at >= (self._tab.action.started_at or math.inf))

    @property
    def _is_local(self) -> bool:
        loading = self._tab.loading
        return loading.url.startswith("file:") or is_loopback(loading.host or "")

    @property
    def _has_not_started(self) -> bool:
        """Whether the page looks like an app whose script failed, which may have come from another site's CDN."""
        page = self._tab.action.snapshot
        return bool(page and (page.is_main_empty or not any(line.controls() for line in page.lines)))

    def _is_news(self, key: str, is_caused: bool, is_routine: bool = False) -> bool:
        """Trouble is named again only if an action causes it again, or if the same page was loaded again."""
        loading, told = self._tab.loading, self._told.pop(key, None)
        if told is None:
            is_news = True
        elif told.commits == loading.commits:
            is_routine |= told.is_routine
            is_news = is_caused and not is_routine
        elif self._has_just_loaded:
            # Silence after a reload would read as a cure.
            is_news = told.url == loading.url
        else:
            is_news = is_caused
        self._told[key] = _LastReport(loading.url, loading.commits, is_routine and told is not None)
        if len(self._told) > _MAX_REMEMBERED:
            del self._told[next(iter(self._told))]
        return is_news

    def _concerns_the_site(self, error: PageError) -> bool:
        """On public sites, ads and trackers throw, and are blocked, all the time."""
        if self._is_local:
            return True
        if error.source == "exception":
            hosts = [found[1] for script in error.scripts if (found := _HOST.match(script))]
            is_own = not hosts or any(map(self._is_own_host, hosts))
            return is_own or self._follows_input(error.at) or self._has_not_started
        hosts = _QUOTED_HOST.findall(error.text)
        return bool(hosts) and all(map(self._is_own_host, hosts))

    def _follows_input(self, moment: float) -> bool:
        """Whether it was during this action, and the action loaded no page."""
        return moment >= (self._tab.action.started_at or math.inf) and not self._has_just_loaded

    def _is_own_host(self, host: str) -> bool:
        return is_same_site(host, self._tab.loading.host or "")

    def _is_the_sites_own(self, request: Request) -> bool:
        tab = self._tab
        # The view has the status of the page itself.
        if request.kind not in _REPORTED_KINDS or request.is_page_of(tab.id):
            return False
        if _ICON.search(urlsplit(request.url).path):
            return False
        if self._is_own_host(host_and_port(request.url)[0]):
            return True
        if (
            request.is_caused
            and request.kind in ("XHR", "Fetch", "Document")
            and self._follows_input(request.started_at)
        ):
            return True
        # What is left is another site's, which a page also loads for its ads and widgets.
        if request.frame_id not in ("", tab.id):
            return False
        if request.kind in ("XHR", "Fetch"):
            return self._is_local or (request.has_token and request.is_caused)
        return self._is_local and bool(request.block_reason)
