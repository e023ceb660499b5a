"""`extract_table` gives every row and column of real virtual grids and lists, in order and once."""

import json

import pytest

from tests.end_to_end.widgets.cases import ZOO_MARKS

pytestmark = [*ZOO_MARKS, pytest.mark.needs("node-modules")]


SCROLLED = "[...document.querySelectorAll('*')].filter((each) => each.scrollTop || each.scrollLeft).length"


def read(agent, zoo, widget, **arguments):
    agent.open(zoo.url("virtual_tables", widget))
    agent.wait_for(selector="r0c0", condition="text")
    reply = json.loads(agent.extract_table(file="rows.json", format="json", **arguments))
    return reply, json.loads((agent.downloads / "rows.json").read_text())


def cells(rows, columns):
    return [[f"r{row}c{column}" for column in range(columns)] for row in range(rows)]


@pytest.mark.parametrize("library", ["ag", "handsontable", "mui", "antd", "tanstack", "window", "windowplain"])
def test_a_grid_is_read_whole_and_scrolled_back(agent, zoo, library):
    reply, rows = read(agent, zoo, f"{library}-90-16")
    assert [list(row.values()) for row in rows] == cells(90, 16)
    assert reply["complete"], reply
    if not library.startswith("window"):
        assert reply["headers"] == [f"H{column}" for column in range(16)]
    assert "\n0\n" in agent.evaluate(code=SCROLLED)


def test_a_virtual_table_that_needs_no_scrolling(agent, zoo):
    assert [list(row.values()) for row in read(agent, zoo, "antd-3-16")[1]] == cells(3, 16)


@pytest.mark.parametrize(("widget", "count"), [("mui-130-4", 130), ("antdpaged-25-4", 25)])
def test_a_paged_grid_is_whole_only_with_all_pages(agent, zoo, widget, count):
    agent.open(zoo.url("virtual_tables", widget))
    assert not json.loads(agent.extract_table(format="json"))["complete"]
    reply, rows = read(agent, zoo, widget, all_pages=True)
    assert [list(row.values()) for row in rows] == cells(count, 4)
    assert reply["complete"], reply


@pytest.mark.parametrize(("library", "columns"), [("tanstackcards", 2), ("windowlist", 1)])
def test_a_virtual_list_is_read_whole(agent, zoo, library, columns):
    reply, rows = read(agent, zoo, f"{library}-70-2")
    assert [row["text"].split() for row in rows] == cells(70, columns)
    assert reply["complete"], reply
