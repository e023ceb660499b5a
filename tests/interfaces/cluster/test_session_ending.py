"""Sessions that end, or come back, at an awkward moment."""

from concurrent.futures import ThreadPoolExecutor

from tests.interfaces.cluster.release import at_once, call, own_gateway
from tests.interfaces.cluster.rig import wait_for
from tests.support.http_server import HeldPage, eventually, offer


def test_closing_beside_other_calls_frees_the_pod(release, site):
    first, second = release.replicas()
    call(first, "open_page", url=site.page("<h1>Here</h1>"))
    held = HeldPage(site, "/held")
    with ThreadPoolExecutor() as threads:
        threads.submit(call, first, "open_page", url=held.url)
        assert held.asked.wait(30)
        closing = threads.submit(at_once, lambda each: call(each, "close_page", all=True), [first, second] * 2)
        # A round trip through each replica, so that the four are most likely waiting in the pod.
        for each in (first, second) * 3:
            call(each, "snapshot", session="other")
        held.released.set()
    assert sum("the session has ended" in reply for reply in closing.result()) >= 1
    release.await_nothing_left()


def test_several_tabs_come_back_and_a_late_download_is_kept(release, site):
    first, second = release.replicas()
    other, file = site.page("<h1>Second</h1>"), offer(site, "late.txt", b"late")
    gate = HeldPage(site, "/gate")
    later = f"<button onclick=\"fetch('/gate').then(() => location = '{file}')\">Export</button>"
    call(first, "open_page", url=site.page(f"<h1>First</h1><a href={other} target=_blank>More</a>{later}"))
    call(second, "click", selector="More")
    (pod,) = release.claimed()
    release.node_of(pod).kill_container(pod)
    view = call(first, "snapshot")
    assert view.startswith("Restored after its pod was lost") and "# Second" in view
    call(second, "close_page")
    assert "# First" in call(first, "snapshot")

    call(first, "click", selector="Export")
    gate.released.set()
    eventually(lambda: "Downloaded tabyard://downloads/late.txt" in call(second, "snapshot"), "the download")
    assert first.request("GET", "/files/late.txt").content == b"late"


def test_a_session_with_a_damaged_checkpoint_can_be_ended(release, site, tmp_path):
    with own_gateway(tmp_path, [release.plane], release.secret, "--queue-wait", "90") as gateway:
        call(gateway, "open_page", url=site.page("<h1>Here</h1>"))
        (checkpoint,) = (tmp_path / "store" / "checkpoints").rglob("*.json")
        checkpoint.write_text("damaged")
        (pod,) = release.claimed()
        release.node_of(pod).kill_container(pod)
        assert call(gateway, "snapshot").startswith("storage_failed")
        assert call(gateway, "close_page", all=True) == "Nothing was open."
        wait_for(lambda: not checkpoint.exists(), "the checkpoint to go")
        release.await_nothing_left()
