"""MCP over Streamable HTTP, with the routes around it."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, cast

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
from starlette.routing import Route, Router, request_response
from starlette.types import ASGIApp, Receive, Scope, Send

from tabyard.browser.network.address_ranges import own_ports
from tabyard.browser.network.upstream_proxy import authority
from tabyard.core import telemetry
from tabyard.core.host_patterns import is_loopback
from tabyard.core.settings import MIB, Settings
from tabyard.errors import InvalidSettings
from tabyard.interfaces.console.access_tokens import ConsoleTokens
from tabyard.interfaces.console.discovery import announced
from tabyard.interfaces.console.routes import Sources, routes_to
from tabyard.interfaces.console.routes import routes as console_routes
from tabyard.interfaces.console.web_server import LAST_REPLIES_S, WebServer, listen_as_set
from tabyard.interfaces.mcp_server import file_transfer
from tabyard.interfaces.mcp_server.authentication import IssuerTokens, OwnToken
from tabyard.interfaces.mcp_server.console_access import give_link, give_tag
from tabyard.interfaces.mcp_server.handlers import build_server
from tabyard.interfaces.mcp_server.origin_check import CheckHostAndOrigin
from tabyard.interfaces.mcp_server.principal import SCOPE_PREFIX
from tabyard.runtime.dispatch.base_dispatcher import BaseDispatcher
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.tools import plugins

_LARGEST_REQUEST = MIB
_METADATA = "/.well-known/oauth-protected-resource"

logger = logging.getLogger(__name__)


async def serve(dispatcher: BaseDispatcher, drained: Awaitable[object], pods: Sources | None = None) -> None:
    """A gateway gives `pods`, which its console shows."""
    settings = dispatcher.settings
    answering: set[asyncio.Task[Any]] = set()
    with _listen(settings) as listening:
        own_ports[port := listening.getsockname()[1]] += 1
        site = settings.public_url or f"http://{authority(settings.host, port)}"
        server = WebServer(_app(dispatcher, answering, site, pods))

        async def end_when_drained() -> None:
            await drained
            if answering:
                await asyncio.wait(answering, timeout=LAST_REPLIES_S)
            # The streams that clients keep open would not end by themselves.
            server.should_exit = AppStatus.should_exit = True

        ending = asyncio.create_task(end_when_drained())
        logger.info("serving MCP", extra={"url": f"{site}/mcp", "port": port})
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
    return listen_as_set(settings, "port")


def _app(dispatcher: BaseDispatcher, answering: set[asyncio.Task[Any]], site: str, pods: Sources | None) -> Starlette:
    settings, issuer, url = dispatcher.settings, dispatcher.settings.oauth_issuer, f"{site}/mcp"
    scopes = [SCOPE_PREFIX + name for name in settings.tools.split(",") + [plugins.TOOL_SET] * bool(settings.plugins)]
    manager = StreamableHTTPSessionManager(
        build_server(dispatcher, answering, is_remote=True, is_gateway=bool(pods)),
        # Any replica may get the next request.
        stateless=bool(pods),
        max_request_body_size=_LARGEST_REQUEST,
    )

    def guarded(app: ASGIApp, scope: str | None = None) -> ASGIApp:
        if not issuer:
            # Wrapped either way, or a route would take a plain function for a handler of requests.
            return RequireAuthMiddleware(app, []) if settings.auth else Router([], default=app)
        needed = [SCOPE_PREFIX + scope] if scope else []
        metadata_url = build_resource_metadata_url(AnyHttpUrl(url))
        return RequireAuthMiddleware(app, needed, metadata_url, scopes_supported=needed or scopes)

    async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
        # A call's own task ends before its reply has been written out.
        if scope["method"] == "POST" and (task := asyncio.current_task()):
            answering.add(task)
            task.add_done_callback(answering.discard)
        await manager.handle_request(scope, receive, send)

    async def health(_: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def readiness(_: Request) -> Response:
        return PlainTextResponse("ready\n") if dispatcher.is_ready else PlainTextResponse("not ready\n", 503)

    async def metrics(_: Request) -> Response:
        return Response(generate_latest(telemetry.REGISTRY), media_type=CONTENT_TYPE_LATEST)

    async def file(request: Request) -> Response:
        return await file_transfer.answer(request, settings, dispatcher.files)

    async def metadata(_: Request) -> Response:
        return JSONResponse({"resource": url, "authorization_servers": [issuer], "scopes_supported": scopes})

    def for_people(path: str, give: Callable[[ConsoleTokens, str, Request], Awaitable[Response]]) -> Route:
        return Route(
            path, guarded(request_response(partial(give, ConsoleTokens(settings), site)), "console"), methods=["POST"]
        )

    routes = [
        Route("/mcp", guarded(mcp)),
        Route("/files/{name}", guarded(request_response(file), "core"), methods=["GET", "PUT", "POST", "DELETE"]),
        Route("/metrics", guarded(request_response(metrics), "metrics"), methods=["GET"]),
        Route("/healthz", health),
        Route("/readyz", readiness),
        *(Route(path, metadata) for path in (_METADATA, f"{_METADATA}/mcp") if issuer),
        *_key_directory(dispatcher),
        *[for_people("/console/links", give_link)] * settings.console,
        *[for_people("/bridge/tags", give_tag)] * (settings.browser_tasks and not pods),
        *(routes_to(pods, settings) if pods else console_routes(cast(Dispatcher, dispatcher))),
    ]
    middleware = [Middleware(CheckHostAndOrigin, settings)]
    if settings.auth:
        verifier = IssuerTokens(settings, issuer, settings.oauth_audience or url) if issuer else OwnToken(settings)
        middleware.append(Middleware(AuthenticationMiddleware, backend=BearerAuthBackend(verifier)))
        if isinstance(verifier, OwnToken) and verifier.path:
            logger.info("clients need the bearer token", extra={"file": str(verifier.path)})
    return Starlette(routes=routes, middleware=middleware, lifespan=lambda _: manager.run())


def _key_directory(dispatcher: BaseDispatcher) -> list[Route]:
    if not (signer := dispatcher.accounts.signer):
        return []
    from tabyard.browser.network.web_bot_auth import DIRECTORY_PATH

    async def directory(_: Request) -> Response:
        headers, body = signer.directory()
        return Response(body, headers=headers)

    return [Route(DIRECTORY_PATH, directory)]
