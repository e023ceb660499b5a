"""Each gauntlet case on auto. Each has a site of its own, so none finds its site remembered."""

import pytest

from tests.engines.support import server_fixture
from tests.support.overlapping import outcomes_fixture
from tests.test_gauntlet import CASES

server = server_fixture("--engine", "auto", "--sandbox", "bubblewrap")
outcomes = outcomes_fixture(at_once=2)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(outcomes, case):
    outcomes[case["id"]].result()
