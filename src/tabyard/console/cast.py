"""A tab's screencast. The browser runs one for each tab, so its viewers share it."""

import base64
from collections.abc import Callable
from weakref import WeakKeyDictionary

from tabyard.cdp.connection import CdpSession, Json

_QUALITY = 70
_LONGEST_SIDE = 1920

_casts: WeakKeyDictionary[CdpSession, "Cast"] = WeakKeyDictionary()


class Cast:
    def __init__(self) -> None:
        self.frame = b""
        # Of the frame, in the page's own pixels.
        self.size = 0.0, 0.0
        self._viewers: list[Callable[[], None]] = []
        self._unacknowledged: list[int] = []

    @classmethod
    def join(cls, cdp: CdpSession, on_frame: Callable[[], None]) -> "Cast":
        if not (cast := _casts.get(cdp)):
            cast = _casts[cdp] = cls()
            cdp.on("Page.screencastFrame", cast._arrived)
            cdp.send(
                "Page.startScreencast", format="jpeg", quality=_QUALITY, maxWidth=_LONGEST_SIDE, maxHeight=_LONGEST_SIDE
            )
        cast._viewers.append(on_frame)
        return cast

    def leave(self, cdp: CdpSession, on_frame: Callable[[], None]) -> None:
        self._viewers.remove(on_frame)
        if not self._viewers:
            del _casts[cdp]
            cdp.off("Page.screencastFrame")
            cdp.send("Page.stopScreencast")

    def want_more(self, cdp: CdpSession) -> None:
        """Called when a viewer has drawn a frame, so that the browser encodes none that no one sees."""
        while self._unacknowledged:
            cdp.send("Page.screencastFrameAck", sessionId=self._unacknowledged.pop())

    def _arrived(self, event: Json) -> None:
        about = event["metadata"]
        scale = about.get("pageScaleFactor") or 1
        self.frame, self.size = (
            base64.b64decode(event["data"]),
            (about["deviceWidth"] / scale, about["deviceHeight"] / scale),
        )
        self._unacknowledged.append(event["sessionId"])
        for on_frame in self._viewers:
            on_frame()
