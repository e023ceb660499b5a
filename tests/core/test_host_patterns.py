"""What holds for any host rule. These are pure functions, and nothing is dialled."""

import ipaddress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabyard.browser.network.host_policy import HostPolicy
from tabyard.core.host_patterns import HostPattern, is_same_site
from tabyard.core.settings import Settings

pytestmark = pytest.mark.unit

labels = st.text("ab-", min_size=1, max_size=3).map(lambda text: f"a{text}b")
names = st.lists(labels, min_size=1, max_size=3).map(".".join)
ports = st.sampled_from([80, 443, 8080])
patterns = st.builds("{}{}{}".format, st.sampled_from(["", "*."]), names, st.sampled_from(["", ":80", ":8080"]))
lists = st.lists(patterns, max_size=3)


def policy(caller_rules=None, **rules):
    return HostPolicy(Settings(**rules, callers={"local": caller_rules or {}}), "local", is_remote=True)


@given(names, labels, ports)
def test_a_name_matches_only_itself_and_a_star_only_what_is_below(name, label, port):
    exact, below = HostPattern.parse(f"{name.upper()}."), HostPattern.parse(f"*.{name}")
    assert exact.matches(name, port) and below.matches(f"{label}.{name}", port)
    assert not exact.matches(f"{label}.{name}", port) and not below.matches(name, port)
    for lookalike in (f"x{name}", f"{name}.example"):
        assert not exact.matches(lookalike, port) and not below.matches(lookalike, port)


@given(lists, lists, names, ports)
def test_denying_beats_allowing_and_a_caller_can_only_narrow(allowed, own, name, port):
    assert policy(allow_hosts=[*allowed, name], deny_hosts=[name]).name_refusal(name, port)
    if policy(allow_hosts=allowed).name_refusal(name, port):
        assert policy({"allow_hosts": [*own, name]}, allow_hosts=allowed).name_refusal(name, port)


@given(st.ip_addresses(v=4), lists, names, ports)
def test_an_address_gets_the_same_verdict_inside_any_ipv6_wrapping(address, allowed, name, port):
    rules = policy(allow_hosts=allowed)
    wrapped = [
        ipaddress.IPv6Address(f"64:ff9b::{address}"),
        ipaddress.IPv6Address((0x2002 << 112) | int(address) << 80),
    ]
    assert len({rules.address_refusal(name, port, each, True) for each in (address, *wrapped)}) == 1


@given(st.ip_addresses(network="169.254.0.0/16"), names, ports)
def test_no_list_opens_a_link_local_address(address, name, port):
    assert policy(allow_hosts=["*", name, str(address), "0.0.0.0/0"]).address_refusal(name, port, address, False)


@given(labels, labels, st.sampled_from(["com", "co.uk", "github.io"]))
def test_a_site_is_its_registered_domain(one, other, suffix):
    assert is_same_site(f"api.{one}.{suffix}", f"{one}.{suffix}")
    assert is_same_site(f"{one}.{suffix}", f"{other}.{suffix}") == (one == other)


def test_addresses_that_end_alike_are_other_sites():
    assert not is_same_site("127.0.0.1", "127.1.0.1")
