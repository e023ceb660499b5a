"""Saving a script as a flow, and running it as a tool, from another script and from Python."""

import json

import anyio
import pytest
import yaml

from tabyard import Tabyard
from tabyard.errors import Blocked, CheckFailed, InvalidArgument, Timeout
from tabyard.features.flows import flow_files, flow_tool
from tabyard.features.flows.flow_format import Flow
from tests.support.billing_portal import PASSWORD, serve_portal

FORM = """<label>Name <input id=who></label> <label>Copies <input id=copies></label>
<label><input id=gift type=checkbox> Gift</label> <p role=status id=said></p>
<button onclick="report([$('who').value, $('copies').value, $('gift').checked]); $('said').textContent = 'Saved'">
Save</button> <a href=/other>Other</a> <a href=/terms>Terms</a> <a href=/missing>Missing</a>
<button onclick="fetch('/sent', {method: 'POST'})">Send</button>
<button onclick="fetch('/broken', {method: 'POST'})">Break</button> <button>Nothing</button>"""


@pytest.fixture
def opening(site):
    """The first line of a script."""
    site.page("Another page", "/other")
    site.page("ok", "/sent")
    site.page("no", "/broken", status=500)
    site.page("Gone", "/missing", status=404)
    site.routes["/terms"] = (b"terms", 200, {"Content-Disposition": "attachment; filename=terms.txt"})
    return f'open_page("{site.page(FORM, "/form")}")\n'


def stored(agent, name):
    return (agent.data / f"flows/{name}.yaml").read_text()


def test_a_script_is_saved_with_no_session_and_gets_typed_values(agent, site, opening):
    code = f"""{opening}fill_form({{"Name": name, "Copies": copies + 1, "Gift": gift}}, "Save")
assert find("text=Saved")
print("sent", name)
{{"copies": copies}}
"""
    reply = agent.save_flow(name="order", variables={"name": "Ada", "copies": 1, "gift": False}, code=code)
    assert reply.startswith("Saved order(name, copies, gift), a script of 5 lines") and "\n" not in reply
    assert site.requests == []
    assert "code: |\n  open_page(" in stored(agent, "order") and yaml.safe_load(stored(agent, "order"))["code"] == code
    name = '"); click("Send") # {{copies}}'
    reply = agent.order(name=name, copies=6, gift=True)
    assert site.reported() == [f"{name},7,true"]
    assert reply.startswith("Ran 3 steps.\n<untrusted>")
    assert json.loads(reply.split("untrusted>")[1].removesuffix("</")) == {
        "output": f"sent {name}",
        "value": {"copies": 6},
    }
    assert "copies" in agent.error("order", name="Bea", copies="many", gift=True)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ('type_text("Name", "Ada Byron")', "name took the place of its example at line 2"),
        ('type_text("Name", "{{name}}")', ""),
        ('type_text("Name", {{name}})', ""),
        ('type_text("Name", """{}\n{{ name }}"""[3:])', ""),
        ('name = "Ada Byron"\ntype_text("Name", name)', "Line 2 no longer sets name"),
        ('def enter(name):\n    type_text("Name", name)\nenter("Ada Byron")', "at line 4"),
        ('row = {"ü": name}; type_text("Name", f"{row["ü"]}{"\\n".strip()}"); assert "{{name}}"', ""),
        ('type_text("Name", name)\nprint("Not Ada Byron")', "written out at line 3, and stays so"),
    ],
)
def test_each_way_to_write_a_variable_gives_its_value(agent, site, opening, code, said):
    reply = agent.save_flow(name="ways", variables={"name": "Ada Byron"}, code=f'{opening}{code}\nclick("Save")')
    assert said in reply and "Unused" not in reply
    agent.ways(name="Bea")
    assert site.reported() == ["Bea,,false"]


