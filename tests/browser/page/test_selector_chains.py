"""`A >> B` finds B in A's own row, card, section or dialog, and `role=` finds controls by their role."""

import re

import pytest

from tests.support.agent import ref_of

pytestmark = pytest.mark.usefixtures("same_tab")

REPORTING = """<script>addEventListener('click', (e) => {
    e.preventDefault(); report(e.composedPath().find((n) => n.id)?.id) }, true)</script>"""
GO, YES = "<button>Go</button>", "<button id=yes>Go</button>"

# Each is a wrapper and a row. A row has a name, and may have a button.
LISTS = {
    "table": ("<table><tr><th>Name<th>State<th></tr>{}</table>", "<tr><td>{}<td>Open<td>{}"),
    "list": ("<ul>{}</ul>", "<li>{} {}"),
    "cards": ("{}", "<div class=card><div class=top><h3>{}</h3></div><p>Text</p><div class=end>{}</div></div>"),
    "bare_divs": ("<div>{}</div>", "<div>{} {}</div>"),
    "div_cells": (
        "<div>{}</div>",
        "<div style=display:flex><div><a href=/x>{}</a></div><div>4</div><div>{}</div></div>",
    ),
    "flat_headings": ("<main>{}</main>", "<h2>{}</h2><p>Text</p><p>{}</p>"),
    "flat_grid": ("<div style='display:grid;grid-template-columns:1fr 1fr'>{}</div>", "<b>{}</b><div>{}</div>"),
    "fieldsets": ("<form>{}</form>", "<fieldset><legend>{}</legend>{}</fieldset>"),
}


def listing(shape, *rows):
    wrapper, row = LISTS[shape]
    return REPORTING + wrapper.format("".join(row.format(*each) for each in rows))


@pytest.mark.parametrize("shape", LISTS)
def test_b_is_found_in_the_row_of_a_and_never_in_its_neighbour(agent, site, show, shape):
    show(listing(shape, ("Ada Byron", GO), ("Ada", YES), ("Bob", GO)))
    agent.click("Ada >> Go")
    show(listing(shape, ("Ada", ""), ("Bob", GO)))
    assert agent.error("wait_for", selector="Ada >> Go", timeout_ms=0).startswith("timeout")
    agent.wait_for(selector="Bob >> Go", timeout_ms=0)
    assert site.reported() == ["yes"]


FOUND = {
    "inside": ("css=#a >> Go", f"{GO}<div id=a>{YES}</div>"),
    "chained": (
        "Paid >> Ada >> Go",
        f"<h2>Open</h2><ul><li>Ada {GO}</ul><h2>Paid</h2><ul><li>Bob {GO}<li>Ada {YES}</ul>",
    ),
    "role": ("Ada >> role=link", f"<p>Bob <a href=/b>Go</a></p><p>Ada {GO} <a id=yes href=/a>Go</a></p>"),
    "role_alone": ("role=link", f"{GO}<a id=yes href=/a>Go</a>"),
    "dialog": ("Sure? >> Go", f"{GO}<div role=dialog><h2>Sure?</h2><div>{YES}</div></div>"),
    "fact_of_a_line": ("Ada >> Go", f"<p>Bob · Admin {GO}</p><p>Ada · Admin {YES}</p>"),
    "not_the_reply": ("Ada >> Go", f"<ul><li><b>Ada</b> {YES}<ul><li><b>Bob</b> {GO}</ul></ul>"),
    "also_in_the_header": ("Ada >> Go", f"<header>Ada</header><ul><li>Ada {YES}<li>Bob {GO}</ul>"),
    "name_with_arrows": ("Home >> Shop", "<p>Home <a href=/s>Shop</a> now</p><a id=yes href=/h>Home &gt;&gt; Shop</a>"),
    "arrows_in_css": ("css=[title='a >> b']", "<button id=yes title='a >> b'>Go</button>"),
    "frame": (
        "css=iframe >> Go",
        f"{GO}<iframe srcdoc=\"<button onclick=parent.postMessage(1,'*')>Go</button>\"></iframe>"
        "<script>onmessage = () => report('yes')</script>",
    ),
}


@pytest.mark.parametrize("case", FOUND)
def test_the_meant_element_is_clicked(agent, site, show, case):
    selector, html = FOUND[case]
    show(REPORTING + html)
    agent.click(selector)
    assert site.reported() == ["yes"]


