"""When the DevTools endpoint does not start, whom it refuses, and what ends a connection."""

import asyncio
import json
import subprocess
from pathlib import Path

import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from tabyard.core.settings import Settings
from tabyard.errors import InvalidSettings
from tabyard.interfaces.mcp_server import lifecycle
from tabyard.runtime.devtools.confinement import approval_refusal, confined_settings
from tests.support.agent import TABYARD, Refused, clean_environment
from tests.support.devtools import closing_record, endpoint_of, processes_by_folder, raw_client, refusal
from tests.support.http_server import PATIENCE_S, eventually, listening, reported, run_tabyard
from tests.support.network import Upstream, Watched
from tests.support.probes import running
from tests.support.watched_server import open_home

pytestmark = pytest.mark.long

_FLAGS = ["--cdp", "--no-warm", "--timeout", PATIENCE_S, "--allow-hosts", "127.0.0.1,*.localhost,spy.test"]


@pytest.mark.unit
@pytest.mark.posix
@pytest.mark.parametrize(
    ("given", "platform", "remedy"),
    [
        ({}, "darwin", "Linux"),
        ({}, "win32", "Linux"),
        ({"sandbox": "none"}, "linux", "Use --sandbox bubblewrap or gvisor"),
        ({"sandbox": "chromium"}, "linux", "Use --sandbox bubblewrap or gvisor"),
        ({"engine": "user"}, "linux", "the engine is user"),
        ({"engine": "remote"}, "linux", "the engine is remote"),
        ({"data_dir": "/usr/share/tabyard"}, "linux", "Change --data-dir"),
        ({"uploads": "/usr/local/lib/uploads"}, "linux", "Change --uploads"),
    ],
)
def test_settings_that_cannot_confine_a_client_are_refused(data, given, platform, remedy):
    with pytest.raises(InvalidSettings, match=remedy):
        confined_settings(Settings(**given), platform)


@pytest.mark.unit
@pytest.mark.parametrize(("given", "used"), [("auto", "bubblewrap"), ("gvisor", "gvisor")])
def test_auto_never_means_a_weaker_tier(data, given, used):
    assert confined_settings(Settings(sandbox=given), "linux").sandbox == used


@pytest.mark.unit
def test_every_kind_of_approval_refuses_callers(data):
    assert approval_refusal(Settings()) == ""
    assert "(--approve)" in approval_refusal(Settings(approve="uploads"))


@pytest.mark.unit
@pytest.mark.parametrize(("serve", "remedy"), [(lifecycle.serve, "Add --http"), (lifecycle.serve_gateway, "gateway")])
def test_the_flag_is_refused_where_it_cannot_be_served(data, serve, remedy):
    with pytest.raises(InvalidSettings, match=f"(?=.*--cdp).*{remedy}"):
        asyncio.run(serve(Settings(cdp=True)))


def test_it_does_not_start_where_bubblewrap_cannot_be_used(tmp_path):
    result = run_tabyard(tmp_path, "serve", "--http", "--port", "0", *_FLAGS, "--cdp-transport", "websocket")
    assert result.returncode != 0
    assert "--cdp needs a browser in the bubblewrap sandbox" in result.stderr


def test_a_signal_ends_the_wait_for_the_first_browser(tmp_path):
    with open_home() as folder:
        (silent := folder / "silent").write_text("#!/bin/sh\nexec sleep 100\n")
        silent.chmod(0o755)
        command = [TABYARD, "serve", "--http", "--port", "0", "--cdp", "--no-warm", "--browser", silent]
        with subprocess.Popen(command, env=clean_environment(tmp_path), stderr=subprocess.PIPE, text=True) as process:
            eventually(psutil.Process(process.pid).children, "the launch")
            process.terminate()
            assert "stopped before its first browser had started" in process.communicate(timeout=PATIENCE_S)[1]


def test_it_is_off_by_default(tmp_path):
    with listening(tmp_path, "--no-warm") as server:
        assert refusal(server)[0] == 403
        assert server.request("GET", "/json/version").status_code == 404


