"""Graphics leave a line in the view, and a table has the columns that a person sees."""

import json

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")

SHAPE = "<rect width=20 height=20 />"


def test_descriptions_of_graphics(agent, show):
    view = show(f"""<p>Lodge <span role=img aria-label="Rated 1.5 of 5">★★★★★</span></p>
    <p>Build <svg width=20 height=20><title>Failed</title>{SHAPE}</svg></p>
    <svg width=99 height=40 role=img aria-label="Sales by month">
    <rect role=img aria-label="May: 40" width=9 height=30 />
    </svg><p>Done <span role=img aria-label="Party popper">🎉</span></p>
    <p>Sort <span role=img aria-label=caret-down><svg width=20 height=20>{SHAPE}</svg></span></p>""")
    for expected in ("Lodge Rated 1.5 of 5\n", "Build ![Failed]", "![Sales by month] May: 40", "Done 🎉\n", "Sort\n"):
        assert expected in view
    assert "Lodge Rated 1.5 of 5" in agent.get_text()
    agent.wait_for(selector="Rated 1.5", condition="text")


def test_a_label_with_nothing_drawn_is_no_description(show):
    view = show(f"""<h1>Soup</h1><div role=img aria-label=Unseen style="height:40px"></div>
    <svg aria-label=Unseen width=40 height=40></svg><svg aria-label=Unseen width=1 height=1>{SHAPE}</svg>
    <svg aria-label=Unseen style="opacity:0">{SHAPE}</svg><svg aria-label=Unseen aria-hidden=true>{SHAPE}</svg>
    <span role=img aria-label=Unseen style="color:#fff">★★★</span>
    <svg aria-label="{"A long story. " * 6}Unseen">{SHAPE}</svg>""")
    assert "A long story" in view and "Unseen" not in view


def test_a_canvas_and_an_embedded_pdf_leave_a_line(site, show):
    view = show("""<div style="position:relative"><canvas aria-label=Sales></canvas>
    <canvas style="position:absolute;left:0"></canvas></div><canvas width=16 height=16></canvas><canvas hidden></canvas>
    <embed type=application/pdf src=/invoice.pdf width=400 height=300>""")
    assert view.count("![canvas") == 1 and "![canvas: Sales; a screenshot shows it]" in view
    assert f"![embedded PDF: {site.url}/invoice.pdf]" in view


def test_a_collapsed_column_is_left_out(agent, show):
    view = show("""<table><colgroup><col><col style="visibility:collapse"><col></colgroup>
    <tr><th>Item<th>Unseen<th>Price<tr><td>Mug<td><a href=/x>Unseen</a><td>5</table>""")
    assert "Unseen" not in view
    assert json.loads(agent.extract_table(format="json"))["rows"] == [{"Item": "Mug", "Price": "5"}]
