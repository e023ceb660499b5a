"""What another replica or another call may do between two of a gateway's steps. No cluster is needed."""

import asyncio
import os
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
from cryptography.fernet import Fernet

import tabyard.tools  # noqa: F401
from tabyard.core import deadline
from tabyard.core.call_context import CallContext
from tabyard.core.settings import Settings
from tabyard.core.signal import Signal
from tabyard.interfaces.cluster.gateway.kubernetes_api import WAS_PARKED, Pod
from tabyard.interfaces.cluster.gateway.lease_lifecycle import LeaseLifecycle
from tabyard.interfaces.cluster.gateway.pod_placement import FoundLease, PodPlacement
from tabyard.interfaces.cluster.gateway.pod_router import PodRouter
from tabyard.interfaces.cluster.gateway.region import Region
from tabyard.interfaces.cluster.gateway.storage import BucketFlows
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.tool_registry import TOOLS

SPARE = Pod("spare", "2", 1, "worker", "chromium", True, "", "node", "127.0.0.1", 1, True, False, 0)


class LeaseCreated(Exception):
    """Ends a test at the moment when the gateway makes a Lease. Its argument is the Lease."""


class EmptyApi:
    """An API server that has no Lease and no pod."""

    async def ask(self, method, _path, body=None):
        if method == "POST":
            raise LeaseCreated(body)


@pytest.fixture
def settings(tmp_path):
    return Settings(
        store=(tmp_path / "store").as_uri(),
        store_key=Fernet.generate_key().decode(),
        proxy_key="k" * 32,
        data_dir=tmp_path,
    )


class Replica:
    """A gateway's parts, on one cluster. `lease` is a session's, whose pod is lost."""

    def __init__(self, settings):
        self.region = Region("local", EmptyApi(), settings, Signal())
        self.region.is_up, self.region.warm, self.region.proxies = True, {"spare": SPARE}, {"proxy": SPARE}
        placement = PodPlacement(settings, [self.region], Signal())
        dispatcher = SimpleNamespace(settings=settings, tools=TOOLS, accounts=SimpleNamespace(forget_dormant=list))
        self.lifecycle = LeaseLifecycle(dispatcher, placement, SimpleNamespace(abort_idle=list))
        self.router = PodRouter(dispatcher, placement, self.lifecycle, None)
        self.lease = replace(placement.draft("ada", "default", "chromium"), uid="1", pod="lost", renewed=time.time())


def after_first_call(monkeypatch, owner, name, event):
    """Has `event` happen just before the method's first call returns."""
    method, events = getattr(owner, name), [event]

    def wrapped(*arguments):
        result = method(*arguments)
        if events:
            events.pop()()
        return result

    monkeypatch.setattr(owner, name, wrapped)


def test_a_session_that_is_parked_while_it_waits_for_a_pod_is_resumed(settings):
    replica = Replica(settings)
    replica.region.leases.watched[replica.lease.name] = replica.lease
    replica.lifecycle.parked.save(replica.lease, b"cookies")
    tool, given = TOOLS["open_page"], {"url": "http://shop.test/"}
    call = DispatchedCall(tool.name, given, SimpleNamespace(caller="ada"), CallContext()).bind(
        tool, tool.validate(given)
    )

    async def route():
        async with deadline.limit(30):
            await replica.router.route(call)

    with pytest.raises(LeaseCreated) as created:
        asyncio.run(route())
    assert WAS_PARKED in created.value.args[0]["metadata"]["annotations"]


@pytest.mark.parametrize("place", ["checkpoints", "parked"])
def test_two_replicas_that_park_a_session_with_no_pod_keep_its_state(settings, monkeypatch, place):
    replica, other = Replica(settings), Replica(settings)
    lease = replica.lease
    replica.lifecycle.checkpoints.save(lease, b"cookies")

    async def read(_name):
        return lease

    async def delete(*_, **__):
        pass

    def park(gateway):
        gateway.region.read, gateway.region.delete = read, delete
        asyncio.run(gateway.lifecycle.park(FoundLease(gateway.region, lease)))

    after_first_call(monkeypatch, getattr(replica.lifecycle, place), "load", lambda: park(other))
    park(replica)
    assert replica.lifecycle.parked.load(lease) == b"cookies"


def test_a_cluster_that_comes_back_during_a_round_of_the_reaper_keeps_its_checkpoints(settings, monkeypatch, tmp_path):
    replica = Replica(settings)
    region, lifecycle = replica.region, replica.lifecycle
    region.leases.watched[replica.lease.name] = replica.lease
    orphan = replace(replica.lease, name="session-orphan")
    for lease in (replica.lease, orphan):
        lifecycle.checkpoints.save(lease, b"cookies")
    for path in (tmp_path / "store").rglob("*.json"):
        os.utime(path, (0, 0))
    region.is_up = False
    after_first_call(monkeypatch, lifecycle.parked, "sweep", lambda: setattr(region, "is_up", True))

    asyncio.run(lifecycle._reap_once())

    assert [lifecycle.checkpoints.load(lease) for lease in (replica.lease, orphan)] == [b"cookies", b""]


def test_a_slow_fetch_of_the_flows_does_not_undo_a_later_one(settings, monkeypatch):
    flows, text = BucketFlows(settings), b"version: 1\nname: go_back\nsteps: [{do: back}]\n"

    def save_and_fetch():
        flows.save("ada", "go_back", text)
        flows.fetch("ada")

    after_first_call(monkeypatch, flows._bucket, "list_folder", save_and_fetch)
    flows.fetch("ada")
    assert (settings.flows_of("ada") / "go_back.yaml").read_bytes() == text
