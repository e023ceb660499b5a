"""Remembers which pages and sites needed Chromium, so that `auto` does not try the lite engine on them again."""

import time
from dataclasses import dataclass, field
from urllib.parse import urldefrag

from tabyard.core.host_patterns import origin_of

_MAX_AGE_S = 6 * 3600
_MAX_RECORDS = 10_000
# After each failure in a row, this many times more of a site's pages skip lite.
_BACKOFF_FACTOR = 4


@dataclass
class _SiteHistory:
    failures: int = 0
    successes: int = 0
    failures_in_a_row: int = 0
    skips_left: int = 0
    created_at: float = field(default_factory=time.monotonic)


class EngineHistory:
    """How the lite engine has fared, by page and site. Callers share no record, which would reveal their visits."""

    def __init__(self) -> None:
        self._records: dict[tuple[str, int | str], _SiteHistory] = {}

    def skips_lite(self, caller: str, url: str) -> bool:
        """Whether to go straight to Chromium: the page failed before, or its site fails more often than not.

        Such a site is still tried on lite now and then.
        """
        if self._find(caller, _page_key(url)):
            return True
        site = self._find(caller, origin_of(url))
        if not site or not site.skips_left:
            return False
        site.skips_left -= 1
        return True

    def note_success(self, caller: str, url: str) -> None:
        site = self._find_or_add(caller, origin_of(url))
        site.successes += 1
        site.failures_in_a_row = site.skips_left = 0

    def note_failure(self, caller: str, url: str, speaks_for_site: bool = True) -> None:
        self._find_or_add(caller, _page_key(url))
        if speaks_for_site:
            site = self._find_or_add(caller, origin_of(url))
            site.failures += 1
            site.failures_in_a_row += 1
            site.skips_left = _BACKOFF_FACTOR**site.failures_in_a_row if site.failures > site.successes else 0

    def _find(self, caller: str, key: int | str) -> _SiteHistory | None:
        record = self._records.get((caller, key))
        return record if record and time.monotonic() - record.created_at < _MAX_AGE_S else None

    def _find_or_add(self, caller: str, key: int | str) -> _SiteHistory:
        record = self._find(caller, key) or _SiteHistory()
        self._records.pop((caller, key), None)
        self._records[caller, key] = record
        if len(self._records) > _MAX_RECORDS:
            del self._records[next(iter(self._records))]
        return record


def _page_key(url: str) -> int:
    """A page's key. It is a hash, since an address can be long and can hold a token."""
    return hash(urldefrag(url).url)
