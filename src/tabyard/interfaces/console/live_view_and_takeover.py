"""The console's live view of one session: its timeline, its screen, and taking over."""

import asyncio
import secrets
import time
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter
from starlette.websockets import WebSocket

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.element_names_for_approval import outline_of
from tabyard.browser.page.tab import Tab
from tabyard.core.json_types import Json
from tabyard.core.signal import Signal
from tabyard.errors import TabyardError
from tabyard.interfaces.console.access_tokens import ConsoleToken, ConsoleTokens
from tabyard.interfaces.console.devtools_view import DevToolsViewer
from tabyard.interfaces.console.remote_input import Input, InputForwarder
from tabyard.interfaces.console.sockets import SocketHello, receive, run_until_one_ends, send
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.monitor.session_monitor import MonitoredSession
from tabyard.runtime.sessions.session import Session

# A page's title changes with no event.
_REFRESH_S = 1
# How long a disconnected viewer keeps control: a reload must not let the agent in during a login.
_RECONNECT_S = 30


class SessionHello(SocketHello):
    session: str = Field(max_length=100)
    # The same after a reload of the console.
    viewer: str = Field(default_factory=secrets.token_hex, min_length=8, max_length=100)


class _ViewerCommand(BaseModel):
    type: Literal["drawn", "take_over", "hand_back", "helped", "decline", "show"]
    tab: str = ""
    # The id of the help request that the person was shown.
    help: str = ""


VIEWER_MESSAGE: TypeAdapter[_ViewerCommand | Input] = TypeAdapter(
    Annotated[_ViewerCommand | Input, Field(discriminator="type")]
)


async def serve_session(dispatcher: Dispatcher, tokens: ConsoleTokens, socket: WebSocket, first_message: str) -> None:
    hello = SessionHello.model_validate_json(first_message)
    monitor = dispatcher.monitor
    token = await asyncio.to_thread(tokens.check_viewer, hello.token)
    if monitored := next(
        (each for each in monitor.sessions_of(token.caller) if each.timeline.id == hello.session), None
    ):
        await serve_live_view(dispatcher, monitored, socket, hello.viewer, token)
    else:
        await send_trace(socket, await monitor.load_trace(token.caller, hello.session))


async def send_trace(socket: WebSocket, trace: Json) -> None:
    for entry in trace["entries"]:
        await send(socket, {"entry": entry | {"outcome": entry["outcome"] or "unfinished"}})
    await send(socket, {"over": True})


async def serve_live_view(
    dispatcher: Dispatcher, monitored: MonitoredSession, socket: WebSocket, viewer_id: str, token: ConsoleToken
) -> None:
    viewer: _Viewer | DevToolsViewer
    if monitored.devtools_pages:
        viewer = DevToolsViewer(dispatcher, monitored, monitored.devtools_pages, socket)
    else:
        viewer = _Viewer(dispatcher, monitored, socket, viewer_id)
    try:
        await run_until_one_ends(token, viewer.send_updates(), viewer.send_frames(), viewer.receive_input())
    finally:
        await viewer.leave()


