"""Dates in pickers that have no roles, and in fields that do not say what they want."""

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")

SEND = "<p><label>Note <input></label><p><button onclick='report(held)'>Send</button>"
# `cells()` gives six weeks around the month that is `shown`, and `turn` moves it.
MONTHS = """<script>let held = '', shown = new Date(2026, 1, 1), clicks = 0;
const two = (n) => String(n).padStart(2, '0');
const iso = (day) => `${day.getFullYear()}-${two(day.getMonth() + 1)}-${two(day.getDate())}`;
const cells = () => Array.from({length: 42}, (_, i) => {
  const day = new Date(shown.getFullYear(), shown.getMonth(), i + 1 - shown.getDay());
  return {day, number: day.getDate(), isOwn: day.getMonth() === shown.getMonth()} });
const title = (language) => shown.toLocaleDateString(language, {month: 'long', year: 'numeric'});
const turn = (months) => { shown = new Date(shown.getFullYear(), shown.getMonth() + months, 1); draw() };
addEventListener('click', () => clicks++, true)</script>"""
# As jQuery UI has it: one table at the end of the page, drawn anew at each turn, and an input that drops dashes.
TABLE = (
    MONTHS
    + """<label for=f>Field</label> <input id=f %s onkeypress="return /[\\d/]/.test(event.key)">
<div id=popup hidden style="position:absolute;background:#fff;width:240px"></div><script>
function draw() {
  const days = cells().map(({day, number, isOwn}, i) => (i %% 7 ? '' : '<tr>') + (!isOwn ? '<td>' :
    day.getDay() ? `<td onclick="pick(${i}); return false"><a href=#>${number}</a>` :
    `<td class="unselectable state-disabled"><span>${number}</span>`));
  popup.innerHTML = `<div style="display:flex;justify-content:space-between"><a onclick=turn(-1)>Prev</a>
    <div>${title('en')}</div><a onclick=turn(1)>Next</a></div><table width=100%%>${days.join('')}</table>` }
function pick(i) {
  const {day} = cells()[i];
  held = iso(day); f.value = `${two(day.getDate())}/${two(day.getMonth() + 1)}/${day.getFullYear()}`;
  popup.hidden = true }
f.onfocus = () => { draw(); popup.hidden = false };
onmousedown = ({target}) => { if (target !== f && !popup.contains(target)) popup.hidden = true }</script>"""
)
# Only divs, in German, with other months' days, week numbers, four bare arrows and a button that takes the choice.
DIVS = (
    MONTHS
    + """<style>.days { display: grid; grid-template-columns: repeat(8, 30px) } .bar { display: flex; gap: 8px }
i { width: 16px; height: 16px; background: #888; cursor: pointer }</style>
<div><div>Field</div><div><div id=f style="cursor:pointer;border:solid;width:160px">Bitte wählen</div></div></div>
<div id=popup hidden style="position:absolute;background:#fff"></div><script>let chosen;
function draw() {
  const days = cells().map(({number}, i) => (i % 7 ? '' : `<div>${i / 7 + 1}</div>`) +
    `<div onclick="chosen = cells()[${i}].day">${number}</div>`);
  popup.innerHTML = `<div class=bar><i onclick=turn(-12)></i><i onclick=turn(-1)></i><div>${title('de')}</div>
    <i onclick=turn(1)></i><i onclick=turn(12)></i></div><div class=days>${days.join('')}</div>
    <div style="cursor:pointer" onclick=apply()>Übernehmen</div>` }
function apply() { held = iso(chosen); f.textContent = chosen.toLocaleDateString('de', {dateStyle: 'long'});
  popup.hidden = true }
f.onclick = () => { draw(); popup.hidden = false }</script>"""
)
# A web component that is always shown, and marks its day only by a colour.
COMPONENT = (
    MONTHS
    + """<p>Field</p><div id=host></div><script>const root = host.attachShadow({mode: 'open'});
function draw() {
  const days = cells().map(({day, number}, i) => `<div onclick="held = iso(cells()[${i}].day); draw()"
    style="background:${iso(day) === held ? 'gold' : 'none'}">${number}</div>`);
  root.innerHTML = `<div><button onclick=turn(-1)>‹</button> <b>${title('fr')}</b>
    <button onclick=turn(1)>›</button></div>
    <div style="display:grid;grid-template-columns:repeat(7, 30px)">${days.join('')}</div>` }
draw()</script>"""
)
# It says nothing of its order, and empties itself if the month is past 12.
CHECKED_MASK = """<label>Field <input id=f></label><script>let held;
f.oninput = () => { const digits = f.value.replace(/\\D/g, '');
  f.value = [digits.slice(0, 2), digits.slice(2, 4), digits.slice(4, 8)].filter(Boolean).join('.') };
f.onblur = () => held = f.value = f.value.split('.')[%d] > 12 || f.value.slice(6) < 1900 ? '' : f.value</script>"""
PLAIN = "<label>Field <input %s oninput='held = value'></label><script>let held</script>"
BOXES = """<fieldset oninput="held = [y.value, m.value, d.value].join('-')"><legend>Field</legend>
<label>Day <input id=d size=2></label> <label>Month <input id=m size=2></label> <label>Year <input id=y size=4></label>
</fieldset><script>let held</script>"""
# The two are swapped whenever the start lies past the end.
PAIR = """<label for=a>Field</label> <span onchange="if (a.value > b.value) [a.value, b.value] = [b.value, a.value];
held = a.value + ' ' + b.value"><input id=a value=2026-02-03> <input id=b value=2026-02-09></span>
<script>let held</script>"""

