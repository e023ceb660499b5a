"""`tabyard replay --rows`: files as spreadsheets save them, the journal and the results."""

import csv
import json
from pathlib import Path

import pytest
from filelock import FileLock

from benchmarks.flows import killing
from tabyard.errors import TabyardError
from tabyard.features.flows.flow_format import Flow
from tabyard.features.flows.rows.cell_values import FileFormat
from tabyard.features.flows.rows.csv_rows import parse_rows, refuse_unclear
from tests.support.command_line import shell_in

pytestmark = pytest.mark.long

FLOW = Flow(
    name="add",
    variables={"zip_code": {}, "name": {}, "total": {"type": "number"}, "paid": {"type": "boolean", "default": "no"}},
    steps=[{"do": "open", "value": "x"}],
)
CLEAN = 'zip_code,name,total,paid\n01234,"Zoë, Jr.",42.50,true\n00042,=Bea,1234.5,false\n'


def values(content, secrets=()):
    content = content if isinstance(content, bytes) else content.encode()
    rows = parse_rows(content, "rows.csv", FLOW, (), secrets, FileFormat())
    refuse_unclear(rows.rows, "rows.csv")
    return [row.values for row in rows.rows]


@pytest.mark.unit
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        "sep=;\nZIP Code;NAME;Total;Paid\n01234;Zoë, Jr.;42,50;WAHR\n00042;=Bea;1.234,5;FALSCH\n",
        "zip-code\tName\tTotal\tPaid\n01234\tZoë, Jr.\t42.50\tx\n00042\t=Bea\t1,234.5\t\n".encode("utf-16"),
        "Orders by name,,,\n,,,\n" + CLEAN.replace("true\n", "true\n,,,\n\n") + ",,,\n",
        'Note,paid,total,name,zip_code\n,Yes,42.50," Zoë, Jr. ","=""01234"""\n,No,1234.5,\'=Bea,\'00042',
    ],
)
def test_a_file_as_people_save_it_gives_the_same_rows(content):
    assert values(content) == [
        {"zip_code": "01234", "name": "Zoë, Jr.", "total": "42.50", "paid": "true"},
        {"zip_code": "00042", "name": "=Bea", "total": "1234.5", "paid": "false"},
    ]


@pytest.mark.unit
@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("zip_code,total\n1,2\n", 'no column for name.*has "zip_code", "total"'),
        ("zip_code,name,Name,total\n1,2,3,4\n", "columns 2 and 3"),
        (CLEAN + "1,Ada, Countess,3,true\n", "line 4: it has 5 cells"),
        (CLEAN + '1,"Ada,3,true\n', "line 4 .* not valid CSV"),
        ("zip_code;name;total\n1;Ada;1,234\n", "line 2: total: .*decimals or thousands"),
        (CLEAN + "1,%PIN%,3,true\n", "line 4: name names a secret"),
        ("zip_code,name,total\n1,Łukasz,3\n".encode("cp1250"), "line 2 .* not UTF-8.* --encoding"),
        ("zip_code,name,total\n1,Dvořák,3\n".encode("cp1250"), "line 2 .* not UTF-8.* --encoding"),
        ("zip_code,name,total\n1,Наталья,3\n".encode("cp1251"), "line 2 .* not UTF-8.* --encoding"),
        ("zip_code,name,total\n1,Müller,3\n".encode() + b"2,\xff,4\n", "line 2 .* not UTF-8.* --encoding"),
        (CLEAN + "Total,,1277,\n", "line 4: .* totals"),
        ("zip_code,name,total,tabyard_flow,tabyard_status\n1,Ada,3,pay,done\n", 'results of the flow "pay"'),
        (b"PK\x03\x04", "workbook"),
    ],
)
def test_a_file_that_cannot_be_read_for_sure_is_refused(content, error):
    with pytest.raises(TabyardError, match=f"(?s){error}"):
        values(content, secrets=["PIN"])


@pytest.fixture
def shell(tmp_path, site):
    site.page("<p role=status>Added.</p><p id=receipt>=1+1</p>", "/added")
    form = """<form method=post action=/added><label>Name <input name=name></label>
    <label>Size <select name=size><option>S<option>M</select></label><button>Add</button></form>"""
    flow = {
        "version": 1,
        "name": "add",
        "variables": {"name": {}, "size": {"default": "S"}},
        "steps": [
            {"do": "open", "value": site.page(form)},
            {"do": "fill", "element": {"role": "textbox", "name": "Name"}, "value": "{{name}}"},
            {"do": "fill", "element": {"role": "select", "name": "Size"}, "value": "{{size}}"},
            {"do": "click", "element": {"role": "button", "name": "Add"}, "expect": {"text": "Added."}},
            {
                "do": "read_text",
                "element": {"role": "text", "name": "{{*}}", "selector": "css=#receipt"},
                "as": "receipt",
            },
        ],
    }
    with shell_in(tmp_path) as shell:
        (shell.directory / "add.yaml").write_text(json.dumps(flow))
        yield shell


