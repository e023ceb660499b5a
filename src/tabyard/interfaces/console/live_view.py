"""One viewer of one session: its timeline, its screen, and taking over."""

import asyncio
import secrets
import time
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter
from starlette.websockets import WebSocket

from tabyard.browser.cdp.connection import CdpError, Json
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.element_names import outline_of
from tabyard.browser.page.tab import Tab
from tabyard.core.signal import Signal
from tabyard.errors import TabyardError
from tabyard.interfaces.console.access_tokens import ConsoleToken, ConsoleTokens
from tabyard.interfaces.console.remote_input import Input, InputForwarder
from tabyard.interfaces.console.sockets import SocketHello, receive, send, together
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.monitor.session_monitor import MonitoredSession
from tabyard.runtime.sessions.session import Session

# A page's title changes with no event.
_REFRESH_S = 1
# So long a viewer that has dropped keeps its hold: a reload must not let the agent in amid a login.
_ABSENCE_S = 30


class SessionHello(SocketHello):
    session: str = Field(max_length=100)
    # The same after a reload of the console.
    viewer: str = Field(default_factory=secrets.token_hex, min_length=8, max_length=100)


class _ViewerCommand(BaseModel):
    type: Literal["drawn", "take_over", "hand_back", "helped", "decline", "show"]
    tab: str = ""
    # The call for help that the person had before them.
    help: str = ""


MESSAGE: TypeAdapter[_ViewerCommand | Input] = TypeAdapter(
    Annotated[_ViewerCommand | Input, Field(discriminator="type")]
)


async def serve_session(dispatcher: Dispatcher, passes: ConsoleTokens, socket: WebSocket, first: str) -> None:
    hello, desk = SessionHello.model_validate_json(first), dispatcher.desk
    given = passes.viewer(hello.given)
    if watched := next((each for each in desk.of(given.caller) if each.timeline.id == hello.session), None):
        await view(dispatcher, watched, socket, hello.viewer, given)
    else:
        await show_finished(socket, await desk.whole(given.caller, hello.session))


async def show_finished(socket: WebSocket, whole: Json) -> None:
    for entry in whole["entries"]:
        await send(socket, {"entry": entry | {"outcome": entry["outcome"] or "unfinished"}})
    await send(socket, {"over": True})


async def view(
    dispatcher: Dispatcher, watched: MonitoredSession, socket: WebSocket, name: str, given: ConsoleToken
) -> None:
    viewer = _Viewer(dispatcher, watched, socket, name)
    try:
        await together(given, viewer.speak(), viewer.show(), viewer.listen())
    finally:
        await viewer.leave()


