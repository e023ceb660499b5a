"""Timelines: the list of a session's calls that the console shows. A stored timeline is called a trace."""

import itertools
import secrets
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from tabyard.core.json_types import Json

_MAX_ENTRIES = 1000
_MAX_PICTURES = 100
_MAX_REPLY_CHARS = 20_000
_MAX_STEPS = 100

_revisions = itertools.count(1)


@dataclass
class TimelineEntry:
    """One call or take-over. Its fields are stored, and sent to the console, under these names."""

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
    # Rises with each change, so that viewers and the trace writer can tell what is new.
    revision: int = field(default_factory=lambda: next(_revisions))

    def update(self, **values: Any) -> None:
        vars(self).update(values, revision=next(_revisions))
        self.reply = self.reply[:_MAX_REPLY_CHARS]

    def add_step(self, step: Json) -> None:
        number = self.steps[-1]["number"] + 1 if self.steps else 1
        self.update(steps=[*self.steps, step | {"number": number}][-_MAX_STEPS:])


class Timeline:
    """One session's latest calls, with a few totals."""

    def __init__(self, session: str) -> None:
        # Ids sort by age.
        self.id = time.strftime("%Y%m%d-%H%M%S-", time.gmtime()) + secrets.token_hex(4)
        self.session = session
        self.began = time.time()
        self.title = self.url = ""
        self.calls = self.tokens = 0
        # False while every call has failed to start the session.
        self.had_page = False
        self.entries: deque[TimelineEntry] = deque(maxlen=_MAX_ENTRIES)
        self._with_picture: deque[TimelineEntry] = deque()

    @property
    def running(self) -> list[TimelineEntry]:
        return [entry for entry in self.entries if not entry.outcome and entry.tool != "person"]

    def add(self, tool: str, **values: Any) -> TimelineEntry:
        if tool != "person":
            self.calls += 1
        self.entries.append(entry := TimelineEntry(self.entries[-1].number + 1 if self.entries else 1, tool, **values))
        return entry

    def set_picture(self, entry: TimelineEntry, picture: str) -> None:
        entry.update(picture=picture)
        self._with_picture.append(entry)
        if len(self._with_picture) > _MAX_PICTURES:
            self._with_picture.popleft().picture = ""

    def summary(self) -> Json:
        names = "id", "session", "began", "title", "url", "calls", "tokens", "had_page"
        return {name: getattr(self, name) for name in names}

    def as_trace(self) -> Json:
        return self.summary() | {"entries": [vars(entry).copy() for entry in self.entries]}
