"""Opens the outward connection for a host and port: directly, or through the proxy that the environment names."""

import asyncio
import base64
import errno
import ipaddress
import socket
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any
from urllib.parse import unquote, urlsplit

import aiohappyeyeballs

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_CONNECT_S = 20
_NEXT_ADDRESS_S = 0.25
_NAMES_KEPT_S = 30
_MOST_NAMES = 1000
_LOOPBACK = ("127.0.0.1", "::1")
_REASONS = {
    errno.ECONNREFUSED: "CONNECTION_REFUSED",
    errno.ENETUNREACH: "ADDRESS_UNREACHABLE",
    errno.EHOSTUNREACH: "ADDRESS_UNREACHABLE",
    errno.EMFILE: "INSUFFICIENT_RESOURCES",
}


class Unreachable(Exception):
    """No connection came about, so nothing was sent. The message is Chromium's name for the cause."""


class Dialler:
    def __init__(self) -> None:
        # Its own threads: slow name servers must not hold up the work that shares the loop's few.
        self._threads = ThreadPoolExecutor(32, "resolver")
        self._names: dict[str, tuple[float, asyncio.Future[list[Any]]]] = {}
        self._proxies = urllib.request.getproxies()

    async def dial(self, host: str, port: int) -> Streams:
        try:
            async with asyncio.timeout(_CONNECT_S):
                proxy = self._proxy_for(host, port)
                return await (self._tunnel(proxy, host, port) if proxy else self._connect(host, port))
        except TimeoutError:
            raise Unreachable("CONNECTION_TIMED_OUT") from None

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _connect(self, host: str, port: int) -> Streams:
        places: list[Any] = [
            (
                socket.AF_INET6 if ":" in address else socket.AF_INET,
                socket.SOCK_STREAM,
                socket.IPPROTO_TCP,
                "",
                (address, port),
            )
            for address in await self._resolve(host)
        ]
        try:
            connected = await aiohappyeyeballs.start_connection(places, happy_eyeballs_delay=_NEXT_ADDRESS_S)
        except OSError as error:
            # Addresses that failed in different ways leave only a message that lists the numbers.
            known = (name for number, name in _REASONS.items() if f"[Errno {number}]" in str(error))
            fallback = "CONNECTION_REFUSED" if isinstance(error, ConnectionRefusedError) else "CONNECTION_FAILED"
            raise Unreachable(next(known, fallback)) from None
        return await asyncio.open_connection(sock=connected)

    async def _resolve(self, host: str) -> list[str]:
        if _address(host):
            return [host]
        if _is_localhost(host):
            return list(_LOOPBACK)
        now = time.monotonic()
        asked, lookup = self._names.get(host, (0, None))
        if lookup is None or now - asked > _NAMES_KEPT_S or (lookup.done() and lookup.exception()):
            if len(self._names) > _MOST_NAMES:
                self._names.clear()
            lookup = asyncio.get_running_loop().run_in_executor(
                self._threads, socket.getaddrinfo, host, None, 0, socket.SOCK_STREAM
            )
            lookup.add_done_callback(lambda done: done.cancelled() or done.exception())
            self._names[host] = now, lookup
        try:
            return [entry[4][0] for entry in await asyncio.shield(lookup)]
        except (OSError, UnicodeError):
            raise Unreachable("NAME_NOT_RESOLVED") from None

    def _proxy_for(self, host: str, port: int) -> str | None:
        proxy = self._proxies.get("http" if port == 80 else "https") or self._proxies.get("all")
        if not proxy or _is_localhost(host) or ((address := _address(host)) and address.is_loopback):
            return None
        return None if urllib.request.proxy_bypass(host) else proxy

    async def _tunnel(self, proxy: str, host: str, port: int) -> Streams:
        try:
            parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
            if parts.scheme != "http" or not parts.hostname:
                raise Unreachable("NO_SUPPORTED_PROXIES")
            reader, writer = await self._connect(parts.hostname, parts.port or 80)
        except (Unreachable, ValueError):
            raise Unreachable("PROXY_CONNECTION_FAILED") from None
        place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        lines = [f"CONNECT {place} HTTP/1.1", f"Host: {place}"]
        if parts.username:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}")
        with ExitStack() as unless_open:
            unless_open.callback(writer.close)
            writer.write("\r\n".join([*lines, "", ""]).encode())
            try:
                answer = await reader.readuntil(b"\r\n\r\n")
            except (OSError, EOFError, asyncio.LimitOverrunError):
                answer = b""
            if not answer.partition(b" ")[2].startswith(b"2"):
                raise Unreachable("TUNNEL_CONNECTION_FAILED")
            unless_open.pop_all()
        return reader, writer


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_localhost(host: str) -> bool:
    """Browsers take these for this machine without asking a name server."""
    return f".{host.removesuffix('.')}".endswith(".localhost")
