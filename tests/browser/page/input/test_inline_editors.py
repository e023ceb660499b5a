"""Grid cells and click-to-edit texts are opened, filled, committed and read back."""

import re

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")

TABLE = """<form onsubmit="report('submitted'); return false"><table id=parts><tr><th>Part<th>Count<th>Link
<tr><td>Hinge<td class=n>30<td>-<tr><td>Bolt<td class=n>12<td><a href=/bolt>Details</a></table>
<input aria-label=Other><button>Send</button></form>"""
# `edit(place, how)` puts a field in the place of a text, and reports what it commits.
EDIT = """<script>function edit(place, how, shown = (value) => value) {
  if (place.querySelector('input')) return;
  const old = place.textContent, field = Object.assign(document.createElement('input'), {value: old});
  const close = (text) => { field.onblur = null; place.textContent = text };
  const commit = () => { report(field.value); close(shown(field.value)) };
  const save = Object.assign(document.createElement('button'), {type: 'button', textContent: 'OK'});
  save.onclick = (event) => { event.stopPropagation(); commit() };
  field.onkeydown = (event) => {
    event.stopPropagation();
    if (event.key === 'Escape') close(old); else if (event.key === how) commit();
  };
  field.onblur = how === 'blur' ? commit : how === 'Enter' ? () => close(old) : null;
  place.replaceChildren(field, how === 'button' ? save : '');
  field.focus();
}</script>"""
ON_CELL = "parts.on%s = (event) => event.target.matches('.n') && %s"
CELLS = {
    "click": ON_CELL % ("click", "edit(event.target, 'Enter')"),
    "double_click": ON_CELL % ("dblclick", "edit(event.target, 'blur')"),
    "second_press": ON_CELL % ("mouseup", "event.detail === 2 && edit(event.target, 'button')"),
    "enter": "for (const cell of document.querySelectorAll('.n')) cell.tabIndex = -1;"
    + ON_CELL % ("keyup", "event.key === 'Enter' && event.target.textContent === '12' && edit(event.target, 'blur')"),
    "editable_in_place": ON_CELL % ("dblclick", "(event.target.contentEditable = true, event.target.focus());")
    + "parts.addEventListener('focusout', ({target}) => { target.contentEditable = false; report(target.innerText) })",
    "redrawn": ON_CELL % ("click", "edit(event.target, 'Enter');")
    + "parts.addEventListener('keydown', (e) => e.key === 'Enter' && setTimeout(() => parts.innerHTML += ''), true)",
}


@pytest.mark.parametrize("name", CELLS)
def test_a_cell_is_set_and_the_form_around_it_is_not_sent(agent, site, show, name):
    show(f"{TABLE}{EDIT}<script>{CELLS[name]}</script>")
    reply = agent.fill({"Bolt >> Count": "31"})
    assert re.match(r"Filled 1 field\. (It sent|Changed)", reply), reply
    assert "| Bolt | 31" in agent.extract_table()
    assert site.reported() == ["31"]


@pytest.mark.parametrize(
    ("shown", "is_kept"),
    [("`${value} pcs`", True), ("`$${value}.00`", True), ("'12'", False), ("'310'", False), ("`-${value}`", False)],
)
def test_what_the_cell_then_shows_decides(agent, show, shown, is_kept):
    script = ON_CELL % ("click", f"edit(event.target, 'Enter', (value) => {shown})")
    show(f"{TABLE}{EDIT}<script>{script}</script>")
    assert agent.raw("fill_form", fields={"Bolt >> Count": "31"}, submit_button="Send").is_error != is_kept


@pytest.mark.parametrize("column", ["Count", "Link"])
def test_a_cell_that_is_not_editable_changes_nothing(agent, site, show, column):
    show(f"{TABLE}<script>parts.rows[2].onclick = () => report('opened')</script>")
    assert "opened no field" in agent.error("fill_form", fields={f"Bolt >> {column}": "31"})
    agent.click("Send")
    assert site.reported() == ["submitted"] and not site.hits("/bolt")


def test_the_field_of_a_dialog_that_a_cell_opens_is_not_filled(agent, show):
    script = ON_CELL % ("click", "record.showModal()")
    show(f"{TABLE}<dialog id=record><input aria-label=Comment></dialog><script>{script}</script>")
    assert "opened no field" in agent.error("fill_form", fields={"Bolt >> Count": "31"})
    assert '"Comment" =' not in agent.snapshot()


def test_cells_that_share_one_field_laid_over_them(agent, show):
    show(f"""{TABLE}<textarea id=shared style="position:absolute;opacity:0;z-index:-1;height:16px"></textarea><script>
    let cell;
    parts.ondblclick = ({{target}}) => {{
      const {{left, top}} = (cell = target).getBoundingClientRect();
      shared.style.cssText += `opacity:1;z-index:9;left:${{left}}px;top:${{top}}px`;
      shared.focus();
    }};
    shared.onkeydown = ({{key}}) => {{
      if (key === 'Enter') [cell.textContent, shared.style.opacity, shared.style.zIndex] = [shared.value, 0, -1];
    }}</script>""")
    assert agent.fill({"Bolt >> Count": "31", "Hinge >> Count": "7"}).startswith("Filled 2 fields. Changed")
    table = agent.extract_table()
    assert "| Bolt | 31" in table and "| Hinge | 7" in table


TEXTS = {
    "bare": "<p><b>Title</b> <span onclick=\"edit(this, 'Enter')\">Draft</span></p>",
    "double_click": "<dl><dt>Title<dd>"
    "<span title='Double-click to edit' ondblclick=\"edit(this, 'blur')\">Draft</span></dl>",
    "button": "<div><label>Title</label><span id=t>Draft</span>"
    "<button aria-label='Edit title' onclick=\"edit(t, 'button')\">✎</button></div>",
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_is_set_by_its_caption(agent, site, show, name):
    show(f"{TEXTS[name]}<label>Other <input></label>{EDIT}")
    reply = agent.fill({"Title": "Final"})
    assert re.match(r"Filled 1 field\. (It sent|Changed)", reply), reply
    assert site.reported() == ["Final"]


def test_a_text_is_set_by_its_ref(agent, site, show):
    ref = re.search(r"(e\d+) clickable", show(TEXTS["bare"] + EDIT))[1]
    agent.type(ref, "Final")
    assert site.reported() == ["Final"]
