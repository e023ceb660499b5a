"""Dragging one element onto another, beside it, or by a distance."""

import re

import pytest

CARD = """<div draggable=true ondragstart="event.dataTransfer.setData('text', 'card')" style="width:99px">Card</div>"""
BIN = """<div style="height:99px" ondragover="event.preventDefault()"
    ondrop="report(event.dataTransfer.getData('text')); this.append(' is full')">Bin</div>"""


@pytest.mark.parametrize("gap", [50, 3000], ids=["near", "offscreen"])
def test_a_native_drag_carries_its_data(agent, site, show, gap):
    show(f'{CARD}<div style="height:{gap}px"></div>{BIN}')
    assert "is full" in agent.do("drag", "Card", "Bin")
    assert site.reported() == ["card"]


@pytest.mark.parametrize("other_site", [False, True])
def test_a_native_drag_within_a_frame(agent, site, show, other_site):
    show(f'<iframe style="margin:99px" src="{site.page(CARD + BIN, other_site=other_site)}"></iframe>')
    agent.do("drag", "Card", "Bin")
    assert site.reported() == ["card"]


def test_a_page_that_follows_the_pointer(agent, site, show):
    show("""<div id=c style="width:99px; user-select:none">Card</div><div id=bin style="margin:200px">Bin</div>
        <script>let moves = 0; onpointermove = (e) => moves += e.buttons;
        onpointerup = (e) => report(`${moves > 3} ${e.target.id}`)</script>""")
    agent.do("drag", "Card", "Bin")
    assert site.reported() == ["true bin"]


def test_a_drag_to_a_point_moves_a_slider(agent, site, show):
    show("""<input type=range aria-label=Volume onchange="report(value)" style="width:400px">""")
    agent.do("drag", "Volume", "xy=600,18")
    assert site.reported() == ["100"]


def test_a_drop_that_nothing_takes_ends_the_drag_and_has_no_effect(agent, site, show):
    show(f"""{CARD}<p>Wall</p><button onclick="report('click')">Next</button><script>let ended;
        ondragend = () => ended = true</script>""")
    assert "No effect" in agent.do("drag", "Card", "Wall")
    assert "true" in agent.evaluate(code="ended")
    agent.click("Next")
    assert site.reported() == ["click"]


def test_a_drag_whose_destination_vanishes_is_cancelled(agent, site, show):
    show(f"""{CARD}<div id=bin>{BIN}</div><script>addEventListener('dragstart', () => $('bin').remove());
        ondragend = (event) => report(event.dataTransfer.dropEffect)</script>""")
    assert agent.error("interact", action="drag", selector="Card", value="Bin").startswith("stale_ref")
    assert site.reported() == ["none"]


def test_a_drop_that_asks_for_confirmation(agent, site, show):
    show(f"""{CARD}<div style="height:99px" ondragover="event.preventDefault()" ondrop="report(confirm('Sure?'))">Bin
        </div>""")
    assert "Sure?" in agent.do("drag", "Card", "Bin")
    agent.do("accept_dialog")
    assert site.reported() == ["true"]


# Each way in which a list decides where a dropped row goes. `held` and `over` are rows, and `late` is whether the
# pointer is in the second half of `over`.
RULES = {
    "by halves": "late ? over.after(held) : over.before(held)",
    "takes its place": "held.compareDocumentPosition(over) & 4 ? over.after(held) : over.before(held)",
    "always before": "over.before(held)",
}
SORTABLE = """<div id=list style="display:flex; flex-direction:%(direction)s; gap:4px; user-select:none">%(rows)s</div>
<script>let held; const rowAt = (e) => document.elementFromPoint(e.clientX, e.clientY).closest('.row');
function drop(e) {
  const over = rowAt(e), box = over?.getBoundingClientRect();
  if (!held || !over || over === held) return;
  const late = '%(direction)s' === 'row' ? e.clientX > box.x + box.width / 2 : e.clientY > box.y + box.height / 2;
  %(rule)s;
}
onpointerdown = (e) => held = rowAt(e); ondragover = (e) => e.preventDefault(); %(event)s = drop</script>"""


def sortable(rule, direction="column", is_native=False):
    row = '<div class=row draggable=%s style="width:120px; padding:12px; border:1px solid"><b>%s</b></div>'
    rows = "".join(row % (str(is_native).lower(), name) for name in ("Ash", "Birch", "Cedar", "Elm"))
    event = "ondrop" if is_native else "onpointerup"
    return SORTABLE % {"direction": direction, "rows": rows, "rule": rule, "event": event}


def order(agent):
    return " ".join(re.findall("Ash|Birch|Cedar|Elm", agent.get_text(selector="css=#list")))


