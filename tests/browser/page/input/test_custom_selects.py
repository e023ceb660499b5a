"""Custom selects of makes that the zoo lacks: without roles, with a count for a value, in a dialog, loaded late."""

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")

STYLE = """<style>.box { border: 1px solid; width: 260px; min-height: 28px; cursor: pointer }
.list { position: absolute; background: white; border: 1px solid; min-width: 120px } .list div { cursor: pointer }
.chip { background: #ddd; border-radius: 8px; padding: 0 6px }</style>"""
SEND = "<p><label>Note <input></label><p><button type=button onclick='report(held)'>Send</button>"
COUNTED = """<div><label>Field</label><div id=box class=box></div></div><div id=list class=list hidden></div><script>
let held = ['Red', 'Teal'];
const draw = () => { box.textContent = held.length ? held.length + ' selected' : 'Choose';
  list.innerHTML = ['Red', 'Green', 'Blue', 'Teal'].map((name) =>
    `<p><label><input type=checkbox ${held.includes(name) ? 'checked' : ''}>${name}</label>`).join('') };
box.onclick = () => list.hidden = !list.hidden; draw();
list.onchange = () => { held = [...list.querySelectorAll(':has(> :checked)')].map((row) => row.textContent); draw() };
onmousedown = ({target}) => { if (!list.contains(target) && target !== box) list.hidden = true }</script>"""
# The native select is clipped, its stand-in follows it, and the search box is in the list.
BESIDE_ITS_SELECT = """<label for=s>Field</label><select id=s aria-hidden=true tabindex=-1
style="position:absolute;clip:rect(0 0 0 0)"><option>Barge<option>Rail</select><span><span id=box class=box
role=combobox style="display:block" aria-expanded=false tabindex=0>Barge</span></span><div id=list class=list hidden>
<input id=search type=search><ul id=found></ul></div><script>let held = 'Barge';
const toggle = (open) => { list.hidden = !open; box.ariaExpanded = open; if (open) search.focus() };
box.onmousedown = () => setTimeout(toggle, 0, list.hidden);
search.oninput = () => fetch('/slow?ms=80').then(() => found.innerHTML = '<li role=option>Rail<li role=option>Railcar');
found.onmouseup = ({target}) => { held = box.textContent = target.textContent; toggle(false) }</script>"""
LATE_COLUMNS = """<label for=box>Field</label> <input id=box readonly aria-haspopup=true class=box>
<div id=list class=list style="display:none"></div><script>let held = '', path = [];
const tree = {Asia: {Nepal: 0}, Europe: {France: 0, Norway: {Bergen: 0, Oslo: 0}}};
function column(level, names) {
  while (list.children[level]) list.lastChild.remove();
  const own = list.appendChild(document.createElement('section'));
  own.style.width = '100px';
  own.innerHTML = Object.keys(names).map((name) => `<div>${name}</div>`).join('');
  own.onclick = async ({target: {textContent: name}}) => {
    path = [...path.slice(0, level), name];
    if (names[name]) return fetch('/slow?ms=150').then(() => column(level + 1, names[name]));
    held = box.value = path.join(' / '); list.style.display = 'none' } }
box.onclick = () => { list.style.display = 'flex'; column(0, tree) }</script>"""
# Each level takes the place of the one before.
DRILL_DOWN = LATE_COLUMNS.replace("while (list.children[level]) list.lastChild.remove();", "list.innerHTML = '';")
CHIPS_BELOW = """<form onsubmit="report('sent'); return false">
<div><label>Field <input id=f placeholder="Add a tag"></label>
<ul id=chips></ul></div></form><script>let held = ['old', 'kept'];
const draw = () => chips.innerHTML = held.map((tag) => `<li>${tag} <button type=button>×</button>`).join(''); draw();
chips.onclick = ({target}) => { held.splice([...chips.children].indexOf(target.parentNode), 1); draw() };
f.onkeydown = (event) => { if (event.key !== '%s') return;
  event.preventDefault(); held.push(f.value); f.value = ''; draw() }</script>"""
IN_A_DIALOG = """<dialog id=d style="overflow:visible"><div><span>Field</span>
<div id=box class=box tabindex=0 role=combobox></div>
</div><div id=list class=list hidden><div>Red</div><div>Green</div></div>%s</dialog><script>let held = [];
d.showModal(); box.onclick = () => list.hidden = false; box.onblur = () => list.hidden = true;
list.onmousedown = (event) => { event.preventDefault(); held.push(event.target.textContent);
  box.innerHTML = held.map((name) => `<span class=chip>${name}</span>`).join('') }</script>"""
SINGLE = """<label for=box>Field</label><button id=box class=box aria-haspopup=listbox>Choose</button>
<div id=list class=list role=listbox hidden>%s</div><script>let held = '';
box.onclick = () => list.hidden = !list.hidden; onkeydown = ({key}) => { if (key === 'Escape') list.hidden = true };
list.onclick = ({target}) => { held = box.textContent = target.closest('[role]').firstChild.textContent;
  list.hidden = true; %s }</script>"""
