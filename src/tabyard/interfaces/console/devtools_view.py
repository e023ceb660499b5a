"""The console's live view of a connection to the DevTools endpoint. A person can watch it, but not take over."""

import asyncio
import time
from contextlib import suppress

from pydantic import BaseModel
from starlette.websockets import WebSocket

from tabyard.browser.page.watched_pages import WatchedPage, WatchedPages
from tabyard.core.json_types import Json
from tabyard.core.signal import Signal
from tabyard.interfaces.console.sockets import receive, send
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.monitor.session_monitor import MonitoredSession

_REFRESH_S = 1
_NO_CONTROL: Json = {"watchOnly": True, "holder": "", "takesInput": False, "help": "", "dialog": None, "marks": []}


class _WatcherMessage(BaseModel):
    type: str
    tab: str = ""


class DevToolsViewer:
    """One socket that watches a connection. It shows the page that navigated last, unless the person chooses one."""

    def __init__(
        self, dispatcher: Dispatcher, monitored: MonitoredSession, pages: WatchedPages, socket: WebSocket
    ) -> None:
        self._monitored, self._pages, self._socket = monitored, pages, socket
        self._redact = dispatcher.accounts.of(monitored.caller).redactor.redact
        self._frame_changed = Signal()
        self._shown: WatchedPage | None = None
        self._chosen_id = ""
        self._is_drawing = False

    async def send_updates(self) -> None:
        last_state: Json = {}
        revision = 0
        while True:
            is_over = self._monitored.is_over
            for entry in [vars(each).copy() for each in self._monitored.timeline.entries if each.revision > revision]:
                revision = max(revision, entry["revision"])
                await send(self._socket, {"entry": entry})
            if is_over:
                await send(self._socket, {"over": True})
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(self._pages.read_titles(), _REFRESH_S)
            self._show(self._pages.by_id.get(self._chosen_id) or self._pages.latest)
            if last_state != (state := self._state()):
                await send(self._socket, {"state": (last_state := state)})
            else:
                await self._pages.changed.next(time.monotonic() + _REFRESH_S)

    async def send_frames(self) -> None:
        """Sends the screen: only the latest frame, and only once the console has drawn the last."""
        last_frame = b""
        while True:
            frame = self._shown.screencast.frame if self._shown else b""
            if frame and frame is not last_frame and not self._is_drawing:
                self._is_drawing = True
                await send(self._socket, last_frame := frame)
            else:
                await self._frame_changed.next(time.monotonic() + _REFRESH_S)

    async def receive_input(self) -> None:
        while True:
            message = _WatcherMessage.model_validate_json(await receive(self._socket))
            if message.type == "show":
                self._chosen_id = message.tab
                self._pages.changed.notify()
            elif message.type == "drawn":
                self._is_drawing = False
                if self._shown:
                    self._shown.screencast.acknowledge_frames()
                self._frame_changed.notify()

    async def leave(self) -> None:
        self._show(None)

    def _show(self, page: WatchedPage | None) -> None:
        if page is self._shown:
            return
        if self._shown:
            self._shown.screencast.remove_viewer(self._frame_changed.notify)
        if page:
            page.screencast.add_viewer(self._frame_changed.notify)
        self._shown = page

    def _state(self) -> Json:
        tabs = [
            {"id": page.id, "title": self._redact(page.title)[:200], "url": self._redact(page.url)[:2000]}
            for page in self._pages.by_id.values()
        ]
        return _NO_CONTROL | {"tabs": tabs, "shown": self._shown.id if self._shown else None}
