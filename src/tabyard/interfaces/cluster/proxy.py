"""`tabyard proxy`: the workers' only way to the internet. It enforces the host policy even on a compromised worker."""

import asyncio
import base64
import logging
from collections import Counter
from collections.abc import Awaitable
from contextlib import closing, suppress

import h11

from tabyard.browser.network.dialer import Dialer, Forbidden, Stream, Unreachable
from tabyard.browser.network.egress_proxy import MAX_TUNNELS, relay
from tabyard.browser.network.host_policy import HostPolicy
from tabyard.core import telemetry
from tabyard.core.background_tasks import BackgroundTasks
from tabyard.core.host_patterns import address_in, checked_origin, host_and_port
from tabyard.core.settings import Settings
from tabyard.interfaces.cluster import proxy_credentials
from tabyard.interfaces.cluster.health import serving_probes
from tabyard.interfaces.console.web_server import listen_from_settings

_REQUEST_TIMEOUT_S = 10

logger = logging.getLogger(__name__)


async def serve(settings: Settings, stopping: Awaitable[object]) -> None:
    proxy = _Proxy(settings)
    listening = listen_from_settings(settings, "port")
    server = await asyncio.start_server(proxy.accept, sock=listening, backlog=1024)
    with closing(proxy.dialer):
        async with serving_probes(settings, server.is_serving):
            logger.info("serving the proxy", extra={"port": listening.getsockname()[1]})
            await stopping
            server.close()
            await proxy.tunnels.wait(settings.drain)


class _Proxy:
    """An HTTP CONNECT proxy for sessions with a valid credential. Gateways PUT the roster to the same port."""

    def __init__(self, settings: Settings) -> None:
        self.dialer = Dialer(settings)
        self.tunnels = BackgroundTasks()
        self._settings = settings
        self._key = proxy_credentials.key_of(settings)
        self._roster = proxy_credentials.Roster()
        self._admitted: dict[asyncio.Task[None], tuple[proxy_credentials.ProxyCredential, Stream]] = {}
        self._tunnel_counts = Counter[str]()

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        tunnel = self.tunnels.start(self._serve(Stream(reader, writer)))
        tunnel.add_done_callback(lambda _: writer.close())

    async def _serve(self, client: Stream) -> None:
        def answer(status: int, reason: str) -> None:
            client.writer.write(f"HTTP/1.1 {status} {reason}\r\n\r\n".encode())

        try:
            request = await asyncio.wait_for(_read_request(client.reader), _REQUEST_TIMEOUT_S)
            if request.method == b"PUT":
                is_accepted = await self._receive_roster(request, client.reader)
                return answer(204, "Taken") if is_accepted else answer(403, "Only a gateway may send the roster")
            host, port = host_and_port(checked_origin(f"http://{request.target.decode()}"))
        except (OSError, EOFError, ValueError, asyncio.LimitOverrunError, h11.ProtocolError):
            return answer(400, "Only CONNECT HOST:PORT is served")
        if not (credential := self._credential(dict(request.headers).get(b"proxy-authorization", b""))):
            return answer(407, "A session's credential is needed")
        if self._tunnel_counts[session := credential.lease] >= MAX_TUNNELS:
            return answer(502, "INSUFFICIENT_RESOURCES")
        self._tunnel_counts[session] += 1
        tunnel = asyncio.current_task()
        assert tunnel
        self._admitted[tunnel] = credential, client
        try:
            upstream = await self._dial(HostPolicy(self._settings, credential.caller, is_remote=True), host, port)
            answer(200, "Connected")
            await relay(client, upstream, _count_traffic)
        except Forbidden as error:
            logger.info("refused", extra={"caller": credential.caller, "lease": session, "reason": str(error)})
            answer(403, str(error))
        except Unreachable as error:
            answer(502, str(error))
        finally:
            del self._admitted[tunnel]
            self._tunnel_counts -= Counter([session])

    def _credential(self, header: bytes) -> proxy_credentials.ProxyCredential | None:
        with suppress(ValueError):
            token = base64.b64decode(header.removeprefix(b"Basic ")).partition(b":")[2]
            if (credential := proxy_credentials.read_credential(self._key, token)) and self._roster.admits(credential):
                return credential
        return None

    async def _receive_roster(self, request: h11.Request, reader: asyncio.StreamReader) -> bool:
        """Updates the roster, and cuts the tunnels of Leases that have ended. Returns whether a gateway sent it."""
        token = dict(request.headers).get(b"authorization", b"").removeprefix(b"Bearer ")
        if not (head := proxy_credentials.read_roster_head(self._key, token)):
            return False
        self._roster.update(head, await asyncio.wait_for(reader.readexactly(head.size), _REQUEST_TIMEOUT_S))
        for tunnel, (credential, client) in self._admitted.items():
            if not self._roster.admits(credential):
                client.writer.transport.abort()
                tunnel.cancel()
        return True

    async def _dial(self, policy: HostPolicy, host: str, port: int) -> Stream:
        if reason := policy.name_refusal(host, port):
            raise Forbidden(reason)
        addresses = await self.dialer.resolve(host, port)
        for address in filter(None, map(address_in, addresses)):
            if reason := policy.address_refusal(host, port, address, True):
                raise Forbidden(reason)
        return await self.dialer.dial(host, port, addresses)


async def _read_request(reader: asyncio.StreamReader) -> h11.Request:
    parser = h11.Connection(h11.SERVER)
    parser.receive_data(await reader.readuntil(b"\r\n\r\n"))
    if not isinstance(request := parser.next_event(), h11.Request) or request.method not in (b"CONNECT", b"PUT"):
        raise ValueError
    return request


def _count_traffic(size: int) -> bool:
    telemetry.TRAFFIC.inc(size)
    return True
