"""The gauntlet on a remote Chromium, 50 ms away."""

import pytest

from tests.end_to_end.gauntlet.cases import CASES
from tests.end_to_end.gauntlet.concurrent_cases import outcomes_fixture

pytestmark = [pytest.mark.long, pytest.mark.starts_first]

outcomes = outcomes_fixture(at_once=4)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(outcomes, case):
    outcomes[case["id"]].result()
