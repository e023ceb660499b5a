"""Intercepts a tab's requests to add authentication headers, to mock them, or to block images, fonts and media.

This is done inside the browser, since the proxy never decrypts TLS. Each redirect is intercepted anew.
"""

import asyncio
import time
from typing import TYPE_CHECKING, Protocol
from weakref import WeakSet

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.page.loading.http_auth import HttpAuth, continue_response
from tabyard.core.background_tasks import BackgroundTasks
from tabyard.core.host_patterns import origin_of
from tabyard.core.json_types import Json

if TYPE_CHECKING:
    from tabyard.browser.page.tab import Tab

_RESOURCE_TYPES = {"images": "Image", "fonts": "Font", "media": "Media"}
_UNLOAD_WINDOW_S = 30
_REQUEST_EVENT_WAIT_S = 1


class HeaderSource(Protocol):
    http_auth: HttpAuth

    async def headers_for(self, url: str, initiators: set[str]) -> dict[str, str]:
        """The headers to add. `initiators` are the origins of the pages behind the request: none for an agent's own."""


class RequestHeaders:
    """The owner of the Fetch domain in a tab's DevTools sessions."""

    def __init__(self, tab: "Tab") -> None:
        self._tab = tab
        self._blocked = [_RESOURCE_TYPES[kind] for kind in tab.shared.block]
        self._source = tab.shared.headers
        self._loading = tab.loading
        self._main_frame = tab.id
        self._requests = tab.requests
        self._listening = WeakSet[CdpSession]()
        self._tasks = BackgroundTasks()

    def watch(self, cdp: CdpSession) -> None:
        self._source.http_auth.watch(cdp, self._main_frame, lambda: self.intercept(cdp))
        self.intercept(cdp)

    def intercept(self, cdp: CdpSession) -> asyncio.Future[Json] | None:
        """Tells the browser which requests to pause, and returns its reply if there was anything to tell."""
        shared, logins = self._tab.shared, self._source.http_auth.url_patterns
        urls = shared.header_patterns + logins + shared.overrides.mocks.url_patterns
        patterns = [{"urlPattern": url} for url in urls] + [{"resourceType": kind} for kind in self._blocked]
        if not patterns:
            return cdp.send("Fetch.disable") if cdp in self._listening else None
        # Subscribe only when needed, since a remote browser's request filter and a bare page use the same event.
        if cdp not in self._listening:
            cdp.on("Fetch.requestPaused", lambda event: self._paused(cdp, event))
            self._listening.add(cdp)
        return cdp.send("Fetch.enable", patterns=patterns, handleAuthRequests=bool(logins))

    def _paused(self, cdp: CdpSession, event: Json) -> None:
        if "responseStatusCode" in event or "responseErrorReason" in event:
            continue_response(cdp, event)
            return
        if event["resourceType"] in self._blocked:
            cdp.send("Fetch.failRequest", requestId=event["requestId"], errorReason="BlockedByClient")
            return
        self._tasks.start(self._continue_request(cdp, event, self._initiators(event)), inherit_context=True)

    def _initiators(self, event: Json) -> set[str]:
        """The origins of the pages that may have made this request."""
        loading = self._loading
        frame = event["frameId"]
        headers = event["request"]["headers"]
        if event["resourceType"] != "Document":
            return loading.origins_with_ancestors(frame)
        if frame == self._main_frame and loading.is_sent_by_agent:
            return set()
        # Any frame can aim a link or a form at another, and only a header says which one did.
        if source := headers.get("Origin") or headers.get("Referer"):
            return loading.origins_with_ancestors(frame) | {origin_of(source)}
        return loading.origins_with_ancestors(frame) | set(loading.frame_origins.values())

    async def _unloaded_initiators(self, event: Json) -> set[str]:
        """The origin of the frame's previous page, if the request may be its own.

        What a page sends as it is left can be paused after the next page has taken its frame.
        """
        change = self._loading.origin_changes.get(event["frameId"])
        headers = event["request"]["headers"]
        if not change or event["resourceType"] == "Document" or time.monotonic() - change.at > _UNLOAD_WINDOW_S:
            return set()
        if source := headers.get("Referer"):
            return {origin_of(source)} & {change.old_origin}
        request_id = event.get("networkId", "")
        await self._requests.began.until(
            lambda: self._requests.get(request_id), time.monotonic() + _REQUEST_EVENT_WAIT_S
        )
        request = self._requests.get(request_id)
        is_new = request and request.loader_id == change.new_loader and request.started_at >= change.at
        return set() if is_new else {change.old_origin}

    async def _continue_request(self, cdp: CdpSession, event: Json, initiators: set[str]) -> None:
        if await self._tab.shared.overrides.mocks.handle(self._tab, cdp, event):
            return
        changes: Json = {}
        try:
            changes = self._source.http_auth.request_overrides(event)
            initiators |= await self._unloaded_initiators(event)
            if added := await self._source.headers_for(event["request"]["url"], initiators):
                replaced = {name.lower() for name in added}
                kept = {
                    name: value for name, value in event["request"]["headers"].items() if name.lower() not in replaced
                }
                changes["headers"] = [{"name": name, "value": value} for name, value in (kept | added).items()]
        finally:
            cdp.send("Fetch.continueRequest", requestId=event["requestId"], **changes)
