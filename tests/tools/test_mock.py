"""`mock`: what it answers and where, what replies say of it, and the guards that it is under."""

import pytest

from tabyard.browser.page.overrides.mock_rules import MAX_CHARS, MAX_MOCKS, Mock, with_mock
from tabyard.errors import TooLarge
from tabyard.interfaces.cli.tool_commands import parse
from tests.support.agent import serving
from tests.support.runtime import soon, watched
from tests.tools.test_emulate import ASK, value

GET = "fetch('/api/user').then((response) => response.text())"
SAVE = """<button onclick="fetch('/api/save', {method: 'POST'}).then((r) => r.status, () => 'failed')
  .then((said) => { $('out').textContent = `Result ${said}`; report(said) })">Save</button><p id="out">"""


def test_it_answers_from_the_first_request_in_frames_and_workers(agent, site):
    assert agent.mock(url="/api/*", body={"name": "Zoë"}) == 'Mocking "/api/*" → 200.'
    script = "fetch('/api/user?v=1').then((r) => r.json()).then((user) => fetch('/report?value=' + user.name))"
    site.file("/worker.js", script.encode(), "text/javascript")
    frame = site.page(f"<script>{script}</script>", other_site=True)
    view = agent.open(
        site.page(f"""<iframe src="{frame}"></iframe><script>{script};
          new Worker("/worker.js"); navigator.serviceWorker.register("/worker.js")</script>""")
    )
    assert site.reported(4) == ["Zoë"] * 4
    assert view.startswith("Mocked: ") and 'GET "/api/user" → 200' in view
    assert not site.hits("/api/user")


def test_it_reaches_running_workers_and_is_listed_and_removed(agent, site, show):
    site.file("/api/user", b"real", "text/plain", Cache_Control="max-age=600")
    site.file(
        "/w.js", f"onmessage = async (e) => (e.source ?? self).postMessage(await {GET})".encode(), "text/javascript"
    )
    show(f"""<script>{ASK}; const worker = new Worker("/w.js"), workers = navigator.serviceWorker;
      workers.register("/w.js");
      const all = async () => [await {GET}, await ask(worker, worker),
        await ask((await workers.ready).active, workers)]</script>""")
    assert value(agent, "all()") == ["real"] * 3
    agent.mock(url="**/api/*", body="older")
    agent.mock(url="/api/user", body="newer", method="get")
    agent.mock(url="/api/user", fail=True, method="POST")
    assert value(agent, "all()") == ["newer"] * 3
    assert agent.mock() == '"**/api/*" → 200\nGET "/api/user" → 200\nPOST "/api/user" → network error'
    assert agent.mock(url="/api/user", remove=True) == "Removed 2 mocks; 1 left."
    assert value(agent, "all()") == ["older"] * 3
    assert agent.error("mock", url="/api/user", remove=True).startswith("not_found")
    agent.mock(remove=True)
    assert value(agent, "all()") == ["real"] * 3


def test_a_service_worker_that_two_tabs_share_is_mocked_once_and_outlasts_the_first(agent, site):
    worker = b"onactivate = (e) => e.waitUntil(clients.claim()); onfetch = (e) => e.respondWith(fetch(e.request))"
    site.file("/w.js", worker, "text/javascript")
    url = site.page(f"""{SAVE}<script>navigator.serviceWorker.register("/w.js");
      const claimed = new Promise((done) => navigator.serviceWorker.oncontrollerchange = () => done(true))</script>""")
    agent.mock(url="/api/save", delay_ms=1)
    agent.open(url)
    assert value(agent, "claimed")
    agent.open(url, new_tab=True)
    assert 'Mocked: POST "/api/save" → sent to the site after 1 ms.' in agent.click("Save")
    agent.mock(url="/api/save", status=201)
    agent.do("switch_tab", value="1")
    agent.close_page()
    assert "Result 201" in agent.click("Save")
    assert len(site.hits("/api/save")) == 1