def test_an_example_picks_its_row_and_a_short_one_is_bound_only_where_it_is_typed(agent, site):
    rows = "".join(f"<tr><td>{who}<td><button onclick='report([`{who}`, $(`n`).value])'>Pay</button>" for who in "AB")
    url = site.page(f"<label>Copies <input id=n></label><table>{rows}</table>")
    code = f'open_page("{url}")\nfill_form({{"Copies": 1}})\nfor _ in range(1):\n    click("A >> Pay")'
    assert "Unused, so every value does the same: note." in agent.save_flow(
        name="pay", variables={"who": "A", "copies": 1, "note": "none"}, code=code
    )
    agent.pay(who="B", copies=3, note="")
    assert site.reported() == ["B,3"]


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("x = (", "line 2: SyntaxError"),
        ("x = 1\ndel x", "line 3: "),
        ("print(rows)", "line 2: rows is not defined. A flow starts afresh"),
        ("[row for row in []]\nprint(row)", "line 3: row is not defined"),
        ("print(nmae)", "Did you mean name?"),
        ('evaluate("1")', "evaluate is switched off here"),
        ('run("1")', "cannot call run"),
        ('print("{{other}}")', "there is no variable other"),
        ('print(f"{{name}}")', "write {name} with single braces"),
        ('act("click {{name}}")', "would be run"),
        ('name = "Bea"\nprint(name)', "would ignore that variable"),
        ('for name in ["Ada"]:\n    print(name)', "would ignore that variable"),
        ('type_text("Name", "Ada")\nopen_page("http://localhost/of/Ada")', "line 3: it is not clear"),
        ('click("e12")', "line 2: e12 is a ref"),
        ('click(f"e12 >> {name}")', "e12 is a ref"),
        ('fill_form({"e3": name})', "e3 is a ref"),
        ('fill_form({"Name": name}, submit_button="e4")', "e4 is a ref"),
        ('for each in ["e5"]:\n    click(each)', "e5 is a ref"),
        ('interact("drag", "Card", "e6")', "e6 is a ref"),
        ('act("click e7")', "e7 is a ref"),
        ('type_text("Password", "tulip-" + name)', "must not store"),
        ('for user, word in [("a", "tulip-1"), ("b", "tulip-2")]:\n    type_text("Password", word)', "must not store"),
        ('login = {"password": "tulip-3"}', "must not store"),
        ('api_key = "tulip-4"', "must not store"),
        ('open_page("http://team:tulip-5@localhost/")', "must not store"),
        ('open_page("http://localhost/?access_token=tulip6Zk29dLq8Xw3Rb7")', "must not store"),
        ('type_text("Password", "tulip-7")  # tulip-7', "must not store"),
        ('act("type tulip-8 into Password")', "must not store"),
    ],
)
def test_a_script_that_cannot_be_kept_is_refused_and_not_run(agent, site, opening, code, error):
    refusal = agent.error("save_flow", name="refused", variables={"name": "Ada"}, code=opening + code)
    assert error in refusal and refusal.endswith("Nothing was saved.") and "tulip" not in refusal
    assert site.requests == [] and not (agent.data / "flows/refused.yaml").exists()


@pytest.mark.parametrize(
    "code",
    [
        'type_text("Square", "e4"); click("text=e4"); act(\'type "e4" into Square\')',
        'password_field = "css=#pw"\ntype_text(password_field, "%PASSWORD%")',
        'open_page("http://team:%PASSWORD%@localhost/")',
        'token = find("Token")[0].value\nopen_page(f"http://localhost/?token={token}")',
        'import re\nfrom decimal import Decimal as D\ntry:\n\tre.match("\\d", D(1))  \nexcept Exception as e:\n\te',
        'act("type {{who}} into Name", variables={"who": "x"}); act("click Forgot password")',
    ],
)
def test_what_only_looks_wrong_is_saved_as_it_is(agent, code):
    agent.save_flow(name="plain", code=code)
    assert "code: |\n" in stored(agent, "plain") and yaml.safe_load(stored(agent, "plain"))["code"] == code + "\n"


@pytest.mark.parametrize("name", ["list", "class", "click", "print"])
def test_a_variable_cannot_replace_a_name_that_the_steps_need(agent, name):
    assert f"{name}_value" in agent.error("save_flow", name="reserved", variables={name: "x"}, code="1")


