"""`tabyard.anthropic`, through the SDK's own runners and its `tool_result`."""

import asyncio
import base64
import io
import json
import re
import subprocess
import sys

import pytest
from anthropic import Anthropic, AsyncAnthropic
from anthropic.tools import ToolsetConfigError
from anthropic.tools.browser import BetaLocalFilePolicy
from anthropic.types.beta import BetaToolUseBlock
from PIL import Image

import tabyard
from tabyard.anthropic import AsyncBrowserToolset, BrowserToolset
from tabyard.interfaces.python_api import dispatcher_of
from tabyard.interfaces.sync_api import on_loop_of
from tabyard.sync import Tabyard
from tests.apps import django_shop
from tests.support.agent import ref_of
from tests.support.console import audit_of
from tests.support.probes import RED, attachment, box_of, eventually, redirect
from tests.support.scripted_claude import ScriptedClaude, state_of, text_of

ASK = {"model": "scripted", "max_tokens": 100, "messages": [{"role": "user", "content": "Do the task."}]}
OPTIONAL = ("file_upload", "javascript_exec", "read_console", "read_network")
UNMAPPED = {"left_mouse_down", "left_mouse_up", "hold_key"}


def ref(name):
    return {"type": "ref", "ref": name}


def point(x, y):
    return {"type": "coordinate", "x": x, "y": y}


def on(view, name, **more):
    return {"target": ref(ref_of(view, name)), **more}


def image_of(result):
    return Image.open(io.BytesIO(base64.b64decode(result["content"][0]["source"]["data"])))


def tabs_of(result):
    """Each tab's id and last path segment. The active one has a star."""
    return [
        f"{'*' if tab['active'] else ''}{tab['tab_id']} {tab['url'].rpartition('/')[2]}"
        for tab in state_of(result)["tabs"]
    ]


class Model:
    """Uses a toolset as a runner does."""

    def __init__(self, toolset):
        self.toolset = toolset

    def raw(self, name, given=None):
        block = BetaToolUseBlock(type="tool_use", id="toolu_1", toolset_name="browser", name=name, input=given or {})
        return self.toolset.tool_result(block)

    def result(self, name, given=None):
        result = self.raw(name, given)
        assert not result.get("is_error"), text_of(result)
        return result

    def use(self, name, given=None):
        return text_of(self.result(name, given))

    def error(self, name, given=None):
        result = self.raw(name, given)
        assert result.get("is_error"), result
        return text_of(result)

    def open(self, url):
        self.use("navigate", {"url": url})
        return self.use("read_page")


@pytest.fixture(scope="module")
def yard(home):
    with Tabyard(data_dir=home / "data") as yard:
        yield yard


@pytest.fixture
def model(yard, home):
    policy = BetaLocalFilePolicy(upload_roots=[home / "data/uploads"])
    configs = {name: {"enabled": True} for name in OPTIONAL}
    yield Model(BrowserToolset(yard, configs=configs, confirm=lambda _: True, file_policy=policy))
    yard.close_page(all=True)


def django_task(shop):
    def use(name, given=None):
        result = yield name, given or {}
        assert not result.get("is_error"), text_of(result)
        return text_of(result)

    assert "(HTTP 200)" in (yield from use("navigate", {"url": shop.url}))
    view = yield from use("read_page", {"filter": "interactive"})
    yield from use("form_input", on(view, "Username:", value=shop.username))
    yield from use("left_click", on(view, "Password:"))
    yield from use("type", {"text": "%SHOP_PASSWORD%"})
    yield from use("key", {"text": "Return"})
    found = yield from use("find", {"query": "Add link in the Orders row"})
    yield from use("left_click", on(found, "Add"))
    view = yield from use("read_page")
    order = {"Reference:": "ORD-9001", "Customer:": "Ada Lovelace", "Email:": "ada@example.test"}
    for name, value in (order | {"Status:": "Refunded", "Total:": 42.5, "Urgent": True}).items():
        yield from use("form_input", on(view, name, value=value))
    yield from use("left_click", on(view, "Save"))
    view = yield from use("read_page", {"filter": "all"})
    assert "was added successfully" in view
    yield from use("left_click", on(view, "Refunded"))
    return " ".join(sorted(set(re.findall(r"ORD-\d+", (yield from use("get_page_text"))))))


