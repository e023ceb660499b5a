"""Freezes a page that keeps the CPU busy between calls, as a browser does with a tab in the background.

Its timers, animations and workers stand still. It keeps its document, and with that whatever was typed.
"""

import asyncio

from tabyard.browser.cdp.connection import CdpSession
from tabyard.core.json_types import Json
from tabyard.core.reply_blocks import Notice

# A page whose main thread uses this share of a core may be drawing from a script.
_DRAWING_SHARE = 0.02
_IS_PLAYING = (
    "document.getAnimations().some((animation) => animation.playState === 'running')"
    " || [...document.querySelectorAll('video')].some((video) => !video.paused)"
)


class Freezer:
    """Freezes and thaws one tab. Only an idle tab is ever frozen."""

    def __init__(self, cdp: CdpSession) -> None:
        self.is_frozen = False
        # No call or person is using the tab.
        self.is_idle = False
        self._cdp = cdp

    def freeze(self) -> None:
        if self.is_idle and not self.is_frozen:
            self.is_frozen = True
            # A page that is made to seem focused also counts as visible, and a visible page does not freeze.
            self._cdp.send("Emulation.setFocusEmulationEnabled", enabled=False)
            self._cdp.send("Page.setWebLifecycleState", state="frozen")

    def freeze_if_drawing(self, main_thread_share: float) -> None:
        def answered(reply: asyncio.Future[Json]) -> None:
            if not reply.exception() and reply.result()["result"].get("value") is True:
                self.freeze()

        if main_thread_share > _DRAWING_SHARE:
            self.freeze()
        elif self.is_idle:
            self._cdp.send("Runtime.evaluate", expression=_IS_PLAYING).add_done_callback(answered)

    def thaw(self, notices: list[Notice]) -> None:
        self.is_idle = False
        if self.is_frozen:
            self.is_frozen = False
            self._cdp.send("Page.setWebLifecycleState", state="active")
            self._cdp.send("Emulation.setFocusEmulationEnabled", enabled=True)
            notices.append(Notice("A page kept the CPU busy between calls, so it was paused until now.", "session"))
