"""A short chaos run, judged on correctness alone. `python -m benchmarks --parts chaos` is the full one."""

import json
import subprocess
import sys

import pytest

from benchmarks.chaos.faults import KINDS
from benchmarks.chaos.ledger import Check
from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings
from tests.support.paths import ROOT

pytestmark = [pytest.mark.long, pytest.mark.starts_first]


@pytest.fixture(scope="module")
def chaos(tmp_path_factory):
    """In a process of its own, since the run adopts orphans and ends whatever it finds below it."""
    figures = tmp_path_factory.mktemp("chaos") / "figures.json"
    options = ["--parts=chaos", "--seed=1", "--sessions=4", "--calls=200", f"--browser={find_browser(Settings())}"]
    run = subprocess.run(
        [sys.executable, "-m", "benchmarks", *options, f"--json={figures}"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=220,
        check=False,
    )
    assert run.returncode == 0, run.stderr
    return json.loads(figures.read_text())["figures"]["chaos"]["tabyard"]


@pytest.mark.parametrize("check", Check, ids=lambda check: check.name.lower())
def test_no_promise_is_broken(chaos, check):
    assert not chaos["breaches"][check], "\n\n".join([check, *chaos["breaches"][check]])


def test_the_faults_struck_and_the_work_went_on(chaos):
    assert all(chaos["faults"][kind] for kind in KINDS)
    assert chaos["crashes_noticed"]["browser_crash"]
    assert chaos["restores"]
    assert chaos["outcomes"]["given_up"]
    assert chaos["writes_slow"]
    assert chaos["outcomes"]["ok"] > chaos["calls"] / 2
    assert chaos["writes_arrived"] > chaos["calls"] / 10
    assert chaos["logins_seen"] > chaos["calls"] / 10
