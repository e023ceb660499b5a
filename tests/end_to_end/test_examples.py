"""The examples, installed as a package: as plug-ins, by themselves, and in a server of their own."""

import base64
import csv
import io
import json
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import pytest
from mcp import Client, StdioServerParameters
from PIL import Image

from tests.end_to_end.test_packaging import UV
from tests.support.agent import clean_environment, serving
from tests.support.console import COOKIE, audit_of, bridged, with_login
from tests.support.http_server import ROOT, agent_of, run_tabyard

pytestmark = [pytest.mark.long, pytest.mark.needs("node-modules")]

PLUGINS = "render_chart,total_csv,highlight,fetch_signed_in"
BARS = {
    "data": {"values": [{"kind": "<b>Bolts", "count": 3}, {"kind": "Nuts", "count": 5}]},
    "mark": "bar",
    "encoding": {"x": {"field": "kind"}, "y": {"field": "count", "type": "quantitative"}},
}


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    target = tmp_path_factory.mktemp("packages")
    subprocess.run(
        [UV, "pip", "install", "-q", "-p", sys.executable, "--target", target, ROOT / "examples"], check=True
    )
    return {"PYTHONPATH": str(target), "NODE_MODULES": str(ROOT / "node_modules"), "TABYARD_CONSOLE_PORT": "0"}


@pytest.fixture(scope="module")
def shared_server(home, variables):
    with serving(home, "--browser-tasks", "--plugins", PLUGINS, **variables) as agent:
        yield agent


def texts_and_bars(svg):
    root = ElementTree.fromstring(svg)
    bars = [each for each in root.iter() if each.get("aria-roledescription") == "bar"]
    return {each.text for each in root.iterfind(".//{*}text")}, len(bars)


@pytest.mark.smoke
def test_plug_ins_are_listed_with_typed_arguments_and_the_agent_gets_no_browser_task(agent):
    tools = {tool.name: tool for tool in agent.portal.call(agent.client.list_tools).tools}
    assert tools["total_csv"].input_schema["required"] == ["text", "group", "column"]
    assert set(PLUGINS.split(",")) < tools.keys()
    assert "switched off" in agent.error("browser_task", code="() => 1")
    assert agent.error("highlight").startswith("invalid_argument: passage is missing")


def test_a_plug_in_that_is_not_installed_stops_the_start(tmp_path):
    done = run_tabyard(tmp_path, "serve", "--plugins", "render_chart")
    assert (done.returncode, "no plug-in 'render_chart' is installed" in done.stderr) == (2, True)


@pytest.mark.smoke
def test_a_chart_is_rendered_in_the_tab(agent, site, home):
    agent.open(url := site.page("Tab"))
    texts, bars = texts_and_bars(agent.render_chart(spec=BARS))
    assert ({"<b>Bolts", "Nuts"} <= texts, bars) == (True, 2)
    step, call = audit_of(home)[-2:]
    assert (step["tool"], step["label"], step["url"], call["tool"]) == (
        "browser_task",
        "Draw a chart",
        url,
        "render_chart",
    )
    assert agent.error("render_chart", spec={"mark": "nothing"}).startswith("script_error")


def test_the_chart_runs_by_itself(tmp_path, variables):
    (tmp_path / "spec.json").write_text(json.dumps(BARS))
    command = [sys.executable, "-m", "tabyard_examples.chart", tmp_path / "spec.json"]
    assert texts_and_bars(subprocess.check_output(command, env=clean_environment(tmp_path, **variables)))[1] == 2


def test_ten_thousand_rows_are_added_up_with_progress(agent):
    rows = [(f'Region, "{number % 7}"', number % 100) for number in range(10_000)]
    csv.writer(text := io.StringIO()).writerows([("region", "amount"), *rows])
    expected, heard = Counter(), []
    for region, amount in rows:
        expected[region] += amount

    async def call():
        async def hear(*progress):
            heard.append(progress)

        arguments = {"text": text.getvalue(), "group": "region", "column": "amount"}
        return await agent.client.call_tool("total_csv", arguments, progress_callback=hear)

    assert json.loads(agent.portal.call(call).content[0].text) == expected
    assert heard[0] == (2500, 10_000, "rows")
    assert "no column price" in agent.error("total_csv", text="a,b\n1,2", group="a", column="price")


def test_a_passage_is_highlighted_and_brought_into_view(agent, site):
    def yellow():
        picture = agent.raw("screenshot", format="png").content[1].data
        colours = Image.open(io.BytesIO(base64.b64decode(picture))).convert("RGB").getcolors(2**24)
        return sum(pixels for pixels, colour in colours if colour == (255, 228, 92))

    page = "<p style='margin-top: 300vh'>It was <a href=#>the best</a>\n of <i>times</i>.<p hidden>Never said"
    agent.open(site.page(page, headers={"Content-Security-Policy": "default-src 'none'"}))
    assert (agent.highlight(passage="Never said"), yellow()) == ("The page does not have that passage.", 0)
    assert agent.highlight(passage="was the best of times") == "Highlighted."
    assert yellow() > 500


def test_another_server_fetches_as_the_person_and_never_gets_their_cookie(tmp_path, variables, site, window):
    with_login(site)
    environment, heard = clean_environment(tmp_path, **variables), []
    server = StdioServerParameters(command=sys.executable, args=["-m", "tabyard_examples.own_server"], env=environment)
    # On a name of its own: a browser sends a host's cookies to each of its ports.
    window.add_cookies([{"name": "sid", "value": COOKIE, "url": site.other_url, "httpOnly": True}])
    window.on(
        "page",
        lambda page: page.on("websocket", lambda socket: socket.on("framesent", lambda frame: heard.append(frame))),
    )
    window.on("request", lambda request: site.other_url in request.url or heard.append(request.all_headers()))
    with agent_of(Client(server), tmp_path) as agent:
        assert "no_page" in agent.error("fetch", url=f"{site.other_url}/account")
        page = bridged(window, site.page(agent.script_tag(origin=site.other_url), other_site=True))
        assert agent.fetch(url=f"{site.other_url}/account") == '{"balance": 42}'
        page.evaluate("0")
    assert "balance" in str(heard)
    assert COOKIE not in str(heard) + "".join(path.read_text() for path in agent.data.rglob("*.json*"))


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["chart"], "Usage: python -m tabyard_examples.chart SPEC.json"),
        (["chart", "spec.json"], "Run `npm install vega`"),
        (["totals", "absent.csv", "a", "b"], "No such file or directory: 'absent.csv'"),
        (["highlight", "A passage"], "tabyard pair"),
    ],
)
def test_by_itself_an_example_says_in_one_line_what_it_lacks(tmp_path, variables, words, says):
    (tmp_path / "spec.json").write_text(json.dumps(BARS))
    command = [sys.executable, "-m", f"tabyard_examples.{words[0]}", *words[1:]]
    environment = clean_environment(tmp_path, **variables | {"NODE_MODULES": "absent"})
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, says in line) == (1, True), line
