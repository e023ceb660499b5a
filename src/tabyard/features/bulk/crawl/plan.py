"""What a crawl is asked to read: its start pages, its limits and its scope."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

from tabyard.core.host_patterns import origin_of
from tabyard.features.bulk.url_normalization import normalize_link


@dataclass(frozen=True, kw_only=True)
class CrawlPlan:
    # As `normalize_page_url` gives them. They are read whatever the scope is.
    starts: Sequence[str]
    max_pages: int
    # How many links away from a start page a page may be. None for any number.
    max_depth: int | None = None
    # The folder to stay in, in place of each start page's own.
    path: str = ""
    # Further origins, whose every path is in scope.
    origins: Sequence[str] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    finds_sitemaps: bool = False
    sitemaps: Sequence[str] = ()


class CrawlScope:
    """Decides which URLs belong to a crawl: those in one of its folders that its patterns allow."""

    def __init__(self, plan: CrawlPlan) -> None:
        self._plan = plan
        # Each is a URL that ends with a slash.
        self.folders = [normalize_link(origin) for origin in plan.origins]

    def add_start(self, asked: str, reached: str, links: Iterable[str]) -> None:
        """Adds the folder of a start page, which was `asked` for and, after any redirects, `reached`."""
        origin, links = origin_of(reached), list(links)
        if self._plan.path:
            folder = normalize_link(f"{origin}/{self._plan.path.strip('/')}").rstrip("/") + "/"
        else:
            # A site's root often redirects to one of its sections, and the whole site is still meant.
            folder = _folder_of(origin + urlsplit(asked).path, [reached, *links])
            if not _is_in(reached, folder):
                folder = _folder_of(origin + urlsplit(reached).path, links)
        if folder not in self.folders:
            self.folders.append(folder)

    def __contains__(self, url: str) -> bool:
        if not self._has_folder_for(url):
            return False
        is_included = not self._plan.include or any(_matches(url, pattern) for pattern in self._plan.include)
        return is_included and not any(_matches(url, pattern) for pattern in self._plan.exclude)

    def with_https(self, url: str) -> str:
        """The URL with HTTPS, if only that puts it in a folder. Old links and sitemaps of a site often say HTTP."""
        secure = url.replace("http:", "https:", 1) if url.startswith("http:") else url
        return secure if self._has_folder_for(secure) and not self._has_folder_for(url) else url

    def _has_folder_for(self, url: str) -> bool:
        return any(_is_in(url, folder) for folder in self.folders)

    def below_folder(self, url: str) -> str:
        """The part of a URL that follows the name of the folder that it is in."""
        return min((url.removeprefix(folder[:-1]) for folder in self.folders), key=len, default=url)


def _folder_of(page: str, links: list[str]) -> str:
    """The folder that a page is in. One such as /docs is itself the folder if it links to pages below it."""
    if any(link.startswith(f"{page}/") for link in links):
        return f"{page}/"
    return page[: page.rindex("/") + 1]


def _is_in(url: str, folder: str) -> bool:
    return url.startswith(folder) or re.split("[?#]", url)[0] == folder[:-1]


def _matches(url: str, pattern: str) -> bool:
    """Matches as robots.txt does: from the start of the path, with `*` for any text and `$` for the end.

    A pattern may also begin with the origin. One that begins with neither matches anywhere in the path.
    """
    has_origin = pattern.startswith(("http://", "https://"))
    subject = url if has_origin else url.removeprefix(origin_of(url))
    glob = re.sub(r"[\[?]", r"[\g<0>]", unquote(pattern.removesuffix("$")))
    before = "" if has_origin or pattern.startswith("/") else "*"
    after = "" if pattern.endswith("$") else "*"
    return fnmatchcase(unquote(subject), before + glob + after)
