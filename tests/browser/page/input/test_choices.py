"""`fill_form` sets switches, chips, tabs and segments that have no roles, and refuses where it cannot read them."""

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")

PAGE = """<style>.o {cursor: pointer; padding: 4px 8px} .o:hover {background: #eee}
.o.x7 {background: #27c; color: #fff}
.t {display: inline-block; position: relative; width: 40px; height: 20px; border-radius: 10px; background: #aaa;
cursor: pointer} .t::after {content: ""; position: absolute; left: 2px; top: 2px; width: 16px; height: 16px;
border-radius: 50%; background: #fff; transition: left .2s} .t.x7::after {left: 22px}
.switch, .checkbox {display: inline-block; width: 34px; height: 18px; background: #bbb; cursor: pointer}</style>
<script>const one = (item, mark) => {
for (const other of item.parentNode.children) other.classList.toggle(mark, other == item) };
const held = (mark) =>
report([...document.getElementsByClassName(mark)].map((item) => item.id || item.innerText).join())
</script>"""


def options(tag, mark, chosen, action, names=("Day", "Week", "Month")):
    return " ".join(
        f"""<{tag} class="o {mark if name in chosen else ""}" onclick="{action}">{name}</{tag}>""" for name in names
    )


def single(tag, mark, chosen=("Day",), names=("Day", "Week", "Month")):
    return options(tag, mark, chosen, f"one(this, '{mark}')", names)


def several(tag, mark, chosen):
    return options(tag, mark, chosen, f"this.classList.toggle('{mark}')")


def switch(classes, mark, name="sw"):
    return f"""<span id={name} class="{classes}" onclick="this.classList.toggle('{mark}')"></span>"""


