"""A paid browser is released however its session, its call or the server ends."""

import pytest

from tests.browser.engines.remote.providers import Browserbase, Cloudflare, assert_no_keys
from tests.support.network import audit_of
from tests.support.probes import eventually
from tests.support.relay import Response
from tests.support.watched_server import BareServer, scratch_folders, watched

pytestmark = pytest.mark.long


@pytest.fixture(scope="module", params=[Cloudflare, Browserbase])
def served(request, browser, tmp_path_factory):
    with request.param(browser) as provider:
        flags = ["--cdp-url", provider.name, "--log-level", "debug"]
        with watched(tmp_path_factory.mktemp("paid"), *flags, **provider.environment) as agent:
            yield provider, agent
        written = agent.log.text + str(audit_of(agent.data))
        assert_no_keys(written, provider)
        assert not any(name in written for name in provider.created)
        assert "was not released" not in written
        assert scratch_folders(agent.home) == []


@pytest.fixture
def provider(served):
    provider, agent = served
    provider.takes_connections = True
    yield provider
    agent.close_page(all=True)
    assert is_idle(provider)


@pytest.fixture
def agent(served):
    return served[1]


@pytest.fixture
def page(site):
    return site.page("<button onclick=\"report('clicked')\">Go</button>")


def is_idle(provider):
    return eventually(lambda: not provider.running and not provider.connections)


def test_each_session_has_a_browser_until_it_is_closed(provider, agent, site, page):
    agent.close_page()
    assert not provider.running
    agent.open(page)
    agent.open(page, session="second")
    first, second = provider.created[-2:]
    assert provider.running == {first, second}
    agent.close_page(session="second")
    assert eventually(lambda: provider.running == {first})
    agent.click("Go")
    assert site.reported() == ["clicked"]


def test_a_browser_that_cannot_be_connected_to_is_released(provider, agent, page):
    provider.takes_connections, before = False, len(provider.created)
    error = agent.error("open_page", url=page)
    assert error.startswith("browser_unavailable: ")
    assert f"Endpoint 1 ({provider.name}) answered HTTP 502" in error
    assert_no_keys(error, provider)
    assert (len(provider.created), provider.running) == (before + 1, set())


def test_a_browser_whose_call_was_cancelled_is_released(provider, agent, page):
    provider.may_answer.clear()
    call = agent.portal.start_task_soon(agent.client.call_tool, "open_page", {"url": page})
    assert eventually(lambda: provider.running)
    call.cancel()
    assert eventually(lambda: audit_of(agent.data)[-1]["outcome"] == "cancelled")
    provider.may_answer.set()
    assert is_idle(provider)


def test_a_browser_whose_line_dropped_is_released_and_replaced(provider, agent, page):
    agent.open(page)
    provider.drop()
    assert is_idle(provider)
    assert "Restored" in agent.snapshot()
    assert provider.running == {provider.created[-1]}


def test_a_release_that_fails_is_tried_again(provider, agent, page):
    agent.open(page)
    provider.release_refusals = [Response(503), Response(429, headers={"Retry-After": "0.1"})]
    agent.close_page()
    assert is_idle(provider)
    assert provider.release_refusals == []


@pytest.mark.parametrize("kind", [Cloudflare, Browserbase])
def test_a_browser_that_has_ended_by_itself_is_released_once(browser, tmp_path, page, kind):
    with kind(browser) as provider, BareServer(tmp_path, "--cdp-url", kind.name, **provider.environment) as server:
        server.greet().call("open_page", url=page)
        server.call("open_page", url=page, session="second")
        provider.running.remove(ended := provider.created[0])
        server.end("SIGTERM" if kind is Cloudflare else "stdin")
        assert server.wait() == 0
        assert provider.running == set()
        assert len([r for r in provider.requests if r.path.endswith(ended) and r.method != "GET"]) == 1
        assert server.log.errors() == []


def test_parking_and_then_sigterm_while_a_browser_is_being_created(browser, tmp_path, page):
    flags = ["--cdp-url", "browserbase", "--session-idle", "0.2", "--drain", "0"]
    with Browserbase(browser) as provider, BareServer(tmp_path, *flags, **provider.environment) as server:
        assert 'button "Go"' in server.greet().call("open_page", url=page)
        assert is_idle(provider)
        assert server.call("snapshot").startswith("Restored after the session was parked")
        assert is_idle(provider)
        provider.may_answer.clear()
        call = server.begin("open_page", url=page)
        assert eventually(lambda: provider.running)
        server.end("SIGTERM")
        assert server.reply(call).startswith("shutting_down: ")
        provider.may_answer.set()
        assert server.wait() == 0
        assert (len(provider.created), provider.running) == (3, set())


def test_sigterm_does_not_interrupt_a_release(browser, tmp_path, page):
    flags = ["--cdp-url", "cloudflare", "--drain", "0"]
    with Cloudflare(browser) as provider, BareServer(tmp_path, *flags, **provider.environment) as server:
        provider.takes_connections = False
        provider.release_refusals = [Response(429, headers={"Retry-After": "1"})]
        server.greet().begin("open_page", url=page)
        assert eventually(lambda: not provider.release_refusals)
        server.end("SIGTERM")
        assert server.wait() == 0
        assert (len(provider.created), provider.running) == (1, set())
