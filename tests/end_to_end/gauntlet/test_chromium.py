"""Each gauntlet case on a local Chromium."""

import pytest

from tests.end_to_end.gauntlet.cases import CASES
from tests.end_to_end.gauntlet.concurrent_cases import outcomes_fixture
from tests.support.agent import serving

pytestmark = [pytest.mark.long, pytest.mark.starts_first]

outcomes = outcomes_fixture(at_once=2)


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    """Default settings, but for naming the tier that `auto` takes here, so that it cannot fall back unnoticed."""
    with serving(tmp_path_factory.mktemp("home"), "--sandbox", "bubblewrap") as agent:
        yield agent


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(outcomes, case):
    outcomes[case["id"]].result()
