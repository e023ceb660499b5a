"""Another process that holds the audit log's lock does not stop the server."""

import json

from filelock import FileLock

from tests.support.agent import serving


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
