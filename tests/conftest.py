"""Fixtures that tests in several folders use, and the order in which tests run."""

import gc
import os
import shutil
import socket
import subprocess
from unittest import mock

import pytest
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright

from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings
from tabyard.interfaces.cli import command_group
from tests.support.agent import NO_DOWNLOAD, serving
from tests.support.generated_js import edited_since_the_build
from tests.support.http_server import MODES
from tests.support.oauth_issuer import issuing
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")
expect.set_options(timeout=30_000)


def pytest_configure(config):
    # Any test would run the old page scripts.
    if edited := edited_since_the_build():
        raise pytest.UsageError(f"Run `make bundle`: {', '.join(edited)} changed after the last build.")
    os.environ.update(NO_DOWNLOAD)
    # xdist would order files by their number of tests, which says little of their time.
    config.option.loadscopereorder = False


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    # Slow files come first, so that no worker is left to end alone.
    items.sort(key=lambda item: item.get_closest_marker("starts_first") is None)
    # What has been collected lives to the end, so no sweep need walk it.
    gc.freeze()


def _without_programs_if_unit(item):
    """Fails a unit test that starts a program, such as a browser, a server or Node."""
    if not item.get_closest_marker("unit"):
        return (yield)
    with mock.patch.object(subprocess.Popen, "_execute_child") as start:
        start.side_effect = OSError("a unit test may start no program")
        try:
            return (yield)
        finally:
            # The code under test may have caught the error.
            if start.called:
                pytest.fail(f"This test is marked `unit`, and tried to start {start.call_args.args[0]}.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    return (yield from _without_programs_if_unit(item))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    return (yield from _without_programs_if_unit(item))


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home"), "--tools", "+debug,intent") as agent:
        yield agent


@pytest.fixture(scope="module")
def same_tab(shared_server):
    """A module that uses this opens all its pages in one tab, since a session costs more than most tests do.

    Not for tests that depend on what a tab keeps: cookies, history, passwords, logs, or where the pointer rests.
    """
    yield
    shared_server.close_page(all=True)


@pytest.fixture
def agent(request, shared_server):
    """The shared server, with an empty downloads folder, and a fresh session unless the module uses `same_tab`."""
    yield shared_server
    if "same_tab" not in request.fixturenames:
        shared_server.close_page(all=True)
    shutil.rmtree(shared_server.downloads, ignore_errors=True)


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def show(agent, site):
    """Opens HTML as a page, and returns its view."""
    return lambda html, **options: agent.open(site.page(html, **options))


@pytest.fixture(scope="session")
def hasty_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("hasty"), "--tools", "+debug", "--timeout", "4", "--site-isolation") as agent:
        yield agent


@pytest.fixture
def hasty(hasty_server):
    """A server with a short deadline, whose browser a test may break."""
    yield hasty_server
    hasty_server.close_page(all=True)


@pytest.fixture
def refusing_url():
    """The port is held but not listened on, so nothing else can answer there."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture
def data(tmp_path, monkeypatch):
    """The data folder of a Tabyard that runs in this process, clear of the developer's settings."""
    for name in [name for name in os.environ if name.startswith("TABYARD_") or name.lower().endswith("_proxy")]:
        if name not in NO_DOWNLOAD:
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("TABYARD_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def cli(data, capsys):
    """Runs a command in this process, which spares starting Python. Returns all that it says, or raises its error."""

    def run(*argv):
        reply = command_group.run(list(map(str, argv)))
        return "".join([*capsys.readouterr(), reply.out, reply.err])

    return run


@pytest.fixture(params=MODES)
def mode(request):
    """`auto` speaks 2026-07-28, and `legacy` the revision before it."""
    return request.param


@pytest.fixture(scope="module")
def issuer():
    with issuing() as issuer:
        yield issuer


@pytest.fixture(scope="module")
def browser():
    """The person's, in which they open the console or their own app."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which(find_browser(Settings())))


@pytest.fixture
def window(browser):
    with browser.new_context(viewport={"width": 1400, "height": 900}) as window:
        yield window
