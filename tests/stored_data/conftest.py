"""A copy of the stored home folder, and the site that it is about."""

import shutil
from pathlib import Path

import pytest

from tests.stored_data.shop import Shop
from tests.support.command_line import shell_in


@pytest.fixture
def shop():
    with Shop() as shop:
        yield shop


@pytest.fixture
def shell(tmp_path, shop):
    """The command line, in a copy of the stored home folder."""
    with shell_in(tmp_path) as shell:
        shutil.copytree(Path(__file__).with_name("v1"), tmp_path, dirs_exist_ok=True)
        shell.environment["TABYARD_PROXY"] = shop.url
        yield shell
