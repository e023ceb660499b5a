"""The egress proxy carries what a direct connection would, over each of its three entrances."""

import base64
import hashlib
import os
import re
import shutil
import socket
import socketserver
import ssl
import struct
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.client import parse_headers

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from websockets.sync.server import serve

from tests.support.agent import serving
from tests.support.probes import arrived, eventually, server_of, value_of
from tests.support.site import Site
from tests.support.watched_server import GVISOR, PATIENCE_S, open_home, watched

pytestmark = pytest.mark.long

LARGE = 8 * 2**20
# For what gVisor's bridge has no part in. Each new host there takes a new process, and over a second.
without_gvisor = pytest.mark.parametrize("proxied", ["chromium", "bubblewrap"], indirect=True)


class Tunnel(socketserver.StreamRequestHandler):
    """An upstream proxy that dials nothing: it plays the site itself."""

    def handle(self):
        request, headers = self.rfile.readline().decode(), parse_headers(self.rfile)
        if not request:
            return
        login = base64.b64decode(headers.get("Proxy-Authorization", "").removeprefix("Basic ")).decode()
        self.server.asked.add((*request.split()[:2], login))
        if "denied.test" in request:
            self.wfile.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
            return
        with suppress(OSError):
            if request.startswith("CONNECT"):
                self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                self.server.tls.wrap_socket(self.connection, server_side=True).close()
            else:
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<link rel=icon href=data:,>Shop")


@contextmanager
def in_background(server):
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost"), x509.DNSName("shop.test")]), False)
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, tmp_path_factory.mktemp("tls") / "site.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + certificate.public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


@pytest.fixture(scope="module")
def upstream(tls):
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel)
    server.asked, server.tls, server.daemon_threads = set(), tls, True
    with in_background(server):
        yield server


@pytest.fixture(scope="module", params=["chromium", "bubblewrap", GVISOR])
def proxied(request, upstream):
    place = f"127.0.0.1:{upstream.server_address[1]}"
    proxies = {"http_proxy": f"http://plain:one@{place}", "https_proxy": f"http://ada%40work:p%3Aw@{place}"}
    flags = ["--sandbox", request.param, "--tools", "+debug", "--timeout", "90", "--no-warm"]
    with open_home() as home, watched(home, *flags, **proxies) as agent, Site() as site:
        # A session whose first page fails would end.
        agent.open(site.page("<p>First</p>"))
        yield agent
        assert agent.log.errors() == []


@pytest.fixture
def agent(proxied, upstream):
    """The tests share a session, since starting one takes over a second in gVisor."""
    upstream.asked.clear()
    yield proxied
    shutil.rmtree(proxied.downloads, ignore_errors=True)


def test_the_browser_itself_judges_a_certificate(tmp_path, tls):
    secure = Site()
    secure.socket = tls.wrap_socket(secure.socket, server_side=True)
    with secure, serving(tmp_path, "--check-loopback-certificates") as agent:
        error = agent.error("open_page", url=f"https://localhost:{secure.server_port}/")
    assert re.match("navigation_failed: .*ERR_CERT_AUTHORITY_INVALID.*certificate is not trusted", error)
    assert secure.requests == []


def test_a_websocket_carries_messages_both_ways_and_its_close(agent, site):
    def shout(connection):
        connection.send(connection.recv().upper())
        connection.close(4001, "done")

    with in_background(serve(shout, "127.0.0.1", 0)) as server:
        page = site.page(f"""<script>const socket = new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}');
            let heard; socket.onopen = () => socket.send('tea'.repeat(1e5));
            socket.onmessage = (event) => heard = event.data === 'TEA'.repeat(1e5);
            socket.onclose = (event) => report([heard, event.code, event.reason])</script>""")
        agent.open(page)
        assert eventually(lambda: site.reports, PATIENCE_S) == ["true,4001,done"]


@pytest.mark.smoke
def test_large_bodies_arrive_intact_both_ways(agent, site):
    body = os.urandom(LARGE)
    site.file("/large", body, "application/octet-stream")
    site.routes["/back"] = lambda request: request.reply(hashlib.sha256(request.body).hexdigest().encode())
    agent.open(site.page("<p>Text</p>"))
    code = """fetch('/large').then((got) => got.arrayBuffer())
        .then((body) => fetch('/back', {method: 'POST', body})).then((sent) => sent.text())"""
    assert value_of(agent, code) == hashlib.sha256(body).hexdigest()


