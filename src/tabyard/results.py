"""What the tools return. `text` is always the reply as an agent reads it."""

import json
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from tabyard.core.reply_blocks import Block, PageText, render
from tabyard.errors import kind_of


@dataclass(frozen=True, kw_only=True)
class Result:
    """A tool's reply. `blocks` holds it as typed data, and `text` is rendered from those. One of them is given."""

    text: str = ""
    blocks: list[Block] = field(default_factory=list, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "blocks", self.blocks or [Block(self.text)])
        object.__setattr__(self, "text", self.text or render(self.blocks))

    @property
    def has_page_text(self) -> bool:
        return any(isinstance(block, PageText) for block in self.blocks)

    def with_blocks(self, *blocks: Block) -> Self:
        return replace(self, text="", blocks=list(blocks))

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, kw_only=True)
class View(Result):
    """A page as `open_page` or `snapshot` shows it. `cursor` continues it."""

    url: str
    title: str
    status: int | None
    cursor: str | None = None
    engine: str = "chromium"


@dataclass(frozen=True, kw_only=True)
class Outcome(Result):
    """What an action did. `dialog` is the message of a dialog that is now open."""

    url: str
    changed: bool
    navigated: bool = False
    dialog: str | None = None
    downloads: list[str] = field(default_factory=list)
    cursor: str | None = None


@dataclass(frozen=True, kw_only=True)
class Excerpt(Result):
    """One part of a long text. `content` is that part alone, with no markers."""

    content: str
    total_chars: int
    next_offset: int | None
    engine: str = "chromium"


@dataclass(frozen=True, kw_only=True)
class Table(Result):
    """One part of a table. `row_count` is that of all the rows that were read.

    `complete` is false if rows or columns are known or likely to be missing from those. `reason` says which, or how
    they are known to be all. `path` is the file that they were saved in.
    """

    headers: list[str]
    rows: list[dict[str, str]]
    row_count: int
    next_offset: int | None
    complete: bool = True
    reason: str = ""
    title: str = ""
    path: str | None = None
    engine: str = "chromium"


@dataclass(frozen=True, kw_only=True)
class ChangedRegion:
    """Where a screenshot differs from an earlier one, in its pixels. Each of `elements` starts with a ref."""

    x: int
    y: int
    width: int
    height: int
    elements: list[str]


@dataclass(frozen=True, kw_only=True)
class Screenshot(Result):
    """A picture. `parts` holds the images from top to bottom. A PDF has one part, and is also saved at `path`.

    After a comparison, `difference` is the share of the pixels that changed, from 0 to 1. At 0 there are no parts.
    """

    parts: list[bytes]
    mime_type: str
    path: str | None = None
    difference: float | None = None
    regions: list[ChangedRegion] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One problem of a page. `count` elements have it, and `refs` are those of the first few.

    `kind` is overflow, clipped, overlap, covered, contrast, unnamed or image.
    """

    kind: str
    refs: list[str]
    count: int
    text: str


@dataclass(frozen=True, kw_only=True)
class Vitals:
    """The web vitals of a page's load. A time is None if there was nothing to measure."""

    ttfb_ms: int | None
    lcp_ms: int | None
    cls: float
    longest_task_ms: int | None
    slowest_interaction_ms: int | None


@dataclass(frozen=True, kw_only=True)
class PageCheck(Result):
    """The report of `check_page`. `findings` also has those that the text has no room for."""

    findings: list[Finding]
    vitals: Vitals


@dataclass(frozen=True, kw_only=True)
class Evaluation(Result):
    """What a script returned."""

    value: Any


@dataclass(frozen=True, kw_only=True)
class LogEntry:
    """One entry of a page's log. `kind` is console, exception, browser, request, socket or navigation.

    `time` is in ISO 8601, and `size` is the response body's, in bytes. A body that is not known or was not asked
    for is None. A socket's message is in the body of its direction.
    """

    kind: str
    time: str
    level: str = "info"
    text: str = ""
    count: int = 1
    stack: list[str] = field(default_factory=list)
    url: str = ""
    method: str = ""
    status: int | None = None
    failure: str = ""
    resource_type: str = ""
    size: int | None = None
    duration_ms: float | None = None
    is_mocked: bool = False
    request_headers: dict[str, str] = field(default_factory=dict)
    response_headers: dict[str, str] = field(default_factory=dict)
    request_body: str | None = None
    response_body: str | None = None


@dataclass(frozen=True, kw_only=True)
class PageLog(Result):
    """A page's log. `entries` has all that matched, oldest first, whatever `text` folds. `path` is the HAR file."""

    entries: list[LogEntry]
    path: str | None = None


@dataclass(frozen=True, kw_only=True)
class Emulation(Result):
    """What a session emulates. An empty value means the browser's own."""

    color_scheme: str
    reduced_motion: bool
    locale: str
    timezone: str
    geolocation: str
    offline: bool
    permissions: list[str]
    network: str


@dataclass(frozen=True, kw_only=True)
class MockSummary:
    """One mock. `method` is empty for any. `status` is None if it fails its requests, or only delays them."""

    url: str
    method: str
    status: int | None
    delay_ms: int
    fail: bool


@dataclass(frozen=True, kw_only=True)
class MockList(Result):
    """A session's mocks, oldest first."""

    mocks: list[MockSummary]


@dataclass(frozen=True, kw_only=True)
class Help(Result):
    """The answer to `ask_human`. `is_done` is false while the person has not answered."""

    is_done: bool


@dataclass(frozen=True, kw_only=True)
class FoundElement:
    """One match of `find`. It serves as a selector, and `str` gives its ref.

    `row` is the text of its table row, list item or card, and `url` the address of its link or image.
    """

    ref: str
    role: str
    name: str
    value: str
    states: list[str] = field(hash=False)
    text: str
    row: str
    url: str

    def __str__(self) -> str:
        return self.ref

    def __repr__(self) -> str:
        value = f" = {json.dumps(self.value, ensure_ascii=False)}" if self.value else ""
        return " ".join([f"{self.ref} {self.role} {json.dumps(self.name, ensure_ascii=False)}{value}", *self.states])


@dataclass(frozen=True, kw_only=True)
class Found(Result):
    """The matches of a selector. `find` returns the list alone."""

    elements: list[FoundElement]


@dataclass(frozen=True, kw_only=True)
class Renamed(Result):
    """Where a download is now."""

    path: str


@dataclass(frozen=True, kw_only=True)
class ScriptRun(Result):
    """What a script did in one call of `run`. If it `is_paused`, `run` with no code goes on.

    `output` is all that it printed, and `value` that of its last expression, as JSON has it. `screenshot` holds the
    parts of the last picture that it took.
    """

    output: str
    value: Any
    steps: int
    is_paused: bool
    url: str
    downloads: list[str]
    screenshot: list[bytes] = field(default_factory=list, repr=False)
    screenshot_type: str = ""


class Progress(NamedTuple):
    """What a browser task has said of itself. `message` is the page's text."""

    done: float
    total: float | None
    message: str


@dataclass(frozen=True, kw_only=True)
class TaskResult:
    """How a browser task ended. Unless `started`, it has not run, and may safely be tried again."""

    ok: bool
    value: Any = None
    # An error's code and message.
    code: str = ""
    error: str = ""
    started: bool
    # tab, bridge or blank.
    place: str

    def unwrap(self) -> Any:
        """The value. A failure is raised as its typed error, which a plug-in may let through to the agent."""
        if self.ok:
            return self.value
        raise kind_of(self.code)(self.error)
