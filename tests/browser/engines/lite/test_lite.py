"""Lite under the same policy, sandbox and recovery as Chromium."""

import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tabyard.browser.network import blocklists
from tabyard.browser.network.tracker_blocking import blocklist_path
from tests.browser.network.test_request_channels import ADD, CHANNELS, FETCHING, chain, url_of
from tests.support.agent import TABYARD, clean_environment
from tests.support.command_line import shell_in
from tests.support.engines import lightpandas
from tests.support.network import Authority, Watched, audit_of, soon
from tests.support.probes import kill
from tests.support.watched_server import GVISOR, open_home, watched

pytestmark = pytest.mark.needs("certutil")

# The others it never opens.
ITS_CHANNELS = ("script", "stylesheet", "fetch", "xhr", "beacon", "websocket", "frame", "worker", "redirects", "popup")
SECRET = "correct-h0rse"


@pytest.fixture(scope="module")
def yard():
    with open_home() as home:
        authority = Authority(home, "localhost", "*.to.localhost", "*.from.localhost")
        command = [TABYARD, "botauth", "keygen", home / "bot.pem"]
        subprocess.run(command, env=clean_environment(home), check=True, capture_output=True)
        # No list can name a host under localhost, and no other may be asked for here.
        blocklists.save(blocklist_path(home / "data"), {"ads.tracker.localhost"})
        with Watched(authority.tls) as denied, Watched() as shop:
            flags = ["--engine", "lite", "--tools", "+debug", "--timeout", "12", "--privacy"]
            flags += ["--deny-hosts", f"127.0.0.0/8:{denied.server_port}", "--ca-certificates", str(authority.path)]
            flags += ["--signing-key", str(home / "bot.pem"), "--signature-agent", "https://bots.example"]
            secrets = json.dumps({"KEY": {"value": SECRET, "origins": [shop.url]}})
            with watched(home, *flags, TABYARD_SECRETS=secrets) as agent:
                (agent.process,) = (p for p in psutil.Process().children() if str(authority.path) in p.cmdline())
                yield SimpleNamespace(agent=agent, denied=denied, shop=shop, tls=authority.tls)
                # A test's kill may catch the spare as it starts.
                assert [error for error in agent.log.errors() if error["event"] != "browser did not start"] == []


@pytest.fixture
def agent(yard):
    yield yard.agent
    yard.agent.close_page(all=True)


def aimed_at(target, source):
    source.file("/fetching.js", FETCHING.encode(), "text/javascript")
    chain(source, url_of(target, "redirects.to"))
    steps = [
        f"try {{const URL = '{url_of(target, name + '.to')}'; {code}}} catch {{}}" for name, code in CHANNELS.items()
    ]
    source.page(f"<p>Start</p><script>{ADD}{''.join(steps)}</script>", "/start")
    return url_of(source, "page.from", "/start")


def test_its_channels_reach_an_allowed_server_and_not_a_denied_one(agent, yard):
    with Watched(yard.tls) as source, Watched(yard.tls) as allowed:
        agent.open(aimed_at(allowed, source))

        def arrived():
            return {request.headers["Host"].partition(".")[0] for request in allowed.requests}

        assert soon(lambda: arrived() >= set(ITS_CHANNELS)), set(ITS_CHANNELS) - arrived()
        agent.open(aimed_at(yard.denied, source))

        def blocked():
            agent.snapshot()
            return {place.partition(".")[0] for record in audit_of(agent.data) for place in record["blocked"]}

        assert soon(lambda: blocked() >= set(ITS_CHANNELS)), set(ITS_CHANNELS) - blocked()
        assert agent.error("open_page", url=chain(source, url_of(yard.denied, "page.to"))).startswith("blocked: ")
    assert yard.denied.connections == 0


def test_a_page_loads_past_a_trackers_script(agent, site):
    tracker = f"http://ads.tracker.localhost:{site.server_port}/track.js"
    assert "After" in agent.open(site.page(f"<script src={tracker}></script><p>After</p>"))
    assert site.hits("/track.js") == []


@pytest.mark.long
def test_a_page_that_waits_for_a_slow_script_is_not_hung(agent, site):
    assert "After" in agent.open(site.page("<script src='/slow?ms=4000'></script><p>After</p>", "/waits"))
    assert len(site.hits("/waits")) == 1


def test_a_signature_is_made_anew_for_a_redirects_host(agent, site):
    site.routes["/moved"] = (b"", 302, {"Location": site.page("<p>Landed</p>", "/landed", other_site=True)})
    assert "Landed" in agent.open(site.url + "/moved")
    first, second = (site.hits(path)[0].headers.get_all("Signature") for path in ("/moved", "/landed"))
    assert len(first) == len(second) == 1
    assert first != second


