"""Another process that holds the audit log's lock does not stop the server."""

import asyncio
import json
from unittest.mock import Mock

import pytest
from filelock import FileLock

from tabyard import Tabyard
from tabyard.errors import StorageFailed
from tests.support.agent import serving


@pytest.mark.long
def test_the_server_answers_while_a_line_waits_for_the_lock(tmp_path, site):
    with serving(tmp_path) as agent:
        agent.open(site.page("First"))
        log = agent.data / "audit/audit.jsonl"
        (lock,) = log.parent.glob(".*.lock")
        with FileLock(lock):
            assert "First" in agent.snapshot()
            assert len(log.read_text().splitlines()) == 1
        agent.close_page()
        assert [json.loads(line)["tool"] for line in log.read_text().splitlines()] == [
            "open_page",
            "snapshot",
            "close_page",
        ]


def test_a_required_log_that_cannot_be_locked_stops_further_calls(tmp_path, site, monkeypatch):
    async def run():
        async with Tabyard(data_dir=tmp_path, audit="required") as yard:
            await yard.open_page(site.page("<button onclick=\"fetch('/hit')\">Go</button>"))
            monkeypatch.setattr("concurrent_log_handler.lock", Mock(side_effect=OSError("No locks available")))
            await yard.snapshot()
            with pytest.raises(StorageFailed, match="nothing was run"):
                await yard.click("Go")

    asyncio.run(run())
    assert not site.hits("/hit")
