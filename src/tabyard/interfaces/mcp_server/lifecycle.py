"""Starts and stops `tabyard serve`, `gateway`, `worker` and `proxy`: logs, metrics, warm-up and graceful shutdown."""

import asyncio
import gc
import importlib
import logging
import signal
import sys

from prometheus_client import start_http_server

from tabyard.browser.network.address_ranges import own_ports
from tabyard.browser.network.service_client import extra_ca_certificates
from tabyard.core import telemetry
from tabyard.core.host_patterns import join_host_port
from tabyard.core.open_files import allow_many_connections
from tabyard.core.settings import Settings
from tabyard.errors import InvalidSettings
from tabyard.features.intent.llm.model_check import check_model
from tabyard.interfaces.console.local_server import LocalConsoleServer
from tabyard.runtime.dispatch.base_dispatcher import BaseDispatcher
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.tools.plugins import load_plugins

logger = logging.getLogger(__name__)


async def serve(settings: Settings) -> None:
    if settings.audit_stdout and not settings.http:
        raise InvalidSettings("standard output carries MCP here. Leave out --audit-stdout, or add --http.")
    if settings.cdp and not settings.http:
        raise InvalidSettings("--cdp serves browsers on the HTTP port. Add --http, or leave it out.")
    _set_up_process(settings)
    dispatcher = Dispatcher(settings, settings.tools.split(","), has_spans=True, is_remote=settings.http)
    dispatcher.tools |= {tool.name: tool for tool in load_plugins(settings)}
    console_server = LocalConsoleServer(dispatcher)
    if not settings.http:
        console_server.start()
    drained = asyncio.create_task(_drain_on_signal(dispatcher))
    try:
        await check_model(settings)
        dispatcher.sessions.warm_up()
        # The SDK takes longer to import than the browser to start, so the two go side by side.
        module = f"tabyard.interfaces.mcp_server.{'http' if settings.http else 'stdio'}"
        transport = await asyncio.to_thread(importlib.import_module, module)
        # A snapshot is many small objects, and each collection that they set off would walk the whole SDK too.
        gc.freeze()
        # `tabyard serve` turned it off for the imports.
        gc.enable()
        await transport.serve(dispatcher, drained)
    finally:
        await dispatcher.close()
        await console_server.close()


async def serve_gateway(settings: Settings) -> None:
    if settings.cdp:
        raise InvalidSettings("a gateway cannot serve --cdp. Leave it out, and run `tabyard serve --http --cdp` too.")
    _set_up_process(settings)
    try:
        from tabyard.interfaces.cluster.gateway import console
        from tabyard.interfaces.cluster.gateway.dispatcher import running_gateway
    except ModuleNotFoundError:
        raise InvalidSettings("a gateway needs the cluster extra. Install Tabyard again, as `.[cluster]`.") from None
    from tabyard.interfaces.mcp_server import http

    await check_model(settings)
    async with running_gateway(settings) as dispatcher:
        gc.freeze()
        drained = asyncio.create_task(_drain_on_signal(dispatcher))
        await http.serve(dispatcher, drained, console.sources(dispatcher))


async def serve_worker(settings: Settings) -> None:
    _set_up_process(settings)
    from tabyard.interfaces.cluster.worker import server

    dispatcher = server.dispatcher_for(settings)
    try:
        await server.serve(dispatcher, asyncio.create_task(_drain_on_signal(dispatcher)))
    finally:
        await dispatcher.close()


async def serve_proxy(settings: Settings) -> None:
    _set_up_process(settings)
    from tabyard.interfaces.cluster import proxy as proxy_server

    await proxy_server.serve(settings, _signals().get())


def _set_up_process(settings: Settings) -> None:
    telemetry.log_to_stderr(settings.log_level)
    allow_many_connections()
    # A wrong file stops the start, not the first call.
    extra_ca_certificates(settings)
    if settings.metrics_port is not None:
        _serve_metrics(settings.metrics_host, settings.metrics_port)


def _serve_metrics(host: str, port: int) -> None:
    try:
        server, _ = start_http_server(port, host, telemetry.REGISTRY)
    except OSError as error:
        raise InvalidSettings(f"cannot listen on port {port}: {error.strerror}. Change --metrics-port.") from None
    own_ports[server.server_port] += 1
    logger.info("serving metrics", extra={"url": f"http://{join_host_port(host, server.server_port)}/metrics"})


def _signals() -> asyncio.Queue[int]:
    signals: asyncio.Queue[int] = asyncio.Queue()
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    return signals


async def _drain_on_signal(dispatcher: BaseDispatcher) -> None:
    """Drains the calls on a signal. SIGTERM gives them time; Ctrl-C, a hang-up or a second signal does not."""
    signals = _signals()
    if await signals.get() == signal.SIGTERM:
        logger.info("draining")
        waits = [asyncio.create_task(dispatcher.drain(dispatcher.settings.drain)), asyncio.create_task(signals.get())]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        for wait in waits:
            wait.cancel()
    await dispatcher.drain(0)
