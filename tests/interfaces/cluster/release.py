"""An installed release, and the clients that call its gateways."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx2

from tests.interfaces.cluster.rig import wait_for
from tests.support.agent import TABYARD, clean_environment
from tests.support.http_server import Server, result_of, stop

GATEWAYS, PROXIES = (f"app.kubernetes.io/component={name}" for name in ("gateway", "proxy"))
WARM, CLAIMED = (f"tabyard.dev/state={name}" for name in ("warm", "claimed"))
SYSTEM, WORKERS = {"role": "system"}, {"role": "workers"}
# The whole cluster shares a few cores, so a pod that is only slow must not pass for a dead one.
PATIENCE_S = 6


def values(**changes):
    """One proxy and two warm pods. Each change is merged into the table of its name."""
    given = {
        "settings": {"allow_hosts": ["127.0.0.1", "*.localhost"], "rate_limit": 0, "max_sessions": 100},
        "gateway": {"nodeSelector": SYSTEM, "settings": {"cluster_patience": PATIENCE_S, "queue_wait": 90}},
        "proxy": {"replicas": 1, "nodeSelector": SYSTEM},
        "pools": {"chromium": {"warm": 2, "nodeSelector": WORKERS}},
    }
    return merged(given, changes)


def merged(table, changes):
    def both(name, value):
        return merged(table[name], value) if isinstance(value, dict) and name in table else value

    return table | {name: both(name, value) for name, value in changes.items()}


def name_of(thing):
    return thing["metadata"]["name"]


def living(pods):
    return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]


def at_once(work, items):
    with ThreadPoolExecutor(len(items)) as threads:
        return list(threads.map(work, items))


class Replica(Server):
    """A gateway in a pod."""

    def __init__(self, pod, token, home):
        self.pod, self.token, self.home = pod, token, home
        self.address = pod["status"]["podIP"]
        self.origin = f"http://{self.address}:8765"
        self.http = httpx2.Client(base_url=self.origin, trust_env=False, timeout=120)

    def answers(self):
        with suppress(httpx2.TransportError):
            return self.http.get("/readyz").is_success

    def scraped(self, series):
        text = self.http.get(f"http://{self.address}:9090/metrics").text
        return float(found[1]) if (found := re.search(rf"^tabyard_{re.escape(series)} (\S+)", text, re.M)) else 0


def call(gateway, tool, **arguments):
    """The reply's text, an error's too. It takes one request, and no client library."""
    return result_of(gateway.post("tools/call", {"name": tool, "arguments": arguments}))["content"][0]["text"]


class Release:
    def __init__(self, plane, nodes, given, home):
        self.plane, self.nodes, self.values, self.home = plane, {node.name: node for node in nodes}, given, home
        plane.install(given)
        self.secret = plane.secret()

    def replicas(self):
        found = [Replica(pod, self.secret["token"], self.home) for pod in self.plane.ready_pods(GATEWAYS, 2)]
        wait_for(lambda: all(replica.answers() for replica in found), "both replicas")
        return found

    def await_warm(self, count=2):
        self.plane.ready_pods(PROXIES)
        return self.plane.ready_pods(f"{WARM},tabyard.dev/pool=chromium", count)

    def claimed(self):
        return living(self.plane.pods(CLAIMED))

    def node_of(self, pod):
        return self.nodes[pod["spec"]["nodeName"]]

    def audited(self):
        pods = self.plane.pods(GATEWAYS)
        return [json.loads(line) for pod in pods for line in self.node_of(pod).logs(pod, "stdout").splitlines()]

    def await_nothing_left(self):
        def lingering():
            return [pod for pod in self.plane.pods(CLAIMED) if not self.node_of(pod).is_lost]

        wait_for(lambda: not self.plane.leases() and not lingering(), "every Lease and claimed pod to go")

    def end_sessions(self):
        self.plane.api.delete("/apis/coordination.k8s.io/v1/namespaces/tabyard/leases")
        self.await_nothing_left()


@contextmanager
def own_gateway(home, planes, secret, *flags, **variables):
    """A gateway outside the clusters, with settings of its own. It has the chart's ServiceAccount in each."""
    home.mkdir(exist_ok=True)
    configs = [plane.kubeconfig_for_gateway(f"c{plane.number}") for plane in planes]
    lists = {key: [each for config in configs for each in config[key]] for key in ("contexts", "clusters", "users")}
    (home / "kubeconfig").write_text(json.dumps(configs[0] | lists))
    for name in ("gateway.crt", "gateway.key", "worker.crt"):
        (home / name).write_text(secret[name])
    keys = {f"TABYARD_{name.upper().replace('-', '_')}": secret[name] for name in ("token", "store-key", "proxy-key")}
    defaults = {"KUBECONFIG": str(home / "kubeconfig"), "TABYARD_STORE": (home / "store").as_uri()}
    defaults |= {"TABYARD_CLUSTER_PATIENCE": str(PATIENCE_S), "TABYARD_RATE_LIMIT": "0"}
    clusters = ",".join(config["current-context"] for config in configs)
    command = [TABYARD, "gateway", "--port", "0", "--clusters", clusters, "--link-certs", home, *flags]
    with (home / "server.log").open("w") as log:
        environment = clean_environment(home, **keys | defaults | variables)
        process = subprocess.Popen(list(map(str, command)), env=environment, stdin=subprocess.DEVNULL, stderr=log)
    try:
        server = Server(process, home, secret["token"])
        with server.http:
            yield server
    finally:
        stop(process)
    assert "Traceback" not in (said := server.log.read_text()), said[said.find("Traceback") - 300 :][:5000]
