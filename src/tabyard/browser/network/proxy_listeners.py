"""Where a browser reaches the egress proxy. Each route has an address of its own there."""

import asyncio
import ipaddress
import socket
import sys
from contextlib import suppress
from typing import Protocol, cast

from tabyard.browser.network.address_ranges import own_ports
from tabyard.browser.network.egress_proxy import Route

# The port inside a sandbox's own network, where nothing else listens.
SANDBOX_PORT = 1080
_BACKLOG = 1024
_ADDRESS_S = 10


class ProxyListener(Protocol):
    async def open(self, route: Route) -> str:
        """Returns the proxy URL that leads to this route."""

    def shut(self, route: Route) -> None: ...

    def close(self) -> None: ...


class HostPorts:
    """For a browser on this machine's network: a loopback port for each route."""

    def __init__(self) -> None:
        self._listeners: dict[Route, asyncio.Server] = {}

    async def open(self, route: Route) -> str:
        listener = self._listeners[route] = await asyncio.start_server(route.accept, "127.0.0.1", 0, backlog=_BACKLOG)
        own_ports[port := listener.sockets[0].getsockname()[1]] += 1
        return f"socks5://127.0.0.1:{port}"

    def shut(self, route: Route) -> None:
        if listener := self._listeners.pop(route, None):
            own_ports[listener.sockets[0].getsockname()[1]] -= 1
            listener.close()
        route.close()

    def close(self) -> None:
        for route in list(self._listeners):
            self.shut(route)


class _Framed:
    """A Unix socket cannot be reset. So each piece has its length before it, and an empty one marks a clean end."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self.drain, self.transport, self.get_extra_info = writer.drain, writer.transport, writer.get_extra_info
        self._writer = writer

    def write(self, piece: bytes) -> None:
        self._writer.write(len(piece).to_bytes(4) + piece)

    def close(self) -> None:
        if not self._writer.is_closing():
            self.write(b"")
            self._writer.close()


class SandboxAddresses:
    """For a browser in a network of its own: one port, and a loopback address for each route."""

    def __init__(self) -> None:
        self._routes: dict[str, Route] = {}
        self._last = ipaddress.IPv4Address("127.1.0.0")
        self._listener: asyncio.Server | None = None

    async def listen_inside(self, listening: socket.socket) -> None:
        """`listening` was made in the sandbox's network, so that no byte needs copying on the way out."""

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self._pass_on(writer.get_extra_info("sockname")[0], reader, writer)

        self._listener = await asyncio.start_server(accept, sock=listening, backlog=_BACKLOG)

    async def listen_behind_bridge(self, listening: socket.socket) -> None:
        """Each connection to the Unix socket starts with the address that the browser dialled."""

        async def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            address = ""
            with suppress(OSError, EOFError):
                address = socket.inet_ntoa(await asyncio.wait_for(reader.readexactly(4), _ADDRESS_S))
            self._pass_on(address, reader, cast(asyncio.StreamWriter, _Framed(writer)))

        if sys.platform != "win32":
            self._listener = await asyncio.start_unix_server(accept, sock=listening, backlog=_BACKLOG)

    async def open(self, route: Route) -> str:
        self._last += 1
        self._routes[str(self._last)] = route
        return f"socks5://{self._last}:{SANDBOX_PORT}"

    def shut(self, route: Route) -> None:
        self._routes = {address: other for address, other in self._routes.items() if other is not route}
        route.close()

    def close(self) -> None:
        for route in list(self._routes.values()):
            self.shut(route)
        if self._listener:
            self._listener.close()

    def _pass_on(self, address: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if route := self._routes.get(address):
            route.accept(reader, writer)
        else:
            writer.close()
