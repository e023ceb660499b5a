"""Dragging one element onto another."""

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
