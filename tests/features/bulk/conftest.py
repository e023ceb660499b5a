"""A server with the site tools, and sites that it has not seen before."""

import pytest

from tests.support.agent import serving
from tests.support.command_line import shell_in
from tests.support.site import Site


@pytest.fixture(scope="package")
def bulk_server(tmp_path_factory):
    flags = ["--tools", "+site", "--host-delay", "0", "--webmcp", "--deny-hosts", "denied.localhost"]
    with serving(tmp_path_factory.mktemp("home"), *flags) as agent:
        yield agent


@pytest.fixture
def agent(bulk_server):
    yield bulk_server
    bulk_server.close_page(all=True)


@pytest.fixture(scope="package")
def used_ports():
    return set()


@pytest.fixture
def site(used_ports):
    """The shared server remembers origins, so none may come twice."""
    while (site := Site()).server_port in used_ports:
        site.server_close()
    used_ports.add(site.server_port)
    with site:
        yield site


@pytest.fixture
def shell(tmp_path):
    with shell_in(tmp_path) as shell:
        yield shell
