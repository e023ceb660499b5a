"""Adds headers to a tab's requests inside the browser, since the proxy never opens TLS. Each redirect is asked anew."""

import asyncio
from collections.abc import Iterable
from typing import Protocol

from tabyard.cdp.connection import CdpSession, Json
from tabyard.hosts import origin_of
from tabyard.page.loading import Loading

_RESOURCE_TYPES = {"images": "Image", "fonts": "Font", "media": "Media"}


class HeaderSource(Protocol):
    async def headers_for(self, url: str, asked_by: set[str]) -> dict[str, str]:
        """`asked_by` holds the origins of the pages that want it. For the agent's own navigation it is empty."""


class RequestHeaders:
    def __init__(self, source: HeaderSource, loading: Loading, main_frame: str, block: Iterable[str]) -> None:
        """`block` names the kinds of request that are not sent at all."""
        self._blocked = [_RESOURCE_TYPES[kind] for kind in block]
        self._source, self._loading, self._main_frame = source, loading, main_frame
        self._tasks: set[asyncio.Task[None]] = set()

    def watch(self, cdp: CdpSession, url_patterns: list[str]) -> None:
        patterns = [{"urlPattern": pattern} for pattern in url_patterns]
        if patterns := patterns + [{"resourceType": kind} for kind in self._blocked]:
            cdp.on("Fetch.requestPaused", lambda event: self._paused(cdp, event))
            cdp.send("Fetch.enable", patterns=patterns)

    def _paused(self, cdp: CdpSession, event: Json) -> None:
        if event["resourceType"] in self._blocked:
            cdp.send("Fetch.failRequest", requestId=event["requestId"], errorReason="BlockedByClient")
            return
        asked_by = self._askers(event)
        task = asyncio.create_task(self._send_on(cdp, event, asked_by))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _askers(self, event: Json) -> set[str]:
        loading, frame, headers = self._loading, event["frameId"], event["request"]["headers"]
        if event["resourceType"] != "Document":
            return loading.origins_around(frame)
        if frame == self._main_frame and loading.is_sent_by_agent:
            return set()
        # Any frame can aim a link or a form at another, and only a header says which one did.
        if source := headers.get("Origin") or headers.get("Referer"):
            return loading.origins_around(frame) | {origin_of(source)}
        return loading.origins_around(frame) | set(loading.frame_origins.values())

    async def _send_on(self, cdp: CdpSession, event: Json, asked_by: set[str]) -> None:
        changes: Json = {}
        try:
            if added := await self._source.headers_for(event["request"]["url"], asked_by):
                replaced = {name.lower() for name in added}
                kept = {
                    name: value for name, value in event["request"]["headers"].items() if name.lower() not in replaced
                }
                changes["headers"] = [{"name": name, "value": value} for name, value in (kept | added).items()]
        finally:
            cdp.send("Fetch.continueRequest", requestId=event["requestId"], **changes)
