"""Idle sessions, which give back their pod, and calls that are cancelled."""

import base64
import json
import socket

import pytest

from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tests.interfaces.cluster.release import GATEWAYS, call, own_gateway
from tests.interfaces.cluster.rig import wait_for
from tests.interfaces.cluster.test_failover import sign_in
from tests.support.console import COOKIE
from tests.support.http_server import HeldPage, eventually, message

_DESK = """<h1>Desk</h1><p id=kept></p><button onclick="keep()">Keep</button><script>
const opening = indexedDB.open("desk");
opening.onupgradeneeded = () => opening.result.createObjectStore("notes");
const notes = (mode) => opening.result.transaction("notes", mode).objectStore("notes");
opening.onsuccess = () => (notes().get(1).onsuccess = ({target}) => {
  $("kept").textContent = `Kept: ${localStorage.a} ${sessionStorage.b} ${target.result} ${localStorage.late}`;
});
function keep() {
  [localStorage.a, sessionStorage.b] = ["local", "tab"];
  notes("readwrite").put("database", 1);
}
new EventSource("/later").onerror = ({target}) => (target.close(), localStorage.late = "late");
</script>"""
_FLAGS = ("--queue-wait", "90", "--timeout", "90", "--tools", "+flows")


@pytest.fixture(scope="module", autouse=True)
def _alone(_installed):
    """The chart's own gateways would park these tests' sessions too, in another store."""
    plane = _installed.plane
    plane.kubectl("scale", "deployment/tabyard-gateway", "--replicas=0", "-n", "tabyard")
    wait_for(lambda: not plane.pods(GATEWAYS), "the chart's gateways to stop")
    yield
    plane.kubectl("scale", "deployment/tabyard-gateway", "--replicas=2", "-n", "tabyard")
    _installed.replicas()


def stored(gateway, folder):
    return sorted(path for path in (gateway.home / "store" / folder).rglob("*") if path.is_file())


def test_an_idle_session_gives_back_its_pod_and_comes_back_whole(release, site, tmp_path):
    later = HeldPage(site, "/later")
    with own_gateway(tmp_path, [release.plane], release.secret, *_FLAGS, "--session-idle", "6") as gateway:
        sign_in(gateway, site)
        call(gateway, "open_page", url=site.page(_DESK))
        call(gateway, "click", selector="Keep")
        # What the page does after the last call is kept too.
        later.released.set()
        release.await_nothing_left()
        site.routes["/later"] = lambda request: request.hold()
        (parked,) = stored(gateway, "parked")
        assert (stored(gateway, "checkpoints"), COOKIE in parked.read_text()) == ([], False)

        view = call(gateway, "snapshot")
        assert view.startswith("Restored after the session was parked") and "Kept: local tab database late" in view
        assert "42" in call(gateway, "open_page", url=f"{site.url}/account")
        call(gateway, "save_flow", name="desk")
        assert "Keep" in (tmp_path / "store" / "flows" / "desk.yaml").read_text()
        assert len(site.hits("/enter")) == 1

        release.await_nothing_left()
        assert "the session has ended" in call(gateway, "close_page", all=True)
        assert stored(gateway, "parked") == stored(gateway, "checkpoints") == release.plane.leases() == []
        assert call(gateway, "snapshot").startswith("no_page")


def test_parked_sessions_are_bounded_and_end_with_their_lifetime(release, site, tmp_path):
    flags, url = [*_FLAGS, "--session-idle", "2", "--max-parked-sessions", "1"], site.page("<h1>Here</h1>")
    with own_gateway(tmp_path, [release.plane], release.secret, *flags) as gateway:
        for session in ("older", "newer"):
            call(gateway, "open_page", url=url, session=session)
            release.await_nothing_left()
        wait_for(lambda: sorted(path.suffix for path in stored(gateway, "parked")) == [".dropped", ".json"], "a drop")
        refusal = call(gateway, "snapshot", session="older")
        assert refusal.startswith("expired") and "--max-parked-sessions" in refusal
    with own_gateway(tmp_path, [release.plane], release.secret, *flags, "--session-lifetime", "1") as gateway:
        wait_for(lambda: not stored(gateway, "parked"), "the store to be empty")
        assert call(gateway, "snapshot", session="newer").startswith("no_page")


