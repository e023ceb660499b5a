"""HTTP authentication from a URL's login or from a secret."""

import base64
import subprocess

import pytest

from tests.support.agent import TABYARD, clean_environment, serving
from tests.support.probes import full_chromium, redirect
from tests.support.protected import protect, user_of, with_login
from tests.support.runtime import Server, soon, watched
from tests.support.site import Site

PASSWORD, SECRET = "tr0ub4dor-3", "p@ss/w%41rd #7"
USERS = {"ada": PASSWORD, "bob": "b0b's päss/@", "kim": SECRET, "tom": "tea"}
ADA, BOB = f"ada:{PASSWORD}", "bob:b0b's%20p%C3%A4ss%2F%40"
APP = """<title>App</title><p>Hello, USER</p><p id=out></p><a href=/app target=_blank>Again</a><script>
fetch("/moved").then(async (answer) => {
  const text = await answer.text(), places = [document.URL, answer.url].join();
  fetch("/report?value=" + encodeURIComponent(`${text.split(">").pop()}${places.includes("@") ? places : ""}`));
}, (error) => fetch(`${location.origin}/report?value=${error.name}`))</script>"""


def app(site, scheme="Basic"):
    """Its script reports whom the API took it for, and any address in which it saw a login."""
    protect(site, "/api", USERS, "API for USER", scheme)
    redirect(site, "/moved", "/api")
    return protect(site, "/app", USERS, APP, scheme)


def logins_sent(site, path):
    return [hit.headers["Authorization"] for hit in site.hits(path) if "Authorization" in hit.headers]


@pytest.fixture(scope="module")
def shop():
    with Site() as shop:
        yield shop


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, shop):
    home = tmp_path_factory.mktemp("home")
    (home / "config/tabyard").mkdir(parents=True)
    (home / "config/tabyard/tabyard.toml").write_text(f'[secrets.SHOP]\nvalue = "{SECRET}"\norigins = ["{shop.url}"]')
    with watched(home, "--tools", "+debug,site,flows") as server:
        yield server


@pytest.mark.parametrize("scheme", ["Basic", "Digest"])
def test_the_page_loads_and_its_own_requests_work(agent, site, scheme):
    view = agent.open(with_login(app(site, scheme), ADA))
    assert "Hello, ada" in view and f"{site.url}/app · 200" in view
    assert site.reported() == ["API for ada"]
    assert "Hello, ada" in agent.click("Again")
    assert "Hello, ada" in agent.open(site.url + "/app", new_tab=True)


def test_a_secret_is_the_password(agent, shop):
    view = agent.open(with_login(protect(shop, "/echo", USERS, "Hello, USER: HEADER"), "kim:%SHOP%"))
    assert "Hello, kim: Basic ••••" in view
    assert "given a secret" in agent.error("evaluate", code="1")


def test_a_secret_goes_to_no_other_origin(agent, site):
    assert "is only for" in agent.error("open_page", url=with_login(app(site), "kim:%SHOP%"))
    assert site.requests == []


@pytest.mark.parametrize("name", ["%SHPO%", "%DB_PASS%12", "%bank%"])
def test_an_unset_secret_is_refused(agent, site, name):
    assert "no secret" in agent.error("open_page", url=with_login(app(site), f"kim:{name}"))
    assert site.requests == []


def test_a_redirect_to_another_host_gets_no_login(agent, site):
    protect(site, "/elsewhere", USERS)
    start = protect(site, "/start", USERS, status=302, headers={"Location": site.other_url + "/elsewhere"})
    assert f'{site.other_url}" asks for HTTP authentication' in agent.open(with_login(start, ADA))
    assert logins_sent(site, "/start") and not logins_sent(site, "/elsewhere")


def test_another_session_is_not_logged_in(agent, site):
    agent.open(with_login(app(site), ADA))
    assert "· 401" in agent.open(site.url + "/app", session="other")
    agent.close_page(session="other")


@pytest.mark.parametrize("refusal", [b"", b"<h1>Unauthorized</h1>"])
def test_a_challenge_gives_advice_and_a_wrong_password_is_tried_once(agent, site, refusal):
    url = protect(site, "/private", USERS, refusal=refusal)
    assert "user:%NAME%@" in agent.open(url)
    error = agent.error("open_page", url=with_login(url, "ada:wr0ng-guess"))
    assert "refused the user name or password" in error and "wr0ng" not in error
    agent.open(site.page(f"<a href={url}>Enter</a>"))
    assert "user:%NAME%@" in agent.click("Enter")
    assert len(logins_sent(site, "/private")) == 1
    assert "Hello, ada" in agent.open(with_login(url, ADA))


def test_a_second_login_replaces_the_first(agent, site):
    agent.open(with_login(app(site), ADA))
    site.reported()
    assert "Hello, bob" in agent.open(with_login(redirect(site, "/", "/app"), BOB))
    assert site.reported(2) == ["API for ada", "API for bob"]
    assert "refused" in agent.error("open_page", url=with_login(site.url + "/app", "bob:wr0ng-guess"))
    assert len([login for login in logins_sent(site, "/app") if b"wr0ng" in base64.b64decode(login[6:])]) == 1


