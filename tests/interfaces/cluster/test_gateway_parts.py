"""Parts of a gateway that need no cluster."""

import asyncio
import json
from dataclasses import replace

import pytest
from cryptography.fernet import Fernet

from tabyard.core import deadline
from tabyard.core.settings import Settings
from tabyard.core.signal import Signal
from tabyard.core.storage.bucket import Bucket
from tabyard.errors import InvalidSettings
from tabyard.interfaces.cluster.gateway.kubernetes_api import ApiUnavailable, Conflict, KubernetesApi, Lease, Pod
from tabyard.interfaces.cluster.gateway.pod_placement import PodPlacement
from tabyard.interfaces.cluster.gateway.region import Region

LEASE = Lease("session-a", "uid", 1, "caller", "owner", "chromium", "pod", 0, 0, 0, 10)


class Api:
    is_down = False

    async def ask(self, *_):
        if self.is_down:
            raise ApiUnavailable
        return {"kind": "Status"}


def test_a_lease_that_the_watch_saw_go_first_is_not_deleted_for_ever():
    region = Region("local", Api(), Settings(), Signal())
    for unless_changed in (True, False):
        asyncio.run(region.delete(LEASE, unless_changed))
        assert region.deleted_leases == {}


def test_a_renewal_that_fails_is_owed():
    region = Region("local", api := Api(), Settings(), Signal())
    region.leases.watched[LEASE.name] = LEASE
    for api.is_down, owed in ((True, [LEASE]), (False, [])):
        asyncio.run(region.renew(LEASE))
        assert list(region.failed_renewals.values()) == owed


class ApiWithLease:
    """An API server that has one Lease, and records what it is asked."""

    def __init__(self, lease):
        self.lease, self.methods = lease, []

    async def ask(self, method, *_):
        self.methods.append(method)
        if method == "POST":
            raise Conflict
        meta = {"name": self.lease.name, "uid": self.lease.uid, "resourceVersion": "1"}
        meta["creationTimestamp"] = "2026-01-01T00:00:00Z"
        return {"kind": "Lease", "metadata": meta, "spec": {"holderIdentity": self.lease.pod}}


def test_a_lease_that_another_replica_made_since_the_lookup_is_joined(tmp_path):
    settings = Settings(store_key=Fernet.generate_key().decode(), data_dir=tmp_path)
    region = Region("local", api := ApiWithLease(LEASE), settings, Signal())
    claimed = Pod("pod", "1", 1, "worker", "chromium", False, LEASE.uid, "node", "127.0.0.1", 1, True, False, 0)
    spare = replace(claimed, name="spare", uid="2", is_warm=True, lease="")
    region.is_up, region.warm, region.proxies = True, {"spare": spare}, {"proxy": spare}
    region.pods.watched["pod"], region.leases.watched[LEASE.name] = claimed, LEASE

    async def place():
        async with deadline.limit(30):
            placement = PodPlacement(settings, [region], Signal())
            return await placement.place(None, replace(LEASE, uid=""), LEASE.name, "caller")

    assert asyncio.run(place()).pod == claimed
    assert "DELETE" not in api.methods


def test_a_store_on_plain_http_names_the_variable_that_allows_it(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT", "http://127.0.0.1:1")
    monkeypatch.delenv("AWS_ALLOW_HTTP", raising=False)
    with pytest.raises(InvalidSettings, match="AWS_ALLOW_HTTP"):
        Bucket("s3://bucket/prefix")


def test_a_kubeconfigs_token_is_renewed_when_the_cluster_refuses_it(site, tmp_path, monkeypatch):
    def write_config(token):
        config = {
            "clusters": [{"name": "far", "cluster": {"server": site.url}}],
            "users": [{"name": "far", "user": {"token": token}}],
            "contexts": [{"name": "far", "context": {"cluster": "far", "user": "far"}}],
        }
        (tmp_path / "config").write_text(json.dumps(config))

    async def ask():
        write_config("old")
        api = await KubernetesApi.connect("far", Settings(cluster_patience=30))
        async with api.connection:
            write_config("new")
            return await api.ask("GET", "/pods")

    monkeypatch.setattr("kubernetes_asyncio.config.kube_config.KUBE_CONFIG_DEFAULT_LOCATION", str(tmp_path / "config"))
    site.routes["/pods"] = lambda request: request.reply(
        b"[1]", 200 if "new" in request.headers["Authorization"] else 401
    )
    assert asyncio.run(ask()) == [1]
    assert [request.headers["Authorization"] for request in site.requests] == ["Bearer old", "Bearer new"]
