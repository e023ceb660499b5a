"""The server as an OAuth resource server: which tokens it takes, and what keeps callers apart."""

import json
import time
from contextlib import suppress

import jwt
import pytest
from mcp.shared.exceptions import MCPError

from tests.support.agent import Refused
from tests.support.http_server import UPLOAD_FORM, download, eventually, listening, read_resource, reported, result_of
from tests.support.oauth_issuer import new_key
from tests.support.site import Site

pytestmark = pytest.mark.needs("new-node")

_PIN = "ada-only-7391"


@pytest.fixture(scope="module")
def bank():
    with Site() as bank:
        yield bank


@pytest.fixture(scope="module")
def server(home, issuer, bank):
    secrets = {"PIN": {"value": _PIN, "origins": [bank.url], "callers": [issuer.caller("ada")]}}
    callers = {issuer.caller("bob"): {"allow_hosts": ["127.0.0.1"]}}
    callers[issuer.caller("ada")] = {"deny_hosts": [f"localhost:{bank.server_port}"]}
    flags = ["--oauth-issuer", issuer.url, "--tools", "+debug", "--approve", "scripts", "--rate-limit", "0"]
    flags += ["--allow-hosts", "127.0.0.1,localhost", "--callers", json.dumps(callers)]
    with listening(home, *flags, TABYARD_SECRETS=json.dumps(secrets)) as server:
        yield server


@pytest.fixture(scope="module")
def tokens(server, issuer):
    return {name: issuer.token(name, server.url) for name in ("ada", "bob")}


@pytest.fixture
def pair(server, tokens, mode):
    """Their default sessions last from test to test, and so do their browsers."""
    with server.agent(mode, tokens["ada"]) as ada, server.agent(mode, tokens["bob"]) as bob:
        yield ada, bob


def tools_for(server, token):
    return {tool["name"] for tool in result_of(server.post("tools/list", token=token))["tools"]}


def test_the_401_leads_a_client_to_the_issuer(server, issuer):
    refusal, metadata = server.post("tools/list"), f"{server.origin}/.well-known/oauth-protected-resource/mcp"
    assert refusal.status_code == 401
    assert f'resource_metadata="{metadata}"' in refusal.headers["WWW-Authenticate"]
    assert server.request("GET", metadata).json() == {
        "resource": server.url,
        "authorization_servers": [issuer.url],
        "scopes_supported": ["tabyard:core", "tabyard:debug"],
    }
    assert not (server.data / "token").exists()


def test_a_real_login_works_and_names_the_caller(server, issuer, tokens, pair, site):
    assert "Hello" in pair[0].open(url := site.page("Hello"))
    assert [record["caller"] for record in server.audited(url=url)] == [issuer.caller("ada")]
    assert "Authorization" not in site.requests[0].headers
    assert tokens["ada"] not in server.log.read_text() + json.dumps(server.audited())


def test_bad_tokens_are_refused_on_every_route(server, issuer):
    claims = issuer.claims(issuer.token("ada", server.url, "tabyard:core tabyard:metrics"))

    def signed(key=issuer.key, algorithm="RS256", kid="first", **changes):
        changed = {name: value for name, value in (claims | changes).items() if value is not None}
        return jwt.encode(changed, key, algorithm, {"kid": kid})

    def statuses(token):
        answers = [server.post("tools/list", token=token), server.request("GET", "/metrics", token)]
        return [answer.status_code for answer in [*answers, server.request("PUT", "/files/a.txt", token)]]

    assert statuses(signed()) == statuses(signed(aud=["https://other.example", server.url])) == [200, 200, 201]
    brief, foreign = issuer.token("ada", server.url, client="brief"), new_key()
    eventually(lambda: time.time() > issuer.claims(brief)["exp"], "the token to expire")
    bad = {
        "expired": brief,
        "for another audience": issuer.token("ada", "https://other.example/mcp"),
        "from another issuer": signed(iss=issuer.url + "/other"),
        "unsigned": signed(None, "none"),
        "without its signature": signed().rpartition(".")[0] + ".",
        "with a foreign key": signed(foreign),
        "with an unknown key": signed(foreign, kid="second"),
        "with a shared secret": signed("s" * 32, "HS256"),
        "not yet valid": signed(nbf=claims["exp"]),
        "without an expiry": signed(exp=None),
        "without a subject": signed(sub=None),
        "with an empty subject": signed(sub=""),
        "opaque": "not-a-jwt",
    }
    assert {kind: found for kind, token in bad.items() if (found := statuses(token)) != [401] * 3} == {}


