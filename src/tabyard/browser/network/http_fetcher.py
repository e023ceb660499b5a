"""GET requests that Tabyard makes for a caller. Each takes a route through the egress proxy, as a page's does."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import httpcore2
import httpx2

from tabyard.browser.network.connection_gate import ConnectionGate
from tabyard.browser.network.dialer import Dialer, Unreachable
from tabyard.browser.network.egress_proxy import Route
from tabyard.browser.network.proxy_listeners import HostPorts
from tabyard.browser.network.service_client import client_options
from tabyard.core.host_patterns import checked_origin, place_of
from tabyard.core.settings import Settings

_MOST_REDIRECTS = 10
_LONGEST_HOST = 253
# The Fetch standard's bad ports: other protocols listen there, and could take a request for commands.
_UNSAFE_PORTS = frozenset(
    "0 1 7 9 11 13 15 17 19 20 21 22 23 25 37 42 43 53 69 77 79 87 95 101 102 103 104 109 110 111 113 115 117 119 "
    "123 135 137 139 143 161 179 389 427 465 512 513 514 515 526 530 531 532 540 548 554 556 563 587 601 636 989 990 "
    "993 995 1719 1720 1723 2049 3659 4045 4190 5060 5061 6000 6566 6665 6666 6667 6668 6669 6679 6697 10080".split()
)


class NotFetched(Exception):
    """`reason` is what a browser's request log would show for `url`, which may be a redirect's."""

    def __init__(self, url: str, reason: str) -> None:
        super().__init__(reason)
        self.url, self.reason = url, reason


@dataclass(frozen=True)
class FetchOptions:
    accept: str
    most_bytes: int
    # The body of any other type is not read.
    takes: Callable[[str], bool] = lambda _: True


@dataclass(frozen=True)
class FetchResponse:
    url: str
    status: int
    retry_after: str
    # None unless the status is 2xx and the type was wanted.
    text: str | None
    is_cut: bool


class _Tunnels(httpcore2.AnyIOBackend):
    """The library's own SOCKS client would need one more package."""

    def __init__(self, proxy_url: str) -> None:
        self._proxy = place_of(proxy_url)

    async def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore2.AsyncNetworkStream:
        stream, answer = await super().connect_tcp(*self._proxy), b""
        try:
            await stream.write(b"\x05\x01\x00\x05\x01\x00\x03" + bytes([len(host)]) + host.encode() + port.to_bytes(2))
            while len(answer) < 12 and (piece := await stream.read(12 - len(answer))):
                answer += piece
            if answer[2:4] != b"\x05\x00":
                raise Unreachable("SOCKS_CONNECTION_FAILED")
        except BaseException:
            await stream.aclose()
            raise
        return stream


class Fetcher:
    """It keeps no cookies and no connections, so each request is decided anew."""

    def __init__(
        self, settings: Settings, meter: Callable[[int], bool], headers_for: Callable[[str], Awaitable[dict[str, str]]]
    ) -> None:
        self.dialler = Dialer(settings)
        self._settings, self._meter, self._headers_for = settings, meter, headers_for

    def close(self) -> None:
        self.dialler.close()

    async def get(
        self,
        url: str,
        wanted: FetchOptions,
        gate: ConnectionGate,
        seconds: float,
        before: Callable[[str], Awaitable[None]],
    ) -> FetchResponse:
        """`before` is told each address, the redirects' too, and may refuse it by raising."""
        route, entrance = Route(self.dialler), HostPorts()
        route.gate, route.meter = gate, self._meter
        try:
            async with asyncio.timeout(seconds):
                tunnels = _Tunnels(await entrance.open(route))
                for _ in range(_MOST_REDIRECTS + 1):
                    await before(url := _as_sent(url))
                    outcome = await self._get_once(url, wanted, tunnels)
                    if isinstance(outcome, FetchResponse):
                        return outcome
                    url = outcome
                raise Unreachable("TOO_MANY_REDIRECTS")
        except Unreachable as error:
            raise NotFetched(url, route.explain(url, f"net::ERR_{error}")) from None
        except TimeoutError:
            raise NotFetched(url, "net::ERR_TIMED_OUT") from None
        except (httpcore2.NetworkError, httpcore2.ProtocolError, httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise NotFetched(url, f"net::ERR_{'OVER_BUDGET' if route.was_cut else _name_of(error)}") from None
        finally:
            entrance.shut(route)

    async def _get_once(self, url: str, wanted: FetchOptions, tunnels: _Tunnels) -> FetchResponse | str:
        """Or the address that it redirects to."""
        headers = {"Accept": wanted.accept, "Accept-Encoding": "gzip", **await self._headers_for(url)}
        request = httpx2.Request("GET", url, headers=headers)
        tls = self._tls if request.url.scheme == "https" else None
        async with (
            httpcore2.AsyncConnectionPool(ssl_context=tls, network_backend=tunnels) as pool,
            pool.stream("GET", url, headers=request.headers.raw) as raw,
        ):
            response = httpx2.Response(raw.status, headers=raw.headers, content=raw.aiter_stream(), request=request)
            if response.has_redirect_location:
                return str(request.url.join(response.headers["Location"]))
            media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
            text, body = None, bytearray()
            if response.is_success and wanted.takes(media_type):
                async with aclosing(response.aiter_bytes()) as pieces:
                    async for piece in pieces:
                        body += piece
                        if len(body) > wanted.most_bytes:
                            break
                text = body[: wanted.most_bytes].decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff")
            return FetchResponse(
                url, raw.status, response.headers.get("Retry-After", ""), text, len(body) > wanted.most_bytes
            )

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return httpx2.create_ssl_context(client_options(self._settings, "").get("verify", True))


def _as_sent(url: str) -> str:
    """Without a login or a fragment. A host that a browser would read as an address in an old notation is refused."""
    try:
        parsed = httpx2.URL(url).copy_with(userinfo=b"", fragment=None)
        checked_origin(f"{parsed.scheme}://{parsed.netloc.decode()}")
    except (ValueError, httpx2.InvalidURL):
        raise Unreachable("INVALID_URL") from None
    if len(parsed.raw_host) > _LONGEST_HOST:
        raise Unreachable("INVALID_URL")
    if str(parsed.port) in _UNSAFE_PORTS:
        raise Unreachable("UNSAFE_PORT")
    return str(parsed)


def _name_of(error: Exception) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "CERT_INVALID"
    if isinstance(error, httpcore2.ConnectError):
        return "SSL_PROTOCOL_ERROR"
    return "CONNECTION_CLOSED" if isinstance(error, httpcore2.NetworkError) else "INVALID_RESPONSE"