def test_a_row_goes_by_whole_cells(agent, site, show):
    names = ["ORD-1005-B", "ORD-7.5", "<mark>Anna Smith</mark>-Jones", "Sent by <a href=/d>Dora</a>"]
    show(listing("table", *((name, GO) for name in names)))
    for name in ("ORD-1005", "ORD-7", "Anna Smith", "Dora"):
        assert agent.error("wait_for", selector=f"{name} >> Go", timeout_ms=0).startswith("timeout")
    error = agent.error("click", selector="ORD-1005 >> Go")
    assert error.startswith("not_found") and "ORD-1005-B" in error
    assert site.reports == []


def test_a_row_that_lacks_b_is_named_and_one_that_mentions_a_is_not_used(agent, site, show):
    show(f"{REPORTING}<table><tr><th>Name<th>Manager<th><tr><td>Ada<td>Eve<td><tr><td>Bob<td>Ada<td>{GO}</table>")
    assert agent.error("click", selector="Ada >> Go").startswith('ambiguous: 2 elements match "Ada"')
    assert agent.error("click", selector="Eve >> Go").startswith('not_found: no "Go" is in the row or section of "Eve"')
    assert site.reports == []


def test_a_ref_may_come_first(agent, site, show):
    view = show(
        listing("div_cells", ("Ada", YES), ("Bob", GO))
        + "<a href=# onclick='yes.parentNode.parentNode.remove()'>Drop</a>"
    )
    ada = ref_of(view, "Ada")
    agent.click(f"{ada} >> Go")
    assert site.reported() == ["yes"]
    agent.click("Drop")
    assert agent.error("click", selector=f"{ada} >> Go").startswith("stale_ref")
    assert "is gone" in agent.wait_for(selector=f"{ada} >> Go", condition="hidden")


def test_every_tool_takes_a_chain(agent, site, show):
    row = """<tr><td>{0}<td class=state>{1}<td><input onchange="report('{0} ' + value)">
        <td><input type=checkbox onchange="report('{0} ticked')">
        <td><button onclick="report('{0} saved')">Save</button>"""
    rows = row.format("Mug", "Paid") + row.format("Pot", "Unpaid")
    show(f"<table><tr><th>Item<th>State<th>Quantity<th>Gift<th></tr>{rows}</table>")
    reply = agent.fill({"Pot >> Quantity": "3", "Pot >> role=checkbox": True}, "Pot >> Save")
    assert 'button "Save" in "Pot"' in reply
    assert sorted(site.reported(3)) == ["Pot 3", "Pot saved", "Pot ticked"]
    assert "Unpaid" in agent.get_text(selector="Pot >> css=.state")
    agent.wait_for(selector="Mug >> Paid", condition="text", timeout_ms=0)
    assert agent.error("wait_for", selector="Pot >> Paid", condition="text", timeout_ms=0).startswith("timeout")


def test_bad_chains_name_the_cause(agent, show):
    show(f"<p>Ada {GO}</p>")
    causes = {
        "Ada >> css=a[": "not valid css",
        "Ada >> xy=1,2": "point",
        "Ada >> e1": "only come first",
        "role=button[level=2]": "not a role",
        "Ada >> text=": "empty",
    }
    errors = {selector: agent.error("click", selector=selector) for selector in causes}
    assert {selector: error for selector, error in errors.items() if causes[selector] not in error} == {}


def test_a_reply_or_an_error_names_the_row(agent, show):
    rows = [("1", "Ada", "Rome", GO), ("2", "Ada", "Oslo", GO), ("3", "Bob", "Oslo", "<button disabled>Go</button>")]
    view = show(
        "<table><tr><th>#<th>Name<th>City<th>" + "".join("<tr><td>" + "<td>".join(r) for r in rows) + "</table>"
    )
    refs = re.findall(r'(e\d+) button "Go"', view)
    assert agent.click(refs[1]).startswith(f'Clicked {refs[1]} button "Go" in "Ada | Oslo".')
    assert 'button "Go" in "Bob" is disabled' in agent.error("click", selector=refs[2])


TWINS = {
    "nothing_around": GO + GO,
    "equal_rows": f"<ul><li>Tea {GO}<li>Tea {GO}</ul>",
    "late_difference": "".join(f"<p>{'Long words ' * 12}<i>{end}</i> {GO}</p>" for end in "AB"),
    "frames": f"<iframe srcdoc='{GO}'></iframe>" * 2,
}


@pytest.mark.parametrize("case", TWINS)
def test_candidates_differ_in_more_than_their_refs(agent, show, case):
    show(TWINS[case])
    lines = re.findall(r"^e\d+ (.*)", agent.error("click", selector="Go"), re.MULTILINE)
    assert len(set(lines)) == 2
