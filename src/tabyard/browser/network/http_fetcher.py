"""GET requests that Tabyard makes for a caller without a browser. They pass the egress proxy, as a page's do."""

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
from tabyard.browser.network.service_client import tls_context
from tabyard.core.host_patterns import checked_origin, host_and_port, is_loopback
from tabyard.core.settings import Settings

_MAX_REDIRECTS = 10
_MAX_HOST_LENGTH = 253
# The Fetch standard's bad ports: other protocols listen there, and could take a request for commands.
_UNSAFE_PORTS = frozenset(
    "0 1 7 9 11 13 15 17 19 20 21 22 23 25 37 42 43 53 69 77 79 87 95 101 102 103 104 109 110 111 113 115 117 119 "
    "123 135 137 139 143 161 179 389 427 465 512 513 514 515 526 530 531 532 540 548 554 556 563 587 601 636 989 990 "
    "993 995 1719 1720 1723 2049 3659 4045 4190 5060 5061 6000 6566 6665 6666 6667 6668 6669 6679 6697 10080".split()
)
# Chromium's name for each cause, by OpenSSL's words for it.
_CERTIFICATE_ERRORS = {
    "mismatch": "CERT_COMMON_NAME_INVALID",
    "has expired": "CERT_DATE_INVALID",
    "not yet valid": "CERT_DATE_INVALID",
    "issuer certificate": "CERT_AUTHORITY_INVALID",
    "signed certificate": "CERT_AUTHORITY_INVALID",
}


class NotFetched(Exception):
    """A fetch failed. `reason` is what a browser's request log would show for `url`, which may be a redirect target."""

    def __init__(self, url: str, reason: str) -> None:
        super().__init__(reason)
        self.url, self.reason = url, reason


@dataclass(frozen=True)
class FetchOptions:
    accept: str
    max_bytes: int
    # Given the media type, says whether the body is wanted.
    wants_media_type: Callable[[str], bool] = lambda _: True


@dataclass(frozen=True)
class FetchResponse:
    url: str
    status: int
    retry_after: str
    # None unless the status is 2xx and the type was wanted.
    text: str | None
    is_truncated: bool
    # The bytes of `text`.
    body: bytes


class _SocksBackend(httpcore2.AnyIOBackend):
    """An httpcore backend that connects through SOCKS5. The library's own client leaks a refused socket."""

    def __init__(self, proxy_url: str) -> None:
        self._proxy = host_and_port(proxy_url)

    async def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore2.AsyncNetworkStream:
        stream = await super().connect_tcp(*self._proxy)
        answer = b""
        try:
            await stream.write(b"\x05\x01\x00\x05\x01\x00\x03" + bytes([len(host)]) + host.encode() + port.to_bytes(2))
            while len(answer) < 12 and (chunk := await stream.read(12 - len(answer))):
                answer += chunk
            if answer[2:4] != b"\x05\x00":
                raise Unreachable("SOCKS_CONNECTION_FAILED")
        except BaseException:
            await stream.aclose()
            raise
        return stream


class Fetcher:
    """An HTTP client that keeps no cookies and no connections, so that the gate checks every request."""

    def __init__(
        self, settings: Settings, meter: Callable[[int], bool], headers_for: Callable[[str], Awaitable[dict[str, str]]]
    ) -> None:
        self.dialer = Dialer(settings)
        self._settings, self._meter, self._headers_for = settings, meter, headers_for

    def close(self) -> None:
        self.dialer.close()

    async def get(
        self,
        url: str,
        options: FetchOptions,
        gate: ConnectionGate,
        seconds: float,
        before: Callable[[str], Awaitable[None]],
    ) -> FetchResponse:
        """Fetch `url` and follow its redirects. `before` is called with each URL, and may refuse it by raising."""
        route = Route(self.dialer)
        proxy_listener = HostPorts()
        route.gate, route.meter = gate, self._meter
        try:
            async with asyncio.timeout(seconds):
                backend = _SocksBackend(await proxy_listener.open(route))
                for _ in range(_MAX_REDIRECTS + 1):
                    await before(url := _checked_url(url))
                    outcome = await self._get_once(url, options, backend)
                    if isinstance(outcome, FetchResponse):
                        return outcome
                    url = outcome
                raise Unreachable("TOO_MANY_REDIRECTS")
        except Unreachable as error:
            raise NotFetched(url, route.explain_failure(url, f"net::ERR_{error}")) from None
        except TimeoutError:
            raise NotFetched(url, "net::ERR_TIMED_OUT") from None
        except (httpcore2.NetworkError, httpcore2.ProtocolError, httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise NotFetched(
                url, f"net::ERR_{'OVER_BUDGET' if route.was_over_budget else _chromium_error_name(error)}"
            ) from None
        finally:
            proxy_listener.close_route(route)

    async def _get_once(self, url: str, options: FetchOptions, backend: _SocksBackend) -> FetchResponse | str:
        """Make one request. Returns the response, or the URL that it redirects to."""
        headers = {"Accept": options.accept, "Accept-Encoding": "gzip", **await self._headers_for(url)}
        request = httpx2.Request("GET", url, headers=headers)
        tls = self._tls_for(request.url.host) if request.url.scheme == "https" else None
        async with (
            httpcore2.AsyncConnectionPool(ssl_context=tls, network_backend=backend) as pool,
            pool.stream("GET", url, headers=request.headers.raw) as raw,
        ):
            response = httpx2.Response(raw.status, headers=raw.headers, content=raw.aiter_stream(), request=request)
            if response.has_redirect_location:
                return str(request.url.join(response.headers["Location"]))
            media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
            text = None
            body = bytearray()
            if response.is_success and options.wants_media_type(media_type):
                async with aclosing(response.aiter_bytes()) as chunks:
                    async for chunk in chunks:
                        body += chunk
                        if len(body) > options.max_bytes:
                            break
                text = body[: options.max_bytes].decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff")
            is_cut = len(body) > options.max_bytes
            retry_after = response.headers.get("Retry-After", "")
            return FetchResponse(url, raw.status, retry_after, text, is_cut, bytes(body[: options.max_bytes]))

    def _tls_for(self, host: str) -> ssl.SSLContext:
        if is_loopback(host) and not self._settings.check_loopback_certificates:
            return httpx2.create_ssl_context(verify=False)
        return self._tls

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context(self._settings)


def _checked_url(url: str) -> str:
    """The URL without login and fragment. Refuses unsafe ports, and hosts that are IP addresses in an old notation."""
    try:
        parsed = httpx2.URL(url).copy_with(userinfo=b"", fragment=None)
        checked_origin(f"{parsed.scheme}://{parsed.netloc.decode()}")
    except (ValueError, httpx2.InvalidURL):
        raise Unreachable("INVALID_URL") from None
    if len(parsed.raw_host) > _MAX_HOST_LENGTH:
        raise Unreachable("INVALID_URL")
    if str(parsed.port) in _UNSAFE_PORTS:
        raise Unreachable("UNSAFE_PORT")
    return str(parsed)


def _chromium_error_name(error: Exception) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return next((name for words, name in _CERTIFICATE_ERRORS.items() if words in str(error)), "CERT_INVALID")
    if isinstance(error, httpcore2.ConnectError):
        return "SSL_PROTOCOL_ERROR"
    return "CONNECTION_CLOSED" if isinstance(error, httpcore2.NetworkError) else "INVALID_RESPONSE"
