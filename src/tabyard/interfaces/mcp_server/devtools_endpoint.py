"""The routes of the DevTools endpoint: the WebSocket /cdp, /json/version and /cdp/links."""

import asyncio
import math
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import Any, Literal, TypeVar

from mcp.server.auth.provider import AccessToken, TokenVerifier
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from tabyard.core.settings import Settings
from tabyard.errors import TabyardError
from tabyard.interfaces.mcp_server.devtools_links import DevToolsLinks
from tabyard.interfaces.mcp_server.principal import SCOPE_PREFIX, principal_in
from tabyard.runtime.devtools.connection import DevToolsConnection
from tabyard.runtime.devtools.service import BrowserRequest, DevToolsService

_SCOPE = "cdp"
_STATUS_BY_CODE = {
    "invalid_argument": 400,
    "blocked": 403,
    "not_found": 404,
    "expired": 410,
    "too_many_sessions": 429,
    "rate_limited": 429,
    "over_budget": 429,
}
_UNAVAILABLE = 503
_CLOSED_NORMALLY = 1000
_CLOSED_BY_SERVER = 1001
_MAX_REASON_BYTES = 123
# How long a client gets to read the last messages of a connection that has ended.
_LAST_MESSAGES_S = 2
_NO_STORE = {"Cache-Control": "no-store"}
# What sending raises once the client has gone. The web server's own ping timeout shows as a `RuntimeError`.
_CLIENT_GONE = (WebSocketDisconnect, OSError, RuntimeError)


class _ConnectQuery(BaseModel):
    # A mistyped `login` must not give a browser that is signed out.
    model_config = ConfigDict(extra="forbid")

    token: str = ""
    login: str = ""
    privacy: Literal["on", "off"] | None = None


class _LinkQuery(_ConnectQuery):
    minutes: float = Field(60, gt=0, le=366 * 24 * 60)


_Query = TypeVar("_Query", bound=_ConnectQuery)


class DevToolsEndpoint:
    """Checks who asks for a browser, and carries the messages between the WebSocket and that browser."""

    def __init__(self, settings: Settings, service: DevToolsService, verifier: TokenVerifier | None) -> None:
        """Without a `verifier`, no token is asked for."""
        self._settings, self._service, self._verifier = settings, service, verifier
        self._links = DevToolsLinks()

    def routes(self) -> list[BaseRoute]:
        # Clients add the path to whatever address they are given, and Playwright ends it with a slash.
        version_paths = [f"{base}/json/version{end}" for base in ("", "/cdp") for end in ("", "/")]
        return [
            *(WebSocketRoute(path, self._serve_socket) for path in ("/cdp", "/cdp/")),
            *(Route(path, self._version) for path in version_paths),
            Route("/cdp/links", self._create_link, methods=["POST"]),
            Route("/cdp", self._explain_upgrade),
        ]

    async def _version(self, request: Request) -> Response:
        await self._browser_request(request)
        version = self._service.version
        query = f"?{request.url.query}" if request.url.query else ""
        answer = {
            "Browser": version["product"],
            "Protocol-Version": version["protocolVersion"],
            "User-Agent": version["userAgent"],
            "V8-Version": version["jsVersion"],
            "webSocketDebuggerUrl": self._socket_url(request) + query,
        }
        return JSONResponse(answer, headers=_NO_STORE)

    async def _create_link(self, request: Request) -> Response:
        _refuse_web_pages(request)
        token = await self._bearer_token(request)
        query = _parse(_LinkQuery, request)
        until = math.ceil(time.time() + query.minutes * 60)
        if token and token.claims:
            until = min(until, int(token.claims["exp"]))
        link_token = self._links.issue(_request_for(token, query), until)
        url = f"{self._socket_url(request)}?token={link_token}"
        return JSONResponse({"url": url, "expires": until}, headers=_NO_STORE)

    async def _explain_upgrade(self, request: Request) -> Response:
        await self._browser_request(request)
        advice = "This is a WebSocket. Use ws://, and let any reverse proxy pass the Upgrade header on.\n"
        return PlainTextResponse(advice, 426)

    async def _serve_socket(self, socket: WebSocket) -> None:
        async with AsyncExitStack() as stack:
            try:
                request = await self._browser_request(socket)
                connection = await stack.enter_async_context(self._service.connect(request))
            except (HTTPException, TabyardError) as error:
                with suppress(*_CLIENT_GONE):
                    await socket.send_denial_response(_refusal(error))
                return
            await _relay(socket, connection)
        reason = connection.ended.result()
        code = _CLOSED_BY_SERVER if reason else _CLOSED_NORMALLY
        text = str(reason or "").encode()[:_MAX_REASON_BYTES].decode(errors="ignore")
        with suppress(*_CLIENT_GONE):
            await asyncio.wait_for(socket.close(code, text), _LAST_MESSAGES_S)

    async def _browser_request(self, client: HTTPConnection) -> BrowserRequest:
        """What the client may and does ask for. Raises `HTTPException`."""
        _refuse_web_pages(client)
        if request := self._links.check(client.query_params.get("token", "")):
            if len(client.query_params) > 1:
                raise HTTPException(400, "A link's options are fixed. Give them when you make the link.\n")
        else:
            request = _request_for(await self._bearer_token(client), _parse(_ConnectQuery, client))
        return replace(request, client=client.headers.get("user-agent", ""))

    async def _bearer_token(self, client: HTTPConnection) -> AccessToken | None:
        """The verified token from the header or the query, or None if the server asks for none."""
        if not self._verifier:
            return None
        token: AccessToken | None = getattr(client.scope.get("user"), "access_token", None)
        if not token and (given := client.query_params.get("token")):
            token = await self._verifier.verify_token(given)
        if not token:
            advice = "The token is missing, wrong or expired. Send `Authorization: Bearer TOKEN`, or add ?token=.\n"
            raise HTTPException(401, advice, {"WWW-Authenticate": 'Bearer error="invalid_token"'})
        if not principal_in(token).may_use(_SCOPE):
            scope = SCOPE_PREFIX + _SCOPE
            challenge = {"WWW-Authenticate": f'Bearer error="insufficient_scope", scope="{scope}"'}
            raise HTTPException(403, f"Your token lacks the scope {scope}. Get one that has it.\n", challenge)
        return token

    def _socket_url(self, request: Request) -> str:
        site = self._settings.public_url or f"http://{request.url.netloc}"
        return f"ws{site.removeprefix('http')}/cdp"


