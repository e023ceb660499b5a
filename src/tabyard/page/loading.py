"""Where a tab's navigation stands, from the browser's events."""

import asyncio
import time

from tabyard.cdp.connection import CdpSession, Json
from tabyard.page.requests import Request, Requests
from tabyard.page.signal import Signal

# A navigation that was asked for and has sent no request by then was cancelled, or is not one (mailto:).
_ANNOUNCEMENT_S = 1.0


class Loading:
    def __init__(self, main_frame: str, requests: Requests, signal: Signal) -> None:
        self.url = "about:blank"
        self.commits = 0
        self.parsing = False
        self.is_error_page = False
        # The request that brought the current document, and the latest one that tried to replace it.
        self.request: Request | None = None
        self.attempt: Request | None = None
        # When the tab last sent a form, and whether no page has come of it yet.
        self.form_sent_at = 0.0
        self.is_sending_form = False
        self.frame_ids = {main_frame}
        self.parent_frames: set[str] = set()
        self.failed_frames: set[str] = set()
        self.origins: set[str] = set()
        self._main_frame = main_frame
        self._requests = requests
        self._signal = signal
        self._in_flight: str | None = None
        self._announced: asyncio.TimerHandle | None = None
        self._loading_since: dict[str, float] = {}

    def watch(self, cdp: CdpSession, is_main: bool) -> None:
        cdp.on("Page.frameAttached", self._attached)
        cdp.on("Page.frameDetached", self._detached)
        cdp.on("Page.frameRequestedNavigation", self._requested)
        cdp.on(
            "Page.frameStartedLoading", lambda event: self._loading_since.update({event["frameId"]: time.monotonic()})
        )
        cdp.on("Page.frameStoppedLoading", self._stopped)
        cdp.on("Page.frameNavigated", self._committed)
        if is_main:
            cdp.on("Page.navigatedWithinDocument", self._moved_within)
            cdp.on("Page.domContentEventFired", self._parsed)
            cdp.on("Page.javascriptDialogClosed", self._dialog_closed)
            cdp.on("Network.requestWillBeSent", self._request_started)
            cdp.on("Network.loadingFailed", self._request_failed)

    @property
    def navigating(self) -> bool:
        return self._in_flight is not None or self._announced is not None

    @property
    def status(self) -> int | None:
        return self.request.status if self.request else None

    def has_loads_since(self, moment: float) -> bool:
        return any(started >= moment for started in self._loading_since.values())

    def expect(self, seconds: float = _ANNOUNCEMENT_S) -> None:
        """A navigation is about to start."""
        self._withdraw()
        self._announced = asyncio.get_running_loop().call_later(seconds, self._withdraw)

    def abandon(self) -> None:
        self._in_flight = None
        self._withdraw()

    def _withdraw(self) -> None:
        if self._announced:
            self._announced.cancel()
            self._announced = None
        self._signal.notify()

    def _attached(self, event: Json) -> None:
        self.frame_ids.add(event["frameId"])
        self.parent_frames.add(event["parentFrameId"])

    def _requested(self, event: Json) -> None:
        if (
            event["frameId"] == self._main_frame
            and event["disposition"] == "currentTab"
            and event["url"].startswith("http")
        ):
            self.expect()

    def _request_started(self, event: Json) -> None:
        if event.get("type") == "Document" and event.get("frameId") == self._main_frame:
            self._in_flight = event["requestId"]
            self.attempt = self._requests.get(event["requestId"])
            if event["request"]["method"] != "GET":
                self.form_sent_at, self.is_sending_form = time.monotonic(), True
            self._withdraw()

    def _request_failed(self, event: Json) -> None:
        # Any other failure goes on to commit an error page.
        if event["requestId"] == self._in_flight and event["errorText"] == "net::ERR_ABORTED":
            self.abandon()

    def _committed(self, event: Json) -> None:
        frame = event["frame"]
        is_main = frame["id"] == self._main_frame
        self._requests.frame_left(frame["id"], frame["loaderId"], everywhere=is_main)
        if frame["securityOrigin"].startswith("http"):
            self.origins.add(frame["securityOrigin"])
        (self.failed_frames.add if "unreachableUrl" in frame else self.failed_frames.discard)(frame["id"])
        if is_main:
            self.failed_frames.clear()
            self.parent_frames.clear()
            self.url = frame.get("unreachableUrl") or frame["url"] + frame.get("urlFragment", "")
            self.is_error_page = "unreachableUrl" in frame
            self.request = self.attempt if self.attempt and self.attempt.loader_id == frame["loaderId"] else None
            self.parsing = event.get("type") != "BackForwardCacheRestore"
            self.commits += 1
            self.is_sending_form = False
            self.frame_ids = {self._main_frame}
            self._loading_since = {key: since for key, since in self._loading_since.items() if key == self._main_frame}
            self.abandon()

    def _moved_within(self, event: Json) -> None:
        if event["frameId"] == self._main_frame:
            self.url = event["url"]
            self._withdraw()

    def _parsed(self, _: Json) -> None:
        self.parsing = False
        self._signal.notify()

    def _stopped(self, event: Json) -> None:
        self._loading_since.pop(event["frameId"], None)
        if event["frameId"] == self._main_frame:
            self.parsing, self._in_flight = False, None
        self._signal.notify()

    def _detached(self, event: Json) -> None:
        # "swap": the frame lives on in another process.
        if event.get("reason") != "swap":
            self._loading_since.pop(event["frameId"], None)
            self._requests.frame_left(event["frameId"])
            self._signal.notify()

    def _dialog_closed(self, event: Json) -> None:
        if not event["result"] and self._in_flight is None:
            self._withdraw()
