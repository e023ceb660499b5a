"""The WebSocket of a page that has loaded the bridge script."""

import asyncio
from typing import Annotated

from pydantic import Field, TypeAdapter
from starlette.websockets import WebSocket

from tabyard.core.json_types import Json
from tabyard.interfaces.console.access_tokens import ConsoleTokens
from tabyard.interfaces.console.sockets import SocketHello, receive, run_until_one_ends, send
from tabyard.runtime.browser_tasks.bridges import BridgePage, BridgeRegistry

_Name = Annotated[str, Field(max_length=100)]
_MESSAGE = TypeAdapter(Json)


class _BridgeHello(SocketHello):
    page: _Name
    known: list[_Name] = Field(max_length=10_000)
    visible: bool


async def serve_page(bridges: BridgeRegistry, tokens: ConsoleTokens, socket: WebSocket, first: str) -> None:
    hello = _BridgeHello.model_validate_json(first)
    origin = socket.headers.get("origin", "")
    token = await asyncio.to_thread(tokens.check_page, hello.token, origin)
    outbox: asyncio.Queue[Json] = asyncio.Queue()
    put = outbox.put_nowait

    async def send_messages() -> None:
        while True:
            await send(socket, await outbox.get())

    async def receive_messages() -> None:
        while True:
            message = _MESSAGE.validate_json(await receive(socket))
            if message.get("type") == "claim":
                # The token may have been revoked since the page connected.
                await asyncio.to_thread(tokens.check_page, hello.token, origin)
            bridges.handle_message(page, message)

    page = bridges.connect(BridgePage(token.caller, origin, hello.page, hello.visible, put), hello.known)
    try:
        await run_until_one_ends(token, send_messages(), receive_messages())
    finally:
        # The page may be back on a new socket before this one is seen to have closed.
        if page.send is put:
            bridges.disconnect(page)
