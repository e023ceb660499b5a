"""The web server that the console, MCP over HTTP and a cluster's worker run on."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from tabyard.browser.network.address_ranges import own_ports
from tabyard.core.host_patterns import join_host_port
from tabyard.core.settings import Settings
from tabyard.errors import InvalidSettings
from tabyard.interfaces.console.routes import MAX_SOCKET_MESSAGE_BYTES

LAST_REPLIES_S = 2


class WebServer(uvicorn.Server):
    def __init__(
        self, app: ASGIApp, tls: ssl.SSLContext | None = None, max_message_bytes: int = MAX_SOCKET_MESSAGE_BYTES
    ) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,
                server_header=False,
                proxy_headers=False,
                ws="websockets-sansio",
                ws_max_size=max_message_bytes,
                ws_per_message_deflate=False,
                timeout_graceful_shutdown=LAST_REPLIES_S,
            )
        )
        if tls:
            self.config.load()
            self.config.ssl = tls

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Installs no signal handlers: the program that runs this server has its own."""
        yield


def listen(host: str, port: int) -> socket.socket:
    listening = socket.create_server(
        (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
    )
    # Connections inherit it. Without it, the second of two small writes waits 40 ms.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def listen_from_settings(settings: Settings, port_setting: str) -> socket.socket:
    """Listens on the configured host, at the named setting's port, which browsers may then not connect to."""
    try:
        listening = listen(settings.host, port := getattr(settings, port_setting))
    except OSError as error:
        place, flag = join_host_port(settings.host, port), port_setting.replace("_", "-")
        raise InvalidSettings(f"cannot listen on {place}: {error.strerror}. Change --host or --{flag}.") from None
    own_ports[listening.getsockname()[1]] += 1
    return listening
