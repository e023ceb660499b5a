"""The socket of a page with the bridge script."""

import asyncio
from typing import Annotated

from pydantic import Field, TypeAdapter
from starlette.websockets import WebSocket

from tabyard.browser.cdp.connection import Json
from tabyard.interfaces.console.access_tokens import ConsoleTokens
from tabyard.interfaces.console.sockets import SocketHello, receive, send, together
from tabyard.runtime.browser_tasks.bridges import BridgePage, Bridges

_Name = Annotated[str, Field(max_length=100)]
_MESSAGE = TypeAdapter(Json)


class _BridgeHello(SocketHello):
    page: _Name
    known: list[_Name] = Field(max_length=10_000)
    visible: bool


async def serve_page(bridges: Bridges, passes: ConsoleTokens, socket: WebSocket, first: str) -> None:
    hello, origin = _BridgeHello.model_validate_json(first), socket.headers.get("origin", "")
    given = passes.page(hello.given, origin)
    outbox: asyncio.Queue[Json] = asyncio.Queue()
    put = outbox.put_nowait

    async def speak() -> None:
        while True:
            await send(socket, await outbox.get())

    async def listen() -> None:
        while True:
            message = _MESSAGE.validate_json(await receive(socket))
            if message.get("type") == "claim":
                # It may have been withdrawn since.
                passes.page(hello.given, origin)
            bridges.hear(page, message)

    page = bridges.join(BridgePage(given.caller, origin, hello.page, hello.visible, put), hello.known)
    try:
        await together(given, speak(), listen())
    finally:
        # The page may be back on a new socket before this one is seen to have closed.
        if page.send is put:
            bridges.part(page)
