"""A flow whose MCP client is about to give up says what it did, and does nothing in a hurry."""

import asyncio

import pytest

from tabyard import Tabyard
from tabyard.core.call_context import CallContext
from tabyard.core.reply_limit import ReplyLimit
from tabyard.errors import Timeout
from tabyard.features.flows import flow_files
from tabyard.features.flows.flow_tool import FlowTool
from tabyard.interfaces.python_api import dispatcher_of
from tabyard.runtime.dispatch.subcalls import SubcallRunner

PAGE = """<button onclick="report('pay'); textContent = 'Paid'">Pay</button>
<button onclick="report('ship'); textContent = 'Shipped'">Ship</button>"""


def test_no_step_starts_late_and_a_finished_flow_does_not_fail(data, site, monkeypatch):
    limit, inputs, run = ReplyLimit(500), [], SubcallRunner.run

    def use_up_time_at_first_click(variables):
        inputs.append(variables)
        if len(inputs) == 2:
            limit.started_at -= limit.seconds_left - 4.5

    async def without_time_for_a_view(runner, tool, *arguments, **options):
        if tool == "snapshot":
            raise Timeout("waited 0 s for the page to answer.")
        return await run(runner, tool, *arguments, **options)

    async def job():
        async with Tabyard() as yard:
            await yard.open_page(site.page(PAGE))
            await yard.click("Pay")
            await yard.click("Ship")
            await yard.save_flow("order")
            file, call = flow_files.load(data / "flows/order.yaml"), dispatcher_of(yard).call
            hurried = FlowTool(file, before_input=use_up_time_at_first_click)
            with pytest.raises(Timeout, match=r"step 3.*this step was not done.\nIt came after 2 steps that passed"):
                await call(hurried, {}, context=CallContext(reply_limit=limit))
            monkeypatch.setattr(SubcallRunner, "run", without_time_for_a_view)
            assert (await call(FlowTool(file), {})).text.startswith("Ran 3 steps.")
            assert sorted(await asyncio.to_thread(site.reported, 5)) == ["pay"] * 3 + ["ship"] * 2

    asyncio.run(job())