@pytest.mark.parametrize("die", [Server.kill_pages, Server.kill_browser], ids=["page", "browser"])
def test_the_login_outlives_a_crash(agent, site, die):
    agent.open(with_login(app(site), ADA))
    site.reported()
    die(agent)
    assert "Hello, ada" in agent.snapshot()
    assert site.reported(2) == ["API for ada"] * 2


@pytest.mark.parametrize("login", [ADA, "tom:tea"])
def test_the_password_is_repeated_nowhere(agent, site, login):
    url, password = with_login(app(site), login), login.partition(":")[2]
    said = [agent.open(url), agent.open(url, new_tab=True), agent.page_log(), agent.read_pages(urls=[url])]
    assert "Hello" in said[-1]
    said.append(agent.save_flow(name=f"enter_{login[:3]}"))
    agent.close_page(all=True)
    said += [path.read_text(errors="replace") for path in agent.data.rglob("*") if path.is_file()]
    assert [text for text in said if f":{password}" in text or PASSWORD in text] == []


def test_a_malformed_url_does_not_give_its_password_away(agent):
    said = []
    for url in ("ann:t0p-hat@127.0.0.1/", "http://ann:t0p-hat/x@127.0.0.1/", "http://ann:t0p-hat@"):
        said += [agent.error("open_page", url=url), agent.read_pages(urls=[url])]
    said += [path.read_text(errors="replace") for path in agent.data.rglob("*") if path.is_file()]
    assert [text for text in said if "t0p" in text] == []


def test_a_flow_logs_in_again(agent, shop):
    url = protect(shop, "/orders", USERS)
    agent.open(with_login(url, "kim:%SHOP%"))
    agent.save_flow(name="with_secret")
    agent.close_page(all=True)
    agent.open(with_login(url, BOB))
    agent.save_flow(name="with_password")
    for flow, variables, user in [("with_secret", {}, "kim"), ("with_password", {"url_password": USERS["bob"]}, "bob")]:
        agent.close_page(all=True)
        shop.requests.clear()
        agent.call(flow, **variables)
        assert user_of(shop.hits("/orders")[-1], USERS) == user


@pytest.mark.long
def test_the_login_and_the_clipboard_outlive_parking(tmp_path, site):
    with watched(tmp_path, "--session-idle", "2") as agent:
        form = "<p>Hello, USER</p><input aria-label=Note value=kept>"
        agent.open(with_login(protect(site, "/note", USERS, form), ADA))
        for key in ("Control+a", "Control+x"):
            agent.do("press", "Note", key)
        assert soon(lambda: agent.metric("sessions") == 0)
        view = agent.snapshot()
        assert "parked" in view and "Hello, ada" in view
        agent.do("press", "Note", "End")
        assert "keptkept" in agent.do("press", "Note", "Control+v")


def test_fetch_prints_and_saves_no_password(tmp_path, site):
    url = with_login(protect(site, "/private", USERS), ADA)
    for arguments in ([url, "--json"], ["--from", "-", "--out", str(tmp_path / "pages")]):
        command, environment = [TABYARD, "fetch", *arguments], clean_environment(tmp_path)
        done = subprocess.run(command, input=url, env=environment, capture_output=True, text=True, timeout=90)
        assert done.returncode == 0 and PASSWORD not in done.stdout + done.stderr
    saved = "".join(path.read_text(errors="replace") for path in tmp_path.rglob("*") if path.is_file())
    assert "Hello, ada" in saved and PASSWORD not in saved


def test_lite_answers_basic(agent, site):
    url = app(site)
    assert "refused" in agent.error("open_page", url=with_login(url, "ada:wr0ng-guess"), engine="lite")
    assert len(logins_sent(site, "/app")) == 1
    for count, login in enumerate([ADA, BOB], 1):
        assert f"Hello, {login[:3]}" in agent.open(with_login(url, login), engine="lite")
        assert site.reported(count)[-1] == f"API for {login[:3]}"


def test_lite_leaves_digest_to_chromium(agent, site):
    url = with_login(app(site, "Digest"), ADA)
    assert "engine=chromium" in agent.error("open_page", url=url, engine="lite")
    assert "Hello, ada" in agent.open(url, engine="auto")
    assert {login.split()[0] for login in logins_sent(site, "/app")} == {"Digest"}


@pytest.mark.needs("display")
def test_a_full_browser(tmp_path, site):
    with serving(tmp_path, "--browser", full_chromium(tmp_path)) as agent:
        url = app(site)
        assert "user:password@" in agent.error("open_page", url=url)
        assert "refused" in agent.error("open_page", url=with_login(url, "ada:wr0ng-guess"))
        assert "Hello, ada" in agent.open(with_login(url, ADA))
        assert site.reported() == ["API for ada"]
        assert user_of(site.hits("/api")[-1], USERS) == "ada"
