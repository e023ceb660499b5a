"""The tools as subcommands, `fetch` and `skill`."""

import csv
import io
import json
import os
import re
import shlex
from importlib.metadata import version

import pytest
from PIL import Image

import tabyard.tools  # noqa: F401
from tabyard.runtime.dispatch.tool_registry import TOOLS
from tests.support.command_line import finished, shell_in

pytestmark = [pytest.mark.long, pytest.mark.starts_first]

FORM = """<title>Form</title><form onsubmit="report(JSON.stringify([...new FormData(this)])); return false">
<label>Full name <input name="name"></label><input id="a" name="a" aria-label="A"><input name="q=r" aria-label="Q">
<label>text <input name="text"></label><label><input type="checkbox" name="news"> News</label>
<label>Sizes <select name="size" multiple><option>S<option>M<option>L</select></label><button>Send</button></form>
<p id="note">Grüße 日本語</p>"""


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    with shell_in(tmp_path_factory.mktemp("home")) as shell:
        yield shell


@pytest.fixture
def fresh(tmp_path):
    with shell_in(tmp_path) as shell:
        yield shell


@pytest.fixture
def form(shell, site):
    return shell.ok("open-page", site.page(FORM))


def sent(site):
    return [pair for pair in json.loads(site.reported()[0]) if pair[1]]


def test_help_and_version_start_nothing(fresh):
    listed = re.findall(r"^  ([a-z-]+)  ", shown := fresh.ok("--help"), re.MULTILINE)
    assert "..." not in shown.partition("Commands:")[2]
    assert "Other actions: hover," in shown
    assert "[default: local]" in " ".join(fresh.ok("settings").split())
    assert {name.replace("_", "-") for name in TOOLS} | {"serve", "fetch", "stop", "doctor"} <= set(listed)
    assert "Usage: tabyard interact ACTION [SELECTOR] [VALUE]" in fresh.ok("interact", "--help")
    assert fresh.ok("--version") == f"tabyard {version('tabyard')}\n"
    assert fresh.run().returncode == 2
    assert list(fresh.runtime.iterdir()) == []


@pytest.mark.smoke
def test_fields_as_pairs(shell, site, form):
    pairs = ["Full name=Ada = Lovelace", "css=#a=1", 'css=[name="q=r"]=x=y', "text=hi", "News=true"]
    shell.ok("fill-form", *pairs, "Sizes=S", "Sizes=L", "--submit-button", "Send")
    assert sent(site) == [
        ["name", "Ada = Lovelace"],
        ["a", "1"],
        ["q=r", "x=y"],
        ["text", "hi"],
        ["news", "on"],
        ["size", "S"],
        ["size", "L"],
    ]


def test_a_pair_may_name_its_field_by_a_chain(shell, site, form):
    pairs = ["css=form >> text=hi", "css=form >> role=checkbox=true", "css=form >> css=#a=1=2"]
    shell.ok("fill-form", *pairs, "--submit-button", "css=form >> role=button")
    assert sent(site) == [["a", "1=2"], ["text", "hi"], ["news", "on"]]


@pytest.mark.smoke
def test_fields_as_json(shell, site, form):
    shell.ok("fill-form", '{"Full name": "Zoë", "News": true, "Sizes": ["M"]}', "--submit-button=Send")
    assert sent(site) == [["name", "Zoë"], ["news", "on"], ["size", "M"]]


@pytest.mark.parametrize(
    "words",
    [["-5"], ["- a list"], ["-h"], ["--", "--help"], ["--", "--json"], ["--text", "--help"], ["--- cut ---"]],
    ids=" ".join,
)
def test_text_may_start_with_a_dash(shell, site, form, words):
    shell.ok("type-text", "Full name", "--submit", *words)
    assert sent(site) == [["name", words[-1]]]


def test_a_lone_word_is_the_text_to_select_or_insert(shell, site, form):
    shell.ok("type-text", "A", "red mug")
    shell.ok("interact", "select-text", "red")
    shell.ok("interact", "insert-text", "blue")
    shell.ok("interact", "press", "End s Enter")
    assert sent(site) == [["a", "blue mugs"]]


@pytest.mark.parametrize(
    "words", [["Enter"], ["A", "Enter"], ["--selector", "A", "Enter"], ["A", "--value", "Enter"]], ids=" ".join
)
def test_optional_words_are_flags_too(shell, site, form, words):
    shell.ok("type-text", "A", "x")
    shell.ok("interact", "press", *words)
    assert sent(site) == [["a", "x"]]


