"""The planted faults of `benchmarks.jobs`, the rules for their answers, and the relay's support for a third server."""

import asyncio
from pathlib import Path
from types import SimpleNamespace

import pytest
from mcp import Client
from mcp.server.mcpserver import MCPServer

from benchmarks.jobs.apps import Job
from benchmarks.jobs.apps.bike_hire import job_for, write_site
from benchmarks.jobs.apps.bike_hire.faults import FAULTS
from benchmarks.jobs.relay import Relay
from benchmarks.jobs.start import brief


@pytest.mark.unit
@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_only_the_true_cause_passes_as_an_answer(fault):
    job = job_for(fault)
    assert [other.name for other in FAULTS if job.check(other.cause)] == [fault.name]
    assert not job.check(job.goal)


@pytest.mark.unit
def test_all_faults_can_be_planted_and_the_script_error_is_on_the_line_that_its_cause_names(tmp_path):
    write_site(tmp_path / "site", FAULTS)
    (fault,) = (fault for fault in FAULTS if fault.name == "script_error")
    lines = (tmp_path / "site" / fault.file).read_text(encoding="utf-8").splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if fault.broken in line)
    assert f"{Path(fault.file).name}:{number}." in fault.cause


@pytest.mark.unit
def test_an_apps_own_rules_replace_the_common_ones():
    own, common = (brief(app, "devtools", Path("job")) for app in ("bike_hire", "trac"))
    assert "Find its cause" in own
    assert "change nothing else" not in own
    assert "change nothing else" in common


@pytest.mark.needs("node-modules")
def test_the_relay_passes_a_script_to_devtools_and_offers_the_file_that_it_saved(tmp_path):
    server, saved = MCPServer("devtools"), tmp_path / "output.json"

    @server.tool()
    def evaluate_script(function: str) -> str:
        saved.write_text(function)
        return f"Output saved to {saved}."

    async def drive():
        async with Client(server) as client:
            peer = SimpleNamespace(name="devtools", client=client, tools=[], setup=SimpleNamespace(home=tmp_path))
            send = Relay(peer, "app", [Job("a", "Do a.", bool)]).carry_out
            await send("begin")
            await send("call", tool="evaluate_script", arguments={"code": "() => 1"})
            return await send("read", path=str(saved))

    assert asyncio.run(drive()) == "() => 1"
