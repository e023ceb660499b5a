"""The session monitor, from which the console reads. While the console is off, it keeps nothing."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.screenshots import capture_thumbnail
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.watched_pages import WatchedPages
from tabyard.core import call_context, hints
from tabyard.core.approval_requests import Ask
from tabyard.core.background_tasks import BackgroundTasks
from tabyard.core.json_types import Json
from tabyard.core.reply_blocks import Notice
from tabyard.core.settings import Settings
from tabyard.core.signal import Signal
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import StaleRef, TabyardError
from tabyard.runtime.monitor.human_handoff import HumanHandoff
from tabyard.runtime.monitor.timeline import Timeline, TimelineEntry
from tabyard.runtime.monitor.trace_store import TraceStore
from tabyard.runtime.monitor.trace_writer import TraceWriter
from tabyard.runtime.sessions.manager import SessionManager

_SCREENSHOT_TIMEOUT_S = 2
# How long a reply waits for its entry to be stored. A slower store catches up afterwards.
_SAVE_WAIT_S = 1
# A console that reloads, or connects again, has not been closed.
_RECONNECT_S = 5
# Limits the timelines kept for session names whose calls all failed to open a page.
_MAX_WITHOUT_PAGE = 20


@dataclass
class MonitoredSession:
    """What the monitor keeps about one session."""

    caller: str
    name: str
    timeline: Timeline
    handoff: HumanHandoff
    trace_writer: TraceWriter
    is_over: bool = False
    # The timeline entry of the current take-over.
    takeover_entry: TimelineEntry | None = None
    screenshot_task: asyncio.Task[None] | None = None
    save_task: asyncio.Task[None] | None = None
    # Set for a connection to the DevTools endpoint, which has these in place of tabs.
    devtools_pages: WatchedPages | None = None


class SessionMonitor:
    """Keeps a timeline and a hand-off for each session, and stores the timelines as traces."""

    def __init__(self, settings: Settings, sessions: SessionManager, on_hold: Callable[[str, str, str], None]) -> None:
        """`on_hold` is called with the caller, the session, and "take_over" or "hand_back"."""
        self.is_enabled = settings.console
        self._viewers = Counter[str]()
        self._last_seen: dict[str, float] = {}
        self.changed: defaultdict[str, Signal] = defaultdict(Signal)
        # Counts each caller's saved traces, so that a viewer knows when to list them again.
        self.traces_saved = Counter[str]()
        self._settings = settings
        self._sessions = sessions
        self._on_hold = on_hold
        self._monitored: dict[tuple[str, str], MonitoredSession] = {}
        # The caller and timeline of each ended session that is still being stored, by id.
        self._being_saved: dict[str, tuple[str, Timeline]] = {}
        self._tasks = BackgroundTasks()
        sessions.on_end = self._session_ended

    def has_viewer(self, caller: str) -> bool:
        return self._viewers[caller] > 0

    def has_recent_viewer(self, caller: str) -> bool:
        """Whether the caller's console is open, or was a moment ago."""
        last_seen = self._last_seen.get(caller)
        return self.has_viewer(caller) or (last_seen is not None and time.monotonic() < last_seen + _RECONNECT_S)

    @contextmanager
    def viewing(self, caller: str) -> Iterator[None]:
        self._viewers[caller] += 1
        try:
            yield
        finally:
            self._viewers[caller] -= 1
            self._last_seen[caller] = time.monotonic()

    def find(self, caller: str, name: str) -> MonitoredSession | None:
        return self._monitored.get((caller, name))

    def sessions_of(self, caller: str) -> list[MonitoredSession]:
        return [monitored for monitored in self._monitored.values() if monitored.caller == caller]

    def handoff_for(self, caller: str, name: str) -> HumanHandoff:
        return self._get_or_create(caller, name).handoff

    def traces(self, caller: str) -> TraceStore:
        return TraceStore(EncryptedStore(self._settings), caller)

    async def load_trace(self, caller: str, timeline_id: str) -> Json:
        """The trace with this id, whether its session is running or has ended."""
        running = [(each.caller, each.timeline) for each in self.sessions_of(caller)]
        for owner, timeline in [*running, *self._being_saved.values()]:
            if (owner, timeline.id) == (caller, timeline_id):
                return timeline.as_trace()
        return await asyncio.to_thread(self.traces(caller).load, timeline_id)

    async def latest_trace(self, caller: str, name: str) -> Json:
        """The trace of this session if it is running, or else of the caller's session that ended last."""
        if monitored := self.find(caller, name):
            return monitored.timeline.as_trace()
        await self._tasks.wait()
        traces = self.traces(caller)
        return await asyncio.to_thread(lambda: traces.load(next((summary["id"] for summary in traces.summaries()), "")))

    async def wait_until_saved(self, caller: str) -> None:
        """Waits, briefly, until the caller's timelines are stored as they now are."""
        if saving := [
            each.save_task for each in self.sessions_of(caller) if each.save_task and not each.save_task.done()
        ]:
            await asyncio.wait(saving, timeout=_SAVE_WAIT_S)

    def take_over(self, monitored: MonitoredSession, viewer: str) -> None:
        monitored.takeover_entry = monitored.takeover_entry or monitored.timeline.add("person")
        monitored.handoff.take_over(viewer)
        self._timeline_changed(monitored)
        if slot := self._sessions.slot(monitored.caller, monitored.name):
            slot.recording.gaps.add("what a person did")
        self._on_hold(monitored.caller, monitored.timeline.session, "take_over")

    def hand_back(self, monitored: MonitoredSession, has_helped: bool | None) -> None:
        if entry := monitored.takeover_entry:
            ms = round((time.time() - entry.began) * 1000)
            entry.update(outcome="ok", ms=ms, reply="What they did is not recorded.")
            monitored.takeover_entry = None
            self._timeline_changed(monitored)
            self._on_hold(monitored.caller, monitored.timeline.session, "hand_back")
        monitored.handoff.hand_back(has_helped)

    def begin_call(
        self, caller: str, name: str, tool: str, arguments: dict[str, Any]
    ) -> tuple[MonitoredSession, TimelineEntry]:
        monitored = self._get_or_create(caller, name)
        entry = monitored.timeline.add(tool, arguments=arguments)
        self._timeline_changed(monitored)
        return monitored, entry

    def add_step(self, monitored: MonitoredSession, entry: TimelineEntry, step: Json) -> None:
        entry.add_step(step)
        self._timeline_changed(monitored)

    def end_call(self, monitored: MonitoredSession, entry: TimelineEntry, may_have_changed: bool, **facts: Any) -> None:
        entry.update(**facts)
        timeline = monitored.timeline
        session = self._sessions.find(monitored.caller, monitored.name)
        timeline.tokens += entry.tokens
        if session and session.tabs:
            tab = session.current
            redact = session.shared.redactor.redact_record
            timeline.title = redact(tab.agent_view.snapshot.title if tab.agent_view.snapshot else "")
            timeline.url = redact(tab.loading.url)
            # In a shared tab, a person who was asked for help types without taking over.
            is_private = monitored.handoff.controller or (monitored.handoff.help_wanted and tab.is_user_browser)
            can_capture = tab.has(Capability.SCREENSHOTS) and not tab.stopped and not is_private
            if can_capture and (may_have_changed or not timeline.had_page):
                monitored.screenshot_task = self._tasks.start(self._attach_screenshot(monitored, entry, tab))
        if session:
            timeline.had_page = True
        elif timeline.had_page:
            self._session_ended(monitored.caller, monitored.name)
        self._timeline_changed(monitored)

    def approval_asker(self, caller: str, name: str, through_client: Ask | None) -> Ask | None:
        """How to ask for approval: through the client if it can ask, else in an open console, else not at all."""
        if not through_client and not self.has_viewer(caller):
            return None
        return lambda question: self.handoff_for(caller, name).ask(
            question, call_context.current().approvals.open_targets, through_client
        )

    @asynccontextmanager
    async def agent_step(self, caller: str, name: str, is_action: bool, acts_on_page: bool) -> AsyncIterator[None]:
        """Wraps one of the agent's steps. `acts_on_page` means that it relies on the page as the agent last saw it."""
        if not (monitored := self.find(caller, name)):
            yield
            return
        if monitored.screenshot_task and not monitored.screenshot_task.done():
            # Otherwise the last call's screenshot would show this call's work.
            await asyncio.wait([monitored.screenshot_task])
        async with monitored.handoff.agent_step(self._settings.timeout, is_action):
            if monitored.handoff.was_taken_over and (slot := self._sessions.slot(caller, name)):
                monitored.handoff.was_taken_over = False
                session = slot.session
                tab = session.current if session.tabs else None
                snapshot = tab.agent_view.snapshot if tab else None
                if acts_on_page and tab and (not snapshot or snapshot.unmasked_url != tab.loading.url):
                    raise StaleRef(
                        f"a person took over and went to another page, so nothing was done. {hints.TAKE_SNAPSHOT}."
                    )
                notice = Notice("A person had control of this session, and has handed it back.", "session")
                session.notices.append(notice)
            yield

    async def close(self) -> None:
        for monitored in list(self._monitored.values()):
            self._finish(monitored)
        await self._tasks.wait()

    def _get_or_create(self, caller: str, name: str) -> MonitoredSession:
        if (caller, name) not in self._monitored:
            idle = [
                each for each in self.sessions_of(caller) if not each.timeline.had_page and not each.timeline.running
            ]
            for each in idle[:-_MAX_WITHOUT_PAGE]:
                self._finish(each)
            masked_name = self._sessions.account(caller).redactor.redact_record(name)
            timeline = Timeline(masked_name)
            handoff = HumanHandoff(self.changed[caller])
            writer = TraceWriter(self.traces(caller), timeline)
            self._monitored[caller, name] = MonitoredSession(caller, name, timeline, handoff, writer)
        return self._monitored[caller, name]

    def _session_ended(self, caller: str, name: str) -> None:
        if (monitored := self.find(caller, name)) and not monitored.timeline.running:
            self._finish(monitored)

    def _finish(self, monitored: MonitoredSession) -> None:
        del self._monitored[monitored.caller, monitored.name]
        monitored.is_over = True
        self.hand_back(monitored, None)
        if monitored.timeline.entries:
            self._being_saved[monitored.timeline.id] = monitored.caller, monitored.timeline
            self._tasks.start(self._save(monitored))

    def _timeline_changed(self, monitored: MonitoredSession) -> None:
        self.changed[monitored.caller].notify()
        # A cluster's worker has no disk that outlasts it. Its gateway stores the trace.
        if not monitored.is_over and not self._settings.pod_uid:
            monitored.save_task = self._tasks.start(monitored.trace_writer.save_progress())

    async def _save(self, monitored: MonitoredSession) -> None:
        trace = monitored.timeline.as_trace()
        if not monitored.timeline.had_page:
            # It is saved long after its last call, and must not be listed as the latest session to end.
            trace["ended"] = monitored.timeline.entries[-1].began
        await monitored.trace_writer.finish(trace)
        del self._being_saved[monitored.timeline.id]
        self.traces_saved[monitored.caller] += 1
        self.changed[monitored.caller].notify()

    async def _attach_screenshot(self, monitored: MonitoredSession, entry: TimelineEntry, tab: Tab) -> None:
        with suppress(CdpError, TabyardError, TimeoutError):
            picture = await asyncio.wait_for(capture_thumbnail(tab), _SCREENSHOT_TIMEOUT_S)
            if not monitored.handoff.controller:
                monitored.timeline.set_picture(entry, picture)
                self._timeline_changed(monitored)
