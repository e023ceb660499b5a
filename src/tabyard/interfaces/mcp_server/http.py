"""MCP over Streamable HTTP, and the server's other routes: files, metrics, health checks and the console."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend, RequireAuthMiddleware
from mcp.server.auth.routes import build_resource_metadata_url
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import AnyHttpUrl
from sse_starlette.sse import AppStatus
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Route, Router, request_response
from starlette.types import ASGIApp, Receive, Scope, Send

from tabyard.core import telemetry
from tabyard.core.host_patterns import is_loopback, join_host_port
from tabyard.core.settings import MIB, Settings
from tabyard.errors import InvalidSettings
from tabyard.interfaces.console.access_tokens import ConsoleTokens
from tabyard.interfaces.console.discovery import announced
from tabyard.interfaces.console.routes import MAX_SOCKET_MESSAGE_BYTES, ConsoleSources, console_routes, local_routes
from tabyard.interfaces.console.web_server import LAST_REPLIES_S, WebServer, listen_from_settings
from tabyard.interfaces.mcp_server import file_transfer
from tabyard.interfaces.mcp_server.authentication import JwtVerifier, StaticTokenVerifier
from tabyard.interfaces.mcp_server.console_access import create_bridge_tag, create_console_link
from tabyard.interfaces.mcp_server.handlers import build_server
from tabyard.interfaces.mcp_server.oauth_scopes import scopes_to_request
from tabyard.interfaces.mcp_server.origin_check import CheckHostAndOrigin
from tabyard.interfaces.mcp_server.principal import SCOPE_PREFIX
from tabyard.runtime.dispatch.base_dispatcher import BaseDispatcher
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.tools import plugins

if TYPE_CHECKING:
    from tabyard.runtime.devtools.service import DevToolsService

_MAX_REQUEST_BYTES = MIB
# The most that Chromium takes. Playwright sends a file for upload as one message.
_MAX_DEVTOOLS_MESSAGE_BYTES = 100 * MIB
_METADATA_PATH = "/.well-known/oauth-protected-resource"

logger = logging.getLogger(__name__)


async def serve(dispatcher: BaseDispatcher, drained: Awaitable[object], pods: ConsoleSources | None = None) -> None:
    """Serves until the calls are drained. A gateway gives `pods`, from which its console gets its content."""
    settings = dispatcher.settings
    in_flight: set[asyncio.Task[Any]] = set()
    async with AsyncExitStack() as stack:
        listening = stack.enter_context(_listen(settings))
        devtools = None
        if settings.cdp:
            from tabyard.runtime.devtools.service import running_devtools_service

            devtools = await stack.enter_async_context(running_devtools_service(cast(Dispatcher, dispatcher)))
        port = listening.getsockname()[1]
        site = settings.public_url or f"http://{join_host_port(settings.host, port)}"
        server = WebServer(
            _app(dispatcher, in_flight, site, pods, devtools),
            max_message_bytes=_MAX_DEVTOOLS_MESSAGE_BYTES if devtools else MAX_SOCKET_MESSAGE_BYTES,
        )

        async def end_when_drained() -> None:
            await drained
            if in_flight:
                await asyncio.wait(in_flight, timeout=LAST_REPLIES_S)
            # The streams that clients keep open would not end by themselves.
            server.should_exit = AppStatus.should_exit = True

        ending = asyncio.create_task(end_when_drained())
        logger.info("serving MCP", extra={"url": f"{site}/mcp", "port": port})
        if devtools:
            logger.info("serving DevTools", extra={"url": f"ws{site.removeprefix('http')}/cdp"})
        try:
            with announced(settings, site) if settings.console or settings.browser_tasks else nullcontext():
                await server.serve([listening])
        finally:
            ending.cancel()


def _listen(settings: Settings) -> socket.socket:
    if not settings.auth and (settings.oauth_issuer or settings.public_url or not is_loopback(settings.host)):
        raise InvalidSettings(
            "--no-auth is only for loopback, with no --public-url or --oauth-issuer: whoever reached the server could "
            "browse with its logins. Leave it out."
        )
    return listen_from_settings(settings, "port")


def _app(
    dispatcher: BaseDispatcher,
    in_flight: set[asyncio.Task[Any]],
    site: str,
    pods: ConsoleSources | None,
    devtools: "DevToolsService | None",
) -> Starlette:
    settings = dispatcher.settings
    issuer = settings.oauth_issuer
    url = f"{site}/mcp"
    scopes = [SCOPE_PREFIX + name for name in settings.tools.split(",")]
    if settings.plugins:
        scopes.append(SCOPE_PREFIX + plugins.TOOL_SET)
    manager = StreamableHTTPSessionManager(
        build_server(dispatcher, in_flight, is_remote=True, is_gateway=bool(pods)),
        # Any replica may get the next request.
        stateless=bool(pods),
        max_request_body_size=_MAX_REQUEST_BYTES,
    )

    def authenticated(app: ASGIApp, scope: str | None = None) -> ASGIApp:
        if not issuer:
            # Wrapped either way, or a route would take a plain function for a handler of requests.
            return RequireAuthMiddleware(app, []) if settings.auth else Router([], default=app)
        needed = [SCOPE_PREFIX + scope] if scope else []
        metadata_url = build_resource_metadata_url(AnyHttpUrl(url))
        to_request = scopes_to_request(issuer, url, needed or scopes)
        return RequireAuthMiddleware(app, needed, metadata_url, scopes_supported=to_request)

    async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
        # A call's own task ends before its reply has been written out.
        if scope["method"] == "POST" and (task := asyncio.current_task()):
            in_flight.add(task)
            task.add_done_callback(in_flight.discard)
        await manager.handle_request(scope, receive, send)

    async def health(_: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def readiness(_: Request) -> Response:
        return PlainTextResponse("ready\n") if dispatcher.is_ready else PlainTextResponse("not ready\n", 503)

    async def metrics(_: Request) -> Response:
        return Response(generate_latest(telemetry.REGISTRY), media_type=CONTENT_TYPE_LATEST)

    async def file(request: Request) -> Response:
        return await file_transfer.handle_file_request(request, settings, dispatcher.files)

    async def metadata(_: Request) -> Response:
        to_request = scopes_to_request(issuer, url, scopes)
        return JSONResponse({"resource": url, "authorization_servers": [issuer], "scopes_supported": to_request})

    def token_route(path: str, give: Callable[[ConsoleTokens, str, Request], Awaitable[Response]]) -> Route:
        handler = request_response(partial(give, ConsoleTokens(settings), site))
        return Route(path, authenticated(handler, "console"), methods=["POST"])

    routes: list[BaseRoute] = [
        Route("/mcp", authenticated(mcp)),
        Route("/files/{name}", authenticated(request_response(file), "core"), methods=["GET", "PUT", "POST", "DELETE"]),
        Route("/metrics", authenticated(request_response(metrics), "metrics"), methods=["GET"]),
        Route("/healthz", health),
        Route("/readyz", readiness),
        *(Route(path, metadata) for path in (_METADATA_PATH, f"{_METADATA_PATH}/mcp") if issuer),
        *_key_directory(dispatcher),
    ]
    if settings.console:
        routes.append(token_route("/console/links", create_console_link))
    if settings.browser_tasks and not pods:
        routes.append(token_route("/bridge/tags", create_bridge_tag))
    routes += console_routes(pods, settings) if pods else local_routes(cast(Dispatcher, dispatcher))
    middleware = [Middleware(CheckHostAndOrigin, settings)]
    verifier = None
    if settings.auth:
        audience = settings.oauth_audience or url
        verifier = JwtVerifier(settings, issuer, audience) if issuer else StaticTokenVerifier(settings)
        middleware.append(Middleware(AuthenticationMiddleware, backend=BearerAuthBackend(verifier)))
        if isinstance(verifier, StaticTokenVerifier) and verifier.path:
            logger.info("clients need the bearer token", extra={"file": str(verifier.path)})
    if devtools:
        from tabyard.interfaces.mcp_server.devtools_endpoint import DevToolsEndpoint

        routes += DevToolsEndpoint(settings, devtools, verifier).routes()
    return Starlette(routes=routes, middleware=middleware, lifespan=lambda _: manager.run())


def _key_directory(dispatcher: BaseDispatcher) -> list[Route]:
    """The route that publishes the Web Bot Auth keys, if requests are signed."""
    if not (signer := dispatcher.accounts.signer):
        return []
    from tabyard.browser.network.web_bot_auth import DIRECTORY_PATH

    async def directory(_: Request) -> Response:
        headers, body = signer.directory()
        return Response(body, headers=headers)

    return [Route(DIRECTORY_PATH, directory)]
