"""A copy of a session's IndexedDB databases that follows each change, so that they outlive the browser."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.page import bundle
from tabyard.core.host_patterns import origin_of
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote

# Each origin's databases, laid out as in Playwright's storage state.
Databases = dict[str, list[Json]]
# Runs code in a page of an origin. Gives its value, or None if it threw.
RunInOrigin = Callable[[str, str], Awaitable[Any]]

MAX_CHARACTERS = 16_000_000
# A copy that takes longer is followed by a rest, so that a busy database costs a tenth of a core at most.
_QUICK_S = 0.25
_REST_FACTOR = 10
_MAX_NAMED = 3


class _DatabaseCopy(NamedTuple):
    version: int
    # None if it could not be copied. `problem` then says why, as a phrase that follows "the database".
    stores: list[Json] | None
    size: int = 0
    problem: str = ""


class IndexedDbCopy:
    """The databases by origin. The browser reports which origins have changed, and `update` reads those again."""

    def __init__(self) -> None:
        self._origins: dict[str, dict[str, _DatabaseCopy]] = {}
        # Origins whose copy is out of date.
        self._changed: set[str] = set()
        self._lock = asyncio.Lock()
        self._rests_until = 0.0

    @property
    def outdated(self) -> list[str]:
        """The origins that have changed, unless reading them is too costly just now."""
        return list(self._changed) if time.monotonic() >= self._rests_until else []

    @property
    def is_outdated(self) -> bool:
        return bool(self._changed)

    @property
    def left_out(self) -> dict[str, str]:
        """Why each database that has no copy has none, by its name."""
        databases = (pair for named in self._origins.values() for pair in named.items())
        return {name: database.problem for name, database in databases if database.stores is None}

    def databases(self, max_characters: int = MAX_CHARACTERS) -> tuple[Databases, int]:
        """The databases that fit in the limit, smallest first, and the number of those that do not."""
        copies = [(origin, name, copy) for origin, named in self._origins.items() for name, copy in named.items()]
        found: Databases = {}
        dropped = 0
        for origin, name, copy in sorted(copies, key=lambda each: each[2].size):
            if copy.stores is None:
                continue
            if copy.size > max_characters:
                dropped += 1
                continue
            max_characters -= copy.size
            found.setdefault(origin, []).append({"name": name, "version": copy.version, "stores": copy.stores})
        return found, dropped

    def put(self, databases: Databases) -> None:
        for origin, listed in databases.items():
            self._origins.setdefault(origin, {}).update({each["name"]: _parse(each) for each in listed})

    def clear(self) -> None:
        self._origins.clear()
        self._changed.clear()

    def mark_changed(self, origin: str) -> None:
        self._changed.add(origin)

    def take_over(self, old: "IndexedDbCopy") -> None:
        """Takes the copies of a replaced session.

        Databases without a copy are forgotten: the new browser lacks them.
        """
        for origin, named in old._origins.items():
            self._origins[origin] = {name: copy for name, copy in named.items() if copy.stores is not None}

    def watch(self, cdp: CdpSession) -> None:
        """Follows each origin from its first request on, so that a write while its page loads is heard."""
        tracked: dict[str, asyncio.Future[Json]] = {}

        def track(url: str) -> asyncio.Future[Json]:
            if (origin := origin_of(url)) not in tracked:
                tracked[origin] = cdp.send("Storage.trackIndexedDBForStorageKey", storageKey=origin + "/")
            return tracked[origin]

        def requested(event: Json) -> None:
            if event.get("type") == "Document" and event["request"]["url"].startswith("http"):
                track(event["request"]["url"])

        def navigated(event: Json) -> None:
            origin = event["frame"]["securityOrigin"]
            # A distant browser can load the page before it hears of the tracking.
            if "parentId" not in event["frame"] and origin.startswith("http") and not track(origin).done():
                self.mark_changed(origin)

        def changed(event: Json) -> None:
            self.mark_changed(event["storageKey"].removesuffix("/"))

        cdp.on("Network.requestWillBeSent", requested)
        cdp.on("Page.frameNavigated", navigated)
        cdp.on("Storage.indexedDBContentUpdated", changed)
        cdp.on("Storage.indexedDBListUpdated", changed)

    async def update(self, origins: list[str], run: RunInOrigin, is_full: bool = False) -> None:
        """Reads these origins again if they have changed.

        With `is_full` it reads everything, even what was too large.
        """
        async with self._lock:
            began = time.monotonic()
            try:
                for origin in origins:
                    if is_full or origin in self._changed:
                        await self._read(origin, run, is_full)
            finally:
                if (took := time.monotonic() - began) > _QUICK_S and not is_full:
                    self._rests_until = time.monotonic() + took * _REST_FACTOR

    async def _read(self, origin: str, run: RunInOrigin, is_full: bool) -> None:
        # All of its databases, since the browser does not say which one was deleted and made again.
        self._changed.discard(origin)
        before = {} if is_full else self._origins.get(origin, {})
        kept = {name: copy for name, copy in before.items() if copy.problem == "is too large"}
        others = (copy for other, named in self._origins.items() if other != origin for copy in named.values())
        room = MAX_CHARACTERS - sum(copy.size for copy in (*others, *kept.values()))
        known = json.dumps([(name, copy.version) for name, copy in kept.items()])
        try:
            text = await run(origin, f"({bundle.function('read_indexed_db')})({known}, {room})")
        except BaseException:
            self._changed.add(origin)
            raise
        if isinstance(text, str):
            self._origins[origin] = {
                each["name"]: _parse(each) if "stores" in each or "problem" in each else kept[each["name"]]
                for each in json.loads(text)
            }


async def write_databases(origin: str, databases: list[Json], run: RunInOrigin) -> list[str]:
    """Writes databases into an origin. Returns the names of those that the browser refused."""
    # As a string, since `__proto__` means something else in a script than in JSON.
    content = json.dumps(json.dumps(databases))
    refused = await run(origin, f"({bundle.function('write_indexed_db')})(JSON.parse({content}))")
    return [each["name"] for each in databases] if refused is None else list(refused)


def describe_left_out(problems: dict[str, str]) -> list[str]:
    """A phrase for each of the first few databases in `IndexedDbCopy.left_out`."""
    named = list(problems.items())[:_MAX_NAMED]
    return [f"the IndexedDB database {quote(name, 60)} {problem}, and was not kept" for name, problem in named]


def _parse(database: Json) -> _DatabaseCopy:
    if "problem" in database:
        return _DatabaseCopy(database["version"], None, problem=database["problem"])
    size = len(json.dumps(database["stores"], separators=(",", ":"), ensure_ascii=False))
    return _DatabaseCopy(database["version"], database["stores"], size)