def test_a_killed_run_resumes_and_sends_no_row_twice(shell, site):
    (shell.directory / "rows.csv").write_text("name\n" + "".join(f"{n:03}\n" for n in range(14)))
    argv = ["add.yaml", "--rows", "rows.csv", "--parallel", "2"]
    assert killing.kill_and_resume(shell, site, argv, 2, killing.random_pause(4, 10)) == 2
    outcomes = killing.account(shell.directory / "rows.add.results.csv", "name", killing.arrivals(site, "name"))
    assert outcomes.total() == 14
    assert outcomes.keys() <= {"done, arrived 1", "in_doubt, arrived 1", "in_doubt, arrived 0"}
    assert outcomes["done, arrived 1"] >= 10


def test_a_second_run_of_the_same_rows_is_told_to_wait(shell):
    (shell.directory / "rows.csv").write_text("name\nAda\n")
    with FileLock(shell.directory / "rows.add.journal.lock"):
        assert "another replay is using" in shell.run("replay", "add.yaml", "--rows", "rows.csv").stderr


@pytest.mark.smoke
def test_each_row_is_accounted_for_and_only_unsent_ones_run_again(shell, site):
    def answer(request):
        request.reply(*(b"Broken", 500) if b"Bea" in request.body else added[:1])

    added, site.routes["/added"] = site.routes["/added"], answer
    rows = shell.directory / "rows.csv"
    rows.write_text("Name;Size\n=Ada;M\nBea;S\nChen;XL\n")
    done = shell.run("replay", "add.yaml", "--rows", "rows.csv", "--parallel", "1")
    assert (done.returncode, "--again 3" in done.stdout) == (1, True)
    with (shell.directory / "rows.add.results.csv").open(encoding="utf-8-sig") as file:
        results = [(row["Name"], row["tabyard_status"], row["tabyard_receipt"]) for row in csv.DictReader(file)]
    assert results == [("'=Ada", "done", "'=1+1"), ("Bea", "in_doubt", ""), ("Chen", "failed", "")]

    rows.write_text("Name;Size\nChen;M\nBea;S\n=Ada;M\n")
    with (shell.directory / "rows.add.journal").open("ab") as journal:
        journal.write(b'{"row": "to')
    summary = json.loads(shell.run("replay", "add.yaml", "--rows", "rows.csv", "--json").stdout)
    assert (summary["done"], summary["lines_in_doubt"]) == (2, [3])
    # The results are a natural file to correct and run again.
    assert shell.run("replay", "add.yaml", "--rows", "rows.add.results.csv").stdout.startswith("2 of 3 rows done")
    assert killing.arrivals(site, "name") == {"=Ada": 1, "Bea": 1, "Chen": 1}


def test_excels_plain_csv_is_explained_before_any_row_is_sent(shell, site):
    rows = "Name;Size\r\nMüller – 5 €;M\r\n4,11111E+15;S\r\nTotal (2 rows);\r\n"
    (shell.directory / "rows.csv").write_bytes(rows.encode("cp1252"))
    argv = ["replay", "add.yaml", "--rows", "rows.csv"]
    refusal = shell.fails(1, *argv)
    assert 'line 3: name: "4,11111E+15" is a long number that a spreadsheet shortened' in refusal
    assert "line 4: it looks like a row of totals" in refusal
    assert site.requests == []

    (shell.directory / "rows.csv").write_bytes(rows.replace("4,11111E+15", "4111").encode("cp1252"))
    assert shell.json(*argv, "--as-written", "4")["done"] == 3
    # A row that was sent needs no second confirmation.
    assert shell.json(*argv)["done"] == 3
    assert killing.arrivals(site, "name") == {"Müller – 5 €": 1, "4111": 1, "Total (2 rows)": 1}


def test_two_flows_on_one_file_each_keep_their_results(shell, site):
    (shell.directory / "rows.csv").write_text("name\nAda\n")
    steps = [{"do": "open", "value": site.page("Hello") + "?name={{name}}"}]
    look = {"version": 1, "name": "look", "variables": {"name": {}}, "steps": steps}
    (shell.directory / "look.yaml").write_text(json.dumps(look))
    added, looked = (shell.json("replay", flow, "--rows", "rows.csv") for flow in ("add.yaml", "look.yaml"))
    assert "tabyard_receipt" in Path(added["results"]).read_text("utf-8")
    assert "tabyard_receipt" not in Path(looked["results"]).read_text("utf-8")


def test_what_is_missing_is_named_before_the_first_step(shell, site):
    (shell.directory / "rows.csv").write_text("size\nM\n")
    assert "no column for name" in shell.fails(1, "replay", "add.yaml", "--rows", "rows.csv")
    assert "needs a value for name" in shell.fails(1, "replay", "add.yaml")
    assert site.requests == []
