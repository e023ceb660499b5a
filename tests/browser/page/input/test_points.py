"""Where drags and `xy=` land: in turned frames, on thin lines, and after a screenshot of one element."""

import pytest

PIECE = "<div draggable=true style='width:80px' ondragstart=\"event.dataTransfer.setData('text', 'a')\">Piece</div>"
BIN = """<div style="height:150px" ondragover="return false" ondrop="report('{0}')" onclick="report('{0}')">{0}</div>"""


@pytest.mark.parametrize("degrees", [90, 180])
def test_a_drag_into_a_turned_frame(agent, site, show, degrees):
    bins = site.page("<body style='margin:0'>" + BIN.format("Keep") + BIN.format("Trash"))
    show(f"{PIECE}<iframe src='{bins}' width=300 height=300 style='border:0; rotate:{degrees}deg'></iframe>")
    agent.do("drag", "Piece", "Keep")
    assert site.reported() == ["Keep"]


def test_a_point_in_a_turned_frame_is_named_as_what_it_hits(agent, site, show):
    bins = site.page("<body style='margin:0'>" + BIN.format("Keep") + BIN.format("Trash"))
    show(f"<iframe src='{bins}' width=300 height=300 style='border:0; rotate:180deg'></iframe>")
    assert '"Keep"' in agent.click("xy=150,250")
    assert site.reported() == ["Keep"]


def test_a_drag_to_a_point_on_a_line(agent, site, show):
    show(
        f"""{PIECE}<div style="position:fixed; top:100px; left:0" ondragover="return false" ondrop="report('drop')">
        <svg width=400 height=300><line x1=0 x2=400 y1=100 y2=100 stroke=black stroke-width=4 /></svg></div>"""
    )
    agent.do("drag", "Piece", "xy=200,200")
    assert site.reported() == ["drop"]


def test_a_point_of_the_page_is_refused_after_a_picture_of_one_element(agent, site, show):
    show(
        """<body onclick="report([event.clientX, event.clientY])" style="height:700px">
        <button style="position:fixed; left:100px; top:100px; width:80px; height:40px">Map</button>"""
    )
    assert "xy= counts from this picture's corner" in agent.screenshot(selector="Map")
    assert 'button "Map" in 80x40 px' in agent.error("click", selector="xy=300,200")
    agent.click("xy=10,20")
    agent.screenshot()
    agent.click("xy=300,200")
    assert site.reported(2) == ["110,120", "300,200"]
