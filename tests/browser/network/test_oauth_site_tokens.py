"""OAuth tokens that the server holds for the sites that it visits."""

import json
import subprocess
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest

from tests.support.agent import TABYARD, clean_environment
from tests.support.http_server import PATIENCE_S, eventually, listening, stop
from tests.support.site import Site

pytestmark = [pytest.mark.long, pytest.mark.needs("new-node")]

_RESOURCE = "https://crm.example/"


@pytest.fixture(scope="module")
def sites():
    with Site() as crm, Site() as jobs, Site() as api, Site() as broken:
        yield {"crm": crm, "jobs": jobs, "api": api, "broken": broken}


@pytest.fixture(scope="module")
def clients(issuer, sites):
    """The tokens of a `brief` client last two seconds."""
    common = {"token_url": f"{issuer.url}/token", "resource": _RESOURCE, "scope": "read"}
    person = {"grant": "authorization_code", "authorize_url": f"{issuer.url}/auth", "client_id": "brief"}
    machine = {"grant": "client_credentials", "client_id": "machine", "callers": [issuer.caller("ada")]}
    table = {
        "crm": person | {"scope": "read offline_access"},
        "jobs": machine | {"client_id": "brief-machine", "client_secret": "open sesame"},
        "api": machine | {"client_secret": "open sesame"},
        "broken": machine | {"client_secret": "not the secret"},
    }
    return json.dumps({name: common | client | {"origins": [sites[name].url]} for name, client in table.items()})


@pytest.fixture(scope="module")
def server(home, issuer, clients):
    """Ada has run `tabyard authorize crm`, signing in there as Lovelace."""
    flags = ["--oauth-issuer", issuer.url, "--tools", "+debug", "--allow-hosts", "127.0.0.1,localhost"]
    with listening(home, *flags, "--rate-limit", "0", "--site-isolation", TABYARD_SITE_OAUTH=clients) as server:
        command = [TABYARD, "authorize", "crm", "--no-open", "--caller", issuer.caller("ada")]
        environment = clean_environment(home, TABYARD_SITE_OAUTH=clients)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(command, env=environment, **pipes) as process:
            try:
                address = next(line for line in process.stdout if line.startswith("http")).strip()
                query = dict(parse_qsl(urlsplit(address).query))
                assert query["code_challenge_method"] == "S256"
                with httpx2.Client(trust_env=False, timeout=PATIENCE_S) as browser:
                    stray = browser.get(query["redirect_uri"], params={"code": "x", "state": "another"})
                    assert stray.status_code == 400
                    browser.get(issuer.sign_in(address, "lovelace")).raise_for_status()
                said = process.stdout.read()
                assert process.wait(PATIENCE_S) == 0 and "Saved the token" in said and "eyJ" not in said, said
            finally:
                stop(process)
        yield server


@pytest.fixture(scope="module")
def ada(server, issuer):
    with server.agent(token=issuer.token("ada", server.url)) as agent:
        yield agent


@pytest.fixture
def api(sites):
    for site in sites.values():
        site.requests.clear()
    return sites["api"]


def token_at(site, path):
    """What the latest request for it carried."""
    request = eventually(lambda: site.hits(path), f"a request for {path}")[-1]
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


@pytest.mark.parametrize(("name", "subject"), [("crm", "lovelace"), ("jobs", "brief-machine")])
def test_the_site_gets_a_token_that_is_renewed(ada, issuer, sites, name, subject):
    site, seen = sites[name], set()
    page = site.page("Hello", "/home")

    def visit():
        ada.open(page)
        claims = issuer.claims(token_at(site, "/home"))
        assert (claims["sub"], claims["aud"]) == (subject, _RESOURCE)
        seen.add(claims["jti"])
        # The issuer replaces the refresh token at each use, so a third shows that the new one was kept.
        return len(seen) == 3

    eventually(visit, "two renewals")


def test_the_sites_own_requests_get_it(ada, issuer, api):
    page = """<img src=/image><iframe src=/frame></iframe><script>fetch("/fetch", {method: "POST"})</script>
        <form method=post action=/form><button>Send</button></form>"""
    ada.open(api.page(page))
    eventually(lambda: all(api.hits(path) for path in ("/image", "/frame", "/fetch")), "the page's requests")
    ada.click("Send")
    for path in ("/image", "/frame", "/fetch", "/form"):
        assert issuer.claims(token_at(api, path))["sub"] == "machine"


