"""The gauntlet on a remote Chromium, 50 ms away."""

import pytest

from tests.support.overlapping import outcomes_fixture
from tests.test_gauntlet import CASES

outcomes = outcomes_fixture(at_once=4)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(outcomes, case):
    outcomes[case["id"]].result()
