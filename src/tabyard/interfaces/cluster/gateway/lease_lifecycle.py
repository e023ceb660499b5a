"""What happens to a session's Lease after it is made: renewal, parking when idle, and expiry."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress

from tabyard.core import telemetry
from tabyard.core.background_tasks import BackgroundTasks
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import StorageFailed
from tabyard.interfaces.cluster.gateway import console_schemas, metrics
from tabyard.interfaces.cluster.gateway.kubernetes_api import ApiUnavailable, Conflict, Lease
from tabyard.interfaces.cluster.gateway.parked_sessions import ParkedSessions
from tabyard.interfaces.cluster.gateway.pod_placement import RENEWALS, FoundLease, PodPlacement
from tabyard.interfaces.cluster.gateway.storage import Checkpoints
from tabyard.interfaces.cluster.gateway.worker_connections import WorkerConnections
from tabyard.interfaces.cluster.wire_protocol import (
    PARKING_TIMEOUT_S,
    BeginMessage,
    ParkingMessage,
    ProtocolViolation,
    parse_untrusted_json,
)
from tabyard.runtime.dispatch.base_dispatcher import BaseDispatcher
from tabyard.runtime.monitor.trace_store import TraceStore
from tabyard.runtime.sessions.expiry_messages import (
    LAST_WARNINGS_S,
    expiry_warning,
    reason_for_expiry,
    seconds_to_warn_of,
)

_REAPER_INTERVAL_S = 1
_SWEEP_S = 3600
_MAX_CONCURRENT_WRITES = 16
# Each replica sweeps when it has parked a session, and when a lifetime that it knows of ends.
_PARKED_SWEEP_S = 60

logger = logging.getLogger(__name__)


class LeaseLifecycle:
    """Renews the Leases that are in use, and runs the reaper, which parks or ends the others."""

    def __init__(self, dispatcher: BaseDispatcher, placement: PodPlacement, connections: WorkerConnections) -> None:
        self.checkpoints = Checkpoints(dispatcher.settings)
        self.parked = ParkedSessions(dispatcher.settings)
        self._settings, self._accounts = dispatcher.settings, dispatcher.accounts
        self._placement, self._connections = placement, connections
        # Renewals, and the gateway's long-running loops.
        self.tasks = BackgroundTasks()
        self._swept_at = float("-inf")
        # Unix time.
        self._parked_sweep_due = 0.0
        # The uids of the Leases whose agent was told that the lifetime ends.
        self._warned: set[str] = set()

    def expiry(self, lease: Lease) -> str:
        """Why the session has expired, or an empty string. An idle one expires only if parking is off."""
        is_over = self.is_idle(lease) and not self._settings.max_parked_sessions
        return reason_for_expiry(self._settings, is_over, time.time() - lease.opened)

    def is_idle(self, lease: Lease) -> bool:
        return 0 < lease.duration < time.time() - lease.renewed

    def lifetime_warning(self, lease: Lease) -> str:
        """A warning that the session's lifetime is ending: once per replica, and near the end with every reply."""
        left = seconds_to_warn_of(self._settings, time.time() - lease.opened)
        if left is None or (left >= LAST_WARNINGS_S and lease.uid in self._warned):
            return ""
        self._warned.add(lease.uid)
        return expiry_warning(left)

    def saved_state(self, lease: Lease) -> tuple[bytes, bool]:
        """What a fresh pod restores the session from, and whether that was kept at parking. It blocks."""
        if checkpoint := self.checkpoints.load(lease):
            return checkpoint, False
        if parked := self.parked.load(lease):
            return parked, True
        # Another replica may have stored a checkpoint, and deleted the parked record, between those two reads.
        return self.checkpoints.load(lease), False

    @contextmanager
    def in_use(self, found: FoundLease) -> Iterator[None]:
        """Keeps the Lease renewed during the block: in the background and seldom, so that a call costs no request."""
        region, lease = found
        loop = asyncio.get_running_loop()
        interval = lease.duration / (RENEWALS + 1)
        if not interval:
            yield
            return
        timer: asyncio.TimerHandle

        def renew() -> None:
            nonlocal timer
            self.tasks.start(region.renew(lease))
            timer = loop.call_later(interval, renew)

        timer = loop.call_later(lease.renewed + interval - time.time(), renew)
        try:
            yield
        finally:
            timer.cancel()

    async def release(self, found: FoundLease, trace: bytes = b"") -> None:
        await asyncio.gather(found.region.delete(found.lease), self._clear(found.lease, trace))

    async def expire(self, found: FoundLease) -> None:
        """Ends an expired session. Raises `Conflict` if it was renewed meanwhile, or another replica was first."""
        trace = await self.trace_of(found) if self._settings.console else b""
        await found.region.delete(found.lease, unless_changed=True)
        telemetry.EXPIRED.inc()
        logger.info("session expired", extra={"lease": found.lease.name, "reason": self.expiry(found.lease)})
        await self._clear(found.lease, trace)

    async def park(self, found: FoundLease) -> None:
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
                is_parked = await asyncio.to_thread(self._move_to_parked, lease, content)
            except StorageFailed as error:
                metrics.UNSTORED.inc()
                logger.error("an idle session was not parked", extra={"lease": lease.name, "reason": error.message})
                return await region.renew(lease)
            await region.delete(lease, unless_changed=True)
        self._parked_sweep_due = 0
        logger.info("session parked" if is_parked else "an empty session was ended", extra={"lease": lease.name})
        await self._store_trace(lease, trace)

    async def _last_checkpoint(self, found: FoundLease, stack: AsyncExitStack) -> tuple[bool, bytes | None]:
        """Whether the session is busy, and its state, or None if its pod gives none. `stack` keeps the socket open."""
        with suppress(ProtocolViolation, TimeoutError):
            if pod := found.region.pod_of(found.lease):
                connection = await stack.enter_async_context(self._connections.opened(pod, "parking"))
                async with asyncio.timeout(self._settings.cluster_patience + 2 * PARKING_TIMEOUT_S):
                    return (await connection.receive(ParkingMessage)).is_busy, await connection.receive_blob()
        return False, None

    def _move_to_parked(self, lease: Lease, content: bytes | None) -> bool:
        """Returns whether there was a session to park: a first call that was cancelled may have left none."""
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

    async def trace_of(self, found: FoundLease) -> bytes:
        with suppress(ProtocolViolation, TimeoutError):
            if pod := found.region.pod_of(found.lease):
                timeout = self._settings.cluster_patience
                async with self._connections.opened(pod, "trace") as connection, asyncio.timeout(timeout):
                    await connection.receive(BeginMessage)
                    return await connection.receive_blob()
        return b""

    async def run_reaper(self) -> None:
        while True:
            try:
                await self._reap_once()
            except Exception:
                # One odd object must not leave the cluster unreaped for the rest of this replica's life.
                logger.exception("a round of the reaper failed")
            await asyncio.sleep(_REAPER_INTERVAL_S)

    async def close(self) -> None:
        await self.tasks.close()
        self._connections.abort_idle(0)

    async def _reap_once(self) -> None:
        regions = self._placement.regions
        self._connections.abort_idle()
        self._accounts.forget_dormant(())
        sessions = [FoundLease(region, lease) for region in regions if region.is_up for lease in region.sessions()]
        self._update_metrics(len(sessions))
        writes = [each.renew(lease) for each in regions if each.is_up for lease in each.failed_renewals.values()]
        writes += [self._reap(found) for found in sessions if self._is_due(found) or self._is_outdated(found)]
        writes += [each.delete(lease) for each in regions if each.is_up for lease in each.deleted_leases.values()]
        for start in range(0, len(writes), _MAX_CONCURRENT_WRITES):
            await asyncio.gather(*writes[start : start + _MAX_CONCURRENT_WRITES])
        leases = [lease for region in regions for lease in region.sessions()]
        self._warned &= {lease.uid for lease in leases}
        if time.time() >= self._parked_sweep_due:
            await self._sweep_parked({lease.name for lease in leases})
        await self._sweep_checkpoints()

    async def _sweep_checkpoints(self) -> None:
        """A checkpoint with no Lease is deleted, so this runs only while every cluster's Leases are known."""
        regions = self._placement.regions
        if all(region.may_expire for region in regions) and time.monotonic() > self._swept_at + _SWEEP_S:
            self._swept_at = time.monotonic()
            leases = [lease for region in regions for lease in region.sessions()]
            with suppress(StorageFailed):
                await asyncio.to_thread(self.checkpoints.sweep, leases)

    def _is_due(self, found: FoundLease) -> bool:
        return found.region.may_expire and (bool(self.expiry(found.lease)) or self.is_idle(found.lease))

    def _successor(self, found: FoundLease) -> FoundLease | None:
        best = self._placement.cached(found.lease.name) if len(self._placement.regions) > 1 else None
        return best if best and best.region is not found.region else None

    def _is_outdated(self, found: FoundLease) -> bool:
        """Whether the session now has a pod in another cluster."""
        return bool((best := self._successor(found)) and best.region.pod_of(best.lease))

    async def _reap(self, found: FoundLease) -> None:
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
        await self._store_trace(lease, trace)

    async def _store_trace(self, lease: Lease, trace: bytes) -> None:
        try:
            if trace and (owner := self._placement.owner_of(lease)):
                with suppress(ValueError, RecursionError):
                    caller, session = owner
                    redactor = self._accounts.of(caller).redactor
                    checked = console_schemas.checked_trace(parse_untrusted_json(trace), lease, session, redactor)
                    await asyncio.to_thread(TraceStore(EncryptedStore(self._settings), caller).save, checked)
        except StorageFailed as error:
            logger.error("a session's trace was not stored", extra={"reason": error.message})

    def _update_metrics(self, sessions: int) -> None:
        telemetry.SESSIONS.set(sessions)
        for pool in self._settings.pools:
            metrics.WANTED.labels(pool).set(self._placement.wanted(pool))
            for region in self._placement.regions:
                metrics.WARM.labels(region.name, pool).set(sum(pod.pool == pool for pod in region.warm.values()))
