"""Tabyard's names and roles agree with `dom-accessibility-api` wherever a page gives them properly."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.end_to_end.widgets.cases import ZOO_MARKS
from tests.end_to_end.widgets.test_choices import WIDGETS

pytestmark = ZOO_MARKS


# Numbers each control that has a name, and gives its role and name.
ORACLE = """(async () => {
  const { computeAccessibleName, getRole, isInaccessible } =
    await import("/modules/dom-accessibility-api/dist/index.mjs");
  const roles = %s;
  const named = [...document.querySelectorAll("*")]
    .filter((element) => roles.includes(getRole(element)) && !isInaccessible(element) && !element.matches("option"))
    .map((element) => [element, computeAccessibleName(element, { computedStyleSupportsPseudoElements: true })])
    .filter(([element, name]) => name && !element.matches("[role=listbox]"));
  named.forEach(([element], n) => element.setAttribute("data-n", n));
  return named.map(([element, name]) =>
    [getRole(element), name, element.matches("[list]") ? "list" : element.localName]);
})()"""
LISTING = """import json
print(json.dumps([[[c.role, c.name] for c in find(f'css=[data-n="{n}"]')] for n in range(%d)]))"""
# ARIA's roles, and the view's words for those that it folds together.
ROLES = {
    **{role: role for role in ("button", "link", "checkbox", "radio", "switch", "tab", "option", "menuitem")},
    **{role: role for role in ("treeitem", "textbox", "combobox", "listbox", "slider")},
    "searchbox": "textbox",
    "spinbutton": "number",
    "menuitemcheckbox": "checkbox",
    "menuitemradio": "radio",
}
# A `<select>` has its options listed, and an input with a `<datalist>` takes any text.
ROLES_OF_NATIVE_FIELDS = {"select": "select", "list": "textbox"}
# The oracle's name, and Tabyard's where it differs on purpose.
DELIBERATE = {
    # What a person reads beats a label that says something else.
    "Discard everything": "Tidy",
    "Limit": "Volume limit",
    "Sound": "Mute",
    # A name does not follow the value of another field.
    "Repeat 3 times": "Repeat times",
    # The words in a switch's track are its state.
    "Wrap Plain": "Gift",
}


def between_brackets(reply):
    return json.loads(reply[reply.index("[") : reply.rindex("]") + 1])


def comparable(name):
    """A star for "required" is kept where it is drawn, though a page may hide it from screen readers."""
    return re.sub(r"\s+", " ", name).strip(" *")


def differences(agent):
    """The number of controls that were compared, and those on which the two disagree."""
    expected = between_brackets(agent.evaluate(code=ORACLE % json.dumps(list(ROLES))))
    found = between_brackets(agent.run(code=LISTING % len(expected)))
    wrong = []
    for (role, name, tag), matches in zip(expected, found, strict=True):
        wanted = (ROLES_OF_NATIVE_FIELDS.get(tag, ROLES[role]), comparable(DELIBERATE.get(name, name)))
        if [(own_role, comparable(own_name)) for own_role, own_name in matches] != [wanted]:
            wrong.append((wanted, matches))
    return len(expected), wrong


def test_the_cases_of_the_naming_algorithm(agent, zoo, record_property):
    shutil.copy(Path(__file__).with_name("named_controls.html"), zoo.directory)
    agent.open(zoo.url("named_controls", ""))
    compared, wrong = differences(agent)
    record_property("compared", compared)
    assert compared > 60 and not wrong, str(wrong)


@pytest.mark.parametrize("page", sorted({(widget.page, widget.name) for widget in WIDGETS}), ids="-".join)
def test_real_widgets(agent, zoo, page, record_property):
    agent.open(zoo.url(*page))
    compared, wrong = differences(agent)
    record_property("compared", compared)
    assert compared >= 3 and not wrong, str(wrong)


def test_a_select_that_only_its_label_draws_has_a_ref(agent, zoo):
    view = agent.open(zoo.url("ionic_selects", "alert"))
    assert "dialog" in agent.click(re.search(r'(e\d+) button "Fruit"', view)[1])
