"""A real proxy and gateway, with a stand-in worker that keeps its credential after its session."""

import base64
import json
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest
from websockets.exceptions import WebSocketException
from websockets.sync.server import serve

from tests.interfaces.cluster.release import call, name_of, own_gateway
from tests.interfaces.cluster.rig import wait_for
from tests.interfaces.cluster.test_compromised_worker import add_pod, say
from tests.support.agent import TABYARD, clean_environment
from tests.support.desktop import free_port
from tests.support.http_server import stop

_PODS = "/api/v1/namespaces/tabyard/pods"
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/tabyard/leases"
_WARM = {"tabyard.dev/pool": "chromium", "tabyard.dev/state": "warm", "app.kubernetes.io/component": "worker"}


@contextmanager
def running_proxy(home, port, key):
    flags = ["--port", port, "--health-port", "0", "--allow-hosts", "127.0.0.1", "--drain", "0"]
    environment = clean_environment(home, TABYARD_PROXY_KEY=key)
    process = subprocess.Popen([TABYARD, "proxy", *map(str, flags)], env=environment, stderr=subprocess.PIPE, text=True)
    try:
        assert "serving the proxy" in process.stderr.readline()
        yield
    finally:
        stop(process)
        process.stderr.close()


@pytest.fixture
def stand_ins(_installed, tmp_path):
    """A gateway with two warm pods, the proxy's port, and the credential that each session was last given."""
    plane, secret, credentials, port = _installed.plane, _installed.secret, {}, free_port()

    def work(link):
        with suppress(WebSocketException):
            while True:
                hello = json.loads(link.recv())[1]
                credentials[hello["session"]] = hello["proxy"][2]
                say(link, "State", state="bound")
                is_needed = json.loads(link.recv())[1]["tool"] != "close_page"
                say(link, "Reply", b"", b"", text="done", is_needed=is_needed)
                link.recv()

    (pem := tmp_path / "worker.pem").write_text(secret["worker.crt"] + secret["worker.key"])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with serve(work, "127.0.0.1", 0, ssl=tls) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        add_pod(plane, "proxy", port)
        for name in ("one", "two", "three"):
            add_pod(plane, name, server.socket.getsockname()[1], **_WARM)
        with own_gateway(tmp_path, [plane], secret, "--release", "stand-in") as gateway:
            yield gateway, port, credentials
    for pod in plane.pods("app.kubernetes.io/instance=stand-in"):
        with suppress(Exception):
            plane.api.delete(f"{_PODS}/{name_of(pod)}")
    _installed.end_sessions()


def tunnel(port, credential, site):
    """The proxy's status, and the connection."""
    line = socket.create_connection(("127.0.0.1", port), 60)
    login = base64.b64encode(f"session:{credential}".encode()).decode()
    head = f"CONNECT 127.0.0.1:{site.server_port} HTTP/1.1\r\nHost: x\r\nProxy-Authorization: Basic {login}\r\n\r\n"
    line.sendall(head.encode())
    return int(line.recv(200).split()[1]), line


def status(*arguments):
    code, line = tunnel(*arguments)
    line.close()
    return code


def test_a_credential_and_its_tunnels_end_with_the_lease(_installed, stand_ins, site, tmp_path):
    (gateway, port, credentials), plane, key = stand_ins, _installed.plane, _installed.secret["proxy-key"]
    with running_proxy(tmp_path, port, key):
        lines = {}
        for session in ("deleted", "closed", "lasting"):
            assert call(gateway, "open_page", url=site.url, session=session) == "done"
            code, lines[session] = tunnel(port, credentials[session], site)
            assert code == 200
            if session == "deleted":
                (lease,) = plane.leases()
        plane.api.delete(f"{_LEASES}/{name_of(lease)}")
        call(gateway, "close_page", all=True, session="closed")
        for session in ("deleted", "closed"):
            with lines[session] as line, suppress(ConnectionResetError):
                assert line.recv(1) == b""
            assert status(port, credentials[session], site) == 407
        with lines["lasting"] as line:
            line.sendall(b"GET /report?value=lasting HTTP/1.1\r\nHost: x\r\n\r\n")
            assert site.reported() == ["lasting"]
    # A proxy keeps nothing, and is told again.
    with running_proxy(tmp_path, port, key):
        wait_for(lambda: status(port, credentials["closed"], site) == 407, "the new proxy to be told")
        assert status(port, credentials["lasting"], site) == 200
