"""A view shows the states that only a class, an attribute or a style gives, and lists handles and clickable cells."""

import re

import pytest

from tests.support.agent import ref_of

pytestmark = pytest.mark.usefixtures("same_tab")

STYLE = """<style>.p, .p * {cursor: pointer} .blue {background: #27c; color: #fff} .line {border-bottom: 2px solid #27c}
.track {display: inline-block; position: relative; width: 40px; height: 20px; border-radius: 10px; background: #aaa}
.track i, .dot::after {content: ""; position: absolute; left: 2px; width: 16px; height: 16px; border-radius: 50%;
background: #fff} .far i, .far::after {transform: translateX(20px)}
.box {display: inline-block; width: 16px; height: 16px}
</style>"""


def row(tag, *options):
    """Options given as `Text` or `Text:attributes`."""
    parts = [option.partition(":") for option in options]
    return "<div>" + " ".join(f"<{tag} onclick='' {extra}>{text}</{tag}>" for text, _, extra in parts) + "</div>"


# The markup, and each control that has an inferred state.
STATES = {
    "class": (row("button", "S", "M:class=active", "L"), {"M": "selected?"}),
    "modifier": (row("span", "Day:class='tab tab--selected'", "Week:class=tab"), {"Day": "selected?"}),
    "css_module": (row("span", "Day", "Week:class=Tabs_active__x3F9a"), {"Week": "selected?"}),
    "attribute": (row("span", "Day:data-state=on", "Week:data-state=off"), {"Day": "selected?"}),
    "several": (row("span", "A:class=is-checked", "B", "C:class=is-checked"), {"A": "selected?", "C": "selected?"}),
    "highlight_beside_a_choice": (row("div", "A:class=active", "B:class=selected"), {"B": "selected?"}),
    "wrapper": ("<ul><li class=active><a href=/a>Home</a><li><a href=/b>Shop</a></ul>", {"Home": "current?"}),
    "fill": (row("button", "S", "M:class=blue", "L"), {"M": "selected?"}),
    "underline": (row("span", "Mine:class=line", "Shared"), {"Mine": "selected?"}),
    "inline_style": (row("span", "A", "B:style=font-weight:700", "C"), {"B": "selected?"}),
    "no_pointer_on_the_chosen": (
        "<style>u {cursor: pointer} u.active {cursor: default}</style><u class=active>Day</u> <u>Week</u>",
        {"Day": "selected?"},
    ),
    "disabled": (
        row("button", "S:class=disabled", "M:style=cursor:not-allowed", "L"),
        {"S": "disabled?", "M": "disabled?"},
    ),
    "section": ("<div class='item open'><div class=p>Fees</div><div>None.</div></div>", {"Fees": "expanded?"}),
    "knobs": (
        "<p>Wifi <span class='p track far'><i></i></span> Sound <span class='p track'><i></i></span>",
        {"Wifi": "on?", "Sound": "off?"},
    ),
    "knob_drawn_by_css": ("<p>Wifi <span class='p track dot far'></span>", {"Wifi": "on?"}),
    "knob_in_a_row": ("<div class=p>Wifi <span class=track><i></i></span></div>", {"Wifi": "off?"}),
    "hidden_input": (
        "<p>Wifi <span class=p><input type=checkbox checked hidden><b class='box blue'></b></span>",
        {"Wifi": "on?"},
    ),
    "primary_button": (row("button", "Cancel", "Preview", "Save:class=blue"), {}),
    "pair_of_buttons": (row("button", "Later", "Upgrade:class=blue"), {}),
    "utility_classes": (row("button", "A:class='active:x disabled:y'", "B:class=inactive", "C:class=add-on"), {}),
    "verb": (row("button", "Trash:class=delete-selected", "File:class=btn-open"), {}),
    "pressed_look_of_a_library": (
        row("button", "A:class=lib-active", "B:disabled") + row("b", "C:class=lib-active"),
        {},
    ),
    "prefixed": (row("span", "A:class=nav-active", "B"), {"A": "selected?"}),
    "all_active": (row("span", "A:class=active", "B:class=active"), {}),
    "pane": ("<div class='pane active'><button>Go</button></div><div class=pane hidden></div>", {}),
    "aria_wins": (row("button", "A:aria-pressed=false class=active", "B:aria-pressed=true"), {}),
}


def inferred(view):
    found = re.findall(r'(?:e\d+ \w+ "([^"]*)"\??|\[(\w+)\]\(e\d+\))((?: [a-z][a-z ]*\?)+)', view)
    return {name or link: states.strip() for name, link, states in found}


@pytest.mark.parametrize("case", STATES)
def test_inferred_states(show, case):
    html, states = STATES[case]
    assert inferred(view := show(STYLE + html)) == states, view


