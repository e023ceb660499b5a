"""Writes call stacks in terms of the source files, with the frames of libraries folded."""

import asyncio
import base64
import re
import time
from collections import defaultdict
from contextlib import closing, suppress
from typing import NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from tabyard.browser.network.http_fetcher import FetchOptions
from tabyard.browser.network.local_files import LocalFiles
from tabyard.browser.page.log.call_stacks import StackFrame
from tabyard.browser.page.log.traffic import Exchange
from tabyard.core import deadline
from tabyard.core.host_patterns import host_and_port, without_origin
from tabyard.core.untrusted_text import count
from tabyard.errors import TabyardError
from tabyard.features.bulk.direct_requests import DirectRequests, RedirectChain
from tabyard.features.page_log.source_maps import OriginalPlace, Position, original_places
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.sessions.session import Session

_MAX_SCRIPTS = 20
_MAX_S = 8
_OWN_FRAMES_SHOWN = 4
# A longer line is minified, and says nothing.
_MAX_CODE_CHARS = 200
_FETCH = FetchOptions("*/*", max_bytes=30_000_000)
_LIBRARY = re.compile(r"(^|/)node_modules[/_]|/@vite/|/@react-refresh")
_MAP_COMMENT = re.compile(r"//[#@] ?sourceMappingURL=([^\s'\"`]+)[ \t\r]*$", re.MULTILINE)
# What a development server adds to an address to get round the cache.
_VERSION_QUERY = re.compile(r"\?[tv]=\w+$")


class _Frame(NamedTuple):
    text: str
    is_library: bool
    code: str = ""


class StackWriter:
    """Fetches the source maps that some stacks need, and then writes each of those stacks."""

    def __init__(self, call: ToolCall, session: Session) -> None:
        self._call, self._session = call, session
        self._places: dict[tuple[Exchange, Position], OriginalPlace] = {}
        # The scripts that were read, and found to have no source map or one that could be used.
        self._settled: set[Exchange] = set()
        self._scripts: dict[str, list[Exchange]] = defaultdict(list)
        for exchange in session.current.traffic.exchanges:
            if exchange.request.kind in ("Script", "Other") and not exchange.request.has_failed:
                self._scripts[exchange.request.url].append(exchange)

    async def load_maps(self, stacks: list[tuple[list[StackFrame], float]]) -> None:
        """Each stack comes with its time. A frame whose map does not come in time keeps its place in the script."""
        wanted: dict[Exchange, set[Position]] = defaultdict(set)
        for stack, at in reversed(stacks):
            for frame in stack:
                if not _LIBRARY.search(frame.url) and (script := self._script_of(frame, at)):
                    wanted[script].add((frame.line, frame.column))
        if not wanted:
            return
        with closing(DirectRequests(self._call)) as direct, suppress(TimeoutError):
            async with asyncio.timeout(deadline.current().allow(_MAX_S) - time.monotonic()):
                await asyncio.gather(*(self._load(direct, *each) for each in list(wanted.items())[:_MAX_SCRIPTS]))

    def write(self, stack: list[StackFrame], at: float, is_thrown: bool) -> list[str]:
        """A line for each of the first frames of the app's own code. The first has its line of source.

        If all are a library's, only an error that `is_thrown` gets its first: where a library warns says nothing.
        """
        frames = [self._frame(frame, at) for frame in stack]
        own = [frame for frame in frames if not frame.is_library]
        if not own and not is_thrown:
            return []
        shown = own[:_OWN_FRAMES_SHOWN] or frames[:1]
        lines = [frame.text for frame in shown]
        if own and 0 < len(own[0].code) <= _MAX_CODE_CHARS:
            lines[0] += f": {own[0].code}"
        if rest := len(frames) - len(shown):
            lines.append("+" + count(rest, "more frame" if len(own) > len(shown) else "library frame"))
        return lines

    def _script_of(self, frame: StackFrame, at: float) -> Exchange | None:
        """The load of the frame's script that was running then. The file may have been edited since."""
        return next(
            (each for each in reversed(self._scripts.get(frame.url, ())) if each.request.started_at <= at), None
        )

    def _frame(self, frame: StackFrame, at: float) -> _Frame:
        script = self._script_of(frame, at)
        place = self._places.get((script, (frame.line, frame.column))) if script else None
        name, url, line, column = frame
        if place:
            url, line, column = place.source, place.line, place.column
            # A minified name means nothing in the source.
            last_part = name.rpartition(".")[2].removeprefix("new ")
            name = name if len(last_part) > 2 and last_part in place.content else ""
        path = _VERSION_QUERY.sub("", without_origin(url, self._session.current.loading.url))
        where = f"{path}:{line + 1}:{column + 1}"
        is_library = bool(_LIBRARY.search(url) or (place and place.is_ignored))
        # A development server's script has the name of its source, and other line numbers.
        if script and script not in self._settled and not is_library:
            where += ", unmapped"
        return _Frame(f"at {name} ({where})" if name else f"at {where}", is_library, place.code if place else "")

    async def _load(self, direct: DirectRequests, script: Exchange, positions: set[Position]) -> None:
        # A map that is missing, refused or malformed leaves the frames as they are.
        with suppress(TabyardError, OSError, ValueError):
            if (link := await self._map_link(direct, script)) == "":
                self._settled.add(script)
            if not link:
                return
            base = script.request.url
            if link.startswith("data:"):
                media_type, _, data = link.partition(",")
                text = base64.b64decode(data).decode() if media_type.endswith(";base64") else unquote(data)
            else:
                base = urljoin(base, link)
                text = await self._fetch(direct, base, script)
            for position, place in (await asyncio.to_thread(original_places, text, positions)).items():
                self._places[script, position] = place._replace(source=urljoin(base, place.source))
                self._settled.add(script)

    async def _map_link(self, direct: DirectRequests, script: Exchange) -> str | None:
        """The address of the script's map: empty if it has none, and None if that cannot be told."""
        headers = {name.lower(): value for name, value in script.response_headers.items()}
        source = await script.read_response_body()
        page = self._session.current.loading.request
        if source is None and page and script.request.started_at < page.started_at:
            # What the server has now may not be what that earlier page ran.
            return None
        if link := headers.get("sourcemap") or headers.get("x-sourcemap"):
            return link
        if not (source := source or await self._fetch(direct, script.request.url, script)):
            return None
        # Only the last such comment counts.
        found = _MAP_COMMENT.search(source, max(source.rfind("sourceMappingURL=") - len("//# "), 0))
        return found[1] if found else ""

    async def _fetch(self, direct: DirectRequests, url: str, script: Exchange) -> str:
        if not url.startswith(("http://", "https://")):
            return ""
        folder = self._session.context.route.local_files
        # Only the folder's own scripts may name a file in it.
        if folder and all(folder.serves(*host_and_port(each)) for each in (url, script.request.url)):
            return await asyncio.to_thread(_read_local_file, folder, url)
        return (await direct.get(url, _FETCH, RedirectChain(self._session.gate))).text or ""


def _read_local_file(folder: LocalFiles, url: str) -> str:
    with folder.path_for(urlsplit(url).path).open("rb") as file:
        return file.read(_FETCH.max_bytes).decode()
