"""The web server under the console, and under MCP over HTTP."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from tabyard.browser.network.upstream_proxy import authority
from tabyard.core.settings import Settings
from tabyard.errors import InvalidSettings
from tabyard.interfaces.console.routes import LARGEST_MESSAGE

LAST_REPLIES_S = 2


class WebServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,
                server_header=False,
                proxy_headers=False,
                ws="websockets-sansio",
                ws_max_size=LARGEST_MESSAGE,
                ws_per_message_deflate=False,
                timeout_graceful_shutdown=LAST_REPLIES_S,
            )
        )
        if tls:
            self.config.load()
            self.config.ssl = tls

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are for whoever runs this."""
        yield


def listen(host: str, port: int) -> socket.socket:
    listening = socket.create_server(
        (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
    )
    # Connections inherit it. Without it, the second of two small writes waits 40 ms.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def listen_as_set(settings: Settings, port_setting: str) -> socket.socket:
    try:
        return listen(settings.host, port := getattr(settings, port_setting))
    except OSError as error:
        place, flag = authority(settings.host, port), port_setting.replace("_", "-")
        raise InvalidSettings(f"cannot listen on {place}: {error.strerror}. Change --host or --{flag}.") from None
