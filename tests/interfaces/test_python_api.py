"""The `Tabyard` class, as a Python program uses it."""

import asyncio
import re
import subprocess
import sys

import pytest

from tabyard import Tabyard, TabyardError, errors, results
from tabyard.core.settings import Settings
from tabyard.interfaces.cli.commands.demo.shop import Shop
from tabyard.interfaces.console.discovery import running_servers
from tabyard.runtime.dispatch.tool_registry import TOOLS
from tests.support.paths import ROOT

FORM = """<title>Shop</title><label>Name <input id="who"></label><button onclick="report($('who').value)">Send</button>
<table><tr><th>Item<th>Count<tr><td>Bolt<td>3</table>"""


def test_results_and_errors_are_typed(site, tmp_path):
    async def job():
        async with Tabyard(data_dir=tmp_path) as yard:
            view = await yard.open_page(site.page(FORM))
            assert isinstance(view, results.View)
            assert (view.title, view.status, view.cursor) == ("Shop", 200, None)
            outcome = await yard.fill_form({"Name": "Ada"}, "Send")
            assert (outcome.changed, outcome.navigated, outcome.dialog) == (True, False, None)
            assert (await yard.click("Item")).changed is False
            assert (await yard.extract_table()).rows == [{"Item": "Bolt", "Count": "3"}]
            assert (await yard.screenshot(format="png")).parts[0].startswith(b"\x89PNG")
            assert (await yard.evaluate("({sum: 1 + 1})")).value == {"sum": 2}
            with pytest.raises(errors.NoPage, match=r'^no_page: .*one of "default"') as refusal:
                await yard.click("Send", session="other")
            assert isinstance(refusal.value, TabyardError)

    asyncio.run(job())
    assert site.reported() == ["Ada"]


def test_every_tool_is_a_method():
    others = {"close", "replay", "context", "bridge_tag", "console_link"}
    assert {name for name in vars(Tabyard) if not name.startswith("_")} == {*TOOLS, *others}


@pytest.mark.long
def test_a_type_checker_sees_each_tools_signature(tmp_path, cache):
    (tmp_path / "job.py").write_text(
        "from tabyard import Tabyard, sync\n"
        "async def job(yard: Tabyard) -> int:\n"
        "    await yard.click('Save', session='a')\n"
        "    await yard.interact('tap')\n"
        "    return (await yard.extract_table()).row_count\n"
        "def blocking_job(yard: sync.Tabyard) -> int:\n"
        "    yard.replay('flow', session=yard.find('Save')[0].name)\n"
        "    yard.interact('tap')\n"
        "    yard.click('Save').rows\n"
        "    return yard.extract_table().row_count\n"
    )
    # Nearly all of the time goes on the dependencies, which seldom change between runs.
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", cache.mkdir("mypy"), "job.py"]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert re.findall(r"job.py:(\d+): error", checked.stdout) == ["4", "8", "9"]


def test_the_documented_example_runs(tmp_path, monkeypatch, capsys):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/guides/python.md").read_text(), re.DOTALL)[1]
    monkeypatch.setenv("TABYARD_DATA_DIR", str(tmp_path))
    with Shop() as shop:
        exec(example.replace("http://localhost:8000/", shop.url), {})
    assert "{'Order': '1001', 'Customer': 'Alan Turing'," in capsys.readouterr().out


def test_a_flow_as_the_first_call_starts_the_console(tmp_path):
    (flow := tmp_path / "leave.yaml").write_text("version: 1\nname: leave\nsteps: [{do: close_tab}]\n")

    async def job():
        yard = Tabyard(data_dir=tmp_path, console=True, console_port=0)
        try:
            await yard.replay(flow)
            return running_servers(Settings(data_dir=tmp_path))
        finally:
            await yard.close()

    assert [server.has_console for server in asyncio.run(job())] == [True]
