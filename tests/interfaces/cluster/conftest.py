"""A control plane with the chart installed, and the sites that its pods visit."""

from contextlib import ExitStack

import pytest

from tests.apps import django_shop
from tests.interfaces.cluster.release import SYSTEM, WORKERS, Release, values
from tests.interfaces.cluster.rig import ControlPlane, Node, ObjectStorage, together
from tests.support.console import PASSWORD
from tests.support.scripted_model import ScriptedModel
from tests.support.site import Site

OTHER_SECRET = "never-named-4711"


@pytest.fixture(scope="session")
def _servers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with together(ControlPlane(folder / "plane", node_grace=15), ObjectStorage(folder / "storage")) as started:
        yield started


@pytest.fixture(scope="session")
def plane(_servers):
    return _servers[0]


@pytest.fixture(scope="session")
def storage(_servers):
    return _servers[1]


@pytest.fixture(scope="session")
def bank():
    """The site that the secrets are for."""
    with Site() as site:
        yield site


@pytest.fixture(scope="session")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    with django_shop.running(tmp_path_factory.mktemp("shop")) as shop:
        yield shop


@pytest.fixture(scope="session")
def _installed(plane, storage, bank, model, tmp_path_factory):
    secrets = {"TABYARD_SECRET_BANK": PASSWORD, "TABYARD_SECRET_OTHER": OTHER_SECRET}
    secrets |= {"TABYARD_ORIGINS_BANK": bank.url, "TABYARD_ORIGINS_OTHER": bank.url}
    plane.create_secret("gateway", storage.env | secrets)
    given = values(
        store={"url": storage.url},
        settings={"tools": "+intent,flows,tasks,site,debug", "model": "scripted", "model_url": f"{model.url}/v1"}
        | {"approve_writes": ["careful.localhost"], "host_delay": 0, "script_timeout": 25},
        gateway={"envFrom": [{"secretRef": {"name": "gateway"}}]},
        proxy={"settings": {"deny_hosts": ["denied-outside.localhost"]}},
    )
    with ExitStack() as stack:
        roles = {"system": SYSTEM, "a": WORKERS, "b": WORKERS}
        nodes = [stack.enter_context(Node(plane, name, labels)) for name, labels in roles.items()]
        yield Release(plane, nodes, given, tmp_path_factory.mktemp("client"))


@pytest.fixture
def release(_installed):
    _installed.await_warm()
    yield _installed
    _installed.end_sessions()
    for node in _installed.nodes.values():
        for log in node.folder.glob("*/stderr"):
            assert "Traceback" not in (said := log.read_text()), said[said.find("Traceback") - 300 :][:5000]


@pytest.fixture
def agents(release):
    """An MCP client on each replica; the second speaks the older protocol."""
    first, second = release.replicas()
    with first.agent() as one, second.agent("legacy") as other:
        yield one, other
