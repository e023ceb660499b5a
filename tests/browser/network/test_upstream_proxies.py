"""Proxies as companies and VPN clients set them. Each proxy here is a loopback server that dials nothing."""

import asyncio
import os
import socket
from contextlib import closing
from unittest.mock import AsyncMock, Mock

import httpx2
import pytest

from tabyard.browser.engines.remote import http_client
from tabyard.browser.engines.remote.endpoint import BrowserLease
from tabyard.browser.network.dialer import Dialer, Unreachable
from tabyard.browser.network.proxy_choice import ProxyChoice, ProxyExceptions
from tabyard.browser.network.service_client import client_options
from tabyard.browser.page.loading.navigation import navigation_error
from tabyard.core.settings import Settings

pytestmark = [pytest.mark.usefixtures("data"), pytest.mark.unit]


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("entry", "direct", "proxied"),
    [
        ("corp.test", "corp.test wiki.corp.test", "mycorp.test"),
        (".Corp.test", "corp.test wiki.corp.test", "corp.test.evil.test"),
        ("*.corp.test", "a.b.corp.test", "mycorp.test"),
        ("10.0.0.0/8", "10.2.3.4", "11.0.0.1 wiki.test"),
        ("172.16/12", "172.20.0.1", "172.32.0.1"),
        ("192.168.*", "192.168.1.5", "192.169.1.5"),
        ("fd00::/8", "fd12::1", "2606:2800::1"),
        ("wiki:443", "wiki", "other"),
        ("wiki:8443", "", "wiki"),
        ("<local>", "wiki", "wiki.test 2606:2800::1"),
        ("*", "wiki.test 10.0.0.1", ""),
        ("not a host!", "", "wiki.test"),
    ],
)
def test_exceptions_as_each_system_writes_them(entry, direct, proxied):
    hosts = [*direct.split(), *proxied.split()]
    assert [host for host in hosts if ProxyExceptions([entry]).covers(host, 443)] == direct.split()


def test_own_requests_follow_the_same_choice_beside_a_socks_variable(monkeypatch):
    monkeypatch.setattr(socket, "gethostbyname", Mock(side_effect=AssertionError("a name was resolved")))
    monkeypatch.setenv("all_proxy", "socks://127.0.0.1:1")
    monkeypatch.setenv("https_proxy", "127.0.0.1:2")
    monkeypatch.setenv("no_proxy", "10.0.0.0/8, *.corp.test")
    assert ProxyChoice(Settings()).for_host("wiki.corp.test", 443, is_plain_http=False) is None
    wanted = {"https://a.test": "http://127.0.0.1:2", "http://a.test": "socks5://127.0.0.1:1", "https://10.0.0.1": None}
    for url, proxy in wanted.items():
        options = client_options(Settings(), url)
        assert options.get("proxy") == proxy
        httpx2.Client(**options).close()


def test_a_remote_browsers_websocket_trusts_what_its_api_does(monkeypatch):
    monkeypatch.setattr(httpx2, "create_ssl_context", Mock(return_value="the system's"))
    monkeypatch.setattr(http_client.WebSocketTransport, "open", opening := AsyncMock())
    asyncio.run(http_client.connect(Settings(), BrowserLease("wss://browser.test", {}, AsyncMock())))
    assert opening.await_args.kwargs["ssl"] == "the system's"


def through_proxy(monkeypatch, start_of_url, answers):
    """Dials shop.test through a proxy that gives these answers. Returns what the site sent, and what the proxy got."""
    received = []

    async def serve(reader, writer):
        with closing(writer):
            for answer in answers:
                received.append(await reader.read(4096))
                writer.write(answer)

    async def dial():
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as proxy:
            monkeypatch.setenv("all_proxy", f"{start_of_url}127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
            with closing(Dialer(Settings())) as dialer:
                stream = await dialer.dial("shop.test", 443, await dialer.resolve("shop.test", 443))
                with closing(stream.writer):
                    return await stream.reader.read()

    return asyncio.run(dial()), received


@pytest.mark.parametrize(
    ("schemes", "said"),
    [
        (["Negotiate", "NTLM"], "it wants Negotiate or NTLM). Tabyard logs in to a proxy only with Basic"),
        (["NTLM", 'BASIC realm="corp"'], "refused for want of a login"),
    ],
)
def test_a_proxy_that_wants_a_login_is_named_with_the_remedy(monkeypatch, schemes, said):
    headers = "".join(f"Proxy-Authenticate: {scheme}\r\n" for scheme in schemes)
    with pytest.raises(Unreachable) as refusal:
        through_proxy(monkeypatch, "http://", [f"HTTP/1.1 407 Who\r\n{headers}\r\n".encode()])
    assert said in str(navigation_error("https://shop.test/", str(refusal.value)))


def test_a_socks_proxy_gets_the_name_and_the_login(monkeypatch):
    connected = b"\5\0\0\1" + bytes(6)
    sent, received = through_proxy(monkeypatch, "socks5://ada:p%40ss@", [b"\5\2", b"\1\0", connected + b"hello"])
    assert (sent, received) == (b"hello", [b"\5\1\2", b"\1\3ada\4p@ss", b"\5\1\0\3\x09shop.test\1\xbb"])
    with pytest.raises(Unreachable, match="TUNNEL_CONNECTION_FAILED"):
        through_proxy(monkeypatch, "socks5://", [b"\5\0", b"\5\2\0\1" + bytes(6)])
    with pytest.raises(Unreachable, match="PROXY_AUTH_REQUESTED"):
        through_proxy(monkeypatch, "socks5://", [b"\5\xff"])
