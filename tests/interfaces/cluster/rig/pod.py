"""One pod's life on a test node."""

import http.client
import threading
import time
from contextlib import closing, suppress

from tests.interfaces.cluster.rig.api import ApiError, now
from tests.interfaces.cluster.rig.container import Container
from tests.interfaces.cluster.rig.control_plane import is_ready
from tests.interfaces.cluster.rig.pod_inputs import PodInputs, expand
from tests.interfaces.cluster.rig.programs import ROOT
from tests.interfaces.cluster.rig.seccomp import compile_profile

_TICK_S = 0.1
_PROBE_WHEN_READY_S = 0.5


class Pod(threading.Thread):
    def __init__(self, node, pod, address):
        super().__init__(name=pod["metadata"]["name"], daemon=True)
        self.folder = node.folder / self.name
        self.folder.mkdir(parents=True, exist_ok=True)
        self.container = None
        self._node = node
        self._api = node.plane.api
        self._pod = pod
        self._spec = pod["spec"]["containers"][0]
        self._path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{self.name}"
        self.address = address
        self._changed = threading.Event()
        self._is_gone = False
        self._began, self._start_time = time.monotonic(), now()
        self._state, self._last_state = {"waiting": {"reason": "ContainerCreating"}}, {}
        self._starts = self._start_at = self._probe_at = self._failed_probes = 0
        self._is_ready = False
        self._reported = None

    def update(self, pod):
        self._pod = pod
        # The node controller marks pods unready when heartbeats lapse, and only their kubelet undoes that.
        if self._is_ready and not is_ready(pod):
            self._reported = None
        self._changed.set()

    def forget(self):
        """Kills it, with no word to the API server."""
        self._is_gone = True
        self._changed.set()
        if container := self.container:
            container.kill()

    def run(self):
        try:
            if self._pod["status"]["phase"] not in ("Failed", "Succeeded"):
                self._repeat(self._keep_running)
                self._shut_down()
            self._repeat(self._remove)
        finally:
            if self.container:
                self.container.kill()
                self.container.wait()

    def _repeat(self, step):
        """Until `step` returns true. An outage of the API server only delays it."""
        while not self._is_gone:
            with suppress(ApiError):
                if not self._node.is_lost and step():
                    return
            self._changed.wait(_TICK_S)
            self._changed.clear()

    def _is_deleted(self):
        return "deletionTimestamp" in self._pod["metadata"]

    def _is_overdue(self):
        return time.monotonic() - self._began > self._pod["spec"].get("activeDeadlineSeconds", float("inf"))

    def _keep_running(self):
        if self._is_deleted() or self._is_overdue():
            return True
        if not self.container:
            if time.monotonic() >= self._start_at:
                self._start()
        elif (code := self._note_exit()) is None:
            self._probe()
        elif (policy := self._pod["spec"]["restartPolicy"]) == "Never" or (policy == "OnFailure" and code == 0):
            return True
        self._report("Running" if self._starts else "Pending")
        return False

    def _start(self):
        plane, spec = self._node.plane, self._pod["spec"]
        security = spec.get("securityContext", {}) | self._spec.get("securityContext", {})
        profile = security.get("seccompProfile", {}).get("localhostProfile")
        inputs = PodInputs(self._api, self._pod, self.address)
        try:
            variables, mounts = inputs.variables(), inputs.mounts(self.folder / "volumes")
            seccomp = profile and compile_profile(ROOT / "deploy/seccomp" / profile)
        except (ApiError, KeyError, FileNotFoundError) as error:
            self._state = {"waiting": {"reason": "CreateContainerConfigError", "message": repr(error)}}
            self._start_at = time.monotonic() + 0.5
            return
        service = {"KUBERNETES_SERVICE_HOST": plane.address, "KUBERNETES_SERVICE_PORT": str(plane.port)}
        with self._node.starting:
            if self._node.is_lost:
                return
            self.container = Container(
                [expand(word, variables) for word in self._spec["command"] + self._spec.get("args", [])],
                variables=self._node.env | service | variables,
                mounts=mounts,
                visible=self._node.visible,
                user=security.get("runAsUser", 65534),
                seccomp=seccomp,
                hostname=self.name,
                logs=self.folder,
            )
        if "terminated" in self._state:
            self._last_state = self._state
        self._state = {"running": {"startedAt": now()}}
        self._starts += 1

    def _note_exit(self):
        if (code := self.container.exit_code()) is not None:
            ending = {"exitCode": code, "reason": "Error" if code else "Completed", "finishedAt": now()}
            self._state = {"terminated": self._state["running"] | ending}
            self.container, self._is_ready = None, False
            # The first restart is at once, as a kubelet's is. Its back-off is far longer.
            self._start_at = time.monotonic() + min(self._starts - 1, 10)
        return code

    def _probe(self):
        if not (probe := self._spec.get("readinessProbe")):
            self._is_ready = True
        elif time.monotonic() >= self._probe_at:
            self._failed_probes = 0 if self._answers(probe) else self._failed_probes + 1
            self._is_ready = self._failed_probes < (probe["failureThreshold"] if self._is_ready else 1)
            self._probe_at = time.monotonic() + _PROBE_WHEN_READY_S * self._is_ready

    def _answers(self, probe):
        target = probe["httpGet"]
        named = {port.get("name"): port["containerPort"] for port in self._spec.get("ports", [])}
        port = named.get(target["port"], target["port"])
        try:
            with closing(http.client.HTTPConnection(self.address, port, timeout=probe["timeoutSeconds"])) as link:
                link.request("GET", target["path"])
                reply = link.getresponse()
                reply.read()
                return 200 <= reply.status < 400
        except (OSError, http.client.HTTPException):
            return False

    def _shut_down(self):
        began, is_told = time.monotonic(), False
        why = {"reason": "DeadlineExceeded"} if self._is_overdue() else {}

        def stop():
            nonlocal is_told
            if not self.container or self._note_exit() is not None:
                return True
            is_told = is_told or self.container.terminate()
            usual = self._pod["spec"]["terminationGracePeriodSeconds"]
            if time.monotonic() - began > self._pod["metadata"].get("deletionGracePeriodSeconds", usual):
                self.container.kill()
            return False

        self._repeat(stop)
        has_failed = why or self._state.get("terminated", {}).get("exitCode") != 0
        self._repeat(lambda: self._report("Failed" if has_failed else "Succeeded", **why))

    def _remove(self):
        if self._is_deleted():
            self._api.delete(self._path, gracePeriodSeconds=0, preconditions={"uid": self._pod["metadata"]["uid"]})
            return True
        return False

    def _report(self, phase, **more):
        container = {
            "name": self._spec["name"],
            "image": self._spec["image"],
            "imageID": "",
            "ready": self._is_ready,
            "started": "running" in self._state,
            "restartCount": max(self._starts - 1, 0),
            "state": self._state,
            "lastState": self._last_state,
        }
        status = {"phase": phase, "containerStatuses": [container], **more}
        if status != self._reported and not self._node.is_lost:
            conditions = [
                {"type": kind, "status": str(self._is_ready), "lastTransitionTime": now()}
                for kind in ("Ready", "ContainersReady")
            ]
            place = {"podIP": self.address, "podIPs": [{"ip": self.address}], "startTime": self._start_time}
            body = {"status": status | place | {"conditions": conditions}}
            self._api.patch(f"{self._path}/status", body, "strategic-merge")
            self._reported = status
        return True