@pytest.mark.smoke
def test_json_is_the_typed_result_in_utf8(shell, form):
    result = shell.json("get-text", "css=#note", PYTHONIOENCODING="ascii")
    assert (result["content"].strip(), result["next_offset"]) == ("Grüße 日本語", None)
    assert shell.json("snapshot")["title"] == "Form"
    assert shell.json("evaluate", "[1 + 1]")["value"] == [2]
    assert shell.ok("get_text", "--selector", "css=#note") == shell.ok("get-text", "css=#note")


@pytest.mark.smoke
def test_a_failed_call_exits_1(shell, form):
    assert shell.fails(1, "open-page", "file:///nothing").startswith("blocked: ")
    done = shell.run("snapshot", "--session", "other", "--json")
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (1, "no_page")
    assert "Full name" in shell.ok("snapshot")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("clik e1", "Did you mean click?"),
        ("click", "SELECTOR is missing"),
        ("click Place order", "'order' is one argument too many"),
        ("type-text A --sumbit", "--submit"),
        ("interact wiggle", "'hover'"),
        ("snapshot --max-tokens many", "not a valid integer"),
        ("snapshot --max-tokens 5", "greater than or equal to 100"),
        ("snapshot --find", "--find needs a value"),
        ("snapshot --timeout never", "invalid_settings: --timeout cannot be 'never'"),
        ("fill-form secret", "field 1 is not NAME=VALUE"),
        ("fill-form {oops", "not valid JSON"),
        ("screenshot --out a.png --format jpeg", "a.png would hold a jpeg"),
        ("fetch localhost --text --table", "only one of"),
        ("serve --config missing.toml", "cannot read missing.toml"),
        ("--nonsense", "No such option"),
    ],
)
def test_wrong_usage_exits_2(shell, form, command, message):
    assert message in shell.fails(2, *command.split())


def test_wrong_usage_as_json_leaves_no_process(fresh):
    done = fresh.run("click", "--json")
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (2, "invalid_argument")
    assert fresh.records() == []


@pytest.mark.smoke
def test_screenshots_become_files(shell, site, form):
    out = shell.directory / "shots/form.png"
    assert shell.ok("screenshot", "--out", "shots/form.png").endswith(f"Saved {out}\n")
    assert Image.open(out).format == "PNG"
    downloads = shell.home / "data/downloads"
    paths = shell.json("screenshot")["paths"] + shell.json("screenshot")["paths"]
    assert paths == [str(downloads / "screenshot.jpg"), str(downloads / "screenshot (1).jpg")]
    assert shell.ok("screenshot", "--out", "form.pdf") == f"Saved {shell.directory / 'form.pdf'}\n"
    assert (shell.directory / "form.pdf").read_bytes().startswith(b"%PDF")
    assert shell.fails(1, "screenshot", "--out", "form.pdf/x.png").startswith("storage_failed: ")
    shell.ok("open-page", site.page('<div style="height: 3500px">Long</div>'))
    parts = shell.json("screenshot", "--full-page", "--out", "long.png")["paths"]
    assert parts == [str(shell.directory / name) for name in ("long.png", "long-2.png")]


