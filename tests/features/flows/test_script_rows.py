"""A script as a flow on the command line: for each row of a file, with its journal and results."""

import csv
import json
import subprocess
from collections import Counter
from pathlib import Path

import psutil
import pytest

from benchmarks.flows import killing
from tests.support.agent import TABYARD
from tests.support.billing_portal import INVOICES, PASSWORD, numbers_of, serve_portal
from tests.support.command_line import shell_in, survivors

pytestmark = pytest.mark.long

EVERY_INVOICE = """open_page("URL")
fill_form({"Account": account, "Password": "%PASSWORD%"}, "Sign in")
total = 0
while True:
    for row in extract_table().rows:
        click(row["Number"] + " >> PDF")
        rename_download(row["Number"])
        total += 1
    if not find("Next"):
        break
    click("Next")
total
"""


@pytest.fixture
def shell(tmp_path):
    with shell_in(tmp_path) as shell:
        yield shell


def results_of(shell, flow, column):
    with (shell.directory / f"rows.{flow}.results.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row[column]: row for row in csv.DictReader(file)}


def test_every_invoice_of_each_account_with_a_kill_and_no_row_done_twice(shell, site):
    shell.environment |= {"TABYARD_SECRET_PASSWORD": PASSWORD, "TABYARD_ORIGINS_PASSWORD": site.url}
    (shell.directory / "job.py").write_text(EVERY_INVOICE.replace("URL", serve_portal(site)))
    shell.ok("save-flow", "invoices", "--var", "account=acme", "--code", "job.py")
    (shell.directory / "rows.csv").write_text("Account\nglobex\nacme\ninitech\n")
    argv = ["replay", "invoices", "--rows", "rows.csv", "--parallel", "1"]

    def fetched():
        return Counter(each.path.partition("=")[2] for each in list(site.requests) if each.path.startswith("/pdf"))

    with shell.start(*argv) as run:
        with site.arrived:
            has_begun = site.arrived.wait_for(lambda: "ACME-003" in fetched(), timeout=90)
        family = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    assert has_begun and not survivors(family)

    summary = json.loads(shell.run(*argv, "--json").stdout)
    assert (summary["done"], summary["lines_in_doubt"]) == (2, [3])
    assert killing.arrivals(site, "account") == dict.fromkeys(INVOICES, 1)
    assert set(fetched().values()) == {1}

    assert shell.ok(*argv, "--again", "3").startswith("3 of 3 rows done")
    assert killing.arrivals(site, "account") == {"globex": 1, "acme": 2, "initech": 1}
    for account, row in results_of(shell, "invoices", "Account").items():
        assert (row["tabyard_status"], row["tabyard_value"]) == ("done", str(INVOICES[account]))
        files = [Path(path) for path in json.loads(row["tabyard_downloads"])]
        assert [path.read_text() for path in files] == numbers_of(account)
        assert all(path.name.startswith(path.read_text()) for path in files)
    kept = [*shell.directory.iterdir(), shell.home / "data/flows/invoices.yaml"]
    assert not [path for path in kept if PASSWORD in path.read_text()]


def test_each_row_has_its_true_status_and_keeps_what_it_read(shell, site):
    site.routes["/added"] = lambda request: request.reply(b"No" if b"refused" in request.body else b"Added")
    url = site.page("<h1>Desk</h1><form method=post action=/added><label>Name <input name=name></label><button>Add")
    code = f"""open_page("{url}")
print(find("css=h1")[0].text)
assert name != "early"
type_text("Name", name)
click("Absent" if name == "unsent" else "Add")
if name != "unseen":
    assert "Added" in get_text()
"""
    argv = [TABYARD, "save-flow", "add", "--var", "name=Ada", "--code", "-"]
    subprocess.run(argv, input=code.encode(), cwd=shell.directory, env=shell.environment, check=True, timeout=90)
    statuses = {"early": "failed", "unsent": "failed", "Bea": "done", "refused": "in_doubt", "unseen": "unchecked"}
    (shell.directory / "rows.csv").write_text("\n".join(["name", *statuses]))
    for _ in range(2):
        assert "add an assert" in shell.run("replay", "add", "--rows", "rows.csv", "--parallel", "2").stdout
        results = results_of(shell, "add", "name")
        assert {name: row["tabyard_status"] for name, row in results.items()} == statuses
        assert {row["tabyard_output"] for row in results.values()} == {"Desk"}
        assert killing.arrivals(site, "name") == {"Bea": 1, "refused": 1, "unseen": 1}
    assert results["refused"]["tabyard_message"].startswith("check_failed: add stopped at line 7")
    assert "only recorded steps can be exported" in shell.fails(1, "export", "add")


def test_a_row_whose_value_went_out_in_an_address_is_in_doubt(shell, site):
    code = f'open_page("{site.page("Sent", "/send")}?to=" + name.upper())\nassert find("text=Absent")\n'
    (shell.directory / "send.yaml").write_text(
        json.dumps({"version": 1, "name": "send", "variables": {"name": {}}, "code": code})
    )
    (shell.directory / "rows.csv").write_text("name\nAda Byron\n")
    assert json.loads(shell.run("replay", "send.yaml", "--rows", "rows.csv", "--json").stdout)["in_doubt"] == 1


def test_a_failed_row_of_recorded_steps_keeps_what_it_read(shell, site):
    steps = [
        {"do": "open", "value": site.page("<table><tr><th>Number<th>Total<tr><td>A-1<td>3</table>") + "?of={{name}}"},
        {"do": "read_table", "as": "page"},
        {"do": "click", "element": {"role": "link", "name": "Next"}},
    ]
    flow = {"version": 1, "name": "pages", "variables": {"name": {}}, "steps": steps}
    (shell.directory / "pages.yaml").write_text(json.dumps(flow))
    (shell.directory / "rows.csv").write_text("name\nglobex\n")
    shell.run("replay", "pages.yaml", "--rows", "rows.csv")
    row = results_of(shell, "pages", "name")["globex"]
    assert (row["tabyard_status"], json.loads(row["tabyard_page"])) == ("in_doubt", [{"Number": "A-1", "Total": "3"}])
    assert "A-1" in shell.fails(1, "replay", "pages.yaml", "--var", "name=globex")


def test_an_earlier_flow_with_the_name_of_a_scripts_function_is_still_replayed(shell, site):
    (flows := shell.home / "data/flows").mkdir(parents=True)
    steps = [{"do": "open", "value": site.page("Here", "/found")}]
    (flows / "find.yaml").write_text(json.dumps({"version": 1, "name": "find", "steps": steps}))
    assert shell.ok("replay", "find").startswith("Ran 1 step.") and site.hits("/found")
