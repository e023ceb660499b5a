"""Pairing with the browser extension, and the mutual authentication of each later connection.

Tabyard listens only while it waits for the extension, so several servers can take turns on one port. Each side shows
an HMAC of both sides' nonces, since any program on the machine could listen there, or call.
"""

import asyncio
import errno
import hmac
import json
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http import HTTPStatus

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from tabyard.browser.cdp.websocket import SILENT_LOGGER, SOCKET_OPTIONS
from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import Blocked, InvalidSettings

PROTOCOL = 2
_RECORD = LOCAL_CALLER, "pairings", "extension"
# Without the letters that look like digits. Sixteen give 80 bits.
_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_HANDSHAKE_TIMEOUT_S = 5
_REBIND_S = 0.1
_REFUSED_CLOSE_CODE = 4401


def new_pairing_code(settings: Settings) -> str:
    groups = ("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(4))
    return "-".join([str(settings.extension_port), *groups])


def is_paired(settings: Settings) -> bool:
    return EncryptedStore(settings).get(*_RECORD) is not None


def unpair(settings: Settings, caller: str) -> None:
    EncryptedStore(settings).delete(caller, *_RECORD[1:])


async def await_pairing(settings: Settings, code: str, seconds: float, on_ready: Callable[[], None]) -> bool:
    """Wait for the extension to prove that it knows `code`, and store the key. The code is useless afterwards."""
    found = await _await_proof(settings, "/pair", code, None, seconds, on_ready)
    if not found:
        return False
    socket, key = found
    EncryptedStore(settings).put(*_RECORD, {"key": key, "origin": _origin(socket.request)})
    await socket.send("{}")
    await socket.close()
    return True


async def await_extension(settings: Settings, seconds: float) -> ServerConnection | None:
    if not (paired := EncryptedStore(settings).get(*_RECORD)):
        raise Blocked("no browser is paired. Ask the user to run `tabyard pair`, and then to share a tab.")
    if not (found := await _await_proof(settings, "/relay", paired["key"], paired["origin"], seconds, lambda: None)):
        return None
    await found[0].send("{}")
    return found[0]


def _origin(request: Request | None) -> str:
    return "".join(request.headers.get_all("Origin")) if request else ""


async def _await_proof(
    settings: Settings, path: str, secret: str, origin: str | None, seconds: float, on_ready: Callable[[], None]
) -> tuple[ServerConnection, str] | None:
    """Wait for the first connection that proves it knows `secret`. Returns it, and a key only its two ends have."""
    proven: asyncio.Future[tuple[ServerConnection, str]] = asyncio.get_running_loop().create_future()
    deadline = time.monotonic() + seconds
    port = settings.extension_port

    def check_request(socket: ServerConnection, request: Request) -> Response | None:
        if request.path != path:
            return socket.respond(HTTPStatus.NOT_FOUND, "")
        if "Upgrade" not in request.headers:
            # The extension polls with plain requests, since browsers slow down WebSockets that keep failing.
            return socket.respond(HTTPStatus.OK, "")
        is_extension = _origin(request) == origin if origin else _origin(request).startswith("chrome-extension://")
        return None if is_extension else socket.respond(HTTPStatus.FORBIDDEN, "")

    async def authenticate(socket: ServerConnection) -> None:
        with suppress(ConnectionClosed, TimeoutError, ValueError, LookupError, TypeError):
            async with asyncio.timeout(_HANDSHAKE_TIMEOUT_S):
                key = await _exchange_proofs(socket, secret, port)
            if key and not proven.done():
                proven.set_result((socket, key))
                await socket.wait_closed()
        await socket.close(_REFUSED_CLOSE_CODE)

    server = await _listen(
        authenticate, check_request, port, min(deadline, time.monotonic() + _HANDSHAKE_TIMEOUT_S * 2)
    )
    try:
        on_ready()
        await asyncio.wait([proven], timeout=deadline - time.monotonic())
        return proven.result() if proven.done() else None
    finally:
        proven.cancel()
        server.server.close()


async def _exchange_proofs(socket: ServerConnection, secret: str, port: int) -> str | None:
    hello = json.loads(await socket.recv())
    nonce = secrets.token_hex()
    if hello["protocol"] != PROTOCOL:
        await socket.close(_REFUSED_CLOSE_CODE, "version")
        return None

    def proof(role: str) -> str:
        # The port is in it, so that a program on another port cannot pass the proofs along.
        return hmac.new(secret.encode(), f"{role}|{port}|{hello['nonce']}|{nonce}".encode(), "sha256").hexdigest()

    await socket.send(json.dumps({"nonce": nonce, "proof": proof("server")}))
    return proof("key") if hmac.compare_digest(json.loads(await socket.recv())["proof"], proof("extension")) else None


async def _listen(
    authenticate: Callable[[ServerConnection], Awaitable[None]],
    check_request: Callable[[ServerConnection, Request], Response | None],
    port: int,
    deadline: float,
) -> Server:
    while True:
        try:
            return await serve(
                authenticate,
                "127.0.0.1",
                port,
                process_request=check_request,
                logger=SILENT_LOGGER,
                server_header=None,
                **SOCKET_OPTIONS,
            )
        except OSError as error:
            # Nothing signals that another server has freed the port, so this polls.
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                raise InvalidSettings(
                    f"cannot listen on port {port}: {error.strerror}. Change --extension-port, and pair again."
                ) from None
            await asyncio.sleep(_REBIND_S)
