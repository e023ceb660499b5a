"""Each gauntlet case passes on lite or is refused by name, as docs/capabilities.md says."""

import re
from pathlib import Path

import pytest

from tests import test_gauntlet as gauntlet_tests
from tests.engines.support import server_fixture
from tests.support.agent import Refused

server = server_fixture("--engine", "lite", "--sandbox", "bubblewrap")
gauntlet = gauntlet_tests.gauntlet
_REFUSAL = re.compile(r"unsupported: the lite engine cannot ([^.]+)\..*engine=chromium", re.DOTALL)
_TABLE = Path(__file__).parents[2] / "docs/capabilities.md"


@pytest.mark.parametrize("case", gauntlet_tests.CASES, ids=lambda case: case["id"])
def test_case(agent, gauntlet, case, record_property):
    outcome = "yes"
    try:
        gauntlet_tests.test_case(agent, gauntlet, case)
    except Refused as refusal:
        named = _REFUSAL.match(str(refusal))
        assert named, refusal
        outcome = f"refused: cannot {named[1].partition(',')[0]}"
    record_property("outcome", outcome)
    (row,) = (line for line in _TABLE.read_text(encoding="utf-8").splitlines() if f"| {case['id']} |" in line)
    assert row.endswith(f"| {outcome} |"), "Run `make capabilities`."