def _refuse_web_pages(client: HTTPConnection) -> None:
    """A page's WebSocket always has an Origin, and no same-origin rule holds it back."""
    if "origin" in client.headers:
        raise HTTPException(403, "Web pages may not use the DevTools endpoint. Send no Origin header.\n")


def _parse(kind: type[_Query], client: HTTPConnection) -> _Query:
    try:
        return kind.model_validate(dict(client.query_params))
    except ValidationError as error:
        problem = error.errors()[0]
        name, known = str(problem["loc"][0])[:40], ", ".join(kind.model_fields)
        raise HTTPException(400, f"The query's {name!r} is wrong: {problem['msg']}. It takes {known}.\n") from None


def _request_for(token: AccessToken | None, query: _ConnectQuery) -> BrowserRequest:
    privacy = None if query.privacy is None else query.privacy == "on"
    return BrowserRequest(principal_in(token).caller, query.login, privacy)


def _refusal(error: HTTPException | TabyardError) -> Response:
    if isinstance(error, HTTPException):
        return PlainTextResponse(error.detail, error.status_code, error.headers)
    headers = {"Retry-After": str(math.ceil(error.retry_after))} if error.retry_after else {}
    return PlainTextResponse(f"{error}\n", _STATUS_BY_CODE.get(error.code, _UNAVAILABLE), headers)


async def _relay(socket: WebSocket, connection: DevToolsConnection) -> None:
    """Carries messages both ways, until the client goes or the connection is ended."""

    async def to_browser() -> None:
        while (message := await socket.receive())["type"] == "websocket.receive":
            connection.send(message.get("text") or (message.get("bytes") or b"").decode(errors="replace"))

    async def to_client() -> None:
        with suppress(*_CLIENT_GONE):
            while (message := await connection.receive()) is not None:
                await socket.send_text(message)

    try:
        await socket.accept()
    except _CLIENT_GONE:
        return
    reading, writing = asyncio.create_task(to_browser()), asyncio.create_task(to_client())
    endings: list[asyncio.Future[Any]] = [reading, writing, connection.ended]
    try:
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        reading.cancel()
        if connection.ended.done():
            await asyncio.wait([writing], timeout=_LAST_MESSAGES_S)
    finally:
        reading.cancel()
        writing.cancel()