def test_a_download_that_only_the_end_of_its_connection_ends_is_whole(agent, site):
    body = os.urandom(LARGE)
    head = b"HTTP/1.0 200 OK\r\nContent-Disposition: attachment; filename=whole.bin\r\n\r\n"
    site.routes["/file"] = lambda request: request.wfile.write(head + body)
    agent.open(site.page("<a href=/file>Get</a>"))
    agent.click("Get")
    saved = agent.downloads / "whole.bin"
    assert eventually(lambda: saved.exists() and saved.read_bytes() == body, PATIENCE_S)


@pytest.mark.parametrize("cut", ["closed-short", "reset-without-a-length"])
def test_a_download_that_is_cut_does_not_pass_for_whole(agent, site, cut):
    def break_off(request):
        length = b"Content-Length: 900000\r\n" * (cut == "closed-short")
        request.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Disposition: attachment; filename=part.bin\r\n")
        request.wfile.write(length + b"\r\n" + bytes(100_000))
        eventually(lambda: has_begun.is_set() or any(agent.home.glob("tabyard-browser-*/downloads/*")), PATIENCE_S)
        has_begun.set()
        if not length:
            request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            os.close(request.connection.detach())

    has_begun = threading.Event()
    site.routes["/file"] = break_off
    agent.open(site.page("<a href=/file>Get</a>"))
    replies = [agent.click("Get")]

    def verdict():
        replies.append(agent.snapshot())
        return re.search("Downloaded .*|The download .* failed.*", "\n".join(replies))

    assert "broke off" in eventually(verdict, PATIENCE_S)[0]
    assert list(agent.downloads.glob("*")) == []


def test_a_refused_port_is_called_so(agent):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        for host in ("127.0.0.1", "localhost"):
            error = agent.error("open_page", url=f"http://{host}:{held.getsockname()[1]}/")
            assert re.match(r"navigation_failed: .*\(ERR_CONNECTION_REFUSED\)\. Nothing listens there", error)


@without_gvisor
def test_names_under_localhost_lead_here_and_not_upstream(agent, site, upstream):
    site.page("<p>Here</p>", "/here")
    hosts = [f"{name}:{site.server_port}" for name in ("127.0.0.1", "localhost", "app.localhost", "a.b.localhost.")]
    for host in hosts:
        assert "Here" in agent.open(f"http://{host}/here")
    assert [request.headers["Host"] for request in site.hits("/here")] == hosts
    assert upstream.asked == set()


@without_gvisor
def test_ipv6_loopback(agent, upstream):
    with socket.socket(socket.AF_INET6) as listening:
        try:
            listening.bind(("::1", 0))
        except OSError:
            pytest.skip("this machine has no IPv6 loopback")
        listening.listen()
        port, site = listening.getsockname()[1], Site()
        site.socket.close()
        site.socket = listening
        with site:
            site.page("<p>Six</p>", "/six")
            for host in ("[::1]", "localhost"):
                assert "Six" in agent.open(f"http://{host}:{port}/six")
    assert "ERR_CONNECTION_REFUSED" in agent.error("open_page", url=f"http://[::1]:{port}/other")
    assert upstream.asked == set()


@pytest.mark.smoke
def test_other_hosts_go_through_the_upstream_proxy_with_its_login(agent, upstream):
    assert "Shop" in agent.open("http://shop.test/")
    assert "certificate is not trusted" in agent.error("open_page", url="https://shop.test/")
    assert upstream.asked == {("GET", "http://shop.test/", "plain:one"), ("CONNECT", "shop.test:443", "ada@work:p:w")}


@pytest.mark.smoke
def test_a_refusal_by_the_upstream_proxy_is_explained_without_its_login(agent):
    error = agent.error("open_page", url="https://denied.test/")
    assert re.match("navigation_failed: .*upstream proxy refused", error)
    assert not re.search("ada(@|%40)|p(:|%3A)w", error + agent.log.text)


def test_ended_sessions_leave_no_connection_or_descriptor(agent, site):
    hung_up = []
    site.routes["/open"] = lambda request: (request.hold(PATIENCE_S * 2), hung_up.append(request))
    page = site.page("<p>Text</p>")
    server = server_of(agent)
    agent.close_page(all=True)
    agent.open(page)
    before, sessions = server.num_fds(), 4
    for number in range(sessions):
        agent.open(page, session=f"s{number}")
        agent.evaluate(code="void new EventSource('/open')", session=f"s{number}")
        assert arrived(site, "/open", number + 1)
        agent.close_page(all=True, session=f"s{number}")
    assert eventually(lambda: len(hung_up) == sessions)
    # The watchdog's look at /proc comes and goes.
    assert eventually(lambda: server.num_fds() <= before + 1), (before, server.num_fds())