# The page, the value, and what the page then holds.
SET = {
    "table": (TABLE % "", "2026-05-04", "2026-05-04"),
    "table_with_only_arrows_to_a_far_year": (TABLE % "readonly", "1961-08-09", "1961-08-09"),
    "divs": (DIVS, "2026-03-02", "2026-03-02"),
    "divs_with_the_same_day_of_the_month_before": (DIVS, "2025-07-30", "2025-07-30"),
    "divs_under_the_chosen_date": (
        DIVS.replace("`<div class=bar>", "`<p>3. Mai 2026</p><div class=bar>"),
        "2026-03-02",
        "2026-03-02",
    ),
    "component": (COMPONENT, "2026-06-01", "2026-06-01"),
    "mask_with_the_day_first": (CHECKED_MASK % 1, "2027-03-04", "04.03.2027"),
    "mask_with_the_month_first": (CHECKED_MASK % 0, "2027-03-04", "03.04.2027"),
    "order_of_the_value_it_holds": (PLAIN % "value=25/12/2020", "2027-03-04", "04/03/2027"),
    "month_name_of_the_value_it_holds": (PLAIN % "value='Dec 5, 2020'", "2027-03-04", "Mar 4, 2027"),
    "no_separators": (PLAIN % "placeholder=YYYYMMDD", "2027-03-04", "20270304"),
    "plain_text": (PLAIN % "", "2027-03-04T14:30", "2027-03-04T14:30"),
    "three_boxes": (BOXES, "2027-03-04", "2027-03-04"),
    "range_past_its_old_end": (PAIR, ["2026-04-28", "2026-05-06"], "2026-04-28 2026-05-06"),
}


@pytest.mark.parametrize("case", SET)
def test_a_date_is_set_and_sent(agent, site, show, case):
    html, value, held = SET[case]
    show(html + SEND)
    assert "not checked" not in agent.fill({"Field": value, "Note": "x"}, "Send")
    assert site.reported() == [held]


def test_a_far_year_is_reached_by_the_arrows_for_years(agent, site, show):
    show(DIVS + "<button onclick='report(held); report(clicks)'>Send</button>")
    agent.fill({"Field": "1961-08-09"}, "Send")
    held, clicks = sorted(site.reported(2), key=len, reverse=True)
    assert held == "1961-08-09" and int(clicks) < 90


def test_a_disabled_day_is_refused_and_the_calendar_closed(agent, site, show):
    show(TABLE % "" + SEND)
    error = agent.error("fill_form", fields={"Field": "2026-02-08"}, submit_button="Send")
    assert error.startswith("disabled: that day is disabled")
    assert "February" not in agent.snapshot() and site.reports == []


def test_closing_a_calendar_leaves_the_dialog_around_it_open(agent, site, show):
    stays_open = (TABLE % "").replace(";\n  popup.hidden = true }", "}")
    dialog = "<dialog id=d onclick='event.target === d && d.close()' style='height:400px'>"
    show(f"{dialog}<div>{stays_open}{SEND}</div></dialog><script>d.showModal()</script>")
    agent.fill({"Field": "2026-02-10", "Note": "x"}, "Send")
    assert site.reported() == ["2026-02-10"]


def test_a_calendar_that_a_click_has_opened_is_used(agent, site, show):
    show(TABLE % "readonly" + SEND)
    agent.click("Field")
    agent.type("Field", "2026-02-10")
    agent.click("Send")
    assert site.reported() == ["2026-02-10"]


def test_enter_follows_a_date(agent, site, show):
    show(PLAIN % "placeholder=dd/mm/yyyy onkeydown=\"event.key === 'Enter' && report(value)\"")
    agent.type("Field", "2027-03-04", submit=True)
    assert site.reported() == ["04/03/2027"]


def test_a_button_that_opens_no_picker_is_not_pressed_for_a_date(agent, site, show):
    show("<button onclick=report('pressed')>Delete date</button>")
    assert "is not a field" in agent.error("fill_form", fields={"Delete date": "2027-03-04"})
    assert site.reports == []


def test_a_calendar_inside_a_frame(agent, site, show):
    show(f"<iframe src='{site.page(TABLE % 'readonly' + SEND)}' style='margin:60px;width:500px;height:400px'></iframe>")
    agent.fill({"Field": "2026-05-04"}, "Send")
    assert site.reported() == ["2026-05-04"]


def test_emptying_a_date_leaves_the_date_beside_it(agent, site, show):
    show("""<p><label>Start <input id=a value=2026-02-03></label> <label>End <input id=b value=2026-02-09></label></p>
    <button onclick="report(`${a.value}|${b.value}`)">Send</button>""")
    agent.fill({"Start": ""}, "Send")
    assert site.reported() == ["|2026-02-09"]


def test_the_end_of_a_range_does_not_go_into_another_field(agent, site, show):
    show("""<p><label>Stay <input id=a></label> <label>Guests <input id=b value=2></label></p>
    <button onclick="report(`${a.value}|${b.value}`)">Send</button>""")
    agent.fill({"Stay": ["2026-04-28", "2026-05-06"]}, "Send")
    assert site.reported() == ["2026-04-28 - 2026-05-06|2"]


def test_the_pages_own_button_beside_a_calendar_is_not_pressed(agent, site, show):
    beside = COMPONENT.replace("<div id=host></div>", "<div><div id=host></div>%s</div>")
    show(beside.replace("%s", "<button onclick=report('early')>Confirm</button>") + SEND)
    agent.fill({"Field": "2026-02-10"}, "Send")
    assert site.reported() == ["2026-02-10"]


def test_one_section_of_a_date_takes_a_number(agent, site, show):
    show(BOXES + SEND)
    agent.fill({"Day": "4", "Month": "3", "Year": "2027"}, "Send")
    assert site.reported() == ["2027-3-4"]
