"""The liveness and readiness probes of a worker or a proxy, on a plain HTTP port."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus

from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from tabyard.core.settings import Settings
from tabyard.interfaces.console.web_server import listen_from_settings


@asynccontextmanager
async def serving_probes(settings: Settings, is_ready: Callable[[], bool]) -> AsyncIterator[None]:
    def answer(connection: ServerConnection, request: Request) -> Response:
        status = {"/healthz": 200, "/readyz": 200 if is_ready() else 503}.get(request.path, 404)
        return connection.respond(status, f"{HTTPStatus(status).phrase}\n")

    listening = listen_from_settings(settings, "health_port")
    async with serve(ServerConnection.close, sock=listening, process_request=answer, server_header=None):
        yield
