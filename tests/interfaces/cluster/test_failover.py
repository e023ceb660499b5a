"""Pods, nodes and clusters that fail, and what the site sees of it."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.interfaces.cluster.release import (
    CLAIMED,
    WARM,
    WORKERS,
    Release,
    call,
    living,
    merged,
    name_of,
    own_gateway,
    values,
)
from tests.interfaces.cluster.rig import ControlPlane, Node, wait_for
from tests.support.agent import ref_of
from tests.support.console import PASSWORD, with_login
from tests.support.http_server import reported

_DESK = """<h1>Desk</h1><input aria-label=Note><p id=kept></p>
<button onclick="localStorage.a = 'local'; sessionStorage.b = 'tab'">Keep</button>
<form method=post action=/pay><button>Pay</button></form>
<script>$('kept').textContent = `Kept: ${localStorage.a} ${sessionStorage.b}`</script>"""


def sign_in(gateway, site, **session):
    call(gateway, "open_page", url=with_login(site), **session)
    fields = {"User": "ada", "Password": PASSWORD}
    assert "Welcome" in call(gateway, "fill_form", fields=fields, submit_button="Enter", **session)


def test_a_worker_killed_during_a_write_and_then_a_node_lost(release, site):
    first, second = release.replicas()
    paying, desk = threading.Event(), site.page(_DESK)
    site.routes["/pay"] = lambda request: (paying.set(), request.hold())
    sign_in(first, site)
    old_ref = ref_of(call(second, "open_page", url=desk), "Keep")
    call(first, "click", selector="Keep")

    (pod,) = release.claimed()
    with ThreadPoolExecutor() as threads:
        clicking = threads.submit(call, second, "click", selector="Pay")
        assert paying.wait(30)
        release.node_of(pod).kill_container(pod)
        assert clicking.result().startswith("outcome_unknown: the session's pod was lost")
    view = call(first, "snapshot")
    assert view.startswith("Restored after its pod was lost") and "Kept: local tab" in view
    assert call(second, "click", selector=old_ref).startswith(("stale_ref", "not_found"))
    assert ref_of(view, "Keep") != old_ref

    call(second, "type_text", selector="Note", text="unsent")
    (successor,) = release.claimed()
    assert name_of(successor) != name_of(pod)
    release.node_of(successor).lose()
    # What was typed is gone, so the form must not go without it.
    refusal = call(second, "click", selector="Pay")
    assert refusal.startswith("crashed: click was not run") and "Restored after its pod was lost" in refusal
    assert "42" in call(first, "open_page", url=f"{site.url}/account")
    assert (len(site.hits("/pay")), len(site.hits("/enter"))) == (1, 1)
    assert len(release.claimed()) == len(release.plane.leases()) == 1

    lost = release.node_of(successor)
    lost.__exit__()
    wait_for(lambda: all(each["spec"].get("nodeName") != lost.name for each in release.plane.pods()), "its pods to go")


def test_the_answer_to_a_form_is_not_loaded_again(release, site):
    first, second = release.replicas()
    sign_in(first, site)
    (pod,) = release.claimed()
    release.node_of(pod).kill_container(pod)

    def has_restarted():
        return any(each["status"]["containerStatuses"][0]["restartCount"] for each in release.claimed())

    # A worker that has restarted in its pod must not pass for the session.
    wait_for(has_restarted, "the worker to restart")
    assert "could send a form twice" in call(second, "snapshot")
    assert "42" in call(first, "open_page", url=f"{site.url}/account")
    assert len(site.hits("/enter")) == 1


def test_new_sessions_go_to_the_second_cluster_when_the_first_is_full_or_silent(release, storage, site, tmp_path):
    first = release.plane
    with ControlPlane(tmp_path / "plane", 2) as second, Node(second, "far", WORKERS) as node:
        second.create_secret("tabyard", release.secret)
        far = values(existingSecret="tabyard", gateway={"enabled": False}, proxy={"nodeSelector": WORKERS})
        Release(second, [node], far, tmp_path).await_warm()
        store = storage.env | {"TABYARD_STORE": storage.url, "TABYARD_CLUSTER_PATIENCE": "3"}
        with own_gateway(tmp_path / "gateway", [first, second], release.secret, **store) as gateway:
            url = site.page("<button onclick=\"report('hit')\">Hit</button>")
            sign_in(gateway, site, session="early")
            call(gateway, "open_page", url=url, session="early")
            assert (len(first.leases()), len(second.leases())) == (1, 0)
            (early,) = release.claimed()
            release.await_warm()

            first.freeze()
            try:
                assert "Hit" in call(gateway, "open_page", url=url, session="late")
                assert len(second.leases()) == 1
                # A session that is running needs no API server.
                assert call(gateway, "click", selector="Hit", session="early").startswith("Clicked")
                assert reported(site) == ["hit"]
                release.node_of(early).kill_container(early)
                assert "42" in call(gateway, "open_page", url=f"{site.url}/account", session="early")
                assert len(second.leases()) == 2
            finally:
                first.thaw()
            assert gateway.logged("a cluster is out of reach")[0]["cluster"] == "c1"
            wait_for(lambda: not first.leases(), "the Lease that was left behind to go")
            assert "42" in call(gateway, "snapshot", session="early")

            first.upgrade(merged(release.values, {"pools": {"chromium": {"warm": 0}}}))
            try:
                wait_for(lambda: not living(first.pods(WARM)), "the first cluster to be out of pods")
                assert "Hit" in call(gateway, "open_page", url=url, session="overflow")
                assert len(living(second.pods(CLAIMED))) == 3
            finally:
                first.upgrade(release.values)
