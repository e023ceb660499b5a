"""Each gauntlet case passes on lite or is refused by name, as docs/reference/capabilities.md says."""

import re

import pytest

from tests.end_to_end.gauntlet.cases import CASES
from tests.end_to_end.gauntlet.concurrent_cases import outcomes_fixture
from tests.support.agent import Refused
from tests.support.engines import server_fixture
from tests.support.paths import ROOT

pytestmark = pytest.mark.long

server = server_fixture("--engine", "lite", "--sandbox", "bubblewrap")
outcomes = outcomes_fixture(at_once=3)
_REFUSAL = re.compile(r"unsupported: the lite engine cannot ([^.]+)\..*engine=chromium", re.DOTALL)
_TABLE = ROOT / "docs/reference/capabilities.md"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(outcomes, case, record_property):
    outcome = "yes"
    try:
        outcomes[case["id"]].result()
    except Refused as refusal:
        named = _REFUSAL.match(str(refusal))
        assert named, refusal
        outcome = f"refused: cannot {named[1].partition(',')[0]}"
    record_property("outcome", outcome)
    (row,) = (line for line in _TABLE.read_text(encoding="utf-8").splitlines() if f"| {case['id']} |" in line)
    assert row.endswith(f"| {outcome} |"), "Run `make capabilities`."
