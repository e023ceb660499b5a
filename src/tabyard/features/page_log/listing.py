"""Writes a log's entries as lines within a token budget: problems get room first, and repeats and assets are folded."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field

from tabyard.browser.page.log.traffic import Exchange, SocketEvent
from tabyard.core.host_patterns import without_origin
from tabyard.core.token_estimate import estimate
from tabyard.core.untrusted_text import count, shorten
from tabyard.features.page_log.entries import LogItem
from tabyard.results import LogEntry

_TOKENS, _TOKENS_WITH_BODIES = 2000, 4000
_MAX_ASSETS_LISTED = 10
_SLOW_MS = 1000
_SLOW_ASSETS_LISTED = 3
_REFUSAL_CHARS = 300
# The limits for a text, and for one of the few that a search has found.
_MESSAGE_CHARS, _BODY_CHARS, _FOUND_CHARS = 700, 1000, 6000
_FEW = 2
# The browser and the server set these by themselves.
_ROUTINE_HEADERS = re.compile(
    r"sec-.*|user-agent|accept(-encoding|-language)?|connection|keep-alive|host|date|server|referer|priority|etag"
    r"|content-length|transfer-encoding|upgrade-insecure-requests"
)
_NOT_TEXT = re.compile(r"<(style|script)\b.*?(</\1>|$)|<[^<>]*>", re.DOTALL | re.IGNORECASE)


@dataclass(eq=False)
class _LogRow:
    """The entries that one line, and those under it, stand for."""

    items: list[LogItem]
    # The number of documents that the tab had loaded by then.
    page: int
    # What must be equal for another entry to be a repeat.
    key: tuple[object, ...]
    text: str = ""

    @property
    def entry(self) -> LogEntry:
        return self.items[-1].entry

    @property
    def is_problem(self) -> bool:
        return self.entry.level in ("error", "warning")


@dataclass
class LogListing:
    """The lines of a log, and what they leave out."""

    lines: list[str]
    # How many of each kind were only counted, such as scripts that loaded well.
    unlisted: Counter[str] = field(default_factory=Counter)
    # The entries that did not fit.
    cut: list[LogItem] = field(default_factory=list)


def list_entries(
    items: list[LogItem], page_url: str, is_search: bool, with_bodies: bool, lists_assets: bool
) -> LogListing:
    """The page's origin is left out of addresses. With `lists_assets`, those that loaded well are listed if few."""
    assets = _routine_assets(items)
    if is_search or (lists_assets and len(assets) <= _MAX_ASSETS_LISTED):
        assets.clear()
    messages = {item for item in items if isinstance(item.record, SocketEvent) and item.record.data is not None}
    if with_bodies:
        messages.clear()
    unlisted = Counter(f"{item.entry.resource_type} request" for item in items if item in assets)
    unlisted.update("socket message" for _ in messages)
    rows = _fold([item for item in items if item not in assets and item not in messages])
    is_few = is_search and sum(row.entry.kind != "navigation" for row in rows) <= _FEW
    pages = {row.entry.url.partition("#")[0] for row in rows if row.entry.kind == "navigation"}
    is_brief = not (lists_assets or is_search or with_bodies)
    for row in rows:
        entry = row.entry
        # The mark of a page's load stands for its request.
        is_marked = (entry.method, entry.resource_type, entry.status) == ("GET", "document", 200) and entry.url in pages
        if not (is_brief and is_marked and not entry.is_mocked):
            row.text = _write(row, page_url, with_bodies, is_few)
    shown = _fitting(rows, _TOKENS_WITH_BODIES if with_bodies else _TOKENS)
    cut = [item for row in rows if row not in shown and row.entry.kind != "navigation" for item in row.items]
    return LogListing(_with_navigations(rows, shown), unlisted, cut)


def _routine_assets(items: list[LogItem]) -> set[LogItem]:
    """The assets that have not failed, but for the few slowest, which may be what the page waits for."""
    durations = {
        item: math.inf if item.entry.duration_ms is None else item.entry.duration_ms
        for item in items
        if isinstance(item.record, Exchange) and item.record.is_asset
    }
    slowest = sorted(durations, key=durations.__getitem__)[-_SLOW_ASSETS_LISTED:]
    return set(durations).difference(item for item in slowest if durations[item] >= _SLOW_MS)


def _fold(items: list[LogItem]) -> list[_LogRow]:
    """A row for each entry, except that a repeat joins its earlier row."""
    rows: list[_LogRow] = []
    on_page: dict[tuple[object, ...], _LogRow] = {}
    page = 0
    for item in items:
        entry = item.entry
        if entry.kind == "navigation" and entry.text == "loaded":
            page, on_page = page + 1, {}
        what = (entry.kind, entry.level, entry.text, entry.method, entry.url, entry.status, entry.failure)
        row = _LogRow([item], page, (*what, entry.is_mocked, entry.request_body, entry.response_body, *entry.stack))
        # The order of ordinary messages tells what the page did, so only neighbours are folded.
        earlier = on_page.get(row.key)
        if earlier and (row.is_problem or entry.kind == "request" or earlier is rows[-1]):
            earlier.items.append(item)
            continue
        rows.append(row)
        if entry.kind != "navigation" and entry.resource_type != "document":
            on_page[row.key] = row
    # What each reload brings again is shown under the last one.
    last_page = {row.key: row.page for row in rows}
    return [
        row
        for row in rows
        if row.page == last_page[row.key] or row.entry.kind == "navigation" or row.entry.resource_type == "document"
    ]


