"""Drags, modifiers, hovering, scrolling and selecting text, in real libraries."""

import pytest

from tests.end_to_end.widgets.cases import ZOO_MARKS

pytestmark = ZOO_MARKS


def saved(agent, zoo):
    agent.click("Save")
    return zoo.take_save()["value"]


@pytest.mark.parametrize(
    ("page", "widget"), [("aria_gestures", "rows"), ("aria_gestures", "chips"), ("antd_gestures", "tree")]
)
def test_a_list_is_reordered(agent, zoo, page, widget):
    agent.open(zoo.url(page, widget))
    for row, place, expected in [
        ("Ash", "before=Elm", "Birch Cedar Ash Elm"),
        ("Birch", "after=Elm", "Cedar Ash Elm Birch"),
        ("Elm", "after=Cedar", "Cedar Elm Ash Birch"),
        ("Birch", "before=Cedar", "Birch Cedar Elm Ash"),
    ]:
        reply = agent.do("drag", row, place)
        assert saved(agent, zoo) == expected.split(), reply
        assert "let go" not in reply


def test_a_splitter_is_dragged(agent, zoo):
    agent.open(zoo.url("antd_gestures", "splitter"))
    agent.do("drag", "role=separator", "by=120,0")
    assert saved(agent, zoo) == [320, 280]


def test_a_column_is_resized(agent, zoo):
    agent.open(zoo.url("mui_gestures", "resize"))
    agent.do("drag", "css=[data-field=name] .MuiDataGrid-columnSeparator", "by=80,0")
    assert saved(agent, zoo) == ["name", 230]


def test_shift_selects_a_range_of_rows(agent, zoo):
    agent.open(zoo.url("mui_gestures", "selection"))
    agent.click("Meter 1 >> role=checkbox")
    agent.click("Meter 3 >> role=checkbox", modifiers="Shift")
    assert saved(agent, zoo) == [1, 2, 3]


@pytest.mark.parametrize("selector", ["Name column menu", "Name >> Name column menu"])
def test_a_column_menu_is_hovered_for(agent, zoo, selector):
    agent.open(zoo.url("mui_gestures", "sorting"))
    agent.click(selector)
    agent.click("Sort by DESC")
    assert saved(agent, zoo) == [{"field": "name", "sort": "desc"}]


@pytest.mark.parametrize(("text", "neighbour"), [("Meter 84", "Jan-83"), ("October", "Oct-1")])
def test_a_grid_is_scrolled_to_a_row_or_a_column(agent, zoo, text, neighbour):
    agent.open(zoo.url("mui_gestures", "sorting"))
    assert neighbour in agent.do("scroll", "Readings", text)


@pytest.mark.parametrize("selector", ["Script", ""])
def test_a_code_editor_is_scrolled_to_a_line(agent, zoo, selector):
    agent.open(zoo.url("monaco_gestures", "editor"))
    assert "limit150" in agent.do("scroll", selector, "step 150 of").partition("Around it:")[2]


@pytest.mark.parametrize("line", [3, 120])
def test_a_phrase_in_a_code_editor_is_replaced(agent, zoo, line):
    agent.open(zoo.url("monaco_gestures", "editor"))
    agent.do("select_text", "Script", f"step {line} of")
    reply = agent.do("insert_text", value="(the end) of")
    assert saved(agent, zoo) == [f'const limit{line} = "(the end) of the plan";'], reply
    assert "does not show" not in reply


@pytest.mark.parametrize(
    ("widget", "label", "phrase", "start"),
    [
        ("filled", "Message", "first", '<p>Read <a href="terms">the terms</a> today.</p>'),
        ("inline", "Summary", "Old", "<p>today summary</p>"),
    ],
)
def test_a_phrase_in_a_rich_text_editor_is_replaced(agent, zoo, widget, label, phrase, start):
    agent.open(zoo.url("tinymce_editors", widget))
    agent.do("select_text", label, phrase)
    agent.do("insert_text", label, "today")
    assert saved(agent, zoo).startswith(start)
