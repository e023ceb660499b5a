"""The HTTP handlers that give an authenticated caller a link to its console, or a script tag for its pages."""

import asyncio

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from tabyard.errors import InvalidArgument
from tabyard.interfaces.console.access_tokens import PAGE_TOKEN_HOURS, ConsoleTokens
from tabyard.interfaces.mcp_server.principal import principal_of


class _BridgeTagRequest(BaseModel):
    origin: str
    hours: float = PAGE_TOKEN_HOURS


async def create_console_link(tokens: ConsoleTokens, site: str, request: Request) -> Response:
    return JSONResponse({"link": await asyncio.to_thread(tokens.create_link, site, principal_of(request).caller)})


async def create_bridge_tag(tokens: ConsoleTokens, site: str, request: Request) -> Response:
    try:
        page = _BridgeTagRequest.model_validate(dict(request.query_params))
        tag = await asyncio.to_thread(
            tokens.create_script_tag, site, principal_of(request).caller, page.origin, page.hours
        )
        return JSONResponse({"tag": tag})
    except ValidationError:
        return PlainTextResponse("Give ?origin=https://app.example.com, and &hours=12 if you wish.\n", 400)
    except InvalidArgument as error:
        return PlainTextResponse(f"{error}\n", 400)
