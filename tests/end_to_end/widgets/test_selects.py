"""Selects, autocomplete fields, tags, cascaders and trees of real libraries."""

import pytest

from tests.end_to_end.widgets.cases import ZOO_MARKS, Widget, check_set_in_one_call, each, refusal_of, same

pytestmark = [*ZOO_MARKS, pytest.mark.starts_first]


ANTD, MUI, MANTINE, ARIA = "antd_selects", "mui_selects", "mantine_selects", "aria_selects"
REACT_SELECT, PLAIN, IONIC = "react_select", "plain_selects", "ionic_selects"
OSLO, LIMA = "Europe > Norway > Oslo", "South America > Peru > Lima"
OSLO_PATH, LIMA_PATH = OSLO.split(" > "), LIMA.split(" > ")


WIDGETS = [
    same(ANTD, "select", "Fruit", "Orange"),
    same(ANTD, "held", "Fruit", "Orange"),
    same(ANTD, "held", "Fruit", "Blood orange"),
    Widget(ANTD, "clearable", "Fruit", "", None),
    same(ANTD, "searchable", "Fruit", "Orange"),
    same(ANTD, "virtual", "Depot", "Depot 18"),
    same(ANTD, "virtual_searchable", "Depot", "Depot 184"),
    same(ANTD, "remote", "City", "Bern"),
    Widget(ANTD, "grouped", "Category", "Office > Other", "Office/Other"),
    same(ANTD, "multiple", "Fruit", ["Pear", "Orange"]),
    same(ANTD, "multiple", "Fruit", []),
    same(ANTD, "counted", "Fruit", ["Plum", "Cherry"]),
    same(ANTD, "tags", "Fruit", ["canary", "Pear", "beta"]),
    same(ANTD, "free_tags", "Tags", ["red", "blue"]),
    same(ANTD, "autocomplete", "City", "Quito"),
    Widget(ANTD, "cascader", "Place", OSLO, OSLO_PATH),
    Widget(ANTD, "cascader_held", "Place", LIMA, LIMA_PATH),
    Widget(ANTD, "cascader_held", "Place", "", None),
    Widget(ANTD, "cascader_hover", "Place", OSLO, OSLO_PATH),
    Widget(ANTD, "cascader_searchable", "Place", OSLO, OSLO_PATH),
    Widget(ANTD, "cascader_any_level", "Place", "Europe > Norway", ["Europe", "Norway"]),
    Widget(ANTD, "cascader_multiple", "Place", [OSLO, LIMA], [OSLO_PATH, LIMA_PATH]),
    Widget(ANTD, "tree_select", "Place", OSLO, "Oslo"),
    same(ANTD, "tree_select_searchable", "Place", "Lima"),
    Widget(ANTD, "tree_select_checkable", "Place", [OSLO, "Africa > Kenya > Nairobi"], ["Oslo", "Nairobi"]),
    Widget(ANTD, "tree", "Place", OSLO, ["Oslo"]),
    Widget(ANTD, "tree_checkable", "Place", [OSLO, LIMA], ["Oslo", "Lima"]),
    same(MUI, "select", "Fruit", "Orange"),
    same(MUI, "long", "Depot", "Depot 184"),
    same(MUI, "with_none", "Fruit", ""),
    Widget(MUI, "grouped", "Category", "Office > Other", "Office/Other"),
    same(MUI, "multiple", "Fruit", ["Pear", "Orange"]),
    same(MUI, "ticked", "Fruit", ["Orange", "Plum"]),
    same(MUI, "chips", "Fruit", ["Apple", "Cherry"]),
    same(MUI, "native", "Fruit", "Pear"),
    same(MUI, "autocomplete", "Fruit", "Orange"),
    Widget(MUI, "autocomplete", "Fruit", "", None),
    same(MUI, "remote", "City", "São Paulo"),
    same(MUI, "free_text", "City", "Quito"),
    same(MUI, "several", "Fruit", ["Pear", "Orange"]),
    same(MUI, "limited", "Fruit", ["Pear", "Orange", "Plum"]),
    same(MUI, "tags", "Tags", ["canary", "beta", "Plum"]),
    same(MANTINE, "select", "Fruit", "Orange"),
    same(MANTINE, "held", "Fruit", "Pear"),
    Widget(MANTINE, "clearable", "Fruit", "", None),
    same(MANTINE, "searchable", "Fruit", "Orange"),
    same(MANTINE, "limited", "Depot", "Depot 1840"),
    Widget(MANTINE, "grouped", "Category", "Office > Other", "Office/Other"),
    same(MANTINE, "multiple", "Fruit", ["Pear", "Orange"]),
    same(MANTINE, "multiple_searchable", "Fruit", ["Pear", "Orange"]),
    same(MANTINE, "tags", "Tags", ["canary", "red"]),
    same(MANTINE, "suggested_tags", "Tags", ["Pear", "Ap"]),
    same(MANTINE, "autocomplete", "City", "Quito"),
    Widget(MANTINE, "cascader", "Place", OSLO, OSLO_PATH),
    Widget(MANTINE, "tree_select", "Place", OSLO, "Oslo"),
    same(ARIA, "select", "Fruit", "Orange"),
    same(ARIA, "held", "Fruit", "Apple"),
    same(ARIA, "multiple", "Fruit", ["Pear", "Orange"]),
    same(ARIA, "combobox", "City", "Bern"),
    same(ARIA, "custom_value", "City", "Quito"),
    same(ARIA, "listbox", "Fruit", ["Pear", "Orange"]),
    Widget(ARIA, "tree", "Place", OSLO, ["Oslo"]),
    same(REACT_SELECT, "select", "Fruit", "Orange"),
    same(REACT_SELECT, "unsearchable", "Fruit", "Pear"),
    Widget(REACT_SELECT, "clearable", "Fruit", "", None),
    Widget(REACT_SELECT, "grouped", "Category", "Office > Other", "Office/Other"),
    same(REACT_SELECT, "multiple", "Fruit", ["Pear", "Orange"]),
    same(REACT_SELECT, "creatable", "Fruit", "Kiwi"),
    same(REACT_SELECT, "tags", "Fruit", ["canary", "Kiwi", "Plum"]),
    same(REACT_SELECT, "remote", "City", "Bern"),
    same(PLAIN, "choices", "Fruit", "Orange"),
    same(PLAIN, "choices_unsearchable", "Fruit", "Pear"),
    same(PLAIN, "choices_long", "Depot", "Depot 284"),
    same(PLAIN, "choices_multiple", "Fruit", ["Pear", "Orange"]),
    same(PLAIN, "choices_no_buttons", "Fruit", ["Plum", "Orange"]),
    same(PLAIN, "choices_tags", "Tags", ["canary", "red"]),
    same(PLAIN, "tagify", "Tags", ["canary", "red", "blue"]),
    same(PLAIN, "tagify_listed", "Tags", ["Orange", "Plum"]),
    Widget(PLAIN, "tagify_select", "Tags", "Orange", ["Orange"]),
    same(IONIC, "alert", "Fruit", "Orange"),
    same(IONIC, "popover", "Fruit", "Pear"),
    same(IONIC, "sheet", "Fruit", "Pear"),
    same(IONIC, "modal", "Fruit", "Pear"),
    same(IONIC, "multiple", "Fruit", ["Orange", "Pear"]),
]
# `saved` is what the app must still hold after the error, whose start is beside it.
REFUSED = {
    "not_found": [
        Widget(ANTD, "held", "Fruit", "Kiwi", "Blood orange"),
        Widget(ANTD, "searchable", "Fruit", "Blood", "Plum"),
        Widget(ANTD, "multiple", "Fruit", ["Cherry", "Kiwi"], ["Apple", "Pear"]),
        Widget(ANTD, "cascader_held", "Place", "Europe > Norway > Paris", ["Africa", "Kenya", "Nairobi"]),
        Widget(MUI, "autocomplete", "Fruit", "Kiwi", "Plum"),
        Widget(MUI, "several", "Fruit", ["Kiwi"], ["Apple", "Pear"]),
        Widget(MANTINE, "searchable", "Fruit", "Kiwi", "Apricot"),
        Widget(REACT_SELECT, "multiple", "Fruit", ["Kiwi"], ["Apple", "Pear"]),
        Widget(PLAIN, "tagify_listed", "Tags", ["Kiwi"], ["Pear"]),
        Widget(IONIC, "alert", "Fruit", "Kiwi", "Plum"),
    ],
    "ambiguous": [
        Widget(MANTINE, "autocomplete", "City", "Ber", ""),
        Widget(ANTD, "grouped", "Category", "Other", None),
        Widget(REACT_SELECT, "grouped", "Category", "Other", None),
    ],
    "disabled": [Widget(ANTD, "sold_out", "Fruit", "Cherry", None)],
    "invalid_argument": [
        Widget(ANTD, "held", "Fruit", ["Apple", "Pear"], "Blood orange"),
    ],
    "not_kept": [
        Widget(ANTD, "cascader", "Place", "Europe > Norway", None),
        Widget(ANTD, "cascader_held", "Place", "Africa > Kenya", ["Africa", "Kenya", "Nairobi"]),
        Widget(ANTD, "held", "Fruit", "", "Blood orange"),
        Widget(MANTINE, "at_most_two", "Fruit", ["Apple", "Pear", "Plum"], ["Apple", "Pear"]),
    ],
}


@each(WIDGETS)
def test_set_in_one_call(agent, zoo, widget):
    check_set_in_one_call(agent, zoo, widget)


@each([widget for widgets in REFUSED.values() for widget in widgets])
def test_a_value_that_cannot_be_set_is_refused(agent, zoo, widget):
    error = refusal_of(agent, zoo, widget)
    assert widget in REFUSED.get(error.partition(":")[0], []), error
    agent.click("Save")
    assert zoo.take_save() == {"value": widget.saved, "notes": "", "open": []}, error
