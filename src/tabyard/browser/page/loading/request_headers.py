"""Intercepts a tab's requests to add authentication headers, or to block images, fonts and media.

This is done inside the browser, since the proxy never decrypts TLS. Each redirect is intercepted anew.
"""

import time
from collections.abc import Iterable
from typing import Protocol

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.page.loading.http_auth import HttpAuth, continue_response
from tabyard.browser.page.loading.navigation_state import NavigationState
from tabyard.browser.page.loading.request_log import RequestLog
from tabyard.core.background_tasks import BackgroundTasks
from tabyard.core.host_patterns import origin_of
from tabyard.core.json_types import Json

_RESOURCE_TYPES = {"images": "Image", "fonts": "Font", "media": "Media"}
_UNLOAD_WINDOW_S = 30
_REQUEST_EVENT_WAIT_S = 1


class HeaderSource(Protocol):
    http_auth: HttpAuth

    async def headers_for(self, url: str, initiators: set[str]) -> dict[str, str]:
        """The headers to add. `initiators` are the origins of the pages behind the request: none for an agent's own."""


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
        self._source = source
        self._loading = loading
        self._main_frame = main_frame
        self._requests = requests
        self._tasks = BackgroundTasks()

    def watch(self, cdp: CdpSession, url_patterns: list[str]) -> None:
        http_auth = self._source.http_auth
        is_listening = False

        def intercept() -> None:
            nonlocal is_listening
            patterns = [{"urlPattern": pattern} for pattern in url_patterns + http_auth.url_patterns]
            patterns += [{"resourceType": kind} for kind in self._blocked]
            if patterns:
                # Subscribe only when needed, since a remote browser's request filter and a bare page use the same
                # event.
                if not is_listening:
                    cdp.on("Fetch.requestPaused", lambda event: self._paused(cdp, event))
                    is_listening = True
                cdp.send("Fetch.enable", patterns=patterns, handleAuthRequests=bool(http_auth.url_patterns))

        http_auth.watch(cdp, self._main_frame, intercept)
        intercept()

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
        handover = self._loading.origin_changes.get(event["frameId"])
        headers = event["request"]["headers"]
        if not handover or event["resourceType"] == "Document" or time.monotonic() - handover.at > _UNLOAD_WINDOW_S:
            return set()
        if source := headers.get("Referer"):
            return {origin_of(source)} & {handover.old_origin}
        request_id = event.get("networkId", "")
        await self._requests.began.until(
            lambda: self._requests.get(request_id), time.monotonic() + _REQUEST_EVENT_WAIT_S
        )
        request = self._requests.get(request_id)
        is_new = request and request.loader_id == handover.new_loader and request.started_at >= handover.at
        return set() if is_new else {handover.old_origin}

    async def _continue_request(self, cdp: CdpSession, event: Json, initiators: set[str]) -> None:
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
