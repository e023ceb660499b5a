"""What the console's and the bridge's WebSockets have in common: a first message with a token, and a clean end."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from tabyard.core.json_types import Json
from tabyard.errors import Blocked, TabyardError
from tabyard.interfaces.console.access_tokens import ConsoleToken

# A page that gets this close code does not reconnect.
_REFUSED = 4401
_MALFORMED = 4400
_HELLO_TIMEOUT_S = 5
_MAX_REASON_BYTES = 120


class SocketHello(BaseModel):
    token: str = Field(alias="pass", max_length=4096)


def endpoint(handle: Callable[[WebSocket, str], Awaitable[None]]) -> Callable[[WebSocket], Awaitable[None]]:
    """Makes a WebSocket endpoint that calls `handle` with the first message, and turns errors into close codes."""

    async def serve(socket: WebSocket) -> None:
        code, reason = 1000, ""
        with suppress(WebSocketDisconnect):
            await socket.accept()
            try:
                await handle(socket, await asyncio.wait_for(receive(socket), _HELLO_TIMEOUT_S))
            except TabyardError as error:
                code, reason = _REFUSED, error.message
            except (ValidationError, TimeoutError):
                code, reason = _MALFORMED, "a message was malformed, or did not come."
            if socket.client_state is socket.application_state is WebSocketState.CONNECTED:
                await socket.close(code, reason.encode()[:_MAX_REASON_BYTES].decode(errors="ignore"))

    return serve


async def receive(socket: WebSocket) -> str:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    return message.get("text") or ""


async def send(socket: WebSocket, message: Json | bytes) -> None:
    if WebSocketState.DISCONNECTED in (socket.client_state, socket.application_state):
        raise WebSocketDisconnect
    # As ASCII, since a page's text can hold half of a surrogate pair.
    await (socket.send_bytes(message) if isinstance(message, bytes) else socket.send_text(json.dumps(message)))


async def run_until_one_ends(token: ConsoleToken, *jobs: Coroutine[Any, Any, None]) -> None:
    """Runs the jobs concurrently until one of them ends or the token expires, and cancels the rest."""
    tasks = list(map(asyncio.create_task, jobs))
    try:
        done, _ = await asyncio.wait(tasks, timeout=token.until - time.time(), return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    if not done:
        raise Blocked("the token has expired. Get a new one.")
    done.pop().result()
