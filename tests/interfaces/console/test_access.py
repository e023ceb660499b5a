"""With several callers on one server: whose console and whose tasks are whose."""

import json
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.console import bridged, opened, started, text_of
from tests.support.http_server import listening
from tests.support.oauth_issuer import issuing

pytestmark = pytest.mark.needs("new-node")

EVERYTHING = "tabyard:core tabyard:tasks tabyard:console"


@pytest.fixture(scope="module")
def issuer():
    with issuing() as issuer:
        yield issuer


@pytest.fixture(scope="module")
def server(home, issuer):
    flags = ["--oauth-issuer", issuer.url, "--tools", "+tasks", "--allow-hosts", "127.0.0.1", "--rate-limit", "0"]
    with listening(home, *flags) as server:
        yield server


@pytest.fixture(scope="module")
def tokens(server, issuer):
    return {name: issuer.token(name, server.url, EVERYTHING) for name in ("ada", "bob")}


def link_for(server, token):
    return server.request("POST", "/console/links", token).raise_for_status().json()["link"]


def pass_for(server, token):
    headers = {"Tabyard-Link": link_for(server, token).partition("#link=")[2]}
    return server.request("POST", "/console/sign-in", "", headers).raise_for_status().text


@contextmanager
def greeted(server, path, hello, origin=None):
    with connect(f"ws://127.0.0.1:{server.port}{path}", origin=origin or server.origin, proxy=None) as socket:
        socket.send(json.dumps(hello))
        yield socket


def refusal(*where, **how):
    """Nothing may come before it."""
    with greeted(*where, **how) as socket, pytest.raises(ConnectionClosed) as closed:
        socket.recv(30)
    return closed.value.rcvd.reason


def test_a_link_or_a_tag_needs_a_token_with_the_consoles_scope(server, issuer, tokens):
    agents = issuer.token("ada", server.url, "tabyard:core tabyard:tasks")
    for path in ("/console/links", "/bridge/tags?origin=https://app.example.com"):
        statuses = [server.request("POST", path, token).status_code for token in ("", agents, tokens["ada"])]
        assert statuses == [401, 403, 200]
    for query in ("", "?origin=app", "?origin=https://app.example.com&hours=0"):
        assert server.request("POST", f"/bridge/tags{query}", tokens["ada"]).status_code == 400


def test_only_its_own_caller_on_the_consoles_origin_sees_a_session(server, tokens, site, window):
    passes = {name: pass_for(server, token) for name, token in tokens.items()}
    with server.agent(token=tokens["ada"]) as ada:
        ada.open(site.page("<title>Private</title>"))
        own, other = (opened(window, link_for(server, tokens[name])) for name in ("ada", "bob"))
        expect(own.locator("#screen")).to_be_visible()
        expect(other.locator("#pool")).to_contain_text("1 of 8")
        expect(other.locator("#sessions")).to_be_empty()
        session = own.locator("#sessions a").get_attribute("href").removeprefix("#session=")
        tag = server.request("POST", f"/bridge/tags?origin={server.origin}", tokens["ada"]).json()["tag"]
        link = link_for(server, tokens["ada"]).partition("#link=")[2]
        for _ in ("while it runs", "once it has ended"):
            hello = {"session": session, "pass": passes["ada"]}
            assert "no trace" in refusal(server, "/console/session", hello | {"pass": passes["bob"]})
            assert "own page" in refusal(server, "/console/session", hello, origin=site.url)
            assert "own page" in refusal(server, "/console/overview", hello, origin="null")
            for wrong in ("", "é", tokens["ada"], link, tag.split('"')[3]):
                assert "not signed in" in refusal(server, "/console/session", hello | {"pass": wrong})
            assert "malformed" in refusal(server, "/console/session", [])
            statuses = [
                server.request("GET", f"/console/traces/{session}", "", {"Tabyard-Pass": given}).status_code
                for given in (passes["ada"], passes["bob"], "")
            ]
            assert statuses == [200, 404, 403]
            ada.close_page(all=True)


def test_another_callers_page_can_neither_claim_a_task_nor_answer_it(server, tokens, site, window):
    tags = {
        name: server.request("POST", f"/bridge/tags?origin={site.url}", token).json()["tag"]
        for name, token in tokens.items()
    }
    hellos = {
        name: {"pass": tag.split('"')[3], "page": "p", "known": [], "visible": True} for name, tag in tags.items()
    }
    with (
        server.agent(token=tokens["ada"]) as ada,
        greeted(server, "/bridge", hellos["ada"], site.url) as onlooker,
        greeted(server, "/bridge", hellos["bob"], site.url) as bob,
    ):
        assert json.loads(onlooker.recv(30)) == json.loads(bob.recv(30)) == {"type": "welcome"}
        running = started(ada, "browser_task", code="(payload) => payload", payload="hers")
        task = json.loads(onlooker.recv(30))["id"]
        bob.send(json.dumps({"type": "claim", "id": task}))
        bob.send(json.dumps({"type": "report", "id": task, "report": {"state": "done", "text": '"his"'}}))
        bridged(window, site.page(tags["ada"]))
        assert '"hers"' in text_of(running)
        with pytest.raises(TimeoutError):
            bob.recv(0)
    assert server.audited(tool="browser_task")[-1]["arguments"]["code"] == "(payload) => payload"
