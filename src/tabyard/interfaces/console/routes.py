"""The console's and the bridge's routes. Only static files are served without a pass."""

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

from tabyard.browser.cdp.connection import Json
from tabyard.core.settings import MIB, Settings
from tabyard.errors import Blocked, NotFound, TabyardError
from tabyard.interfaces.console.access_tokens import ConsoleTokens
from tabyard.interfaces.console.bridge_socket import serve_page
from tabyard.interfaces.console.live_view import serve_session
from tabyard.interfaces.console.overview import serve_overview
from tabyard.interfaces.console.sockets import endpoint
from tabyard.interfaces.console.trace_export import as_html
from tabyard.runtime.browser_tasks import bundle
from tabyard.runtime.dispatch.dispatcher import Dispatcher

# A result at its limit, with each character escaped.
LARGEST_MESSAGE = 9 * MIB

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "Cache-Control": "no-store"}
_NOTHING = "default-src 'none'; base-uri 'none'; form-action 'none'"
_CONSOLE_POLICY = (
    f"{_NOTHING}; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; frame-src 'self'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'"
)
# Tasks run here, so it has no origin, and may connect only to the bridge.
_RUNNER_POLICY = (
    f"{_NOTHING}; sandbox allow-scripts allow-forms; style-src 'unsafe-inline'; img-src data: blob:; font-src data:; "
    "script-src 'unsafe-inline' 'unsafe-eval' blob: {site}/bridge.js {site}/console/runner.js; "
    "connect-src data: blob: {socket}/bridge; frame-ancestors 'self'"
)


_Serve = Callable[[ConsoleTokens, WebSocket, str], Awaitable[None]]


class Sources(NamedTuple):
    """Where the console's content comes from: this machine, or a gateway's pods."""

    overview: _Serve
    session: _Serve
    # A timeline, by caller and id.
    whole: Callable[[str, str], Awaitable[Json]]
    # None where no page can take tasks.
    page: _Serve | None


def routes(dispatcher: Dispatcher) -> list[BaseRoute]:
    overview, session = partial(serve_overview, dispatcher), partial(serve_session, dispatcher)
    page = partial(serve_page, dispatcher.bridges)
    return routes_to(Sources(overview, session, dispatcher.desk.whole, page), dispatcher.settings)


def routes_to(sources: Sources, settings: Settings) -> list[BaseRoute]:
    passes = ConsoleTokens(settings)
    static = {each.name: each for each in (files(__package__) / "static").iterdir()}

    def site_of(host: str) -> str:
        is_public = settings.public_url and settings.public_url.endswith(f"://{host}")
        return str(settings.public_url) if is_public else f"http://{host}"

    def for_console(serve: _Serve) -> Callable[..., Awaitable[None]]:
        async def talk(socket: WebSocket, first: str) -> None:
            if socket.headers.get("origin") not in (site_of(socket.url.netloc), settings.public_url or ""):
                raise Blocked("only the console's own page may connect.")
            await serve(passes, socket, first)

        return endpoint(talk)

    async def file(request: Request) -> Response:
        if not (found := static.get(name := request.path_params["name"] or "index.html")):
            return PlainTextResponse("There is no such file.\n", 404)
        site = site_of(request.url.netloc)
        policy = _RUNNER_POLICY.format(site=site, socket=f"ws{site[4:]}") if name == "runner.html" else _CONSOLE_POLICY
        headers = _HEADERS | {"Content-Security-Policy": policy}
        return Response(found.read_bytes(), headers=headers, media_type=_TYPES.get(PurePath(name).suffix))

    @_with_errors
    async def sign_in(request: Request) -> Response:
        given = await asyncio.to_thread(passes.redeem, request.headers.get("tabyard-link", ""))
        return PlainTextResponse(given, headers=_HEADERS)

    @_with_errors
    async def trace(request: Request) -> Response:
        caller = passes.viewer(request.headers.get("tabyard-pass", "")).caller
        whole = await sources.whole(caller, request.path_params["id"])
        return HTMLResponse(await asyncio.to_thread(as_html, whole), headers=_HEADERS)

    async def bridge_script(_: Request) -> Response:
        return Response(bundle.bridge(), headers=_HEADERS, media_type=_TYPES[".js"])

    console: list[BaseRoute] = [
        *(Route(path, lambda _: RedirectResponse("/console/")) for path in ("/", "/console")),
        Route("/console/sign-in", sign_in, methods=["POST"]),
        Route("/console/traces/{id}", trace),
        WebSocketRoute("/console/overview", for_console(sources.overview)),
        WebSocketRoute("/console/session", for_console(sources.session)),
        Route("/console/{name:path}", file),
    ]
    bridge: list[BaseRoute] = []
    if sources.page:
        bridge = [
            Route("/bridge.js", bridge_script),
            WebSocketRoute("/bridge", endpoint(partial(sources.page, passes))),
        ]
    return console * settings.console + bridge * settings.browser_tasks


def _with_errors(answer: Callable[[Request], Awaitable[Response]]) -> Callable[[Request], Awaitable[Response]]:
    async def guarded(request: Request) -> Response:
        try:
            return await answer(request)
        except TabyardError as error:
            return PlainTextResponse(error.message, {Blocked: 403, NotFound: 404}.get(type(error), 500))

    return guarded
