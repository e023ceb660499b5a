"""Every caller's named sessions, from admission to their end."""

import asyncio
import contextvars
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from weakref import WeakValueDictionary

from tabyard.browser.network.trackers import Trackers
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.tab_state import CrashInfo
from tabyard.core import deadline, hints, telemetry
from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.quoting import quote
from tabyard.core.reply_blocks import Notice
from tabyard.core.settings import Settings
from tabyard.errors import Blocked, BrowserUnavailable, NoPage, TabyardError, TooManySessions
from tabyard.runtime.sessions.callers.account import Accounts
from tabyard.runtime.sessions.engine_history import EngineHistory
from tabyard.runtime.sessions.expiry import (
    cause_of_parking,
    expired,
    news_of_expiry,
    reason_for_dropping,
    reason_for_expiry,
)
from tabyard.runtime.sessions.idle_parking import ParkedSession, SessionKey, first_to_drop, read_for_parking
from tabyard.runtime.sessions.pool import watchdog
from tabyard.runtime.sessions.pool.admission_queue import AdmissionQueue
from tabyard.runtime.sessions.pool.browser_pool import PooledBrowser
from tabyard.runtime.sessions.pool.engine_pools import EnginePools
from tabyard.runtime.sessions.session import Session
from tabyard.runtime.sessions.slot import SessionSlot

_PROFILE_SESSION = "default"
_ENDED_SESSIONS_KEPT = 1000
_NAMES_LISTED = 20
# Longer than the gap between two calls of a script, and shorter than a model's thinking.
_CALM_S = 0.1
_PARKING_S = 15

logger = logging.getLogger(__name__)


@dataclass
class _Ended:
    # A session that reopens under an old name counts on, so that an old ref cannot mean something new.
    last_ref: int = 0
    expiry: str = ""


