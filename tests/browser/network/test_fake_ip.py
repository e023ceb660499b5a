"""VPN clients that answer every name from a reserved range. The resolver is a stub, and nothing is dialled."""

import asyncio

import pytest

from tabyard.browser.network.connection_gate import ConnectionGate, Refused
from tabyard.browser.network.host_policy import HostPolicy
from tabyard.browser.network.tracker_blocking import Trackers
from tabyard.core.settings import Settings

pytestmark = pytest.mark.unit

FAKE = [
    ["198.18.0.7"],
    ["198.19.255.1", "fc00::7"],
    ["fdfe:dcba:9876::b4", "198.18.0.182"],
    ["2001:2::9"],
]


class Browsing:
    """A session that shows shop.example, behind a name server with these answers."""

    def __init__(self, folder, shop, other_names, is_remote, **settings):
        self.answers = {"shop.example": shop, "localhost": ["127.0.0.1"], shop[0]: shop[:1]}
        self.other_names = other_names
        self.gate = ConnectionGate(HostPolicy(Settings(**settings), "local", is_remote), Trackers(folder), self, self)

    async def resolve(self, host, port):
        return self.answers.get(host, self.other_names)

    def top_hosts(self):
        return ["shop.example"]

    def admit(self, host):
        return asyncio.run(self.gate.admit(host, 443))


@pytest.mark.parametrize("is_remote", [False, True])
@pytest.mark.parametrize("addresses", FAKE)
def test_a_page_loads_and_is_kept_from_this_machine(tmp_path, addresses, is_remote):
    session = Browsing(tmp_path, addresses, ["198.18.0.9"], is_remote)
    assert session.admit("shop.example") == addresses
    assert session.admit("cdn.example") == ["198.18.0.9"]
    assert not session.gate.would_now_refuse("shop.example", 443, addresses, has_public_page=True)
    for private in ("localhost", addresses[0]):
        with pytest.raises(Refused, match="private address"):
            session.admit(private)


def test_where_only_some_names_are_faked_the_page_is_still_public(tmp_path):
    session = Browsing(tmp_path, FAKE[0], ["93.184.215.14"], is_remote=False)
    assert session.admit("shop.example") == FAKE[0]
    with pytest.raises(Refused, match="public page"):
        session.admit("localhost")


@pytest.mark.parametrize("other_names", [["93.184.215.14"], []])
def test_callers_are_kept_from_a_real_network_in_such_a_range(tmp_path, other_names):
    with pytest.raises(Refused, match="private address"):
        Browsing(tmp_path, FAKE[0], other_names, is_remote=True).admit("shop.example")


def test_a_private_address_beside_a_fake_one_is_refused(tmp_path):
    with pytest.raises(Refused, match="private address"):
        Browsing(tmp_path, ["198.18.0.7", "10.0.0.5"], ["198.18.0.9"], is_remote=False).admit("shop.example")


def test_the_deny_list_still_applies(tmp_path):
    with pytest.raises(Refused, match="deny list"):
        Browsing(tmp_path, FAKE[0], FAKE[0], is_remote=True, deny_hosts=["198.18.0.0/15"]).admit("shop.example")
