import gc
import shutil

import pytest
from hypothesis import settings

from tests.support.agent import serving
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

# Workers take files in this order, and any other file at "*". Long files come first, so that no worker ends alone.
# Among them, those that mostly wait alternate with those that mostly compute. A package's files stay together, so
# that a worker starts its fixtures once. Last come the many short files that use the shared server.
ORDER = (
    "driver/test_shutdown.py",
    "test_gauntlet.py",
    "person/test_extension_gauntlet.py",
    "test_cli_background.py",
    "sandbox/test_proxy.py",
    "runtime/test_restoring.py",
    "engines/test_gauntlet_auto.py",
    "pages/test_large_pages.py",
    "sandbox/test_tiers.py",
    "engines/test_gauntlet_lite.py",
    "driver/test_browser_options.py",
    "test_chaos.py",
    "flows/",
    "person/",
    "intent/test_model.py",
    "*",
    "driver/",
    "pages/",
)


# `make test-long` runs these.
LONG = (
    "driver/test_shutdown.py",
    "engines/test_gauntlet_auto.py",
    "flows/test_apps.py",
    "flows/test_edited_rows.py",
    "flows/test_eval.py",
    "pages/test_large_pages.py",
    "person/test_extension_gauntlet.py",
    "policy/test_profiles.py",
    "remote_engines/test_gauntlet.py",
    "remote_engines/test_releasing.py",
    "runtime/test_parking.py",
    "runtime/test_pending_requests.py",
    "runtime/test_pool.py",
    "runtime/test_restoring.py",
    "stored_data/",
    "test_chaos.py",
    "test_packaging.py",
)


def pytest_itemcollected(item):
    if item.nodeid.removeprefix("tests/").startswith(LONG):
        item.add_marker("long")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: left out of `make test`")
    # xdist would order files by their number of tests, which says little of their time.
    config.option.loadscopereorder = False


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    def place(item):
        name = item.nodeid.removeprefix("tests/")
        return ORDER.index(next((start for start in ORDER if name.startswith(start)), "*"))

    items.sort(key=place)
    # What has been collected lives to the end, so no sweep need walk it.
    gc.freeze()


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
