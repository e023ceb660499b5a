"""The chart, as a real API server sees it. No pod is run."""

import json
import ssl
from contextlib import suppress

import pytest
import yaml
from cryptography.fernet import Fernet

from tests.interfaces.cluster.rig import CHART, CommandFailed, wait_for
from tests.interfaces.cluster.rig.programs import ROOT, run
from tests.interfaces.cluster.rig.seccomp import compile_profile

NAMESPACE = "chart"
STORE = {"store": {"url": "s3://bucket/prefix"}}
# No node has this label, so other tests' nodes leave these pods alone.
NOWHERE = {"nodeSelector": {"tabyard.dev/test": "nowhere"}}
EVERYTHING = STORE | {
    "clusters": ["local", "west"],
    "kubeconfigSecret": "clusters",
    "gateway": NOWHERE | {"envFrom": [{"secretRef": {"name": "s3"}}], "settings": {"model_key": "for the gateway"}},
    "proxy": NOWHERE,
    "pools": {
        "chromium": NOWHERE | {"regions": ["east", "west"], "autoscaling": {"enabled": True}},
        "lite": NOWHERE | {"enabled": True, "sandbox": "none"},
        "media": NOWHERE | {"enabled": True, "cpu": 1.5},
    },
    "networkPolicy": {"gatewayCidrs": ["192.0.2.0/24"], "privateCidrs": ["198.51.100.0/24"]},
}


@pytest.fixture(scope="module")
def pods(plane):
    """One pod of each Deployment, by its pool or component. The namespace admits only restricted ones."""
    plane.create_namespace(NAMESPACE)
    plane.install(EVERYTHING, NAMESPACE)

    def one_of_each():
        found = {pod["metadata"]["name"].split("-")[1]: pod for pod in plane.pods(namespace=NAMESPACE)}
        return found.keys() == {"gateway", "proxy", "chromium", "lite", "media"} and found

    yield wait_for(one_of_each, "a pod of each Deployment")
    plane.helm("uninstall", "tabyard", "-n", NAMESPACE)


@pytest.fixture
def render(tmp_path):
    def render(values):
        text = run("helm", "template", "tabyard", CHART, "-f", "-", home=tmp_path, input=json.dumps(STORE | values))
        return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text) if each}

    return render


def variables(spec):
    return {entry["name"]: entry.get("value", entry.get("valueFrom")) for entry in spec["containers"][0]["env"]}


def spec_of(objects, name):
    return objects["Deployment", f"tabyard-{name}"]["spec"]["template"]["spec"]


def test_it_passes_lint(tmp_path):
    run("helm", "lint", "--strict", CHART, "-f", "-", home=tmp_path, input=json.dumps(EVERYTHING))


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"gatway": {}}, "gatway"),
        ({"pools": {"chromium": {"warm": -1}}}, "warm"),
        ({"pools": {"chromium": {"enabled": False}}}, "enabled"),
        ({"pools": {"chromium": {"memory": "512m"}}}, "memory"),
        ({"pools": {"chromium": {"warm": 9, "autoscaling": {"enabled": True, "maxWarm": 3}}}}, "maxWarm"),
        ({"pools": {"lite": {"enabled": True}}}, "no sandbox of its own"),
        ({"pools": {"firefox": {}}}, "firefox"),
        ({"settings": {"sandbox": "none"}}, "sandbox"),
        ({"settings": {"TOKEN": "x"}}, "TOKEN"),
        ({"store": {}}, "exactly one"),
        ({"store": {"url": "s3://bucket", "existingClaim": "store"}}, "exactly one"),
        ({"store": {"url": "/store"}}, "url"),
        ({"clusters": ["local", "west"]}, "kubeconfigSecret"),
    ],
)
def test_bad_values_are_refused(render, values, complaint):
    with pytest.raises(CommandFailed, match=complaint):
        render(values)


def test_settings_that_workers_see_cannot_hold_secrets(render):
    names = "secrets secret_pin site_oauth token model_key store_key proxy_key proxy signing_key cdp_url".split()
    settings = {"settings": dict.fromkeys(names, "x")}
    with pytest.raises(CommandFailed) as refusal:
        render(settings | {"pools": {"lite": settings}})
    for name in names:
        assert f"'/settings/{name}'" in str(refusal.value)
        assert f"'/pools/lite/settings/{name}'" in str(refusal.value)