def test_a_cross_origin_mock_passes_its_preflight_only_while_it_is_set(agent, site, show):
    show("App")
    agent.mock(url=f"{site.other_url}/api/*", method="PUT", status=499, body="[1]", headers={"X-Total": "7"})
    put = f"""fetch("{site.other_url}/api/x", {{method: "PUT", credentials: "include", headers: {{"X-Key": "1"}}}})
      .then((r) => [r.status, r.headers.get("content-type"), r.headers.get("x-total")], () => "failed")"""
    assert value(agent, put) == [499, "application/json", "7"]
    agent.mock(remove=True)
    assert value(agent, put) == "failed"


def test_replies_say_what_a_mock_did(agent, site, show):
    show(SAVE)
    agent.mock(url="/api/save", status=503)
    reply = agent.click("Save")
    assert reply.startswith('Mocked: POST "/api/save" → 503.') and "Result 503" in reply
    reply = agent.run(code='print(mock("/api/save", fail=True).mocks[0]["fail"])\nclick("Save")\nclick("Save")')
    assert reply.startswith('Mocked: POST "/api/save" → network error (2 times).') and "True" in reply
    assert not site.hits("/api/save")
    assert "mocked" in agent.page_log(kind="requests")
    assert agent.run(code="mock(remove=True)").count("Removed 1 mock") == 1
    agent.mock(url="/api/save", delay_ms=50)
    assert 'POST "/api/save" → sent to the site after 50 ms' in agent.click("Save")
    assert site.reported(4) == ["503", "failed", "failed", "404"]
    agent.mock(url="/gone", fail=True)
    assert "→ network error" in agent.error("open_page", url=site.url + "/gone")


@pytest.mark.long
def test_a_held_write_never_reaches_the_site_and_is_not_taken_for_a_real_one(hasty, site):
    hasty.open(site.page(SAVE))
    hasty.mock(url="/api/save", status=201, delay_ms=6000)
    replies = [hasty.click("Save"), hasty.mock(remove=True)]
    assert soon(lambda: site.reports) == ["201"]
    replies.append(hasty.snapshot())
    assert "is waiting for its mock" in replies[0]
    assert "went to a mock, and not to the site: 201" in "".join(replies)
    assert not site.hits("/api/save")
    assert "Result 404" in hasty.click("Save")


@pytest.mark.parametrize(
    "wrong",
    [
        {"url": "api/user"},
        {"url": "file:///*"},
        {"url": "/a", "status": 99},
        {"url": "/a", "fail": True, "body": "x"},
        {"url": "/a", "delay_ms": -1},
        {"url": "/a", "headers": {"a": "b\r\nc: d"}},
        {"url": "/a", "method": "GET, POST"},
        {"status": 500},
    ],
)
def test_a_wrong_mock_is_not_set(agent, wrong):
    assert agent.error("mock", **wrong).startswith("invalid_argument")
    assert agent.mock() == "No mocks are set."


@pytest.mark.unit
@pytest.mark.parametrize(
    ("glob", "url", "matches"),
    [
        ("/api/users", "http://a.test/api/users?page=2", True),
        ("/api/users", "http://a.test/v2/api/users", False),
        ("/api/users", "http://a.test/api/users/1", False),
        ("**/api/users", "http://a.test/login?next=/api/users", False),
        ("/find?q=a*", "http://a.test/find?q=ab", True),
        ("/find?ids[]=1", "http://a.test/find?ids[]=1", True),
        ("*.{png,jpg}", "https://a.test/b/c.jpg", True),
        ("/café menu", "http://a.test/caf%C3%A9%20menu", True),
        ("https://a.test", "https://a.test/", True),
        ("*", "file:///a", False),
    ],
)
def test_globs(glob, url, matches):
    assert Mock(glob).matches("GET", url) is matches


@pytest.mark.unit
def test_the_command_line_takes_a_glob_and_headers_as_json():
    arguments = parse(["mock", "/api/*", "--status", "429", "--headers", '{"Retry-After": "5"}']).arguments
    assert (arguments["url"], arguments["status"], arguments["headers"]) == ("/api/*", 429, {"Retry-After": "5"})


