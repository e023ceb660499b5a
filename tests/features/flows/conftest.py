"""A server with the flow tools."""

import pytest

from tests.support.agent import serving


@pytest.fixture(scope="package")
def flows_server(tmp_path_factory):
    """Apart from the shared one, where keeping every session's trail would slow all other tests."""
    with serving(tmp_path_factory.mktemp("home"), "--tools", "+intent,flows", "--site-isolation") as agent:
        yield agent


@pytest.fixture
def agent(flows_server):
    yield flows_server
    flows_server.close_page(all=True)
