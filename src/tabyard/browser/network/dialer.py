"""Resolves host names and opens outgoing TCP connections: directly, or through an upstream proxy."""

import asyncio
import errno
import random
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple
from urllib.parse import SplitResult, urlsplit

import aiohappyeyeballs

from tabyard.browser.network.proxy_choice import ProxyChoice
from tabyard.core.host_patterns import address_in, is_localhost
from tabyard.core.settings import Settings

# Imported where it is used, since most servers have no upstream proxy.
if TYPE_CHECKING:
    from tabyard.browser.network.upstream_proxy import TunnelAnswer

_CONNECT_TIMEOUT_S = 20
_NEXT_ADDRESS_S = 0.25
_DNS_CACHE_S = 30
# Long enough for one page's many requests to a host that is gone, and too short to spoil an agent's retry.
_DNS_FAILURE_CACHE_S = 0.5
_MAX_CACHED_NAMES = 1000
_LOOPBACK = ("127.0.0.1", "::1")
_PROXY_PORTS = {"http": 80, "socks5": 1080, "socks5h": 1080}
_REASONS = {
    errno.ECONNREFUSED: "CONNECTION_REFUSED",
    errno.ENETUNREACH: "ADDRESS_UNREACHABLE",
    errno.EHOSTUNREACH: "ADDRESS_UNREACHABLE",
    errno.EMFILE: "INSUFFICIENT_RESOURCES",
}


class Unreachable(Exception):
    """No connection was made, so nothing was sent. The message is Chromium's name for the cause."""


class Forbidden(Unreachable):
    """The cluster's egress proxy refused the connection. The message is the reason, phrased to follow the host."""


class OuterProxy(NamedTuple):
    """The cluster's egress proxy (`tabyard proxy`), and one session's credential for it."""

    addresses: list[str]
    port: int
    token: str


class Stream(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    # Applied to the bytes that are sent to the site.
    rewrite: Callable[[bytes], bytes] = bytes


class Dialer:
    """Opens connections to sites, and caches DNS answers briefly."""

    # Set in a worker pod, where it is the only way to the network.
    outer_proxy: ClassVar[OuterProxy | None] = None

    def __init__(self, settings: Settings) -> None:
        # Slow name servers must not hold up other work, which shares the event loop's few default threads.
        self._threads = ThreadPoolExecutor(64, "resolver")
        self._names: dict[str, tuple[float, asyncio.Future[list[Any]]]] = {}
        self._proxies = ProxyChoice(settings)

    async def resolve(self, host: str, port: int) -> list[str]:
        """The host's IP addresses; empty if an upstream proxy will resolve the name."""
        is_proxied = self.outer_proxy or self._proxy_for(host, port)
        return [] if is_proxied and not address_in(host) else await self._resolve(host)

    async def dial(self, host: str, port: int, addresses: list[str]) -> Stream:
        """Connect to one of `addresses`. The name is not resolved again, so it cannot rebind after its check."""
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT_S):
                if self.outer_proxy:
                    return await self._dial_outer_proxy(self.outer_proxy, host, port)
                proxy = self._proxy_for(host, port)
                return await (self._dial_upstream_proxy(proxy, host, port) if proxy else self._connect(addresses, port))
        except TimeoutError:
            raise Unreachable("CONNECTION_TIMED_OUT") from None

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _connect(self, addresses: list[str], port: int) -> Stream:
        address_infos: list[Any] = []
        for address in addresses:
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            address_infos.append((family, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (address, port)))
        try:
            connected = await aiohappyeyeballs.start_connection(address_infos, happy_eyeballs_delay=_NEXT_ADDRESS_S)
        except OSError as error:
            # Addresses that failed in different ways leave only a message that lists the numbers.
            known = (name for number, name in _REASONS.items() if f"[Errno {number}]" in str(error))
            fallback = "CONNECTION_REFUSED" if isinstance(error, ConnectionRefusedError) else "CONNECTION_FAILED"
            raise Unreachable(next(known, fallback)) from None
        return Stream(*await asyncio.open_connection(sock=connected))

    async def _resolve(self, host: str) -> list[str]:
        if address_in(host):
            return [host]
        if is_localhost(host):
            return list(_LOOPBACK)
        now = time.monotonic()
        asked_at, lookup = self._names.get(host, (0, None))
        has_failed = lookup and lookup.done() and lookup.exception()
        if lookup is None or now - asked_at > (_DNS_FAILURE_CACHE_S if has_failed else _DNS_CACHE_S):
            if len(self._names) > _MAX_CACHED_NAMES:
                self._names.clear()
            lookup = asyncio.get_running_loop().run_in_executor(
                self._threads, socket.getaddrinfo, host, None, 0, socket.SOCK_STREAM
            )
            lookup.add_done_callback(lambda done: done.cancelled() or done.exception())
            self._names[host] = now, lookup
        try:
            return [entry[4][0] for entry in await asyncio.wait_for(asyncio.shield(lookup), _CONNECT_TIMEOUT_S)]
        except (OSError, UnicodeError):
            raise Unreachable("NAME_NOT_RESOLVED") from None

    def _proxy_for(self, host: str, port: int) -> str | None:
        return self._proxies.for_host(host, port, is_plain_http=port == 80)

    async def _dial_upstream_proxy(self, proxy_url: str, host: str, port: int) -> Stream:
        try:
            proxy = urlsplit(proxy_url)
            if proxy.scheme not in _PROXY_PORTS or not proxy.hostname:
                raise ValueError
            stream = await self._connect(await self._resolve(proxy.hostname), proxy.port or _PROXY_PORTS[proxy.scheme])
        except (Unreachable, ValueError):
            raise Unreachable("PROXY_CONNECTION_FAILED") from None
        if proxy.scheme == "http" and port == 80:
            from tabyard.browser.network.upstream_proxy import PlainRequests

            return stream._replace(rewrite=PlainRequests(proxy, host).rewrite)
        answer = await _tunnel(stream, proxy, host, port)
        if answer.status == 407:
            if answer.schemes and "Basic" not in answer.schemes:
                raise Unreachable(f"PROXY_AUTH_UNSUPPORTED, it wants {' or '.join(answer.schemes)}")
            raise Unreachable("PROXY_AUTH_REQUESTED")
        if not answer.is_open:
            raise Unreachable("TUNNEL_CONNECTION_FAILED")
        return stream

    async def _dial_outer_proxy(self, proxy: OuterProxy, host: str, port: int) -> Stream:
        try:
            stream = await self._connect(random.sample(proxy.addresses, len(proxy.addresses)), proxy.port)
        except (Unreachable, ValueError):
            raise Unreachable("PROXY_CONNECTION_FAILED") from None
        status, reason, _ = await _tunnel(stream, urlsplit(f"//session:{proxy.token}@"), host, port)
        if status == 403:
            raise Forbidden(reason)
        if status != 200:
            raise Unreachable(reason if status == 502 else "TUNNEL_CONNECTION_FAILED")
        return stream


async def _tunnel(stream: Stream, proxy: SplitResult, host: str, port: int) -> "TunnelAnswer":
    """Ask a proxy for a tunnel. The stream is closed unless it gives one."""
    from tabyard.browser.network import upstream_proxy

    answer = upstream_proxy.TunnelAnswer(0)
    open_tunnel = upstream_proxy.open_socks_tunnel if proxy.scheme.startswith("socks") else upstream_proxy.open_tunnel
    try:
        answer = await open_tunnel(stream.reader, stream.writer, proxy, host, port)
        return answer
    finally:
        if not answer.is_open:
            stream.writer.close()
