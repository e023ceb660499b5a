"""A page as a crawl knows it, and the stores that keep such pages."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from rapidfuzz import fuzz

from tabyard.browser.page.links import DocumentLinks
from tabyard.errors import TabyardError
from tabyard.features.bulk.crawl.link_kinds import is_command
from tabyard.features.bulk.page_content import Visit
from tabyard.features.bulk.url_normalization import normalize_link
from tabyard.site_results import Reading

_SAME_WORDS_PERCENT = 95
_LINK_ADDRESS = re.compile(r"\]\(\S*\)")


class Skipped(StrEnum):
    """Why a URL in scope has neither a page nor an error."""

    DUPLICATE = "duplicate"
    FILE = "file"
    ROBOTS = "robots"
    ACTION = "action"
    REDIRECT = "redirect"
    SECRET = "secret"
    DEPTH_LIMIT = "depth_limit"
    PAGE_LIMIT = "page_limit"
    STOPPED = "stopped"


@dataclass(kw_only=True)
class CrawledPage:
    """What became of one URL. All its URLs are as `normalize_link` gives them."""

    url: str
    depth: int
    reading: Reading
    # The URL after redirects.
    address: str = ""
    canonical: str = ""
    # A hash of the title and the text.
    fingerprint: str = ""
    links: list[str] = field(default_factory=list)
    # The links that are not to be followed, since they may change something.
    actions: list[str] = field(default_factory=list)
    asks_for_password: bool = False
    skipped: Skipped | None = None
    # The address of the saved page that this one repeats.
    duplicate_of: str | None = None

    @property
    def is_saved(self) -> bool:
        return not self.skipped and not self.reading.error


def crawled_page(url: str, depth: int, visit: Visit, is_logged_in: bool) -> CrawledPage:
    reading, found = visit.reading, visit.links or DocumentLinks()
    page = CrawledPage(url=url, depth=depth, reading=reading, asks_for_password=found.asks_for_password)
    page.address = _web_address(reading.final_url or "") or url
    page.canonical = _web_address(found.canonical)
    # Links to places in the page hold its address, which differs between a page and its duplicate.
    text = reading.content.replace(f"{(reading.final_url or url).partition('#')[0]}#", "#")
    page.fingerprint = hashlib.sha256(f"{reading.title}\n{text}".encode(errors="replace")).hexdigest()
    for link in found.links:
        if address := _web_address(link.url):
            is_risky = is_logged_in and (link.is_nofollow or any(map(is_command, link.labels)))
            (page.actions if link.is_action or is_risky else page.links).append(address)
    return page


def _web_address(link: str) -> str:
    """The normalized link, or nothing if a browser could not load it."""
    with suppress(TabyardError):
        return normalize_link(link)
    return ""


def is_nearly_same(markdown: str, other: str) -> bool:
    words, other_words = (_LINK_ADDRESS.sub("]", text).split() for text in (markdown, other))
    return bool(fuzz.ratio(words, other_words, score_cutoff=_SAME_WORDS_PERCENT))


class PageStore(Protocol):
    """Where a crawl puts its pages."""

    def add_page(self, page: CrawledPage) -> None: ...

    def from_earlier_run(self, url: str) -> CrawledPage | None:
        """The page that was loaded from this URL, or saved under it, if it need not be loaded again."""

    def text_of(self, address: str) -> str:
        """The Markdown of a saved page."""


class PagesInMemory:
    """The store of a crawl that lasts for one call."""

    def __init__(self) -> None:
        self.pages: dict[str, CrawledPage] = {}

    def add_page(self, page: CrawledPage) -> None:
        self.pages[page.url] = page

    def from_earlier_run(self, url: str) -> None:
        return None

    def text_of(self, address: str) -> str:
        return next(page.reading.content for page in self.pages.values() if page.is_saved and page.address == address)

    def followed_readings(self) -> list[Reading]:
        """The pages and errors that links led to, the nearest first."""
        followed = [page for page in self.pages.values() if page.depth and not page.skipped]
        return [page.reading for page in sorted(followed, key=lambda page: (page.depth, page.url))]
