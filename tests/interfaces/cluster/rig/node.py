"""A test kubelet. It enforces no resource limits, NetworkPolicy, liveness probes, hooks or RuntimeDefault seccomp."""

import itertools
import os
import threading
from contextlib import suppress
from pathlib import Path

from tests.interfaces.cluster.rig.api import ApiError, now
from tests.interfaces.cluster.rig.pod import Pod
from tests.interfaces.cluster.rig.waiting import wait_for


class Node:
    """`env` goes to every container, as an image's would. `visible` names paths under /tmp that pods may read.

    Methods take a pod as its JSON or its name.
    """

    def __init__(self, plane, name, labels=None, *, cpu="64", memory="256Gi", pods=110, env=None, visible=()):
        self.plane = plane
        self.name = name
        self.folder = plane.folder / "nodes" / name
        self.env = dict(env or {})
        self.visible = list(visible)
        if browser := os.environ.get("TABYARD_BROWSER"):
            self.env.setdefault("TABYARD_BROWSER", browser)
            self.visible.append(Path(browser).resolve().parent)
        self.is_lost = False
        self.starting = threading.Lock()
        self._labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", **(labels or {})}
        self._capacity = {"cpu": str(cpu), "memory": memory, "pods": str(pods)}
        self._path = f"/api/v1/nodes/{name}"
        self._network = f"127.{plane.number}.{next(plane.node_numbers)}"
        self._hosts = itertools.cycle(range(1, 255))
        self._pods = {}
        self._silent = threading.Event()

    def __enter__(self):
        self.plane.api.post("/api/v1/nodes", {"metadata": {"name": self.name, "labels": self._labels}})
        for work in (self._beat, self._watch):
            threading.Thread(target=self._repeat, args=[work], daemon=True).start()
        try:
            wait_for(lambda: not self.plane.get(self._path)["spec"].get("taints"), f"the node {self.name} to be ready")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._go_silent()
        for pod in self._pods.values():
            pod.forget()
        for pod in self._pods.values():
            pod.join(30)
        # Or its pods would go on looking ready to the next test.
        with suppress(ApiError):
            self.plane.api.delete(self._path)
            for pod in self.plane.get("/api/v1/pods", fieldSelector=f"spec.nodeName={self.name}")["items"]:
                path = "/api/v1/namespaces/{namespace}/pods/{name}".format_map(pod["metadata"])
                with suppress(ApiError):
                    self.plane.api.delete(path, gracePeriodSeconds=0)

    def logs(self, pod, stream=None):
        """Its "stdout", its "stderr", or both, over all restarts, also once it is deleted."""
        files = [self._find(pod).folder / name for name in ([stream] if stream else ["stdout", "stderr"])]
        return "".join(file.read_text(errors="replace") for file in files if file.exists())

    def volume(self, pod, name):
        return self._find(pod).folder / "volumes" / name

    def processes(self, pod):
        container = self._find(pod).container
        return container.processes() if container else []

    def kill_container(self, pod):
        self._find(pod).container.kill()

    def lose(self):
        """For good: heartbeats stop and processes freeze, so connections hang and are not refused."""
        self._go_silent()
        for pod in self._pods.values():
            if container := pod.container:
                container.freeze()

    def _go_silent(self):
        with self.starting:
            self.is_lost = True
        self._silent.set()

    def _find(self, pod):
        name = pod if isinstance(pod, str) else pod["metadata"]["name"]
        return {each.name: each for each in list(self._pods.values())}[name]

    def _repeat(self, work):
        while not self.is_lost:
            try:
                work()
            except ApiError:
                self._silent.wait(0.5)

    def _beat(self):
        ready = {"type": "Ready", "status": "True", "reason": "KubeletReady", "lastHeartbeatTime": now()}
        status = {"capacity": self._capacity, "allocatable": self._capacity, "conditions": [ready]}
        self.plane.api.patch(f"{self._path}/status", {"status": status})
        self._silent.wait(1)

    def _watch(self):
        own = {"fieldSelector": f"spec.nodeName={self.name}"}
        listing = self.plane.get("/api/v1/pods", **own)
        for uid in self._pods.keys() - {pod["metadata"]["uid"] for pod in listing["items"]}:
            self._note("DELETED", {"metadata": {"uid": uid}})
        for pod in listing["items"]:
            self._note("MODIFIED", pod)
        version = listing["metadata"]["resourceVersion"]
        for kind, pod in self.plane.api.watch("/api/v1/pods", resourceVersion=version, **own):
            self._note(kind, pod)

    def _note(self, kind, pod):
        uid = pod["metadata"]["uid"]
        with self.starting:
            if self.is_lost:
                return
            if kind == "DELETED":
                if uid in self._pods:
                    self._pods[uid].forget()
            elif uid in self._pods:
                self._pods[uid].update(pod)
            else:
                self._pods[uid] = Pod(self, pod, self._free_address())
                self._pods[uid].start()

    def _free_address(self):
        taken = {pod.address for pod in self._pods.values() if pod.is_alive()}
        return next(address for host in self._hosts if (address := f"{self._network}.{host}") not in taken)
