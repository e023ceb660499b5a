"""Hosts, origins and sites: reading them from URLs, comparing them, and the patterns of allow and deny lists."""

import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
_Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_DEFAULT_PORTS = {"http": 80, "https": 443}
_NAME = re.compile(r"([a-z0-9_-]+\.)*[a-z0-9_-]+")
# Browsers read such a name as an address in an old notation.
_ENDS_IN_NUMBER = re.compile(r"(^|\.)(\d+|0x[\da-f]*)$")


def address_in(host: str) -> Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_localhost(host: str) -> bool:
    """Whether it is `localhost` or a name below it, which browsers resolve without asking a name server."""
    return f".{host.removesuffix('.')}".endswith(".localhost")


def is_loopback(host: str) -> bool:
    return is_localhost(host) or bool((address := address_in(host)) and address.is_loopback)


def join_host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def host_and_port(url: str) -> tuple[str, int]:
    """A URL's host, as the proxy sees it, and its port."""
    parts = urlsplit(url)
    host = (parts.hostname or "").removesuffix(".")
    return host, parts.port or _DEFAULT_PORTS.get(parts.scheme, 0)


def is_same_site(host: str, other: str) -> bool:
    """Whether two hosts are under one registered domain, as `api.shop.co.uk` and `shop.co.uk` are."""
    if host == other:
        return True
    # The comparison of the last labels spares loading the suffix list.
    if host.split(".")[-2:] != other.split(".")[-2:] or address_in(host):
        return False
    site_of = _site_finder()
    return (site_of(host) or host) == (site_of(other) or other)


@cache
def _site_finder() -> Callable[[str], str | None]:
    from publicsuffixlist import PublicSuffixList

    finder: Callable[[str], str | None] = PublicSuffixList().privatesuffix
    return finder


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
    port = "" if parts.port in (None, _DEFAULT_PORTS.get(parts.scheme)) else f":{parts.port}"
    return f"{parts.scheme}://{host}{port}"


def without_origin(url: str, page_url: str) -> str:
    """The address from its path on if it has the page's origin, and otherwise all of it."""
    origin = "/".join(page_url.split("/", 3)[:3])
    return url.removeprefix(origin) if url.startswith(origin + "/") else url


def checked_origin(text: str) -> str:
    """The origin in its normal form. Raises `ValueError` if the text is anything more or less than one."""
    if "@" in text:
        raise ValueError("an origin has no user or password")
    parts = urlsplit(text)
    if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or text.rstrip("/").count("/") > 2:
        raise ValueError(f"{text!r} is not an origin such as https://app.example.com, with no path")
    if address_in(parts.hostname):
        return origin_of(text)
    return origin_of(text).replace(parts.hostname, _checked_name(parts.hostname))


def _checked_name(name: str) -> str:
    name = name.lower().removesuffix(".")
    if not name.isascii():
        raise ValueError(f"write {name!r} in its xn-- form")
    if not _NAME.fullmatch(name) or _ENDS_IN_NUMBER.search(name):
        raise ValueError(f"{name!r} is not a host. Write example.com, *.example.com, example.com:8443 or 10.0.0.0/8")
    return name


@dataclass(frozen=True)
class HostPattern:
    """An entry of a host list: `*`, a name, `*.name`, an address or a network, each with an optional port."""

    host: str | _Network
    port: int | None

    @classmethod
    def parse(cls, text: str) -> "HostPattern":
        if "://" in text:
            raise ValueError(f"{text!r} is a URL. Give only its host, and perhaps a port")
        with_port = re.fullmatch(r"(\[.*\]|[^:]*):(\d{1,5})", text)
        host, port = (with_port[1], int(with_port[2])) if with_port else (text, None)
        if port is not None and not 0 < port < 2**16:
            raise ValueError(f"{text!r} has no possible port")
        try:
            return cls(ipaddress.ip_network(address_in(host.strip("[]")) or host.strip("[]"), strict=False), port)
        except ValueError:
            wildcard = "*." if host.startswith("*.") else ""
            return cls(host if host == "*" else wildcard + _checked_name(host.removeprefix(wildcard)), port)

    def matches(self, host: str, port: int) -> bool:
        if self.port not in (None, port):
            return False
        if not isinstance(self.host, str):
            return bool((address := address_in(host)) and address in self.host)
        return host.endswith(self.host[1:]) if self.host.startswith("*") else host == self.host
