"""`tabyard proxy`: the workers' only way out. It holds the rules again, where a worker that was taken over cannot."""

import asyncio
import base64
import logging
from collections import Counter
from collections.abc import Awaitable
from contextlib import closing, suppress

import h11

from tabyard.browser.network.address_ranges import own_ports
from tabyard.browser.network.dialer import Dialer, Forbidden, Stream, Unreachable
from tabyard.browser.network.egress_proxy import MOST_TUNNELS, carry
from tabyard.browser.network.host_policy import HostPolicy
from tabyard.core import telemetry
from tabyard.core.host_patterns import address_in, checked_origin, place_of
from tabyard.core.settings import Settings
from tabyard.interfaces.cluster import proxy_credentials
from tabyard.interfaces.cluster.health import answering_probes
from tabyard.interfaces.console.web_server import listen_as_set

_GREETING_S = 10

logger = logging.getLogger(__name__)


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
        self.dialler = Dialer(settings)
        self.tunnels: set[asyncio.Task[None]] = set()
        self._settings, self._key = settings, proxy_credentials.key_of(settings)
        self._roster = proxy_credentials.Roster()
        self._admitted: dict[asyncio.Task[None], tuple[proxy_credentials.ProxyCredential, Stream]] = {}
        self._open = Counter[str]()

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.tunnels.add(tunnel := asyncio.create_task(self._serve(Stream(reader, writer))))
        tunnel.add_done_callback(self.tunnels.discard)
        tunnel.add_done_callback(lambda _: writer.close())

    async def _serve(self, client: Stream) -> None:
        def answer(status: int, reason: str) -> None:
            client.writer.write(f"HTTP/1.1 {status} {reason}\r\n\r\n".encode())

        try:
            request = await asyncio.wait_for(_read_request(client.reader), _GREETING_S)
            if request.method == b"PUT":
                is_taken = await self._take_roster(request, client.reader)
                return answer(204, "Taken") if is_taken else answer(403, "Only a gateway may send the roster")
            host, port = place_of(checked_origin(f"http://{request.target.decode()}"))
        except (OSError, EOFError, ValueError, asyncio.LimitOverrunError, h11.ProtocolError):
            return answer(400, "Only CONNECT HOST:PORT is served")
        if not (credential := self._credential(dict(request.headers).get(b"proxy-authorization", b""))):
            return answer(407, "A session's credential is needed")
        if self._open[session := credential.lease] >= MOST_TUNNELS:
            return answer(502, "INSUFFICIENT_RESOURCES")
        self._open[session] += 1
        tunnel = asyncio.current_task()
        assert tunnel
        self._admitted[tunnel] = credential, client
        try:
            site = await self._dial(HostPolicy(self._settings, credential.caller, is_remote=True), host, port)
            answer(200, "Connected")
            await carry(client, site, _count)
        except Forbidden as error:
            logger.info("refused", extra={"caller": credential.caller, "lease": session, "reason": str(error)})
            answer(403, str(error))
        except Unreachable as error:
            answer(502, str(error))
        finally:
            del self._admitted[tunnel]
            self._open -= Counter([session])

    def _credential(self, header: bytes) -> proxy_credentials.ProxyCredential | None:
        with suppress(ValueError):
            token = base64.b64decode(header.removeprefix(b"Basic ")).partition(b":")[2]
            if (credential := proxy_credentials.read_credential(self._key, token)) and self._roster.admits(credential):
                return credential
        return None

    async def _take_roster(self, request: h11.Request, reader: asyncio.StreamReader) -> bool:
        """Cuts the tunnels of the Leases that have ended. Returns whether a gateway sent it."""
        token = dict(request.headers).get(b"authorization", b"").removeprefix(b"Bearer ")
        if not (head := proxy_credentials.read_roster_head(self._key, token)):
            return False
        self._roster.update(head, await asyncio.wait_for(reader.readexactly(head.size), _GREETING_S))
        for tunnel, (credential, client) in self._admitted.items():
            if not self._roster.admits(credential):
                client.writer.transport.abort()
                tunnel.cancel()
        return True

    async def _dial(self, policy: HostPolicy, host: str, port: int) -> Stream:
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
    if not isinstance(request := parser.next_event(), h11.Request) or request.method not in (b"CONNECT", b"PUT"):
        raise ValueError
    return request


def _count(size: int) -> bool:
    telemetry.TRAFFIC.inc(size)
    return True
