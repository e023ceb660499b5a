"""Fields of every kind take a value, and the reply says when the page kept something else."""

import json

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")

FORM = """<form onsubmit="report(JSON.stringify([...new FormData(this).values()])); return false">{}
<p><button>Send</button></form>"""
PHONE_MASK = """<label>Field <input name=f id=f value="(999) 999-9999"></label><script>
const format = (text) => text.replace(/\\D/g, '').replace(/^(\\d{1,3})(\\d{0,3})(\\d{0,4}).*/,
  (_, a, b, c) => '(' + a + (b && ') ' + b) + (c && '-' + c));
%s</script>"""
BOXES = """<fieldset><legend>Field</legend>%s</fieldset><script>
for (const box of document.querySelectorAll('input')) box.oninput = () => {
  box.value = box.value.slice(-1); if (box.value) box.nextElementSibling?.focus() }</script>"""
COLOURS = "<option value=r>Red<option value=dr>Dark red<option value=g>Green<option disabled>Gold"
DROPDOWN = """<input type=hidden name=f id=f><div><span id=l>Field</span><div id=c %s>Choose</div></div>
<ul id=list hidden %s></ul><script>
for (const name of ['Dark red', 'Red', 'Green']) $('list').insertAdjacentHTML('beforeend', `<li %s>${name}`);
const open = (state) => { $('list').hidden = !state; if ($('c').role) $('c').ariaExpanded = state };
$('c').onclick = () => setTimeout(open, 50, $('list').hidden);
$('list').onclick = (e) => { $('f').value = $('c').textContent = e.target.textContent; open(false) }</script>"""
SUGGESTING = """<input type=hidden name=f id=f><label>Field <input id=c role=combobox aria-controls=list></label>
<ul id=list role=listbox></ul><script>let timer;
$('c').oninput = () => { clearTimeout(timer); timer = setTimeout(async () => { await fetch('/slow?ms=100');
  $('list').innerHTML = '<li role=option>Oslo Airport<li role=option>Oslo' }, %d) };
$('list').onclick = (e) => { $('f').value = $('c').value = e.target.textContent; $('list').innerHTML = '' }</script>"""
TICKS = """<fieldset><legend>Field</legend><label><input type={0} name=f value=a checked>Post</label>
<label><input type={0} name=f value=b>Email</label><label><input type={0} name=f value=c>No</label></fieldset>"""


def labelled(attributes):
    return f"<label>Field <input name=f {attributes}></label>"