def test_the_gateway_listens_on_loopback_too_and_can_be_given_files(render):
    objects = render({"gateway": {"filesSecret": "keys"}})
    gateway, worker = spec_of(objects, "gateway"), spec_of(objects, "chromium")
    assert (variables(gateway)["TABYARD_HOST"], variables(worker)["TABYARD_HOST"]) == ("0.0.0.0", "$(POD_IP)")
    assert "/etc/tabyard/files" in [mount["mountPath"] for mount in gateway["containers"][0]["volumeMounts"]]
    assert '"keys"' in json.dumps(gateway["volumes"]) and '"keys"' not in json.dumps(worker)


def test_settings_become_variables(render):
    callers = {"ann": {"allow_hosts": ["a.example"]}}
    shared = {
        "budget_tokens": 25_000_000,
        "host_delay": 0.5,
        "privacy": False,
        "block": ["images", "fonts"],
        "drain": 60,
    }
    shared |= {"callers": callers, "user_agent": "$(HOME)", "max_tabs": 5}
    objects = render({"settings": shared, "pools": {"chromium": {"settings": {"max_tabs": 0}}}})
    for name in ("gateway", "proxy", "chromium"):
        found = variables(spec_of(objects, name))
        assert found["TABYARD_MAX_SESSIONS"] == "100"
        assert found["TABYARD_BUDGET_TOKENS"] == "25000000"
        assert found["TABYARD_HOST_DELAY"] == "0.5"
        assert found["TABYARD_PRIVACY"] == "false"
        assert found["TABYARD_BLOCK"] == "images,fonts"
        assert json.loads(found["TABYARD_CALLERS"]) == callers
        assert found["TABYARD_USER_AGENT"] == "$$(HOME)"
        assert found["TABYARD_MAX_TABS"] == ("0" if name == "chromium" else "5")
        assert spec_of(objects, name)["terminationGracePeriodSeconds"] > 60


@pytest.mark.parametrize(
    ("pool", "sandbox", "seccomp"),
    [
        ({}, "chromium", "Localhost"),
        ({"runtimeClassName": "gvisor"}, "chromium", "RuntimeDefault"),
        ({"sandbox": "none"}, "none", "RuntimeDefault"),
    ],
)
def test_the_sandbox_is_off_only_when_asked(render, pool, sandbox, seccomp):
    spec = spec_of(render({"pools": {"chromium": pool}}), "chromium")
    assert variables(spec)["TABYARD_SANDBOX"] == sandbox
    assert spec["securityContext"]["seccompProfile"]["type"] == seccomp


def test_a_second_cluster_gets_no_gateway(render):
    objects = render({"store": {}, "gateway": {"enabled": False}, "existingSecret": "copied"})
    assert {name for kind, name in objects if kind == "Deployment"} == {"tabyard-chromium", "tabyard-proxy"}
    assert {kind for kind, name in objects if name == "tabyard-gateway"} == {"ServiceAccount", "Role", "RoleBinding"}
    assert not {"Secret", "Service"} & {kind for kind, _ in objects}


def test_every_object_names_its_release_and_an_autoscaled_pool_has_no_count(render):
    objects = render(EVERYTHING)
    assert {each["metadata"]["labels"]["app.kubernetes.io/instance"] for each in objects.values()} == {"tabyard"}
    assert "replicas" not in objects["Deployment", "tabyard-chromium"]["spec"]
    assert objects["Deployment", "tabyard-lite"]["spec"]["replicas"] == 2


def test_workers_may_talk_only_to_the_gateway_and_the_proxy(render):
    policy = render({})["NetworkPolicy", "tabyard-worker"]["spec"]
    for direction, side, component, port in (("ingress", "from", "gateway", 8770), ("egress", "to", "proxy", 3128)):
        [rule] = policy[direction]
        [peer] = rule[side]
        assert peer["podSelector"]["matchLabels"]["app.kubernetes.io/component"] == component
        assert rule["ports"] == [{"port": port}]


def test_every_pod_is_restricted_and_its_requests_equal_its_limits(plane, pods):
    for pod in pods.values():
        assert pod["status"]["qosClass"] == "Guaranteed"
        assert pod["spec"]["enableServiceLinks"] is False
    with pytest.raises(CommandFailed, match="violates PodSecurity"):
        plane.kubectl("run", "plain", "--image=tabyard", "-n", NAMESPACE, "--dry-run=server")


