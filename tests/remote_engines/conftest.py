import pytest

from tests.remote_engines.far_browser import far_browser
from tests.support.agent import serving
from tests.support.relay import Relay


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
    limits = ["--max-download", "4", "--max-upload", "4"]
    with serving(tmp_path_factory.mktemp("home"), "--cdp-url", relay.url, *limits) as agent:
        yield agent
