"""The counting and the checks of `benchmarks.jobs`, with a small MCP server in place of a browser's."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from mcp import Client
from mcp.server.mcpserver import MCPServer

from benchmarks.jobs.apps import Job
from benchmarks.jobs.checks import differences, is_number, keyed
from benchmarks.jobs.relay import Relay
from benchmarks.jobs.report import report
from tests.support.tokens import count_tokens

_BEFORE = {"a": {"state": "open", "owner": "ada"}, "b": {"state": "open"}, "c": {"state": "open"}}
_CHANGES = {"a": {"state": "closed"}, "c": None, "d": {"state": "open"}}
_AFTER = {"a": {"state": "closed", "owner": "ada"}, "b": {"state": "open"}, "d": {"state": "open", "id": 4}}


@pytest.mark.unit
@pytest.mark.parametrize(
    ("after", "faults"),
    [
        (_AFTER, []),
        (_BEFORE, ["a has state='open'", "c should not exist", "d is missing"]),
        (_AFTER | {"a": {"state": "closed", "owner": "bob"}}, ["a has owner='bob'"]),
        (_AFTER | {"b": {"state": "closed"}}, ["b has state='closed'"]),
        (_AFTER | {"e": {}}, ["e should not exist"]),
        ({key: _AFTER[key] for key in "ad"}, ["b is missing"]),
    ],
)
def test_a_check_allows_only_the_changes_asked_for(after, faults):
    assert differences(_BEFORE, after, _CHANGES) == faults


@pytest.mark.unit
def test_a_record_made_twice_fails():
    assert differences({}, keyed([(("a",), {}), (("a",), {})]), {("a",): {}}) == ["('a', 'again') should not exist"]


@pytest.mark.unit
@pytest.mark.parametrize(("answer", "is_right"), [("£1,204.50", True), ("", False), ("1204.5 or 3", False)])
def test_an_answer_is_one_number(answer, is_right):
    assert is_number(answer, 1204.5) is is_right


@pytest.mark.needs("node-modules")
def test_the_relay_counts_calls_and_file_reads_apart_and_keeps_the_result_from_the_model(tmp_path):
    server, link = MCPServer("pages"), "[Snapshot](page.yml)"
    (tmp_path / "page.yml").write_text("heading\nbutton Save\nfooter")
    (tmp_path / "app.db").write_text("private")

    @server.tool()
    def run(code: str) -> str:
        return link

    async def drive():
        async with Client(server) as client:
            peer = SimpleNamespace(name="peer", client=client, tools=[], setup=SimpleNamespace(home=tmp_path))
            send = Relay(
                peer, "app", [Job(name, f"Do {name}.", lambda answer: int(answer) == 7) for name in "ab"]
            ).carry_out
            assert await send("begin") == "Do a."
            assert await send("call", tool="run", arguments={"code": 'say("é")'}) == link
            assert await send("begin") == "Do a."
            assert await send("read", path="page.yml", grep="save") == "2:button Save"
            assert "neither" in await send("read", path="app.db")
            assert await send("end", answer="six") == "Ended. Jobs left: 1."
            assert await send("end", answer="7") == "No job is open. Use `begin`."
            assert await send("begin") == "Do b."
            assert await send("end", answer="7") == "Ended. Jobs left: 0."
            assert await send("begin") == "No jobs are left."

    asyncio.run(drive())
    results = [json.loads(line) for line in (tmp_path / "results.jsonl").read_text().splitlines()]
    assert [(result["done"], result["calls"]) for result in results] == [(False, 1), (True, 0)]
    read = count_tokens(link) + count_tokens("2:button Save")
    written = sum(map(count_tokens, ["run", r'{"code":"say(\"é\")"}', "read", '{"path":"page.yml","grep":"save"}']))
    assert f"| first | peer | 1 of 2 | 1 | 1 | {read} | {written} | {read + written} |" in report([tmp_path])
