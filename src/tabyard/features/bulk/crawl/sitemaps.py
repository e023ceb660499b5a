"""Finds a site's pages in its sitemaps: XML sitemaps and their indexes, feeds and plain lists, each perhaps gzipped."""

import asyncio
import gzip
import io
import re
import zlib
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urljoin
from xml.parsers import expat

from tabyard.browser.network.http_fetcher import FetchOptions
from tabyard.core.host_patterns import origin_of
from tabyard.core.settings import MIB
from tabyard.core.untrusted_text import quote
from tabyard.errors import TabyardError
from tabyard.features.bulk.batch import BulkReader
from tabyard.features.bulk.crawl.plan import CrawlScope
from tabyard.features.bulk.robots_and_delays import ForbiddenByRobots
from tabyard.features.bulk.url_normalization import normalize_link

# The size that sitemaps.org allows, once unpacked.
_MAX_BYTES = 50 * MIB
_MAX_SITEMAPS = 1000
_MAX_PAGES = 500_000
_MAX_NESTING = 20
_OPTIONS = FetchOptions("application/xml, text/xml, */*;q=0.5", _MAX_BYTES)
_GZIP_START = b"\x1f\x8b"
_XML_ROOTS = ("urlset", "sitemapindex", "rss", "feed")


class _BadSitemap(Exception):
    """Ends the parsing of a sitemap. Its message completes "The sitemap …"."""


@dataclass
class Sitemap:
    """One sitemap's entries. With a `problem`, they are those that came before it."""

    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    problem: str = ""
    # Whether something else, or nothing, is at its address.
    is_absent: bool = False


def parse_sitemap(body: bytes) -> Sitemap:
    sitemap = Sitemap()
    try:
        content = (_unpack(body) if body.startswith(_GZIP_START) else body).removeprefix(b"\xef\xbb\xbf").lstrip()
        if re.match(rb"https?://", content):
            sitemap.pages = [line.strip() for line in content.decode(errors="replace").splitlines() if line.strip()]
        else:
            _parse_xml(content, sitemap)
    except _BadSitemap as error:
        sitemap.problem = str(error)
    return sitemap


def _unpack(body: bytes) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as file:
            content = file.read(_MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise _BadSitemap("is a damaged gzip file") from None
    if len(content) > _MAX_BYTES:
        raise _BadSitemap(f"is over {_MAX_BYTES // MIB} MiB")
    return content


def _parse_xml(content: bytes, sitemap: Sitemap) -> None:
    open_tags: list[str] = []
    text: list[str] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        open_tags.append(name.rpartition(":")[2])
        text.clear()
        if open_tags[0] not in _XML_ROOTS:
            raise _BadSitemap("is not a sitemap")
        sitemap.is_absent = False
        if len(open_tags) > _MAX_NESTING:
            raise _BadSitemap("is nested too deeply")
        if open_tags[1:] == ["entry", "link"] and attributes.get("rel", "alternate") == "alternate":
            sitemap.pages.append(attributes.get("href", ""))

    def end(_: str) -> None:
        if open_tags[1:] == ["sitemap", "loc"]:
            sitemap.sitemaps.append("".join(text).strip())
        elif open_tags[1:] in (["url", "loc"], ["channel", "item", "link"]):
            sitemap.pages.append("".join(text).strip())
        open_tags.pop()

    def refuse_entity(*_: object) -> None:
        # Entities can expand a small file to any size.
        sitemap.is_absent = False
        raise _BadSitemap("declares XML entities")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = text.append, refuse_entity
    sitemap.is_absent = True
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise _BadSitemap("is not a sitemap" if sitemap.is_absent else f"is not valid XML ({error})") from None


class SitemapReader:
    """Collects the pages that sitemaps list, and a sentence for each sitemap that could not be read whole."""

    def __init__(self, reader: BulkReader, scope: CrawlScope) -> None:
        self.pages: list[str] = []
        self.problems: list[str] = []
        self._reader = reader
        self._scope = scope
        self._seen: set[str] = set()

    async def discover(self, folder: str) -> None:
        """Reads the sitemaps that robots.txt names, and the folder's. With none named, it tries the site's root too."""
        origin = origin_of(folder)
        try:
            named = await self._reader.sitemaps_of(origin)
        except TabyardError as error:
            self.problems.append(f"The sitemaps of {origin} are not known: {error.message}")
            return
        await self.read(named, folder)
        root = f"{origin}/"
        if not named:
            await self._read_with_children(f"{root}sitemap.xml", folder, is_guess=True)
        if folder != root:
            await self._read_with_children(f"{folder}sitemap.xml", folder, is_guess=True)

    async def read(self, urls: Iterable[str], named_by: str) -> None:
        for url in _normalized(urls, named_by):
            await self._read_with_children(url, named_by, is_guess=False)

    async def _read_with_children(self, first: str, named_by: str, is_guess: bool) -> None:
        queue = deque([(first, named_by)])
        while queue:
            url, named_by = queue.popleft()
            if url in self._seen:
                continue
            if len(self._seen) >= _MAX_SITEMAPS or len(self.pages) >= _MAX_PAGES:
                limits = f"{_MAX_SITEMAPS:,} sitemaps or {_MAX_PAGES:,} pages"
                self.problems.append(f"The sitemap {quote(url, 120)} and those after it are past {limits}.")
                return
            self._seen.add(url)
            sitemap = await self._fetch(url, named_by)
            if sitemap.problem and not (is_guess and url == first and sitemap.is_absent):
                self.problems.append(f"The sitemap {quote(url, 120)} {sitemap.problem.removesuffix('.')}.")
            self.pages += await asyncio.to_thread(self._in_scope, sitemap.pages, url)
            queue += ((child, url) for child in _normalized(sitemap.sitemaps, url))

    def _in_scope(self, entries: list[str], base: str) -> list[str]:
        return [url for url in map(self._scope.with_https, _normalized(entries, base)) if url in self._scope]

    async def _fetch(self, url: str, named_by: str) -> Sitemap:
        try:
            response = await self._reader.fetch_file(url, _OPTIONS, named_by)
        except TabyardError as error:
            return Sitemap(problem=f"was not read: {error.message}", is_absent=isinstance(error, ForbiddenByRobots))
        if response.text is None:
            return Sitemap(problem=f"answered with status {response.status}", is_absent=response.status < 500)
        if response.is_truncated:
            return Sitemap(problem=f"is over {_MAX_BYTES // MIB} MiB")
        return await asyncio.to_thread(parse_sitemap, response.body)


def _normalized(entries: Iterable[str], base: str) -> list[str]:
    """The entries that are web addresses."""
    urls = []
    for entry in filter(None, entries):
        with suppress(TabyardError, ValueError):
            urls.append(normalize_link(urljoin(base, entry)))
    return urls
