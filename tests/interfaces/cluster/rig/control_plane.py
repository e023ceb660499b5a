"""A real etcd, API server, scheduler and controller manager."""

import base64
import itertools
import json
import secrets
import signal
from pathlib import Path

from tests.interfaces.cluster.rig import keys
from tests.interfaces.cluster.rig.api import Api
from tests.interfaces.cluster.rig.programs import ROOT, Servers, require_isolation, run
from tests.interfaces.cluster.rig.waiting import wait_for

CHART = ROOT / "deploy/helm/tabyard"
NAMESPACE = RELEASE = "tabyard"

# None for endpoints, which refuse loopback addresses.
_CONTROLLERS = (
    "deployment,replicaset,garbagecollector,podgc,namespace,serviceaccount,root-ca-cert-publisher,disruption,"
    "horizontalpodautoscaling,nodelifecycle,taint-eviction-controller,persistentvolume-binder,resourcequota"
)


def is_ready(pod):
    conditions = {each["type"]: each["status"] for each in pod["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


class ControlPlane:
    """Planes that run at once need different numbers, from 1 to 199. `api` is an administrator's client."""

    def __init__(self, folder, number=1, node_grace=10):
        self.folder = Path(folder).resolve()
        self.number = number
        self.address = f"127.{number}.0.1"
        self.port = 6443
        self.url = f"https://{self.address}:{self.port}"
        self.certificate = self.folder / "tls.crt"
        self.kubeconfig = self.folder / "admin.conf"
        self.node_numbers = itertools.count(1)
        self._node_grace = node_grace
        self._servers = Servers(self.folder)

    def __enter__(self):
        require_isolation()
        self.folder.mkdir(parents=True, exist_ok=True)
        token = secrets.token_hex(16)
        keys.write_certificate(self.certificate, self.address)
        keys.write_key(self.folder / "accounts.key")
        (self.folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        self.kubeconfig.write_text(json.dumps(self._config("admin", token, NAMESPACE)))
        self.api = Api(self.url, self.certificate, token)
        try:
            self._start_api_server()
            self._servers.wait_for(lambda: self.api.answers("/readyz"), "the API server")
            self._start_controllers()
            self.create_namespace(NAMESPACE)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self.api.close()

    def kill(self):
        self._servers.kill()

    def freeze(self):
        """A silent outage: connections to the API server open, and get no answer."""
        self._servers.signal("kube-apiserver", signal.SIGSTOP)

    def thaw(self):
        self._servers.signal("kube-apiserver", signal.SIGCONT)

    def kubectl(self, *args, **options):
        return run("kubectl", *args, home=self.folder, env={"KUBECONFIG": str(self.kubeconfig)}, **options)

    def helm(self, *args, **options):
        return run("helm", *args, home=self.folder, env={"KUBECONFIG": str(self.kubeconfig)}, **options)

    def get(self, path, **query):
        return self.api.get(path, **query)

    def pods(self, selector="", namespace=NAMESPACE):
        return self.get(f"/api/v1/namespaces/{namespace}/pods", labelSelector=selector)["items"]

    def ready_pods(self, selector="", count=1, namespace=NAMESPACE, seconds=120):
        """Waits for at least `count` of them."""

        def enough():
            pods = list(filter(is_ready, self.pods(selector, namespace)))
            return len(pods) >= count and pods

        return wait_for(enough, f"{count} ready pods with {selector!r}; see {self.folder}/nodes", seconds)

    def leases(self, namespace=NAMESPACE):
        return self.get(f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases")["items"]

    def secret(self, name=RELEASE, namespace=NAMESPACE):
        data = self.get(f"/api/v1/namespaces/{namespace}/secrets/{name}").get("data", {})
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def create_secret(self, name, data, namespace=NAMESPACE):
        self.api.post(f"/api/v1/namespaces/{namespace}/secrets", {"metadata": {"name": name}, "stringData": data})

    def create_namespace(self, name):
        """It enforces restricted Pod Security."""
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        self.api.post("/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        account = f"/api/v1/namespaces/{name}/serviceaccounts/default"
        self._servers.wait_for(lambda: self.api.answers(account), "the controller manager")

    def create_claim(self, name, folder, namespace=NAMESPACE):
        """A PersistentVolumeClaim that pods on every node see as `folder`."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        volume, size, modes = f"{namespace}-{name}", {"storage": "1Gi"}, ["ReadWriteMany"]
        spec = {"capacity": size, "accessModes": modes, "hostPath": {"path": str(Path(folder).resolve())}}
        self.api.post("/api/v1/persistentvolumes", {"metadata": {"name": volume}, "spec": spec})
        claims = f"/api/v1/namespaces/{namespace}/persistentvolumeclaims"
        spec = {"volumeName": volume, "accessModes": modes, "resources": {"requests": size}}
        self.api.post(claims, {"metadata": {"name": name}, "spec": spec})
        wait_for(lambda: self.get(f"{claims}/{name}")["status"]["phase"] == "Bound", f"the claim {name} to be bound")

    def install(self, values, namespace=NAMESPACE):
        """Installs the chart as the release `tabyard`, and does not wait for its pods."""
        return self._release("install", values, namespace)

    def upgrade(self, values, namespace=NAMESPACE):
        """`values` replaces all earlier values."""
        return self._release("upgrade", values, namespace, "--reset-values", "--force-conflicts")

    def kubeconfig_for_gateway(self, context="test", namespace=NAMESPACE):
        """A kubeconfig, as a dictionary, with a token of the chart's ServiceAccount."""
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{RELEASE}-gateway/token"
        token = self.api.post(path, {"spec": {"expirationSeconds": 86400}})["status"]["token"]
        return self._config(context, token, namespace)

    def _release(self, verb, values, namespace, *flags):
        return self.helm(verb, RELEASE, CHART, "-n", namespace, "-f", "-", *flags, input=json.dumps(values))

    def _config(self, name, token, namespace):
        authority = base64.b64encode(self.certificate.read_bytes()).decode()
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": namespace}}],
            "clusters": [{"name": name, "cluster": {"server": self.url, "certificate-authority-data": authority}}],
            "users": [{"name": name, "user": {"token": token}}],
        }

    def _start_api_server(self):
        clients, peers = f"http://{self.address}:2379", f"http://{self.address}:2380"
        self._servers.start(
            "etcd",
            "--data-dir=etcd",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            "--heartbeat-interval=20",
            "--election-timeout=100",
        )
        self._servers.start(
            "kube-apiserver",
            f"--etcd-servers={clients}",
            f"--bind-address={self.address}",
            f"--advertise-address={self.address}",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            f"--service-cluster-ip-range=127.{self.number}.255.0/24",
            "--tls-cert-file=tls.crt",
            "--tls-private-key-file=tls.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            f"--service-account-issuer={self.url}",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--profiling=false",
        )

    def _start_controllers(self):
        shared = (f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0")
        self._servers.start("kube-scheduler", *shared)
        self._servers.start(
            "kube-controller-manager",
            *shared,
            f"--controllers={_CONTROLLERS}",
            "--root-ca-file=tls.crt",
            f"--flex-volume-plugin-dir={self.folder}/flex",
            "--kube-api-qps=200",
            "--kube-api-burst=400",
            "--node-monitor-period=1s",
            f"--node-monitor-grace-period={self._node_grace}s",
            "--node-eviction-rate=10",
            "--horizontal-pod-autoscaler-sync-period=1s",
        )
