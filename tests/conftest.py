import shutil

import pytest
from hypothesis import settings

from tests.support.agent import serving
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """With site isolation, since frames in processes of their own are the harder case."""
    with serving(tmp_path_factory.mktemp("home"), "--tools", "+debug", "--site-isolation") as agent:
        yield agent


@pytest.fixture
def agent(shared_server):
    """The shared server, with a fresh session and an empty downloads folder."""
    yield shared_server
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
