"""A tab's screencast. The browser runs one for each tab, so all who need it share it."""

import asyncio
import base64
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tabyard.browser.cdp.connection import CdpSession
from tabyard.core.json_types import Json

_FOR_VIEWERS = {"quality": 70, "maxWidth": 1920, "maxHeight": 1920}
_FOR_KEEPING_ALIVE = {"quality": 0, "maxWidth": 16, "maxHeight": 16}


class Screencast:
    """Streams a tab's frames to live viewers, and keeps a background tab drawing while a call needs that."""

    def __init__(self, cdp: CdpSession, may_be_hidden: bool) -> None:
        self.frame = b""
        # The frame's width and height in CSS pixels.
        self.size = 0.0, 0.0
        self._cdp = cdp
        self._may_be_hidden = may_be_hidden
        self._viewers: list[Callable[[], None]] = []
        self._reasons_to_draw: set[object] = set()
        self._running: Json | None = None
        self._starting: asyncio.Future[Json] | None = None
        self._unacknowledged: list[int] = []
        cdp.on("Page.screencastFrame", self._arrived)
        cdp.on("Page.frameNavigated", self._start_if_refused)

    def add_viewer(self, on_frame: Callable[[], None]) -> None:
        self._viewers.append(on_frame)
        self._start_or_stop()

    def remove_viewer(self, on_frame: Callable[[], None]) -> None:
        self._viewers.remove(on_frame)
        self._start_or_stop()

    def acknowledge_frames(self) -> None:
        """Called when a viewer has drawn a frame, so that the browser encodes none that no one sees."""
        while self._unacknowledged:
            self._cdp.send("Page.screencastFrameAck", sessionId=self._unacknowledged.pop())

    def keep_drawing(self, reason: object, is_needed: bool) -> None:
        """Adds or removes a reason to keep the screencast running without viewers.

        Otherwise a background tab draws hardly a frame, and screenshots and input wait for one.
        """
        if is_needed and self._may_be_hidden:
            self._reasons_to_draw.add(reason)
        else:
            self._reasons_to_draw.discard(reason)
        self._start_or_stop()

    @contextmanager
    def drawing(self) -> Iterator[None]:
        self.keep_drawing(reason := object(), True)
        try:
            yield
        finally:
            self.keep_drawing(reason, False)

    def _start_or_stop(self) -> None:
        wanted = _FOR_VIEWERS if self._viewers else _FOR_KEEPING_ALIVE if self._reasons_to_draw else None
        if wanted is self._running:
            return
        if self._running:
            self._cdp.send("Page.stopScreencast")
        if wanted:
            self._starting = self._cdp.send("Page.startScreencast", format="jpeg", **wanted)
        self._running = wanted
        self.frame = b""
        self._unacknowledged = []

    def _start_if_refused(self, _event: Json) -> None:
        """Retries the start, which the browser refuses while one document is giving way to the next."""
        if self._running and self._starting and self._starting.done() and self._starting.exception():
            self._running = None
            self._start_or_stop()

    def _arrived(self, event: Json) -> None:
        if not self._viewers:
            return
        metadata = event["metadata"]
        scale = metadata.get("pageScaleFactor") or 1
        self.frame = base64.b64decode(event["data"])
        self.size = metadata["deviceWidth"] / scale, metadata["deviceHeight"] / scale
        self._unacknowledged.append(event["sessionId"])
        for on_frame in self._viewers:
            on_frame()
