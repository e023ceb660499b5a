"""Classifies IP addresses as public, local or forbidden, and tracks the ports that Tabyard listens on."""

import ipaddress
from collections import Counter
from enum import Enum

import psutil

from tabyard.core.host_patterns import Address, address_in

# Ports that Tabyard itself listens on. A page that reached one could drive Tabyard, or bypass the proxy.
own_ports = Counter[int]()

# Clouds hand out credentials here, outside the link-local ranges.
_METADATA = tuple(
    map(ipaddress.ip_network, ("100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::/32", "fd20:ce::254"))
)
# Their last 32 bits are an IPv4 address, which a gateway delivers to.
_EMBEDDING_IPV4 = tuple(map(ipaddress.ip_network, ("64:ff9b::/96", "64:ff9b:1::/48", "::ffff:0:0:0/96", "::/96")))
# VPN clients with fake-IP DNS (Clash, mihomo, Surge, sing-box) answer each name with an address from these ranges,
# and pass connections to it on to the real host.
_FAKE_IP = tuple(map(ipaddress.ip_network, ("198.18.0.0/15", "2001:2::/48", "fc00::/18", "fdfe:dcba:9876::/64")))


class AddressKind(Enum):
    PUBLIC = "public"
    # Loopback, private ranges, and whatever else is not routed on the internet.
    LOCAL = "local"
    # Link-local, multicast and cloud metadata addresses, which no setting opens.
    FORBIDDEN = "forbidden"


def classify_address(address: Address) -> AddressKind:
    if address.is_link_local or address.is_multicast or any(address in network for network in _METADATA):
        return AddressKind.FORBIDDEN
    if inner := embedded_ipv4(address):
        return classify_address(inner)
    is_public = address.is_global and not getattr(address, "is_site_local", False)
    return AddressKind.PUBLIC if is_public else AddressKind.LOCAL


def is_fake_ip(host: str, address: Address) -> bool:
    """Whether a name resolved into a range that fake-IP DNS uses. An address written in a URL never counts."""
    return not address_in(host) and any(address in network for network in _FAKE_IP)


def effective_address(address: Address) -> Address | None:
    """The address that a connection to `address` really arrives at, if that is a different one."""
    if address.is_unspecified:
        return ipaddress.ip_address("127.0.0.1" if address.version == 4 else "::1")
    return embedded_ipv4(address)


def embedded_ipv4(address: Address) -> ipaddress.IPv4Address | None:
    if address.version == 4 or address.is_loopback:
        return None
    if any(address in network for network in _EMBEDDING_IPV4):
        return ipaddress.IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or (address.teredo[1] if address.teredo else None)


def is_own_port(address: Address, port: int) -> bool:
    if not own_ports[port]:
        return False
    interfaces = psutil.net_if_addrs().values()
    own = (address_in(entry.address.partition("%")[0]) for entries in interfaces for entry in entries)
    return address.is_loopback or address.is_unspecified or address in own