@pytest.mark.long
def test_the_django_task_under_the_sdks_runner(tmp_path, data):
    with django_shop.running(tmp_path / "shop") as shop, ScriptedClaude(django_task(shop)) as api:
        secrets = {"SHOP_PASSWORD": {"value": shop.password, "origins": [shop.url.removesuffix("/admin/")]}}
        with Tabyard(secrets=secrets) as yard, Anthropic(base_url=api.url, api_key="none") as client:
            answer = client.beta.messages.tool_runner(tools=[BrowserToolset(yard)], **ASK).until_done()

    stored = shop.query("select customer, email, status, total, urgent from shop_order where reference = 'ORD-9001'")
    assert stored == [("Ada Lovelace", "ada@example.test", "refunded", 42.5, 1)]
    refunded = shop.query("select reference from shop_order where status = 'refunded' order by reference")
    assert [(each,) for each in answer.content[0].text.split()] == refunded
    assert len(refunded) == 22
    (offered,) = api.asked[0]["tools"]
    assert offered == {"type": "browser_toolset_20260801", "configs": {name: {"enabled": False} for name in UNMAPPED}}
    audit = audit_of(tmp_path)
    assert [line["tool"] for line in audit].count("fill_form") == 7
    assert shop.password not in json.dumps([api.asked, audit])


def test_a_denied_host_stays_denied_under_the_async_runner(site, data):
    denied = site.page("Private", "/denied", other_site=True)
    page = site.page(f'<a href="{denied}">Go</a><img src="{denied}">')

    def script():
        for url in (denied, redirect(site, "/away", denied)):
            result = yield "navigate", {"url": url}
            assert result["is_error"]
            assert text_of(result).startswith("blocked: ")
        yield "navigate", {"url": page}
        view = text_of((yield "read_page", {}))
        assert "Blocked by policy" in view
        assert "deny" in text_of((yield "left_click", on(view, "Go")))
        assert (yield "navigate", {"url": "reload"})["is_error"]
        return "Denied."

    async def job(api):
        async with (
            tabyard.Tabyard(deny_hosts=["localhost"]) as yard,
            AsyncAnthropic(base_url=api.url, api_key="none") as client,
        ):
            return await client.beta.messages.tool_runner(tools=[AsyncBrowserToolset(yard)], **ASK).until_done()

    with ScriptedClaude(script()) as api:
        answer = asyncio.run(job(api))
    assert answer.content[0].text == "Denied."
    assert not site.hits("/denied")


def test_approvals_masking_and_budgets_hold(site, data):
    secrets = {"KEY": {"value": "hunter2-hunter2", "origins": [site.url]}}
    page = site.page('<title>Key hunter2-hunter2</title>hunter2-hunter2 <button onclick="report(1)">Pay</button>')
    with Tabyard(secrets=secrets, approve_writes=["127.0.0.1"], budget_calls=5) as yard:
        model = Model(BrowserToolset(yard))
        results = [model.result("navigate", {"url": f"{page}?hunter2-hunter2"}), model.result("read_page")]
        assert "hunter2" not in json.dumps(results)
        assert "a person must approve" in model.error("left_click", on(text_of(results[1]), "Pay"))
        assert "as a triple click" in model.error("triple_click", on(text_of(results[1]), "Pay"))
        assert "a person must approve" in model.error("key", {"text": "Tab Return"})
        assert "budget" in model.error("get_page_text")
    assert not site.reports


