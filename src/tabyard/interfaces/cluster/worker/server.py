"""`tabyard worker`: one browser that waits warm, then serves one session, and only to a gateway."""

import asyncio
import gc
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from starlette.applications import Starlette
from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from tabyard.browser.network.address_ranges import own_ports
from tabyard.browser.network.dialer import Dialer, OuterProxy
from tabyard.core.settings import Settings
from tabyard.errors import InvalidSettings
from tabyard.interfaces.cluster import wire_protocol
from tabyard.interfaces.cluster.health import answering_probes
from tabyard.interfaces.cluster.worker.job import StepLog
from tabyard.interfaces.cluster.worker.session import WorkerSession
from tabyard.interfaces.console import live_view, overview
from tabyard.interfaces.console.access_tokens import ConsoleToken
from tabyard.interfaces.console.sockets import endpoint, send, together
from tabyard.interfaces.console.web_server import WebServer, listen_as_set
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.tools.plugins import load_plugins

_LONGEST_VIEW_S = 86400
_REFRESH_S = 1
_LAST_REPLIES_S = 5

logger = logging.getLogger(__name__)


def dispatcher_for(settings: Settings) -> Dispatcher:
    if not settings.pod_uid:
        raise InvalidSettings("a worker must know its pod. Set TABYARD_POD_UID, as the Helm chart does.")
    # The gateway limits the rate and keeps the store, and the Deployment decides how long a pod waits.
    changes = {"rate_limit": 0, "store": None, "pool_idle": 0, "warm": True}
    # The gateway parks the session and ends it, by its Lease.
    changes |= {"session_idle": 0, "session_lifetime": 0}
    # The model hub is out of its reach.
    changes["semantic"] = settings.semantic and Path(settings.semantic_model).is_dir()
    settings = settings.model_copy(update=changes)
    settings.data_dir.mkdir(parents=True, exist_ok=True)
    Dialer.outer_proxy = OuterProxy([], 0, "")
    dispatcher = Dispatcher(
        settings, settings.tools.split(","), is_remote=True, audit=StepLog(settings, is_remote=True)
    )
    dispatcher.tools |= {tool.name: tool for tool in load_plugins(settings)}
    return dispatcher


async def serve(dispatcher: Dispatcher, drained: Awaitable[object]) -> None:
    settings, tenancy = dispatcher.settings, WorkerSession(dispatcher)
    tls, listening = wire_protocol.tls(settings, "worker"), listen_as_set(settings, "port")
    own_ports[listening.getsockname()[1]] += 1
    server = WebServer(Starlette(routes=_routes(dispatcher, tenancy)), tls)

    def is_ready() -> bool:
        has_spare = any(host.has_spare for host in dispatcher.sessions.pools.hosts)
        return server.started and not tenancy.is_spent and bool(tenancy.owner or (dispatcher.is_ready and has_spare))

    async def end_when_drained() -> None:
        await drained
        await tenancy.until_quiet(_LAST_REPLIES_S)
        server.should_exit = True

    if not tenancy.is_spent:
        dispatcher.sessions.warm_up()
    gc.freeze()
    ending = asyncio.create_task(end_when_drained())
    try:
        async with answering_probes(settings, is_ready):
            await server.serve([listening])
    finally:
        ending.cancel()


def _routes(dispatcher: Dispatcher, tenancy: WorkerSession) -> list[WebSocketRoute]:
    desk = dispatcher.desk

    async def calls(line: wire_protocol.MessageChannel) -> None:
        while True:
            await tenancy.converse(line)

    async def trace(line: wire_protocol.MessageChannel) -> None:
        await line.send(wire_protocol.BeginMessage(), await tenancy.trace())

    def viewer() -> ConsoleToken:
        return ConsoleToken("viewer", tenancy.owner[0] if tenancy.owner else "", time.time() + _LONGEST_VIEW_S)

    async def row(socket: WebSocket, _first: str) -> None:
        async def speak() -> None:
            shown = None
            while True:
                watched = tenancy.owner and desk.find(*tenancy.owner)
                if watched and shown != (now := overview.row_of(dispatcher, watched)):
                    await send(socket, shown := now)
                else:
                    await desk.changed[given.caller].next(time.monotonic() + _REFRESH_S)

        if tenancy.owner:
            with desk.looked_at((given := viewer()).caller):
                await together(given, speak(), overview.take_answers(desk, given.caller, socket))

    async def view(socket: WebSocket, first: str) -> None:
        if watched := tenancy.owner and desk.find(*tenancy.owner):
            await live_view.view(dispatcher, watched, socket, first, viewer())

    handlers = {"calls": _with_wire(calls), "trace": _with_wire(trace), "row": endpoint(row), "view": endpoint(view)}
    handlers["parking"] = _with_wire(tenancy.prepare_parking)
    # An address can pass to another pod before a gateway has heard of it.
    return [WebSocketRoute(f"/{dispatcher.settings.pod_uid}/{name}", handler) for name, handler in handlers.items()]


def _with_wire(
    talk: Callable[[wire_protocol.MessageChannel], Awaitable[None]],
) -> Callable[[WebSocket], Awaitable[None]]:
    async def handle(socket: WebSocket) -> None:
        async def put(piece: str | bytes) -> None:
            try:
                await (socket.send_bytes(piece) if isinstance(piece, bytes) else socket.send_text(piece))
            except (WebSocketDisconnect, RuntimeError):
                raise wire_protocol.ProtocolViolation("the gateway has gone") from None

        async def take() -> str | bytes:
            if (message := await socket.receive())["type"] == "websocket.disconnect":
                raise wire_protocol.ProtocolViolation("the gateway has gone")
            return message.get("text") or message.get("bytes") or b""

        await socket.accept()
        with suppress(wire_protocol.ProtocolViolation, TimeoutError):
            await talk(wire_protocol.MessageChannel(put, take))

    return handle
