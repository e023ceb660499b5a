"""What kind of place an address is. Pure functions, but for the list of this process's own ports."""

import ipaddress
from collections import Counter
from enum import Enum

import psutil

from tabyard.core.host_patterns import Address, address_in

# Ports that Tabyard itself listens on. A page that reached one could drive it, or go round the proxy.
own_ports = Counter[int]()

# Clouds hand out credentials here, outside the link-local ranges.
_METADATA = tuple(
    map(ipaddress.ip_network, ("100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::/32", "fd20:ce::254"))
)
# Their last 32 bits are an IPv4 address, which a gateway delivers to.
_CARRYING_IPV4 = tuple(map(ipaddress.ip_network, ("64:ff9b::/96", "64:ff9b:1::/48", "::ffff:0:0:0/96", "::/96")))
# VPN clients with fake-IP DNS (Clash, mihomo, Surge, sing-box) answer each name with an address from these ranges,
# and pass connections to it on to the real host.
_FAKE_IP = tuple(map(ipaddress.ip_network, ("198.18.0.0/15", "2001:2::/48", "fc00::/18", "fdfe:dcba:9876::/64")))


class AddressKind(Enum):
    PUBLIC = "public"
    # Loopback, private ranges, and whatever else is not routed on the internet.
    LOCAL = "local"
    FORBIDDEN = "forbidden"


def reach_of(address: Address) -> AddressKind:
    if address.is_link_local or address.is_multicast or any(address in network for network in _METADATA):
        return AddressKind.FORBIDDEN
    if inner := carried_by(address):
        return reach_of(inner)
    return (
        AddressKind.PUBLIC if address.is_global and not getattr(address, "is_site_local", False) else AddressKind.LOCAL
    )


def is_fake_ip(host: str, address: Address) -> bool:
    """Whether a name resolved into a range that fake-IP DNS uses. An address written in a URL never counts."""
    return not address_in(host) and any(address in network for network in _FAKE_IP)


def delivered_to(address: Address) -> Address | None:
    """Another address that a connection to this one arrives at."""
    if address.is_unspecified:
        return ipaddress.ip_address("127.0.0.1" if address.version == 4 else "::1")
    return carried_by(address)


def carried_by(address: Address) -> ipaddress.IPv4Address | None:
    if address.version == 4 or address.is_loopback:
        return None
    if any(address in network for network in _CARRYING_IPV4):
        return ipaddress.IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or (address.teredo[1] if address.teredo else None)


def is_own_port(address: Address, port: int) -> bool:
    if not own_ports[port]:
        return False
    held = (address_in(entry.address.partition("%")[0]) for each in psutil.net_if_addrs().values() for entry in each)
    return address.is_loopback or address.is_unspecified or address in held
