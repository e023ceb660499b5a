"""One cluster as a gateway sees it, and the few writes that it makes there."""

import asyncio
import logging
import math
import random
import time
from collections.abc import Awaitable, Container
from contextlib import suppress
from typing import TypeVar

from tabyard.browser.cdp.connection import Json
from tabyard.core.settings import Settings
from tabyard.core.signal import Signal
from tabyard.interfaces.cluster.gateway import kubernetes_api, metrics
from tabyard.interfaces.cluster.gateway.kubernetes_api import (
    ApiUnavailable,
    Conflict,
    Informer,
    KubernetesApi,
    Lease,
    Pod,
)

_T = TypeVar("_T")
_PULSE_S = 1
# Kubernetes takes about this long to notice a dead node, whose pods look ready meanwhile.
_SUSPECT_S = 60
_SPARE_LIFE_S = 60
# For every replica to notice that an outage is over, and to renew what it could not.
_CATCHING_UP_S = 15

logger = logging.getLogger(__name__)


class Region:
    def __init__(self, name: str, api: KubernetesApi, settings: Settings, room: Signal) -> None:
        """`room` is told when a waiting session may have better luck."""
        self.name, self.api = name, api
        self.is_up = self.was_tried = False
        self.warm: dict[str, Pod] = {}
        self.proxies: dict[str, Pod] = {}
        # Leases that we gave up, by uid, until they are seen to be gone.
        self.given_up: dict[str, Lease] = {}
        # Leases in use whose renewal failed, by uid.
        self.unrenewed: dict[str, Lease] = {}
        self._steady_from = 0.0
        self._settings, self._room, self._heard = settings, room, Signal()
        self._suspects: dict[str, float] = {}
        self._shunned: dict[str, float] = {}
        place, ours = f"namespaces/{settings.namespace}", f"{kubernetes_api.INSTANCE}={settings.release}"
        self.pods = Informer(api, f"/api/v1/{place}/pods", ours, Pod.of, self._pod_changed)
        leases = f"/apis/coordination.k8s.io/v1/{place}/leases"
        self.leases = Informer(api, leases, f"{ours},{kubernetes_api.CALLER}", Lease.of, self._lease_changed)

    @property
    def may_expire(self) -> bool:
        """Just after an outage, a Lease that is in use can look as if it were not."""
        return self.is_up and time.monotonic() >= self._steady_from

    async def follow(self) -> None:
        while True:
            try:
                for mirror in (self.pods, self.leases):
                    await self._pulse()
                    if not mirror.version:
                        await mirror.list()
                async with asyncio.TaskGroup() as group:
                    group.create_task(self.pods.follow())
                    group.create_task(self.leases.follow())
                    while True:
                        self._set_up(True)
                        await asyncio.sleep(_PULSE_S)
                        await self._pulse()
            except* ApiUnavailable as outages:
                self._set_up(False, str(outages.exceptions[0]))
            except* Exception as errors:  # noqa: BLE001 (or the mirrors would stand still, and pass for current)
                self._set_up(False, repr(errors.exceptions[0])[:400])
            await asyncio.sleep(_PULSE_S)

    def lease(self, name: str) -> Lease | None:
        lease = self.leases.get(name)
        return lease if lease and lease.uid not in self.given_up else None

    def sessions(self) -> list[Lease]:
        return [lease for lease in self.leases.watched.values() if lease.uid not in self.given_up]

    def pod_of(self, lease: Lease) -> Pod | None:
        pod = self.pods.get(lease.pod)
        return pod if pod and pod.lease == lease.uid and not pod.is_ending and not self.shuns(pod) else None

    def shuns(self, pod: Pod) -> bool:
        return self._shunned.get(pod.uid, 0) > time.monotonic()

    def pick(self, pool: str, but: Container[str]) -> Pod | None:
        """At random, so that replicas seldom reach for the same one."""
        usable = [pod for pod in self.warm.values() if pod.pool == pool and pod.uid not in but and not self.shuns(pod)]
        usable = [pod for pod in usable if not self.doubts(pod)] or usable
        return random.choice(usable) if usable and self.is_up and self.proxies else None

    def doubts(self, pod: Pod) -> bool:
        return self._suspects.get(pod.node, 0) > time.monotonic()

    async def read(self, name: str) -> Lease | None:
        lease = await self._noting(self.leases.ask("GET", name))
        if lease and lease.uid in self.given_up:
            await self.delete(lease)
            return None
        return lease

    async def read_pod(self, name: str) -> Pod | None:
        return await self._noting(self.pods.ask("GET", name))

    async def create(self, wanted: Lease) -> Lease:
        labels = {
            kubernetes_api.INSTANCE: self._settings.release,
            kubernetes_api.CALLER: wanted.caller,
            kubernetes_api.POOL: wanted.pool,
        }
        spec: Json = {"holderIdentity": wanted.pod, "leaseTransitions": wanted.moves}
        spec |= {
            "acquireTime": kubernetes_api.micro_time(wanted.opened),
            "renewTime": kubernetes_api.micro_time(time.time()),
        }
        spec |= {"leaseDurationSeconds": wanted.lasts} if wanted.lasts else {}
        annotations = {kubernetes_api.OWNER: wanted.owner} | (
            {kubernetes_api.WAS_PARKED: "true"} if wanted.was_parked else {}
        )
        meta = {"name": wanted.name, "labels": labels, "annotations": annotations}
        return await self._write(self.leases, "POST", wanted.name, {"metadata": meta, "spec": spec})

    async def point(self, lease: Lease, pod: Pod, moves: int) -> Lease:
        spec = {
            "holderIdentity": pod.name,
            "leaseTransitions": moves,
            "renewTime": kubernetes_api.micro_time(time.time()),
        }
        patch = {"metadata": {"resourceVersion": str(lease.version)}, "spec": spec}
        return await self._write(self.leases, "PATCH", lease.name, patch)

    async def renew(self, lease: Lease) -> None:
        patch = {"metadata": {"uid": lease.uid}, "spec": {"renewTime": kubernetes_api.micro_time(time.time())}}
        self.unrenewed.pop(lease.uid, None)
        try:
            with suppress(Conflict):
                await self.leases.ask("PATCH", lease.name, patch)
        except ApiUnavailable:
            if (present := self.lease(lease.name)) and present.uid == lease.uid:
                self.unrenewed[lease.uid] = lease

    async def claim(self, pod: Pod, lease: Lease) -> Pod:
        """One patch takes the pod out of its Deployment and gives it to the Lease. Of racing ones, one succeeds."""
        owner = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "name": lease.name, "uid": lease.uid}
        meta: Json = {"resourceVersion": str(pod.version), "ownerReferences": [owner | {"controller": True}]}
        meta |= {"labels": {kubernetes_api.STATE: "claimed"}}
        meta |= {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}
        patch: Json = {"metadata": meta}
        if lifetime := self._settings.session_lifetime:
            # It counts from the pod's start, and ends a pod even if no gateway is left to.
            patch["spec"] = {"activeDeadlineSeconds": math.ceil(lease.opened + lifetime + _SPARE_LIFE_S - pod.started)}
        return await self._write(self.pods, "PATCH", pod.name, patch)

    async def await_in_order(self, lease: Lease) -> None:
        """After this, the mirror has every Lease that was made before this one."""
        if not await self._heard.until(
            lambda: self.leases.version >= lease.version, time.monotonic() + self.api.patience
        ):
            raise ApiUnavailable("its watch lags")

    async def delete(self, lease: Lease, unless_changed: bool = False) -> None:
        """Its pod goes with it. If the cluster is out of reach, the reaper tries again."""
        conditions = {"uid": lease.uid} | ({"resourceVersion": str(lease.version)} if unless_changed else {})
        if not unless_changed:
            self.given_up[lease.uid] = lease
            self._room.notify()
            with suppress(ApiUnavailable, Conflict):
                if self.is_up:
                    await self._noting(self.api.ask("DELETE", self._path(lease), {"preconditions": conditions}))
        elif not await self._noting(self.api.ask("DELETE", self._path(lease), {"preconditions": conditions})):
            raise Conflict
        else:
            self.given_up[lease.uid] = lease
        # The watch may have told of its end already, and will not do so again.
        self._lease_changed(lease.name)

    async def discard(self, pod: Pod, was_silent: bool) -> None:
        """For a claimed pod that has failed."""
        now = time.monotonic()
        self._shunned = {uid: ends for uid, ends in self._shunned.items() if ends > now} | {pod.uid: now + _SUSPECT_S}
        if was_silent:
            self._suspects = {node: ends for node, ends in self._suspects.items() if ends > now}
            self._suspects[pod.node] = now + _SUSPECT_S
        with suppress(ApiUnavailable, Conflict):
            if self.is_up:
                body = {"preconditions": {"uid": pod.uid}}
                await self._noting(self.api.ask("DELETE", f"{self.pods.path}/{pod.name}", body))

    def _path(self, lease: Lease) -> str:
        return f"{self.leases.path}/{lease.name}"

    async def _write(
        self, mirror: "Informer[kubernetes_api._O]", method: str, name: str, body: Json
    ) -> "kubernetes_api._O":
        if not (written := await self._noting(mirror.ask(method, name, body))):
            raise Conflict
        return written

    async def _noting(self, request: Awaitable[_T]) -> _T:
        try:
            return await request
        except ApiUnavailable as outage:
            self._set_up(False, str(outage))
            raise

    async def _pulse(self) -> None:
        await self.api.ask("GET", f"{self.leases.path}/pulse")

    def _set_up(self, is_up: bool, reason: str = "") -> None:
        if is_up != self.is_up or not self.was_tried:
            event = "a cluster answers" if is_up else "a cluster is out of reach"
            logger.log(logging.INFO if is_up else logging.ERROR, event, extra={"cluster": self.name, "reason": reason})
            self._steady_from = time.monotonic() + _CATCHING_UP_S * self.was_tried
            self.is_up, self.was_tried = is_up, True
            metrics.CLUSTER_UP.labels(self.name).set(is_up)
            self._room.notify()

    def _pod_changed(self, name: str) -> None:
        pod = self.pods.get(name)
        for index, belongs in ((self.warm, pod and pod.is_warm), (self.proxies, pod and pod.component == "proxy")):
            if pod and belongs and pod.is_serving:
                index[name] = pod
                self._room.notify()
            else:
                index.pop(name, None)

    def _lease_changed(self, name: str) -> None:
        lease = self.leases.get(name)
        for uid in [uid for uid, old in self.given_up.items() if old.name == name and (not lease or lease.uid != uid)]:
            del self.given_up[uid]
        self._heard.notify()
        if not lease:
            self._room.notify()
