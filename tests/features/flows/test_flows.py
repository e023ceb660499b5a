"""Saving a session, and calling it as a tool."""

import json
import re

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from tabyard.browser.network.url_parsing import parse_web_url
from tabyard.errors import InvalidArgument
from tabyard.features.flows import flow_files
from tabyard.features.flows.flow_format import Flow
from tabyard.features.flows.playwright_export import to_playwright
from tabyard.features.flows.playwright_runtime import with_scheme
from tabyard.features.flows.variable_values import validate_values
from tests.support.agent import TABYARD, clean_environment, ref_of


def form(button="Log in", notice="Welcome, ${$('user').value}. You have ${Math.ceil(Math.random() * 999)} messages."):
    return f"""<label>User <input id=user></label> <label>Password <input id=secret type=password></label>
    <label>Copies <input id=copies type=number></label> <label>Floor <input id=floor></label>
    <label><input id=keep type=checkbox> Remember me</label><p role=status id=said></p>
    <button onclick="report([...document.querySelectorAll('input')].map((i) => i.id == 'keep' ? i.checked : i.value));
    $('said').textContent = `{notice}`">{button}</button>
    <table><tr><th>Tea<th>Price<tr><td>Assam<td>007</table>"""


@pytest.fixture
def saved(agent, site):
    """Driven by refs, names and words, with one call that fails halfway."""
    view = agent.open(site.page(form(), "/form"))
    agent.type(ref_of(view, "User"), "ada")
    agent.error("fill_form", fields={"Password": "first-pass-1", "Copies": "2", "Floor": "2", "css=[": "x"})
    agent.click("Remember me")
    agent.act(action="log in")
    agent.extract_table()
    variables = {"user": "ada", "password": "first-pass-1", "copies": 2, "remember": True}
    agent.save_flow(name="log_in", description="Log in.", variables=variables)
    site.reported()
    site.reports.clear()
    return agent.data / "flows/log_in.yaml"


VALUES = {"user": "=bea {{copies}}", "password": "other-pass-2", "copies": 12, "remember": False}


def test_a_flow_is_a_tool_with_typed_arguments(agent, site, saved):
    [tool] = [tool for tool in agent.portal.call(agent.client.list_tools).tools if tool.name == "log_in"]
    kinds = {name: facts["type"] for name, facts in tool.input_schema["properties"].items()}
    assert kinds == {
        "user": "string",
        "password": "string",
        "copies": "number",
        "remember": "boolean",
        "session": "string",
    }
    assert "first-pass" not in saved.read_text()

    assert "needs a value for copies" in agent.error("log_in", **VALUES | {"copies": None})
    assert "Did you mean user?" in agent.error("log_in", **VALUES, usr="x")
    assert "not a plain number" in agent.error("log_in", **VALUES | {"copies": "many"})
    assert '{"table":[{"Tea":"Assam","Price":"007"}]}' in agent.log_in(**VALUES)
    assert site.reported() == ["=bea {{copies}},other-pass-2,12,2,false"]
    assert "other-pass" not in (agent.data / "audit/audit.jsonl").read_text()


def test_a_renamed_button_is_healed_and_the_edit_proposed(agent, site, saved):
    before = saved.read_text()
    site.page(form("Sign in"), "/form")
    line = int(
        re.search(r"At line (\d+) of .*, write: element: \{role: button, name: Sign in\}", agent.log_in(**VALUES))[1]
    )
    assert before.splitlines()[line] == "    element: {role: button, name: Log in}"
    assert (len(site.reported()), saved.read_text()) == (1, before)


@pytest.mark.long
def test_another_button_is_not_taken_and_a_failed_check_stops(agent, site, saved):
    site.page(form("Log in and delete drafts") + "<button onclick=report(0)>Log out</button>", "/form")
    assert agent.error("log_in", **VALUES).startswith('not_found: log_in stopped at step 7, click button "Log in"')
    assert site.reports == []
    site.page(form(notice="Wrong password."), "/form")
    error = agent.error("log_in", **VALUES)
    assert error.startswith("check_failed: log_in stopped at step 7")
    assert 'The page says "Wrong password."' in error


