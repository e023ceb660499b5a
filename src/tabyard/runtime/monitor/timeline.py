"""A session's calls as the console shows them, and as a trace keeps them."""

import itertools
import secrets
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from tabyard.browser.cdp.connection import Json

_MOST_ENTRIES = 1000
_MOST_PICTURES = 100
_LONGEST_REPLY = 20_000
_MOST_STEPS = 100

_revisions = itertools.count(1)


@dataclass
class TimelineEntry:
    number: int
    # `person` stands for a take-over.
    tool: str
    began: float = field(default_factory=time.time)
    arguments: dict[str, Any] = field(default_factory=dict)
    label: str = ""
    # Empty while the call runs.
    outcome: str = ""
    reply: str = ""
    ms: int = 0
    tokens: int = 0
    url: str = ""
    blocked: list[str] = field(default_factory=list)
    # The elements that the call used, in a person's words.
    targets: list[str] = field(default_factory=list)
    # Each question as `of`, and whether the yes was `given`.
    approvals: list[Json] = field(default_factory=list)
    # The latest actions of `act` or of a flow. Each has a number, a tool, arguments, targets, approvals and an outcome.
    steps: list[Json] = field(default_factory=list)
    # A JPEG in Base64.
    picture: str = ""
    revision: int = field(default_factory=lambda: next(_revisions))

    def update(self, **values: Any) -> None:
        vars(self).update(values, revision=next(_revisions))
        self.reply = self.reply[:_LONGEST_REPLY]

    def add_step(self, step: Json) -> None:
        number = self.steps[-1]["number"] + 1 if self.steps else 1
        self.update(steps=[*self.steps, step | {"number": number}][-_MOST_STEPS:])


class Timeline:
    def __init__(self, session: str) -> None:
        # Ids sort by age.
        self.id = time.strftime("%Y%m%d-%H%M%S-", time.gmtime()) + secrets.token_hex(4)
        self.session, self.began = session, time.time()
        self.title = self.url = ""
        self.calls = self.tokens = 0
        # False while every call has failed to start the session.
        self.had_page = False
        self.entries: deque[TimelineEntry] = deque(maxlen=_MOST_ENTRIES)
        self._pictured: deque[TimelineEntry] = deque()

    @property
    def running(self) -> list[TimelineEntry]:
        return [entry for entry in self.entries if not entry.outcome and entry.tool != "person"]

    def add(self, tool: str, **values: Any) -> TimelineEntry:
        self.calls += tool != "person"
        self.entries.append(entry := TimelineEntry(self.entries[-1].number + 1 if self.entries else 1, tool, **values))
        return entry

    def picture(self, entry: TimelineEntry, picture: str) -> None:
        entry.update(picture=picture)
        self._pictured.append(entry)
        if len(self._pictured) > _MOST_PICTURES:
            self._pictured.popleft().picture = ""

    def head(self) -> Json:
        names = "id", "session", "began", "title", "url", "calls", "tokens", "had_page"
        return {name: getattr(self, name) for name in names}

    def whole(self) -> Json:
        return self.head() | {"entries": [vars(entry).copy() for entry in self.entries]}
