"""A tab's console messages, uncaught errors, and the messages of the browser itself."""

import asyncio
import re
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.page import bundle
from tabyard.browser.page.log.audit_issues import describe_issue
from tabyard.browser.page.log.call_stacks import StackFrame, frames_of, split_stack
from tabyard.browser.page.log.remote_objects import format_arguments, format_remote_object, needs_expanding
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import shorten

_MAX_MESSAGES = 300
_MAX_ERRORS = 20
_MAX_MESSAGE_LENGTH = 4000
_MAX_ERROR_LENGTH = 500
# A page that logs objects faster than they can be read gets only their previews.
_MAX_EXPANDING = 50
_LEVELS = {"assert": "error", "dir": "log", "dirxml": "log", "startGroup": "log", "startGroupCollapsed": "log"}
_WITHOUT_CONTENT = ("endGroup", "clear", "profile", "profileEnd")
# The browser's errors about something that it blocked, which may have no failed request to show for it.
_BLOCKING = re.compile("Content.Security.Policy|Mixed Content|MIME type|'integrity'|WebSocket connection|X-Frame-Opt")

Source = Literal["console", "exception", "browser"]


@dataclass(eq=False)
class Message:
    """One message, with secrets masked. `count` is how often it came, and `read_count` how often it was shown."""

    source: Source
    level: str
    text: str
    stack: list[StackFrame]
    at: float = field(default_factory=time.monotonic)
    count: int = 1
    read_count: int = 0
    # The stack's lines once they have been through the source maps.
    mapped_stack: list[str] | None = None

    @property
    def is_problem(self) -> bool:
        return self.level in ("error", "warning")


class PageError(NamedTuple):
    """The first line of an uncaught error, or of the browser's error about something that it blocked."""

    source: Source
    text: str
    at: float
    # The addresses of the scripts that were running, as far as they are known.
    scripts: frozenset[str] = frozenset()