def test_a_typed_password_becomes_a_secret_that_must_be_set(agent, site):
    agent.open(site.page(form()))
    agent.type("Password", "tea")
    assert "TABYARD_SECRET_PASSWORD" in agent.save_flow(name="unlock")
    assert "value: '%PASSWORD%'" in (agent.data / "flows/unlock.yaml").read_text()
    assert "%PASSWORD%, which is not set, so nothing was done" in agent.error("unlock")


@pytest.mark.long
def test_a_lone_button_keeps_its_row_and_its_frame(agent, site):
    def show(*names):
        items = "".join(f"<li>{name} <button onclick=\"report('{name}'); remove()\">Send</button>" for name in names)
        site.page(f"<ul>{items}</ul>", "/inner")

    show("Ada")
    agent.open(
        site.page("""<ul><li>Ada <button onclick=report('top')>Send</button></ul><iframe src=/inner></iframe>""")
    )
    agent.click(re.findall(r'(e\d+) button "Send"', agent.snapshot())[1])
    agent.save_flow(name="send")
    show("Bea", "Ada")
    agent.send()
    show("Bea")
    assert agent.error("send").startswith("not_found")
    assert site.reported(2) == ["Ada", "Ada"]


def act_on(name, label="Delete"):
    return f"<button onclick=\"report('{name}'); this.disabled = true\">{label}</button>"


def table(*rows, head=""):
    return f"<table>{head}{''.join(f'<tr><td>{a}<td>{b}<td>{act_on(a)}' for a, b in rows)}</table>"


def scripted_links(*names):
    return "".join(f"<li>{n} <a href=#! onclick=\"report('{n}'); after('.')\">Remove</a>" for n in names)


def cards(*names):
    return "".join(f"<div><h2>{name}</h2><p>Open</p><div>{act_on(name, 'Resolve')}</div></div>" for name in names)


HEAD = "<tr><th>Id<th>Status<th>Do"


@pytest.mark.long
@pytest.mark.parametrize(
    ("recorded", "which", "changed", "hit"),
    [
        (scripted_links("Ada", "Bea"), "Remove for Bea", scripted_links("Chen", "Ada", "Bea"), "Bea"),
        (
            table((101, "Open"), (102, "Shut"), head=HEAD),
            "Delete for 101",
            table((104, "Open"), (7, "x"), head=HEAD),
            "",
        ),
        (table(("Ada", "Hana"), ("Bea", "Gus")), "Delete for Ada", table(("Chen", "Ada"), ("Bea", "Hana")), ""),
        (f"<div>Ada {act_on('Ada', 'Approve')}</div>", "Approve", f"<div>Eve {act_on('Eve', 'Approve')}</div>", ""),
        (cards("VPN", "Printer"), "Resolve for Printer", cards("Printer"), "Printer"),
        (cards("VPN", "Printer"), "Resolve for Printer", "<h2>Printer</h2>" + cards("VPN"), ""),
        (act_on("to", "Move to Inbox"), "Move to Inbox", act_on("from", "Move from Inbox"), ""),
    ],
    ids=[
        "links that run scripts",
        "a short id",
        "another column",
        "a lone line",
        "the last card",
        "another last card",
        "a name turned round",
    ],
)
def test_a_step_hits_its_own_element_or_none(agent, site, recorded, which, changed, hit):
    agent.open(site.page(recorded, "/rows"))
    agent.act(action=f"click {which}")
    agent.save_flow(name="pick")
    site.page(changed, "/rows")
    assert agent.raw("pick").is_error != bool(hit)
    assert site.reported(1 + bool(hit))[1:] == [hit] * bool(hit)


def test_a_variable_goes_only_where_it_belongs(agent, site):
    fields = "".join(f"<input aria-label='{name}'>" for name in ("Billing city", "Shipping city", "Title", "Order"))
    values = "[...document.querySelectorAll('input')].map((field) => field.value)"
    rows = table((17, "Open"), (18, "Open"), head=HEAD)
    agent.open(site.page(f'{fields}<button onclick="report({values})">Archive</button>{act_on("no", "Drop")}{rows}'))
    agent.fill({"Billing city": "Paris", "Shipping city": "Paris", "Title": "Archive", "Order": "17"}, "Archive")
    agent.act(action="click Delete for 17")
    assert "both 'Billing city' and 'Shipping city'" in agent.error("save_flow", name="x", variables={"town": "Paris"})
    agent.save_flow(name="ship", variables={"shipping_city": "Paris", "title": "Archive", "order": "17"})
    agent.ship(shipping_city="Rome", title="Drop", order="18")
    assert site.reported(4)[2:] == ["Paris,Rome,Drop,18", "18"]


