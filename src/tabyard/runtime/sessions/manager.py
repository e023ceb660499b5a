"""The session manager: starts, finds, locks and ends every caller's named sessions."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from weakref import WeakValueDictionary

from tabyard.browser.network.tracker_blocking import Trackers
from tabyard.browser.page.tab import Tab
from tabyard.core import deadline, hints
from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.reply_blocks import Notice
from tabyard.core.settings import Settings
from tabyard.core.untrusted_text import quote
from tabyard.errors import Blocked, BrowserUnavailable, NoPage, TabyardError, TooManySessions
from tabyard.runtime.sessions import browser_migration
from tabyard.runtime.sessions.callers.account import Accounts
from tabyard.runtime.sessions.engine_history import EngineHistory
from tabyard.runtime.sessions.expiry_messages import expired_error, expiry_notice, reason_for_dropping
from tabyard.runtime.sessions.idle_parking import ParkedSession, SessionKey, first_to_drop
from tabyard.runtime.sessions.maintenance import SessionMaintenance
from tabyard.runtime.sessions.pool.admission_queue import AdmissionQueue
from tabyard.runtime.sessions.pool.engine_pools import EnginePools
from tabyard.runtime.sessions.session import Session
from tabyard.runtime.sessions.slot import SessionSlot

# The start of the names of the sessions that read pages in bulk. No one asks for their logs.
READER_PREFIX = "reader-"
_PROFILE_SESSION = "default"
_MAX_ENDED_SESSIONS = 1000
_MAX_NAMES_LISTED = 20


@dataclass
class _EndedSession:
    """What is remembered of a session that has ended."""

    # A new session of the same name numbers its refs from here, so that an old ref cannot mean something new.
    last_ref: int = 0
    expiry: str = ""


class SessionManager:
    """All sessions of this process, by caller and name. A session is either in a slot or parked."""

    def __init__(self, settings: Settings, accounts: Accounts) -> None:
        self._settings = settings
        self.accounts = accounts
        self.account = accounts.of
        # Whether a spare session is kept ready. False where no further session is expected.
        self.keeps_spare = True
        # True where a program takes the results, and no one reads the notices in their text.
        self.serves_a_program = False
        # True where the process ends with its command, so that a browser's download could not go on after a call.
        self.serves_one_command = False
        # Whether `page_log` can be called, so that sessions must record what it shows.
        self.records_logs = False
        self.slots: dict[SessionKey, SessionSlot] = {}
        # In the order in which they were parked.
        self.parked: dict[SessionKey, ParkedSession] = {}
        # The DevTools endpoint's connections. Each has a place in `admission`, but no slot.
        self.devtools_sessions: set[SessionKey] = set()
        self._ended: dict[SessionKey, _EndedSession] = {}
        # A lock exists only while something holds it or waits for it.
        self.locks: WeakValueDictionary[SessionKey, asyncio.Lock] = WeakValueDictionary()
        self.admission = AdmissionQueue(settings)
        self.pools = EnginePools(settings, self.accounts.secret_redactor)
        self.engine_history = EngineHistory()
        self.on_end: Callable[[str, str], None] = lambda _caller, _name: None
        self._maintenance = SessionMaintenance(self, settings)

    def __len__(self) -> int:
        return len(self.slots) + len(self.devtools_sessions)

    @property
    def waiting(self) -> int:
        return self.admission.waiting

    @property
    def uses_user_browser(self) -> bool:
        return self._settings.engine == "user"

    def is_connected(self, caller: str, name: str) -> bool:
        """Whether the session exists, and needs no new connection to the user's browser."""
        session = self.find(caller, name)
        if session and session.context.browser.is_user_browser:
            return session.context.alive and not any(tab.crashed for tab in session.tabs)
        return session is not None

    async def connect_user_browser(self, caller: str, name: str) -> Session:
        """Connects to the user's browser and adopts its tabs. Nothing is restored, since that browser has it all."""
        if slot := self.slot(caller, name):
            slot.session.context.browser.connection.close()
            self.end(caller, name)
        session = await self.get_or_start(caller, name)
        if slot:
            self.slots[caller, name].recording = slot.recording
            session.use_vault(slot.session.shared.vault)
            session.notices.append(
                Notice("The browser was connected anew. No page was reloaded, but old refs are stale.", "session")
            )
        return session

    @asynccontextmanager
    async def temporary_session(self, caller: str, name: str) -> AsyncIterator[Session]:
        """A Chromium session that ends with the `with` block, and leaves no record."""
        async with self.lock(caller, name, ""):
            try:
                yield await self.get_or_start(caller, name, "chromium")
            finally:
                self.end(caller, name)
                self._ended.pop((caller, name), None)

    def warm_up(self) -> None:
        self._maintenance.start()
        self._maintenance.maintain_pools()

    def start_watching(self) -> None:
        """Wakes the watchdogs, for a browser that no pool started."""
        self._maintenance.start()

    def room_for(self, caller: str) -> int:
        """How many sessions the caller could start now without waiting."""
        return self.admission.room_for(caller)

    @asynccontextmanager
    async def lock(self, caller: str, name: str, advice: str) -> AsyncIterator[None]:
        """Holds the session's lock for one call, so that its calls run in order. Other sessions do not wait."""
        lock = self.locks.setdefault((caller, name), asyncio.Lock())
        queued_at = time.monotonic()
        async with deadline.waiting_for("an earlier call in this session", advice):
            await lock.acquire()
        deadline.current().queued_s += time.monotonic() - queued_at
        was_answered = was_cancelled = False
        try:
            self._maintenance.expire_if_due(caller, name)
            with self.call_scope(caller, name):
                yield
            was_answered = True
        except asyncio.CancelledError:
            was_cancelled = not deadline.current().timer.expired()
            raise
        except TabyardError:
            was_answered = True
            raise
        finally:
            if session := self.find(caller, name):
                session.shared.pending.end_call(was_answered, was_cancelled)
            lock.release()

    @contextmanager
    def call_scope(self, caller: str, name: str) -> Iterator[None]:
        """Wraps one call, or one step of a call that holds the lock, and resets the per-call state afterwards."""
        try:
            yield
        finally:
            if slot := self.slot(caller, name):
                slot.last_used = time.monotonic()
                slot.recovery.may_be_hung |= slot.last_used >= deadline.current().ends_at - deadline.current().reserve
                slot.session.end_call()

    def slot(self, caller: str, name: str) -> SessionSlot | None:
        return self.slots.get((caller, name))

    def find(self, caller: str, name: str) -> Session | None:
        slot = self.slot(caller, name)
        return slot.session if slot else None

    def current_tab(self, caller: str, name: str) -> Tab | None:
        session = self.find(caller, name)
        return session.current if session and session.tabs else None

    def get(self, caller: str, name: str) -> Session:
        if session := self.find(caller, name):
            return session
        if expiry := self._ended.get((caller, name), _EndedSession()).expiry:
            raise expired_error(name, expiry)
        others = self._quoted_names(caller)
        raise NoPage(
            f"session {quote(name)} has no page. Use {hints.OPEN_PAGE}" + (f", or one of {others}." if others else ".")
        )

    def expiry_reasons(self, caller: str) -> dict[str, str]:
        """Why each of the caller's sessions expired, where no new one has taken its name."""
        return {
            name: ended.expiry for (holder, name), ended in self._ended.items() if holder == caller and ended.expiry
        }

    def take_expiry_reason(self, caller: str, name: str) -> str:
        """Why the session of this name expired, or "" if it did not. The reason is returned only once."""
        ended = self._ended.get((caller, name), _EndedSession())
        expiry, ended.expiry = ended.expiry, ""
        return expiry

    async def get_or_start(self, caller: str, name: str, choice: str = "", engine: str = "") -> Session:
        """The named session, which is started or woken if necessary.

        For a new one, `choice` is the engine that was asked for (perhaps `auto`), and `engine` the one to start on.
        """
        if session := self.find(caller, name):
            return session
        if parked := self.parked.get((caller, name)):
            choice, engine = parked.state["choice"], parked.state["engine"]
        choice = choice or self._settings.engine
        engine = engine or self.pools.initial_engine(choice)
        if engine == "user":
            self._check_user_browser_is_free(caller)
        if parking := self._maintenance.make_room(caller):
            await asyncio.wait([parking])
        try:
            await self.admission.enter(caller)
        except TooManySessions as error:
            names = self._quoted_names(caller)
            error.message += f", or end one of yours with {hints.CLOSE_ALL}: {names}." if names else "."
            raise
        try:
            try:
                session = await self.take_from_pool(caller, name, engine)
            except BrowserUnavailable:
                if (choice, engine) != ("auto", "lite"):
                    raise
                engine = self.pools.full_engine
                session = await self.take_from_pool(caller, name, engine)
        except BaseException:
            self.admission.leave(caller)
            raise
        ended = self._ended.pop((caller, name), _EndedSession())
        session.shared.refs.last = ended.last_ref
        if ended.expiry:
            session.notices.append(Notice(expiry_notice(ended.expiry), "session"))
        slot = SessionSlot(session, engine, choice, previous_expiry=ended.expiry)
        self.slots[caller, name] = slot
        if parked := self.parked.pop((caller, name), None):
            parked.restore_into(slot)
        await slot.load_profile()
        await session.adopt_open_pages()
        return session

    async def unpark(self, caller: str, name: str) -> None:
        """Gives a parked session a slot and a browser again. If that fails, it stays parked."""
        if (caller, name) in self.parked:
            await self.get_or_start(caller, name)

    async def park_all(self, idle_seconds: float) -> None:
        for caller, name in list(self.slots):
            await self._maintenance.park(caller, name, idle_seconds)

    def add_parked(self, caller: str, name: str, parked: ParkedSession) -> None:
        self.parked[caller, name] = parked
        while len(self.parked) > self._settings.max_parked_sessions:
            self._maintenance.expire(*first_to_drop(self.parked), reason_for_dropping(self._settings))
        # The loop expires it at the end of its lifetime.
        self._maintenance.start()

    @property
    def is_transferring(self) -> bool:
        return any(slot.is_transferring for slot in self.slots.values())

    def _check_user_browser_is_free(self, caller: str) -> None:
        if caller != LOCAL_CALLER:
            raise Blocked("the person's browser is only for this machine's own caller. Give engine=chromium.")
        for (_, name), slot in self.slots.items():
            if slot.is_user_browser:
                raise TooManySessions(
                    f"the person's browser has one cookie jar, and session {quote(name)} has it. "
                    f"Use that session, or {hints.OPEN_PAGE} with engine=chromium."
                )

    async def move_to_new_browser(self, caller: str, slot: SessionSlot) -> None:
        await browser_migration.replace_dead_browser(self, caller, slot)

    async def move_to_engine(self, caller: str, slot: SessionSlot, engine: str) -> None:
        """Moves a session to another engine. If that engine does not start, the session stays where it is."""
        await browser_migration.change_engine(self, caller, slot, engine)

    def note_success(self, slot: SessionSlot) -> None:
        slot.previous_expiry = ""
        slot.has_served = True
        slot.recovery.backoff.reset()
        self.pools.of(slot.engine).note_success(slot.session)

    def end(self, caller: str, name: str, expiry: str = "") -> None:
        """Frees the session's slot and browser context. `expiry` is the reason, if it expired."""
        self.parked.pop((caller, name), None)
        if slot := self.slots.pop((caller, name), None):
            slot.bill(self.account(caller))
            slot.save_profile_on_close()
            self.pools.of(slot.engine).release(slot.session)
            self.admission.leave(caller)
            self._ended[caller, name] = _EndedSession(slot.session.shared.refs.last, slot.previous_expiry)
            self.on_end(caller, name)
        if expiry:
            self._ended.setdefault((caller, name), _EndedSession()).expiry = expiry
        if len(self._ended) > _MAX_ENDED_SESSIONS:
            del self._ended[next(iter(self._ended))]

    async def end_and_save(self, caller: str, name: str) -> None:
        """Ends the session and waits for its persistent profile, if it has one. Raises if that could not be saved."""
        session = self.get(caller, name)
        self.end(caller, name)
        if session.context.browser.profile:
            await session.context.browser.close()

    @property
    def is_ready(self) -> bool:
        return self.pools.is_healthy

    async def close(self) -> None:
        """Ends every session and browser. A later call starts afresh."""
        self._maintenance.stop()
        self.parked.clear()
        for key in list(self.slots):
            self.end(*key)
        pools, self.pools = self.pools, EnginePools(self._settings, self.accounts.secret_redactor)
        await pools.close()

    async def take_from_pool(self, caller: str, name: str, engine: str) -> Session:
        self._maintenance.start()
        trackers = Trackers(self._settings.data_dir)
        profile = self._settings.profile if name == _PROFILE_SESSION else None
        is_patient = self.serves_a_program or self.serves_one_command
        session = await self.pools.of(engine).take(caller, profile, is_patient)
        session.claim(name, self.account(caller), trackers)
        if self.records_logs and not name.startswith(READER_PREFIX):
            session.record_log()
        return session

    def _quoted_names(self, caller: str) -> str:
        return ", ".join([quote(name) for holder, name in self.slots if holder == caller][:_MAX_NAMES_LISTED])
