"""A session's Lease from renewal to its end, which for an idle session is parking."""

import asyncio
import contextvars
import logging
import time
from collections.abc import Coroutine, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from typing import Any

from tabyard.core import telemetry
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import StorageFailed
from tabyard.interfaces.cluster import wire_protocol
from tabyard.interfaces.cluster.gateway import console_schemas, metrics
from tabyard.interfaces.cluster.gateway.kubernetes_api import ApiUnavailable, Conflict, Lease
from tabyard.interfaces.cluster.gateway.parked_sessions import ParkedSessions
from tabyard.interfaces.cluster.gateway.pod_placement import RENEWALS, Found, PodPlacement
from tabyard.interfaces.cluster.gateway.storage import Checkpoints
from tabyard.interfaces.cluster.gateway.worker_connections import WorkerConnections
from tabyard.runtime.dispatch.base_dispatcher import BaseDispatcher
from tabyard.runtime.monitor.trace_store import TraceStore
from tabyard.runtime.sessions.expiry import LAST_WARNINGS_S, reason_for_expiry, seconds_to_warn_of, warning_of_expiry

_ROUND_S = 1
_SWEEP_S = 3600
_ENDED_AT_ONCE = 16
# Each replica sweeps when it has parked a session, and when a lifetime that it knows of ends.
_PARKED_SWEEP_S = 60

logger = logging.getLogger(__name__)