def test_a_write_that_the_site_refuses_fails_the_step(agent, site):
    site.routes["/api"] = lambda request: request.reply(b"", 200 if request.body == b"new" else 422)
    saving = "fetch('/api', {method: 'POST', body: $('who').value}).then((answer) => after(answer.ok))"
    agent.open(site.page(f'<input id=who aria-label=Who><button onclick="{saving}">Save</button>'))
    agent.fill({"Who": "new"}, "Save")
    agent.save_flow(name="add", variables={"who": "new"})
    assert 'its POST to "/api" failed: 422' in agent.error("add", who="taken")


@pytest.mark.long
def test_a_check_that_only_asks_to_leave_the_page_is_made(agent, site):
    steps = [
        {"do": "open", "value": site.page(act_on("stay", "Next"))},
        {"do": "click", "element": {"role": "button", "name": "Next"}, "expect": {"leaves": True}},
    ]
    flow_files.save(Flow(name="onward", steps=steps), agent.data / "flows/onward.yaml")
    assert "the page is still" in agent.error("onward")


def test_dialogs_selects_and_keys_are_replayed(agent, site):
    html = """<select aria-label=Size id=size><option>S<option>M</select>
    <input aria-label=Find onkeydown="event.key == 'Enter' && report(value + $('size').value + prompt('Why?'))">"""
    agent.open(site.page(html))
    agent.click("Size")
    agent.click("M")
    agent.type("Find", "mugs", submit=True)
    agent.do("accept_dialog", value="because")
    agent.save_flow(name="search", variables={"what": "mugs", "why": "because"})
    agent.search(what="cups", why="so")
    assert site.reported(2) == ["mugsMbecause", "cupsMso"]


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"name": "../up"}, "cannot name a flow"),
        ({"name": "click"}, "cannot name a flow"),
        ({"name": "x", "variables": {"who": "nobody"}}, "no step typed or picked the value of who"),
        ({"name": "x", "variables": {"a": "same", "b": "same"}}, "a and b have the same value"),
        ({"name": "x", "first_step": 9}, "first_step from 1 to 2"),
    ],
)
def test_what_cannot_be_saved_is_refused(agent, site, arguments, error):
    agent.open(site.page(form()))
    agent.type("User", "same")
    assert error in agent.error("save_flow", **arguments)
    assert not (agent.data / "flows/x.yaml").exists()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_client_hears_of_its_new_tool(tmp_path, site, mode):
    async def main():
        heard = anyio.Event()

        async def on_message(message):
            if getattr(message, "method", "") == "notifications/tools/list_changed":
                heard.set()

        arguments = ["serve", "--tools", "intent,flows", "--no-warm"]
        server = StdioServerParameters(command=TABYARD, args=arguments, env=clean_environment(tmp_path))
        async with Client(server, mode=mode, message_handler=on_message) as client:
            assert client.server_capabilities.tools.list_changed
            await client.call_tool("navigate", {"url": site.page("Hello")})
            with anyio.fail_after(30):
                if mode == "legacy":
                    await client.call_tool("save_flow", {"name": "visit"})
                    await heard.wait()
                else:
                    async with client.listen(tools_list_changed=True) as events:
                        await client.call_tool("save_flow", {"name": "visit"})
                        await anext(aiter(events))
            return [tool.name for tool in (await client.list_tools()).tools]

    assert anyio.run(main)[-1] == "visit"


GOOD = "version: 1\nname: a\nsteps:\n  - do: open\n    value: 007\n  - do: click\n    element: {role: link, name: no}\n"


@pytest.mark.unit
@pytest.mark.parametrize(
    ("kind", "value", "error"),
    [
        ("boolean", "yes;no", 'v: "yes;no" is neither yes nor no. Write it like true or false.'),
        ("date", "03/04/2031", 'v: "03/04/2031" could have the day or the month first. Write it like 2031-03-04.'),
    ],
)
def test_a_refused_value_is_quoted_whole_with_how_to_write_it(kind, value, error):
    flow = Flow(name="a", variables={"v": {"type": kind}}, steps=[{"do": "reload"}])
    with pytest.raises(InvalidArgument, match=re.escape(error)):
        validate_values(flow, {"v": value})