@pytest.mark.smoke
def test_a_caller_under_approve_writes_is_refused(tmp_path):
    with listening(tmp_path, *_FLAGS, "--approve-writes", "bank.example") as server:
        status, text = refusal(server)
        assert status == 403 and "--approve-writes" in text
        eventually(lambda: server.audited(tool="cdp_connect", outcome="blocked"), "the record")


@pytest.mark.needs("new-node")
class TestCallers:
    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, home, issuer):
        (home / "hosts.txt").write_text("0.0.0.0 spy.test\n")
        run_tabyard(home, "blocklist", "update", home / "hosts.txt").check_returncode()
        flags = ["--oauth-issuer", issuer.url, "--caller-sessions", "1", "--queue-wait", "0", "--budget-traffic", "1"]
        callers = {issuer.caller("bob"): {"deny_hosts": ["127.0.0.1"]}}
        flags += ["--callers", json.dumps(callers)]
        # The upstream proxy plays the tracker.
        with Upstream(None) as upstream, listening(home, *_FLAGS, *flags, "--proxy", upstream.url) as server:
            yield server

    @pytest.fixture
    def token(self, server, issuer):
        return lambda name, scope="tabyard:core tabyard:cdp": issuer.token(name, server.url, scope)

    @pytest.mark.smoke
    def test_it_needs_its_own_scope(self, server, token):
        status, text = refusal(server, token=(core := token("ada", "tabyard:core tabyard:debug")))
        assert status == 403 and "tabyard:cdp" in text
        assert refusal(server, f"?token={core}", "")[0] == 403
        assert server.request("POST", "/cdp/links", core).status_code == 403

    def test_a_link_does_not_outlive_its_token(self, server, issuer, token):
        link = server.request("POST", "/cdp/links?minutes=500000", ada := token("ada")).json()
        assert link["expires"] == issuer.claims(ada)["exp"]

    @pytest.mark.smoke
    def test_a_connection_is_a_session_under_its_callers_rules(self, server, token, site):
        with raw_client(server, token=(bob := token("bob"))) as client:
            assert "ERR_SOCKS" in client.call("Page.navigate", client.attach(), url=site.page("Hi"))["errorText"]
            status, text = refusal(server, token=bob)
            assert status == 429 and "--caller-sessions" in text
            with server.agent(token=bob) as agent, pytest.raises(Refused, match="too_many_sessions"):
                agent.open(f"http://shop.localhost:{site.server_port}/")
        assert site.requests == []

    def test_trackers_are_blocked_unless_visited_or_asked_for(self, server, token, site):
        tracker = "http://spy.test"
        fetch = f"fetch('{tracker}/report?value=1', {{mode: 'no-cors'}}).then(() => 'sent', () => 'blocked')"
        for name, query, wanted in (("cy", "", "blocked"), ("di", "?privacy=off", "sent")):
            with raw_client(server, query, token(name)) as client:
                client.call("Page.navigate", page := client.attach(), url=site.page("Hi"))
                outcome = client.call("Runtime.evaluate", page, expression=fetch, awaitPromise=True)
                assert outcome["result"]["value"] == wanted
                assert "errorText" not in client.call("Page.navigate", page, url=f"{tracker}/report?value=2")

    def test_the_traffic_budget_ends_it(self, server, issuer, token, site):
        with raw_client(server, token=(eve := token("eve")), **{"User-Agent": "greedy"}) as client:
            url = site.file("/large", bytes(3 * 2**20), "image/png")
            command = {"id": 99, "method": "Page.navigate", "params": {"url": url}, "sessionId": client.attach()}
            client.socket.send(json.dumps(command))
            assert client.close_reason().startswith("over_budget: you have spent the 1 MiB of traffic")
        last = closing_record(server, "greedy")
        assert (last["caller"], last["outcome"]) == (issuer.caller("eve"), "over_budget")
        assert refusal(server, token=eve)[0] == 429