def test_the_gateway_may_touch_only_pods_and_leases(plane, pods):
    def rights(account, namespace=NAMESPACE):
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectRulesReview"}
        reply = plane.kubectl(
            *("create", "--raw=/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", "-f", "-"),
            f"--as=system:serviceaccount:{NAMESPACE}:{account}",
            input=json.dumps(review | {"spec": {"namespace": namespace}}),
        )
        rules = json.loads(reply)["status"]["resourceRules"]
        return {(kind, verb) for rule in rules for kind in rule["resources"] for verb in rule["verbs"]}

    verbs = ["get", "list", "watch", "patch", "delete"]
    granted = {("pods", verb) for verb in verbs} | {("leases", verb) for verb in [*verbs, "create", "update"]}
    anyones = rights("default")
    assert pods["gateway"]["spec"]["serviceAccountName"] == "tabyard-gateway"
    assert rights("tabyard-gateway") - anyones == granted
    assert rights("tabyard-gateway", "default") == anyones
    assert not [kind for kind, _ in anyones if kind in ("secrets", "*")]


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        *((pool, {"worker.crt", "worker.key", "gateway.crt"}) for pool in ("chromium", "lite", "media")),
        ("proxy", {"proxy-key"}),
        ("gateway", {"gateway.crt", "gateway.key", "worker.crt", "token", "store-key", "proxy-key", "kubeconfig"}),
    ],
)
def test_each_pod_gets_only_its_own_secrets(pods, name, keys):
    spec = pods[name]["spec"]
    [container] = spec["containers"]
    mounted = {item["key"] for volume in spec["volumes"] if "secret" in volume for item in volume["secret"]["items"]}
    sources = [entry.get("valueFrom", {}) for entry in container["env"]]
    assert mounted | {source["secretKeyRef"]["key"] for source in sources if "secretKeyRef" in source} == keys
    for mark in ("serviceAccountToken", "envFrom", "TABYARD_STORE", "for the gateway"):
        assert (mark in json.dumps(spec)) == (name == "gateway")


def test_the_keys_are_usable(plane, pods, tmp_path):
    secret = plane.secret(namespace=NAMESPACE)
    Fernet(secret["store-key"])
    assert min(len(secret["token"]), len(secret["proxy-key"])) >= 32

    def end(own, other, protocol, incoming, outgoing, **role):
        (tmp_path / own).write_text(secret[f"{own}.crt"] + secret[f"{own}.key"])
        context = ssl.SSLContext(protocol)
        context.verify_mode = ssl.CERT_REQUIRED
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        context.load_cert_chain(tmp_path / own)
        context.load_verify_locations(cadata=secret[f"{other}.crt"])
        return context.wrap_bio(incoming, outgoing, **role)

    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    gateway = end("gateway", "worker", ssl.PROTOCOL_TLS_CLIENT, down, up, server_hostname="tabyard-worker")
    worker = end("worker", "gateway", ssl.PROTOCOL_TLS_SERVER, up, down, server_side=True)
    for side in (gateway, worker) * 3:
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    assert worker.getpeercert()["subjectAltName"] == (("DNS", "tabyard-gateway"),)


def test_the_secret_survives_an_upgrade_and_a_reinstall(plane, pods):
    before = plane.secret(namespace=NAMESPACE)
    plane.upgrade(EVERYTHING | {"settings": {"max_tabs": 3}}, NAMESPACE)
    assert plane.secret(namespace=NAMESPACE) == before
    plane.helm("uninstall", "tabyard", "-n", NAMESPACE)
    plane.install(EVERYTHING, NAMESPACE)
    assert plane.secret(namespace=NAMESPACE) == before


def test_a_pod_is_refused_if_its_runtime_class_is_missing(plane, pods, render):
    spec = spec_of(render({"pools": {"chromium": {"runtimeClassName": "kata"}}}), "chromium")
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "in-a-vm"}, "spec": spec}
    with pytest.raises(CommandFailed, match='RuntimeClass "kata" not found'):
        plane.kubectl("create", "-n", NAMESPACE, "--dry-run=server", "-f", "-", input=json.dumps(pod))


def test_the_compose_file_is_valid_and_listens_on_loopback(tmp_path):
    text = run("docker-compose", "-f", ROOT / "deploy/compose.yaml", "config", home=tmp_path)
    service = yaml.safe_load(text)["services"]["tabyard"]
    assert [port["host_ip"] for port in service["ports"]] == ["127.0.0.1"]
    [profile] = [option.removeprefix("seccomp=") for option in service["security_opt"] if option.startswith("seccomp")]
    assert compile_profile(ROOT / "deploy" / profile)


def test_gateways_may_reach_the_proxy_to_tell_it_the_leases(render):
    [rule] = render({})["NetworkPolicy", "tabyard-proxy"]["spec"]["ingress"]
    peers = {peer["podSelector"]["matchLabels"]["app.kubernetes.io/component"] for peer in rule["from"]}
    assert (peers, rule["ports"]) == ({"worker", "gateway"}, [{"port": 3128}])
