import socket

import pytest

from tests.support.agent import serving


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
