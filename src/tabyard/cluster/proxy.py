"""`tabyard proxy`: the workers' only way out. It holds the rules again, where a worker that was taken over cannot."""

import asyncio
import base64
import logging
import time
from collections import Counter
from collections.abc import Awaitable
from contextlib import closing, suppress

import h11
import jwt

from tabyard import telemetry
from tabyard.cluster.health import answering_probes
from tabyard.console.listening import listen_as_set
from tabyard.errors import InvalidSettings
from tabyard.hosts import address_in, checked_origin, place_of
from tabyard.network.addresses import own_ports
from tabyard.network.dialling import Dialler, Forbidden, Line, Unreachable
from tabyard.network.egress import MOST_TUNNELS, carry
from tabyard.network.policy import Policy
from tabyard.settings import Settings

_GREETING_S = 10
_AUDIENCE = "tabyard-proxy"

logger = logging.getLogger(__name__)


def key_of(settings: Settings) -> str:
    if not settings.proxy_key:
        raise InvalidSettings("the gateway and the proxy must share a key. Set TABYARD_PROXY_KEY, as the chart does.")
    return settings.proxy_key.get_secret_value()


def credential(key: str, caller: str, lease: str, seconds: float) -> str:
    return jwt.encode({"aud": _AUDIENCE, "sub": caller, "sid": lease, "exp": int(time.time() + seconds)}, key, "HS256")


async def serve(settings: Settings, stopping: Awaitable[object]) -> None:
    proxy, listening = _Proxy(settings), listen_as_set(settings, "port")
    own_ports[listening.getsockname()[1]] += 1
    server = await asyncio.start_server(proxy.accept, sock=listening, backlog=1024)
    with closing(proxy.dialler):
        async with answering_probes(settings, server.is_serving):
            logger.info("serving the proxy", extra={"port": listening.getsockname()[1]})
            await stopping
            server.close()
            if proxy.tunnels:
                await asyncio.wait(proxy.tunnels, timeout=settings.drain)


class _Proxy:
    def __init__(self, settings: Settings) -> None:
        self.dialler = Dialler(settings)
        self.tunnels: set[asyncio.Task[None]] = set()
        self._settings, self._key = settings, key_of(settings)
        self._open = Counter[str]()

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.tunnels.add(tunnel := asyncio.create_task(self._serve(Line(reader, writer))))
        tunnel.add_done_callback(self.tunnels.discard)
        tunnel.add_done_callback(lambda _: writer.close())

    async def _serve(self, client: Line) -> None:
        def answer(status: int, reason: str) -> None:
            client.writer.write(f"HTTP/1.1 {status} {reason}\r\n\r\n".encode())

        try:
            request = await asyncio.wait_for(_read_request(client.reader), _GREETING_S)
            host, port = place_of(checked_origin(f"http://{request.target.decode()}"))
        except (OSError, EOFError, ValueError, asyncio.LimitOverrunError, h11.ProtocolError):
            return answer(400, "Only CONNECT HOST:PORT is served")
        if not (claims := self._claims(dict(request.headers).get(b"proxy-authorization", b""))):
            return answer(407, "A session's credential is needed")
        if self._open[session := claims["sid"]] >= MOST_TUNNELS:
            return answer(502, "INSUFFICIENT_RESOURCES")
        self._open[session] += 1
        try:
            site = await self._dial(Policy(self._settings, claims["sub"], is_remote=True), host, port)
            answer(200, "Connected")
            await carry(client, site, _count)
        except Forbidden as error:
            logger.info("refused", extra={"caller": claims["sub"], "lease": session, "reason": str(error)})
            answer(403, str(error))
        except Unreachable as error:
            answer(502, str(error))
        finally:
            self._open -= Counter([session])

    def _claims(self, header: bytes) -> dict[str, str] | None:
        with suppress(ValueError, jwt.PyJWTError):
            token = base64.b64decode(header.removeprefix(b"Basic ")).partition(b":")[2]
            return jwt.decode(token, self._key, ["HS256"], {"require": ["exp", "sub", "sid"]}, audience=_AUDIENCE)
        return None

    async def _dial(self, policy: Policy, host: str, port: int) -> Line:
        if reason := policy.refuse_name(host, port):
            raise Forbidden(reason)
        found = await self.dialler.resolve(host, port)
        for address in filter(None, map(address_in, found)):
            if reason := policy.refuse_address(host, port, address, True):
                raise Forbidden(reason)
        return await self.dialler.dial(host, port, found)


async def _read_request(reader: asyncio.StreamReader) -> h11.Request:
    parser = h11.Connection(h11.SERVER)
    parser.receive_data(await reader.readuntil(b"\r\n\r\n"))
    if not isinstance(request := parser.next_event(), h11.Request) or request.method != b"CONNECT":
        raise ValueError
    return request


def _count(size: int) -> bool:
    telemetry.TRAFFIC.inc(size)
    return True