@pytest.mark.long
@pytest.mark.parametrize(("direction", "is_native"), [("column", False), ("column", True), ("row", False)])
@pytest.mark.parametrize("rule", RULES)
def test_a_row_lands_on_the_side_that_was_named(agent, show, rule, direction, is_native):
    show(sortable(RULES[rule], direction, is_native))
    for row, place, expected in [
        ("Ash", "before=Elm", "Birch Cedar Ash Elm"),
        ("Birch", "after=Ash", "Cedar Ash Birch Elm"),
        ("Elm", "after=Cedar", "Cedar Elm Ash Birch"),
        ("Birch", "before=Cedar", "Birch Cedar Elm Ash"),
    ]:
        reply = agent.do("drag", row, place)
        assert order(agent) == expected, reply
        assert "let go" not in reply


def test_a_row_that_is_in_its_place_is_left_alone(agent, show):
    show(sortable(RULES["takes its place"]))
    assert "already before" in agent.do("drag", "Ash", "before=Birch")
    assert order(agent) == "Ash Birch Cedar Elm"


def test_a_list_that_keeps_its_order_is_not_said_to_have_changed(agent, show):
    show(sortable(""))
    assert "The page did not move it." in agent.do("drag", "Ash", "after=Cedar")


def test_a_row_that_lands_elsewhere_is_said_to(agent, show):
    more_rows = "<script>$('list').innerHTML += '<div class=row>Fir</div>'.repeat(3)</script>"
    show(sortable("$('list').append(held)") + more_rows)
    assert "somewhere else" in agent.do("drag", "Ash", "after=Birch")


@pytest.mark.parametrize(("by", "moved"), [("120,-40", "120 -40"), ("3, 0", "3 0")])
def test_a_drag_by_a_distance(agent, site, show, by, moved):
    show("""<p style="margin:99px; width:60px; user-select:none">Pin</p>
        <script>let from; onpointerdown = (e) => from = e;
        onpointerup = (e) => report(`${e.clientX - from.clientX} ${e.clientY - from.clientY}`)</script>""")
    agent.do("drag", "Pin", f"by={by}")
    assert site.reported() == [moved]


@pytest.mark.parametrize(
    ("value", "code"),
    [("by=9", "invalid_argument"), ("before=", "invalid_argument"), ("after=Pin", "invalid"), ("by=0,-900", "not_vis")],
)
def test_a_drag_that_cannot_be_made_presses_nothing(agent, site, show, value, code):
    show("<p onpointerdown=report('down')>Pin</p>")
    assert agent.error("interact", action="drag", selector="Pin", value=value).startswith(code)
    assert site.reports == []


@pytest.mark.parametrize(
    "grip",
    ["<i class=g style='cursor:move'></i>", "<i class=g aria-label='Drag to reorder'></i>", "<i class='g h'>⠿</i>"],
    ids=["cursor", "name", "sign on hover"],
)
def test_a_row_is_held_by_its_own_grip(agent, site, show, grip):
    show(f"""<style>.g {{display:inline-block; width:16px; height:16px}} tr:not(:hover) .h {{visibility:hidden}}</style>
        <table><tr id=a><td>{grip}<td>Ash<tr id=b><td>{grip}<td>Birch</table>
        <script>onpointerdown = (e) => report(`${{e.target.matches('.g')}} ${{e.target.closest('tr').id}}`)</script>""")
    agent.do("drag", "Birch", "Ash")
    assert site.reported() == ["true b"]


@pytest.mark.parametrize("note", ["small", "div"])
@pytest.mark.parametrize("place", ["before=Cedar", "after=Cedar"])
def test_a_card_goes_beside_the_only_card_of_another_column(agent, show, place, note):
    card = f"<div class=row style='padding:12px; border:1px solid'><div>%s</div><{note}>due soon</{note}></div>"
    column = "<div class=column style='width:200px; min-height:300px'><h3>%s</h3>%s</div>"
    columns = column % ("To do", card % "Ash" + card % "Birch") + column % ("Done", card % "Cedar")
    show(SORTABLE % {"direction": "", "rows": columns, "rule": RULES["by halves"], "event": "onpointerup"})
    reply = agent.do("drag", "Ash", place)
    assert order(agent) == ("Birch Ash Cedar" if "before" in place else "Birch Cedar Ash")
    assert "let go" not in reply


@pytest.mark.parametrize(
    "part", ["class=drag-item-remove", "class=nodrag", "class=handle style=cursor:crosshair", "style=cursor:se-resize"]
)
def test_another_small_part_of_a_row_is_not_taken_for_its_grip(agent, site, show, part):
    show(f"""<style>i {{display:inline-block; width:16px; height:16px}}</style>
        <ul><li><i {part}></i><b>Ash</b><li><i {part}></i><b>Birch</b></ul>
        <script>onpointerdown = (e) => report(e.target.localName)</script>""")
    agent.do("drag", "Birch", "Ash")
    assert site.reported() == ["b"]