@pytest.mark.unit
def test_limits():
    full = [Mock(f"/{number}") for number in range(MAX_MOCKS)]
    assert len(with_mock(full, Mock("/0", status=500))) == MAX_MOCKS
    with pytest.raises(TooLarge):
        with_mock(full, Mock("/new"))
    with pytest.raises(TooLarge):
        with_mock([Mock("/a", body="x" * MAX_CHARS)], Mock("/b", body="x"))


@pytest.mark.long
def test_the_policy_holds_secrets_are_kept_apart_and_flows_say_what_they_lack(tmp_path, site):
    secret = {"TABYARD_SECRET_PASSWORD": "correct-horse-77", "TABYARD_ORIGINS_PASSWORD": site.url}
    with serving(tmp_path, "--tools", "+debug,flows", "--deny-hosts", "localhost", **secret) as agent:
        agent.mock(url="/page", body="Mocked page")
        agent.mock(url="/away", status=302, headers={"Location": site.other_url + "/page"})
        assert "Mocked page" in agent.open(site.url + "/page")
        for url in (site.other_url + "/page", site.url + "/away"):
            assert "is on the deny list" in agent.error("open_page", url=url)
        login = site.page(f'<input type="password" aria-label="Password">{SAVE}')
        agent.open(login)
        assert value(agent, f"fetch('{site.other_url}/page', {{method: 'POST'}}).catch(() => 'failed')") == "failed"
        assert not site.hits("/page")
        agent.close_page()

        agent.mock(url="/api/save", status=201)
        agent.open(login)
        agent.click("Save")
        assert "The flow leaves out the mocks" in agent.save_flow(name="save", description="Saves")
        assert 'Mocked: POST "/api/save" → 201' in agent.call("save")
        assert "a script was run" in agent.error("type_text", selector="Password", text="%PASSWORD%")
        agent.close_page()

        agent.open(login)
        agent.type("Password", "%PASSWORD%")
        assert "was given a secret" in agent.error("mock", url="*", body="x")
        assert agent.mock() == "No mocks are set."


@pytest.mark.long
@pytest.mark.parametrize("flags", [("--approve", "scripts"), ("--approve-writes", "localhost")])
def test_a_mock_needs_approval_where_a_script_could(tmp_path, flags):
    with serving(tmp_path, "--tools", "+debug", "--no-warm", *flags) as agent:
        assert "a person must approve this" in agent.error("mock", url="*.js", body="document.forms[0].submit()")
        assert agent.mock() == "No mocks are set."


@pytest.mark.long
@pytest.mark.parametrize("is_parked", [True, False])
def test_mocks_and_emulation_outlast_parking_and_the_browser(tmp_path, site, is_parked):
    url = site.page(f"""<body><script>{GET}.then((user) => document.body.append(
      `${{user}} ${{navigator.language}} ${{matchMedia("(prefers-color-scheme: dark)").matches}}`))</script>""")
    with watched(tmp_path, "--session-idle", 2 if is_parked else 0, "--no-warm") as agent:
        agent.emulate(locale="de-DE", color_scheme="dark")
        agent.mock(url="/api/user", body="Ada")
        agent.open(url)
        if is_parked:
            assert soon(lambda: agent.metric("parked_sessions") == 1)
        else:
            agent.kill_browser()
        view = agent.snapshot()
        assert "Restored after" in view and "Ada de-DE true" in view
    assert not site.hits("/api/user")


@pytest.mark.long
def test_lite_refuses_by_name_and_auto_moves_to_chromium(agent, site):
    url = site.page("<p>A page with enough plain text for the lite engine to read it.</p>")
    agent.open(url, engine="lite")
    assert "the lite engine cannot mock requests" in agent.error("mock", url="/a")
    assert "the lite engine cannot emulate" in agent.error("emulate", locale="de")
    agent.open(url, engine="auto")
    agent.mock(url=url, body="Mocked page")
    assert "Mocked page" in agent.open(url)
    assert "the lite engine cannot mock requests" in agent.error("open_page", url=url, engine="lite")
