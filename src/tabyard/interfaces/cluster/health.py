"""The plain port on which a kubelet asks a worker or a proxy how it is."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus

from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from tabyard.browser.network.address_ranges import own_ports
from tabyard.core.settings import Settings
from tabyard.interfaces.console.web_server import listen_as_set


@asynccontextmanager
async def answering_probes(settings: Settings, is_ready: Callable[[], bool]) -> AsyncIterator[None]:
    def answer(connection: ServerConnection, request: Request) -> Response:
        status = {"/healthz": 200, "/readyz": 200 if is_ready() else 503}.get(request.path, 404)
        return connection.respond(status, f"{HTTPStatus(status).phrase}\n")

    listening = listen_as_set(settings, "health_port")
    own_ports[listening.getsockname()[1]] += 1
    async with serve(ServerConnection.close, sock=listening, process_request=answer, server_header=None):
        yield
