import os

import pytest

from tabyard.interfaces.cli import command_group
from tests.sandbox.servers import open_home


@pytest.fixture
def home():
    with open_home() as home:
        yield home


@pytest.fixture
def data(tmp_path, monkeypatch):
    """The data folder of a Tabyard that runs in this process, clear of the developer's settings."""
    for name in [name for name in os.environ if name.startswith("TABYARD_") or name.lower().endswith("_proxy")]:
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
