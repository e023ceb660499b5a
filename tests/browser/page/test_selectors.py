"""Selectors find the one element that a person would mean, or say why not."""

import re
from html import escape

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.usefixtures("same_tab")

REPORTING = "<script>addEventListener('click', (e) => report(e.composedPath().find((n) => n.id)?.id), true)</script>"

# The element with the id `yes` is the one meant.
CHOICES = {
    "name_before_text": ("Save", "<p id=no>Save</p><button id=yes>Save</button>"),
    "text_before_css": ("summary", "<details><summary id=no>More</summary></details><p id=yes>summary</p>"),
    "css_before_part_of_a_name": ("em", "<button id=no>Send em all</button><em id=yes>stress</em>"),
    "text_before_part_of_a_name": ("Save", "<button id=no>Save all</button><p id=yes>Save</p>"),
    "part_of_a_name": ("basket", "<a id=yes href=#>Add to basket</a><button id=no>Pay</button>"),
    "exact_case_first": ("save", "<button id=no>Save</button><button id=yes>save</button>"),
    "whole_number": ("Page 1", "<a id=no href=#12>Page 12</a><a id=yes href=#1>Go to Page 1</a>"),
    "css": ("css=p > b", "<b id=no>a</b><p><b id=yes>b</b></p>"),
    "bare_css": ("[data-k='a b']", "<button id=yes data-k='a b'>a</button>"),
    "xpath": ("xpath=//p[2]", "<p id=no>a</p><p id=yes>b</p>"),
    "xpath_to_text": ("xpath=//p/text()[.='b']", "<p id=no>a</p><p id=yes>b</p>"),
    "text_across_elements": ("text=Total due now", "<p id=yes>Total <b>due</b>\n now</p>"),
    "text_that_looks_like_a_ref": ("text=e4", "<button id=no>d4</button><button id=yes>e4</button>"),
    "point": ("xy=120,340", "<button id=yes style='position:fixed;left:100px;top:330px;width:50px'>a</button>"),
    "name_that_is_bad_css": ("Next >>", "<button id=yes>Next &gt;&gt;</button>"),
    "curly_quotes_and_spaces": ("Don't save", "<button id=yes>Don’t&nbsp;save</button>"),
    "capitals_by_style": ("SAVE", "<button id=yes style='text-transform:uppercase'>Save</button>"),
    "decomposed_accents": ("Café", "<button id=yes>Cafe\u0301</button>"),
    "icon": ("Close", "<button id=yes aria-label=Close>×</button>"),
    "submit_input": ("Send", "<input id=yes type=submit value=Send>"),
    "hidden_twins": (
        "Save",
        "<button hidden>Save</button><button style='opacity:0'>Save</button><button id=yes>Save</button>"
        "<button style='position:absolute;left:-999px'>Save</button>",
    ),
    "hidden_css_twin": ("css=.go", "<button class=go hidden>a</button><button class=go id=yes>b</button>"),
    "inert_twin": ("Save", "<div inert><button id=no>Save</button></div><button id=yes>Save</button>"),
    "twin_behind_a_modal": (
        "Save",
        "<button id=no>Save</button><dialog><button id=yes>Save</button></dialog>"
        "<script>document.querySelector('dialog').showModal()</script>",
    ),
    "better_match_behind_a_modal": (
        "Delete",
        "<button id=no>Delete</button><dialog><button id=yes>Delete…</button></dialog>"
        "<script>document.querySelector('dialog').showModal()</script>",
    ),
    "twin_in_a_frame_behind_a_modal": (
        "Save",
        "<iframe inert srcdoc='<button>Save</button>'></iframe><button id=yes>Save</button>",
    ),
    "css_in_a_shadow_root": ("css=.deep", "<p><template shadowrootmode=open><b class=deep id=yes>a</b></template></p>"),
    "appears_late": (
        "Late",
        "<button onmouseover=1>a</button><script>setTimeout(() => document.body.insertAdjacentHTML("
        "'beforeend', '<button id=yes>Late</button>'), 1500)</script>",
    ),
    "enabled_late": (
        "Go",
        "<button id=yes disabled>Go</button><script>setTimeout(() => $('yes').disabled = false, 1500)</script>",
    ),
}