def test_replies_warn_before_the_lifetime_ends(release, site, tmp_path):
    with own_gateway(tmp_path, [release.plane], release.secret, *_FLAGS, "--session-lifetime", "20") as gateway:
        call(gateway, "open_page", url=site.page("<h1>Here</h1>"))
        eventually(lambda: call(gateway, "snapshot").startswith("This session expires in"), "the warning")


def test_a_checkpoint_without_steps_or_databases_still_opens(release, site, tmp_path):
    """As the first release of the format wrote it."""
    url = site.page("<script>document.write(`Kept: ${localStorage.a} ${sessionStorage.b} ${document.cookie}`)</script>")
    cookie = {"name": "c", "value": "1", "domain": "127.0.0.1", "path": "/"}
    tab = {"url": url, "viewport": [1280, 720, ""], "rests_on_a_form": False, "ended": ""}
    record = {"version": 1, "engine": "chromium", "choice": "chromium", "last_ref": 1000, "current": 0}
    record |= dict.fromkeys(("is_settled", "is_private", "has_given", "has_run_script", "has_gaps"), False)
    record |= {"cookies": [cookie], "storage": {site.url: {"a": "local"}}}
    record |= {"tabs": [tab | {"storage": {site.url: {"b": "tab"}}}]}
    store = EncryptedStore(Settings(store_key=release.secret["store-key"]))
    with own_gateway(tmp_path, [release.plane], release.secret, *_FLAGS) as gateway:
        call(gateway, "open_page", url=site.page("Other"))
        (checkpoint,) = stored(gateway, "checkpoints")
        envelope = store.unpack(checkpoint.read_bytes(), "")
        checkpoint.write_bytes(
            store.pack(envelope | {"session": base64.b64encode(json.dumps(record).encode()).decode()})
        )
        (pod,) = release.claimed()
        release.node_of(pod).kill_container(pod)
        assert "Kept: local tab c=1" in call(gateway, "snapshot")


def cancel_once(asked, gateway, tool, **arguments):
    """Makes the call, and hangs up when the site has been asked."""
    headers, body = message("tools/call", {"name": tool, "arguments": arguments}, None)
    content = json.dumps(body).encode()
    headers |= gateway.bearer() | {"Host": f"127.0.0.1:{gateway.port}", "Content-Length": len(content)}
    head = "".join(f"{name}: {value}\r\n" for name, value in ({"Content-Type": "application/json"} | headers).items())
    with socket.create_connection(("127.0.0.1", gateway.port), 60) as line:
        line.sendall(f"POST /mcp HTTP/1.1\r\n{head}\r\n".encode() + content)
        assert asked.wait(90)
    eventually(lambda: gateway.audited(tool=tool, outcome="cancelled"), "the call to be cancelled")


def test_a_cancelled_write_goes_on_in_its_pod_and_is_sent_once(release, site, tmp_path):
    paying = HeldPage(site, "/pay")
    with own_gateway(tmp_path, [release.plane], release.secret, *_FLAGS) as gateway:
        call(gateway, "open_page", url=site.page("<form method=post action=/pay><button>Pay</button></form>"))
        pods = [pod["metadata"]["uid"] for pod in release.claimed()]
        cancel_once(paying.asked, gateway, "click", selector="Pay")
        assert not call(gateway, "click", selector="Pay").startswith("Clicked")
        paying.released.set()
        eventually(lambda: "At last" in call(gateway, "snapshot"), "the form's answer")
        assert (len(site.hits("/pay")), [pod["metadata"]["uid"] for pod in release.claimed()]) == (1, pods)


def test_a_cancelled_first_call_keeps_no_lease(release, site, tmp_path):
    held = HeldPage(site, "/held")
    with own_gateway(tmp_path, [release.plane], release.secret, *_FLAGS, "--session-idle", "2") as gateway:
        cancel_once(held.asked, gateway, "open_page", url=held.url)
        held.released.set()
        release.await_nothing_left()


def test_a_saved_login_brings_databases_and_session_storage_to_another_pod(release, site, tmp_path):
    site.routes["/later"] = lambda request: request.hold()
    with own_gateway(tmp_path, [release.plane], release.secret, *_FLAGS) as gateway:
        call(gateway, "open_page", url=(desk := site.page(_DESK)))
        call(gateway, "click", selector="Keep")
        assert call(gateway, "session_state", operation="save", name="desk", scope="all").startswith("Saved")
        call(gateway, "session_state", operation="load", name="desk", scope="all", session="other")
        assert "Kept: local tab database" in call(gateway, "open_page", url=desk, session="other")
