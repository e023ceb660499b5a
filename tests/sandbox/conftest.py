import pytest

from tests.sandbox.servers import open_home


@pytest.fixture
def home():
    with open_home() as home:
        yield home
