"""Parts of a gateway that need no cluster."""

import asyncio

import pytest

from tabyard.core.settings import Settings
from tabyard.core.signal import Signal
from tabyard.core.storage.bucket import Bucket
from tabyard.errors import InvalidSettings
from tabyard.interfaces.cluster.gateway.kubernetes_api import ApiUnavailable, Lease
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


def test_a_store_on_plain_http_names_the_variable_that_allows_it(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT", "http://127.0.0.1:1")
    monkeypatch.delenv("AWS_ALLOW_HTTP", raising=False)
    with pytest.raises(InvalidSettings, match="AWS_ALLOW_HTTP"):
        Bucket("s3://bucket/prefix")
