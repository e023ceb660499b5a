"""A flow as a regression test: checks of a step's value, page errors, and the test that `export --pytest` writes."""

import ast
import json
import shutil
import subprocess
import sys

import pytest

from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings
from tabyard.errors import CheckFailed, InvalidArgument
from tabyard.features.flows import flow_files
from tabyard.features.flows.flow_format import Flow
from tabyard.features.flows.playwright_export import to_playwright
from tabyard.features.flows.pytest_export import to_pytest
from tabyard.features.flows.step_checks import check_returned
from tabyard.testing import App
from tests.support.agent import clean_environment, serving
from tests.support.site import Site

FITS = "document.documentElement.scrollWidth <= innerWidth"
SCRIPT = """open_page(url)
fill_form({"Customer": name}, "Save")
assert find(f"text=Saved {name}")
assert evaluate(FITS).value
""".replace("FITS", repr(FITS))
FAULTS = {
    "wide": "document.body.style.width = '5000px'",
    "throws": "setTimeout(() => { throw new Error('no total') })",
    "rejects": "Promise.reject(new Error('no total'))",
    "silent": "$('said').textContent = 'Try later'",
}


def serve_app(site, fault=""):
    site.page("ok", "/orders")
    return site.page(
        f"""<h1>Orders</h1><label>Customer <input id=who></label><button id=save>Save</button>
        <p id=said role=status></p>
        <script>$('save').onclick = async () => {{
            await fetch('/orders', {{method: 'POST', body: $('who').value}});
            $('said').textContent = `Saved ${{$('who').value}}`;
            {FAULTS.get(fault, "")}
        }}</script>""",
        "/new",
    )


@pytest.fixture(scope="module")
def site():
    with Site() as site:
        yield site


@pytest.fixture(scope="module")
def agent(home, site):
    """A server with the flows `lenient`, `order` and `scripted`. The last two fail on a page error."""
    (home / "site").mkdir()
    with serving(home, "--tools", "+flows,debug", "--local-files", str(home / "site")) as agent:
        agent.open(url := serve_app(site))
        agent.fill({"Customer": "Zoe"}, "Save")
        agent.evaluate(code="document.title")
        agent.evaluate(code=FITS)
        agent.save_flow(name="lenient", variables={"name": "Zoe"})
        assert "is a check" in agent.save_flow(name="order", variables={"name": "Zoe"}, fail_on_page_error=True)
        agent.save_flow(name="scripted", variables={"name": "Zoe", "url": url}, code=SCRIPT, fail_on_page_error=True)
        yield agent


def test_a_flow_fails_when_its_evaluate_step_is_no_longer_true(agent, site):
    serve_app(site)
    assert agent.order(name="Ada").startswith("Ran 5 steps.\n")
    serve_app(site, "wide")
    error = agent.error("order", name="Ada")
    assert error.startswith('check_failed: order stopped at step 5, evaluate: it returned "false", not "true".')


@pytest.mark.parametrize("fault", ["throws", "rejects"])
def test_a_page_error_fails_only_the_flows_that_ask_for_it(agent, site, fault):
    url = serve_app(site, fault)
    assert "Ran 5 steps" in agent.lenient(name="Ada")
    assert 'the page threw "Error: no total"' in agent.error("order", name="Ada")
    assert 'the page threw "Error: no total"' in agent.error("scripted", name="Ada", url=url)
    # The errors of earlier runs are not this one's.
    serve_app(site)
    assert "Ran 5 steps" in agent.order(name="Ada")


def test_a_script_cannot_catch_a_page_error(agent, site):
    code = f"open_page({serve_app(site, 'throws')!r})\ntry:\n    click('Save')\nexcept Exception:\n    pass"
    agent.save_flow(name="catching", code=code, fail_on_page_error=True)
    assert agent.error("catching").startswith("check_failed: catching stopped: the page threw")


@pytest.mark.long
def test_the_exported_tests_pass_on_the_good_app_and_fail_on_each_broken_one(agent, cli, tmp_path):
    """One run of pytest has them all: each copy of the tests has an app of its own."""
    with Site() as good, Site() as wide, Site() as throws, Site() as silent:
        for fault, app in {"good": good, "wide": wide, "throws": throws, "silent": silent}.items():
            url, test = serve_app(app, fault), tmp_path / f"test_{fault}.py"
            cli("export", agent.data / "flows/order.yaml", "--pytest", "--out", test)
            test.write_text(f"import os\nos.environ['APP_URL'] = {app.url!r}\n{test.read_text()}")
            if fault in ("good", "silent"):
                test = tmp_path / f"test_{fault}_script.py"
                cli("export", agent.data / "flows/scripted.yaml", "--pytest", f"--var=url={url}", "--out", test)
        command = [sys.executable, "-m", "pytest", "-q", "-rA", "--tb=short"]
        ran = subprocess.run(command, cwd=tmp_path, env=clean_environment(tmp_path), capture_output=True, text=True)
        assert [request.body for request in good.hits("/orders", "POST")] == [b"Zoe", b"Zoe"]
    assert "4 failed, 2 passed" in ran.stdout, ran.stdout + ran.stderr
    for expected in (
        "PASSED test_good.py::test_order",
        "PASSED test_good_script.py::test_scripted",
        "assert False is True",
        'the page threw "Error: no total"',
        'the page does not say "Saved Zoe"',
        "line 3: the assert failed",
        "The script starts at line 9 of",
    ):
        assert expected in ran.stdout, ran.stdout