def test_a_click_that_changes_only_such_a_state_reports_it(agent, show):
    show(f"""{STYLE}<style>b:hover {{background: #eee}}</style>
    <p class=p onclick="event.target.classList.toggle('blue')">
    <b class=c>Red</b> <b class=c>Green</b> <b class=c>Pink</b></p>""")
    assert inferred(agent.click("Green")) == {"Green": "selected?"}
    assert inferred(reply := agent.click("Green")) == {} and 'clickable "Green"' in reply


def test_a_knob_that_is_still_sliding_is_read_where_it_will_stop(agent, show):
    show(f"""{STYLE}<style>i {{transition: transform 30s}}</style>
    <p>Wifi <span class='p track' onclick="classList.toggle('far')"><i></i></span>""")
    assert inferred(agent.click("Wifi")) == {"Wifi": "on?"}


def test_a_tree_shows_its_nesting(show):
    view = show("""<ul role=tree><li role=treeitem aria-expanded=true>Europe<ul role=group>
    <li role=treeitem aria-checked=true>Spain</ul></ul>
    <div role=tree><div role=treeitem>Asia</div><div role=treeitem style=padding-left:20px>Japan</div>
    <div role=treeitem style=padding-left:40px>Kyoto</div><div role=treeitem>Africa</div></div>
    <ul class=file-tree><li><b onclick=''>src</b><ul><li><b onclick=''>main</b></ul></ul>""")
    levels = dict(re.findall(r'"(\w+)"(?: checked)? level (\d\??)', view))
    assert levels == {"Spain": "2", "Japan": "2?", "Kyoto": "3?", "main": "2"} and '"Spain" checked' in view


def test_a_slider_shows_its_range(show):
    view = show("""<input type=range aria-label=Size min=8 max=72 step=2 value=12>
    <div role=slider aria-label=Tilt aria-valuemin=-5 aria-valuemax=5 aria-valuenow=0>o</div>""")
    assert 'slider "Size" = "12" 8..72 step 2' in view and 'slider "Tilt" = "0" -5..5' in view


def test_swatches_are_named_by_their_colours(agent, show, site):
    colours = ("red", "lime", "blue")
    view = show(STYLE + "".join(f"<b class='p box' style=background:{c} onclick=report('{c}')></b>" for c in colours))
    assert re.findall(r'"(#\w+)"\?', view) == ["#ff0000", "#00ff00", "#0000ff"]
    agent.click(ref_of(view, "#00ff00"))
    assert site.reported() == ["lime"]


def test_options_show_their_groups(show):
    view = show("""<select aria-label=Kind><option>None
    <optgroup label=Travel><option>Rail<option>Other</optgroup></select>
    <div role=listbox><div role=group aria-label=Office><div role=option>Paper</div></div></div>""")
    assert 'of ["None", "Travel": ["Rail", "Other"]]' in view and 'group "Office":' in view


def test_handles_have_refs(show):
    view = show("""<div style=display:flex>Left<div style=width:5px;cursor:col-resize></div>Right</div>
    <p><span style=cursor:grab>⠿</span> Raffle<p style=cursor:move>A card to drag by its words
    <table><tr><th onclick=''>Name<i style=display:inline-block;width:4px;height:9px;cursor:ew-resize></i><th>Age
    <tr><td>Ada<td>36</table>""")
    assert re.findall(r'draggable "(\w+)"\?', view) == ["resize", "grip", "resize"]


def test_a_calendars_days_have_refs_and_those_of_other_months_say_so(agent, show, site):
    days = [29, 30, *range(1, 32), 1, 2]
    cells = [f"{'<tr>' if n % 7 == 0 else ''}<td id={n} class=p>{day}" for n, day in enumerate(days)]
    view = show(f"{STYLE}<table onclick=report(event.target.id)><tr>{'<th>Day' * 7}{''.join(cells)}</table>")
    assert re.findall(r'"(\d+)" other month\?', view) == ["29", "30", "1", "2"]
    agent.click(re.search(r'(e\d+) clickable "30"(?! other)', view)[1])
    assert site.reported() == ["31"]


def test_a_clickable_cell_has_a_ref_and_is_still_data(agent, show, site):
    view = show("""<table><tr><th>Part<th>Count<tr style=cursor:pointer><td>Bolt<td onclick=report('cell')>12
    <tr><td onclick=''>Nut<td onclick=''>7</table>""")
    assert re.findall(r'clickable "(\w+)"', view) == ["12"]
    agent.click(ref_of(view, "12"))
    assert site.reported() == ["cell"] and "| Bolt | 12" in agent.extract_table()


def test_a_selects_clear_icon_is_listed(show):
    cross = "<span class='box select-clear'></span>"
    view = show(f"""{STYLE}<div class=p><input role=combobox aria-label=Town>{cross}</div>
    <div role=combobox aria-label=Depot>Leeds {cross}</div>""")
    assert view.count('clickable "clear"?') == 2
