"""A row is done only if a check saw what its own step caused. With nothing to check, it is unchecked."""

import csv
import json
import shutil
import subprocess
import sys

import pytest
import yaml

from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings
from tabyard.errors import InvalidArgument
from tabyard.features.flows import flow_files
from tabyard.features.flows.confirmation import unconfirmed_step
from tabyard.features.flows.flow_format import FlowStep
from tests.support.command_line import shell_in

pytestmark = pytest.mark.long

TICKER = "<p id=tick></p><script>let n = 0; setInterval(() => $('tick').textContent = `Price ${n++}`, 40)</script>"
POST = "await fetch('/save', {method: 'POST', body: name})"


def form(site, saving, more=""):
    """A form whose Save runs `saving`, with `name` and `say(text)`."""
    site.page("ok", "/save")
    return site.page(f"""<h1>Customers</h1><label>Customer <input id=who></label><button id=save>Save</button>
    <p id=said></p>{more}<script>const say = (text) => $('said').textContent = text;
    $('save').onclick = async () => {{ const name = $('who').value; {saving} }}</script>""")


def record(agent, url):
    agent.open(url)
    agent.fill({"Customer": "Zoe"}, "Save")
    return save(agent)


def save(agent):
    return agent.save_flow(name="add", variables={"name": "Zoe"})


def last_check(agent):
    return yaml.safe_load((agent.data / "flows/add.yaml").read_text())["steps"][-1].get("expect")


def saved(site):
    return sorted(request.body.decode() for request in site.hits("/save", "POST"))


def write_flow(path, url, *steps):
    fill = {"do": "fill", "element": {"role": "textbox", "name": "Customer"}, "value": "{{name}}"}
    steps = [{"do": "open", "value": url}, fill, *steps]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"version": 1, "name": "add", "variables": {"name": {}}, "steps": steps}))


def click(name, role="button", **expect):
    return {"do": "click", "element": {"role": role, "name": name}, "expect": expect}


@pytest.fixture
def shell(tmp_path):
    with shell_in(tmp_path) as shell:
        yield shell


def statuses(shell):
    with (shell.directory / "rows.add.results.csv").open(encoding="utf-8-sig") as file:
        return [row["tabyard_status"] for row in csv.DictReader(file)]


def test_rows_that_the_page_drops_are_not_done_beside_a_ticker(agent, site, shell):
    record(agent, form(site, f"if (name.startsWith('Lost')) return; {POST}; say('Thank you')", TICKER))
    assert last_check(agent) == {"request": "POST /save", "may_show": "Thank you"}
    (shell.directory / "rows.csv").write_text("name\nAda\nLost 1\nBea\nLost 2\n")
    done = shell.run("replay", agent.data / "flows/add.yaml", "--rows", "rows.csv")
    assert (done.returncode, done.stdout.startswith("2 of 4 rows done")) == (1, True)
    assert [status == "done" for status in statuses(shell)] == [True, False, True, False]
    assert saved(site) == ["Ada", "Bea", "Zoe"]


def test_an_error_that_holds_the_value_is_not_taken_for_the_value(agent, site):
    record(agent, form(site, f"{POST}; say(name == 'Dup' ? `Error: ${{name}} exists already` : name)"))
    assert last_check(agent) == {"request": "POST /save", "shows": "{{name}}"}
    assert agent.add(name="Ada Lovelace").startswith("Ran 3 steps.\n")
    error = agent.error("add", name="Dup")
    assert error.startswith("check_failed")
    assert 'does not show "Dup". The page says "Error: Dup exists already"' in error


@pytest.mark.smoke
def test_a_name_that_was_listed_already_confirms_nothing(agent, site):
    adding = "if (name != 'Dup') $('list').insertAdjacentHTML('beforeend', `<li>${name}`)"
    record(agent, form(site, f"{POST}; {adding}", "<ul id=list><li>Dup</ul>"))
    assert agent.add(name="Ada").startswith("Ran 3 steps.\n")
    assert 'After step 3, "Dup" was on the page already.' in agent.add(name="Dup")


@pytest.mark.smoke
def test_another_answer_than_the_recorded_one_leaves_the_run_unchecked(agent, site):
    record(agent, form(site, f"{POST}; say(name == 'Dup' ? 'Schon vorhanden' : 'Danke')"))
    assert 'the page did not show "Danke". The page says "Schon vorhanden".' in agent.add(name="Dup")


def test_the_request_that_carries_the_value_is_checked_and_not_the_one_that_counts_clicks(agent, site):
    site.page("ok", "/c")
    record(agent, form(site, f"if (name != 'Lost') {POST}; fetch('/c', {{method: 'POST', body: 'click'}})"))
    assert 'it sent no POST to "/save"' in agent.error("add", name="Lost")
    assert saved(site) == ["Zoe"]


def test_a_step_that_tidies_up_after_a_checked_save_needs_no_check(agent, site):
    agent.open(
        form(site, f"{POST}; $('ok').hidden = false", "<button id=ok hidden onclick='hidden = true'>OK</button>")
    )
    agent.fill({"Customer": "Zoe"}, "Save")
    agent.click("OK")
    assert "unchecked" not in save(agent)
    assert agent.add(name="Ada").startswith("Ran 4 steps.\n")


