"""The unit tests' recordings are what the walker gives today."""

import asyncio

from tests.recorded_pages import FOLDER
from tests.recorded_pages.record import record_all


def test_each_recording_matches_the_walker(data):
    stored = {path.stem: path.read_text("utf-8") for path in FOLDER.glob("json/*.json")}
    assert asyncio.run(record_all(data)) == stored, "Run `make recordings`, and review the diff."
