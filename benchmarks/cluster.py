"""sh tests/interfaces/cluster/rig/isolated.sh python -m benchmarks.cluster: what a gateway and its pods cost."""

import itertools
import json
import re
import statistics
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from tests.interfaces.cluster.release import SYSTEM, WARM, WORKERS, Release, at_once, call, own_gateway, values
from tests.interfaces.cluster.rig import ControlPlane, Node, ObjectStorage, together, wait_for
from tests.interfaces.cluster.rig.api import now
from tests.support.http_server import listening
from tests.support.site import Site

_CLAIMS, _CALLS, _CROWD = 15, 150, 10_000
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/tabyard/leases"
_PAGE = "<h1>Counter</h1><button onclick='this.nextSibling.textContent++'>More</button><p>0</p>"
_PAGE += "<button onclick='this.nextSibling.textContent = ++localStorage.n'>Store</button><p>0</p>"
_PAGE += "<script>localStorage.n = 0</script>"


def _ms(work):
    began = time.perf_counter()
    reply = work()
    assert not re.match(r"[a-z_]+: ", reply), reply
    return (time.perf_counter() - began) * 1000


def _cpu(processes):
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def _mib(processes):
    return sum(process.memory_full_info().pss for process in processes) / 2**20


def _await_calm():
    """A pod that is starting would take one of the two cores."""
    wait_for(lambda: psutil.cpu_percent(0.3) < 25, "the machine to be idle")


def _writes(plane):
    found = Counter()
    for line in plane.kubectl("get", "--raw", "/metrics").splitlines():
        labels = dict(re.findall(r'(\w+)="([^"]*)"', line))
        is_write = labels.get("verb") in ("POST", "PATCH", "PUT", "DELETE")
        if line.startswith("apiserver_request_total") and is_write and labels["resource"] != "nodes":
            found[labels["resource"]] += int(line.split()[-1])
    return found


def _claims(release, gateway, url):
    def logged():
        lines = release.node_of(gateway.pod).logs(gateway.pod, "stderr").splitlines()
        return [json.loads(line)["ms"] for line in lines if "pod claimed" in line]

    before, opened = len(logged()), []
    for _ in range(_CLAIMS):
        release.await_warm()
        _await_calm()
        opened.append(_ms(lambda: call(gateway, "open_page", url=url)))
        call(gateway, "close_page")
    claims = logged()[before:]
    return (
        f"{statistics.median(claims)} ms (most {max(claims)}); with its first page {statistics.median(opened):.0f} ms"
    )


def _calls(release, gateway, alone, url):
    for server in (gateway, alone):
        call(server, "open_page", url=url)
    release.await_warm()
    _await_calm()
    processes = release.node_of(gateway.pod).processes(gateway.pod)
    calls = {"snapshot": ("snapshot", {}), "click": ("click", {"selector": "More"})}
    calls["click that changes the checkpoint"] = "click", {"selector": "Store"}
    for name, (tool, given) in calls.items():
        cpu = _cpu(processes)
        pairs = [[_ms(lambda: call(each, tool, **given)) for each in (alone, gateway)] for _ in range(_CALLS)]  # noqa: B023
        one, through = (statistics.median(times) for times in zip(*pairs, strict=True))
        cpu = (_cpu(processes) - cpu) / _CALLS * 1000
        print(
            f"{name}: {one:.1f} ms alone, {through:.1f} ms through the gateway ({through - one:+.1f}), CPU {cpu:.1f} ms"
        )
    (pod,) = release.claimed()
    print(f"A claimed pod with a small page: {_mib(release.node_of(pod).processes(pod)):.0f} MiB")
    call(gateway, "close_page")


def _crowd(release, gateway, url):
    """Leases with no pods: the pods would not fit on one machine."""
    labels = {"app.kubernetes.io/instance": "tabyard", "tabyard.dev/caller": "crowd"}

    def add(start):
        for number in range(start, _CROWD, 8):
            spec = {"holderIdentity": "none", "renewTime": now().replace("Z", ".000000Z")}
            release.plane.api.post(_LEASES, {"metadata": {"name": f"crowd-{number}", "labels": labels}, "spec": spec})

    processes, began = release.node_of(gateway.pod).processes(gateway.pod), time.monotonic()
    memory = _mib(processes)
    at_once(add, range(8))
    print(f"The API server took {_CROWD / (time.monotonic() - began):.0f} Leases a second")
    wait_for(lambda: gateway.scraped("sessions") == _CROWD, "the gateway to see them")
    print(f"The gateway: {memory:.0f} MiB, and {_mib(processes):.0f} MiB with {_CROWD:,} Leases")
    print(f"A claim among them: {_claims(release, gateway, url)}")


def _failover(release, second, folder, url):
    """From the moment of the outage until a new session's page is shown."""
    first, numbers = release.plane, itertools.count()
    flags = ["--cluster-patience", "3", "--max-sessions", 2 * _CROWD]
    with own_gateway(folder, [first, second.plane], release.secret, *flags) as gateway:
        for name, fail in (("silent", first.freeze), ("killed", first.kill)):
            second.await_warm()
            wait_for(lambda: gateway.metric('cluster_up{cluster="c1"}'), "the first cluster")
            _await_calm()
            fail()
            taken = _ms(lambda: call(gateway, "open_page", url=url, session=f"s{next(numbers)}"))
            assert gateway.logged("pod claimed")[-1]["cluster"] == "c2"
            print(f"With the first API server {name}, a new session opened in the second after {taken / 1000:.2f} s")
            with suppress(ProcessLookupError, KeyError):
                first.thaw()


def main():
    with (
        tempfile.TemporaryDirectory() as name,
        together(ControlPlane((folder := Path(name)) / "1", node_grace=40), ObjectStorage(folder / "s3")) as (
            plane,
            s3,
        ),
        Node(plane, "system", SYSTEM) as system,
        Node(plane, "workers", WORKERS) as workers,
        Site() as site,
    ):
        plane.create_secret("s3", s3.env)
        own = {"envFrom": [{"secretRef": {"name": "s3"}}], "replicas": 2}
        given = values(store={"url": s3.url}, gateway=own, settings={"max_sessions": 2 * _CROWD})
        release, url = Release(plane, [system, workers], given, folder), site.page(_PAGE)
        gateway = release.replicas()[0]
        release.await_warm()
        before = _writes(plane)
        print(f"A claim: {_claims(release, gateway, url)}")
        release.await_warm()
        release.await_nothing_left()
        each = {kind: round(count / _CLAIMS, 1) for kind, count in (_writes(plane) - before).items()}
        print(f"API writes for each session: {each}")
        warm = workers.processes(plane.ready_pods(WARM)[0])
        print(f"A warm pod: {_mib(warm):.0f} MiB, after {_cpu(warm):.1f} s of CPU")
        flags = ["--allow-hosts", "127.0.0.1", "--rate-limit", "0", "--sandbox", "chromium"]
        with listening(folder, *flags) as alone:
            _calls(release, gateway, alone, url)
        _crowd(release, gateway, url)
        with ControlPlane(folder / "2", 2) as other, Node(other, "far", WORKERS) as far:
            other.create_secret("tabyard", release.secret)
            given = values(existingSecret="tabyard", gateway={"enabled": False}, proxy={"nodeSelector": WORKERS})
            _failover(release, Release(other, [far], given, folder), folder / "gateway", url)


if __name__ == "__main__":
    main()
