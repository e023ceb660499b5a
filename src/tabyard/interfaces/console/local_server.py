"""Serves the console and the bridge on loopback, for a front that has no web server of its own."""

import asyncio
import contextvars
import logging
from contextlib import ExitStack
from typing import TYPE_CHECKING

from tabyard.browser.network.address_ranges import own_ports
from tabyard.errors import InvalidSettings
from tabyard.interfaces.console.discovery import announced
from tabyard.runtime.dispatch.dispatcher import Dispatcher

if TYPE_CHECKING:
    from tabyard.interfaces.console.web_server import WebServer

logger = logging.getLogger(__name__)


class LocalConsoleServer:
    def __init__(self, dispatcher: Dispatcher, follows: "LocalConsoleServer | None" = None) -> None:
        """Unless a port is set, it takes the one that `follows` had, so that an open console connects again."""
        self.url = ""
        self._port: int = follows._port if follows else 0
        self._dispatcher = dispatcher
        self._serving: tuple[WebServer, asyncio.Task[None]] | None = None
        self._held = ExitStack()

    def start(self, is_announced: bool = True) -> None:
        """Does nothing if it is serving already, or both are switched off."""
        settings = self._dispatcher.settings
        if self._serving or not (settings.console or settings.browser_tasks):
            return
        from starlette.applications import Starlette

        from tabyard.interfaces.console.routes import routes
        from tabyard.interfaces.console.web_server import WebServer, listen

        is_set = settings.console_port and "console_port" in settings.model_fields_set
        try:
            listening = listen("127.0.0.1", settings.console_port if is_set else self._port or settings.console_port)
        except OSError as error:
            if is_set:
                place = f"port {settings.console_port}: {error.strerror}"
                raise InvalidSettings(f"the console cannot listen on {place}. Change --console-port.") from None
            listening = listen("127.0.0.1", 0)
        with ExitStack() as held:
            own_ports[port := held.enter_context(listening).getsockname()[1]] += 1
            held.callback(own_ports.subtract, [port])
            self.url, self._port = f"http://127.0.0.1:{port}", port
            if is_announced:
                held.enter_context(announced(settings, self.url))
            self._held = held.pop_all()
        server = WebServer(Starlette(routes=routes(self._dispatcher)))
        self._serving = server, asyncio.create_task(server.serve([listening]), context=contextvars.Context())
        logger.info("serving the console and the bridge", extra={"url": self.url})

    async def close(self) -> None:
        serving, self._serving = self._serving, None
        with self._held:
            if serving:
                serving[0].should_exit = True
                await serving[1]
