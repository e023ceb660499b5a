"""The client side of an upstream proxy: CONNECT and SOCKS5 tunnels, and plain HTTP requests."""

import asyncio
import base64
import re
from typing import NamedTuple
from urllib.parse import SplitResult, unquote

import h11

from tabyard.core.host_patterns import join_host_port

_MAX_HEAD_BYTES = 2**18
_STATUS_LINE = re.compile(rb"\S+ (\d{3}) ?([ -~]{0,200})")
_AUTH_SCHEME = re.compile(rb"(?im)^proxy-authenticate: *([a-z]{1,20})")


class TunnelAnswer(NamedTuple):
    """What a proxy said to a request for a tunnel. The status is HTTP's, or 0 if it gave none."""

    status: int
    reason: str = ""
    # The ways to log in that it offers.
    schemes: tuple[str, ...] = ()

    @property
    def is_open(self) -> bool:
        return self.status // 100 == 2


def _auth_headers(proxy: SplitResult) -> list[tuple[str, str]]:
    if not proxy.username:
        return []
    login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return [("Proxy-Authorization", f"Basic {base64.b64encode(login.encode()).decode()}")]


async def open_tunnel(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, proxy: SplitResult, host: str, port: int
) -> TunnelAnswer:
    """Send CONNECT, and read the answer."""
    target = join_host_port(host, port)
    request = h11.Request(method="CONNECT", target=target, headers=[("Host", target), *_auth_headers(proxy)])
    writer.write(h11.Connection(h11.CLIENT).send(request))
    try:
        head = await reader.readuntil(b"\r\n\r\n")
    except (OSError, EOFError, asyncio.LimitOverrunError):
        return TunnelAnswer(0)
    if not (found := _STATUS_LINE.match(head)):
        return TunnelAnswer(0)
    schemes = ("Basic" if name.lower() == b"basic" else name.decode() for name in _AUTH_SCHEME.findall(head)[:5])
    return TunnelAnswer(int(found[1]), found[2].decode(), tuple(schemes))


async def open_socks_tunnel(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, proxy: SplitResult, host: str, port: int
) -> TunnelAnswer:
    """Ask a SOCKS5 proxy for a connection. It resolves the name, as an HTTP proxy does."""
    from socksio import SOCKSError, socks5

    methods = socks5.SOCKS5AuthMethod
    method = methods.USERNAME_PASSWORD if proxy.username else methods.NO_AUTH_REQUIRED
    try:
        writer.write(socks5.SOCKS5AuthMethodsRequest([method]).dumps())
        if socks5.SOCKS5AuthReply.loads(await reader.readexactly(2)).method != method:
            return TunnelAnswer(407)
        if proxy.username:
            login = unquote(proxy.username).encode(), unquote(proxy.password or "").encode()
            writer.write(socks5.SOCKS5UsernamePasswordRequest(*login).dumps())
            if not socks5.SOCKS5UsernamePasswordReply.loads(await reader.readexactly(2)).success:
                return TunnelAnswer(407)
        writer.write(socks5.SOCKS5CommandRequest.from_address(socks5.SOCKS5Command.CONNECT, (host, port)).dumps())
        # The site's own bytes may follow at once, so no more than the reply is read: an address, and then a port.
        _, code, _, address_type, first = await reader.readexactly(5)
        await reader.readexactly({1: 3, 4: 15}.get(address_type, first) + 2)
    except (OSError, EOFError, OverflowError, SOCKSError):
        return TunnelAnswer(0)
    return TunnelAnswer(502 if code else 200)


class PlainRequests:
    """Rewrites the requests of one plain HTTP connection for a proxy, since proxies seldom tunnel to port 80."""

    def __init__(self, proxy: SplitResult, host: str) -> None:
        self._prefix = f"http://{join_host_port(host, 80).removesuffix(':80')}".encode()
        self._auth_headers = _auth_headers(proxy)
        self._is_upgraded = False
        self._reset_parsers()

    def rewrite(self, chunk: bytes) -> bytes:
        if self._is_upgraded:
            return chunk
        self._incoming.receive_data(chunk)
        written = bytearray()
        try:
            while not self._is_upgraded and isinstance(event := self._incoming.next_event(), h11.Event):
                written += self._outgoing.send(self._for_proxy(event)) or b""
                if isinstance(event, h11.EndOfMessage):
                    self._is_upgraded = self._incoming.their_state not in (h11.DONE, h11.MUST_CLOSE)
                    rest = self._incoming.trailing_data[0]
                    self._reset_parsers()
                    return bytes(written) + (self.rewrite(rest) if rest else b"")
        except h11.ProtocolError as error:
            raise ConnectionError("not HTTP") from error
        return bytes(written)

    def _reset_parsers(self) -> None:
        """Make new parsers. Each request needs its own, since the responses pass unparsed."""
        self._incoming = h11.Connection(h11.SERVER, _MAX_HEAD_BYTES)
        self._outgoing = h11.Connection(h11.CLIENT)

    def _for_proxy(self, event: h11.Event) -> h11.Event:
        if not isinstance(event, h11.Request):
            return event
        if not event.target.startswith(b"/"):
            raise ConnectionError("the target could name another host")
        login = [(name.encode(), value.encode()) for name, value in self._auth_headers]
        return h11.Request(
            method=event.method, target=self._prefix + event.target, headers=[*event.headers.raw_items(), *login]
        )
