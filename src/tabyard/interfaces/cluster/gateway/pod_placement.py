"""Assigns pods to sessions.

A session's Lease, which is named from its caller and session name, says which pod it has. The Lease is made first and
the pod is claimed second. Any replica that finds a Lease with an unclaimed pod completes the claim.
"""

import asyncio
import dataclasses
import hmac
import math
import random
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from tabyard.core import deadline, hints, telemetry
from tabyard.core.settings import Settings
from tabyard.core.signal import Signal
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.core.untrusted_text import quote
from tabyard.errors import BrowserUnavailable, TooManySessions
from tabyard.interfaces.cluster.gateway.kubernetes_api import ApiUnavailable, Conflict, Lease, Pod
from tabyard.interfaces.cluster.gateway.region import Region

# A Lease is renewed this many times in an idle period at most, and lasts that much longer.
RENEWALS = 4
_DEMAND_S = 30
_JITTER_S = 0.02
_MAX_NAMES_LISTED = 20


class FoundLease(NamedTuple):
    """A Lease, and the cluster that has it."""

    region: Region
    lease: Lease


class LeasedPod(NamedTuple):
    region: Region
    lease: Lease
    pod: Pod


class SessionEnded(Exception):
    """The session ended while a new pod was sought for it."""


class _NoRoom(Exception):
    """There is no room for a session. The message names the quota that is reached; with none, no warm pod is free."""


