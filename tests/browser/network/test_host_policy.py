"""The rules for every address range, with a made-up resolver. Nothing here sends a packet beyond loopback."""

import asyncio
import socket
from contextlib import closing
from pathlib import Path
from unittest.mock import AsyncMock, Mock

import pytest

from tabyard.browser.network.connection_gate import BLOCKED_AS_TRACKER, ConnectionGate, Refused
from tabyard.browser.network.dialer import Dialer, Unreachable
from tabyard.browser.network.egress_proxy import Route
from tabyard.browser.network.host_policy import HostPolicy
from tabyard.browser.network.tracker_blocking import Trackers
from tabyard.core.host_patterns import HostPattern
from tabyard.core.settings import Settings

pytestmark = [pytest.mark.usefixtures("data"), pytest.mark.unit]

PUBLIC = "93.184.216.34 172.32.0.1 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822".split()
PRIVATE = """127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.1 172.31.255.255 192.168.1.1 100.64.0.1 255.255.255.255
    ::1 :: fd12::1 fec0::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001:0:5db8:d822::f5ff:fffe""".split()
FORBIDDEN = """169.254.169.254 169.254.0.1 100.100.100.200 168.63.129.16 192.0.0.192 224.0.0.251 fe80::1 fe80::1%eth0
    ff02::1 fd00:ec2::254 fd20:ce::254 ::ffff:169.254.169.254 ::ffff:0:a9fe:a9fe ::169.254.169.254 64:ff9b::a9fe:a9fe
    64:ff9b:1::a9fe:a9fe 2002:a9fe:a9fe:: 2001:0:5db8:d822::5601:5601 ::ffff:100.100.100.200""".split()


class World:
    """Stands in for the name servers, and for the tabs of one session."""

    def __init__(self, names=None, remote=False, caller="ada", **settings):
        self.names, self.shown, self.asked = names or {}, [], []
        settings = Settings(**settings)
        self.gate = ConnectionGate(HostPolicy(settings, caller, remote), Trackers(Path(settings.data_dir)), self, self)

    async def resolve(self, host, port):
        self.asked.append(host)
        return self.names.get(host, [host])

    def top_hosts(self):
        return self.shown

    async def catch_up(self):
        pass

    def admitted(self, host):
        return asyncio.run(self.gate.admit(host, 443))

    def refusal(self, host, port=443):
        try:
            asyncio.run(self.gate.admit(host, port))
        except Refused as refused:
            return str(refused)
        return ""


def refusals(address, shown=(), **options):
    """For the address itself, a name that has it, and a name that has it among public ones.

    The last may be admitted with only the public ones, which counts as the second's refusal.
    """
    world = World({"one.test": [address], "mixed.test": [PUBLIC[0], address, PUBLIC[2]]}, **options)
    world.shown += shown
    own, named, mixed = (world.refusal(host) for host in (address, "one.test", "mixed.test"))
    if not mixed and world.admitted("mixed.test") == [PUBLIC[0], PUBLIC[2]]:
        mixed = named
    return [own, named, mixed]


@pytest.mark.parametrize("address", PUBLIC)
def test_a_public_address_is_open_to_all(address):
    assert refusals(address, remote=True) == refusals(address, ["news.test"]) == [""] * 3


@pytest.mark.parametrize("address", PRIVATE)
def test_a_private_address_is_for_local_pages_on_stdio_or_must_be_named(address):
    assert refusals(address) == refusals(address, ["localhost", "10.1.1.1"]) == [""] * 3
    assert all("public page" in reason for reason in refusals(address, ["localhost", "news.test"]))
    for stars in ([], ["*"], ["*:443"]):
        assert all("--allow-hosts must name" in reason for reason in refusals(address, remote=True, allow_hosts=stars))
    assert refusals(address, ["news.test"], remote=True, allow_hosts=["*", address]) == [""] * 3


@pytest.mark.parametrize("address", FORBIDDEN)
@pytest.mark.parametrize("remote", [False, True])
def test_no_list_opens_a_link_local_or_metadata_address(address, remote):
    named = ["*", "*.test", "0.0.0.0/0", "::/0"]
    assert all("metadata" in reason for reason in refusals(address, remote=remote, allow_hosts=named))


@pytest.mark.parametrize("form", ["10.0.0.1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"])
def test_a_denied_network_is_denied_in_every_form_and_beats_the_allow_list(form):
    assert all("deny list" in reason for reason in refusals(form, deny_hosts=["10.0.0.0/8"], allow_hosts=["*", form]))


@pytest.mark.parametrize(("denied", "alias"), [("127.0.0.0/8", "0.0.0.0"), ("127.0.0.1:443", "0.0.0.0"), ("::1", "::")])
def test_the_unspecified_address_is_no_way_round_a_denied_loopback(denied, alias):
    """Linux and macOS deliver a connection for it to loopback."""
    assert all(refusals(alias, deny_hosts=[denied]))


def test_a_page_cannot_rebind_its_own_name():
    world = World({"evil.test": [PUBLIC[0]]})
    world.shown.append("evil.test")
    assert not world.refusal("evil.test")
    world.names["evil.test"] = ["127.0.0.1"]
    assert all("public page" in world.refusal(host) for host in ("evil.test", "evil.test", "127.0.0.1"))


def test_a_page_is_local_only_if_all_its_addresses_are():
    world = World({"wiki.test": ["10.0.0.1"], "mixed.test": ["10.0.0.1", PUBLIC[0]]})
    world.shown = ["wiki.test"]
    assert world.refusal("wiki.test") == world.refusal("10.0.0.2") == ""
    world.shown = ["mixed.test"]
    assert world.admitted("mixed.test") == [PUBLIC[0]]
    assert "public page" in world.refusal("10.0.0.1")