@pytest.mark.unit
def test_plain_values_stay_text_however_the_file_is_saved(tmp_path):
    for content in (GOOD.encode(), GOOD.replace("\n", "\r\n").encode("utf-8-sig"), GOOD.encode("utf-16")):
        (tmp_path / "a.yaml").write_bytes(content)
        steps = flow_files.load(tmp_path / "a.yaml").flow.steps
        assert (steps[0].value, steps[1].element.name) == ("007", "no")


@pytest.mark.unit
@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("version: 1", "version: 2", "line 1 .*Upgrade"),
        ("do: click", "do: clack", "line 6 .*do: Input should be"),
        ("element:", "elemnt:", "line 7 .*`elemnt` is no key"),
        ("role: link, ", "", "line 7 .*`role` is missing"),
        ("007", "{{url}}", "line 5 .*needs quotes"),
        ("007", '"{{url}}"', "line 4 .*not under `variables`"),
        ("007", '"007', "line 5 "),
        ("    value", "\tvalue", "line 5 "),
        ("    value: 007\n", "", "line 4 .*open needs `value`"),
        ("name: a", "name: a\nname: b", "line 3 .*twice"),
        ("do: open", "do: call_site_tool\n    options: {arguments: mugs}", "line 4 .*`arguments` takes names"),
        ("007", "&a [*a, *a]", "unfolds to too much"),
    ],
)
def test_a_broken_file_is_named_with_its_line(tmp_path, old, new, error):
    (tmp_path / "a.yaml").write_text(GOOD.replace(old, new))
    with pytest.raises(InvalidArgument, match=error):
        flow_files.load(tmp_path / "a.yaml")


@pytest.mark.unit
@given(st.text(max_size=30).filter(lambda text: "{{" not in text))
def test_any_text_survives_the_file_and_stays_text_in_a_script(tmp_path_factory, text):
    step = {"do": "fill", "element": {"role": "textbox", "name": text, "row": {text: text}}, "value": text}
    flow = Flow(name="a", description=text, steps=[step])
    flow_files.save(flow, path := tmp_path_factory.getbasetemp() / "any.yaml")
    assert flow_files.load(path).flow == flow
    script = to_playwright(flow)
    names = {"Flow": object}
    exec(script[script.index("ABOUT =") : script.index("if __name__")], names)
    assert json.dumps(names["ABOUT"]) == json.dumps(text or "a")
    assert text in names["run"].__code__.co_consts


@pytest.mark.unit
def test_an_exported_right_click_on_a_point_keeps_its_button():
    step = {"do": "right_click", "element": {"role": "element", "selector": "xy=10,20"}}
    assert "mouse.click(10.0, 20.0, button='right')" in to_playwright(Flow(name="a", steps=[step]))


@pytest.mark.unit
@pytest.mark.parametrize(
    "typed",
    [
        "localhost:8000/a?b",
        "shop.test/a",
        "wiki",
        "127.0.0.1/a",
        "example.com/?to=http://a",
        "example.com:443",
        "HTTP://a",
    ],
)
def test_an_exported_script_gives_an_address_the_scheme_that_tabyard_would(typed):
    assert with_scheme(typed) == parse_web_url(typed)


def test_a_step_in_a_dialog_with_no_role_is_not_tied_to_a_dialog(agent, site, show):
    show("""<p>Orders <button onclick="$('box').hidden = false">Edit</button></p>
    <div id=box hidden style="position:fixed; inset:0; background:#0006"><div style="background:#fff; margin:90px">
    <h2>Details</h2><button onclick="report('saved'); this.replaceWith('Stored')">Save</button></div></div>""")
    assert 'dialog "Details"' in agent.click("Edit")
    agent.click("Save")
    agent.save_flow(name="edit_order", description="Edit it.")
    # An exported script would look for the role.
    assert "dialog" not in (agent.data / "flows/edit_order.yaml").read_text()
    agent.call("edit_order")
    assert site.reported(2) == ["saved", "saved"]
