"""The official MCP conformance suite.

Its other scenarios need prompts, completion, logging, subscriptions or `x-mcp-header`, which Tabyard does not offer, or
tools and resources made for the suite. A few pass without those, and so prove nothing.
"""

import functools
import json
import subprocess

import pytest

from tests.support.http_server import NEW, NODE, OLD, ROOT, listening

pytestmark = [pytest.mark.long, pytest.mark.needs("new-node")]

_BOTH = ["tools-list", "resources-list", "dns-rebinding-protection", "server-sse-multiple-streams"]
_SCENARIOS = {
    OLD: [*_BOTH, "server-initialize", "server-session-lifecycle", "ping"],
    NEW: [*_BOTH, "server-stateless", "caching", "http-header-validation", "sep-2164-resource-not-found"],
}
_NOT_APPLICABLE = {
    # They call the suite's own tool, test_missing_capability.
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    # There are no prompts, and the lists do not announce changes.
    "sep-2549-prompts-list-caching-hints",
    "sep-2575-server-sends-subscription-ack",
    "sep-2575-server-tags-subscription-id",
    "sep-2575-server-honors-notification-filter",
    "sep-2575-server-sends-prompts-list-changed-on-subscription",
    "sep-2575-server-sends-tools-list-changed-on-subscription",
}


@pytest.fixture(scope="module")
def server(home):
    # Some checks need a resource to read.
    (downloads := home / "data" / "downloads").mkdir(parents=True)
    (downloads / "report.txt").write_text("hello")
    # The suite cannot send a token.
    with listening(home, "--no-auth", "--no-warm") as server:
        yield server


@pytest.fixture(scope="module")
def results(server):
    """One run for each revision, since the suite takes longer to start than to run."""

    @functools.cache
    def run(revision):
        folder = server.home / revision
        suite = [NODE, ROOT / "node_modules" / ".bin" / "conformance", "server", "--suite", "all"]
        command = [*suite, "--url", server.url, "--spec-version", revision, "--output-dir", folder]
        done = subprocess.run(command, capture_output=True, text=True, timeout=200)
        assert "SUMMARY" in done.stdout, done.stdout[-2000:] + done.stderr
        return folder

    return run


@pytest.mark.parametrize(("revision", "scenario"), [(key, name) for key, names in _SCENARIOS.items() for name in names])
def test_scenario(results, revision, scenario):
    (report,) = results(revision).glob(f"server-{scenario}-2*/checks.json")
    checks = [check for check in json.loads(report.read_text()) if check["id"] not in _NOT_APPLICABLE]
    assert [check for check in checks if check["status"] not in ("SUCCESS", "INFO")] == []
    assert any(check["status"] == "SUCCESS" for check in checks)


@pytest.mark.smoke
def test_each_kind_of_client_gets_its_revision(server, mode):
    with server.agent(mode) as agent:
        assert agent.client.protocol_version == {"auto": NEW, "legacy": OLD}[mode]


@pytest.mark.smoke
def test_without_authentication_every_route_answers(server):
    assert server.request("PUT", "/files/a.txt", content=b"a").status_code == 201
    assert server.request("GET", "/files/report.txt").text == "hello"
    assert server.metric("sessions") == 0
    assert not (server.data / "token").exists()


@pytest.mark.smoke
def test_without_authentication_a_web_page_still_cannot_send_a_file(server):
    answer = server.request("POST", "/files/b.txt", headers={"Origin": "https://elsewhere.example"}, content=b"b")
    assert answer.status_code == 403
    assert not (server.data / "uploads" / "b.txt").exists()