@pytest.mark.parametrize("options", [{}, {"remote": True, "allow_hosts": ["*", "nas.local"]}])
def test_a_lan_name_is_reached_without_its_link_local_address(options):
    world = World({"nas.local": ["fe80::1%eth0", "192.168.1.5"]}, **options)
    world.shown = ["nas.local"]
    assert world.admitted("nas.local") == ["192.168.1.5"]
    assert not world.gate.has_public_page


def test_a_denied_or_metadata_address_refuses_the_whole_name():
    world = World({"a.test": [PUBLIC[0], "10.0.0.1"], "b.test": [PUBLIC[0], FORBIDDEN[0]]}, deny_hosts=["10.0.0.0/8"])
    assert "deny list" in world.refusal("a.test")
    assert "metadata" in world.refusal("b.test")


def test_a_refused_name_or_a_tracker_is_not_even_resolved():
    world = World(deny_hosts=["bad.test"], allow_hosts=["*.test", "*.doubleclick.net"])
    assert "deny list" in world.refusal("bad.test")
    assert "allow list" in world.refusal("other.example", 8443)
    assert world.refusal("ad.doubleclick.net") == BLOCKED_AS_TRACKER
    assert world.asked == []
    assert list(world.gate.unreported_refusals) == ["bad.test:443", "other.example:8443"]


def test_a_callers_lists_only_narrow():
    names = {"docs.test": PUBLIC, "shop.test": PUBLIC, "bad.test": PUBLIC, "wiki.test": ["10.0.0.1"]}
    callers = {"ada": {"allow_hosts": ["docs.test", "wiki.test", "bad.test"]}, "bo": {"deny_hosts": ["docs.test"]}}

    def open_to(caller, **lists):
        world = World(names, remote=True, caller=caller, callers=callers, **lists)
        return [host for host in names if not world.refusal(host)]

    assert open_to("ada", deny_hosts=["bad.test"]) == ["docs.test"]
    assert open_to("bo", deny_hosts=["bad.test"]) == ["shop.test"]
    assert open_to("cy", deny_hosts=["bad.test"]) == ["docs.test", "shop.test"]
    assert open_to("ada", allow_hosts=["shop.test", "wiki.test"]) == ["wiki.test"]


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("Shop.Test.", "shop.test", "www.shop.test myshop.test shop.test.evil.test"),
        ("*.shop.test", "a.shop.test a.b.shop.test", "shop.test myshop.test"),
        ("10.0.0.0/8", "10.255.0.1 ::ffff:10.0.0.1", "11.0.0.1 10.shop.test ::1"),
        ("10.0.0.0/8:443", "10.0.0.1", "11.0.0.1"),
        ("[fd00::/8]:443", "fd12::1", "fe00::1 10.0.0.1"),
        ("[::1]", "::1 0:0:0:0:0:0:0:1", "::2"),
        ("*:8443", "", "shop.test 10.0.0.1"),
        ("shop.test:8443", "", "shop.test"),
    ],
)
def test_patterns(pattern, inside, outside):
    matches = HostPattern.parse(pattern).matches
    assert [host for host in f"{inside} {outside}".split() if matches(host, 443)] == inside.split()


@pytest.mark.parametrize(
    "pattern",
    ["", "*shop.test", "shop.*", ".shop.test", "shop..test", "a.test/x", "10.0.0.*", "10.1", "a:0", "bücher.test"],
)
def test_a_pattern_that_could_never_match_is_refused(pattern):
    with pytest.raises(ValueError, match=r"host|port|xn--"):
        HostPattern.parse(pattern)


def test_the_proxy_dials_the_answer_that_it_checked():
    world = World({"shop.test": [PUBLIC[0]]}, remote=True)
    route = Route(Mock(dial=AsyncMock(side_effect=Unreachable("CONNECTION_REFUSED"))))
    route.gate = world.gate

    async def connect():
        request, ended = asyncio.StreamReader(), asyncio.Event()
        request.feed_data(b"\x05\x01\x00\x05\x01\x00\x03\x0aShop.Test.\x01\xbb")
        route.accept(request, Mock(close=ended.set))
        await ended.wait()

    asyncio.run(connect())
    world.names["shop.test"] = ["169.254.169.254"]
    asyncio.run(connect())
    route.dialer.dial.assert_awaited_once_with("shop.test", 443, [PUBLIC[0]])
    assert world.asked == ["shop.test"] * 2


def test_a_name_that_failed_is_asked_for_again_soon_but_not_at_once(monkeypatch):
    found = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", 0))]
    monkeypatch.setattr(socket, "getaddrinfo", Mock(side_effect=[socket.gaierror(), found]))
    monkeypatch.setattr("urllib.request.getproxies", dict)
    monkeypatch.setattr("tabyard.browser.network.dialer.time", Mock(monotonic=Mock(side_effect=[100, 100.1, 101])))

    async def look_up():
        with closing(Dialer(Settings())) as dialler:
            for _ in range(2):
                with pytest.raises(Unreachable, match="NAME_NOT_RESOLVED"):
                    await dialler.resolve("shop.test", 443)
            return await dialler.resolve("shop.test", 443)

    assert asyncio.run(look_up()) == ["127.0.0.1"]


def test_dialling_asks_no_name_server(site, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", Mock(side_effect=AssertionError("resolved again")))

    async def peer():
        with closing(Dialer(Settings())) as dialler:
            line = await dialler.dial("shop.test", site.server_port, ["127.0.0.1"])
            with closing(line.writer):
                return line.writer.get_extra_info("peername")

    assert asyncio.run(peer()) == ("127.0.0.1", site.server_port)