def test_scopes_choose_tools_files_and_metrics(server, issuer, mode):
    core, debug, metrics = (issuer.token("cy", server.url, f"tabyard:{name}") for name in ("core", "debug", "metrics"))
    assert tools_for(server, debug) == {"check_page", "emulate", "mock", "get_html", "evaluate", "page_log"}
    assert "open_page" in tools_for(server, core) and not tools_for(server, core) & tools_for(server, debug)
    assert tools_for(server, metrics) == set()
    scoped = (core, debug, metrics)
    assert [server.request("PUT", "/files/a.txt", token).status_code for token in scoped] == [201, 403, 403]
    assert [server.request("GET", "/metrics", token).status_code for token in scoped] == [403, 403, 200]
    for token, tool, needed in ((core, "get_html", "debug"), (metrics, "snapshot", "core")):
        with server.agent(mode, token) as agent:
            assert f"needs the scope tabyard:{needed}" in agent.error(tool)


def test_no_tool_reaches_another_callers_session(pair, site, mode):
    (ada, bob), name = pair, f"private-{mode}"
    page = "<input aria-label=Note><button onclick=report(1)>Go</button>Diary<script>console.log('Diary')</script>"
    ada.open(site.page(page), session=name)
    arguments = {
        "click": {"selector": "Go"},
        "type_text": {"selector": "Note", "text": "x"},
        "fill_form": {"fields": {"Note": "x"}},
        "interact": {"action": "reload"},
        "wait_for": {"selector": "Go"},
        "evaluate": {"code": "report(1)"},
        "run": {"code": "click('Go')"},
    }
    tools = {tool.name for tool in bob.portal.call(bob.client.list_tools).tools} - {"open_page"}
    for tool in tools:
        said = bob.raw(tool, session=name, **arguments.get(tool, {})).model_dump_json()
        assert "Diary" not in said and site.url not in said, tool
        assert "no_page" in said or tool in ("close_page", "session_state", "emulate", "mock"), said
    assert name not in bob.error("snapshot", session="unknown")
    assert bob.error("snapshot", session=name, caller="ada").startswith("invalid_argument")
    assert "Diary" in ada.snapshot(session=name)
    assert site.reports == []
    ada.close_page(all=True, session=name)


def test_cookies_and_saved_logins_are_the_callers_own(pair, site, mode):
    (ada, bob), name = pair, f"shop-{mode}"
    ada.open(site.page("In", headers={"Set-Cookie": f"{mode}=ada"}))
    ada.session_state(operation="save", name=name)
    bob.open(site.page("Who?", "/bob", headers={"Set-Cookie": f"{mode}=bob"}))
    assert bob.error("session_state", operation="load", name=name).startswith("not_found")
    assert name not in bob.error("session_state", operation="load", name="unknown") + bob.session_state()
    assert "ada" not in site.hits("/bob")[0].headers.get("Cookie", "")
    bob.session_state(operation="save", name=name)
    ada.session_state(operation="clear")
    ada.session_state(operation="load", name=name)
    ada.open(site.page("Who?", "/ada"))
    assert f"{mode}=ada" in site.hits("/ada")[0].headers["Cookie"]


def test_uploads_are_the_callers_own(server, tokens, pair, site, mode):
    (ada, bob), name = pair, f"contract-{mode}.txt"
    server.request("PUT", f"/files/{name}", tokens["ada"], content=b"Ada's").raise_for_status()
    (path,) = server.data.rglob(name)
    bob.open(site.page(UPLOAD_FORM))
    for guess in (name, f"../{path.parent.name}/{name}", str(path)):
        assert bob.raw("fill_form", fields={"File": guess}).is_error
        assert bob.raw("interact", action="upload", selector="File", value=guess).is_error
    assert bob.raw("open_page", url=path.as_uri()).is_error
    assert server.request("DELETE", f"/files/{name}", tokens["bob"]).status_code == 404
    server.request("PUT", f"/files/{name}", tokens["bob"], content=b"Bob's").raise_for_status()
    ada.open(site.page(UPLOAD_FORM))
    ada.fill({"File": name})
    assert reported(site) == [f"{name}: Ada's"]


