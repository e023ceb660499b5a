"""The HTTP and WebSocket routes of the console and the bridge. Only static files are served without a token."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.resources import files
from pathlib import PurePath
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket

from tabyard.core.json_types import Json
from tabyard.core.settings import MIB, Settings
from tabyard.errors import Blocked, NotFound, TabyardError
from tabyard.interfaces.console.access_tokens import ConsoleTokens
from tabyard.interfaces.console.bridge_socket import serve_page
from tabyard.interfaces.console.live_view_and_takeover import serve_session
from tabyard.interfaces.console.overview import serve_overview
from tabyard.interfaces.console.sockets import endpoint
from tabyard.interfaces.console.trace_export import trace_as_html
from tabyard.runtime.browser_tasks import bundle
from tabyard.runtime.dispatch.dispatcher import Dispatcher

# Room for a task's result at its size limit, with each character escaped.
MAX_SOCKET_MESSAGE_BYTES = 9 * MIB

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "Cache-Control": "no-store"}
_DENY_ALL = "default-src 'none'; base-uri 'none'; form-action 'none'"
_CONSOLE_POLICY = (
    f"{_DENY_ALL}; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; frame-src 'self'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'"
)
# Tasks run here, so it has no origin, and may connect only to the bridge.
_RUNNER_POLICY = (
    f"{_DENY_ALL}; sandbox allow-scripts allow-forms; style-src 'unsafe-inline'; img-src data: blob:; font-src data:; "
    "script-src 'unsafe-inline' 'unsafe-eval' blob: {site}/bridge.js {site}/console/runner.js; "
    "connect-src data: blob: {socket}/bridge; frame-ancestors 'self'"
)


_SocketHandler = Callable[[ConsoleTokens, WebSocket, str], Awaitable[None]]


class ConsoleSources(NamedTuple):
    """Where the console's content comes from: this machine, or a gateway's pods."""

    overview: _SocketHandler
    session: _SocketHandler
    # Takes the caller and the trace's id.
    load_trace: Callable[[str, str], Awaitable[Json]]
    # None where no page can take tasks.
    page: _SocketHandler | None


def local_routes(dispatcher: Dispatcher) -> list[BaseRoute]:
    overview = partial(serve_overview, dispatcher)
    session = partial(serve_session, dispatcher)
    page = partial(serve_page, dispatcher.bridges)
    return console_routes(ConsoleSources(overview, session, dispatcher.monitor.load_trace, page), dispatcher.settings)


def console_routes(sources: ConsoleSources, settings: Settings) -> list[BaseRoute]:
    tokens = ConsoleTokens(settings)
    static = {each.name: each for each in (files(__package__) / "static").iterdir()}

    def base_url_of(host: str) -> str:
        is_public = settings.public_url and settings.public_url.endswith(f"://{host}")
        return str(settings.public_url) if is_public else f"http://{host}"

    def same_origin_only(serve: _SocketHandler) -> Callable[..., Awaitable[None]]:
        async def handle(socket: WebSocket, first: str) -> None:
            if socket.headers.get("origin") not in (base_url_of(socket.url.netloc), settings.public_url or ""):
                raise Blocked("only the console's own page may connect.")
            await serve(tokens, socket, first)

        return endpoint(handle)

    async def static_file(request: Request) -> Response:
        if not (found := static.get(name := request.path_params["name"] or "index.html")):
            return PlainTextResponse("There is no such file.\n", 404)
        site = base_url_of(request.url.netloc)
        policy = _RUNNER_POLICY.format(site=site, socket=f"ws{site[4:]}") if name == "runner.html" else _CONSOLE_POLICY
        headers = _HEADERS | {"Content-Security-Policy": policy}
        content = await asyncio.to_thread(found.read_bytes)
        return Response(content, headers=headers, media_type=_MEDIA_TYPES.get(PurePath(name).suffix))

    @_with_errors
    async def sign_in(request: Request) -> Response:
        token = await tokens.redeem(request.headers.get("tabyard-link", ""))
        return PlainTextResponse(token, headers=_HEADERS)

    @_with_errors
    async def export_trace(request: Request) -> Response:
        token = await asyncio.to_thread(tokens.check_viewer, request.headers.get("tabyard-pass", ""))
        trace = await sources.load_trace(token.caller, request.path_params["id"])
        return HTMLResponse(await asyncio.to_thread(trace_as_html, trace), headers=_HEADERS)

    async def bridge_script(_: Request) -> Response:
        return Response(bundle.bridge(), headers=_HEADERS, media_type=_MEDIA_TYPES[".js"])

    console: list[BaseRoute] = [
        *(Route(path, lambda _: RedirectResponse("/console/")) for path in ("/", "/console")),
        Route("/console/sign-in", sign_in, methods=["POST"]),
        Route("/console/traces/{id}", export_trace),
        WebSocketRoute("/console/overview", same_origin_only(sources.overview)),
        WebSocketRoute("/console/session", same_origin_only(sources.session)),
        Route("/console/{name:path}", static_file),
    ]
    enabled = console if settings.console else []
    if settings.browser_tasks and sources.page:
        enabled.append(Route("/bridge.js", bridge_script))
        enabled.append(WebSocketRoute("/bridge", endpoint(partial(sources.page, tokens))))
    return enabled


def _with_errors(handler: Callable[[Request], Awaitable[Response]]) -> Callable[[Request], Awaitable[Response]]:
    async def guarded(request: Request) -> Response:
        try:
            return await handler(request)
        except TabyardError as error:
            return PlainTextResponse(error.message, {Blocked: 403, NotFound: 404}.get(type(error), 500))

    return guarded
