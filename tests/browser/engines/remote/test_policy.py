"""The network rules on a remote browser, as far as CDP holds them."""

from types import SimpleNamespace

import pytest

from tests.browser.network.test_request_channels import CHANNELS, chain, page_aimed_at, url_of
from tests.support.network import Watched, audit_of
from tests.support.probes import eventually
from tests.support.relay import Relay
from tests.support.watched_server import watched

# The manual names these.
UNSEEN = {"websocket"}


@pytest.fixture(scope="module")
def yard(browser, tmp_path_factory):
    with Relay(browser.url, 0) as relay, Watched() as denied:
        flags = ["--cdp-url", relay.http_url, "--remote-policy", "best-effort", "--privacy-locked"]
        flags += ["--deny-hosts", f"*.to.localhost:{denied.server_port}", "--allow-hosts", "*.localhost,localhost"]
        with watched(tmp_path_factory.mktemp("rules"), *flags) as agent:
            yield SimpleNamespace(agent=agent, denied=denied)


@pytest.fixture
def ruled(yard):
    yield yard.agent
    yard.agent.close_page(all=True)
    yard.denied.requests.clear()


def channels_at(target):
    return {request.headers["Host"].partition(".")[0] for request in target.requests}


def test_each_channel_reaches_an_allowed_server(ruled):
    with Watched() as source, Watched() as target:
        ruled.open(page_aimed_at(target, source))
        assert eventually(lambda: channels_at(target) == CHANNELS.keys()), CHANNELS.keys() - channels_at(target)


def test_only_a_websocket_reaches_a_denied_server(ruled, yard):
    earlier = len(ruled.log.events("call"))

    def undecided():
        ruled.raw("snapshot")
        blocked = {place.partition(".")[0] for record in audit_of(ruled.data)[earlier:] for place in record["blocked"]}
        return CHANNELS.keys() - blocked - channels_at(yard.denied)

    with Watched() as source:
        ruled.raw("open_page", url=page_aimed_at(yard.denied, source))
        assert eventually(lambda: not undecided()), undecided()
    assert channels_at(yard.denied) == UNSEEN


def test_a_refused_page_is_an_error_that_names_the_rule(ruled, yard, site):
    with Watched() as source:
        error = ruled.error("open_page", url=chain(source, url := url_of(yard.denied, "page.to")))
    assert error.startswith(f"blocked: {url} was not opened: its host is on the deny list")
    assert "is not on the allow list" in ruled.error("open_page", url=site.page("<p>Unlisted</p>"))
    assert yard.denied.requests == site.requests == []


def test_trackers_are_dropped_unless_privacy_mode_is_off(agent, site):
    tracker = f"http://ad.doubleclick.net:{site.server_port}/pixel"
    page = site.page(f"<p>News</p><script>fetch('{tracker}', {{mode: 'no-cors'}}).finally(() => report(1))</script>")
    view = agent.open(page)
    assert site.reported()
    assert not site.hits("/pixel")
    assert "tracker" in view + agent.snapshot()
    agent.open(page, privacy_mode=False)
    assert len(site.reported(2)) == 2
    assert site.hits("/pixel")


def test_a_named_page_cannot_reach_the_browsers_loopback_by_address(agent, site):
    site.page(f"<script>fetch('{site.url}/inside').finally(() => report(1))</script>", "/outside")
    agent.open(f"http://shop.test:{site.server_port}/outside")
    assert site.reported()
    assert not site.hits("/inside")


def test_pages_cannot_reach_the_endpoint(agent, relay):
    assert agent.error("open_page", url=f"{relay.http_url}/json/list").startswith("blocked: ")
    assert all(request.is_websocket for request in relay.requests)


def test_the_site_tools_work_beside_a_remote_browser(agent, site, relay):
    site.file("/llms.txt", b"# The guide", "text/plain")
    agent.open(site.page("<p>Home</p>", other_site=True))
    assert "The guide" in agent.site_info()
    page = site.page("<p id=made></p><script>$('made').textContent = 'Made by a script'</script>")
    assert "Made by a script" in agent.read_pages(urls=[page])
    assert page in [command["params"].get("url") for command in relay.commands]
