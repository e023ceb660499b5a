"""What the console can see and do, for each caller's sessions. While the console is off, nothing is kept."""

import asyncio
import contextvars
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from tabyard.browser.cdp.connection import CdpError, Json
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.screenshots import glance
from tabyard.browser.page.tab import Tab
from tabyard.core import call_context, hints
from tabyard.core.approval_requests import Ask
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

_PICTURE_S = 2
# So long a reply waits for its entry to be stored. A slow store then catches up behind it.
_SAVING_S = 1
# A console that reloads, or connects again, has not been closed.
_RECONNECT_S = 5
# Of names whose calls all failed, so that no session came of them.
_MOST_UNSEATED = 20


@dataclass
class MonitoredSession:
    caller: str
    name: str
    timeline: Timeline
    post: HumanHandoff
    recorder: TraceWriter
    is_over: bool = False
    # The entry of the take-over that is going on.
    hold: TimelineEntry | None = None
    picturing: asyncio.Task[None] | None = None
    saving: asyncio.Task[None] | None = None


class SessionMonitor:
    def __init__(self, settings: Settings, sessions: SessionManager, on_hold: Callable[[str, str, str], None]) -> None:
        """`on_hold` is told the caller, the session, and whether a person took over or handed back."""
        self.is_open = settings.console
        self._viewers = Counter[str]()
        self._last_seen: dict[str, float] = {}
        self.changed: defaultdict[str, Signal] = defaultdict(Signal)
        # Counts each caller's saved traces, so that a viewer knows when to list them again.
        self.traces_saved = Counter[str]()
        self._settings, self._sessions, self._on_hold = settings, sessions, on_hold
        self._watched: dict[tuple[str, str], MonitoredSession] = {}
        self._saving: dict[str, tuple[str, Timeline]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        sessions.on_end = self._session_ended

    def has_eyes(self, caller: str) -> bool:
        return self._viewers[caller] > 0

    def is_watched(self, caller: str) -> bool:
        """Whether the caller's console is open, or was a moment ago."""
        left = self._last_seen.get(caller)
        return self.has_eyes(caller) or (left is not None and time.monotonic() < left + _RECONNECT_S)

    @contextmanager
    def looked_at(self, caller: str) -> Iterator[None]:
        self._viewers[caller] += 1
        try:
            yield
        finally:
            self._viewers[caller] -= 1
            self._last_seen[caller] = time.monotonic()

    def find(self, caller: str, name: str) -> MonitoredSession | None:
        return self._watched.get((caller, name))

    def of(self, caller: str) -> list[MonitoredSession]:
        return [watched for watched in self._watched.values() if watched.caller == caller]

    def post(self, caller: str, name: str) -> HumanHandoff:
        return self._watch(caller, name).post

    def traces(self, caller: str) -> TraceStore:
        return TraceStore(EncryptedStore(self._settings), caller)

    async def whole(self, caller: str, timeline_id: str) -> Json:
        """The timeline of a session that is running, or has finished."""
        for owner, timeline in [*((each.caller, each.timeline) for each in self.of(caller)), *self._saving.values()]:
            if (owner, timeline.id) == (caller, timeline_id):
                return timeline.whole()
        return await asyncio.to_thread(self.traces(caller).load, timeline_id)

    async def latest(self, caller: str, name: str) -> Json:
        """The timeline of this session if it runs, or else of the caller's last to end."""
        if watched := self.find(caller, name):
            return watched.timeline.whole()
        await asyncio.gather(*self._tasks)
        traces = self.traces(caller)
        return await asyncio.to_thread(lambda: traces.load(next((head["id"] for head in traces.heads()), "")))

    async def until_saved(self, caller: str) -> None:
        """Waits, briefly, until the caller's timelines are stored as they now are."""
        if saving := [each.saving for each in self.of(caller) if each.saving and not each.saving.done()]:
            await asyncio.wait(saving, timeout=_SAVING_S)

    def take_over(self, watched: MonitoredSession, viewer: str) -> None:
        watched.hold = watched.hold or watched.timeline.add("person")
        watched.post.take_over(viewer)
        self._timeline_changed(watched)
        if seat := self._sessions.seat(watched.caller, watched.name):
            seat.trail.gaps.add("what a person did")
        self._on_hold(watched.caller, watched.timeline.session, "take_over")

    def hand_back(self, watched: MonitoredSession, has_helped: bool | None) -> None:
        if hold := watched.hold:
            hold.update(
                outcome="ok", ms=round((time.time() - hold.began) * 1000), reply="What they did is not recorded."
            )
            watched.hold = None
            self._timeline_changed(watched)
            self._on_hold(watched.caller, watched.timeline.session, "hand_back")
        watched.post.hand_back(has_helped)

    def begin_call(
        self, caller: str, name: str, tool: str, arguments: dict[str, Any]
    ) -> tuple[MonitoredSession, TimelineEntry]:
        watched = self._watch(caller, name)
        entry = watched.timeline.add(tool, arguments=arguments)
        self._timeline_changed(watched)
        return watched, entry

    def add_step(self, watched: MonitoredSession, entry: TimelineEntry, step: Json) -> None:
        entry.add_step(step)
        self._timeline_changed(watched)

    def end_call(self, watched: MonitoredSession, entry: TimelineEntry, may_have_changed: bool, **facts: Any) -> None:
        entry.update(**facts)
        timeline, session = watched.timeline, self._sessions.find(watched.caller, watched.name)
        timeline.tokens += entry.tokens
        if session and session.tabs:
            tab, clean = session.current, session.shared.redactor.clean_record
            timeline.title, timeline.url = (
                clean(tab.agent_view.snapshot.title if tab.agent_view.snapshot else ""),
                clean(tab.loading.url),
            )
            # In a shared tab, a person who was asked for help types without taking over.
            is_private = watched.post.holder or (watched.post.help_wanted and tab.is_borrowed)
            is_drawn = tab.has(Capability.PICTURES) and not tab.stopped and not is_private
            if is_drawn and (may_have_changed or not timeline.had_page):
                watched.picturing = self._spawn(self._picture(watched, entry, tab))
        if session:
            timeline.had_page = True
        elif timeline.had_page:
            self._session_ended(watched.caller, watched.name)
        self._timeline_changed(watched)

    def asking(self, caller: str, name: str, through_client: Ask | None) -> Ask | None:
        """The client's own dialog if it has one, else the console if someone is looking."""
        if not through_client and not self.has_eyes(caller):
            return None
        return lambda question: self.post(caller, name).ask(
            question, call_context.current().approvals.open_targets, through_client
        )

    @asynccontextmanager
    async def step(self, caller: str, name: str, is_action: bool, is_aimed: bool) -> AsyncIterator[None]:
        """`is_aimed` is for an action on the page as the agent last saw it."""
        if not (watched := self._watched.get((caller, name))):
            yield
            return
        if watched.picturing and not watched.picturing.done():
            # Or the last call's picture would show this call's work.
            await asyncio.wait([watched.picturing])
        async with watched.post.step(self._settings.timeout, is_action):
            if watched.post.was_held and (seat := self._sessions.seat(caller, name)):
                watched.post.was_held, session = False, seat.session
                tab = session.current if session.tabs else None
                if is_aimed and tab and (not tab.agent_view.snapshot or tab.agent_view.snapshot.url != tab.loading.url):
                    raise StaleRef(
                        f"a person took over and went to another page, so nothing was done. {hints.TAKE_SNAPSHOT}."
                    )
                session.notices.append(
                    Notice("A person had control of this session, and has handed it back.", "session")
                )
            yield

    async def close(self) -> None:
        for watched in list(self._watched.values()):
            self._finish(watched)
        await asyncio.gather(*self._tasks)

    def _watch(self, caller: str, name: str) -> MonitoredSession:
        if (caller, name) not in self._watched:
            idle = [each for each in self.of(caller) if not each.timeline.had_page and not each.timeline.running]
            for each in idle[:-_MOST_UNSEATED]:
                self._finish(each)
            shown = self._sessions.account(caller).redactor.clean_record(name)
            timeline, post = Timeline(shown), HumanHandoff(self.changed[caller])
            self._watched[caller, name] = MonitoredSession(
                caller, name, timeline, post, TraceWriter(self.traces(caller), timeline)
            )
        return self._watched[caller, name]

    def _session_ended(self, caller: str, name: str) -> None:
        if (watched := self._watched.get((caller, name))) and not watched.timeline.running:
            self._finish(watched)

    def _finish(self, watched: MonitoredSession) -> None:
        del self._watched[watched.caller, watched.name]
        watched.is_over = True
        self.hand_back(watched, None)
        if watched.timeline.entries:
            self._saving[watched.timeline.id] = watched.caller, watched.timeline
            self._spawn(self._save(watched))

    def _timeline_changed(self, watched: MonitoredSession) -> None:
        self.changed[watched.caller].notify()
        # A cluster's worker has no disk that outlasts it. Its gateway stores the trace.
        if not watched.is_over and not self._settings.pod_uid:
            watched.saving = self._spawn(watched.recorder.save_progress())

    async def _save(self, watched: MonitoredSession) -> None:
        whole = watched.timeline.whole()
        if not watched.timeline.had_page:
            # It is put away late, and must not pass for the last session to end.
            whole["ended"] = watched.timeline.entries[-1].began
        await watched.recorder.finish(whole)
        del self._saving[watched.timeline.id]
        self.traces_saved[watched.caller] += 1
        self.changed[watched.caller].notify()

    async def _picture(self, watched: MonitoredSession, entry: TimelineEntry, tab: Tab) -> None:
        with suppress(CdpError, TabyardError, TimeoutError):
            picture = await asyncio.wait_for(glance(tab), _PICTURE_S)
            if not watched.post.holder:
                watched.timeline.picture(entry, picture)
                self._timeline_changed(watched)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