class _Viewer:
    def __init__(self, dispatcher: Dispatcher, watched: MonitoredSession, socket: WebSocket, name: str) -> None:
        self._dispatcher, self._watched, self._socket, self._name = dispatcher, watched, socket, name
        self._post, self._changed = watched.post, dispatcher.desk.changed[watched.caller]
        self._hands, self._framed = InputForwarder(), Signal()
        self._tab: Tab | None = None
        # The tab that the person chose, or that opened under their hands, in place of the agent's.
        self._chosen: Tab | None = None
        self._known: list[Tab] = []
        self._agents: Tab | None = None
        self._is_drawing = False
        self._titles: dict[Tab, str] = {}
        self._titled = 0.0
        self._post.present[name] += 1

    @property
    def _session(self) -> Session | None:
        watched = self._watched
        return None if watched.is_over else self._dispatcher.sessions.find(watched.caller, watched.name)

    @property
    def _is_holding(self) -> bool:
        return self._post.holder == self._name

    async def speak(self) -> None:
        told: Json = {}
        revision = 0
        while True:
            is_over, entries = self._watched.is_over, self._watched.timeline.entries
            news = [vars(entry).copy() for entry in entries if entry.revision > revision]
            revision = max((entry["revision"] for entry in news), default=revision)
            for entry in news:
                await send(self._socket, {"entry": entry})
            if is_over:
                await send(self._socket, {"over": True})
                return
            self._follow()
            if self._is_holding and (seat := self._dispatcher.sessions.seat(self._watched.caller, self._watched.name)):
                seat.used = time.monotonic()
            marks = await self._marks()
            if told != (state := self._state() | {"marks": marks}):
                await send(self._socket, {"state": (told := state)})
            elif not news:
                await self._await_change()

    async def show(self) -> None:
        """Only the latest frame, and only once the last is drawn."""
        shown = b""

        def news() -> bytes:
            frame = self._tab.screencast.frame if self._tab and not self._is_drawing else b""
            return b"" if frame is shown else frame

        while True:
            if await self._framed.until(news, time.monotonic() + _ABSENCE_S):
                shown, self._is_drawing = news(), True
                await send(self._socket, shown)

    async def listen(self) -> None:
        while True:
            message = MESSAGE.validate_json(await receive(self._socket))
            if isinstance(message, _ViewerCommand):
                await self._obey(message)
            elif self._is_holding and self._post.takes_input and self._tab:
                await self._hands.apply(self._tab, message)

    async def leave(self) -> None:
        tab = self._tab
        self._watch(None)
        self._post.present[self._name] -= 1
        if self._is_holding:
            if self._post.release:
                self._post.release.cancel()
            self._post.release = asyncio.get_running_loop().call_later(_ABSENCE_S, self._release_if_absent)
            if tab:
                await self._hands.mask_passwords(tab)

    def _release_if_absent(self) -> None:
        if self._is_holding and not self._post.present[self._name]:
            self._dispatcher.desk.hand_back(self._watched, None)

    async def _obey(self, order: _ViewerCommand) -> None:
        desk = self._dispatcher.desk
        if order.type == "drawn":
            self._is_drawing = False
            if self._tab:
                self._tab.screencast.want_more()
            self._framed.notify()
        elif order.type == "show":
            self._chosen = next((tab for tab in self._known if tab.id == order.tab), None)
            self._changed.notify()
        elif order.type == "take_over":
            if self._tab:
                # The watchdog would do it only in its next round, after the person's first keys.
                self._tab.freezer.thaw(self._tab.shared.notices)
                desk.take_over(self._watched, self._name)
        elif self._is_holding or not self._post.holder:
            if self._tab:
                await self._hands.mask_passwords(self._tab)
            # The agent may have asked for something else while the answer was on its way.
            if order.type == "hand_back" or (self._post.help and self._post.help.id == order.help):
                self._chosen = None
                desk.hand_back(self._watched, {"helped": True, "decline": False}.get(order.type))

    async def _marks(self) -> list[list[float]]:
        """The edges of each element that an open question is about, as fractions of the screen."""
        targets = [target for each in self._post.questions for target in each.targets if target.tab is self._tab]
        if not targets or not self._tab or not all(size := self._tab.screencast.size):
            return []
        marks = []
        with suppress(TimeoutError):
            async with asyncio.timeout(_REFRESH_S):
                for target in targets:
                    with suppress(CdpError, TabyardError, DocumentGone):
                        edges = await outline_of(target)
                        marks.append([round(edge / side, 4) for edge, side in zip(edges, size * 2, strict=True)])
        return marks

    async def _await_change(self) -> None:
        session, ends = self._session, time.monotonic() + _REFRESH_S
        if session and time.monotonic() > self._titled + _REFRESH_S:
            self._titled, tabs = time.monotonic(), list(session.tabs)
            with suppress(TimeoutError):
                self._titles = dict(zip(tabs, await asyncio.wait_for(session.titles(), _REFRESH_S), strict=False))
            return
        waits = [self._changed.next(ends), *([session.shared.signal.next(ends)] if session else [])]
        tasks = list(map(asyncio.create_task, waits))
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()

    def _follow(self) -> None:
        session = self._session
        tabs = list(session.tabs) if session else []
        agents = session.current if session and tabs else None
        if agents is not self._agents:
            self._agents, self._chosen = agents, None
        if self._is_holding and (opened := [tab for tab in tabs if tab not in self._known and tab.opener]):
            self._chosen = opened[-1]
        self._known = tabs
        tab = self._chosen if self._chosen in tabs else agents
        self._watch(tab if tab and tab.has(Capability.PICTURES) and not tab.crashed else None)

    def _watch(self, tab: Tab | None) -> None:
        if tab is self._tab:
            return
        if self._tab:
            self._tab.screencast.leave(self._framed.notify)
        if tab:
            tab.screencast.join(self._framed.notify)
        self._tab = tab
        self._framed.notify()

    def _state(self) -> Json:
        clean = self._dispatcher.sessions.account(self._watched.caller).redactor.clean
        dialog = self._tab.dialogs.current if self._tab else None
        tabs = [
            {"id": tab.id, "title": clean(self._titles.get(tab, ""))[:200], "url": clean(tab.loading.url)[:2000]}
            for tab in self._known
        ]
        return {
            "tabs": tabs,
            "shown": self._tab.id if self._tab else None,
            "holder": "you" if self._is_holding else "other" if self._post.holder else "",
            "takesInput": self._is_holding and self._post.takes_input,
            "help": self._post.help_wanted,
            "helpId": self._post.help.id if self._post.help else "",
            "asking": bool(self._post.questions),
            "wantsFile": bool(self._tab and self._tab.chooser),
            "dialog": dialog and {"kind": dialog.kind, "text": clean(dialog.message)[:2000], "value": dialog.default},
        }