def test_a_field_that_saves_itself_is_checked_by_its_request(agent, site):
    agent.open(form(site, POST, "<script>$('who').oninput = () => $('save').click()</script>"))
    agent.fill({"Customer": "Zoe"})
    save(agent)
    assert agent.add(name="Ada").startswith("Ran 2 steps.\n")
    assert "Ada" in saved(site)


def test_saving_says_when_a_step_left_nothing_to_check(agent, site):
    assert "Step 3 caused no request or text to check" in record(agent, form(site, "localStorage.name = name", TICKER))
    assert "Nothing checked that step 3 had its effect." in agent.add(name="Ada")


def test_unchecked_rows_are_reported_and_never_sent_again(shell, site):
    write_flow(shell.directory / "add.yaml", form(site, f"{POST}; say('Thanks')", TICKER), click("Save", changed=True))
    names = ["Ada", "Bea", "Chen", "Dev", "Eve", "Fay"]
    (shell.directory / "rows.csv").write_text("\n".join(["name", *names]))
    done = shell.run("replay", "add.yaml", "--rows", "rows.csv", "--parallel", "1")
    assert done.returncode == 3
    assert done.stdout.startswith("0 of 6 rows done")
    assert "6 rows unchecked" in done.stdout
    assert statuses(shell) == ["unchecked"] * 6
    assert json.loads((shell.directory / "rows.add.journal").read_text().splitlines()[-1])["status"] == "unchecked"

    again = shell.run("replay", "add.yaml", "--rows", "rows.csv", "--json", "--again", "2")
    summary = json.loads(again.stdout)
    assert (again.returncode, summary["unchecked"], summary["lines_unchecked"]) == (3, 6, [2, 3, 4, 5, 6, 7])
    assert shell.run("replay", "add.yaml", "--rows", "rows.add.results.csv").returncode == 3
    assert saved(site) == ["Ada", *names]


def test_a_stored_changed_still_stops_at_a_dead_step_beside_a_ticker(agent, site):
    write_flow(agent.data / "flows/add.yaml", form(site, "", TICKER), click("Save", changed=True))
    assert "nothing changed" in agent.error("add", name="Ada")


@pytest.mark.smoke
@pytest.mark.parametrize(
    ("steps", "is_confirmed"),
    [
        ([click("Save", text="Stored")], True),
        ([click("Save", text="Customers")], False),
        ([click("Save"), {"do": "wait", "value": "Stored"}], True),
        ([click("Save"), {"do": "wait", "value": "Customers"}], False),
        ([click("Save", changed=True), click("Log out", "link", url="/save")], False),
    ],
    ids=["a new text", "an old text", "a wait", "a wait for an old text", "a link after it"],
)
def test_only_what_the_step_caused_confirms_a_run(agent, site, steps, is_confirmed):
    write_flow(agent.data / "flows/add.yaml", form(site, "say('Stored')", "<a href=/save>Log out</a>"), *steps)
    assert ("Nothing checked that step 3" not in agent.add(name="Ada")) == is_confirmed


def test_an_exported_script_checks_the_request_and_the_text(agent, site, shell):
    saving = f"if (name != 'Lost') {POST}; say(name == 'Dup' ? 'Error: Dup exists' : name)"
    record(agent, form(site, saving))
    script = shell.ok("export", agent.data / "flows/add.yaml")
    (shell.directory / "add.py").write_text(script.replace("TIMEOUT_MS = 30_000", "TIMEOUT_MS = 3_000"))

    def run(name):
        command = [sys.executable, "add.py", "--browser", shutil.which(find_browser(Settings())), f"--var=name={name}"]
        return subprocess.run(command, cwd=shell.directory, capture_output=True, text=True, timeout=60)

    assert run("Ada").returncode == 0
    assert "no POST /save was sent" in run("Lost").stderr
    assert "wanted was" in run("Dup").stderr


def test_an_export_names_the_checks_that_it_leaves_out(shell):
    write_flow(shell.directory / "add.yaml", "shop.test", click("Save", changed=True, may_show="Thanks"))
    assert "does not check `changed` or `may_show` after step 3" in shell.run("export", "add.yaml").stderr


FILL = {"do": "fill", "element": {"role": "textbox"}, "value": "x"}


@pytest.mark.unit
@pytest.mark.parametrize(
    ("steps", "index"),
    [
        ([{"do": "open", "value": "x"}, {"do": "read_text"}], None),
        ([click("Accept", changed=True), click("Prices", url="/prices")], None),
        ([FILL, click("More", changed=True), click("Save", text="Saved")], None),
        ([FILL, click("Next", url="/review"), click("Confirm", changed=True)], 2),
        ([FILL, click("Save", request="POST /a"), FILL, click("Save", changed=True)], 3),
        ([FILL, click("Find", request="GET /a"), click("Send", changed=True)], 2),
        ([FILL], 0),
    ],
)
def test_the_last_action_is_what_must_be_confirmed(steps, index):
    assert unconfirmed_step(list(map(FlowStep.model_validate, steps))) == index


@pytest.mark.unit
def test_a_request_without_its_method_is_refused(tmp_path):
    write_flow(tmp_path / "add.yaml", "x", click("Save", request="/save"))
    with pytest.raises(InvalidArgument, match="write a method and a path"):
        flow_files.load(tmp_path / "add.yaml")