def test_the_exported_test_has_a_line_for_each_step_and_check(agent, cli, site):
    test = cli("export", agent.data / "flows/order.yaml", "--pytest", "--var", "name=Ada")
    assert f'URL = os.environ.get("APP_URL", "{site.url}")' in test
    assert [line.strip() for line in test[test.index("def test_order") :].splitlines()[1:]] == [
        'with App({"name": "Ada"}, fail_on_page_error=True) as app:',
        'app.open(URL + "/new")',
        'assert app.is_at("/new")',
        'app.fill("textbox", "Customer", "{{name}}")',
        'app.click("button", "Save")',
        'assert app.sent("POST /orders")',
        'assert app.says("Saved {{name}}")',
        'app.evaluate("document.title")',
        f'assert app.evaluate("{FITS}") is True',
    ]


def test_a_flow_on_a_local_file_replays_and_is_exported_with_its_folder(agent, cli, home):
    (home / "site/a page.html").write_text("<button onclick=\"this.after('Counted')\">Count</button>")
    agent.open("./a page.html", session="files")
    agent.click("Count", session="files")
    agent.save_flow(name="count", session="files")
    assert "Counted" in agent.count()
    test = cli("export", agent.data / "flows/count.yaml", "--pytest", "--local-files", home / "site")
    assert f'App(local_files="{home / "site"}")' in test
    assert 'app.open("./a page.html")' in test


def test_an_app_takes_any_step_and_keeps_a_secret_variable_masked(data, site):
    url = site.page("""<table><tr><th>Name<th>
        <tr><td>Ada<td><button onclick="confirm('Sure?') && this.remove()">Delete</button>
        <tr><td>Bo<td><button>Delete</button></table><input aria-label=Key oninput="$('echo').textContent = value">
        <p id=echo></p>""")
    with App(secret_variables={"key": "k3y-0f-the-h0use"}) as app:
        app.open(url)
        app.click("button", "Delete", row={"Name": "Ada"})
        assert app.says("Sure?")
        app.do("accept_dialog")
        assert app.changed()
        assert app.evaluate("document.querySelectorAll('button').length") == 1
        assert app.returned("2").problem == 'it returned "1", not "2".'
        app.do("type", "textbox", "Key", value="{{key}}")
        assert "h0use" not in app.evaluate("document.body.innerText")
        with pytest.raises(InvalidArgument, match="click has no option `rows`"):
            app.click("button", "Delete", rows=["Bo"])


@pytest.mark.long
@pytest.mark.parametrize(("fault", "said"), [("", ""), ("wide", "not 'true'"), ("rejects", "threw 'no total'")])
def test_the_playwright_script_has_the_same_checks(agent, site, tmp_path, fault, said):
    serve_app(site, fault)
    (tmp_path / "order.py").write_text(to_playwright(flow_files.load(agent.data / "flows/order.yaml").flow))
    command = [sys.executable, "order.py", "--browser", shutil.which(find_browser(Settings())), "--var=name=Ada"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (bool(ran.returncode), said in ran.stderr) == (bool(fault), True), ran.stderr


@pytest.mark.unit
@pytest.mark.parametrize(
    ("wanted", "value", "fits"),
    [
        ("true", True, True),
        ("true", 1, False),
        ("3", 3, True),
        ("3", 31, False),
        ("{{#}} items for {{name}}", "12 items\nfor Ada", True),
        ("items", "12 items", False),
        ('{"b":[1,2],"a":null}', {"a": None, "b": [1, 2]}, True),
        ("", "", True),
        ("", None, False),
    ],
)
def test_what_returns_accepts(wanted, value, fits):
    if fits:
        assert check_returned(wanted, value, {"name": "Ada"}) is None
    else:
        with pytest.raises(CheckFailed, match="it returned"):
            check_returned(wanted, value, {"name": "Ada"})


@pytest.mark.unit
def test_a_flow_without_the_new_keys_has_no_new_check(tmp_path):
    steps = [{"do": "evaluate", "value": "false", "as": "result"}]
    (tmp_path / "old.yaml").write_text(json.dumps({"version": 1, "name": "old", "steps": steps}))
    flow = flow_files.load(tmp_path / "old.yaml").flow
    assert (flow.steps[0].expect.returns, flow.fail_on_page_error) == (None, False)


@pytest.mark.unit
@pytest.mark.parametrize("text", ['"""); boom("', "'''\"\"\"\nboom()", "ends in \\", "\u2028\r\0é"])
def test_no_text_becomes_code_in_a_test(text):
    steps = [{"do": "open", "value": "http://localhost"}, {"do": "evaluate", "value": text}]
    for fields in ({"steps": steps}, {"code": text}):
        tree = ast.parse(to_pytest(Flow(name="odd-one", description=text, **fields), {}, None))
        assert text in [node.value.strip(" \n") for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        assert "boom" not in [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]


@pytest.mark.unit
def test_a_secret_variable_is_never_written_and_another_needs_a_value():
    steps = [{"do": "open", "value": "http://localhost/{{page}}?key={{key}}"}]
    flow = Flow(name="visit", variables={"page": {}, "key": {"secret": True}}, steps=steps)
    assert 'secret_variables={"key": os.environ["KEY"]}' in to_pytest(flow, {"page": "a"}, None)
    with pytest.raises(InvalidArgument, match="--var page=VALUE"):
        to_pytest(flow, {}, None)
    with pytest.raises(InvalidArgument, match="reads it from KEY"):
        to_pytest(flow, {"page": "a", "key": "b"}, None)
