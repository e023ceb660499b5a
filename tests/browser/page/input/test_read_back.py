"""A value is checked against what its widget finally holds: no false "Filled", and no false `not_kept`."""

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")

SEND = "<p><label>Note <input></label><p><button onclick='report(held)'>Send</button>"
REDRAWN = """<div id=app></div><script>let held = '12';
const draw = () => { app.innerHTML = `<label>Field <input %s value="${held}"></label>` };
app.oninput = (event) => { held = event.target.value; %s }; draw();
onkeydown = (event) => { if (event.target === document.body) report('shortcut') }</script>"""
DATE_MASK = """<script>let held; f.oninput = () => { const digits = f.value.replace(/\\D/g, '');
held = f.value = [digits.slice(0, 2), digits.slice(2, 4), digits.slice(4, 8)].filter(Boolean).join('/') }</script>"""
# Its calendar covers what follows until the mouse is pressed elsewhere. It reads the text when the field is left.
PICKER = """<label for=f>Field</label><div><input id=f>
<div id=days hidden style="position:absolute;background:#fff;width:300px;height:200px"></div></div><script>let held;
days.innerHTML = Array.from({length: 31}, (_, i) => `<span>${i + 1}</span>`).join(' ');
f.onfocus = () => days.hidden = false;
onmousedown = (event) => { if (!f.parentNode.contains(event.target)) days.hidden = true };
f.onblur = () => held = f.value = %s</script>"""
MONTH_FIRST = "f.value.replace(/(\\d{4})-(..)-(..)/, '$2/$3/$1')"
# Its input is only a search box, in a wide wrapper of its own. The choice is drawn beside that.
SEARCH_SELECT = """<label for=f>Field</label><div><div style="border:solid;display:grid">
<div id=shown style="grid-area:1/1">Dark red</div><div style="grid-area:1/1">
<input id=f role=combobox aria-controls=list style="width:40px;border:0"></div></div>
<div id=list role=listbox></div></div><script>let held = 'Dark red';
f.oninput = () => list.innerHTML = f.value && ['Dark red', 'Red', 'Create "Teal"'].map(
  (name) => `<div role=option>${name}</div>`).join('');
list.onclick = ({target}) => { %s; f.value = list.innerHTML = '' }</script>"""
TAKES_IT = "held = shown.textContent = target.textContent.replace(/Create |\"/g, '')"
SHADOWED_SELECT = """<label for=s>Field</label><div id=box role=combobox aria-expanded=false style="position:relative">
<select id=s %s style="position:absolute;inset:0;opacity:0;pointer-events:none"><option selected>Barge<option>Rail
</select><div id=shown>Barge</div><input hidden>
<div id=list role=listbox hidden><p role=option>Barge<p role=option>Rail</div></div>
<script>let held = 'Barge'; box.onclick = ({target}) => {
  if (target.role === 'option') held = s.value = shown.textContent = target.textContent;
  box.ariaExpanded = !(list.hidden = !list.hidden) }</script>"""

# The page, the value given for "Field", and what the page then holds.
KEPT = {
    "redrawn_at_each_key": (REDRAWN % ("", "draw()"), "15", "15"),
    "redrawn_number": (REDRAWN % ("type=number step=any", "draw()"), "1.05", "1.05"),
    "redrawn_with_the_caret_at_its_start": (REDRAWN % ("", "draw(); app.querySelector('input').focus()"), "159", "159"),
    "redrawn_and_takes_only_keys": (
        REDRAWN % ("onbeforeinput='return event.data.length < 2'", "draw()"),
        "159",
        "159",
    ),
    "redrawn_and_emptied": (REDRAWN % ("", "draw()"), "", ""),
    "date_order_in_the_label": (
        "<label>Field (DD/MM/YYYY) <input id=f></label>" + DATE_MASK,
        "1991-08-23",
        "23/08/1991",
    ),
    "date_order_in_a_hint": (
        "<label>Field <input id=f aria-describedby=h></label><p id=h>Use mm/dd/yyyy.</p>" + DATE_MASK,
        "1991-08-23",
        "08/23/1991",
    ),
    "date_reordered_under_a_calendar": (PICKER % MONTH_FIRST, "2027-03-04", "03/04/2027"),
    "choice_beside_its_search_box": (SEARCH_SELECT % TAKES_IT, "Red", "Red"),
    "choice_that_was_made_already": (SEARCH_SELECT % TAKES_IT, "Dark red", "Dark red"),
    "select_inside_a_widget": (SHADOWED_SELECT % "", "Rail", "Rail"),
    "multiple_select_inside_a_widget": (SHADOWED_SELECT % "multiple", ["Rail"], "Rail"),
}
# The page, the value, and what the error says.
NOT_KEPT = {
    "redrawn_and_cut": (REDRAWN % ("", "held = held.slice(0, 1); draw()"), "15", 'kept "1", not "15"'),
    "gone_at_the_first_key": (REDRAWN % ("", "app.innerHTML = ''"), "15", "the rest was not typed"),
    "date_poured_into_a_mask": ("<label>Field <input id=f></label>" + DATE_MASK, "1991-08-23", 'kept "19/91/0823"'),
    "choice_ignored": (SEARCH_SELECT % "", "Red", 'shows "Dark red", not "Red"'),
    "choice_not_cleared": (SEARCH_SELECT % TAKES_IT, "", 'still shows "Dark red"'),
    "choices_not_cleared": (SEARCH_SELECT % TAKES_IT, [], 'still shows "Dark red"'),
}


@pytest.mark.parametrize("case", KEPT)
def test_a_value_that_the_widget_holds_is_sent(agent, site, show, case):
    html, value, held = KEPT[case]
    show(html + SEND)
    agent.fill({"Field": value, "Note": "x"}, "Send")
    assert site.reported() == [held]


@pytest.mark.parametrize("case", NOT_KEPT)
def test_a_value_that_the_widget_does_not_hold_is_not_sent(agent, site, show, case):
    html, value, said = NOT_KEPT[case]
    show(html + SEND)
    error = agent.error("fill_form", fields={"Field": value}, submit_button="Send")
    assert error.startswith("not_kept") and said in error
    assert site.reports == []


def test_typing_tells_of_a_date_that_the_picker_will_misread(agent, show):
    show(PICKER % "'20/07/2026'")
    assert 'kept "20/07/2026", not "2027-03-14"' in agent.type("Field", "2027-03-14")


def test_enter_reaches_a_field_that_was_redrawn(agent, site, show):
    show(REDRAWN % ("onkeydown=\"if (event.key === 'Enter') report(held)\"", "draw()"))
    agent.type("Field", "15", submit=True)
    assert site.reported() == ["15"]


def test_a_sensitive_value_stays_hidden_in_a_field_that_was_redrawn(agent, show):
    show(REDRAWN % ("autocomplete=cc-csc", "draw()"))
    assert "739" not in agent.type("Field", "739") + agent.snapshot()


def test_a_field_that_closes_is_not_said_to_be_checked(agent, show):
    show("<input aria-label=Field onchange='setTimeout(() => this.remove())'>")
    assert "was not checked" in agent.fill({"Field": "15"})