@pytest.mark.parametrize("case", CHOICES)
def test_the_meant_element_is_clicked(agent, site, show, case):
    selector, html = CHOICES[case]
    show(REPORTING + html)
    agent.click(selector)
    assert site.reported() == ["yes"]


@pytest.mark.parametrize("selector", ["Edit", "text=Edit", "css=button", "xpath=//button"])
def test_equal_matches_are_listed_with_refs_and_context(agent, site, show, selector):
    row = "<tr><td>{0}<td><button onclick=\"report('{0}')\">Edit</button>"
    show("<table><tr><th>Name<th>" + "".join(map(row.format, ["Ada", "Bob"])) + "</table>")
    error = agent.error("click", selector=selector)
    assert error.startswith("ambiguous")
    agent.click(re.search(r'(e\d+) button "Edit".*Bob', error)[1])
    assert site.reported() == ["Bob"]


def test_context_tells_twins_apart_when_their_neighbours_are_alike(agent, show):
    card = "<div><h3>{}</h3><div><button>Buy</button> <button>Compare</button></div></div>"
    show("".join(map(card.format, ["Kettle", "Toaster"])))
    error = agent.error("click", selector="Buy")
    assert "Kettle" in error and "Toaster" in error


def test_many_matches_give_a_short_error(agent, show):
    show("".join(f"<p>Row {n} <button>Edit</button></p>" for n in range(500)))
    error = agent.error("click", selector="Edit")
    assert "500" in error and len(error) < 1000


def test_part_of_a_word_is_not_a_match(agent, site, show):
    show("<button onclick='report(1)'>Unsubscribe</button>")
    assert agent.error("click", selector="subscribe").startswith("not_found")
    assert site.reports == []


def test_bad_selectors_name_the_cause(agent, show):
    show("<button>Go</button>")
    causes = {
        "css=a[": "not valid css",
        "css=button:has-text('Go')": "not valid css",
        "xpath=//[": "not valid xpath",
        "xpath=count(//p)": "xpath",
        "xy=1": "not a point",
        "xy=99999,5": "outside",
        "css=": "empty",
        "  ": "empty",
    }
    errors = {selector: agent.error("click", selector=selector) for selector in causes}
    assert {selector: error for selector, error in errors.items() if causes[selector] not in error} == {}


WORDS = ["Save", "save", "all", "1", "12", "div", "a>b", '"x"', "it's", "[0]", "é", "<b>", "\\", "#id", "*"]


@pytest.mark.long
@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=2).map(" ".join), min_size=2, max_size=8))
def test_any_exact_name_takes_its_button_or_is_called_ambiguous(agent, site, show, names):
    site.reports.clear()
    buttons = (f"<button onclick='report({n})'>{escape(name)}</button>" for n, name in enumerate(names))
    show(f"<div hidden><button>{escape(names[-1])}</button></div>{''.join(buttons)}")
    if names.count(names[-1]) > 1:
        assert agent.error("click", selector=names[-1]).startswith("ambiguous")
        assert site.reports == []
    else:
        agent.click(names[-1])
        assert site.reported() == [str(len(names) - 1)]


SUBMITS = {
    "not_the_link": "<a href=/login>Go</a><input aria-label=Name><button onclick=\"report('own')\">Go</button>",
    "not_the_other_form": """<form><input aria-label=Search><button>Go</button></form>
        <form onsubmit="report('own'); return false"><input aria-label=Name><button>Go</button></form>""",
    "tied_to_its_form": """<button>Go</button><button form=f>Go</button>
        <form id=f onsubmit="report('own'); return false"><input aria-label=Name></form>""",
}


@pytest.mark.parametrize("html", SUBMITS.values(), ids=SUBMITS)
def test_submit_button_means_that_of_the_filled_form(agent, site, show, html):
    show(html)
    assert agent.error("click", selector="Go").startswith("ambiguous")
    agent.fill({"Name": "Ada"}, "Go")
    assert site.reported() == ["own"]


def test_two_submit_buttons_of_one_form_stay_ambiguous(agent, show):
    show("<form><input aria-label=Name><button value=1>Go</button><button value=2>Go</button></form>")
    assert agent.error("fill_form", fields={"Name": "Ada"}, submit_button="Go").startswith("ambiguous")
