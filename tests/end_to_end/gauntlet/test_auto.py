"""Each gauntlet case on auto. Each has a site of its own, so none finds its site remembered."""

import pytest

from tests.end_to_end.gauntlet.cases import CASES
from tests.end_to_end.gauntlet.concurrent_cases import outcomes_fixture
from tests.support.engines import server_fixture

pytestmark = [pytest.mark.long, pytest.mark.starts_first]

server = server_fixture("--engine", "auto", "--sandbox", "bubblewrap")
outcomes = outcomes_fixture(at_once=2)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(outcomes, case):
    outcomes[case["id"]].result()