@pytest.mark.parametrize(
    ("flag", "reason"),
    [
        ("--session-idle", "expired: the connection expired after 1 s without a call (--session-idle)"),
        ("--budget-seconds", "over_budget: you have spent the 1 browser seconds"),
    ],
)
def test_time_limits_end_it(tmp_path, flag, reason):
    with listening(tmp_path, *_FLAGS, flag, "1") as server, raw_client(server) as client:
        assert client.close_reason().startswith(reason)
        eventually(lambda: server.metric("sessions") == 0 and not processes_by_folder(server), "the browser to end")


def test_a_stopping_server_lets_it_finish_and_takes_no_other(tmp_path):
    with listening(tmp_path, *_FLAGS, "--drain", "200") as server, raw_client(server) as client:
        processes = [each for family in processes_by_folder(server).values() for each in family]
        server.process.terminate()
        eventually(lambda: server.logged("draining"), "the signal")
        eventually(lambda: server.request("GET", "/readyz").status_code == 503, "the drain")
        assert refusal(server)[0] == 503
        assert len(client.pages()) == 1
        # A second signal ends the wait.
        server.process.terminate()
        assert client.close_reason().startswith("shutting_down: ")
        server.process.wait(PATIENCE_S)
        assert processes and not running(processes)
        assert [each["outcome"] for each in server.audited(tool="cdp_close")] == ["shutting_down"]


def test_a_client_cannot_go_on_unwatched(tmp_path):
    with listening(tmp_path, *_FLAGS) as server, raw_client(server) as client:
        client.call("Target.setDiscoverTargets", discover=True, filter=[{"type": "browser"}])
        own = client.call("Target.getTargetInfo")["targetInfo"]["targetId"]
        targets = {event["params"]["targetInfo"]["targetId"] for event in client.events} - {own}
        with pytest.raises(ConnectionClosed):
            for target in targets:
                client.reply("Target.detachFromTarget", targetId=target)
            client.socket.recv(PATIENCE_S)


@pytest.mark.needs("gvisor")
def test_gvisor_confines_it_too(tmp_path, site):
    with (
        open_home() as folder,
        Watched() as denied,
        listening(tmp_path, *_FLAGS, "--sandbox", "gvisor", "--deny-hosts", denied.url[7:]) as server,
        raw_client(server) as client,
    ):
        (marker := folder / "marker.txt").write_text("of the host")
        page = client.attach()
        assert "errorText" not in client.call("Page.navigate", page, url=site.page("Hi"))
        assert "FILE_NOT_FOUND" in client.call("Page.navigate", page, url=marker.as_uri())["errorText"]
        context = client.call("Target.createBrowserContext", proxyServer="direct://")
        target = client.call("Target.createTarget", url="about:blank", **context)
        direct = client.call("Target.attachToTarget", flatten=True, **target)["sessionId"]
        for session in (page, direct):
            assert "errorText" in client.call("Page.navigate", session, url=denied.url)
        assert denied.connections == 0


@pytest.mark.needs("display")
def test_the_full_chromium_serves_too(tmp_path, site, browser):
    with listening(tmp_path, *_FLAGS, "--browser", "chromium") as server:
        remote = browser.browser_type.connect_over_cdp(endpoint_of(server), headers=server.bearer(), timeout=90_000)
        (first,) = remote.contexts[0].pages
        first.goto(url := site.page("<button onclick=\"report('clicked')\">Pay</button>"))
        first.click("button")
        # The browser must outlast its last window.
        first.close()
        (second := remote.new_page()).goto(url)
        second.click("button")
        assert reported(site, 2) == ["clicked", "clicked"]
        remote.close()


def test_it_does_not_start_with_a_settings_file_that_a_client_could_read(tmp_path):
    # An empty file is a valid settings file, and the system's Python has some.
    empty = next(path for path in Path("/usr/lib").glob("python3*/*/__init__.py") if not path.stat().st_size)
    result = run_tabyard(tmp_path, "serve", "--http", "--port", "0", "--cdp", "--config", str(empty))
    assert (result.returncode != 0, "could read it. Change --config" in result.stderr) == (True, True), result.stderr
