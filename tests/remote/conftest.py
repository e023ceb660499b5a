import pytest

from tests.remote.issuer import issuing
from tests.remote.support import MODES


@pytest.fixture(params=MODES)
def mode(request):
    """`auto` speaks 2026-07-28, and `legacy` the revision before it."""
    return request.param


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def issuer():
    with issuing() as issuer:
        yield issuer
