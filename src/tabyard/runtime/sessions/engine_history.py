"""Which pages and sites needed Chromium. Each caller has its own record, which would show where another has been."""

import time
from dataclasses import dataclass, field
from urllib.parse import urldefrag

from tabyard.core.host_patterns import origin_of

_KEPT_S = 6 * 3600
_MOST_KEPT = 10_000
# After each failure in a row, this many times more of a site's pages skip lite.
_PATIENCE_FACTOR = 4


@dataclass
class _SiteHistory:
    failures: int = 0
    successes: int = 0
    in_a_row: int = 0
    skips_left: int = 0
    born: float = field(default_factory=time.monotonic)


class EngineHistory:
    def __init__(self) -> None:
        self._records: dict[tuple[str, int | str], _SiteHistory] = {}

    def skips_lite(self, caller: str, url: str) -> bool:
        """A page that failed once does. So does a site that fails more often than not, but for a try now and then."""
        if self._find(caller, _page_of(url)):
            return True
        site = self._find(caller, origin_of(url))
        if not site or not site.skips_left:
            return False
        site.skips_left -= 1
        return True

    def note_success(self, caller: str, url: str) -> None:
        site = self._find_or_add(caller, origin_of(url))
        site.successes, site.in_a_row, site.skips_left = site.successes + 1, 0, 0

    def note_failure(self, caller: str, url: str, speaks_for_site: bool = True) -> None:
        self._find_or_add(caller, _page_of(url))
        if speaks_for_site:
            site = self._find_or_add(caller, origin_of(url))
            site.failures, site.in_a_row = site.failures + 1, site.in_a_row + 1
            site.skips_left = _PATIENCE_FACTOR**site.in_a_row * (site.failures > site.successes)

    def _find(self, caller: str, key: int | str) -> _SiteHistory | None:
        record = self._records.get((caller, key))
        return record if record and time.monotonic() - record.born < _KEPT_S else None

    def _find_or_add(self, caller: str, key: int | str) -> _SiteHistory:
        record = self._find(caller, key) or _SiteHistory()
        self._records.pop((caller, key), None)
        self._records[caller, key] = record
        if len(self._records) > _MOST_KEPT:
            del self._records[next(iter(self._records))]
        return record


def _page_of(url: str) -> int:
    """An address can be long, and can hold a token."""
    return hash(urldefrag(url).url)