def test_pointer_and_keyboard(model, site):
    html = """<body style="margin:0;height:4000px">
    <div style="width:200px;height:100px;background:red" onclick="report('click ' + event.shiftKey)"
      oncontextmenu="report('menu')" ondblclick="report('double')"></div>
    <div style="width:400px;height:100px" onpointerdown="from = event.clientX"
      onpointerup="report('drag ' + (event.clientX - from))">Track</div>
    <div style="height:50px" onmouseenter="report('enter')">Hover</div>
    <input aria-label="Count" id="count"><button style="position:absolute;top:3500px">Far</button>"""
    view = model.open(site.page(html))
    assert box_of(image_of(model.result("screenshot")), RED)[2] == pytest.approx(200, abs=4)
    zoomed = image_of(model.result("zoom", {"region": [0, 0, 400, 225]}))
    assert (zoomed.size, box_of(zoomed, RED)[2]) == ((1280, 720), pytest.approx(640, abs=8))
    assert "1280x720" in model.error("zoom", {"region": [10, 10, 5, 5]})
    model.use("left_click", {"target": point(50, 50), "modifiers": "shift"})
    model.use("double_click", {"target": point(50, 50)})
    model.use("right_click", {"target": point(50, 50)})
    model.use("left_click_drag", {"from": point(20, 150), "target": point(120, 150)})
    model.use("mouse_move", {"target": point(20, 220)})
    assert set(site.reported(7)) == {"click true", "click false", "double", "menu", "drag 100", "enter"}

    field = ref(ref_of(view, "Count").replace("e", "ref_"))
    model.use("form_input", {"target": field, "value": 1234})
    model.use("left_click", {"target": field})
    model.use("key", {"text": "End BackSpace", "repeat": 2})
    model.use("type", {"text": "é"})
    assert '"12é"' in model.use("javascript_exec", {"text": "const field = $('count'); field.value"})
    assert "Scrolled the page to" in model.use("scroll", {"target": point(600, 400), "scroll_direction": "down"})
    model.use("scroll", {"target": point(600, 400), "scroll_direction": "up", "scroll_amount": 1})
    assert "true" in model.use("javascript_exec", {"text": "scrollY == 200"})
    model.use("scroll_to", on(view, "Far"))
    assert "true" in model.use("javascript_exec", {"text": "scrollY > 2700"})


def test_a_typed_line_break_is_the_enter_key(model, site):
    view = model.open(site.page('<form onsubmit="report(q.value); return false"><input name="q" aria-label="Search">'))
    assert "click one first" in model.error("type", {"text": "bolts\n"})
    model.use("left_click", on(view, "Search"))
    model.use("type", {"text": "bolts\n"})
    assert site.reported() == ["bolts"]


def test_a_triple_click_selects_and_a_middle_click_has_its_button(model, site):
    html = """<input aria-label="City" value="New York" onchange="report(value)">
    <button onauxclick="report(event.button)">Close</button>"""
    view = model.open(site.page(html))
    assert model.use("triple_click", on(view, "City")).startswith("Triple-clicked")
    model.use("type", {"text": "Oslo"})
    assert model.use("middle_click", on(view, "Close")).startswith("Middle-clicked")
    assert sorted(site.reported(2)) == ["1", "Oslo"]


def test_typing_sends_keys_that_follow_the_focus_while_it_is_in_a_text_field(model, site):
    boxes = "".join(
        f'<input aria-label="Digit {n}" maxlength="1" onkeyup="nextElementSibling.focus()">' for n in range(4)
    )
    html = f"""<form>{boxes}<button type="button" onclick="report('pressed')" onfocus="report(
      [...form.querySelectorAll('input')].map((box) => box.value).join(''))">Verify</button></form>"""
    view = model.open(site.page(html))
    model.use("left_click", on(view, "Digit 0"))
    assert "lost the focus after 4 characters" in model.error("type", {"text": "4071 "})
    assert site.reported() == ["4071"]


def test_tabs_keep_their_ids(model, yard, site):
    first = site.page('First <a href="/popup" target="_blank">Open</a>', "/first")
    second, _ = site.page("Second", "/second"), site.page("Popup", "/popup")
    assert "Use navigate" in model.error("screenshot")
    view = model.open(first)
    assert tabs_of(model.result("new_tab")) == ["tab_1 first", "*tab_2 about:blank"]
    assert "tab_2 is empty" in model.error("read_page")
    assert tabs_of(model.result("navigate", {"url": second})) == ["tab_1 first", "*tab_2 second"]

    read = model.result("get_page_text", {"tab_id": "tab_1"})
    assert ("First" in text_of(read), tabs_of(read)) == (True, ["tab_1 first", "*tab_2 second"])
    assert "Second" in model.use("get_page_text")
    model.use("switch_tab", {"tab_id": "tab_1"})
    clicked = model.result("left_click", on(view, "Open"))
    assert tabs_of(clicked) == ["tab_1 first", "tab_2 second", "*tab_3 popup"]
    assert state_of(clicked)["state_changes"] == [{"type": "tab_opened", "tab_id": "tab_3"}]
    assert tabs_of(model.result("close_tab", {"tab_id": "tab_1"})) == ["tab_2 second", "*tab_3 popup"]
    assert "Use list_tabs" in model.error("read_page", {"tab_id": "tab_1"})

    on_loop = on_loop_of(yard)
    on_loop.run(dispatcher_of(on_loop.yard).sessions.park_all(0))
    assert "Second" in model.use("get_page_text", {"tab_id": "tab_2"})
    assert tabs_of(model.result("list_tabs")) == ["tab_2 second", "*tab_3 popup"]
    model.use("navigate", {"url": first})
    assert "/popup" in model.use("navigate", {"url": "back"})


