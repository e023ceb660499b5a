"""The egress proxy. Every connection of a session passes through its route, as a SOCKS5 tunnel.

A tunnel names its host, and leaves HTTP and TLS as the page and the site spoke them.
"""

import asyncio
import re
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from tabyard.network.dialling import Dialler, Streams, Unreachable

_GREETING_S = 10
_CHUNK = 2**18
_FAILURES_KEPT = 200
# Chromium keeps to far fewer. More would be a browser out to use up this process's descriptors.
_MOST_TUNNELS = 512
_CONNECT_BY_NAME = b"\x05\x01\x00\x03"
_NO_LOGIN_NEEDED = b"\x05\x00"
_CONNECTED = b"\x05\x00\x00\x01" + bytes(6)
_NOT_CONNECTED = b"\x05\x04\x00\x01" + bytes(6)
_HOST = re.compile(rb"[\x21-\x7e]+")
_PORTS = {"http": 80, "https": 443}
_RESET_ON_CLOSE = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)


class Route:
    """One session's way out."""

    def __init__(self, dialler: Dialler) -> None:
        self.bytes_carried = 0
        # Is told of all traffic, and answers whether there may be more.
        self.meter: Callable[[int], bool] = lambda _: True
        # Whether the meter has stopped something since this was last reset.
        self.was_cut = False
        self._dialler = dialler
        self._tunnels: set[asyncio.Task[None]] = set()
        self._failures: dict[tuple[str, int], str] = {}

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._tunnels) >= _MOST_TUNNELS:
            writer.close()
            return
        tunnel = asyncio.create_task(self._serve(reader, writer))
        self._tunnels.add(tunnel)
        tunnel.add_done_callback(self._tunnels.discard)
        tunnel.add_done_callback(lambda _: writer.close())

    def explain(self, url: str, failure: str) -> str:
        """The browser knows only that a tunnel failed. This is the reason that it would have given without one."""
        if "ERR_SOCKS" not in failure:
            return failure
        parts = urlsplit(url)
        place = (parts.hostname or "", parts.port or _PORTS.get(parts.scheme, 0))
        return f"net::ERR_{self._failures.get(place, 'CONNECTION_FAILED')}"

    def close(self) -> None:
        self.meter = lambda _: False
        for tunnel in self._tunnels:
            tunnel.cancel()

    def _may_carry(self, count: int) -> bool:
        self.bytes_carried += count
        is_within = self.meter(count)
        self.was_cut |= not is_within
        return is_within

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            async with asyncio.timeout(_GREETING_S):
                place = await _read_request(reader, writer)
        except (OSError, EOFError):
            return
        try:
            if not self._may_carry(0):
                raise Unreachable("OVER_BUDGET")
            site = await self._dialler.dial(*place)
        except Unreachable as error:
            self._failures[place] = str(error)
            if len(self._failures) > _FAILURES_KEPT:
                del self._failures[next(iter(self._failures))]
            writer.write(_NOT_CONNECTED)
            return
        writer.write(_CONNECTED)
        await self._relay((reader, writer), site)

    async def _relay(self, browser: Streams, site: Streams) -> None:
        outward = asyncio.create_task(self._pump(browser[0], site[1]))
        try:
            await self._pump(site[0], browser[1])
        finally:
            outward.cancel()
            site[1].transport.abort()

    async def _pump(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        """Ends the sink as the source ended: a download that broke off must not pass for a whole one."""
        with suppress(OSError):
            while chunk := await source.read(_CHUNK):
                if not self._may_carry(len(chunk)):
                    break
                sink.write(chunk)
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
    # Chromium sends even an address as a name.
    head = await reader.readexactly(5)
    if head[:4] != _CONNECT_BY_NAME:
        raise ConnectionError("not a request for a tunnel to a named host")
    rest = await reader.readexactly(head[4] + 2)
    if not _HOST.fullmatch(rest[:-2]):
        raise ConnectionError("not a host name")
    return rest[:-2].decode().strip("[]").lower(), int.from_bytes(rest[-2:])