DESCRIBED = "<div role=option><b>Pro</b><p>For teams</div><div role=option><b>Free</b><p>Not for Pro users</div>"
# Nothing has a role. An arrow unfolds a row, and a click on its name chooses it.
BARE_TREE = """<div><label><span>Field</span></label>
<div class=tree-select><div id=box class=box tabindex=0></div></div></div>
<div id=list class=list hidden></div><script>let held = '';
const row = (name, depth, child) => `<section style="padding-left:${depth * 20}px;display:flex">
  <i class=arrow style="width:12px" data-child="${child}"></i><div>${name}</div></section>`;
box.onclick = () => { list.hidden = false; list.innerHTML = row('Asia', 0, 'Nepal') + row('Europe', 0, 'Norway') };
list.onclick = ({target}) => {
  if (target.dataset.child) target.parentNode.outerHTML += row(target.dataset.child, 1, '');
  else { held = box.textContent = target.textContent; list.hidden = true } }</script>"""
# Its input is clipped away, its choice is in the placeholder's element, and its list is called a tooltip.
CLIPPED_INPUT = """<label for=f>Field</label><div id=box class=box><div style="position:absolute;width:1px;height:1px;
overflow:hidden"><input id=f role=combobox readonly></div><span id=shown class=placeholder>Red</span>
<i class=clear onclick="held = shown.textContent = ''; event.stopPropagation()">x</i></div>
<div id=list class=list role=tooltip hidden><div role=option>Red</div><div role=option>Teal</div></div><script>
let held = 'Red'; box.onclick = () => list.hidden = false;
list.onclick = ({target}) => { held = shown.textContent = target.textContent; list.hidden = true }</script>"""
SUGGESTS = """<label>Field <input id=f class=ui-autocomplete-input></label><div id=list class=list></div><script>
let held = ''; f.oninput = () => list.innerHTML = '<div>Bern</div><div>Bernau</div>';
list.onclick = ({target}) => { held = 'id of ' + (f.value = target.textContent); list.innerHTML = '' }</script>"""

# The page, the value for "Field", and what the page then holds.
SET = {
    "a_count_for_a_value": (COUNTED + SEND, ["Green", "Blue", "Teal"], "Green,Blue,Teal"),
    "a_count_cleared": (COUNTED + SEND, [], ""),
    "beside_its_select": (BESIDE_ITS_SELECT + SEND, "Rail", "Rail"),
    "columns_that_load_late": (LATE_COLUMNS + SEND, "Europe > Norway > Oslo", "Europe / Norway / Oslo"),
    "one_level_at_a_time": (DRILL_DOWN + SEND, "Europe > Norway > Oslo", "Europe / Norway / Oslo"),
    "chips_below_the_input": (CHIPS_BELOW % "Enter" + SEND, ["kept", "new one"], "kept,new one"),
    "chips_made_by_a_comma": (CHIPS_BELOW % "," + SEND, ["a", "b"], "a,b"),
    "in_a_dialog_that_escape_would_close": (IN_A_DIALOG % SEND, ["Green", "Red"], "Green,Red"),
    "a_tree_without_roles": (BARE_TREE + SEND, "Europe > Norway", "Norway"),
    "a_clipped_input": (CLIPPED_INPUT + SEND, "Teal", "Teal"),
    "a_clipped_input_cleared": (CLIPPED_INPUT + SEND, "", ""),
    "suggestions_without_roles": (SUGGESTS + SEND, "Bern", "id of Bern"),
    "a_time_as_its_list_writes_it": (SINGLE % ("<div role=option>2:30 PM</div>", "") + SEND, "14:30", "2:30 PM"),
    "options_with_descriptions": (SINGLE % (DESCRIBED, "") + SEND, "Pro", "Pro"),
    "a_name_with_the_path_sign": (SINGLE % ("<div role=option>Age > 65</div>", "") + SEND, "Age > 65", "Age > 65"),
}


@pytest.mark.parametrize("case", SET)
def test_the_form_sends_the_value(agent, site, show, case):
    html, value, held = SET[case]
    show(STYLE + html)
    reply = agent.fill({"Field": value, "Note": "x"}, "Send")
    assert site.reported() == [held]
    assert ", not " not in reply


def test_a_dialog_that_a_choice_brings_is_left_to_the_agent(agent, site, show):
    ask = "<dialog id=d><p>This deletes your data.<p>Go on?<p><button onclick='report(1)'>OK</button></dialog>"
    show(STYLE + ask + SINGLE % (DESCRIBED, "d.showModal()"))
    assert "This deletes your data." in agent.fill({"Field": "Free"})
    assert "This deletes your data." in agent.snapshot()
    assert site.reports == []


def test_a_list_is_not_typed_into_a_plain_field(agent, site, show):
    show("<label>Message <input onkeydown='report(event.key)'></label>")
    assert "takes text, not a list" in agent.error("fill_form", fields={"Message": ["a", "b"]})
    assert site.reports == []


def test_a_missing_step_lists_what_that_level_offers(agent, show):
    show(STYLE + LATE_COLUMNS)
    error = agent.error("fill_form", fields={"Field": "Europe > Spain > Madrid"})
    assert error.startswith("not_found") and 'Choose from "France", "Norway".' in error