@pytest.mark.parametrize("command", ["snapshot", "--help", "skill"])
def test_a_closed_pipe_is_no_error(shell, form, command):
    reading, writing = os.pipe()
    os.close(reading)
    done = shell.run(command, stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.smoke
def test_fetch_gives_the_whole_text(fresh, site):
    paragraphs = [f"Paragraph {number} tells of " + "the long road home, " * 10 + "again." for number in range(200)]
    url = site.page("<main>" + "".join(f"<p>{text}</p>" for text in paragraphs))
    assert [line for line in fresh.ok("fetch", url, "--text").splitlines() if line] == paragraphs
    assert list(fresh.runtime.iterdir()) == []


def test_fetch_gives_all_rows(fresh, site):
    rows = [[f"Item number {number}", f"-{number}", "=1+1"] for number in range(900)]
    cells = "".join("<tr>" + "".join(f"<td>{cell}" for cell in row) for row in rows)
    url = site.page(f"<table><tr><th>Name<th>Change<th>Note{cells}</table>")
    printed = list(csv.reader(io.StringIO(fresh.ok("fetch", url, "--table", "--format", "csv"))))
    assert printed == [["Name", "Change", "Note"], *([name, change, "'=1+1"] for name, change, _ in rows)]
    table = json.loads(fresh.ok("fetch", url, "--table", "--format", "json"))
    assert ([list(row.values()) for row in table["rows"]], table["row_count"]) == (rows, 900)


def test_fetch_gives_a_view_or_a_picture(fresh, site):
    url = site.page(FORM)
    assert 'button "Send"' in fresh.json("fetch", url)["text"]
    fresh.ok("fetch", url, "--screenshot", "page.jpg", "--viewport", "500x400")
    assert Image.open(fresh.directory / "page.jpg").size == (500, 400)


def test_fetch_exits_1_for_a_challenge_or_a_part_of_a_table(fresh, site):
    assert fresh.run("fetch", site.page("<p>Verify you are human"), "--text").returncode == 1
    site.page("<table><tr><th>Id<tr><td>2</table>", "/rows/page/2")
    url = site.page("<table><tr><th>Id<tr><td>1</table><a href=/rows/page/2>Next</a>", "/rows")
    part = fresh.run("fetch", url, "--table", "--format", "csv")
    assert (part.returncode, part.stdout) == (1, "Id\n1\n")
    assert "--all-pages" in part.stderr
    assert fresh.ok("fetch", url, "--table", "--all-pages", "--format", "csv") == "Id\n1\n2\n"


def test_fetch_keeps_warnings_out_of_the_content(fresh, site):
    done = fresh.run("fetch", site.page("<p>No such page</p>", status=404), "--text")
    assert (done.stdout, done.stderr) == ("No such page\n", "The server answered with status 404.\n")
    assert done.returncode == 1
    assert fresh.fails(1, "fetch", site.page(FORM), "--table").startswith("not_found: ")
    assert "is a file, not a page" in fresh.fails(1, "fetch", site.file("/a.zip", b"PK", "application/zip"), "--text")


def test_a_terminated_fetch_leaves_nothing(fresh, site):
    site.routes["/held"] = lambda request: request.hold()
    command = fresh.start("fetch", site.url + "/held", TMPDIR=fresh.runtime)
    with site.arrived:
        assert site.arrived.wait_for(lambda: site.hits("/held"), timeout=30)
    command.terminate()
    assert finished(command).returncode == 143
    assert list(fresh.runtime.glob("tabyard-*")) == []


@pytest.mark.smoke
def test_the_skill_shows_only_commands_that_parse(fresh, monkeypatch):
    from tabyard.interfaces.cli.tool_commands import parse

    skill = fresh.ok("skill")
    assert re.match(r"---\nname: tabyard\ndescription: .+\n---\n", skill)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"print(1)")))
    lines = [line.partition("<<")[0] for line in skill.splitlines() if line.startswith("tabyard ")]
    commands = [shlex.split(line, comments=True)[1:] for line in lines]
    assert len([parse(argv) for argv in commands if argv != ["stop"]]) > 8


def test_with_no_traces_the_list_says_how_to_get_one(fresh):
    assert fresh.ok("trace").startswith("No session has a trace. One is kept")


def test_a_login_with_no_display_names_another_way(fresh, site):
    error = fresh.fails(1, "login", "shop", site.page("Sign in"), DISPLAY="", WAYLAND_DISPLAY="")
    assert ("tabyard logins import" in error, "--headed" in error) == (True, False)


def test_an_exported_script_comes_with_what_it_needs(fresh, site):
    flow = {"version": 1, "name": "visit", "steps": [{"do": "open", "value": site.page("Hello")}]}
    (fresh.directory / "visit.yaml").write_text(json.dumps(flow))
    assert "pip install playwright" in fresh.ok("export", "visit.yaml", "--out", "visit.py")


def test_a_model_that_cannot_be_used_stops_an_eval_before_any_task(fresh, site):
    task = {"name": "look", "url": site.page("Hello"), "act": "reload", "check": {"script": "true"}}
    (fresh.directory / "tasks.yaml").write_text(json.dumps({"version": 1, "tasks": [task]}))
    assert "cannot be used" in fresh.fails(2, "eval", "tasks.yaml", "--models", "none,nobody:x")
    assert not site.requests


def test_doctor_checks_the_model_and_does_not_call_it(fresh, site):
    done = fresh.run("doctor", "--model", "nobody:x")
    assert (done.returncode, bool(re.search(r"problem +Model .* cannot be used", done.stdout))) == (1, True)
    assert re.search(r"ok +Model", fresh.ok("doctor", "--model", "x", "--model-url", site.page("No model")))
    assert not site.requests


def test_a_server_whose_model_has_no_key_does_not_start(fresh, tmp_path):
    # Any attempt to start this browser would be logged.
    flags = "--warm", "--browser", str(tmp_path / "missing")
    error = fresh.fails(2, "serve", *flags, "--model", "anthropic:x", ANTHROPIC_API_KEY="")
    assert error.endswith("cannot be used: ANTHROPIC_API_KEY is not set. Set it, and start Tabyard again.\n")
    assert "browser did not start" not in error


def test_only_a_server_with_a_model_needs_the_llm_extra(fresh, tmp_path):
    (tmp_path / "pydantic_ai.py").write_text("raise ImportError")
    assert "needs the llm extra" in fresh.fails(2, "serve", "--no-warm", "--model", "openai:x", PYTHONPATH=tmp_path)
    assert fresh.ok("serve", "--no-warm", PYTHONPATH=tmp_path) == ""
