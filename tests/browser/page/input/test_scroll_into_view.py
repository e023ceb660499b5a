"""Bringing a target into view moves only what a person could scroll."""

import pytest

BUTTON = "<button onclick=\"top.postMessage('clicked', '*')\">Go</button>"
LISTENER = """<script>onmessage = () => report([$("shell").scrollTop, $("shell").scrollLeft, scrollY > 0])</script>"""
GAP = "<div style='height:1500px'></div>"
SPILL = "<div style='height:900px; width:3000px'></div>"


@pytest.mark.parametrize("place", ["pane", "locked page", "far down", "frame", "other site's frame"])
def test_a_box_that_hides_its_overflow_stays_put(agent, site, show, place):
    shell = "<div id=shell style='height:400px; overflow:hidden'><h1>Head</h1>{}" + SPILL + "</div>"
    pane = f"<div style='height:300px; overflow:auto'>{GAP}{BUTTON}</div>"
    frame = f"<iframe height=300 src='{site.page(GAP + BUTTON, other_site='other' in place)}'></iframe>"
    pages = {
        "pane": shell.format(pane),
        "locked page": f"<body style='overflow:hidden'><div id=shell style='margin-top:350px'>{pane}</div>{GAP}",
        "far down": GAP + shell.format(f"<div style='height:280px'></div>{BUTTON}") + GAP,
    }
    show(LISTENER + pages.get(place, shell.format(frame)))
    agent.click("Go")
    assert site.reported() == ["0,0,true" if place == "far down" else "0,0,false"]
