"""A gateway in front of a stand-in worker that does what a real one never would."""

import json
import ssl
import threading
from contextlib import suppress

import pytest
from websockets.exceptions import WebSocketException
from websockets.sync.server import serve

from tests.interfaces.cluster.release import call, name_of, own_gateway
from tests.interfaces.cluster.rig import wait_for

_PODS = "/api/v1/namespaces/tabyard/pods"
_SECRETS = {"TABYARD_SECRET_NAMED": "named-4711", "TABYARD_SECRET_OTHER": "other-4711"}


class Worker:
    """`script` is given the socket when a call has come."""

    script = None
    # The fields of the latest Call.
    call = None

    def __call__(self, socket):
        with suppress(WebSocketException):
            while True:
                socket.recv()
                say(socket, "State", state="bound")
                self.call = json.loads(socket.recv())[1]
                self.script(socket)
                socket.recv()


def say(socket, message, *blobs, **fields):
    socket.send(json.dumps([message, fields]))
    for blob in blobs:
        for piece in [blob[start : start + 2**20] for start in range(0, len(blob), 2**20)] + [b""]:
            socket.send(piece)


def borrow(socket, kind, name, content=b""):
    say(socket, "Want", content, number=0, kind=kind, name=name)
    failure = json.loads(socket.recv())[1]["failure"]
    given = b"".join(iter(socket.recv, b""))
    return failure["code"] if failure else given.decode()


