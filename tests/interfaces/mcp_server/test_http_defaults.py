"""`tabyard serve --http` as it comes."""

import socket
import stat

import psutil
import pytest

from tests.support.http_server import eventually, listening, result_of, run_tabyard

_GUARDED = [("POST", "/mcp"), ("GET", "/mcp"), ("GET", "/metrics")]
_GUARDED += [(method, "/files/a.txt") for method in ("GET", "PUT", "DELETE")]


@pytest.fixture(scope="module")
def server(home):
    with listening(home) as server:
        yield server


def test_it_listens_on_loopback_only(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_the_first_start_makes_a_token_for_its_owner_only(server):
    path = server.data / "token"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert len(server.token) >= 32
    assert str(path) in server.log.read_text()
    assert server.token not in server.log.read_text()
    assert "open_page" in [tool["name"] for tool in result_of(server.post("tools/list"))["tools"]]


def test_a_later_start_keeps_the_token_and_takes_a_public_name(server, tmp_path):
    token = server.token
    flags = ["--public-url", "https://browser.example", "--allow-origins", "https://console.example"]
    with listening(tmp_path, "--no-warm", "--data-dir", server.data, *flags) as later:
        assert later.url == "https://browser.example/mcp"
        origins = {"https://browser.example": 200, "https://console.example": 200, "https://other.example": 403}
        for origin, status in origins.items():
            answer = later.post("tools/list", token=token, headers={"Host": "browser.example", "Origin": origin})
            assert answer.status_code == status, origin
        assert later.request("GET", "/readyz").status_code == 200


@pytest.mark.parametrize(("method", "path"), _GUARDED)
def test_a_missing_or_wrong_token_is_refused(server, method, path):
    wrong = [b"Bearer", b"Bearer wrong", "Bearer é".encode(), f"Bearer {server.token[:-1]}", f"Basic {server.token}"]
    for headers in [{}, *({"Authorization": value} for value in wrong)]:
        answer = server.request(method, path, "", headers, params={"access_token": server.token})
        assert answer.status_code == 401, headers
        assert answer.headers["WWW-Authenticate"].startswith("Bearer")


@pytest.mark.parametrize("name", ["rebound.example", "localhost.rebound.example", "127.0.0.1.rebound.example"])
def test_another_host_name_is_refused_even_with_the_token(server, name):
    headers = {"Host": f"{name}:{server.port}"}
    assert server.post("tools/list", headers=headers).status_code == 421
    assert server.request("GET", "/metrics", headers=headers).status_code == 421
    assert server.request("PUT", "/files/a.txt", headers=headers).status_code == 421


@pytest.mark.parametrize("origin", ["https://elsewhere.example", "null", "http://127.0.0.1:1", "http://localhost", ""])
def test_another_origin_is_refused_even_with_the_token(server, origin):
    assert server.post("tools/list", headers={"Origin": origin}).status_code == 403


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost", "LOCALHOST", "[::1]"])
def test_its_own_names_and_origin_are_taken(server, name):
    place = f"{name}:{server.port}"
    answer = server.post("tools/list", headers={"Host": place, "Origin": f"http://{place}"})
    assert answer.status_code == 200
    assert not [header for header in answer.headers if header.startswith("access-control")]


def test_probes_need_no_token_and_take_any_host_name(server):
    headers = {"Host": "pod-7.internal"}
    assert server.request("GET", "/healthz", "", headers).status_code == 200
    assert eventually(lambda: server.request("GET", "/readyz", "", headers).is_success, "readiness")


def test_without_an_issuer_or_a_key_nothing_is_published(server):
    for name in ("oauth-protected-resource", "http-message-signatures-directory"):
        assert server.request("GET", f"/.well-known/{name}").status_code == 404


def test_loopback_is_refused_unless_named(server, site, mode):
    with server.agent(mode) as agent:
        for url in (site.page("Hello"), site.page("Hello", other_site=True)):
            refusal = agent.error("open_page", url=url)
            assert refusal.startswith("blocked") and "--allow-hosts" in refusal
    assert site.requests == []
    assert 'outcome="blocked",tool="open_page"' in server.request("GET", "/metrics").text


def test_a_flood_of_calls_meets_the_rate_limit_and_is_let_in_again(server):
    def call():
        return result_of(server.post("tools/call", {"name": "snapshot", "arguments": {"session": "none"}}))

    refusal = eventually(lambda: "rate_limited" in (text := call()["content"][0]["text"]) and text, "the limit")
    assert refusal.startswith("rate_limited")
    # The tests after this one need a few calls.
    for _ in range(5):
        eventually(lambda: call()["content"][0]["text"].startswith("no_page"), "a call to be let in")


@pytest.mark.parametrize("flags", [("--host", "0.0.0.0"), ("--public-url", "https://browser.example")])
def test_no_auth_is_refused_off_loopback_before_it_binds(tmp_path, flags):
    # The port is taken, so a server that tried to bind would say so, and could never listen.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = run_tabyard(tmp_path, "serve", "--http", "--no-auth", "--no-warm", "--port", port, *flags)
    assert done.returncode != 0
    assert "--no-auth is only for loopback" in done.stderr
    assert "Traceback" not in done.stderr
