"""A region: one of the Kubernetes clusters in which a gateway places sessions."""

import asyncio
import logging
import math
import random
import time
from collections.abc import Awaitable, Container
from contextlib import suppress
from typing import TypeVar

from tabyard.core.json_types import Json
from tabyard.core.settings import Settings
from tabyard.core.signal import Signal
from tabyard.interfaces.cluster.gateway import metrics
from tabyard.interfaces.cluster.gateway.kubernetes_api import (
    CALLER,
    INSTANCE,
    OWNER,
    POOL,
    STATE,
    WAS_PARKED,
    ApiObject,
    ApiUnavailable,
    Conflict,
    Informer,
    KubernetesApi,
    Lease,
    Pod,
    micro_time,
)

_T = TypeVar("_T")
_PING_INTERVAL_S = 1
# Kubernetes takes about this long to notice a dead node, whose pods look ready meanwhile.
_SUSPECT_S = 60
_LIFETIME_MARGIN_S = 60
# For every replica to notice that an outage is over, and to renew what it could not.
_CATCHING_UP_S = 15

logger = logging.getLogger(__name__)


class Region:
    """One cluster's pods and Leases as the gateway sees them, and the few writes that it makes there."""

    def __init__(self, name: str, api: KubernetesApi, settings: Settings, capacity_changed: Signal) -> None:
        """`capacity_changed` is notified when a waiting session may now get a pod."""
        self.name, self.api = name, api
        self.is_up = self.was_tried = False
        self.warm: dict[str, Pod] = {}
        self.proxies: dict[str, Pod] = {}
        # Leases that we gave up, by uid, until they are seen to be gone.
        self.deleted_leases: dict[str, Lease] = {}
        # Leases in use whose renewal failed, by uid.
        self.failed_renewals: dict[str, Lease] = {}
        self._may_expire_from = 0.0
        self._settings = settings
        self._capacity_changed = capacity_changed
        self._leases_changed = Signal()
        # Until when to avoid each node, by name, and each failed pod, by uid.
        self._suspect_nodes: dict[str, float] = {}
        self._failed_pods: dict[str, float] = {}
        namespace = f"namespaces/{settings.namespace}"
        selector = f"{INSTANCE}={settings.release}"
        self.pods = Informer(api, f"/api/v1/{namespace}/pods", selector, Pod.of, self._pod_changed)
        leases = f"/apis/coordination.k8s.io/v1/{namespace}/leases"
        self.leases = Informer(api, leases, f"{selector},{CALLER}", Lease.of, self._lease_changed)

    @property
    def may_expire(self) -> bool:
        """Whether Leases may be expired. Just after an outage, one that is in use can look as if it were not."""
        return self.is_up and time.monotonic() >= self._may_expire_from

    async def follow(self) -> None:
        """Keeps the informers current for ever, and notes whether the API server answers."""
        while True:
            try:
                for informer in (self.pods, self.leases):
                    await self._ping()
                    if not informer.version:
                        await informer.list()
                async with asyncio.TaskGroup() as group:
                    group.create_task(self.pods.follow())
                    group.create_task(self.leases.follow())
                    while True:
                        self._set_reachable(True)
                        await asyncio.sleep(_PING_INTERVAL_S)
                        await self._ping()
            except* ApiUnavailable as outages:
                self._set_reachable(False, str(outages.exceptions[0]))
            except* Exception as errors:  # noqa: BLE001 (or the informers would stand still, and seem current)
                self._set_reachable(False, repr(errors.exceptions[0])[:400])
            await asyncio.sleep(_PING_INTERVAL_S)

    def lease(self, name: str) -> Lease | None:
        lease = self.leases.get(name)
        return lease if lease and lease.uid not in self.deleted_leases else None

    def sessions(self) -> list[Lease]:
        return [lease for lease in self.leases.watched.values() if lease.uid not in self.deleted_leases]

    def pod_of(self, lease: Lease) -> Pod | None:
        pod = self.pods.get(lease.pod)
        return pod if pod and pod.lease == lease.uid and not pod.is_ending and not self.has_failed(pod) else None

    def has_failed(self, pod: Pod) -> bool:
        return self._failed_pods.get(pod.uid, 0) > time.monotonic()

    def pick(self, pool: str, excluded: Container[str]) -> Pod | None:
        """A warm pod of the pool, chosen at random so that replicas seldom try to claim the same one."""
        in_pool = [pod for pod in self.warm.values() if pod.pool == pool]
        usable = [pod for pod in in_pool if pod.uid not in excluded and not self.has_failed(pod)]
        usable = [pod for pod in usable if not self.is_on_suspect_node(pod)] or usable
        return random.choice(usable) if usable and self.is_up and self.proxies else None

    def is_on_suspect_node(self, pod: Pod) -> bool:
        return self._suspect_nodes.get(pod.node, 0) > time.monotonic()

    async def read(self, name: str) -> Lease | None:
        lease = await self._tracked(self.leases.ask("GET", name))
        if lease and lease.uid in self.deleted_leases:
            await self.delete(lease)
            return None
        return lease

    async def read_pod(self, name: str) -> Pod | None:
        return await self._tracked(self.pods.ask("GET", name))

    async def create(self, wanted: Lease) -> Lease:
        labels = {INSTANCE: self._settings.release, CALLER: wanted.caller, POOL: wanted.pool}
        annotations = {OWNER: wanted.owner}
        if wanted.was_parked:
            annotations[WAS_PARKED] = "true"
        spec: Json = {"holderIdentity": wanted.pod, "leaseTransitions": wanted.moves}
        spec |= {"acquireTime": micro_time(wanted.opened), "renewTime": micro_time(time.time())}
        if wanted.duration:
            spec["leaseDurationSeconds"] = wanted.duration
        meta = {"name": wanted.name, "labels": labels, "annotations": annotations}
        return await self._write(self.leases, "POST", wanted.name, {"metadata": meta, "spec": spec})

    async def repoint(self, lease: Lease, pod: Pod, moves: int) -> Lease:
        spec = {"holderIdentity": pod.name, "leaseTransitions": moves, "renewTime": micro_time(time.time())}
        patch = {"metadata": {"resourceVersion": str(lease.version)}, "spec": spec}
        return await self._write(self.leases, "PATCH", lease.name, patch)

    async def renew(self, lease: Lease) -> None:
        patch = {"metadata": {"uid": lease.uid}, "spec": {"renewTime": micro_time(time.time())}}
        self.failed_renewals.pop(lease.uid, None)
        try:
            with suppress(Conflict):
                await self.leases.ask("PATCH", lease.name, patch)
        except ApiUnavailable:
            if (current := self.lease(lease.name)) and current.uid == lease.uid:
                self.failed_renewals[lease.uid] = lease

    async def claim(self, pod: Pod, lease: Lease) -> Pod:
        """Takes the pod out of its Deployment and gives it to the Lease, in one patch. Of racing ones, one succeeds."""
        owner = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "name": lease.name, "uid": lease.uid}
        meta: Json = {"resourceVersion": str(pod.version), "ownerReferences": [owner | {"controller": True}]}
        meta |= {"labels": {STATE: "claimed"}}
        meta |= {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}
        patch: Json = {"metadata": meta}
        if lifetime := self._settings.session_lifetime:
            # It counts from the pod's start, and ends a pod even if no gateway is left to.
            seconds = math.ceil(lease.opened + lifetime + _LIFETIME_MARGIN_S - pod.started)
            patch["spec"] = {"activeDeadlineSeconds": seconds}
        return await self._write(self.pods, "PATCH", pod.name, patch)

    async def await_earlier_leases(self, lease: Lease) -> None:
        """Waits until the informer has every Lease that was made before this one."""
        ends = time.monotonic() + self.api.timeout
        if not await self._leases_changed.until(lambda: self.leases.version >= lease.version, ends):
            raise ApiUnavailable("its watch lags")

    async def delete(self, lease: Lease, unless_changed: bool = False) -> None:
        """Deletes the Lease, and so its pod. If the cluster is out of reach, the reaper tries again."""
        path = f"{self.leases.path}/{lease.name}"
        conditions = {"uid": lease.uid} | ({"resourceVersion": str(lease.version)} if unless_changed else {})
        if not unless_changed:
            self.deleted_leases[lease.uid] = lease
            self._capacity_changed.notify()
            with suppress(ApiUnavailable, Conflict):
                if self.is_up:
                    await self._tracked(self.api.ask("DELETE", path, {"preconditions": conditions}))
        elif not await self._tracked(self.api.ask("DELETE", path, {"preconditions": conditions})):
            raise Conflict
        else:
            self.deleted_leases[lease.uid] = lease
        # The watch may have reported its end already, and will not do so again.
        self._lease_changed(lease.name)

    async def discard(self, pod: Pod, was_silent: bool) -> None:
        """Deletes a claimed pod that has failed. If it did not answer at all, its node is avoided for a while."""
        now = time.monotonic()
        self._failed_pods = {uid: ends for uid, ends in self._failed_pods.items() if ends > now}
        self._failed_pods[pod.uid] = now + _SUSPECT_S
        if was_silent:
            self._suspect_nodes = {node: ends for node, ends in self._suspect_nodes.items() if ends > now}
            self._suspect_nodes[pod.node] = now + _SUSPECT_S
        with suppress(ApiUnavailable, Conflict):
            if self.is_up:
                body = {"preconditions": {"uid": pod.uid}}
                await self._tracked(self.api.ask("DELETE", f"{self.pods.path}/{pod.name}", body))

    async def _write(self, informer: Informer[ApiObject], method: str, name: str, body: Json) -> ApiObject:
        if not (written := await self._tracked(informer.ask(method, name, body))):
            raise Conflict
        return written

    async def _tracked(self, request: Awaitable[_T]) -> _T:
        """Awaits a request, and marks the cluster as down if it fails."""
        try:
            return await request
        except ApiUnavailable as outage:
            self._set_reachable(False, str(outage))
            raise

    async def _ping(self) -> None:
        await self.api.ask("GET", f"{self.leases.path}/pulse")

    def _set_reachable(self, is_up: bool, reason: str = "") -> None:
        if is_up != self.is_up or not self.was_tried:
            event = "a cluster answers" if is_up else "a cluster is out of reach"
            logger.log(logging.INFO if is_up else logging.ERROR, event, extra={"cluster": self.name, "reason": reason})
            self._may_expire_from = time.monotonic() + (_CATCHING_UP_S if self.was_tried else 0)
            self.is_up, self.was_tried = is_up, True
            metrics.CLUSTER_UP.labels(self.name).set(is_up)
            self._capacity_changed.notify()

    def _pod_changed(self, name: str) -> None:
        pod = self.pods.get(name)
        for index, belongs in ((self.warm, pod and pod.is_warm), (self.proxies, pod and pod.component == "proxy")):
            if pod and belongs and pod.is_serving:
                index[name] = pod
                self._capacity_changed.notify()
            else:
                index.pop(name, None)

    def _lease_changed(self, name: str) -> None:
        lease = self.leases.get(name)
        for uid in [
            uid for uid, old in self.deleted_leases.items() if old.name == name and (not lease or lease.uid != uid)
        ]:
            del self.deleted_leases[uid]
        self._leases_changed.notify()
        if not lease:
            self._capacity_changed.notify()
