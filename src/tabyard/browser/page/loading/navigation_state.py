"""Tracks a tab's navigation and frame tree from the browser's events."""

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.page.loading.request_log import Request, RequestLog
from tabyard.core.host_patterns import host_and_port
from tabyard.core.json_types import Json
from tabyard.core.signal import Signal

# A navigation that was asked for and has sent no request by then was cancelled, or is not one (mailto:).
_EXPECTATION_S = 1.0
_MAX_ORIGIN_CHANGES = 1000


class OriginChange(NamedTuple):
    """The moment when a frame's document was replaced by one of another origin, or was removed."""

    old_origin: str
    new_loader: str
    at: float


class NavigationState:
    """A tab's current address and frames, and the navigation that is under way, if any."""

    def __init__(
        self, main_frame: str, requests: RequestLog, signal: Signal, hosts_changed: Callable[[], None]
    ) -> None:
        self.url = "about:blank"
        # How many documents the main frame has had. Comparing it shows whether the tab has navigated.
        self.commits = 0
        self.parsing = False
        self.is_error_page = False
        # The request that brought the current document, and the latest one that tried to replace it.
        self.request: Request | None = None
        self.attempt: Request | None = None
        # When the tab last sent a form, and whether no page has come of it yet.
        self.form_sent_at = 0.0
        self.is_sending_form = False
        # The addresses whose page was the answer to a form.
        self.form_urls: set[str] = set()
        # The frames that the page has had, those of them that have had a child, and those that show an error page.
        self.frame_ids = {main_frame}
        self.parent_frames: set[str] = set()
        self.failed_frames: set[str] = set()
        # Every web origin that any frame has had since the tab opened.
        self.origins: set[str] = set()
        # By frame id: its origin now, and the latest change of it.
        self.frame_origins: dict[str, str] = {}
        self.origin_changes: dict[str, OriginChange] = {}
        # Whether the agent, and not a page, asked for the navigation that is under way.
        self.is_sent_by_agent = False
        self._parents: dict[str, str] = {}
        # The host whose scripts may be running here. A blank page or a blob keeps the host of the page that made it.
        self.host: str | None = None
        self._redirect_hosts: list[str] = []
        self._hosts_changed = hosts_changed
        self._main_frame = main_frame
        self._requests = requests
        self._signal = signal
        self._in_flight: str | None = None
        self._expectation: asyncio.TimerHandle | None = None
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
            cdp.on("Page.navigatedWithinDocument", self._navigated_within_document)
            cdp.on("Page.domContentEventFired", self._parsed)
            cdp.on("Page.javascriptDialogClosed", self._dialog_closed)
            cdp.on("Network.requestWillBeSent", self._request_started)
            cdp.on("Network.loadingFailed", self._request_failed)

    def load_frame_tree(self, cdp: CdpSession) -> None:
        """Learns of the documents that had loaded before anyone listened."""

        def learn(reply: asyncio.Future[Json]) -> None:
            trees = [] if reply.exception() else [reply.result()["frameTree"]]
            while trees:
                tree = trees.pop()
                frame = tree["frame"]
                if "parentId" in frame:
                    self._attached({"frameId": frame["id"], "parentFrameId": frame["parentId"]})
                is_main = frame["id"] == self._main_frame
                is_new = not self.commits if is_main else frame["id"] not in self.frame_origins
                if is_new and frame["url"] not in ("", ":", "about:blank"):
                    self._committed({"frame": frame})
                    if is_main:
                        self.parsing = False
                trees += tree.get("childFrames", [])

        cdp.send("Page.getFrameTree").add_done_callback(learn)

    @property
    def navigating(self) -> bool:
        return self._in_flight is not None or self._expectation is not None

    @property
    def is_in_flight(self) -> bool:
        """Whether the request of a navigation, which is `attempt`, has gone out and brought no page yet."""
        return self._in_flight is not None

    @property
    def top_hosts(self) -> list[str]:
        """The page's host, and each host in the redirects so far of a navigation that is under way."""
        return [*filter(None, [self.host]), *(self._redirect_hosts if self._in_flight else ())]

    @property
    def status(self) -> int | None:
        return self.request.status if self.request else None

    def origins_with_ancestors(self, frame_id: str) -> set[str]:
        """The origins of the frame's document, if it has one yet, and of its ancestors."""
        found = {self.frame_origins.get(self._main_frame, "null")}
        for _ in self._parents:
            if frame_id not in self._parents:
                break
            found.update(filter(None, [self.frame_origins.get(frame_id)]))
            frame_id = self._parents[frame_id]
        return found

    def requests_of_page(self, kind: str) -> list[Request]:
        """The logged requests of this resource type, from the one that brought the current document on."""
        since = self.request.started_at if self.request else 0
        return [request for request in self._requests.log if request.kind == kind and request.started_at >= since]

    def has_loads_since(self, moment: float) -> bool:
        """Whether a frame began to load since then, and is still at it. One that reloads itself does not count."""
        return any(
            started >= moment and not self._requests.is_self_loading(frame)
            for frame, started in self._loading_since.items()
        )

    def expect_navigation(self, seconds: float = _EXPECTATION_S) -> None:
        """Counts the tab as navigating until a request goes out, or for at most `seconds`."""
        self._stop_expecting()
        self._expectation = asyncio.get_running_loop().call_later(seconds, self._stop_expecting)

    def abandon(self) -> None:
        self._in_flight = None
        self.is_sent_by_agent = False
        self._stop_expecting()

    def _stop_expecting(self) -> None:
        if self._expectation:
            self._expectation.cancel()
            self._expectation = None
        self._signal.notify()

    def _attached(self, event: Json) -> None:
        self.frame_ids.add(event["frameId"])
        self._parents[event["frameId"]] = event["parentFrameId"]
        self.parent_frames.add(event["parentFrameId"])

    def _requested(self, event: Json) -> None:
        if event["frameId"] == self._main_frame:
            self.is_sent_by_agent = False
            if event["disposition"] == "currentTab" and event["url"].startswith("http"):
                self.expect_navigation()

    def _request_started(self, event: Json) -> None:
        if event.get("type") == "Document" and event.get("frameId") == self._main_frame:
            earlier = self._redirect_hosts if self._in_flight == event["requestId"] else []
            self._redirect_hosts = [*earlier, *filter(None, [host_and_port(event["request"]["url"])[0]])]
            self._in_flight = event["requestId"]
            self._hosts_changed()
            self.attempt = self._requests.get(event["requestId"])
            if event["request"]["method"] != "GET":
                self.form_sent_at = time.monotonic()
                self.is_sending_form = True
            self._stop_expecting()

    def _request_failed(self, event: Json) -> None:
        # Any other failure goes on to commit an error page.
        if event["requestId"] == self._in_flight and event["errorText"] == "net::ERR_ABORTED":
            self.abandon()

    def _committed(self, event: Json) -> None:
        frame = event["frame"]
        is_main = frame["id"] == self._main_frame
        self._requests.frame_left(frame["id"], frame["loaderId"], everywhere=is_main)
        if is_main:
            self._requests.lacks_trackers = False
        if frame["securityOrigin"].startswith("http"):
            self.origins.add(frame["securityOrigin"])
        if "unreachableUrl" in frame:
            self.failed_frames.add(frame["id"])
        else:
            self.failed_frames.discard(frame["id"])
        if self.frame_origins.get(frame["id"]) != frame["securityOrigin"]:
            self._record_origin_change(frame["id"])
        if change := self.origin_changes.get(frame["id"]):
            self.origin_changes[frame["id"]] = change._replace(new_loader=frame["loaderId"])
        if is_main:
            for inner in self.frame_origins.keys() - {self._main_frame}:
                self._record_origin_change(inner)
            self.frame_origins.clear()
            self._parents.clear()
        # A blank frame has its parent's origin, which the browser does not name here.
        if is_main or not frame["url"].startswith("about:"):
            self.frame_origins[frame["id"]] = frame["securityOrigin"]
        if is_main:
            self._main_frame_committed(event)

    def _main_frame_committed(self, event: Json) -> None:
        frame = event["frame"]
        self.is_error_page = "unreachableUrl" in frame
        if self.is_error_page:
            self.host = None
        elif frame["url"].startswith("http"):
            self.host = host_and_port(frame["url"])[0]
        self.failed_frames.clear()
        self.parent_frames.clear()
        self.url = frame.get("unreachableUrl") or frame["url"] + frame.get("urlFragment", "")
        self.request = self.attempt if self.attempt and self.attempt.loader_id == frame["loaderId"] else None
        if self.request and self.request.method != "GET":
            self.form_urls.add(self.url)
        else:
            self.form_urls.discard(self.url)
        self.parsing = event.get("type") != "BackForwardCacheRestore"
        self.commits += 1
        self.is_sending_form = False
        self.frame_ids = {self._main_frame}
        self._loading_since = {key: since for key, since in self._loading_since.items() if key == self._main_frame}
        self.abandon()
        self._hosts_changed()

    def _record_origin_change(self, frame_id: str) -> None:
        if (origin := self.frame_origins.get(frame_id, "")).startswith("http"):
            self.origin_changes.pop(frame_id, None)
            self.origin_changes[frame_id] = OriginChange(origin, "", time.monotonic())
            if len(self.origin_changes) > _MAX_ORIGIN_CHANGES:
                del self.origin_changes[next(iter(self.origin_changes))]

    def _navigated_within_document(self, event: Json) -> None:
        if event["frameId"] == self._main_frame:
            self.url = event["url"]
            self._stop_expecting()

    def _parsed(self, _: Json) -> None:
        self.parsing = False
        self._signal.notify()

    def _stopped(self, event: Json) -> None:
        self._loading_since.pop(event["frameId"], None)
        if event["frameId"] == self._main_frame:
            self.parsing = False
            self._in_flight = None
        self._signal.notify()

    def _detached(self, event: Json) -> None:
        # "swap": the frame lives on in another process.
        if event.get("reason") != "swap":
            self._loading_since.pop(event["frameId"], None)
            self._record_origin_change(event["frameId"])
            self.frame_origins.pop(event["frameId"], None)
            self._parents.pop(event["frameId"], None)
            self._requests.frame_left(event["frameId"])
            self._signal.notify()

    def _dialog_closed(self, event: Json) -> None:
        if not event["result"] and self._in_flight is None:
            self._stop_expecting()
