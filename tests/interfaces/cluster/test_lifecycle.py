"""Scaling, draining, rolling and expiry."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.interfaces.cluster.release import WARM, WORKERS, at_once, call, living, merged, name_of, own_gateway
from tests.interfaces.cluster.rig import ApiError, ExternalMetrics, wait_for


def evict(plane, pod):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name_of(pod)}}
    plane.api.post(f"/api/v1/namespaces/tabyard/pods/{name_of(pod)}/eviction", eviction)


@pytest.fixture
def changed(release):
    yield lambda **changes: release.plane.upgrade(merged(release.values, changes))
    release.plane.upgrade(release.values)


def test_rolling_scaling_down_and_draining_spare_a_claimed_pod(release, changed, site):
    plane, (first, second) = release.plane, release.replicas()
    call(first, "open_page", url=site.page("<input aria-label=Note>"))
    call(second, "type_text", selector="Note", text="still here")
    (pod,), before = release.claimed(), set(map(name_of, release.await_warm()))

    changed(pools={"chromium": {"settings": {"locale": "de-DE"}, "warm": 1}})
    wait_for(lambda: not before & set(map(name_of, living(plane.pods(WARM)))), "the warm pods to be replaced", 120)
    changed(pools={"chromium": {"warm": 0}})
    wait_for(lambda: not living(plane.pods(WARM)), "the pool to be empty")
    with pytest.raises(ApiError) as refusal:
        evict(plane, pod)
    assert refusal.value.status == 429
    assert '= "still here"' in call(first, "snapshot")

    node = pod["spec"]["nodeName"]
    try:
        drain, (_, typed, closed) = at_once(
            lambda work: work(),
            [
                lambda: plane.kubectl("drain", node, "--delete-emptydir-data", "--timeout=90s"),
                lambda: (
                    wait_for(lambda: plane.get(f"/api/v1/nodes/{node}")["spec"].get("unschedulable"), "the cordon"),
                    call(second, "type_text", selector="Note", text="last words"),
                    call(first, "close_page"),
                ),
            ],
        )
    finally:
        plane.kubectl("uncordon", node)
    assert "drained" in drain
    assert typed.startswith("Typed") and "the session has ended" in closed


def test_a_burst_waits_in_a_bounded_queue_and_the_autoscaler_answers_it(release, changed, site, tmp_path):
    plane, url = release.plane, site.page("<h1>Here</h1>")
    flags = ["--queue-size", "2", "--queue-wait", "90", "--timeout", "90"]
    changed(pools={"chromium": {"warm": 0}})
    wait_for(lambda: not living(plane.pods(WARM)), "the pool to be empty")
    with own_gateway(tmp_path, [plane], release.secret, *flags) as gateway:

        def wanted(pool):
            return [gateway.metric(f'warm_pods_wanted{{pool="{pool}"}}')]

        def work(number):
            if number < 2:
                return call(gateway, "open_page", url=url, session=f"s{number}")
            wait_for(lambda: wanted("chromium") == [2], "two to wait")
            refusal = call(gateway, "open_page", url=url, session="third")
            changed(pools={"chromium": {"warm": 1, "autoscaling": {"enabled": True, "maxWarm": 3}}})
            return refusal

        with ExternalMetrics(plane, wanted):
            *served, refusal = at_once(work, range(3))
            assert all("# Here" in reply for reply in served)
            assert refusal.startswith("too_many_sessions: no warm pod is free. Retry in")
            wait_for(lambda: len(living(plane.pods(WARM))) == 2, "the pool to follow the demand")


def test_quotas_hold_across_replicas_and_idle_sessions_free_them(release, storage, site, tmp_path):
    flags = ["--caller-sessions", "2", "--queue-wait", "0", "--session-idle", "4"]
    store, url = storage.env | {"TABYARD_STORE": storage.url}, site.page("<h1>Here</h1>")
    with (
        own_gateway(tmp_path / "1", [release.plane], release.secret, *flags, **store) as first,
        own_gateway(tmp_path / "2", [release.plane], release.secret, *flags, **store) as second,
    ):
        before, names = storage.names(), [f"s{number}" for number in range(6)]
        replies = at_once(lambda n: call((first, second)[n % 2], "open_page", url=url, session=names[n]), range(6))
        served = [name for name, reply in zip(names, replies, strict=True) if "# Here" in reply]
        assert 1 <= len(served) == len(release.plane.leases()) <= 2
        with ThreadPoolExecutor() as threads:
            warming = threads.submit(release.await_warm, 1)
            # A pod can take longer to start than an idle session lasts.
            wait_for(lambda: [call(first, "snapshot", session=name) for name in served] and warming.done(), "a pod")
            warming.result()
        if len(served) == 1:
            # Both replicas had reached for the same one of the two warm pods.
            assert "# Here" in call(first, "open_page", url=url, session="other")
        refusal = call(second, "open_page", url=url, session="third")
        assert "(--caller-sessions)" in refusal and f'"{served[0]}"' in refusal

        def only_the_busy_one_is_left():
            assert "# Here" in call(second, "snapshot", session=served[0])
            return len(release.plane.leases()) == 1

        wait_for(only_the_busy_one_is_left, "the idle session to be parked")
        release.await_nothing_left()
        for name in [*names, "other"]:
            call(second, "close_page", all=True, session=name)
        assert call(first, "snapshot", session=served[0]).startswith("no_page")
        assert [name for name in {*storage.names()} - {*before} if name.startswith(("checkpoints/", "parked/"))] == []


def test_lite_and_media_sessions_get_pods_of_their_pools(release, changed, site, tmp_path):
    small = {"enabled": True, "warm": 1, "nodeSelector": WORKERS}
    plane, url = release.plane, site.page("<h1>Here</h1><script>document.cookie ||= 'n=' + Date.now()</script>")
    changed(pools={"lite": small | {"sandbox": "none"}, "media": small})
    flags = ["--pools", "chromium,lite,media", "--media-hosts", "video.localhost", "--queue-wait", "25"]
    with own_gateway(tmp_path, [plane], release.secret, *flags) as gateway:
        for pool in ("lite", "media"):
            plane.ready_pods(f"{WARM},tabyard.dev/pool={pool}")
        release.replicas()
        assert "lite engine" in call(gateway, "open_page", url=url, engine="lite", session="reading")
        assert "# Here" in call(gateway, "open_page", url=url.replace("127.0.0.1", "video.localhost"))
        pods = {pod["metadata"]["labels"]["tabyard.dev/pool"]: pod for pod in release.claimed()}
        assert pods.keys() == {"lite", "media"}
        assert call(gateway, "open_page", url=url, engine="chromium", session="reading").startswith("unsupported")

        # This gateway's store is a folder, as a shared volume is.
        release.node_of(pods["lite"]).kill_container(pods["lite"])
        view = call(gateway, "snapshot", session="reading")
        assert view.startswith("Restored after its pod was lost") and "# Here" in view
        assert site.requests[-1].headers["Cookie"].startswith("n=")
        for session in ("reading", "default"):
            call(gateway, "close_page", session=session)
    assert [path for path in (tmp_path / "store").rglob("*") if "session-" in path.name] == []