def test_sensitive_values_are_not_stored(agent, opening):
    code = f"""{opening}def sign_in(word):
    fill_form({{"Password": word}})
sign_in("rose-garden-1")
fill_form({{"Card number": "4111 1111 1111 1111", "PIN": "8642", "New password": phrase}})"""
    reply = agent.save_flow(name="pays", description="With rose-garden-1", variables={"phrase": "lily"}, code=code)
    assert reply.startswith("Saved pays(phrase, card_number, pin)") and "set TABYARD_SECRET_PASSWORD" in reply
    text = stored(agent, "pays")
    assert not [value for value in ("rose-garden", "4111", "8642", "lily") if value in text]
    assert 'sign_in("%PASSWORD%")' in text and text.count("secret: true") == 3
    assert "%PASSWORD%, which is not set" in agent.error("pays", phrase="a", card_number="1", pin="2")


def test_a_password_of_an_earlier_call_is_known_in_a_field_with_no_telling_name(agent, site):
    agent.open(site.page("<input type=password id=a>"))
    agent.type("css=#a", "orchid-house-9")
    assert "must not store" in agent.error("save_flow", name="known", code='type_text("css=#a", "orchid-house-9")')
    agent.save_flow(name="known", variables={"word": "orchid-house-9"}, code='type_text("css=#a", "orchid-house-9")')
    assert "orchid" not in stored(agent, "known") and "secret: true" in stored(agent, "known")


def test_only_a_ref_that_the_run_got_itself_acts(agent, site, opening):
    view = agent.open(site.url + "/form")
    number = int(view.split(' button "Save"')[0].rpartition("e")[2])
    agent.save_flow(name="guess", variables={"n": 0}, code='click(f"e{n}")')
    assert f"this run did not get the ref e{number}" in agent.error("guess", n=number)
    agent.save_flow(name="given", variables={"what": "Other"}, code='find("Save")\nclick(what)')
    assert "would be taken for a ref" in agent.error("given", what=f"e{number}")
    assert not site.reports
    code = """import re\nclick(find("Save")[0])\nclick(re.search(r'(e\\d+) button "Save"', snapshot().text)[1])"""
    agent.save_flow(name="own", code=code)
    agent.own()
    assert len(site.reported(2)) == 2


@pytest.mark.parametrize(
    ("code", "unchecked_line"),
    [
        ('click("Other"); print(get_text())', None),
        ('type_text("Name", "x"); click("Terms")', None),
        ('click("Save")\nassert find("text=Saved")\nclick("Other")', None),
        ('assert "Saved" in click("Save")', None),
        ('for _ in "ab":\n    click("Send")\n    if True: assert find("Send"), "gone"  # checked', None),
        ('try:\n    click("Absent")\nexcept Exception:\n    pass', None),
        ('click("Save")', 2),
        ('click("Nothing")\nclick("Other")', 2),
        ('assert find("Save")\nclick("Save")', 3),
        ('found = find("Save")\nclick("Save")\nassert found', 3),
        ('click("Save")\nif find("Absent"):\n    assert False', 2),
        ('click("Save")\ntry:\n    assert find("Absent")\nexcept AssertionError:\n    pass', 2),
        ('click("Send")\nclick("Terms")', 2),
        ('for name in ["Nothing", "Terms"]:\n    click(name)', 3),
        ('try:\n    click("Break")\nexcept Exception:\n    click("Terms")', 3),
    ],
)
def test_a_run_is_confirmed_only_by_an_assert_after_its_last_write(agent, opening, code, unchecked_line):
    agent.save_flow(name="checked", code=opening + code)
    summary = agent.checked().partition("\n")[0]
    if unchecked_line:
        assert f"No assert on the page checked that line {unchecked_line} had its effect." in summary
    else:
        assert summary.endswith(" steps.")


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ('assert find("text=Saved"), "not saved"', 'the assert failed: "not saved'),
        ('click("Break")', 'it was done, but its POST to "/broken" failed: 500.'),
        ('click("Missing")', "it was done, but the site answered with status 404."),
    ],
)
def test_a_failed_check_says_where_and_keeps_what_was_read(agent, opening, code, error):
    agent.save_flow(name="fails", code=f'{opening}print(find("Save")[0].role)\n{code}\nclick("Save")')
    reply = agent.error("fails")
    assert reply.startswith(f"check_failed: fails stopped at line 3: {error}")
    assert '"output":"button"' in reply.replace(": ", ":") and "The script starts at line 4 of" in reply


