from tests.policy.test_http_auth import ADA, BOB, app
from tests.support.protected import with_login


def test_a_remote_browser_is_logged_in_and_stays_so_after_a_drop(agent, site, relay):
    url = app(site, "Digest")
    assert "refused" in agent.error("open_page", url=with_login(url, "ada:wr0ng-guess"))
    assert "Hello, ada" in agent.open(with_login(url, ADA))
    assert site.reported() == ["API for ada"]
    relay.drop()
    assert "Hello, ada" in agent.snapshot()
    assert "Hello, bob" in agent.open(with_login(url, BOB))