def test_the_keyboard_answers_dialogs(model, site):
    view = model.open(site.page("""<button onclick="report(confirm('Sure?')); report(prompt('Who?'))">Ask</button>"""))
    assert "Enter accepts" in model.use("left_click", on(view, "Ask"))
    assert "dialog_open" in model.error("key", {"text": "a"})
    model.use("key", {"text": "Escape"})
    # The second dialog may open after the reply to the first.
    assert eventually(lambda: "Who?" in model.use("read_page"))
    model.use("type", {"text": "Ada"})
    model.use("key", {"text": "Return"})
    assert sorted(site.reported(2)) == ["Ada", "false"]


def test_files_and_logs(model, site, home):
    (home / "data/uploads").mkdir(exist_ok=True)
    (upload := home / "data/uploads/a, b.txt").write_text("hello")
    html = f"""<input type="file" aria-label="File" onchange="report(this.files[0].name); console.log('chosen')">
    <a href="{attachment(site, "/file", "report.csv")}">Get</a>"""
    view = model.open(site.page(html))
    model.use("file_upload", on(view, "File", paths=[str(upload)]))
    assert site.reported() == ["a, b.txt"]
    assert "chosen" in model.use("read_console")
    assert "chosen" not in model.use("read_console")
    assert "/report" in model.use("read_network")
    replies = [model.use("left_click", on(view, "Get"))]
    assert eventually(lambda: "Downloaded report.csv" in replies[-1] or replies.append(model.use("read_page")))
    assert str(home) not in "".join(replies)
    assert (home / "data/downloads/report.csv").read_bytes() == b"content"


def test_long_pages_and_twin_controls(model, site):
    rows = "".join(
        f"<p>Order {n} of a customer with a long name, who lives far away <button>Edit</button>" for n in range(300)
    )
    long_page = site.page(rows)
    reply = model.use("left_click", on(model.open(site.page(f'<a href="{long_page}">All</a>')), "All"))
    assert reply.endswith("Use read_page to see it.")
    cursor = re.search(r"read_page ref=(c\d+)", model.use("read_page"))[1]
    assert "Order 299" in model.use("read_page", {"ref": cursor, "filter": "all"})
    assert re.search(r'Order 1 of .*e\d+ button "Edit"', model.use("find", {"query": "edit button"}))
    assert "Use read_page" in model.error("left_click", {"target": ref("e1")})


def test_what_has_no_counterpart_is_refused_by_name(model, yard, site):
    view = model.open(site.page('<button oncontextmenu="report(1)">Go</button>'))
    for name in UNMAPPED:
        assert name in model.error(name, {"target": point(1, 1)})
        with pytest.raises(ToolsetConfigError, match=name):
            BrowserToolset(yard, configs={name: {"enabled": True}})
    assert "right_click cannot hold modifiers" in model.error("right_click", on(view, "Go", modifiers="ctrl"))
    assert "0 to 30" in model.error("wait", {"duration": 31})
    assert model.use("wait", {"duration": 0}) == "Waited 0s."
    with pytest.raises(ToolsetConfigError, match="use BrowserToolset"):
        AsyncBrowserToolset(yard)
    assert not site.reports


def test_without_the_sdk_the_import_names_the_extra():
    code = "import sys; sys.modules['anthropic'] = None; import tabyard.anthropic"
    failed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "`.[anthropic]`" in failed.stderr.splitlines()[-1]
