"""HTTP authentication on a remote browser."""

import pytest

from tests.browser.engines.remote.providers import KitesurfWorker
from tests.browser.page.loading.test_http_auth import ADA, BOB, app
from tests.support.protected import with_login
from tests.support.watched_server import watched

pytestmark = pytest.mark.long


def test_a_remote_browser_is_logged_in_and_stays_so_after_a_drop(agent, site, relay):
    url = app(site, "Digest")
    assert "refused" in agent.error("open_page", url=with_login(url, "ada:wr0ng-guess"))
    assert "Hello, ada" in agent.open(with_login(url, ADA))
    assert site.reported() == ["API for ada"]
    relay.drop()
    assert "Hello, ada" in agent.snapshot()
    assert "Hello, bob" in agent.open(with_login(url, BOB))


class WithoutChallenges(KitesurfWorker):
    def command(self, message):
        return {} if message.get("params", {}).get("handleAuthRequests") else super().command(message)


def test_a_browser_that_reports_no_challenge_is_named_as_the_cause(browser, tmp_path, site):
    with WithoutChallenges(browser) as worker, watched(tmp_path, **worker.environment) as agent:
        assert "did not let Tabyard answer" in agent.error("open_page", url=with_login(app(site), ADA))
