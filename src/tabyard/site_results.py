"""What the tools of the `site` set return."""

from dataclasses import dataclass, field
from typing import Any

from tabyard.results import Result


@dataclass(frozen=True, kw_only=True)
class Reading:
    """One URL of a batch: its whole Markdown, or the code of an error in `error` and its words in `message`.

    `source` is the engine that showed the page, or `markdown` for the site's own Markdown.
    """

    url: str
    final_url: str | None = None
    status: int | None = None
    title: str = ""
    content: str = ""
    source: str | None = None
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
    message: str | None = None


@dataclass(frozen=True, kw_only=True)
class Readings(Result):
    """One reading for each URL given, in the same order. Only `text` keeps to the token budget.

    The pages that links led to follow. `unread` has those that were found in scope and that a limit left unread.
    `complete` is false if there are any, or if a page or a sitemap failed.
    """

    pages: list[Reading]
    unread: list[str] = field(default_factory=list)
    complete: bool = True


@dataclass(frozen=True, kw_only=True)
class SiteTool:
    """A WebMCP tool, in the page's own words."""

    name: str
    description: str
    input_schema: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class SiteInfo(Result):
    """What a site offers. `llms_txt` is None if none could be read, and `tools` if there is no WebMCP."""

    llms_txt: str | None
    llms_txt_url: str | None
    tools: list[SiteTool] | None


@dataclass(frozen=True, kw_only=True)
class SiteAnswer(Result):
    """What a WebMCP tool returned, and where the tab is afterwards."""

    value: Any
    url: str
    navigated: bool