RADIOS = single("div", "checked").replace('class="o ', 'class="radio ')
# The markup, the class that the page sets, the value for "Plan", and what has that class afterwards.
CASES = {
    "segments": (f"<label>Plan</label><div>{single('span', 'active')}</div>", "active", "Week", "Week"),
    "segments_by_look": (f"<div>Plan</div><div>{single('span', 'x7')}</div>", "x7", "Month", "Month"),
    "buttons_by_look": (f"<h4>Plan</h4><div>{single('button', 'x7')}</div>", "x7", "Week", "Week"),
    "pair": (f"<p>Plan</p><div>{single('button', 'x7', ['Yes'], ['Yes', 'No'])}</div>", "x7", "No", "No"),
    "none_chosen": (f"<label>Plan</label><div>{single('span', 'x7', [])}</div>", "x7", "Week", "Week"),
    "already_chosen": (f"<label>Plan</label><div>{several('span', 'x7', ['Day'])}</div>", "x7", "Day", "Day"),
    "caption_among_them": (f"<div><b>Plan</b> {single('button', 'selected')}</div>", "selected", "Week", "Week"),
    "caption_as_bare_text": (f"<div>Plan {single('button', 'selected')}</div>", "selected", "Week", "Week"),
    "two_groups": (
        f"<div><b>Report</b><div>{single('span', 'on')}</div><b>Plan</b><div>{single('span', 'on')}</div></div>",
        "on",
        "Month",
        "Day,Month",
    ),
    "caption_in_a_wrapper": (
        f"<div><div><span>Plan</span></div><div><ul>{single('li', 'is-current')}</ul></div></div>",
        "is-current",
        "Week",
        "Week",
    ),
    "links_as_tabs": (
        f"<b>Plan</b><div>{single('a', 'active').replace('<a', '<a href=javascript:;')}</div>",
        "active",
        "Week",
        "Week",
    ),
    "named_group": (f"<div role=group aria-label=Plan>{single('button', 'on')}</div>", "on", "Week", "Week"),
    "chips": (f"<b>Plan</b><div>{several('span', 'picked', ['Day'])}</div>", "picked", ["Week", "Month"], "Week,Month"),
    "chips_by_look": (f"<b>Plan</b><div>{several('span', 'x7', ['Day'])}</div>", "x7", ["Week", "Month"], "Week,Month"),
    "chips_cleared": (f"<b>Plan</b><div>{several('span', 'x7', ['Day'])}</div>", "x7", "", ""),
    "knob_on": (f"<div><span>Plan</span> {switch('t', 'x7')}</div>", "x7", True, "sw"),
    "knob_off": (f"<div>{switch('t x7', 'x7')} Plan</div>", "x7", False, ""),
    "knob_left_on": (f"<div>Plan {switch('t x7', 'x7')}</div>", "x7", True, "sw"),
    "second_of_two_knobs": (f"Wifi {switch('t', 'x7', 'a')} Plan {switch('t', 'x7', 'b')}", "x7", True, "b"),
    "switch_by_class": (f"<div><span>Plan</span> {switch('switch', 'on')}</div>", "on", True, "sw"),
    "box_by_class": (f"<div>{switch('checkbox checked', 'checked')} Plan</div>", "checked", False, ""),
    "radios_by_class": (
        f"<b>Plan</b><div>{RADIOS}</div>",
        "checked",
        "Week",
        "Week",
    ),
    "hidden_switch_with_a_label": (
        """<button id=sw role=switch aria-checked=false style="position:absolute;clip:rect(0,0,0,0)"
        onclick="ariaChecked = classList.toggle('k')"></button><label for=sw>Plan <b class=switch></b></label>""",
        "k",
        True,
        "sw",
    ),
    "hidden_input": (
        """<div>Plan <span id=sw style=cursor:pointer onclick="firstChild.checked = classList.toggle('k')"
        ><input type=checkbox style=width:0;height:0;opacity:0><b class=switch></b></span></div>""",
        "k",
        True,
        "sw",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_set_and_read_back(agent, show, site, case):
    html, mark, value, held = CASES[case]
    show(f"""{PAGE}<section>{html}</section><hr><button onclick="held('{mark}')">Done</button>""")
    reply = agent.fill({"Plan": value}, "Done")
    assert site.reported() == [held] and "not checked" not in reply, reply


def test_one_chip_takes_true_or_false(agent, show, site):
    show(f"""{PAGE}<div>{several("span", "x7", ["Day"])}</div><button onclick="held('x7')">Done</button>""")
    agent.fill({"Week": True, "Day": False}, "Done")
    assert site.reported() == ["Week"]


def test_web_components_that_keep_their_state_inside(agent, show, site):
    show("""<script>customElements.define('x-checkbox', class extends HTMLElement {
      static formAssociated = true;
      connectedCallback() {
        const {states} = this.attachInternals();
        if (this.hasAttribute('checked')) states.add('checked');
        this.onclick = () => {
          if (!states.delete('checked')) states.add('checked');
          report(this.id + (states.has('checked') ? ' on' : ' off'));
        };
      }
    })</script><style>x-checkbox {display: inline-block; width: 16px; height: 16px; border: 1px solid}</style>
    <b>Plan</b><div><x-checkbox id=a checked></x-checkbox><label for=a>Day</label>
    <x-checkbox id=b></x-checkbox><label for=b>Week</label></div>""")
    assert "does not show" not in agent.fill({"Plan": ["Week"]})
    assert site.reported(2) == ["b on", "a off"]


def test_a_sliding_marker_shows_the_choice(agent, show):
    tab = "<div class=o style=width:80px onclick=\"m.style.left = offsetLeft + 'px'\">%s</div>"
    show(f"""{PAGE}<b>Plan</b><div style=display:flex;position:relative>{tab % "Day"}{tab % "Week"}
    <i id=m style=position:absolute;left:0;bottom:0;width:96px;height:2px;background:red></i></div>""")
    assert 'clickable "Week" selected?' in agent.fill({"Plan": "Week"})


REFUSED = {
    "commands": (
        "<b>Plan</b><div><button onclick=report(1)>Edit</button><button onclick=report(1)>Delete</button></div>",
        "Delete",
        "does not show whether it is on",
    ),
    "switch_with_an_unknown_class": (
        "<div>Plan <span class='switch q2' onclick=report(1)></span></div>",
        True,
        "does not show whether it is on",
    ),
    "disabled": (
        f"<b>Plan</b><div>{options('span', 'disabled', ['Week'], 'report(1)')}</div>",
        ["Day", "Week"],
        "disabled",
    ),
    "no_such_option": (f"<b>Plan</b><div>{options('span', 'on', [], 'report(1)')}</div>", "Year", '"Day", "Week"'),
    "radios_cleared": (
        "<fieldset onclick=report(1)><legend>Plan</legend><label><input type=radio name=r checked>A</label>"
        "<label><input type=radio name=r>B</label></fieldset>",
        [],
        "cannot be switched off",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_nothing_is_clicked_where_the_value_cannot_be_set(agent, show, site, case):
    html, value, reason = REFUSED[case]
    show(f"{PAGE}<section>{html}</section><hr><button onclick=report('done')>Done</button>")
    assert reason in agent.error("fill_form", fields={"Plan": value})
    agent.click("Done")
    assert site.reported() == ["done"]


def test_a_click_that_shows_no_effect_is_not_called_filled(agent, show):
    show(f"{PAGE}<b>Plan</b><div>{options('span', 'x7', ['Day'], '')}</div><hr><button>Done</button>")
    error = agent.error("fill_form", fields={"Plan": "Week"}, submit_button="Done")
    assert error.startswith("not_kept") and "does not show that it is on" in error


def test_a_box_that_is_ticked_in_part_can_be_cleared(agent, show, site):
    show("<label><input type=checkbox id=a onchange=report(checked)>All</label><script>a.indeterminate = true</script>")
    agent.fill({"All": False})
    assert site.reported(2) == ["true", "false"]