def test_a_secret_reaches_only_its_origin_and_no_reply(agent, yard, site):
    html = "<label>Key <input oninput='report(this.value); out.append(this.value)'></label><p id=out></p>"
    agent.open(site.page(html))
    assert "is only for" in agent.error("type_text", selector="Key", text="%KEY%")
    agent.open(yard.shop.page(html))
    assert SECRET not in agent.type("Key", "%KEY%") + agent.snapshot() + agent.get_text()
    assert (site.reports, yard.shop.reported()) == ([], [SECRET])


@pytest.mark.parametrize("is_in_shadow", [False, True])
def test_a_handler_in_an_attribute_runs_in_the_pages_own_world(agent, site, is_in_shadow):
    handlers = " ".join(f"on{kind}='report(`{kind} ${{typeof tabyard}}`)'" for kind in ("focus", "change"))
    html = f"<select aria-label=Size {handlers}><option>S<option>M</select>"
    shadowed = f"<p id=host></p><script>host.attachShadow({{mode: 'open'}}).innerHTML = {json.dumps(html)}</script>"
    agent.open(site.page(shadowed if is_in_shadow else html))
    agent.fill_form(fields={"Size": "M"})
    assert sorted(site.reported(2)) == ["change undefined", "focus undefined"]


def logged_in(agent, site):
    agent.open(site.page("<p>In</p><script>localStorage.a = 'kept'</script>", headers={"Set-Cookie": "login=ada"}))
    return site.page("<p id=out></p><script>out.append(`Holds ${document.cookie} ${localStorage.a}`)</script>")


def test_a_login_survives_the_death_of_the_process(agent, site):
    agent.open(logged_in(agent, site))
    kill(lightpandas(agent))
    view = agent.snapshot()
    assert "Restored after" in view
    assert "Holds login=ada kept" in view


@pytest.mark.long
def test_a_page_that_spins_costs_its_session_only_that_page(agent, site):
    showing = logged_in(agent, site)
    assert agent.raw("open_page", url=site.page("<p>Busy</p><script>for (;;);</script>")).is_error
    assert "Holds login=ada kept" in agent.open(showing)


def test_a_saved_login_opens_on_either_engine_and_sessions_share_nothing(agent, site):
    showing = logged_in(agent, site)
    agent.session_state(operation="save", name="shop")
    for engine in ("lite", "chromium"):
        assert "Holds undefined" in agent.open(showing, session=engine, engine=engine)
        agent.session_state(operation="load", name="shop", session=engine)
        assert "Holds login=ada kept" in agent.open(showing, session=engine)
        agent.close_page(all=True, session=engine)


def test_it_is_confined_and_sends_no_telemetry(agent, site):
    agent.open(site.page("<p>Hello</p>"))
    assert lightpandas(agent)
    for process in lightpandas(agent):
        proc = Path(f"/proc/{process.pid}")
        assert (proc / "ns/net").readlink() != Path("/proc/self/ns/net").readlink()
        assert not (proc / "root" / agent.data.relative_to("/")).exists()
        assert process.environ()["LIGHTPANDA_DISABLE_TELEMETRY"] == "true"
        assert "TABYARD_SECRETS" not in process.environ()


@pytest.mark.long
@pytest.mark.parametrize("tier", ["none", GVISOR])
def test_it_runs_in_the_other_tiers(tier, site):
    with open_home() as home, watched(home, "--engine", "lite", "--sandbox", tier, "--timeout", "90") as agent:
        agent.open(site.page("<button onclick=\"report('pressed')\">Go</button>"))
        agent.click("Go")
        assert site.reported() == ["pressed"]


def test_it_refuses_a_sandbox_that_it_does_not_have(tmp_path, site):
    command = [TABYARD, "fetch", "--engine", "lite", "--sandbox", "chromium", site.page("<p>Hello</p>", "/hello")]
    done = subprocess.run(command, env=clean_environment(tmp_path), capture_output=True, text=True, check=False)
    assert "has no sandbox of its own" in done.stderr
    assert site.hits("/hello") == []


@pytest.mark.parametrize("what", ["--text", "--table"])
def test_fetch_names_the_engine_that_read_the_page(tmp_path, site, what):
    url = site.page("<table><tr><th>Tea<th>Price<tr><td>Assam<td>9</table>")
    with shell_in(tmp_path) as shell:
        assert shell.json("fetch", url, what, "--engine", "lite")["engine"] == "lite"