def add_pod(plane, name, port, **labels):
    """No scheduler takes it, and its status says what a kubelet would."""
    security = {"runAsNonRoot": True, "allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    container = {"name": "c", "image": "none", "env": [{"name": "TABYARD_PORT", "value": str(port)}]}
    container["securityContext"] = security | {"seccompProfile": {"type": "RuntimeDefault"}}
    labels = {"app.kubernetes.io/instance": "stand-in", "app.kubernetes.io/component": name} | labels
    spec = {"schedulerName": "none", "containers": [container]}
    pod = plane.api.post(_PODS, {"metadata": {"name": f"stand-in-{name}", "labels": labels}, "spec": spec})
    status = {"podIP": "127.0.0.1", "conditions": [{"type": "Ready", "status": "True"}]}
    plane.api.patch(f"{_PODS}/{name_of(pod)}/status", {"status": status})


@pytest.fixture(scope="module")
def fooled(_installed, tmp_path_factory):
    plane, secret, home, worker = _installed.plane, _installed.secret, tmp_path_factory.mktemp("fooled"), Worker()
    (pem := home / "worker.pem").write_text(secret["worker.crt"] + secret["worker.key"])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    origins = {name.replace("SECRET", "ORIGINS"): "http://127.0.0.1:1" for name in _SECRETS}
    flags = ["--release", "stand-in", "--max-download", "1", "--tools", "+flows"]
    with serve(worker, "127.0.0.1", 0, ssl=tls) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        add_pod(plane, "proxy", 1)
        labels = {"tabyard.dev/pool": "chromium", "tabyard.dev/state": "warm"}
        add_pod(plane, "worker", server.socket.getsockname()[1], **labels)
        with own_gateway(home, [plane], secret, *flags, **_SECRETS | origins) as gateway:
            worker.script = lambda socket: say(socket, "Reply", b"", b"", text="open")
            assert call(gateway, "open_page", url="http://127.0.0.1:1/") == "open"
            yield gateway, worker
    for name in ("proxy", "worker"):
        plane.api.delete(f"{_PODS}/stand-in-{name}")
    _installed.end_sessions()


def test_it_gets_only_what_the_call_names(fooled):
    (gateway, worker), got = fooled, {}
    for name in ("named.txt", "other.txt"):
        gateway.request("PUT", f"/files/{name}", content=name)
    login = json.dumps({"cookies": [], "local_storage": {}}).encode()
    wants = [("secret", "NAMED"), ("secret", "OTHER"), ("upload", "named.txt"), ("upload", "other.txt")]
    wants += [("upload", "../store"), ("login", "bank"), ("save_login", "bank"), ("site_token", "x"), ("model", "")]

    def script(socket):
        got.update({want: borrow(socket, *want, login) for want in wants})
        say(socket, "Reply", b"", b"", text="named-4711 and other-4711")

    worker.script = script
    assert call(gateway, "fill_form", fields={"Password": "%NAMED%", "File": "named.txt"}) == "•••• and ••••"
    assert got == dict.fromkeys(wants, "blocked") | {wants[0]: '"named-4711"', wants[2]: "named.txt"}
    call(gateway, "snapshot", find="%NAMED% named.txt")
    assert set(got.values()) == {"blocked"}


def test_a_script_brings_only_what_the_scripts_of_this_pod_name(fooled):
    (gateway, worker), got, sealed = fooled, set(), []
    for name in ("named.txt", "other.txt"):
        gateway.request("PUT", f"/files/{name}", content=name)
    login = json.dumps({"cookies": [], "local_storage": {}}).encode()
    wants = [("secret", "NAMED"), ("secret", "OTHER"), ("upload", "named.txt"), ("upload", "other.txt")]
    wants += [("login", "bank"), ("save_login", "bank"), ("login", "shop"), ("save_login", "shop"), ("model", "")]
    wants += [("rename_download", "mine.txt")]

    def script(socket):
        say(socket, "Scripts", sealed=sealed)
        got.clear()
        got.update(want for want in wants if borrow(socket, *want, login) != "blocked")
        say(socket, "Reply", b"", b"", text="done")

    worker.script = script
    code = (
        'click("Bank")  # %OTHER% other.txt\nx = "%NAMED%", "named.txt"\nsession_state(operation="save", name="shop")'
    )
    named = {("secret", "NAMED"), ("upload", "named.txt"), ("save_login", "shop")}
    call(gateway, "run", code=code)
    assert got == named
    record = worker.call["sealed_script"]
    sealed[:] = [record[:-8], json.dumps({"strings": ["%OTHER%"]})]
    call(gateway, "run")
    assert got == set()
    sealed[:] = [record]
    call(gateway, "run")
    assert got == named
    call(gateway, "snapshot")
    assert got == set()


def test_every_step_of_the_longest_script_is_logged(fooled):
    gateway, worker = fooled

    def script(socket):
        for number in range(5000):
            arguments = {"selector": "x" * 1900, "text": "y" * 1900}
            say(socket, "Logged", record={"tool": "many", "outcome": "ok", "ms": number, "arguments": arguments})
        say(socket, "Reply", b"", b"", text="done")

    worker.script = script
    assert call(gateway, "run", code="1") == "done"
    wait_for(lambda: gateway.audited(tool="many", ms=4999), "the last step's record")
    steps = gateway.audited(tool="many")
    assert "arguments" not in steps[-1] and steps[-1]["outcome"] == "ok"


def test_a_record_of_very_many_values_is_not_parsed(fooled):
    gateway, worker = fooled
    login = json.dumps({"cookies": [{}] * 1_000_000, "local_storage": {}}).encode()
    worker.script = lambda socket: say(socket, "Reply", b"", b"", text=borrow(socket, "save_login", "bank", login))
    assert call(gateway, "session_state", operation="save", name="bank") == "blocked"


def test_it_cannot_write_outside_its_callers_folder_or_as_another_caller(fooled):
    gateway, worker = fooled

    def script(socket):
        say(socket, "Logged", record={"tool": "click", "caller": "someone-else", "time": "never"})
        say(socket, "Reply", b"x", b"version: 1", b"", text="done", files=["../flows/evil.yaml"])

    worker.script = script
    call(gateway, "snapshot")
    stored = {path.relative_to(gateway.home / "store").as_posix() for path in (gateway.home / "store").rglob("*evil*")}
    assert stored == {"downloads/_flows_evil.yaml"}
    (step,) = wait_for(lambda: gateway.audited(step=True, tool="click"), "the step's record")
    assert step["caller"] == "local" and step["time"] != "never"


@pytest.mark.parametrize(
    "script",
    [
        lambda socket: say(socket, "Reply", b"", b"", text="x" * 3_000_000),
        lambda socket: say(socket, "Reply", bytes(2_000_000), b"", b"", files=["large"]),
        lambda socket: say(socket, "Reply", pictures=10**6),
        lambda socket: socket.send("[" * 100_000),
        lambda socket: say(socket, "Hello"),
    ],
    ids=["text", "file", "pictures", "nesting", "kind"],
)
def test_an_oversized_or_malformed_reply_is_dropped(fooled, script):
    gateway, worker = fooled
    worker.script = script
    assert call(gateway, "click", selector="Pay").startswith("outcome_unknown")
    worker.script = lambda socket: say(socket, "Reply", b"", b"", text="fine")
    assert call(gateway, "snapshot") == "fine"
