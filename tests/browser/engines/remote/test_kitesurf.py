"""A browser that answers what it lacks with empty successes."""

import pytest

from tests.browser.engines.remote.providers import HostedKitesurf, KitesurfWorker, assert_no_keys
from tests.support.probes import attachment, eventually
from tests.support.watched_server import watched

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def shared_server(browser, tmp_path_factory):
    with KitesurfWorker(browser) as worker, watched(tmp_path_factory.mktemp("home"), **worker.environment) as agent:
        yield agent


@pytest.mark.parametrize("kind", [KitesurfWorker, HostedKitesurf])
def test_it_reads_and_acts_and_drops_trackers(browser, tmp_path, site, kind):
    flags = ["--cdp-url", "cloudflare-kitesurf"] if kind is HostedKitesurf else []
    tracker = f"http://ad.doubleclick.net:{site.server_port}/pixel"
    page = site.page(f"""<input id=who aria-label=Name><button
        onclick="fetch('{tracker}').finally(() => report($('who').value))">Greet</button>""")
    with kind(browser) as service, watched(tmp_path, *flags, "--log-level", "debug", **service.environment) as agent:
        agent.open(page)
        agent.fill({"Name": "Ada"}, "Greet")
        assert site.reported() == ["Ada"]
        assert not site.hits("/pixel")
        # Between calls, the watchdog asks for figures and gets none.
        assert eventually(lambda: [c["method"] for c in service.commands].count("Performance.getMetrics") > 1)
        agent.close_page()
        assert eventually(lambda: not service.connections)
        assert len(service.requests) == 1
    assert agent.log.events("trackers may get through on this browser")
    assert agent.log.errors() == []
    assert_no_keys(agent.log.text, service)


def test_what_it_lacks_is_refused_by_name(agent, site):
    file = attachment(site, "/export", "export.csv", b"1,2")
    page = site.page(f"<a href={file}>Export</a> <a href=/export download>Save</a> <a href=/next>Next</a>")
    site.page("<p>Arrived</p>", "/next")
    assert "cannot pass for a phone" in agent.error("open_page", url=page, viewport="mobile")
    agent.open(page)
    errors = [agent.error("click", selector=link) for link in ("Export", "Save")]
    for error in (*errors, agent.error("open_page", url=file)):
        assert error.startswith("unsupported: the remote engine cannot download files.")
    assert "Arrived" in agent.click("Next")


def test_a_form_is_sent_though_a_field_follows_it(agent, site):
    site.page("<p>Sent</p>", "/got")
    page = site.page("<form method=post action=/got><input name=a value=1><button>Go</button></form><input name=q>")
    agent.open(page)
    agent.click("Go")
    assert [hit.body for hit in site.hits("/got")] == [b"a=1"]


@pytest.mark.smoke
def test_it_is_turned_down_where_rules_must_be_checked(browser, tmp_path, site):
    flags = ["--deny-hosts", "localhost", "--remote-policy", "best-effort"]
    with KitesurfWorker(browser) as worker, watched(tmp_path, *flags, **worker.environment) as agent:
        error = agent.error("open_page", url=site.page("<p>Home</p>"))
        assert "the network policy would not hold at all" in error
        assert site.requests == []
        assert eventually(lambda: not worker.connections)