def test_a_flow_has_names_of_its_own_and_is_called_from_scripts_to_a_bounded_depth(agent, site, opening):
    agent.save_flow(
        name="inner", variables={"who": "x"}, code=f'{opening}mine = 1\nassert "Saved" in click("Save")\nwho * 2'
    )
    agent.save_flow(name="outer", code='[inner(who=each).data["value"] for each in "ab"]')
    assert "['aa', 'bb']" in agent.run(code='kept = 1\nouter().data["value"]')
    assert len(site.reported(2)) == 2
    assert "NameError" in agent.error("run", code="kept\nmine")
    assert "kept is not defined" in agent.error("save_flow", name="needs", code="kept")
    agent.save_flow(name="endless", code="endless()")
    assert "flows call each other 4 deep" in agent.error("endless")


@pytest.mark.long
def test_python_replays_with_the_core_tools_and_gets_data_and_downloads(tmp_path, site, monkeypatch):
    code = f"""open_page("{serve_portal(site)}")
fill_form({{"Account": account, "Password": password}}, "Sign in")
print(password)
for row in extract_table().rows[:2]:
    click(row["Number"] + " >> PDF")
    rename_download(row["Number"])"""

    async def main():
        async with Tabyard(data_dir=tmp_path) as tabyard:
            await tabyard.save_flow("two", variables={"account": "acme", "password": "example-1"}, code=code)
            run = await tabyard.replay("two", {"account": "globex", "password": PASSWORD})
            assert [path.rpartition("/")[2] for path in run.downloads] == ["GLOBEX-001.pdf", "GLOBEX-002.pdf"]
            assert (run.data, run.unchecked) == ({"output": "••••", "downloads": run.downloads}, "")

            assert "--tools +debug" in (await tabyard.save_flow("peek", code='evaluate("report(1)")')).text
            with pytest.raises(Blocked, match=r"(?s)evaluate is switched off.*Nothing was run"):
                await tabyard.replay("peek")
            assert (await tabyard.evaluate("1 + 1")).value == 2

            edited = tmp_path / "edited.yaml"
            edited.write_text('version: 1\nname: edited\ncode: |\n  find("PDF")\n  click("e1")\n')
            with pytest.raises(InvalidArgument, match="line 2: e1 is a ref"):
                await tabyard.replay(edited)
            await tabyard.save_flow("wrong", code="assert 1 > 2")
            with pytest.raises(CheckFailed):
                await tabyard.replay("wrong")

            monkeypatch.setattr(flow_tool, "_SCRIPT_S", 6)
            await tabyard.save_flow("slow", code='import time\nprint("began")\nwhile True:\n    time.sleep(1)')
            with pytest.raises(Timeout, match=r"(?s)a flow's time ran out.*began"):
                await tabyard.replay("slow")

    anyio.run(main)


@pytest.mark.unit
@pytest.mark.parametrize(
    "code", ["a = 1\n\n\tb  \n  \n# c: d\n", "  a\nb\n", "a", "'\x85\u2028\x1b'\n", "a\n\n", "---\n"]
)
def test_any_code_reads_back_as_it_was_saved(tmp_path, code):
    flow_files.save(Flow(name="a", code=code), tmp_path / "a.yaml")
    assert flow_files.load(tmp_path / "a.yaml").flow.code == code


@pytest.mark.unit
@pytest.mark.parametrize(("rest", "error"), [("code: x\nsteps: [{do: back}]", "not both"), ("", "`steps` is missing")])
def test_a_file_has_either_steps_or_code(tmp_path, rest, error):
    (tmp_path / "a.yaml").write_text(f"version: 1\nname: a\n{rest}")
    with pytest.raises(InvalidArgument, match=error):
        flow_files.load(tmp_path / "a.yaml")