# The page, the value given for "Field", and what the form then sends.
KINDS = {
    "text": (labelled("value=old"), "Zoë 東京 🦩 <b>", ["Zoë 東京 🦩 <b>"]),
    "cleared": (labelled("value=old"), "", [""]),
    "email": (labelled("type=email value=a@b.test"), "c@d.test", ["c@d.test"]),
    "textarea": ("<label>Field <textarea name=f>old</textarea></label>", "a\n\tb", ["a\n\tb"]),
    "longest_text": (labelled(""), "abcd" * 1024, ["abcd" * 1024]),
    "number": (labelled("type=number step=any value=7"), "-0.5", ["-0.5"]),
    "json_number": (labelled("type=number"), 3, ["3"]),
    "number_that_refills_zero": (labelled("value=1 oninput='this.value = Number(this.value) || 0'"), "25", ["25"]),
    "range": (labelled("type=range"), "70", ["70"]),
    "date": (labelled("type=date"), "2031-03-04", ["2031-03-04"]),
    "time": (labelled("type=time step=1"), "14:30:15", ["14:30:15"]),
    "datetime": (labelled("type=datetime-local"), "2031-03-04T14:30:00", ["2031-03-04T14:30"]),
    "month": (labelled("type=month"), "2031-03", ["2031-03"]),
    "week": (labelled("type=week"), "2031-W10", ["2031-W10"]),
    "colour": (labelled("type=color"), "#AA3300", ["#aa3300"]),
    "read_only_until_focus": (labelled("readonly onfocus='this.readOnly = false'"), "a", ["a"]),
    "datalist": (labelled("list=l") + "<datalist id=l><option>Oslo Airport</datalist>", "Oslo", ["Oslo"]),
    "mask_on_input": (PHONE_MASK % "f.oninput = () => f.value = format(f.value)", "4155550123", ["(415) 555-0123"]),
    "mask_on_keyup": (PHONE_MASK % "f.onkeyup = () => f.value = format(f.value)", "415-555-0123", ["(415) 555-0123"]),
    "mask_on_blur": (PHONE_MASK % "f.onblur = () => f.value = format(f.value)", "4155550123", ["(415) 555-0123"]),
    "mask_that_owns_the_keys": (
        PHONE_MASK
        % """let held = '9999999999'; f.onkeydown = (e) => { e.preventDefault();
        held = e.key === 'Backspace' ? held.slice(0, -1) : (held + e.key.replace(/\\D/g, '')).slice(0, 10);
        f.value = format(held) }""",
        "4155550123",
        ["(415) 555-0123"],
    ),
    "money_from_the_right": (
        labelled("""value=0.00 oninput="this.value = '$' + (this.value.replace(/\\D/g, '') / 100).toFixed(2)" """),
        "12.50",
        ["$12.50"],
    ),
    "decimal_comma": (labelled("onblur=\"this.value = this.value.replace('.', ',')\""), "12.50", ["12,50"]),
    "split_code": (BOXES % ("<input name=f maxlength=1 size=1 value=9>" * 4), "1204", list("1204")),
    "split_code_without_maxlength": (BOXES % ("<input name=f size=1>" * 4), "1204", list("1204")),
    "split_card": (
        labelled("maxlength=4") + "<input name=f maxlength=4><input name=f maxlength=4>",
        "1111 2222 3333",
        ["1111", "2222", "3333"],
    ),
    "editor": (
        "<input type=hidden name=f id=f><div contenteditable aria-label=Field "
        "oninput=\"f.value = this.innerText.replace(/\\n+/g, '|')\"><p>old</p><ul><li>list</ul></div>",
        "one\ntwo",
        ["one|two"],
    ),
    "select": (f"<label>Field <select name=f>{COLOURS}</select></label>", "dark red", ["dr"]),
    "select_by_value": (f"<label>Field <select name=f>{COLOURS}</select></label>", "g", ["g"]),
    "multiple": (
        f"<label>Field <select name=f multiple><option selected>Old{COLOURS}</select></label>",
        ["Red", "Green"],
        ["r", "g"],
    ),
    "multiple_emptied": ("<label>Field <select name=f multiple><option selected>Old</select></label>", [], []),
    "select_behind_a_widget": (
        f"<label for=s>Field</label><select id=s name=f style=display:none>{COLOURS}</select><div>Red ▾</div>",
        "Green",
        ["g"],
    ),
    "aria_dropdown": (DROPDOWN % ("role=combobox aria-labelledby=l", "role=listbox", "role=option"), "Red", ["Red"]),
    "plain_dropdown": (DROPDOWN % ("style=cursor:pointer", "", ""), "Red", ["Red"]),
    "plain_dropdown_with_a_twin": ("<p>Red</p>" + DROPDOWN % ("aria-label=Field", "", ""), "Red", ["Red"]),
    "suggestions": (SUGGESTING % 300, "Oslo", ["Oslo"]),
    "slow_suggestions": (SUGGESTING % 1000, "Oslo", ["Oslo"]),
    "virtual_list": (
        """<input type=hidden name=f id=f><div id=c role=combobox aria-label=Field aria-controls=list>Choose</div>
        <div id=list role=listbox hidden style="height:200px;overflow:auto">
        <div id=rows style="height:4000px;position:relative"></div></div><script>
        list.onscroll = () => { const first = Math.floor(list.scrollTop / 20);
          rows.innerHTML = Array.from({length: 11}, (_, i) => first + i).filter((n) => n < 200).map((n) =>
            `<div role=option style="position:absolute;top:${n * 20}px">Room ${n}</div>`).join('') };
        c.onclick = () => { list.hidden = false; c.ariaExpanded = true; list.onscroll() };
        list.onclick = (e) => { f.value = c.textContent = e.target.textContent;
          list.hidden = true; c.ariaExpanded = false }
        </script>""",
        "Room 150",
        ["Room 150"],
    ),
    "radios": (TICKS.format("radio"), "Email", ["b"]),
    "radio_named_no": (TICKS.format("radio"), "No", ["c"]),
    "checkbox_group": (TICKS.format("checkbox"), ["Email", "No"], ["b", "c"]),
    "already_ticked": (labelled("type=checkbox checked"), True, ["on"]),
    "styled_checkbox": (labelled("type=checkbox checked style='appearance:none;width:0;height:0'"), False, []),
    "checkbox_under_its_drawing": (
        "<div style='position:relative'><input type=checkbox name=f id=f aria-label=Field style='opacity:0'>"
        "<span onclick='f.click()' style='position:absolute;left:0;width:24px;height:24px;border:solid'></span></div>",
        True,
        ["on"],
    ),
    "switch": (
        "<input type=hidden name=f id=f><button type=button role=switch aria-checked=false "
        "onclick='f.value = this.ariaChecked = true'>Field</button>",
        True,
        ["true"],
    ),
    "label_in_a_cell": ("<table><tr><td>Other<td><input><tr><td>Field:<td><input name=f></table>", "a", ["a"]),
    "label_without_for": ("<div><label>Field *</label><div><input name=f placeholder=Type></div></div>", "a", ["a"]),
    "flat_labels_and_placeholders": (
        "<label>Other</label><input placeholder=One><label>Field</label><input name=f placeholder=Two>",
        "a",
        ["a"],
    ),
    "floating_label": (
        "<div style='position:relative'><input name=f><label style='position:absolute;inset:0'>Field</label></div>",
        "a",
        ["a"],
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_form_sends_the_value(agent, site, show, kind):
    html, value, sent = KINDS[kind]
    show(FORM.format(html))
    agent.fill({"Field": value}, "Send")
    assert list(map(json.loads, site.reported())) == [sent]


NOT_KEPT = {
    "cut_short": (labelled("maxlength=3"), "abcdef", "abc"),
    "clamped": (labelled("onchange='this.value = Math.min(this.value, 10)'"), "99", "10"),
    "point_dropped": (labelled("oninput=\"this.value = this.value.replace('.', '')\""), "12.50", "1250"),
    "read_as_cents": (labelled("onblur='this.value = (this.value / 100).toFixed(2)'"), "1250", "12.50"),
    "sign_added": (labelled("onblur='this.value = -this.value'"), "40", "-40"),
    "address_altered": (labelled("oninput=\"this.value = this.value.replace('+', '')\""), "a+b@c.test", "ab@c.test"),
    "range_step": (labelled("type=range step=25"), "60", "50"),
    "select_put_back": (
        "<label>Field <select name=f onchange='this.selectedIndex = 0'><option>Small<option>Large</select></label>",
        "Large",
        "Small",
    ),
    "tick_undone": (labelled("type=checkbox onclick='return false'"), True, "unchecked"),
}


@pytest.mark.parametrize("case", NOT_KEPT)
def test_a_value_that_the_page_changed_is_named_and_not_sent(agent, site, show, case):
    html, value, kept = NOT_KEPT[case]
    show(FORM.format(html))
    assert kept in agent.error("fill_form", fields={"Field": value}, submit_button="Send")
    assert site.reports == []


def test_a_select_that_is_put_back_is_named(agent, show):
    show(NOT_KEPT["select_put_back"][0])
    assert 'not "Large"' in agent.fill({"Field": "Large"})


def test_bad_values_say_what_would_do(agent, show):
    show(f"""<input type=date aria-label=Day><input type=number aria-label=Count><input type=checkbox aria-label=Agree>
    <select aria-label=Colour>{COLOURS}</select><input aria-label=Town>""")
    cases = [
        ("Day", "4 March", "2031-03-04"),
        ("Day", "2031-02-30", "2031-03-04"),
        ("Count", "many", "42.5"),
        ("Agree", "perhaps", "true or false"),
        ("Colour", "Blue", '"Green"'),
        ("Colour", "Gold", "disabled"),
        ("Colour", ["Red", "Green"], "one option"),
        ("Town", True, "takes text"),
    ]
    for name, value, advice in cases:
        assert advice in agent.error("fill_form", fields={name: value})


def test_a_form_that_fails_half_way_says_how_far_it_got(agent, site, show):
    show(FORM.format("<input aria-label=First><input aria-label=Second type=date><input aria-label=Third>"))
    error = agent.error("fill_form", fields={"First": "one", "Second": "x", "Third": "three"}, submit_button="Send")
    assert "Second" in error and "1 field" in error and "nothing is submitted" in error
    view = agent.snapshot()
    assert '"one"' in view and "three" not in view
    assert site.reports == []


def test_a_field_may_depend_on_the_one_before(agent, site, show):
    show(
        FORM.format("""<select name=a aria-label=Country onchange="fetch('/slow?ms=300').then(() =>
        $('town').innerHTML = '<select name=b aria-label=Town><option>Oslo<option>Bergen</select>')">
        <option>Peru<option>Norway</select><p id=town></p>""")
    )
    agent.fill({"Country": "Norway", "Town": "Bergen"}, "Send")
    assert site.reported() == ['["Norway","Bergen"]']


def test_too_much_text_does_not_spill_into_the_next_field(agent, site, show):
    show(
        FORM.format(
            "<label>State <input name=a maxlength=2></label><label>ZIP <input name=b maxlength=5 value=94110></label>"
        )
    )
    agent.type("State", "Texas")
    assert '"94110"' in agent.snapshot()


def test_a_code_that_submits_itself_is_sent_once(agent, site, show):
    show(
        BOXES % ("<input maxlength=1 value=9>" * 4)
        + """<script>addEventListener('input', () => {
        const code = [...document.querySelectorAll('input')].map((box) => box.value).join('');
        if (code.length === 4) { report(code); document.body.textContent = 'Welcome' } })</script>"""
    )
    assert "Welcome" in agent.type("Field", "1204")
    assert site.reported() == ["1204"]


def test_a_field_that_is_redrawn_on_each_key(agent, show):
    show("""<div id=app></div><script>
    const draw = (text) => { app.innerHTML = `<input aria-label=Filter value="${text}" oninput="draw(this.value)">`;
      if (text) { app.firstChild.focus(); app.firstChild.setSelectionRange(99, 99) } };
    draw('')</script>""")
    assert '"kettle"' in agent.type("Filter", "kettle")


def test_a_line_break_in_a_chat_box_does_not_send(agent, site, show):
    show("""<textarea aria-label=Message
    onkeydown="if (event.key === 'Enter' && !event.shiftKey) { report(this.value); this.value = ''; return false }">""")
    agent.type("Message", "one\ntwo", submit=True)
    assert site.reported() == ["one\ntwo"]


def test_a_value_that_a_debounced_handler_undoes_is_not_kept(agent, site, show):
    show(
        """<label>Code <input oninput="clearTimeout(window.timer); timer = setTimeout(() => value = '', 250)"></label>
        <button onclick="report('sent')">Send</button>"""
    )
    assert 'not "abc"' in agent.type_text(selector="Code", text="abc")
    assert 'not "abc"' in agent.fill_form(fields={"Code": "abc"})
    assert agent.error("fill_form", fields={"Code": "abc"}, submit_button="Send").startswith("not_kept")
    assert site.reports == []


def test_radio_buttons_of_one_name_in_two_forms_are_two_groups(agent, show):
    def form(*colours):
        return (
            "<form>" + "".join(f"<label><input type=radio name=c> {colour}</label>" for colour in colours) + "</form>"
        )

    show(form("Red", "Blue") + form("Green", "Black"))
    assert "Black" in agent.error("fill_form", fields={"Green": "Blue"})
    assert "checked" not in agent.snapshot()