class _Viewer:
    """One socket that watches a session. Its loops send updates, send frames and receive the person's input."""

    def __init__(self, dispatcher: Dispatcher, monitored: MonitoredSession, socket: WebSocket, viewer_id: str) -> None:
        self._dispatcher, self._monitored, self._socket, self._viewer_id = dispatcher, monitored, socket, viewer_id
        self._handoff = monitored.handoff
        self._changed = dispatcher.monitor.changed[monitored.caller]
        self._input = InputForwarder()
        self._frame_changed = Signal()
        self._tab: Tab | None = None
        # The tab that the person chose or opened, which is shown in place of the agent's.
        self._chosen_tab: Tab | None = None
        self._known_tabs: list[Tab] = []
        self._agent_tab: Tab | None = None
        self._is_drawing = False
        self._titles: dict[Tab, str] = {}
        self._titles_read_at = 0.0
        self._handoff.open_sockets[viewer_id] += 1

    @property
    def _session(self) -> Session | None:
        monitored = self._monitored
        return None if monitored.is_over else self._dispatcher.sessions.find(monitored.caller, monitored.name)

    @property
    def _has_control(self) -> bool:
        return self._handoff.controller == self._viewer_id

    async def send_updates(self) -> None:
        last_state: Json = {}
        revision = 0
        while True:
            is_over = self._monitored.is_over
            entries = self._monitored.timeline.entries
            changed_entries = [vars(entry).copy() for entry in entries if entry.revision > revision]
            revision = max((entry["revision"] for entry in changed_entries), default=revision)
            for entry in changed_entries:
                await send(self._socket, {"entry": entry})
            if is_over:
                await send(self._socket, {"over": True})
                return
            self._choose_tab()
            slot = self._dispatcher.sessions.slot(self._monitored.caller, self._monitored.name)
            if slot and self._has_control:
                slot.last_used = time.monotonic()
            marks = await self._highlights()
            if last_state != (state := self._state() | {"marks": marks}):
                await send(self._socket, {"state": (last_state := state)})
            elif not changed_entries:
                await self._await_change()

    async def send_frames(self) -> None:
        """Sends the screen: only the latest frame, and only once the console has drawn the last."""
        last_frame = b""

        def next_frame() -> bytes:
            frame = self._tab.screencast.frame if self._tab and not self._is_drawing else b""
            return b"" if frame is last_frame else frame

        while True:
            if await self._frame_changed.until(next_frame, time.monotonic() + _RECONNECT_S):
                last_frame = next_frame()
                self._is_drawing = True
                await send(self._socket, last_frame)

    async def receive_input(self) -> None:
        while True:
            message = VIEWER_MESSAGE.validate_json(await receive(self._socket))
            if isinstance(message, _ViewerCommand):
                await self._run_command(message)
            elif self._has_control and self._handoff.accepts_input and self._tab:
                await self._input.apply(self._tab, message)

    async def leave(self) -> None:
        tab = self._tab
        self._show_tab(None)
        self._handoff.open_sockets[self._viewer_id] -= 1
        if self._has_control:
            if self._handoff.release_timer:
                self._handoff.release_timer.cancel()
            self._handoff.release_timer = asyncio.get_running_loop().call_later(_RECONNECT_S, self._release_if_absent)
            if tab:
                await self._input.mask_passwords(tab)

    def _release_if_absent(self) -> None:
        if self._has_control and not self._handoff.open_sockets[self._viewer_id]:
            self._dispatcher.monitor.hand_back(self._monitored, None)

    async def _run_command(self, command: _ViewerCommand) -> None:
        if command.type == "drawn":
            self._is_drawing = False
            if self._tab:
                self._tab.screencast.acknowledge_frames()
            self._frame_changed.notify()
        elif command.type == "show":
            self._chosen_tab = next((tab for tab in self._known_tabs if tab.id == command.tab), None)
            self._changed.notify()
        elif command.type == "take_over":
            if self._tab:
                # The watchdog would do it only in its next round, after the person's first keys.
                self._tab.freezer.thaw(self._tab.shared.notices)
                self._dispatcher.monitor.take_over(self._monitored, self._viewer_id)
        elif self._has_control or not self._handoff.controller:
            if self._tab:
                await self._input.mask_passwords(self._tab)
            # The agent may have asked for something else while the answer was on its way.
            if command.type == "hand_back" or (
                self._handoff.help_request and self._handoff.help_request.id == command.help
            ):
                self._chosen_tab = None
                self._dispatcher.monitor.hand_back(
                    self._monitored, {"helped": True, "decline": False}.get(command.type)
                )

    async def _highlights(self) -> list[list[float]]:
        """The edges of each element that an open question is about, as fractions of the screen."""
        targets = [target for each in self._handoff.questions for target in each.targets if target.tab is self._tab]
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
        session = self._session
        ends = time.monotonic() + _REFRESH_S
        if session and time.monotonic() > self._titles_read_at + _REFRESH_S:
            self._titles_read_at = time.monotonic()
            tabs = list(session.tabs)
            with suppress(TimeoutError):
                self._titles = dict(zip(tabs, await asyncio.wait_for(session.titles(), _REFRESH_S), strict=False))
            return
        signals = [self._changed, session.shared.signal] if session else [self._changed]
        tasks = [asyncio.create_task(signal.next(ends)) for signal in signals]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()

    def _choose_tab(self) -> None:
        session = self._session
        tabs = list(session.tabs) if session else []
        agent_tab = session.current if session and tabs else None
        if agent_tab is not self._agent_tab:
            self._agent_tab, self._chosen_tab = agent_tab, None
        if self._has_control and (opened := [tab for tab in tabs if tab not in self._known_tabs and tab.opener]):
            self._chosen_tab = opened[-1]
        self._known_tabs = tabs
        tab = self._chosen_tab if self._chosen_tab in tabs else agent_tab
        self._show_tab(tab if tab and tab.has(Capability.SCREENSHOTS) and not tab.crashed else None)

    def _show_tab(self, tab: Tab | None) -> None:
        if tab is self._tab:
            return
        if self._tab:
            self._tab.screencast.remove_viewer(self._frame_changed.notify)
        if tab:
            tab.screencast.add_viewer(self._frame_changed.notify)
        self._tab = tab
        self._frame_changed.notify()

    def _state(self) -> Json:
        redact = self._dispatcher.sessions.account(self._monitored.caller).redactor.redact
        dialog = self._tab.dialogs.current if self._tab else None
        tabs = [
            {"id": tab.id, "title": redact(self._titles.get(tab, ""))[:200], "url": redact(tab.loading.url)[:2000]}
            for tab in self._known_tabs
        ]
        return {
            "tabs": tabs,
            "shown": self._tab.id if self._tab else None,
            "holder": "you" if self._has_control else "other" if self._handoff.controller else "",
            "takesInput": self._has_control and self._handoff.accepts_input,
            "help": self._handoff.help_wanted,
            "helpId": self._handoff.help_request.id if self._handoff.help_request else "",
            "asking": bool(self._handoff.questions),
            "wantsFile": bool(self._tab and self._tab.file_chooser),
            "dialog": dialog and {"kind": dialog.kind, "text": redact(dialog.message)[:2000], "value": dialog.default},
        }
