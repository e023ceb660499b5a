"""`tabyard eval`, on a file of tasks and on MiniWoB."""

import json
import re
import sys

import pytest

from tests.support.command_line import shell_in
from tests.support.scripted_model import ScriptedModel, action

pytestmark = pytest.mark.long


def test_models_are_set_side_by_side_by_checks_from_outside(tmp_path, site):
    site.routes["/last"] = lambda request: request.reply("".join(site.reports[-1:]).encode())
    page = site.page("<button onclick=report('bought')>Buy</button><button onclick=report('left')>Leave</button>")
    printing = [sys.executable, "-c", "import sys; print(sys.argv[1])", "{{word}}"]
    tasks = [
        {"name": "plain", "url": page, "act": "click Leave", "check": {"url": f"{site.url}/last", "contains": "left"}},
        {"name": "vague", "url": page, "act": ["get one"], "check": {"url": f"{site.url}/last", "contains": "bought"}},
        {"name": "untrue", "url": page, "act": "click Leave", "variables": {"word": "$(no)"}},
    ]
    tasks[2]["check"] = {"command": printing, "contains": "yes"}
    with ScriptedModel() as model, shell_in(tmp_path) as shell:
        model.will_say(action("click", "Buy"))
        (shell.directory / "tasks.yaml").write_text(json.dumps({"version": 1, "tasks": tasks}))
        done = shell.run("eval", "tasks.yaml", "--models", "none,scripted", "--no-semantic", *model.flags[2:])
    table = {cells[0]: cells[1:] for line in done.stdout.splitlines() if (cells := re.split(r" *\| *", line)[1:-1])}
    assert table["Task"] == ["no model, chromium", "scripted, chromium"]
    assert [table[name] for name in ("plain", "vague", "untrue")] == [["1/1", "1/1"], ["0/1", "1/1"], ["0/1", "0/1"]]
    assert (table["Model tokens"], table["Cost"]) == (["0", "1,050"], ["$0.0000", "$0.0015"])
    assert "$(no)" in done.stderr


def test_miniwob_tasks_that_name_their_things_pass(tmp_path):
    named = "click-button,click-checkboxes,choose-list,enter-date,enter-password,login-user,click-menu"
    with shell_in(tmp_path) as shell:
        [run] = shell.json("eval", "miniwob", "--only", f"{named},count-sides", "--parallel", "2", "--no-semantic")
    assert {verdict["task"] for verdict in run["verdicts"] if verdict["passed"]} == set(named.split(","))


def test_a_flow_may_have_a_variable_called_tool(tmp_path, site):
    steps = [{"do": "open", "value": site.page("Hello") + "?tool={{tool}}"}]
    flow = {"version": 1, "name": "look", "variables": {"tool": {}}, "steps": steps}
    check = {"script": "location.search", "contains": "saw"}
    task = {"name": "look", "flow": "look.yaml", "variables": {"tool": "saw"}, "check": check}
    with shell_in(tmp_path) as shell:
        (shell.directory / "look.yaml").write_text(json.dumps(flow))
        (shell.directory / "tasks.yaml").write_text(json.dumps({"version": 1, "tasks": [task]}))
        [run] = shell.json("eval", "tasks.yaml")
    assert [verdict["passed"] for verdict in run["verdicts"]] == [True]
