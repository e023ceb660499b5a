"""An ordered list of endpoints."""

import socket
from contextlib import ExitStack
from email.utils import formatdate

import pytest

from tests.browser.engines.remote.providers import KEY, Browserless, Cloudflare, Steel, assert_no_keys
from tests.support.network import audit_of
from tests.support.probes import eventually, redirect
from tests.support.relay import Response
from tests.support.watched_server import watched

pytestmark = pytest.mark.long


@pytest.fixture
def enter():
    with ExitStack() as stack:
        yield stack.enter_context


def full(retry_after):
    return Response(429, {"error": KEY}, {"Retry-After": retry_after})


def test_each_kind_of_failure_passes_to_the_next(enter, browser, tmp_path, site):
    closed = enter(socket.socket())
    closed.bind(("127.0.0.1", 0))
    wrong, moved, paid, busy, good = (
        enter(kind(browser)) for kind in (Steel, Steel, Cloudflare, Browserless, Browserless)
    )
    moved.refusals = [Response(302, headers={"Location": good.entry})]
    paid.takes_connections = False
    busy.refusals = [full("600")]
    entries = [f"ws://127.0.0.1:{closed.getsockname()[1]}", wrong.url, moved.entry, "cloudflare", busy.entry]
    variables = {"TABYARD_CDP_URL": ",".join([*entries, good.entry]), **paid.environment}
    agent = enter(watched(tmp_path, "--log-level", "debug", **variables))
    page = site.page(f"<p>Your key is {KEY}, for {good.entry}</p>")
    replies = [agent.open(page), agent.open(redirect(site, "/next", f"{page}?key={KEY}"), session="second")]
    replies.append(agent.error("click", selector=f"css=#{KEY}["))
    assert "Your key is ••••, for ••••" in replies[0]
    reasons = [record["reason"] for record in agent.log.events("endpoint gave no browser")]
    for reason, words in zip(reasons, ["refused the connection", "401", "302", "502", "429"], strict=True):
        assert words in reason
    # The second session went straight to the one that works.
    assert [len(each.requests) for each in (wrong, moved, busy, good)] == [1, 1, 1, 2]
    assert (len(paid.created), paid.running) == (1, set())
    assert_no_keys(f"{replies}{agent.log.text}{audit_of(agent.data)}", wrong, moved, paid, busy, good)


def test_a_short_retry_after_is_waited_out_and_a_long_one_is_passed_on(enter, browser, tmp_path, site):
    first, second = enter(Steel(browser)), enter(Browserless(browser))
    first.refusals = [full("1")]
    second.refusals = [full(formatdate(4_000_000_000, usegmt=True))]
    agent = enter(watched(tmp_path, "--cdp-url", f"{first.entry},{second.entry}"))
    page = site.page("<p>Home</p>")
    assert "Home" in agent.open(page)
    assert (len(first.requests), len(second.requests)) == (2, 1)
    agent.close_page()
    assert eventually(lambda: not first.connections)

    first.refusals = [full("600")]
    for _ in range(2):
        error = agent.error("open_page", url=page)
        assert error.startswith("browser_unavailable: ")
        assert "Endpoint 1 has no capacity left" in error
        assert "Endpoint 2 has no capacity left" in error
        assert "Retry in " in error
        assert_no_keys(error, first, second)
    assert (len(first.requests), len(second.requests)) == (3, 1)


def test_a_port_that_never_answers_leaves_the_call_time_for_the_next(enter, browser, tmp_path, site):
    mute, good = enter(socket.create_server(("127.0.0.1", 0))), enter(Steel(browser))
    entries = f"http://127.0.0.1:{mute.getsockname()[1]},{good.entry}"
    agent = enter(watched(tmp_path, "--cdp-url", entries, "--timeout", "14"))
    assert "Home" in agent.open(site.page("<p>Home</p>"))
    assert "did not answer in time" in agent.log.awaited("endpoint gave no browser")["reason"]


@pytest.mark.smoke
def test_a_session_moves_to_the_next_endpoint_logged_in(enter, browser, tmp_path, site):
    first, second = enter(Steel(browser)), enter(Browserless(browser))
    agent = enter(watched(tmp_path, "--cdp-url", f"{first.entry},{second.entry}"))
    agent.open(site.page("<p>Account</p>", "/account", headers={"Set-Cookie": "user=ada"}))
    assert second.requests == []
    first.refusals = [Response(503)]
    first.drop()
    assert "Account" in agent.snapshot()
    assert site.hits("/account")[-1].headers["Cookie"] == "user=ada"
    assert (first.connections, second.connections) == (0, 1)