def test_downloads_are_the_callers_own(server, tokens, pair, site, mode):
    (ada, bob), name = pair, f"payslip-{mode}.txt"
    link = download(ada, site, name, b"Ada's")
    (path,) = server.data.rglob(name)
    assert bob.portal.call(bob.client.list_resources).resources == []
    for guess in (name, f"..%2F{path.parent.name}%2F{name}", str(path).replace("/", "%2F")):
        with pytest.raises(MCPError, match="not_found"):
            read_resource(bob, f"tabyard://downloads/{guess}")
        for method in ("GET", "DELETE"):
            assert server.request(method, f"/files/{guess}", tokens["bob"]).status_code == 404
    assert read_resource(ada, link.uri).blob
    assert server.request("GET", f"/files/{name}", tokens["ada"]).content == b"Ada's"


def test_nothing_reads_the_audit_log(server, tokens, pair, site):
    bob, log = pair[1], server.data / "audit" / "audit.jsonl"
    bob.open(site.page(UPLOAD_FORM))
    assert log.exists()
    assert bob.raw("fill_form", fields={"File": str(log)}).is_error
    assert bob.raw("open_page", url=log.as_uri()).is_error
    for uri in (log.as_uri(), "tabyard://downloads/../../audit/audit.jsonl"):
        with pytest.raises(MCPError, match="not_found"):
            read_resource(bob, uri)
    assert server.request("GET", "/files/..%2F..%2Faudit%2Faudit.jsonl", tokens["bob"]).status_code == 404


def test_a_secret_is_typed_only_for_its_callers(pair, bank):
    (ada, bob), page = pair, bank.page("<form method=post action=/pin><input name=pin aria-label=Pin></form>")
    bank.page("Thanks", "/pin")
    bank.requests.clear()
    bob.open(page, session="bank")
    with suppress(Refused):
        bob.type("Pin", "%PIN%", submit=True, session="bank")
    assert not [request for request in bank.hits("/pin") if _PIN.encode() in request.body]
    ada.open(page, session="bank")
    ada.type("Pin", "%PIN%", submit=True, session="bank")
    assert eventually(lambda: [hit for hit in bank.hits("/pin") if hit.body == f"pin={_PIN}".encode()], "the form")


def test_each_caller_has_its_own_host_lists(pair, site, bank):
    (ada, bob), page = pair, site.page("Hello", "/named", other_site=True)
    assert "not on the allow list" in bob.error("open_page", url=page)
    assert site.requests == []
    assert "Hello" in ada.open(page)
    assert "deny list" in ada.error("open_page", url=bank.other_url)


def test_an_mcp_session_is_the_callers_own(server, issuer, tokens):
    session = server.initialize(tokens["ada"])
    assert server.post("tools/list", token=tokens["bob"], session=session).status_code in (403, 404)
    for method in ("GET", "DELETE"):
        headers = {"Mcp-Session-Id": session, "Accept": "text/event-stream"}
        assert server.request(method, "/mcp", tokens["bob"], headers).status_code in (403, 404)
    # A renewed token keeps the session, with the scopes that it has now.
    renewed = issuer.token("ada", server.url, "tabyard:debug")
    assert len(result_of(server.post("tools/list", token=renewed, session=session))["tools"]) == 6


def test_an_open_question_is_the_callers_own_and_is_answered_once(server, tokens, site):
    def call(caller, **params):
        return result_of(server.post("tools/call", params, tokens[caller]))

    call("ada", name="open_page", arguments={"url": site.page("Hello")})
    script = {"name": "evaluate", "arguments": {"code": "report('ran').then(() => 'done')"}}
    question = call("ada", **script)
    yes = {"requestState": question["requestState"]}
    yes["inputResponses"] = {key: {"action": "accept", "content": {"allow": True}} for key in question["inputRequests"]}
    assert call("bob", **script, **yes)["isError"]
    assert site.reports == []
    assert "done" in call("ada", **script, **yes)["content"][0]["text"]
    assert call("ada", **script, **yes)["isError"]
    assert site.reports == ["ran"]