def _fitting(rows: list[_LogRow], tokens: float) -> set[_LogRow]:
    """The latest page's rows come first, and on each page its problems, and then the newest."""
    shown: set[_LogRow] = set()
    entries = [row for row in reversed(rows) if row.entry.kind != "navigation"]
    for row in sorted(entries, key=lambda row: (-row.page, not row.is_problem)):
        tokens -= estimate(row.text) + 1
        if tokens < 0 and shown:
            break
        shown.add(row)
    return shown


def _with_navigations(rows: list[_LogRow], shown: set[_LogRow]) -> list[str]:
    """Each row follows the mark of its page. The last load is marked even with no row, to show that it was clean."""
    lines: list[str] = []
    marks: list[str] = []
    for row in rows:
        if row.entry.kind == "navigation":
            loads = [] if row.entry.text == "loaded" else [mark for mark in marks if mark.startswith("-- loaded")]
            marks = [*loads, row.text]
        elif row in shown:
            lines += [*marks, row.text]
            marks = []
    return [*filter(None, lines), *marks] if lines else []


def _write(row: _LogRow, page_url: str, with_bodies: bool, is_few: bool) -> str:
    entry = row.entry
    url = shorten(without_origin(entry.url, page_url), 200)
    if entry.kind == "navigation":
        return f"-- {'loaded' if entry.text == 'loaded' else 'moved to'} {url}"
    times = sum(item.entry.count for item in row.items)
    repeats = f" ({times} times)" if times > 1 else ""
    body_chars = _FOUND_CHARS if is_few else _BODY_CHARS
    if entry.kind == "socket":
        data = entry.request_body or entry.response_body
        lines = [f"socket {url} {entry.text}{f': {shorten(data, body_chars)}' if data else ''}{repeats}"]
    elif entry.kind == "request":
        details = _headers_and_bodies(row.items[-1], body_chars) if with_bodies else _refusal(entry)
        lines = [f"{entry.method} {url} {_outcome(entry)}{repeats}", *details, *_caller(entry.stack)]
    else:
        label = {"exception": "uncaught", "browser": f"browser {entry.level}"}.get(entry.kind, entry.level)
        lines = [f"{label}: {shorten(entry.text, _FOUND_CHARS if is_few else _MESSAGE_CHARS)}{repeats}", *entry.stack]
    # Indented, no line of a page's text can pass for an entry.
    return re.sub(r"\s*\n\s*", "\n  ", "\n".join(lines).rstrip())


def _caller(stack: list[str]) -> list[str]:
    return [line for line in stack[:2] if line.startswith("at ")]


def _outcome(entry: LogEntry) -> str:
    facts = [entry.resource_type]
    if entry.size:
        facts.append(f"{entry.size} B" if entry.size < 10_000 else f"{entry.size // 1000} kB")
    if entry.duration_ms is not None:
        facts.append(f"{entry.duration_ms:.0f} ms")
    if entry.is_mocked:
        facts.append("mocked")
    outcome = " ".join(filter(None, [str(entry.status or ""), entry.failure])) or "no answer"
    return f"{outcome} ({', '.join(facts)})"


def _refusal(entry: LogEntry) -> list[str]:
    """The start of a failed request's answer, as plain text."""
    body = entry.response_body or ""
    if body.lstrip().startswith("<"):
        body = _NOT_TEXT.sub(" ", body)
    return [f"< {shorten(words, _REFUSAL_CHARS)}"] if (words := " ".join(body.split())) else []


def _headers_and_bodies(item: LogItem, most: int) -> list[str]:
    """Lines as curl writes them: ">" for what was sent and "<" for what came."""
    entry, exchange = item.entry, item.record
    assert isinstance(exchange, Exchange)
    lines = []
    for mark, headers, body, has_body in (
        (">", entry.request_headers, entry.request_body, exchange.has_request_body),
        ("<", entry.response_headers, entry.response_body, bool(entry.size) and not exchange.is_asset),
    ):
        for name, values in headers.items():
            if not _ROUTINE_HEADERS.fullmatch(name.lower()):
                lines += [f"{mark} {name.lower()}: {shorten(value, 500)}" for value in values.split("\n")]
        if (
            body
            and entry.resource_type == "document"
            and mark == "<"
            and entry.level != "error"
            and most < _FOUND_CHARS
        ):
            # The page's own markup would crowd out the data.
            continue
        if body:
            rest = f" (+{count(len(body) - most, 'character')})" if len(body) > most else ""
            lines.append(f"{mark} {shorten(body, most)}{rest}")
        elif has_body and body is None:
            lines.append(f"{mark} (the body is binary, too large or no longer kept)")
    return lines