class PodPlacement:
    """Finds a session's Lease across the clusters, and claims a warm pod for a session that needs one."""

    def __init__(self, settings: Settings, regions: list[Region], capacity_changed: Signal) -> None:
        assert settings.store_key
        self.regions = regions
        self.waiting = Counter[str]()
        self._settings = settings
        self._capacity_changed = capacity_changed
        self._store = EncryptedStore(settings)
        self._key = settings.store_key.get_secret_value().encode()
        self._claims: defaultdict[str, deque[float]] = defaultdict(deque)
        # Pods that a call of this replica is about to claim.
        self._being_claimed: set[str] = set()

    def lease_name(self, caller: str, session: str) -> str:
        return f"session-{self._hash(caller, session)}"

    def owner_of(self, lease: Lease) -> tuple[str, str] | None:
        """The caller, and the session's name."""
        owner = self._store.decrypt(lease.owner)
        return (owner[0], owner[1]) if owner and self.lease_name(*owner) == lease.name else None

    def of_caller(self, caller: str) -> list[FoundLease]:
        label = self._hash(caller)
        names = [lease.name for region in self.regions for lease in region.sessions() if lease.caller == label]
        return [found for name in dict.fromkeys(names) if (found := self.cached(name))]

    def session_names_of(self, caller: str) -> str:
        owners = (self.owner_of(found.lease) for found in self.of_caller(caller)[:_MAX_NAMES_LISTED])
        return ", ".join(quote(owner[1]) for owner in owners if owner)

    def wanted(self, pool: str) -> int:
        """How many warm pods this replica could use, for the autoscaler: its recent claims and its queue."""
        claims = self._claims[pool]
        while claims and claims[0] < time.monotonic() - _DEMAND_S:
            claims.popleft()
        return len(claims) + self.waiting[pool]

    def cached(self, name: str) -> FoundLease | None:
        """The session's Lease from the informers' copies, with no request."""
        return _best([FoundLease(region, lease) for region in self.regions if (lease := region.lease(name))])

    async def read(self, name: str) -> FoundLease | None:
        return _best(await self._read_in_regions(name, self.regions))

    def draft(self, caller: str, session: str, pool: str, moves: int = 0, opened: float = 0) -> Lease:
        lasts = math.ceil(self._settings.session_idle * (1 + 1 / RENEWALS))
        name = self.lease_name(caller, session)
        owner = self._store.encrypt([caller, session])
        return Lease(name, "", 0, self._hash(caller), owner, pool, "", moves, opened or time.time(), 0, lasts)

    async def place(self, found: FoundLease | None, draft: Lease | None, name: str, caller: str) -> LeasedPod:
        """The session's pod, claimed now if need be. Without a `draft` of its Lease, no new session is made."""
        began = time.monotonic()
        ends = deadline.current().allow(self._settings.queue_wait)
        while True:
            try:
                if not found and not draft:
                    raise SessionEnded
                leased = await self._try_to_place(found, draft)
                if not found or found.lease != leased.lease:
                    self._claims[leased.lease.pool].append(time.monotonic())
                    telemetry.QUEUE_SECONDS.observe(time.monotonic() - began)
                return leased
            except Conflict:
                await asyncio.sleep(random.uniform(0, _JITTER_S))
                found = await self.read(name)
            except ApiUnavailable:
                await self._capacity_changed.next(time.monotonic() + _JITTER_S)
                found = self.cached(name)
            except _NoRoom as full:
                if time.monotonic() >= ends or self.waiting.total() >= self._settings.queue_size:
                    raise self._refusal(caller, str(full)) from None
                lease = found.lease if found else draft
                with self._in_queue(lease.pool if lease and not full.args else ""):
                    await self._capacity_changed.next(ends)
                found = self.cached(name)

    async def _try_to_place(self, found: FoundLease | None, draft: Lease | None) -> LeasedPod:
        if not found:
            assert draft
            if not draft.moves:
                self._check_quotas(draft)
            return await self._assign_pod(draft, None)
        region, lease = found
        if pod := region.pod_of(lease):
            return LeasedPod(region, lease, pod)
        if not region.is_up:
            return await self._assign_pod(dataclasses.replace(lease, moves=lease.moves + 1), found)
        pod = await region.read_pod(lease.pod)
        if pod and pod.lease == lease.uid and not pod.is_ending and not region.has_failed(pod):
            return LeasedPod(region, lease, pod)
        if pod and pod.is_warm and pod.is_serving:
            return await self._claim_pod(region, lease, pod)
        # A pod that another session won has never been this one's.
        was_ours = not pod or pod.lease == lease.uid
        moves = lease.moves + 1 if was_ours else lease.moves
        return await self._assign_pod(dataclasses.replace(lease, moves=moves), found)

    async def _assign_pod(self, wanted: Lease, before: FoundLease | None) -> LeasedPod:
        """Picks a warm pod, points the Lease at it and claims it. The session's own cluster is tried first."""
        regions = sorted(self.regions, key=lambda region: not before or region is not before.region)
        picks = [(region, pod) for region in regions if (pod := region.pick(wanted.pool, self._being_claimed))]
        if not picks:
            raise _NoRoom
        region, pod = min(picks, key=lambda pick: pick[0].is_on_suspect_node(pick[1]))
        self._being_claimed.add(pod.uid)
        try:
            if before and region is before.region:
                return await self._claim_pod(region, await region.repoint(before.lease, pod, wanted.moves), pod)
            other = region.lease(wanted.name)
            if other and before and other.moves <= before.lease.moves:
                # It is from before the session moved away. Any other is a racing replica's, and `create` gives way.
                await region.delete(other, unless_changed=True)
            moves = max(wanted.moves, before.lease.moves + 1) if before else wanted.moves
            lease = await region.create(dataclasses.replace(wanted, pod=pod.name, moves=moves))
            return await self._claim_pod(region, lease, pod)
        finally:
            self._being_claimed.discard(pod.uid)
            if pod.name in region.warm:
                self._capacity_changed.notify()

    async def _claim_pod(self, region: Region, lease: Lease, pod: Pod) -> LeasedPod:
        """Claims the Lease's pod. It gives way to a rival Lease in another cluster, so that at most one goes on."""
        rivals = await self._read_in_regions(lease.name, [other for other in self.regions if other is not region])
        try:
            if any(rival.lease.moves >= lease.moves and rival.region.is_up for rival in rivals):
                raise Conflict
            if not lease.moves:
                await region.await_earlier_leases(lease)
                self._check_quotas(lease, region)
        except (Conflict, _NoRoom):
            await region.delete(lease, unless_changed=True)
            raise Conflict from None
        leased = LeasedPod(region, lease, await region.claim(pod, lease))
        for rival in rivals:
            await rival.region.delete(rival.lease)
        return leased

    def _check_quotas(self, lease: Lease, home: Region | None = None) -> None:
        """Raises `_NoRoom` over a quota. In `home`, only earlier Leases count, so that every replica decides alike."""
        before: list[Lease] = []
        for region in self.regions:
            for other in region.sessions() if region.is_up else ():
                if other.name != lease.name:
                    before.append(other)
                elif region is home:
                    break
        limit, caller_limit = self._settings.max_sessions, self._settings.caller_sessions
        if 0 < caller_limit <= sum(other.caller == lease.caller for other in before):
            raise _NoRoom(f"you have the {caller_limit} sessions that one caller may (--caller-sessions)")
        if len(before) >= limit:
            raise _NoRoom(f"all {limit} sessions are in use (--max-sessions)")

    async def _read_in_regions(self, name: str, regions: list[Region]) -> list[FoundLease]:
        async def look(region: Region) -> Lease | None:
            with suppress(ApiUnavailable):
                if region.is_up:
                    return await region.read(name)
            return region.lease(name)

        leases = await asyncio.gather(*map(look, regions))
        return [FoundLease(region, lease) for region, lease in zip(regions, leases, strict=True) if lease]

    @contextmanager
    def _in_queue(self, pool: str) -> Iterator[None]:
        """Counts a waiting session. One that a quota holds back has no pool, since more pods would not help it."""
        self.waiting[pool] += 1
        telemetry.QUEUE.inc()
        try:
            yield
        finally:
            self.waiting[pool] -= 1
            telemetry.QUEUE.dec()

    def _refusal(self, caller: str, limit: str) -> TooManySessions | BrowserUnavailable:
        seconds = max(math.ceil(self._settings.queue_wait), 1)
        if not any(region.is_up and region.proxies for region in self.regions):
            cause = "no cluster answers and has a proxy that is ready"
            return BrowserUnavailable(f"{cause}, so nothing was run. Retry in {seconds} s.", seconds)
        own = self.session_names_of(caller)
        next_step = f", or end one of yours with {hints.CLOSE_ALL}: {own}." if own and limit else "."
        return TooManySessions(f"{limit or 'no warm pod is free'}. Retry in {seconds} s{next_step}", seconds)

    def _hash(self, *parts: str) -> str:
        """A keyed hash, so that those who may read Leases cannot guess at names."""
        return hmac.new(self._key, ascii((self._settings.release, *parts)).encode(), "sha256").hexdigest()[:40]


def _best(found: list[FoundLease]) -> FoundLease | None:
    """The session's current Lease. A cluster that was unreachable may still have one from before it moved."""
    return max(
        found,
        key=lambda each: (each.lease.moves, bool(each.region.pod_of(each.lease)), each.lease.opened),
        default=None,
    )
