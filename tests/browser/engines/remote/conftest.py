"""A remote Chromium behind a slow relay, and a server that uses it."""

import pytest

from tests.support.relay import Relay
from tests.support.remote_browser import far_browser
from tests.support.watched_server import watched


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    with far_browser(tmp_path_factory.mktemp("far")) as browser:
        yield browser


@pytest.fixture(scope="package")
def relay(browser):
    with Relay(browser.url) as relay:
        yield relay


@pytest.fixture(scope="package")
def shared_server(tmp_path_factory, relay):
    flags = ["--cdp-url", relay.url, "--tools", "+site", "--max-download", "4", "--max-upload", "4"]
    with watched(tmp_path_factory.mktemp("home"), *flags) as agent:
        yield agent
        assert agent.log.errors() == []
