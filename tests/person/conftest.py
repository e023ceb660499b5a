import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def browser():
    """The person's, in which they open the console or their own app."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which(find_browser(Settings())))


@pytest.fixture
def window(browser):
    with browser.new_context(viewport={"width": 1400, "height": 900}) as window:
        yield window
