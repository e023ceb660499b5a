"""Sessions, files and oversized requests, on a server with one token."""

import base64
import http.client
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from urllib.parse import quote

import pytest
from mcp.shared.exceptions import MCPError

from tests.support.agent import Refused
from tests.support.http_server import (
    MODES,
    PATIENCE_S,
    UPLOAD_FORM,
    HeldPage,
    download,
    eventually,
    links_in,
    listening,
    message,
    read_resource,
    reported,
)

_MIB = 1024 * 1024
_FLAGS = ["--allow-hosts", "127.0.0.1", "--rate-limit", "0"]


@pytest.fixture(scope="module")
def server(home):
    with listening(home, *_FLAGS, "--max-sessions", "1", "--max-upload", "2", TABYARD_TOKEN="chosen-token") as server:
        yield server


@pytest.fixture
def agent(server, mode):
    with server.agent(mode) as agent:
        yield agent
        with suppress(Refused):
            agent.close_page(all=True)


def begin(server, method, path, headers, body=b""):
    """Sends a request as far as `body` goes, whatever its headers promise."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE_S)
    connection.putrequest(method, path)
    for name, value in (server.bearer() | {"Content-Type": "application/json"} | headers).items():
        connection.putheader(name, value)
    connection.endheaders(body)
    return closing(connection)


def test_a_chosen_token_is_used_and_not_written_down(server):
    assert server.post("tools/list", token="chosen-token").status_code == 200
    assert not (server.data / "token").exists()


def test_a_named_host_opens_but_no_other_and_never_the_server_itself(server, agent, site):
    assert "Hello" in agent.open(site.page("Hello"))
    assert "Authorization" not in site.requests[0].headers
    assert "not on the allow list" in agent.error("open_page", url=site.page("Hello", other_site=True))
    assert "own ports" in agent.error("open_page", url=f"{server.origin}/healthz")


def test_a_session_survives_a_reconnect_on_the_other_revision(server, agent, site, mode):
    with server.agent(next(other for other in MODES if other != mode)) as earlier:
        earlier.open(site.page("<input aria-label=Note>"))
        earlier.type("Note", "still here")
    assert "still here" in agent.snapshot()


def test_a_client_that_vanishes_in_a_call_strands_no_slot(server, agent, site, mode):
    page, name = HeldPage(site, "/held"), f"left-{mode}"
    call = {"name": "open_page", "arguments": {"url": page.url, "session": name}}
    headers, body = message("tools/call", call, server.initialize() if mode == "legacy" else None)
    body = json.dumps(body).encode()
    with begin(server, "POST", "/mcp", headers | {"Content-Length": len(body)}, body):
        assert page.asked.wait(PATIENCE_S)
    # Only on the new revision does hanging up cancel the call.
    if mode == "legacy":
        page.released.set()
    (record,) = eventually(lambda: server.audited(session=name), "the call to end")
    page.released.set()
    assert record["outcome"] == {"auto": "cancelled", "legacy": "ok"}[mode]
    with suppress(Refused):
        agent.close_page(all=True, session=name)
    assert "Next" in agent.open(site.page("Next"))
    assert server.metric("sessions") == 1


@pytest.mark.parametrize(("method", "path", "most"), [("POST", "/mcp", _MIB), ("PUT", "/files/big.bin", 2 * _MIB)])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_an_oversized_request_is_refused_before_its_end(server, method, path, most, is_chunked, mode):
    headers, _ = message("tools/list", session="" if mode == "legacy" else None)
    headers |= {"Transfer-Encoding": "chunked"} if is_chunked else {"Content-Length": most + 1}
    body = b"%x\r\n%s\r\n" % (most + 1, b" " * (most + 1)) if is_chunked else b""
    with begin(server, method, path, headers, body) as connection:
        assert connection.getresponse().status == 413
    assert not (server.data / "uploads" / "big.bin").exists()


def test_an_upload_that_breaks_off_leaves_the_earlier_file(server):
    uploads = server.data / "uploads"
    assert server.request("PUT", "/files/kept.txt", content=b"x" * 2 * _MIB).json()["bytes"] == 2 * _MIB
    before = set(uploads.iterdir())
    with begin(server, "PUT", "/files/kept.txt", {"Content-Length": 100}, b"half"):
        eventually(lambda: set(uploads.iterdir()) != before, "the upload to begin")
    eventually(lambda: set(uploads.iterdir()) == before, "the draft to go")
    assert (uploads / "kept.txt").stat().st_size == 2 * _MIB


def test_a_form_is_not_taken_for_the_file(server):
    answer = server.request("POST", "/files/form.txt", files={"file": b"hello"})
    assert answer.status_code == 400
    assert "curl" in answer.json()["error"]["message"]


@pytest.mark.parametrize("name", ["Résumé 2031 (1).txt", "報告.csv", "100% a+b&c#d.txt", "%2e%2e", "no-ending"])
def test_a_name_from_real_life_can_be_sent_and_deleted(server, name):
    path = f"/files/{quote(name)}"
    assert server.request("PUT", path, content=b"").json() == {"name": name, "bytes": 0}
    assert (server.data / "uploads" / name).is_file()
    assert [server.request("DELETE", path).status_code for _ in range(2)] == [204, 404]


@pytest.mark.parametrize(
    "name", ["..%2Faudit%2Faudit.jsonl", "%2E%2E", "..%5Cx", "a%00b", "a%0Ab", "a%0A", "nul.txt", "%20", "x" * 300]
)
def test_a_name_that_is_not_plain_is_refused(server, name):
    before = set(server.data.rglob("*"))
    assert server.request("PUT", f"/files/{name}", content=b"x").status_code in (400, 404)
    assert [server.request(method, f"/files/{name}").status_code for method in ("GET", "DELETE")] == [404, 404]
    assert set(server.data.rglob("*")) == before


def test_an_upload_reaches_a_page(server, agent, site, mode):
    server.request("PUT", "/files/Résumé 1.txt", content=mode.encode()).raise_for_status()
    agent.open(site.page(UPLOAD_FORM))
    agent.fill({"File": "Résumé 1.txt"})
    assert reported(site) == [f"Résumé 1.txt: {mode}"]
    for path in ("missing.txt", "../audit/audit.jsonl"):
        refusal = agent.error("fill_form", fields={"File": path})
        assert "PUT /files/NAME" in refusal
        assert str(server.data) not in refusal


def test_a_download_comes_as_a_link_that_can_be_read_fetched_and_deleted(server, agent, site):
    name, body = "Q3 100% é#1.html", b"<script>\xff\x00</script>"
    link = download(agent, site, name, body)
    assert link.name == name
    assert base64.b64decode(read_resource(agent, link.uri).blob) == body
    assert link.uri in [resource.uri for resource in agent.portal.call(agent.client.list_resources).resources]
    fetched = server.request("GET", f"/files/{quote(name)}")
    assert fetched.content == body
    assert fetched.headers["Content-Type"] == "application/octet-stream"
    assert fetched.headers["Content-Disposition"].startswith("attachment")
    assert server.request("DELETE", f"/files/{quote(name)}").status_code == 204
    with pytest.raises(MCPError, match="not_found"):
        read_resource(agent, link.uri)


def test_a_printed_page_comes_as_a_link(server, agent, site):
    agent.open(site.page("Hello"))
    result = agent.raw("screenshot", format="pdf")
    (link,) = links_in(result)
    assert base64.b64decode(read_resource(agent, link.uri).blob).startswith(b"%PDF")
    assert str(server.data) not in result.model_dump_json()


def test_a_file_too_large_for_a_resource_is_fetched_by_its_route(server, agent):
    agent.downloads.mkdir(exist_ok=True)
    with (agent.downloads / "film.bin").open("wb") as file:
        file.truncate(33 * _MIB)
    with pytest.raises(MCPError, match=r"GET /files/film\.bin"):
        read_resource(agent, "tabyard://downloads/film.bin")
    assert server.request("GET", "/files/film.bin", headers={"Range": "bytes=-4"}).content == bytes(4)


@pytest.mark.long
def test_sigterm_refuses_new_calls_and_answers_the_running_ones(tmp_path, site):
    pages = {mode: HeldPage(site, f"/{mode}") for mode in MODES}
    with (
        listening(tmp_path, *_FLAGS, "--drain", PATIENCE_S, "--timeout", PATIENCE_S) as server,
        server.agent("auto") as new,
        server.agent("legacy") as old,
        ThreadPoolExecutor() as threads,
    ):
        agents = {"auto": new, "legacy": old}
        # Or the client would ask for the list after the reply, when the server has gone.
        for agent in agents.values():
            agent.portal.call(agent.client.list_tools)
        calls = [threads.submit(agents[mode].open, pages[mode].url, session=mode) for mode in MODES]
        assert all(page.asked.wait(PATIENCE_S) for page in pages.values())
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: server.request("GET", "/readyz").status_code == 503, "the drain")
        assert server.request("GET", "/healthz").status_code == 200
        for agent in agents.values():
            assert agent.error("open_page", url=site.page("Late")).startswith("shutting_down")
        for page in pages.values():
            page.released.set()
        assert all("At last" in call.result(PATIENCE_S) for call in calls)
        assert server.process.wait(PATIENCE_S) == 0
