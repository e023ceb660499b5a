"""Installs what the selected tests need: `python -m tests.support.install_needs PYTEST_ARGUMENTS`.

Each `needs` marker names targets of the Makefile. They are made here, once, before pytest's workers start.
"""

import io
import subprocess
import sys
from contextlib import redirect_stdout

import pytest

from tests.support.paths import ROOT


class NeedsCollector:
    """A pytest plugin that gathers the targets of the selected tests."""

    def __init__(self):
        self.targets = set()

    def pytest_collection_finish(self, session):
        for item in session.items:
            for marker in item.iter_markers("needs"):
                self.targets.update(marker.args)


def targets_needed(arguments):
    collector = NeedsCollector()
    # What goes wrong in collecting is reported by the run that follows.
    with redirect_stdout(io.StringIO()):
        pytest.main(["--collect-only", "-qq", *arguments], plugins=[collector])
    return sorted(collector.targets)


if __name__ == "__main__":
    if targets := targets_needed(sys.argv[1:]):
        sys.exit(subprocess.call(["make", "--no-print-directory", *targets], cwd=ROOT))
