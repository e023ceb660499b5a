"""What a crawl read and what it did not, in figures and in words."""

from collections import Counter
from dataclasses import dataclass, field

from tabyard.core.untrusted_text import count, quote
from tabyard.features.bulk.crawl.pages import Skipped

_UNREAD = (Skipped.DEPTH_LIMIT, Skipped.PAGE_LIMIT, Skipped.STOPPED, Skipped.SECRET)
_MAX_PROBLEMS_SHOWN = 5


@dataclass
class CrawlReport:
    # With those of earlier runs.
    saved: int = 0
    already_saved: int = 0
    failed: int = 0
    with_warnings: int = 0
    skipped: dict[str, Skipped] = field(default_factory=dict)
    # The folders of the scope, and how many distinct links led out of the scope.
    folders: list[str] = field(default_factory=list)
    out_of_scope: int = 0
    sitemap_problems: list[str] = field(default_factory=list)
    # The message of the error after which no further page could be read.
    stopped_by: str = ""

    @property
    def unread(self) -> list[str]:
        """The pages that belong to the crawl, and that it did not get to."""
        return [url for url, reason in self.skipped.items() if reason in _UNREAD]

    @property
    def is_complete(self) -> bool:
        return bool(self.saved) and not (self.failed or self.unread or self.sitemap_problems)

    def describe(self, depth_option: str, pages_option: str) -> list[str]:
        """Sentences on the scope, on what was left out on purpose, and on what is missing."""
        counts = Counter(self.skipped.values())
        left_out = {
            count(self.out_of_scope, "link") + " out of scope": self.out_of_scope,
            count(counts[Skipped.REDIRECT], "redirect") + " out of scope": counts[Skipped.REDIRECT],
            count(counts[Skipped.DUPLICATE], "duplicate"): counts[Skipped.DUPLICATE],
            count(counts[Skipped.FILE], "file") + ", such as images or PDFs": counts[Skipped.FILE],
            count(counts[Skipped.ROBOTS], "page") + " that robots.txt forbids": counts[Skipped.ROBOTS],
            count(counts[Skipped.ACTION], "link") + " that may log out or change something": counts[Skipped.ACTION],
        }
        missing = {
            count(self.failed, "page") + " failed, and may link to more": self.failed,
            f"{count(counts[Skipped.DEPTH_LIMIT], 'page')} unread past {depth_option}": counts[Skipped.DEPTH_LIMIT],
            f"{count(counts[Skipped.PAGE_LIMIT], 'page')} unread past {pages_option}": counts[Skipped.PAGE_LIMIT],
            count(counts[Skipped.SECRET], "page") + " unread for a secret in the address": counts[Skipped.SECRET],
            f"{count(counts[Skipped.STOPPED], 'page')} unread after an error": counts[Skipped.STOPPED],
            count(len(self.sitemap_problems), "sitemap") + " not read whole": len(self.sitemap_problems),
        }
        lines = [f"Scope: {', '.join(quote(folder, 120) for folder in self.folders)}."] if self.folders else []
        for heading, parts in (("Left out", left_out), ("Incomplete", missing)):
            if present := [words for words, number in parts.items() if number]:
                lines.append(f"{heading}: {'; '.join(present)}.")
        if counts[Skipped.STOPPED]:
            lines.append(f"The error: {self.stopped_by}")
        lines += self.sitemap_problems[:_MAX_PROBLEMS_SHOWN]
        if self.is_complete:
            lines.append("No other page in scope was found.")
        return lines
