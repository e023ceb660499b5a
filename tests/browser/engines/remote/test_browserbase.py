"""A session on a stand-in for Browserbase."""

from tests.browser.engines.remote.providers import Browserbase
from tests.support.watched_server import watched


def test_it_is_told_to_check_certificates_and_to_keep_nothing(browser, tmp_path, site):
    with Browserbase(browser) as provider:
        with watched(tmp_path, "--cdp-url", "browserbase", **provider.environment) as agent:
            assert "Welcome" in agent.open(site.page("<p>Welcome</p>"))
        wanted = {"ignoreCertificateErrors": False, "recordSession": False, "logSession": False}
        assert provider.browser_settings == wanted