class LeaseLifecycle:
    def __init__(self, reception: BaseDispatcher, placement: PodPlacement, links: WorkerConnections) -> None:
        self.checkpoints = Checkpoints(reception.settings)
        self.parked = ParkedSessions(reception.settings)
        self._settings, self._accounts = reception.settings, reception.accounts
        self._placement, self._links = placement, links
        self._tasks: set[asyncio.Task[None]] = set()
        self._swept = float("-inf")
        # Unix time.
        self._parked_sweep_due = 0.0
        # The uids of the Leases whose agent was told that the lifetime ends.
        self._warned: set[str] = set()

    def expiry(self, lease: Lease) -> str:
        """Why it has ended, if it has. An idle session ends only where none may be parked."""
        is_over = self.is_idle(lease) and not self._settings.max_parked_sessions
        return reason_for_expiry(self._settings, is_over, time.time() - lease.opened)

    def is_idle(self, lease: Lease) -> bool:
        return 0 < lease.lasts < time.time() - lease.renewed

    def warning(self, lease: Lease) -> str:
        """Of the lifetime's end: once by each replica, and at the last with every reply."""
        left = seconds_to_warn_of(self._settings, time.time() - lease.opened)
        if left is None or (left >= LAST_WARNINGS_S and lease.uid in self._warned):
            return ""
        self._warned.add(lease.uid)
        return warning_of_expiry(left)

    def saved_state(self, lease: Lease) -> tuple[bytes, bool]:
        """What a fresh pod restores the session from, and whether that was kept at parking. It blocks."""
        # In this order, since the parked record is deleted once there is a checkpoint.
        parked = self.parked.load(lease)
        checkpoint = self.checkpoints.load(lease)
        return (checkpoint, False) if checkpoint else (parked, bool(parked))

    @contextmanager
    def in_use(self, found: Found) -> Iterator[None]:
        """Renews it beside the work, and seldom, so that a call costs the API server nothing."""
        region, lease = found
        loop, step = asyncio.get_running_loop(), lease.lasts / (RENEWALS + 1)
        if not step:
            yield
            return
        timer: asyncio.TimerHandle

        def renew() -> None:
            nonlocal timer
            self.spawn(region.renew(lease))
            timer = loop.call_later(step, renew)

        timer = loop.call_later(lease.renewed + step - time.time(), renew)
        try:
            yield
        finally:
            timer.cancel()

    async def release(self, found: Found, trace: bytes = b"") -> None:
        await asyncio.gather(found.region.delete(found.lease), self._clear(found.lease, trace))

    async def expire(self, found: Found) -> None:
        """Raises `Conflict` if it was renewed meanwhile, or another replica was first."""
        trace = await self.trace_of(found) if self._settings.console else b""
        await found.region.delete(found.lease, unless_changed=True)
        telemetry.EXPIRED.inc()
        logger.info("session expired", extra={"lease": found.lease.name, "reason": self.expiry(found.lease)})
        await self._clear(found.lease, trace)

    async def park(self, found: Found) -> None:
        """Stores an idle session, and gives back its pod and Lease. Raises `Conflict` as `expire` does.

        A session that is busy, or that cannot be stored, keeps its pod for another idle period.
        """
        region, lease = found
        async with AsyncExitStack() as stack:
            is_busy, content = await self._last_checkpoint(found, stack)
            if is_busy:
                return await region.renew(lease)
            trace = await self.trace_of(found) if self._settings.console else b""
            # A replica that comes second must not store a session that has gone on, or ended, since.
            if await region.read(lease.name) != lease:
                raise Conflict
            try:
                is_kept = await asyncio.to_thread(self._move_to_parked, lease, content)
            except StorageFailed as error:
                metrics.UNSTORED.inc()
                logger.error("an idle session was not parked", extra={"lease": lease.name, "reason": error.message})
                return await region.renew(lease)
            await region.delete(lease, unless_changed=True)
        self._parked_sweep_due = 0
        logger.info("session parked" if is_kept else "an empty session was ended", extra={"lease": lease.name})
        await self._keep_trace(lease, trace)

    async def _last_checkpoint(self, found: Found, stack: AsyncExitStack) -> tuple[bool, bytes | None]:
        """Whether the session is busy, and its state, or None if its pod gives none. `stack` keeps the link open."""
        with suppress(wire_protocol.ProtocolViolation, TimeoutError):
            if pod := found.region.pod_of(found.lease):
                link = await stack.enter_async_context(self._links.opened(pod, "parking"))
                async with asyncio.timeout(self._settings.cluster_patience + 2 * wire_protocol.PARKING_S):
                    return (await link.receive(wire_protocol.ParkingMessage)).is_busy, await link.blob()
        return False, None

    def _move_to_parked(self, lease: Lease, content: bytes | None) -> bool:
        """Returns whether there was a session to keep: a first call that was cancelled may have left none."""
        if content is None:
            content = self.saved_state(lease)[0]
        if content:
            self.parked.save(lease, content)
        else:
            self.parked.delete(lease)
        self.checkpoints.delete(lease)
        return bool(content)

    async def _sweep_parked(self, live: set[str]) -> None:
        self._parked_sweep_due = time.time() + _PARKED_SWEEP_S
        try:
            kept, expired, next_end = await asyncio.to_thread(self.parked.sweep, live)
        except StorageFailed as error:
            logger.error("the parked sessions were not swept", extra={"reason": error.message})
            return
        self._parked_sweep_due = min(self._parked_sweep_due, next_end)
        telemetry.PARKED.set(kept)
        telemetry.EXPIRED.inc(expired)

    async def trace_of(self, found: Found) -> bytes:
        with suppress(wire_protocol.ProtocolViolation, TimeoutError):
            if pod := found.region.pod_of(found.lease):
                async with self._links.opened(pod, "trace") as link, asyncio.timeout(self._settings.cluster_patience):
                    await link.receive(wire_protocol.BeginMessage)
                    return await link.blob()
        return b""

    async def make_rounds(self) -> None:
        while True:
            try:
                await self._make_round()
            except Exception:
                # One odd object must not leave the cluster unreaped for the rest of this replica's life.
                logger.exception("a round of the reaper failed")
            await asyncio.sleep(_ROUND_S)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work, context=contextvars.Context()))
        task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._links.drop_idle(0)

    async def _make_round(self) -> None:
        regions = self._placement.regions
        self._links.drop_idle()
        self._accounts.forget_dormant(())
        sessions = [Found(region, lease) for region in regions if region.is_up for lease in region.sessions()]
        self._publish(len(sessions))
        ending = [each.renew(lease) for each in regions if each.is_up for lease in each.unrenewed.values()]
        ending += [self._reap(found) for found in sessions if self._is_due(found) or self._is_outdated(found)]
        ending += [each.delete(lease) for each in regions if each.is_up for lease in each.given_up.values()]
        for start in range(0, len(ending), _ENDED_AT_ONCE):
            await asyncio.gather(*ending[start : start + _ENDED_AT_ONCE])
        present = [lease for region in regions for lease in region.sessions()]
        self._warned &= {lease.uid for lease in present}
        if time.time() >= self._parked_sweep_due:
            await self._sweep_parked({lease.name for lease in present})
        if all(region.is_up for region in regions) and time.monotonic() > self._swept + _SWEEP_S:
            self._swept = time.monotonic()
            with suppress(StorageFailed):
                await asyncio.to_thread(self.checkpoints.sweep, [found.lease for found in sessions])

    def _is_due(self, found: Found) -> bool:
        return found.region.may_expire and (bool(self.expiry(found.lease)) or self.is_idle(found.lease))

    def _successor(self, found: Found) -> Found | None:
        best = self._placement.known(found.lease.name) if len(self._placement.regions) > 1 else None
        return best if best and best.region is not found.region else None

    def _is_outdated(self, found: Found) -> bool:
        """The session has a pod in another cluster now."""
        return bool((best := self._successor(found)) and best.region.pod_of(best.lease))

    async def _reap(self, found: Found) -> None:
        with suppress(ApiUnavailable, Conflict):
            if self._successor(found):
                # The checkpoint is the successor's now, even while that has no pod.
                await found.region.delete(found.lease, unless_changed=True)
            elif self._is_due(found):
                await (self.expire(found) if self.expiry(found.lease) else self.park(found))

    async def _clear(self, lease: Lease, trace: bytes) -> None:
        try:
            await asyncio.to_thread(self.checkpoints.delete, lease)
            await asyncio.to_thread(self.parked.forget, lease.name)
        except StorageFailed as error:
            logger.error("a session was not cleared from the store", extra={"reason": error.message})
        await self._keep_trace(lease, trace)

    async def _keep_trace(self, lease: Lease, trace: bytes) -> None:
        try:
            if trace and (owner := self._placement.owner_of(lease)):
                with suppress(ValueError, RecursionError):
                    whole = console_schemas.trace(
                        wire_protocol.parsed(trace), lease, owner[1], self._accounts.of(owner[0]).redactor
                    )
                    await asyncio.to_thread(TraceStore(EncryptedStore(self._settings), owner[0]).save, whole)
        except StorageFailed as error:
            logger.error("a session's trace was not stored", extra={"reason": error.message})

    def _publish(self, sessions: int) -> None:
        telemetry.SESSIONS.set(sessions)
        for pool in self._settings.pools:
            metrics.WANTED.labels(pool).set(self._placement.wanted(pool))
            for region in self._placement.regions:
                metrics.WARM.labels(region.name, pool).set(sum(pod.pool == pool for pod in region.warm.values()))
