"""`tabyard worker`: a server that starts a browser ahead of time, and then runs one session for the gateways."""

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

from tabyard.browser.network.dialer import Dialer, OuterProxy
from tabyard.core.settings import Settings
from tabyard.errors import InvalidSettings
from tabyard.interfaces.cluster.health import serving_probes
from tabyard.interfaces.cluster.wire_protocol import BeginMessage, MessageChannel, ProtocolViolation, tls_context
from tabyard.interfaces.cluster.worker.dispatcher import WorkerDispatcher
from tabyard.interfaces.cluster.worker.job import StepLog
from tabyard.interfaces.cluster.worker.session import WorkerSession
from tabyard.interfaces.console import live_view_and_takeover, overview
from tabyard.interfaces.console.access_tokens import ConsoleToken
from tabyard.interfaces.console.sockets import endpoint, run_until_one_ends, send
from tabyard.interfaces.console.web_server import WebServer, listen_from_settings
from tabyard.tools.plugins import load_plugins

_MAX_VIEW_S = 86400
_REFRESH_S = 1
_LAST_REPLIES_S = 5

logger = logging.getLogger(__name__)


def dispatcher_for(settings: Settings) -> WorkerDispatcher:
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
    dispatcher = WorkerDispatcher(
        settings, settings.tools.split(","), is_remote=True, audit=StepLog(settings, is_remote=True)
    )
    dispatcher.tools |= {tool.name: tool for tool in load_plugins(settings)}
    return dispatcher


async def serve(dispatcher: WorkerDispatcher, drained: Awaitable[object]) -> None:
    settings = dispatcher.settings
    session = WorkerSession(dispatcher)
    tls = tls_context(settings, "worker")
    listening = listen_from_settings(settings, "port")
    server = WebServer(Starlette(routes=_routes(dispatcher, session)), tls)

    def is_ready() -> bool:
        has_spare = any(browser.has_spare for browser in dispatcher.sessions.pools.browsers)
        return server.started and not session.is_spent and bool(session.owner or (dispatcher.is_ready and has_spare))

    async def end_when_drained() -> None:
        await drained
        await session.wait_until_idle(_LAST_REPLIES_S)
        server.should_exit = True

    if not session.is_spent:
        dispatcher.sessions.warm_up()
    gc.freeze()
    ending = asyncio.create_task(end_when_drained())
    try:
        async with serving_probes(settings, is_ready):
            await server.serve([listening])
    finally:
        ending.cancel()


def _routes(dispatcher: WorkerDispatcher, session: WorkerSession) -> list[WebSocketRoute]:
    monitor = dispatcher.monitor

    async def calls(channel: MessageChannel) -> None:
        while True:
            await session.handle_call(channel)

    async def trace(channel: MessageChannel) -> None:
        await channel.send(BeginMessage(), await session.trace())

    def viewer_token() -> ConsoleToken:
        return ConsoleToken("viewer", session.owner[0] if session.owner else "", time.time() + _MAX_VIEW_S)

    async def row(socket: WebSocket, _first: str) -> None:
        if not session.owner:
            return
        token = viewer_token()

        async def send_updates() -> None:
            last_sent = None
            while True:
                monitored = session.owner and monitor.find(*session.owner)
                if monitored and last_sent != (latest := overview.session_row(dispatcher, monitored)):
                    await send(socket, last_sent := latest)
                else:
                    await monitor.changed[token.caller].next(time.monotonic() + _REFRESH_S)

        with monitor.viewing(token.caller):
            await run_until_one_ends(token, send_updates(), overview.receive_answers(monitor, token.caller, socket))

    async def view(socket: WebSocket, viewer_id: str) -> None:
        if monitored := session.owner and monitor.find(*session.owner):
            await live_view_and_takeover.serve_live_view(dispatcher, monitored, socket, viewer_id, viewer_token())

    handlers = {
        "calls": _channel_endpoint(calls),
        "trace": _channel_endpoint(trace),
        "row": endpoint(row),
        "view": endpoint(view),
        "parking": _channel_endpoint(session.prepare_parking),
    }
    # The paths name the pod, since its address can go to another pod before a gateway has heard of that.
    return [WebSocketRoute(f"/{dispatcher.settings.pod_uid}/{name}", handler) for name, handler in handlers.items()]


def _channel_endpoint(handle: Callable[[MessageChannel], Awaitable[None]]) -> Callable[[WebSocket], Awaitable[None]]:
    """Makes a WebSocket endpoint that calls `handle` with a `MessageChannel`."""

    async def serve_socket(socket: WebSocket) -> None:
        async def send_raw(piece: str | bytes) -> None:
            try:
                await (socket.send_bytes(piece) if isinstance(piece, bytes) else socket.send_text(piece))
            except (WebSocketDisconnect, RuntimeError):
                raise ProtocolViolation("the gateway has gone") from None

        async def receive_raw() -> str | bytes:
            if (message := await socket.receive())["type"] == "websocket.disconnect":
                raise ProtocolViolation("the gateway has gone")
            return message.get("text") or message.get("bytes") or b""

        await socket.accept()
        with suppress(ProtocolViolation, TimeoutError):
            await handle(MessageChannel(send_raw, receive_raw))

    return serve_socket
