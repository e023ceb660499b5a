"""Which pod has a session. A Lease named from caller and session says so; whoever finds one unfinished finishes it."""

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
from tabyard.core.quoting import quote
from tabyard.core.settings import Settings
from tabyard.core.signal import Signal
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import BrowserUnavailable, TooManySessions
from tabyard.interfaces.cluster.gateway.kubernetes_api import ApiUnavailable, Conflict, Lease, Pod
from tabyard.interfaces.cluster.gateway.region import Region

# A Lease is renewed this many times in an idle period at most, and lasts that much longer.
RENEWALS = 4
_DEMAND_S = 30
_JITTER_S = 0.02
_NAMES_LISTED = 20


class Found(NamedTuple):
    region: Region
    lease: Lease


class LeasedPod(NamedTuple):
    region: Region
    lease: Lease
    pod: Pod


class Vanished(Exception):
    """The session ended while a new pod was sought for it."""


class _Full(Exception):
    """The message says which limit is reached."""


class PodPlacement:
    def __init__(self, settings: Settings, regions: list[Region], room: Signal) -> None:
        assert settings.store_key
        self.regions = regions
        self.waiting = Counter[str]()
        self._settings, self._room, self._store = settings, room, EncryptedStore(settings)
        self._key = settings.store_key.get_secret_value().encode()
        self._claims: defaultdict[str, deque[float]] = defaultdict(deque)
        # Pods that a call of this replica is about to claim.
        self._reached_for: set[str] = set()

    def name_of(self, caller: str, session: str) -> str:
        return f"session-{self._hash(caller, session)}"

    def owner_of(self, lease: Lease) -> tuple[str, str] | None:
        """The caller, and the session's name."""
        owner = self._store.unseal(lease.owner)
        return (owner[0], owner[1]) if owner and self.name_of(*owner) == lease.name else None

    def of_caller(self, caller: str) -> list[Found]:
        label = self._hash(caller)
        names = [lease.name for region in self.regions for lease in region.sessions() if lease.caller == label]
        return [found for name in dict.fromkeys(names) if (found := self.known(name))]

    def names_of(self, caller: str) -> str:
        owners = (self.owner_of(found.lease) for found in self.of_caller(caller)[:_NAMES_LISTED])
        return ", ".join(quote(owner[1]) for owner in owners if owner)

    def wanted(self, pool: str) -> int:
        claims = self._claims[pool]
        while claims and claims[0] < time.monotonic() - _DEMAND_S:
            claims.popleft()
        return len(claims) + self.waiting[pool]

    def known(self, name: str) -> Found | None:
        """From the mirrors alone."""
        return _best([Found(region, lease) for region in self.regions if (lease := region.lease(name))])

    async def read(self, name: str) -> Found | None:
        return _best(await self._everywhere(name, self.regions))

    def draft(self, caller: str, session: str, pool: str, moves: int = 0, opened: float = 0) -> Lease:
        lasts = math.ceil(self._settings.session_idle * (1 + 1 / RENEWALS))
        name, owner = self.name_of(caller, session), self._store.seal([caller, session])
        return Lease(name, "", 0, self._hash(caller), owner, pool, "", moves, opened or time.time(), 0, lasts)

    async def settle(self, found: Found | None, draft: Lease | None, name: str, caller: str) -> LeasedPod:
        """The session's pod, claimed now if need be. Without a `draft`, no session is made."""
        began, ends = time.monotonic(), deadline.current().allow(self._settings.queue_wait)
        while True:
            try:
                if not found and not draft:
                    raise Vanished
                held = await self._try(found, draft)
                if not found or found.lease != held.lease:
                    self._claims[held.lease.pool].append(time.monotonic())
                    telemetry.QUEUE_SECONDS.observe(time.monotonic() - began)
                return held
            except Conflict:
                await asyncio.sleep(random.uniform(0, _JITTER_S))
                found = await self.read(name)
            except ApiUnavailable:
                await self._room.next(time.monotonic() + _JITTER_S)
                found = self.known(name)
            except _Full as full:
                if time.monotonic() >= ends or self.waiting.total() >= self._settings.queue_size:
                    raise self._refusal(caller, str(full)) from None
                lease = found.lease if found else draft
                with self._in_queue(lease.pool if lease and not full.args else ""):
                    await self._room.next(ends)
                found = self.known(name)

    async def _try(self, found: Found | None, draft: Lease | None) -> LeasedPod:
        if not found:
            assert draft
            if not draft.moves:
                self._check_quotas(draft)
            return await self._start(draft, None)
        region, lease = found
        if pod := region.pod_of(lease):
            return LeasedPod(region, lease, pod)
        if not region.is_up:
            return await self._start(dataclasses.replace(lease, moves=lease.moves + 1), found)
        pod = await region.read_pod(lease.pod)
        if pod and pod.lease == lease.uid and not pod.is_ending and not region.shuns(pod):
            return LeasedPod(region, lease, pod)
        if pod and pod.is_warm and pod.is_serving:
            return await self._finish(region, lease, pod)
        # A pod that another session won has never been this one's.
        was_ours = not pod or pod.lease == lease.uid
        return await self._start(dataclasses.replace(lease, moves=lease.moves + was_ours), found)

    async def _start(self, wanted: Lease, before: Found | None) -> LeasedPod:
        """A session stays in its cluster while that has room."""
        regions = sorted(self.regions, key=lambda region: not before or region is not before.region)
        picks = [(region, pod) for region in regions if (pod := region.pick(wanted.pool, self._reached_for))]
        if not picks:
            raise _Full
        region, pod = min(picks, key=lambda pick: pick[0].doubts(pick[1]))
        self._reached_for.add(pod.uid)
        try:
            if before and region is before.region:
                return await self._finish(region, await region.point(before.lease, pod, wanted.moves), pod)
            if left := region.lease(wanted.name):
                # From before the session moved away.
                await region.delete(left, unless_changed=True)
            moves = max(wanted.moves, before.lease.moves + 1) if before else wanted.moves
            lease = await region.create(dataclasses.replace(wanted, pod=pod.name, moves=moves))
            return await self._finish(region, lease, pod)
        finally:
            self._reached_for.discard(pod.uid)
            if pod.name in region.warm:
                self._room.notify()

    async def _finish(self, region: Region, lease: Lease, pod: Pod) -> LeasedPod:
        """Whoever sees a rival in another cluster gives way, so that at most one goes on."""
        rivals = await self._everywhere(lease.name, [other for other in self.regions if other is not region])
        try:
            if any(rival.lease.moves >= lease.moves and rival.region.is_up for rival in rivals):
                raise Conflict
            if not lease.moves:
                await region.await_in_order(lease)
                self._check_quotas(lease, region)
        except (Conflict, _Full):
            await region.delete(lease, unless_changed=True)
            raise Conflict from None
        held = LeasedPod(region, lease, await region.claim(pod, lease))
        for rival in rivals:
            await rival.region.delete(rival.lease)
        return held

    def _check_quotas(self, lease: Lease, home: Region | None = None) -> None:
        """In its own cluster, only the Leases that were made before it count, and every replica sees the same."""
        before: list[Lease] = []
        for region in self.regions:
            for other in region.sessions() if region.is_up else ():
                if other.name != lease.name:
                    before.append(other)
                elif region is home:
                    break
        most, most_own = self._settings.max_sessions, self._settings.caller_sessions
        if 0 < most_own <= sum(other.caller == lease.caller for other in before):
            raise _Full(f"you have the {most_own} sessions that one caller may (--caller-sessions)")
        if len(before) >= most:
            raise _Full(f"all {most} sessions are in use (--max-sessions)")

    async def _everywhere(self, name: str, regions: list[Region]) -> list[Found]:
        async def look(region: Region) -> Lease | None:
            with suppress(ApiUnavailable):
                if region.is_up:
                    return await region.read(name)
            return region.lease(name)

        leases = await asyncio.gather(*map(look, regions))
        return [Found(region, lease) for region, lease in zip(regions, leases, strict=True) if lease]

    @contextmanager
    def _in_queue(self, pool: str) -> Iterator[None]:
        """One that a quota holds back has no pool, since more pods would not help it."""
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
        own = self.names_of(caller)
        step = f", or end one of yours with {hints.CLOSE_ALL}: {own}." if own and limit else "."
        return TooManySessions(f"{limit or 'no warm pod is free'}. Retry in {seconds} s{step}", seconds)

    def _hash(self, *parts: str) -> str:
        """Keyed, so that those who may read Leases cannot guess at names."""
        return hmac.new(self._key, ascii((self._settings.release, *parts)).encode(), "sha256").hexdigest()[:40]


def _best(found: list[Found]) -> Found | None:
    """A cluster that was out of reach may still have the Lease of a session that has moved on."""
    return max(
        found,
        key=lambda each: (each.lease.moves, bool(each.region.pod_of(each.lease)), each.lease.opened),
        default=None,
    )