@pytest.mark.parametrize("name", ["crm", "api"])
def test_an_echoed_token_is_in_no_reply_log_or_file(server, ada, sites, name):
    site = sites[name]

    def echo(request):
        token = request.headers["Authorization"].removeprefix("Bearer ")
        page = f"""<title>{token}</title><h1>Echo {token}</h1><a href="/?t={token}">Link</a>
            <input aria-label=Token value={token}><table><tr><th>Token<tr><td>{token}</table>
            <button onclick="alert('{token}')">Show</button>
            <script>console.log("{token}"); location.hash = localStorage.t = "{token}"; throw Error("{token}")</script>
        """
        request.reply(page.encode(), headers={"Set-Cookie": f"t={token}"})

    site.routes["/echo"] = echo
    replies = [ada.open(site.url + "/echo"), ada.snapshot(urls=True), ada.get_text(), ada.get_html(), ada.page_log()]
    replies += [ada.extract_table(), ada.session_state(), ada.error("click", selector="Nothing like it")]
    replies += [ada.raw("evaluate", code="document.title").model_dump_json(), ada.click("Show")]
    replies += [ada.do("dismiss_dialog")]
    assert "Echo" in replies[0]
    written = [path.read_text(errors="replace") for path in server.data.rglob("*") if path.is_file()]
    everything = "".join([*replies, *written, server.log.read_text()])
    assert [part for part in token_at(site, "/echo").split(".")[1:] if part[:40] in everything] == []
    assert "open sesame" not in everything


def test_no_piece_of_it_is_cut_out_of_a_long_line(ada, api):
    api.routes["/long"] = lambda request: request.reply(f"{'far ' * 300}{request.headers['Authorization']}".encode())
    ada.open(api.url + "/long")
    assert "Bearer ••••" in ada.snapshot(find="Bearer")


def test_a_script_cannot_carry_an_echoed_token_past_the_masking(ada, api):
    api.routes["/whoami"] = lambda request: request.reply(request.headers["Authorization"].encode())
    ada.open(api.url + "/whoami")
    said = ada.raw("evaluate", code="[...document.body.innerText].reverse().join('')").content[0].text
    assert token_at(api, "/whoami")[-40:] not in said[::-1]


@pytest.mark.smoke
@pytest.mark.parametrize("status", [302, 307])
def test_it_does_not_follow_a_redirect_elsewhere(ada, api, site, status):
    for path, target in {"/port": site.url, "/name": api.other_url}.items():
        api.routes[path] = (b"", status, {"Location": f"{target}/after"})
    for one in (site, api):
        one.page("Arrived", "/after")
    api.routes["/fetch"] = (b"", status, {"Location": f"{site.url}/fetched"})
    ada.open(api.page("<script>fetch('/fetch', {mode: 'no-cors'})</script>"))
    assert token_at(api, "/fetch") and not token_at(site, "/fetched")
    for path, target in {"/port": site, "/name": api}.items():
        ada.open(api.url + path)
        assert token_at(api, path) and not token_at(target, "/after")


_REQUESTS = {
    "image": "<img src=TARGET>",
    "fetch": "<script>fetch('TARGET', {method: 'POST', mode: 'no-cors'})</script>",
    "beacon": "<script>navigator.sendBeacon('TARGET')</script>",
    "worker": """<script>new Worker(URL.createObjectURL(new Blob(["fetch('TARGET', {mode: 'no-cors'})"])))</script>""",
    "frame": "<iframe src=TARGET></iframe>",
    "post form": "<form id=f method=post action=TARGET></form><script>$('f').submit()</script>",
    "get form": "<form id=f action=TARGET><input name=delete value=all></form><script>$('f').submit()</script>",
}


@pytest.mark.parametrize("kind", _REQUESTS)
@pytest.mark.parametrize("where", ["tab", "frame in the site"])
def test_another_origins_page_does_not_get_it(ada, api, site, kind, where):
    path = api.page("Done").removeprefix(api.url)
    foreign = site.page(_REQUESTS[kind].replace("TARGET", api.url + path), other_site=True)
    ada.open(foreign if where == "tab" else api.page(f"<iframe src={foreign}></iframe>"))
    assert not token_at(api, path)


@pytest.mark.parametrize("policy", ["origin", "no-referrer"])
@pytest.mark.parametrize("is_framed", [False, True])
def test_a_page_that_is_being_left_does_not_get_it_and_the_next_one_does(ada, api, site, policy, is_framed):
    # So many that some are still on their way when the next page has come.
    parting = f"for (let n = 0; n < 50; n++) fetch('{api.url}/parting', {{mode: 'no-cors', keepalive: true}})"
    headers = {"Referrer-Policy": policy}
    foreign = site.page(f"<script>onpagehide = () => {{{parting}}}</script>", headers=headers)
    ada.open(api.page(f"<iframe src={foreign}></iframe>") if is_framed else foreign)
    ada.open(api.page(f"Hello<script>fetch('/own-{policy}-{is_framed}')</script>", headers=headers))
    assert token_at(api, f"/own-{policy}-{is_framed}")
    assert not token_at(api, "/parting")
    assert not any("Authorization" in hit.headers for hit in api.hits("/parting"))


@pytest.mark.smoke
def test_another_caller_does_not_get_it(server, issuer, sites):
    with server.agent("legacy", issuer.token("bob", server.url)) as bob:
        replies = {name: bob.open(sites[name].page("Hello", "/bob")) for name in ("crm", "api")}
    assert not token_at(sites["crm"], "/bob") and not token_at(sites["api"], "/bob")
    assert "tabyard authorize crm" in replies["crm"]


def test_a_wrong_client_secret_is_explained(ada, sites):
    reply = ada.open(sites["broken"].page("Hello", "/home"))
    assert "invalid_client" in reply and "not the secret" not in reply
    assert not token_at(sites["broken"], "/home")