class ConsoleMessages:
    """The latest errors of a tab and, while it `is_recording`, all its latest messages."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self.is_recording = False
        self.messages: list[Message] = []
        self.dropped = 0
        # The requests for the content of logged objects that the page has not answered yet.
        self.expanding: set[asyncio.Future[list[Json | BaseException]]] = set()
        self.exceptions: deque[str] = deque(maxlen=1)
        # Whether a script has thrown since the current document was loaded.
        self.has_thrown = False
        self._untold: dict[str, PageError] = {}
        self._document_began_at = 0.0

    def watch(self, cdp: CdpSession) -> None:
        cdp.on("Runtime.consoleAPICalled", partial(self._logged, cdp))
        cdp.on("Runtime.exceptionThrown", partial(self._thrown, cdp))
        cdp.on("Log.entryAdded", self._reported)
        cdp.on("Audits.issueAdded", self._audited)

    def begin_document(self) -> None:
        self.has_thrown = False
        self._document_began_at = time.monotonic()

    def take_untold_errors(self) -> list[PageError]:
        """The different errors since the last call, each with the time when it first came."""
        errors, self._untold = self._untold, {}
        return list(errors.values())

    def _logged(self, cdp: CdpSession, event: Json) -> None:
        if not self.is_recording or event["type"] in _WITHOUT_CONTENT:
            return
        level: str = _LEVELS.get(event["type"]) or event["type"]
        stack = frames_of(event) if level in ("error", "warning", "trace") else []
        prefix = "Assertion failed: " if event["type"] == "assert" else ""
        self._keep_values(cdp, Message("console", level, prefix, stack), event["args"])

    def _thrown(self, cdp: CdpSession, event: Json) -> None:
        details = event["exceptionDetails"]
        # An error in another origin's script comes only as text, which starts with this word.
        text = describe_exception(details).removeprefix("Uncaught ")
        stack = split_stack(text[:_MAX_MESSAGE_LENGTH])[1] or frames_of(details)
        first_line = self._note_error("exception", text, frozenset(frame.url for frame in stack))
        self.has_thrown = True
        self.exceptions.append(first_line)
        if self.is_recording:
            prefix = "(in promise) " if "(in promise)" in details.get("text", "") else ""
            thrown = details.get("exception") or {"type": "string", "value": text}
            self._keep_values(cdp, Message("exception", "error", prefix, frames_of(details)), [thrown])

    def _reported(self, event: Json) -> None:
        entry = event["entry"]
        text = entry["text"]
        # A worker's messages come from the worker too, and a failed request has its own record.
        has_record = text.startswith("Failed to load resource") and entry.get("url", "").startswith("http")
        if entry["level"] == "verbose" or entry["source"] == "worker" or has_record:
            return
        if entry["level"] == "error" and _BLOCKING.search(text) and not text.startswith("[Report Only]"):
            self._note_error("browser", text)
        if self.is_recording:
            # What failed to load is named only in `url`.
            where = f" ({entry['url']})" if text.startswith("Failed to load") and "url" in entry else ""
            self._keep(Message("browser", entry["level"], self._cleaned(text + where), frames_of(entry)))

    def _audited(self, event: Json) -> None:
        if text := describe_issue(event["issue"]):
            self._keep(Message("browser", "warning", self._cleaned(text), []))

    def _note_error(self, source: Source, text: str, scripts: frozenset[str] = frozenset()) -> str:
        first_line = shorten(self._mask(text).partition("\n")[0], _MAX_ERROR_LENGTH)
        if len(self._untold) < _MAX_ERRORS:
            self._untold.setdefault(first_line, PageError(source, first_line, time.monotonic(), scripts))
        return first_line

    def _keep_values(self, cdp: CdpSession, message: Message, values: list[Json]) -> None:
        """Keeps a message with these values after its text. Objects are read at once, before the page changes them."""
        prefix, texts = message.text, [format_remote_object(value) for value in values]
        partial_ones = [index for index, value in enumerate(values) if needs_expanding(value)]

        def write() -> None:
            words, stack = split_stack(self._mask(prefix + format_arguments(values, texts)))
            # Where a logged error was made says more than where it was logged.
            message.text, message.stack = shorten(words, _MAX_MESSAGE_LENGTH), stack or message.stack

        def write_expanded(replies: asyncio.Future[list[Json | BaseException]]) -> None:
            self.expanding.discard(replies)
            for index, reply in zip(partial_ones, replies.result(), strict=True):
                if isinstance(reply, dict) and isinstance(text := reply["result"].get("value"), str):
                    texts[index] = texts[index] if "exceptionDetails" in reply else text
            write()

        write()
        if not partial_ones or len(self.expanding) >= _MAX_EXPANDING:
            self._keep(message)
            return
        # Two objects may differ in what their previews leave out, so this one is not counted as a repeat.
        self._append(message)
        replies = asyncio.gather(*(_expand(cdp, values[index]) for index in partial_ones), return_exceptions=True)
        self.expanding.add(replies)
        replies.add_done_callback(write_expanded)

    def _cleaned(self, text: str) -> str:
        return shorten(self._mask(text).strip(), _MAX_MESSAGE_LENGTH)

    def _keep(self, message: Message) -> None:
        """Counts a repeat of the last message, or of any problem of this document, in place of keeping it."""
        for earlier in self.messages if message.is_problem else self.messages[-1:]:
            is_same = (earlier.text, earlier.level, earlier.stack) == (message.text, message.level, message.stack)
            if is_same and earlier.at >= self._document_began_at:
                earlier.count += 1
                return
        self._append(message)

    def _append(self, message: Message) -> None:
        self.messages.append(message)
        if len(self.messages) > _MAX_MESSAGES:
            self.messages.remove(min(self.messages[: _MAX_MESSAGES // 2], key=lambda each: each.is_problem))
            self.dropped += 1


def describe_exception(details: Json) -> str:
    return format_remote_object(details["exception"]) if "exception" in details else str(details["text"])


def _expand(cdp: CdpSession, remote: Json) -> asyncio.Future[Json]:
    handle = {"objectId": remote["objectId"]}
    function = bundle.function("format_value")
    return cdp.send("Runtime.callFunctionOn", functionDeclaration=function, arguments=[handle], silent=True, **handle)
