"""The egress proxy, a SOCKS5 server. Every connection of a session is a tunnel through that session's `Route`.

A SOCKS tunnel names its host, so it can be checked, and leaves HTTP and TLS untouched.
"""

import asyncio
import ipaddress
import re
import socket
import struct
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from tabyard.browser.network.connection_gate import ConnectionGate, Refused
from tabyard.browser.network.dialer import Dialer, Forbidden, Stream, Unreachable
from tabyard.browser.network.local_files import LocalFiles
from tabyard.core.background_tasks import BackgroundTasks
from tabyard.core.host_patterns import host_and_port

_HANDSHAKE_TIMEOUT_S = 10
_CHUNK_BYTES = 2**18
_MAX_FAILURES_KEPT = 200
# Chromium opens far fewer. More would be a hostile browser, out to use up this process's file descriptors.
MAX_TUNNELS = 512
_CONNECT = b"\x05\x01\x00"
_BY_NAME = 3
_ADDRESS_BYTES = {1: 4, 4: 16}
_NO_LOGIN_NEEDED = b"\x05\x00"
_CONNECTED = b"\x05\x00\x00\x01" + bytes(6)
_NOT_CONNECTED = b"\x05\x04\x00\x01" + bytes(6)
_HOST = re.compile(rb"[\w.:\[\]-]+")
_RESET_ON_CLOSE = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)


class Route:
    """One session's tunnels through the egress proxy. It refuses every connection until it is given a gate."""

    gate: ConnectionGate | None = None
    # The folder that one host name stands for.
    local_files: LocalFiles | None = None

    def __init__(self, dialer: Dialer) -> None:
        self.bytes_transferred = 0
        # Called with the size of each chunk. It returns whether the traffic budget allows it.
        self.meter: Callable[[int], bool] = lambda _: True
        # Whether the meter has stopped some traffic since this flag was last reset.
        self.was_over_budget = False
        self.dialer = dialer
        self._tunnels = BackgroundTasks()
        # For each open tunnel: the host and port that it was asked for, and the addresses that passed.
        self._admitted: dict[asyncio.Task[None], tuple[str, int, list[str]]] = {}
        # For each open tunnel, the monotonic time of its last traffic.
        self._last_used: dict[asyncio.Task[None], float] = {}
        self._failures: dict[tuple[str, int], str] = {}

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._tunnels) >= MAX_TUNNELS:
            writer.close()
            return
        tunnel = self._tunnels.start(self._serve(reader, writer))
        tunnel.add_done_callback(lambda _: self._admitted.pop(tunnel, None))
        tunnel.add_done_callback(lambda _: self._last_used.pop(tunnel, None))
        tunnel.add_done_callback(lambda _: writer.close())
        self._last_used[tunnel] = time.monotonic()

    def explain_failure(self, url: str, failure: str) -> str:
        """Replace the browser's generic SOCKS error with the real reason why the tunnel to `url` failed."""
        if "ERR_SOCKS" not in failure:
            return failure
        return self._failures.get(host_and_port(url), "net::ERR_CONNECTION_FAILED")

    def recheck_tunnels(self) -> None:
        """Cut the open tunnels that the gate would now refuse, so that a new page cannot reuse them."""
        if gate := self.gate:
            has_public_page = gate.has_public_page
            for tunnel, (host, port, addresses) in self._admitted.items():
                if gate.would_now_refuse(host, port, addresses, has_public_page):
                    tunnel.cancel()

    def close_tunnels_unused_since(self, moment: float) -> None:
        """Cut the tunnels with no traffic since a monotonic time. A browser keeps them for as long as a site does."""
        for tunnel, last_used in self._last_used.items():
            if last_used <= moment:
                tunnel.cancel()

    def close(self) -> None:
        self.meter = lambda _: False
        self._tunnels.cancel()

    def _note_failure(self, endpoint: tuple[str, int], cause: Unreachable) -> None:
        self._failures[endpoint] = str(cause) if isinstance(cause, Refused) else f"net::ERR_{cause}"
        if len(self._failures) > _MAX_FAILURES_KEPT:
            del self._failures[next(iter(self._failures))]

    def _count_traffic(self, count: int) -> bool:
        self.bytes_transferred += count
        is_within_budget = self.meter(count)
        self.was_over_budget |= not is_within_budget
        return is_within_budget

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            async with asyncio.timeout(_HANDSHAKE_TIMEOUT_S):
                endpoint = await _read_request(reader, writer)
        except (OSError, EOFError):
            return
        if self.local_files and self.local_files.serves(*endpoint):
            # Imported here, since most sessions have no such folder.
            from tabyard.browser.network.local_file_server import answer_request

            writer.write(_CONNECTED)
            await answer_request(self.local_files, reader, writer)
            return
        try:
            if not self.gate or not self._count_traffic(0):
                raise Unreachable("OVER_BUDGET")
            addresses = await self.gate.admit(*endpoint)
            if tunnel := asyncio.current_task():
                self._admitted[tunnel] = *endpoint, addresses
            # This look-up may have shown a page's own name to be public.
            if endpoint[0] in self.gate.top_hosts():
                self.recheck_tunnels()
            site = await self.dialer.dial(*endpoint, addresses)
        except Unreachable as error:
            cause = (
                self.gate.record_refusal(*endpoint, str(error)) if isinstance(error, Forbidden) and self.gate else error
            )
            self._note_failure(endpoint, cause)
            writer.write(_NOT_CONNECTED)
            return

        def count_traffic(count: int) -> bool:
            if tunnel in self._last_used:
                self._last_used[tunnel] = time.monotonic()
            return self._count_traffic(count)

        writer.write(_CONNECTED)
        await relay(Stream(reader, writer), site, count_traffic)


async def relay(client: Stream, site: Stream, count_traffic: Callable[[int], bool]) -> None:
    """Relay bytes in both directions, until the site's side ends."""
    outward = asyncio.create_task(_pump(client._replace(rewrite=site.rewrite), site.writer, count_traffic))
    try:
        await _pump(site._replace(rewrite=bytes), client.writer, count_traffic)
    finally:
        outward.cancel()
        site.writer.transport.abort()


async def _pump(source: Stream, sink: asyncio.StreamWriter, count_traffic: Callable[[int], bool]) -> None:
    """Copy one direction. The sink is reset unless the source ended cleanly, so a cut download cannot look whole."""
    with suppress(OSError):
        while chunk := await source.reader.read(_CHUNK_BYTES):
            if not count_traffic(len(chunk)):
                break
            sink.write(source.rewrite(chunk))
            await sink.drain()
        else:
            sink.close()
            return
    with suppress(OSError):
        sink.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
    sink.transport.abort()


async def _read_request(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> tuple[str, int]:
    version, methods = await reader.readexactly(2)
    if version != 5:
        raise ConnectionError("not SOCKS5")
    await reader.readexactly(methods)
    writer.write(_NO_LOGIN_NEEDED)
    head = await reader.readexactly(4)
    if head[:3] != _CONNECT or head[3] not in (_BY_NAME, *_ADDRESS_BYTES):
        raise ConnectionError("not a request for a tunnel")
    # Chromium sends even an address as a name. libcurl does not.
    if head[3] == _BY_NAME:
        host = await reader.readexactly((await reader.readexactly(1))[0])
    else:
        host = str(ipaddress.ip_address(await reader.readexactly(_ADDRESS_BYTES[head[3]]))).encode()
    port = int.from_bytes(await reader.readexactly(2))
    if not _HOST.fullmatch(host):
        raise ConnectionError("not a host name")
    return host.decode().strip("[]").lower().removesuffix("."), port