class SessionManager:
    def __init__(self, settings: Settings, accounts: Accounts) -> None:
        self._settings, self._accounts, self.account = settings, accounts, accounts.of
        # False where no further session is expected.
        self.keeps_spare = True
        # True where a program takes the results, and no one reads the notices in their text.
        self.serves_a_program = False
        self._seats: dict[SessionKey, SessionSlot] = {}
        # In the order in which they were parked.
        self.parked: dict[SessionKey, ParkedSession] = {}
        self._parking: set[asyncio.Task[None]] = set()
        self._ended: dict[SessionKey, _Ended] = {}
        self._locks: WeakValueDictionary[SessionKey, asyncio.Lock] = WeakValueDictionary()
        self._admission = AdmissionQueue(settings)
        self.pools = EnginePools(settings, self._accounts.configured)
        self.engine_memory = EngineHistory()
        self.on_end: Callable[[str, str], None] = lambda _caller, _name: None
        self._watchdogs: dict[PooledBrowser, watchdog.Watchdog] = {}
        self._rounds: asyncio.Task[None] | None = None
        self._stirred = asyncio.Event()

    def __len__(self) -> int:
        return len(self._seats)

    @property
    def waiting(self) -> int:
        return self._admission.waiting

    @property
    def uses_persons_browser(self) -> bool:
        return self._settings.engine == "user"

    def is_joined(self, caller: str, name: str) -> bool:
        """Whether the session exists, and needs no new connection to a person's browser."""
        session = self.find(caller, name)
        if session and session.context.browser.is_borrowed:
            return session.context.alive and not any(tab.crashed for tab in session.tabs)
        return session is not None

    async def join(self, caller: str, name: str) -> Session:
        """Takes up a person's tabs as they are. Nothing of them is restored, since the person's browser has it all."""
        if seat := self.seat(caller, name):
            seat.session.context.browser.connection.close()
            self.end(caller, name)
        session = await self.get_or_start(caller, name)
        if seat:
            self._seats[caller, name].trail = seat.trail
            session.keep_vault_of(seat.session)
            session.notices.append(
                Notice("The browser was connected anew. No page was reloaded, but old refs are stale.", "session")
            )
        return session

    @asynccontextmanager
    async def passing(self, caller: str, name: str) -> AsyncIterator[Session]:
        """A session in the pool, for one piece of work."""
        async with self.turn(caller, name, ""):
            try:
                yield await self.get_or_start(caller, name, "chromium")
            finally:
                self.end(caller, name)
                self._ended.pop((caller, name), None)

    def warm_up(self) -> None:
        self._start_rounds()
        self._tend_pools()

    def room_for(self, caller: str) -> int:
        """How many sessions the caller could start now without waiting."""
        return self._admission.room_for(caller)

    @asynccontextmanager
    async def turn(self, caller: str, name: str, advice: str) -> AsyncIterator[None]:
        """Calls on one session, and so on its current tab, run one after another. Other sessions do not wait."""
        lock = self._locks.setdefault((caller, name), asyncio.Lock())
        async with deadline.waiting_for("an earlier call in this session", advice):
            await lock.acquire()
        was_answered = was_cancelled = False
        try:
            self._expire_if_due(caller, name)
            with self.visit(caller, name):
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
    def visit(self, caller: str, name: str) -> Iterator[None]:
        """One call, or one step of a call that has the turn."""
        try:
            yield
        finally:
            if seat := self.seat(caller, name):
                seat.used = time.monotonic()
                seat.recovery.is_in_doubt |= seat.used >= deadline.current().ends - deadline.current().reserve
                seat.session.end_call()

    def seat(self, caller: str, name: str) -> SessionSlot | None:
        return self._seats.get((caller, name))

    def find(self, caller: str, name: str) -> Session | None:
        seat = self.seat(caller, name)
        return seat.session if seat else None

    def current_tab(self, caller: str, name: str) -> Tab | None:
        session = self.find(caller, name)
        return session.current if session and session.tabs else None

    def get(self, caller: str, name: str) -> Session:
        if session := self.find(caller, name):
            return session
        if expiry := self._ended.get((caller, name), _Ended()).expiry:
            raise expired(name, expiry)
        others = self._names(caller)
        raise NoPage(
            f"session {quote(name)} has no page. Use {hints.OPEN_PAGE}" + (f", or one of {others}." if others else ".")
        )

    def expiries(self, caller: str) -> dict[str, str]:
        """Why each of the caller's sessions expired, where no new one has taken its name."""
        return {name: ended.expiry for (owner, name), ended in self._ended.items() if owner == caller and ended.expiry}

    def take_expiry(self, caller: str, name: str) -> str:
        """When and why the session of this name expired, if it did. It is said only once."""
        ended = self._ended.get((caller, name), _Ended())
        expiry, ended.expiry = ended.expiry, ""
        return expiry

    async def get_or_start(self, caller: str, name: str, choice: str = "", engine: str = "") -> Session:
        """`choice` and `engine` are for a new one."""
        if session := self.find(caller, name):
            return session
        if parked := self.parked.get((caller, name)):
            choice, engine = parked.state["choice"], parked.state["engine"]
        choice = choice or self._settings.engine
        engine = engine or self.pools.first_for(choice)
        if engine == "user":
            self._refuse_second_user(caller)
        if parking := self._make_room(caller):
            await asyncio.wait([parking])
        try:
            await self._admission.enter(caller)
        except TooManySessions as error:
            own = self._names(caller)
            error.message += f", or end one of yours with {hints.CLOSE_ALL}: {own}." if own else "."
            raise
        try:
            try:
                session = await self._claim(caller, name, engine)
            except BrowserUnavailable:
                if (choice, engine) != ("auto", "lite"):
                    raise
                session = await self._claim(caller, name, engine := self.pools.full)
        except BaseException:
            self._admission.leave(caller)
            raise
        ended = self._ended.pop((caller, name), _Ended())
        session.shared.refs.last = ended.last_ref
        if ended.expiry:
            session.notices.append(Notice(news_of_expiry(ended.expiry), "session"))
        seat = self._seats[caller, name] = SessionSlot(session, engine, choice, expiry=ended.expiry)
        if parked := self.parked.pop((caller, name), None):
            parked.restore_into(seat)
        await seat.take_up_profile()
        await session.adopt_pages()
        return session

    async def wake(self, caller: str, name: str) -> None:
        """Gives a parked session a slot and a browser again. If that fails, it stays parked."""
        if (caller, name) in self.parked:
            await self.get_or_start(caller, name)

    async def park_all(self, idle_seconds: float) -> None:
        for caller, name in list(self._seats):
            await self._park(caller, name, idle_seconds)

    def add_parked(self, caller: str, name: str, parked: ParkedSession) -> None:
        self.parked[caller, name] = parked
        while len(self.parked) > self._settings.max_parked_sessions:
            self._expire(*first_to_drop(self.parked), reason_for_dropping(self._settings))
        # So that it is forgotten at the end of its lifetime.
        self._start_rounds()

    @property
    def is_transferring(self) -> bool:
        return any(seat.is_transferring for seat in self._seats.values())

    async def _park(self, caller: str, name: str, idle_seconds: float) -> None:
        lock = self._locks.setdefault((caller, name), asyncio.Lock())
        seat = self.seat(caller, name)
        used = seat.used if seat else None
        async with lock:
            if not seat or seat is not self.seat(caller, name) or seat.used != used:
                return
            async with deadline.limit(_PARKING_S):
                parked = await read_for_parking(seat, cause_of_parking(idle_seconds))
            # A person may have taken over meanwhile.
            if seat is not self.seat(caller, name) or seat.used != used:
                return
            self.end(caller, name)
            if not self._settings.max_parked_sessions:
                self._expire(caller, name, reason_for_expiry(self._settings, True, 0))
                return
            logger.info("session parked", extra={"caller": caller, "session": name})
            self.add_parked(caller, name, parked)

    def _refuse_second_user(self, caller: str) -> None:
        if caller != LOCAL_CALLER:
            raise Blocked("the person's browser is only for this machine's own caller. Give engine=chromium.")
        for (_, name), seat in self._seats.items():
            if seat.is_borrowed:
                raise TooManySessions(
                    f"the person's browser has one cookie jar, and session {quote(name)} has it. "
                    f"Use that session, or {hints.OPEN_PAGE} with engine=chromium."
                )

    async def move_to_new_browser(self, caller: str, seat: SessionSlot) -> None:
        await seat.recovery.before_new_browser(seat.session)
        if seat.may_leave_lite:
            for tab in seat.session.tabs:
                self.engine_memory.note_failure(caller, (tab.loading.attempt or tab.loading).url)
        await self._hand_over(caller, seat, self.pools.full if seat.may_leave_lite else seat.engine)

    async def move(self, caller: str, seat: SessionSlot, engine: str) -> None:
        """With cookies and storage. Its tabs stand in as lost ones. If the engine does not start, it stays."""
        if seat.is_borrowed:
            raise Blocked("this session is in the person's browser, and cannot leave it. Give another session name.")
        await seat.recovery.before_other_engine(seat.session)
        await self._hand_over(caller, seat, engine)
        await seat.recovery.begin_with(seat.session, seat.recovery.cookies)

    async def _hand_over(self, caller: str, seat: SessionSlot, engine: str) -> None:
        old, old_engine = seat.session, seat.engine
        seat.session, seat.engine = await self._claim(caller, old.name, engine), engine
        seat.session.succeed(old)
        self.pools.of(old_engine).give_back(old)
        for tab in seat.session.tabs:
            tab.lose(CrashInfo("the session changed engines"), None)

    def note_success(self, seat: SessionSlot) -> None:
        seat.expiry, seat.has_served = "", True
        seat.recovery.backoff.reset()
        self.pools.of(seat.engine).note_success(seat.session)

    def end(self, caller: str, name: str, expiry: str = "") -> None:
        self.parked.pop((caller, name), None)
        if seat := self._seats.pop((caller, name), None):
            seat.bill(self.account(caller))
            seat.keep_profile()
            self.pools.of(seat.engine).give_back(seat.session)
            self._admission.leave(caller)
            self._ended[caller, name] = _Ended(seat.session.shared.refs.last, seat.expiry)
            self.on_end(caller, name)
        if expiry:
            self._ended.setdefault((caller, name), _Ended()).expiry = expiry
        if len(self._ended) > _ENDED_SESSIONS_KEPT:
            del self._ended[next(iter(self._ended))]

    async def end_and_save(self, caller: str, name: str) -> None:
        """Raises if a lasting profile could not be saved."""
        session = self.get(caller, name)
        self.end(caller, name)
        if session.context.browser.profile:
            await session.context.browser.close()

    @property
    def is_ready(self) -> bool:
        return self.pools.is_sound

    async def close(self) -> None:
        """A later call starts afresh."""
        rounds, self._rounds = self._rounds, None
        if rounds:
            rounds.cancel()
        for parking in self._parking:
            parking.cancel()
        self.parked.clear()
        for key in list(self._seats):
            self.end(*key)
        pools, self.pools = self.pools, EnginePools(self._settings, self._accounts.configured)
        await pools.close()

    async def _claim(self, caller: str, name: str, engine: str) -> Session:
        self._start_rounds()
        trackers = Trackers(self._settings.data_dir)
        session = await self.pools.of(engine).take(caller, self._settings.profile if name == _PROFILE_SESSION else None)
        session.claim(name, self.account(caller), trackers)
        return session

    def _names(self, caller: str) -> str:
        return ", ".join([quote(name) for owner, name in self._seats if owner == caller][:_NAMES_LISTED])

    def _start_rounds(self) -> None:
        self._rounds = self._rounds or asyncio.create_task(self._make_rounds(), context=contextvars.Context())
        self._stirred.set()

    async def _make_rounds(self) -> None:
        while True:
            await asyncio.sleep(watchdog.ROUND_S)
            self._stirred.clear()
            try:
                await self._make_round()
            except Exception:
                # One odd reading must not leave the server unwatched for the rest of its life.
                logger.exception("a round of the watchdog failed")
            if not self._seats and not self.parked and not self.pools.hosts:
                await self._stirred.wait()

    async def _make_round(self) -> None:
        leniency = watchdog.leniency()
        for (caller, name), seat in list(self._seats.items()):
            lock = self._locks.get((caller, name))
            is_busy = bool(lock and lock.locked())
            seat.bill(self.account(caller))
            for tab in () if seat.is_borrowed else seat.session.tabs:
                is_in_use = is_busy or time.monotonic() - seat.used < watchdog.ROUND_S * 2
                watchdog.check_tab(tab, self._settings, is_in_use, leniency)
            seat.checkpoint_if_active()
            if not is_busy:
                self._expire_if_due(caller, name)
                self._park_if_idle(caller, name)
        for caller in self._admission.waiting_callers:
            self._make_room(caller)
        for caller, name in self.parked.keys() - self._locks.keys():
            self._expire_if_due(caller, name)
        self._accounts.forget_dormant({caller for caller, _ in (*self._seats, *self.parked, *self._locks)})
        telemetry.PARKED.set(len(self.parked))
        telemetry.TASKS.set(len(asyncio.all_tasks()))
        self._watchdogs = {
            host: self._watchdogs.get(host) or watchdog.Watchdog(self._settings, host, host.browser)
            for host in self.pools.hosts
            if host.browser
        }
        await asyncio.gather(*(dog.inspect(leniency) for dog in self._watchdogs.values()))
        self._tend_pools()

    def _tend_pools(self) -> None:
        is_busy = any(lock.locked() for lock in self._locks.values())
        is_calm = not is_busy and all(time.monotonic() - seat.used > _CALM_S for seat in self._seats.values())
        self.pools.tend(self.keeps_spare and self._admission.has_room, is_calm)

    def _expire_if_due(self, caller: str, name: str) -> None:
        session = self.seat(caller, name) or self.parked.get((caller, name))
        if session and (reason := reason_for_expiry(self._settings, False, time.time() - session.opened)):
            self._expire(caller, name, reason)

    def _expire(self, caller: str, name: str, reason: str) -> None:
        telemetry.EXPIRED.inc()
        logger.info("session expired", extra={"caller": caller, "session": name, "reason": reason})
        self.end(caller, name, reason)

    def _park_if_idle(self, caller: str, name: str) -> None:
        seat, idle = self.seat(caller, name), self._settings.session_idle
        if seat and 0 < idle < time.monotonic() - seat.used and not seat.is_transferring:
            self._start_parking(caller, name, idle)

    def _make_room(self, caller: str) -> asyncio.Task[None] | None:
        """A session whose first call was cancelled or timed out goes on loading only while its slot is not needed."""
        if self.room_for(caller) > 0:
            return None
        for (owner, name), seat in self._seats.items():
            lock = self._locks.get((owner, name))
            would_help = owner == caller or not self._admission.is_at_cap(caller)
            if would_help and not seat.has_served and not (lock and lock.locked()):
                return self._start_parking(owner, name, round(time.monotonic() - seat.used))
        return None

    def _start_parking(self, caller: str, name: str, idle_seconds: float) -> asyncio.Task[None]:
        # In a context of its own, since it is no part of the call that needs the slot.
        parking = asyncio.create_task(self._park(caller, name, idle_seconds), context=contextvars.Context())
        self._parking.add(parking)
        parking.add_done_callback(self._parking.discard)
        return parking
