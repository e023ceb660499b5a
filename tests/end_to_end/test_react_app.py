"""A React app with MUI, Radix, CodeMirror and ProseMirror. Results are checked in what its server received."""

import json

import pytest

from tests.apps import react_app

pytestmark = [pytest.mark.long, pytest.mark.needs("node-modules")]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with react_app.running(tmp_path_factory.mktemp("react")) as app:
        yield app


def test_one_call_fills_every_kind_of_widget(agent, app):
    agent.open(app.url)
    fields = {
        "Full name": "Ada Lovelace",
        "Email address": "ada@example.test",
        "Role": "Editor",
        "Teams": ["Design", "Sales"],
        "City": "Bern",
        "Plan": "Team",
        "Subscribe to newsletter": True,
        "Notifications": False,
        "Contact by": "Phone",
        "Volume": "55",
    }
    assert "Saved record" in agent.fill(fields, "Save")
    keys = ("name", "email", "role", "teams", "city", "plan", "newsletter", "notifications", "contact", "volume")
    assert [app.records[-1][key] for key in keys] == [*list(fields.values())[:-1], 55]


def test_a_list_replaces_the_selection(agent, app):
    agent.open(app.url)
    agent.fill({"Teams": ["Design", "Sales"]})
    agent.fill({"Full name": "Ada", "Teams": ["Support", "Sales"]}, "Save")
    assert sorted(app.records[-1]["teams"]) == ["Sales", "Support"]


def test_validation_shows_in_the_reply(agent, app):
    agent.open(app.url)
    reply = agent.type("Full name", "A")
    assert 'textbox "Full name" = "A" invalid' in reply
    assert "Use at least 2 characters" in reply


def test_menu_and_dialog(agent, app):
    agent.open(app.url)
    assert 'menuitem "Export" disabled' in agent.click("Actions")
    assert 'dialog "Archive this profile?"' in agent.click("Archive profile")
    assert "is under" in agent.error("click", selector="Save")
    assert 'gone: dialog "Archive this profile?"' in agent.click("Confirm")
    agent.fill({"Full name": "Ada"}, "Save")
    assert app.records[-1]["archived"] is True


def test_a_virtual_grid_sorts_pages_and_says_that_it_has_more(agent, app):
    agent.open(app.url)
    agent.click("Inventory")
    assert "of the 200 that the page states" in agent.extract_table()
    agent.click("Price")
    agent.click("Go to next page")
    table = json.loads(agent.extract_table(format="json"))
    assert table["headers"] == ["SKU", "Product", "Category", "Price", "In stock"]
    assert [row["Price"] for row in table["rows"][:3]] == ["26", "27", "28"]
    agent.do("scroll", "Products", "bottom")
    assert json.loads(agent.extract_table(format="json"))["rows"][-1]["Price"] == "50"


def test_editors_take_text_exactly(agent, app):
    code, notes = 'if (a) {\n  b("x");\n}', "1. One\nTwo"
    agent.open(app.url)
    agent.fill({"Full name": "Ada"})
    agent.click("Editors")
    assert json.dumps(code) in agent.fill({"Script": code, "Notes": notes}, "Save")
    assert (app.records[-1]["code"], app.records[-1]["notes"]) == (code, notes)


def test_a_phrase_in_an_editor_is_replaced(agent, app):
    agent.open(app.url)
    agent.fill({"Full name": "Ada"})
    agent.click("Editors")
    agent.fill({"Script": "if (a) {\n  b(1);\n}", "Notes": "One red mug\nTwo red jugs"})
    agent.do("select_text", "Script", "b(1)")
    agent.do("insert_text", value='c("x")')
    agent.do("select_text", "Notes", "red jugs >> red")
    agent.do("insert_text", value="blue")
    agent.click("Save")
    assert app.records[-1]["code"] == 'if (a) {\n  c("x");\n}'
    assert app.records[-1]["notes"] == "One red mug\nTwo blue jugs"


@pytest.mark.parametrize("viewport", ["desktop", "mobile"])
def test_check_page_reports_only_what_is_wrong(agent, app, viewport):
    agent.open(app.url, viewport=viewport)
    for step in ("Inventory", "Editors", "Profile", "Actions", "Archive profile"):
        agent.click(step)
        assert agent.check_page().startswith("No problems"), step
