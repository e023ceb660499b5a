"""Adds headers to a tab's requests inside the browser, since the proxy never opens TLS. Each redirect is asked anew."""

import asyncio
import time
from collections.abc import Iterable
from typing import Protocol

from tabyard.browser.cdp.connection import CdpSession, Json
from tabyard.browser.page.loading.http_auth import HttpAuth, pass_response_on
from tabyard.browser.page.loading.lifecycle import NavigationState
from tabyard.browser.page.loading.request_log import RequestLog
from tabyard.core.host_patterns import origin_of

_RESOURCE_TYPES = {"images": "Image", "fonts": "Font", "media": "Media"}
_PARTING_S = 30
_ANNOUNCEMENT_S = 1


class HeaderSource(Protocol):
    http_auth: HttpAuth

    async def headers_for(self, url: str, asked_by: set[str]) -> dict[str, str]:
        """`asked_by` holds the origins of the pages that want it. For the agent's own navigation it is empty."""


class RequestHeaders:
    def __init__(
        self,
        source: HeaderSource,
        loading: NavigationState,
        requests: RequestLog,
        main_frame: str,
        block: Iterable[str],
    ) -> None:
        """`block` names the kinds of request that are not sent at all."""
        self._blocked = [_RESOURCE_TYPES[kind] for kind in block]
        self._source, self._loading, self._main_frame = source, loading, main_frame
        self._requests = requests
        self._tasks: set[asyncio.Task[None]] = set()

    def watch(self, cdp: CdpSession, url_patterns: list[str]) -> None:
        http_auth, is_listening = self._source.http_auth, False

        def intercept() -> None:
            nonlocal is_listening
            patterns = [{"urlPattern": pattern} for pattern in url_patterns + http_auth.url_patterns]
            if patterns := patterns + [{"resourceType": kind} for kind in self._blocked]:
                # Only now, since a remote browser's guard and a bare page use the same event.
                if not is_listening:
                    cdp.on("Fetch.requestPaused", lambda event: self._paused(cdp, event))
                    is_listening = True
                cdp.send("Fetch.enable", patterns=patterns, handleAuthRequests=bool(http_auth.url_patterns))

        http_auth.watch(cdp, self._main_frame, intercept)
        intercept()

    def _paused(self, cdp: CdpSession, event: Json) -> None:
        if "responseStatusCode" in event or "responseErrorReason" in event:
            pass_response_on(cdp, event)
            return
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

    async def _parting_askers(self, event: Json) -> set[str]:
        """What a page sends as it is left can be paused after the next page has taken its frame."""
        handover, headers = self._loading.handovers.get(event["frameId"]), event["request"]["headers"]
        if not handover or event["resourceType"] == "Document" or time.monotonic() - handover.at > _PARTING_S:
            return set()
        if source := headers.get("Referer"):
            return {origin_of(source)} & {handover.old_origin}
        request_id = event.get("networkId", "")
        await self._requests.began.until(lambda: self._requests.get(request_id), time.monotonic() + _ANNOUNCEMENT_S)
        request = self._requests.get(request_id)
        is_new = request and request.loader_id == handover.new_loader and request.started >= handover.at
        return set() if is_new else {handover.old_origin}

    async def _send_on(self, cdp: CdpSession, event: Json, asked_by: set[str]) -> None:
        changes: Json = {}
        try:
            changes = self._source.http_auth.changes_to(event)
            asked_by |= await self._parting_askers(event)
            if added := await self._source.headers_for(event["request"]["url"], asked_by):
                replaced = {name.lower() for name in added}
                kept = {
                    name: value for name, value in event["request"]["headers"].items() if name.lower() not in replaced
                }
                changes["headers"] = [{"name": name, "value": value} for name, value in (kept | added).items()]
        finally:
            cdp.send("Fetch.continueRequest", requestId=event["requestId"], **changes)
