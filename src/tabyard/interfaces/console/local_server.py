"""Serves the console and the bridge on loopback, for an interface that has no web server of its own."""

import asyncio
import logging
from contextlib import ExitStack
from typing import TYPE_CHECKING

from tabyard.browser.network.address_ranges import own_ports
from tabyard.core.background_tasks import start_background_task
from tabyard.errors import InvalidSettings
from tabyard.interfaces.console.discovery import announced
from tabyard.runtime.dispatch.dispatcher import Dispatcher

if TYPE_CHECKING:
    from tabyard.interfaces.console.web_server import WebServer

logger = logging.getLogger(__name__)


class LocalConsoleServer:
    """The console's web server beside stdio, the command line or the Python API."""

    def __init__(self, dispatcher: Dispatcher, follows: "LocalConsoleServer | None" = None) -> None:
        """Unless a port is set, it takes the one that `follows` had, so that an open console connects again."""
        self.url = ""
        self._port: int = follows._port if follows else 0
        self._dispatcher = dispatcher
        self._serving: tuple[WebServer, asyncio.Task[None]] | None = None
        self._cleanup = ExitStack()

    def start(self, is_announced: bool = True) -> None:
        """Starts serving, unless it has started already or both the console and browser tasks are off."""
        settings = self._dispatcher.settings
        if self._serving or not (settings.console or settings.browser_tasks):
            return
        from starlette.applications import Starlette

        from tabyard.interfaces.console.routes import local_routes
        from tabyard.interfaces.console.web_server import WebServer, listen

        is_port_set = settings.console_port and "console_port" in settings.model_fields_set
        try:
            wanted_port = settings.console_port if is_port_set else self._port or settings.console_port
            listening = listen("127.0.0.1", wanted_port)
        except OSError as error:
            if is_port_set:
                place = f"port {settings.console_port}: {error.strerror}"
                raise InvalidSettings(f"the console cannot listen on {place}. Change --console-port.") from None
            listening = listen("127.0.0.1", 0)
        with ExitStack() as cleanup:
            port = cleanup.enter_context(listening).getsockname()[1]
            own_ports[port] += 1
            cleanup.callback(own_ports.subtract, [port])
            self.url, self._port = f"http://127.0.0.1:{port}", port
            if is_announced:
                cleanup.enter_context(announced(settings, self.url))
            self._cleanup = cleanup.pop_all()
        server = WebServer(Starlette(routes=local_routes(self._dispatcher)))
        self._serving = server, start_background_task(server.serve([listening]))
        logger.info("serving the console and the bridge", extra={"url": self.url})

    async def close(self) -> None:
        serving, self._serving = self._serving, None
        with self._cleanup:
            if serving:
                server, task = serving
                server.should_exit = True
                await task
