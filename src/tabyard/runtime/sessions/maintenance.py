"""The background loop that runs the watchdogs, expires and parks sessions, and keeps the browser pools warm."""

import asyncio
import logging
import time
from typing import TYPE_CHECKING

from tabyard.core import deadline, telemetry
from tabyard.core.background_tasks import BackgroundTasks, start_background_task
from tabyard.core.settings import Settings
from tabyard.runtime.sessions.expiry_messages import cause_of_parking, reason_for_expiry
from tabyard.runtime.sessions.idle_parking import read_for_parking
from tabyard.runtime.sessions.pool import watchdog
from tabyard.runtime.sessions.pool.browser_pool import PooledBrowser

if TYPE_CHECKING:
    from tabyard.runtime.sessions.manager import SessionManager

# Longer than the gap between two calls of a script, and shorter than a model's thinking.
_PAUSE_BETWEEN_CALLS_S = 0.1
_PARKING_TIMEOUT_S = 15

logger = logging.getLogger(__name__)


class SessionMaintenance:
    """The housekeeping of one `SessionManager`. It makes a round twice a second while there is anything to watch."""

    def __init__(self, manager: "SessionManager", settings: Settings) -> None:
        self._manager = manager
        self._settings = settings
        self._watchdogs: dict[PooledBrowser, watchdog.Watchdog] = {}
        self._loop: asyncio.Task[None] | None = None
        self._has_work = asyncio.Event()
        self._parking = BackgroundTasks()

    def start(self) -> None:
        """Starts the loop, or wakes it."""
        self._loop = self._loop or start_background_task(self._run())
        self._has_work.set()

    def stop(self) -> None:
        if self._loop:
            self._loop.cancel()
            self._loop = None
        self._parking.cancel()

    async def _run(self) -> None:
        manager = self._manager
        while True:
            await asyncio.sleep(watchdog.ROUND_S)
            self._has_work.clear()
            try:
                await self._run_round()
            except Exception:
                # One odd measurement must not leave the server unwatched for the rest of its life.
                logger.exception("a round of the watchdog failed")
            if not manager.slots and not manager.parked and not manager.pools.browsers:
                await self._has_work.wait()

    async def _run_round(self) -> None:
        manager = self._manager
        leniency = watchdog.leniency()
        for (caller, name), slot in list(manager.slots.items()):
            is_busy = self._is_busy(caller, name)
            slot.bill(manager.account(caller))
            for tab in () if slot.is_user_browser else slot.session.tabs:
                is_in_use = is_busy or time.monotonic() - slot.last_used < watchdog.ROUND_S * 2
                watchdog.check_tab(tab, self._settings, is_in_use, leniency)
            slot.checkpoint_if_active()
            if not is_busy:
                self.expire_if_due(caller, name)
                self._park_if_idle(caller, name)
        for caller in manager.admission.waiting_callers:
            self.make_room(caller)
        for caller, name in manager.parked.keys() - manager.locks.keys():
            self.expire_if_due(caller, name)
        active = (*manager.slots, *manager.parked, *manager.locks, *manager.devtools_sessions)
        manager.accounts.forget_dormant({caller for caller, _ in active})
        telemetry.PARKED.set(len(manager.parked))
        telemetry.TASKS.set(len(asyncio.all_tasks()))
        self._watchdogs = {
            pooled: self._watchdogs.get(pooled) or watchdog.Watchdog(self._settings, pooled, pooled.browser)
            for pooled in manager.pools.browsers
            if pooled.browser
        }
        await asyncio.gather(*(each.inspect(leniency) for each in self._watchdogs.values()))
        self.maintain_pools()

    def maintain_pools(self) -> None:
        manager = self._manager
        is_busy = any(lock.locked() for lock in manager.locks.values())
        was_just_used = any(
            time.monotonic() - slot.last_used <= _PAUSE_BETWEEN_CALLS_S for slot in manager.slots.values()
        )
        manager.pools.maintain(manager.keeps_spare and manager.admission.has_room, not is_busy and not was_just_used)

    def expire_if_due(self, caller: str, name: str) -> None:
        session = self._manager.slot(caller, name) or self._manager.parked.get((caller, name))
        if session and (reason := reason_for_expiry(self._settings, False, time.time() - session.opened_at)):
            self.expire(caller, name, reason)

    def expire(self, caller: str, name: str, reason: str) -> None:
        telemetry.EXPIRED.inc()
        logger.info("session expired", extra={"caller": caller, "session": name, "reason": reason})
        self._manager.end(caller, name, reason)

    def make_room(self, caller: str) -> asyncio.Task[None] | None:
        """If the caller needs a slot, starts parking a session whose calls so far were all cancelled or failed."""
        admission = self._manager.admission
        if admission.room_for(caller) > 0:
            return None
        for (holder, name), slot in self._manager.slots.items():
            would_help = holder == caller or not admission.is_at_cap(caller)
            if would_help and not slot.has_served and not self._is_busy(holder, name):
                return self._parking.start(self.park(holder, name, round(time.monotonic() - slot.last_used)))
        return None

    async def park(self, caller: str, name: str, idle_seconds: float) -> None:
        """Saves the session's state in memory and frees its slot, unless it is used meanwhile."""
        manager = self._manager
        lock = manager.locks.setdefault((caller, name), asyncio.Lock())
        slot = manager.slot(caller, name)
        last_used = slot.last_used if slot else None
        async with lock:
            if not slot or slot is not manager.slot(caller, name) or slot.last_used != last_used:
                return
            async with deadline.limit(_PARKING_TIMEOUT_S):
                parked = await read_for_parking(slot, cause_of_parking(idle_seconds))
            # A person may have taken over meanwhile.
            if slot is not manager.slot(caller, name) or slot.last_used != last_used:
                return
            manager.end(caller, name)
            if not self._settings.max_parked_sessions:
                self.expire(caller, name, reason_for_expiry(self._settings, True, 0))
                return
            logger.info("session parked", extra={"caller": caller, "session": name})
            manager.add_parked(caller, name, parked)

    def _park_if_idle(self, caller: str, name: str) -> None:
        slot = self._manager.slot(caller, name)
        idle_limit = self._settings.session_idle
        if slot and 0 < idle_limit < time.monotonic() - slot.last_used and not slot.is_transferring:
            self._parking.start(self.park(caller, name, idle_limit))

    def _is_busy(self, caller: str, name: str) -> bool:
        lock = self._manager.locks.get((caller, name))
        return bool(lock and lock.locked())
