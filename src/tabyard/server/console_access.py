"""Gives a caller with a bearer token a link to its console, or a script tag for its pages."""

import asyncio

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from tabyard.console.passes import PAGE_HOURS, Passes
from tabyard.errors import InvalidArgument
from tabyard.server.principal import principal_of


class _Page(BaseModel):
    origin: str
    hours: float = PAGE_HOURS


async def give_link(passes: Passes, site: str, request: Request) -> Response:
    return JSONResponse({"link": await asyncio.to_thread(passes.link, site, principal_of(request).caller)})


async def give_tag(passes: Passes, site: str, request: Request) -> Response:
    try:
        page = _Page.model_validate(dict(request.query_params))
        return JSONResponse({"tag": passes.tag(site, principal_of(request).caller, page.origin, page.hours)})
    except ValidationError:
        return PlainTextResponse("Give ?origin=https://app.example.com, and &hours=12 if you wish.\n", 400)
    except InvalidArgument as error:
        return PlainTextResponse(f"{error}\n", 400)
