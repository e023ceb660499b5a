"""The sockets on which a browser reaches the egress proxy. Each route has an address of its own."""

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
_ADDRESS_TIMEOUT_S = 10


class ProxyListener(Protocol):
    async def open(self, route: Route) -> str:
        """Start accepting connections for `route`, and return its proxy URL."""

    def close_route(self, route: Route) -> None: ...

    def close(self) -> None: ...


class HostPorts:
    """The listener for a browser on this machine's network: a loopback port for each route."""

    def __init__(self) -> None:
        self._listeners: dict[Route, asyncio.Server] = {}

    async def open(self, route: Route) -> str:
        listener = self._listeners[route] = await asyncio.start_server(route.accept, "127.0.0.1", 0, backlog=_BACKLOG)
        port = listener.sockets[0].getsockname()[1]
        own_ports[port] += 1
        return f"socks5://127.0.0.1:{port}"

    def close_route(self, route: Route) -> None:
        if listener := self._listeners.pop(route, None):
            own_ports[listener.sockets[0].getsockname()[1]] -= 1
            listener.close()
        route.close()

    def close(self) -> None:
        for route in list(self._listeners):
            self.close_route(route)


class _FramedWriter:
    """A writer for a Unix socket, which cannot be reset: chunks are length-prefixed, and an empty one ends cleanly."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self.drain, self.transport, self.get_extra_info = writer.drain, writer.transport, writer.get_extra_info
        self._writer = writer

    def write(self, chunk: bytes) -> None:
        self._writer.write(len(chunk).to_bytes(4) + chunk)

    def close(self) -> None:
        if not self._writer.is_closing():
            self.write(b"")
            self._writer.close()


class SandboxAddresses:
    """The listener for a browser in its own network namespace: one port, and a loopback address for each route."""

    def __init__(self) -> None:
        self._routes: dict[str, Route] = {}
        self._last_address = ipaddress.IPv4Address("127.1.0.0")
        self._listener: asyncio.Server | None = None

    async def listen_inside(self, listening: socket.socket) -> None:
        """Serve on a socket that was made in the sandbox's network, so that no bridge has to copy the bytes."""

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self._hand_to_route(writer.get_extra_info("sockname")[0], reader, writer)

        self._listener = await asyncio.start_server(accept, sock=listening, backlog=_BACKLOG)

    async def listen_behind_bridge(self, listening: socket.socket) -> None:
        """Serve on a Unix socket behind gVisor's bridge. Each connection starts with the address that was dialled."""

        async def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            address = ""
            with suppress(OSError, EOFError):
                address = socket.inet_ntoa(await asyncio.wait_for(reader.readexactly(4), _ADDRESS_TIMEOUT_S))
            self._hand_to_route(address, reader, cast(asyncio.StreamWriter, _FramedWriter(writer)))

        if sys.platform != "win32":
            self._listener = await asyncio.start_unix_server(accept, sock=listening, backlog=_BACKLOG)

    async def open(self, route: Route) -> str:
        self._last_address += 1
        self._routes[str(self._last_address)] = route
        return f"socks5://{self._last_address}:{SANDBOX_PORT}"

    def close_route(self, route: Route) -> None:
        self._routes = {address: other for address, other in self._routes.items() if other is not route}
        route.close()

    def close(self) -> None:
        for route in list(self._routes.values()):
            self.close_route(route)
        if self._listener:
            self._listener.close()

    def _hand_to_route(self, address: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if route := self._routes.get(address):
            route.accept(reader, writer)
        else:
            writer.close()
