"""Every kind of widget of Carbon, Fluent and Shoelace."""

import pytest

from tests.end_to_end.widgets.cases import ZOO_MARKS, Widget, check_set_in_one_call, each, refusal_of, same

pytestmark = [*ZOO_MARKS, pytest.mark.starts_first]


CARBON, FLUENT, SHOELACE = "carbon", "fluent", "shoelace"
OSLO, LIMA = "Europe > Norway > Oslo", "South America > Peru > Lima"
STAY = ["2027-03-26", "2027-04-04"]


WIDGETS = [
    same(CARBON, "dropdown", "Fruit", "Orange"),
    Widget(CARBON, "grouped", "Category", "Office > Other", "Office/Other"),
    same(CARBON, "searchable", "Fruit", "Orange"),
    Widget(CARBON, "searchable", "Fruit", "", None),
    same(CARBON, "remote", "City", "Bern"),
    same(CARBON, "custom_value", "City", "Quito"),
    same(CARBON, "multiple", "Fruit", ["Orange", "Pear"]),
    same(CARBON, "multiple_searchable", "Fruit", ["Cherry", "Orange", "Pear"]),
    Widget(CARBON, "tree", "Place", OSLO, "Oslo"),
    same(CARBON, "date", "Delivery date", "2027-03-09"),
    same(CARBON, "date_range", "Stay", STAY),
    Widget(CARBON, "slider", "Volume", "65", 65),
    Widget(CARBON, "number", "Quantity", "12", 12),
    same(CARBON, "toggle", "Instant delivery", True),
    same(CARBON, "radios", "Shipping", "Express"),
    same(CARBON, "checkboxes", "Extras", ["Gift wrap", "Tracking"]),
    same(CARBON, "switcher", "Frequency", "Monthly"),
    same(FLUENT, "dropdown", "Fruit", "Orange"),
    Widget(FLUENT, "clearable", "Fruit", "", None),
    Widget(FLUENT, "grouped", "Category", "Office > Other", "Office/Other"),
    same(FLUENT, "searchable", "Depot", "Depot 18"),
    same(FLUENT, "remote", "City", "São Paulo"),
    same(FLUENT, "freeform", "City", "Quito"),
    same(FLUENT, "multiple", "Fruit", ["Orange", "Pear"]),
    same(FLUENT, "tag_picker", "Fruit", ["Orange", "Pear"]),
    same(FLUENT, "tags", "Tags", ["beta", "canary", "red"]),
    same(FLUENT, "date_read_only", "Delivery date", "2027-02-03"),
    same(FLUENT, "date_typed", "Date of birth", "1988-07-04"),
    same(FLUENT, "time", "Opens at", "14:30"),
    Widget(FLUENT, "slider", "Volume", "65", 65),
    Widget(FLUENT, "rating", "Quality", "4", 4),
    same(FLUENT, "swatches", "Brand colour", "#336699"),
    Widget(FLUENT, "number", "Quantity", "12", 12),
    same(FLUENT, "switch", "Instant delivery", False),
    same(FLUENT, "radios", "Shipping", "Express"),
    Widget(SHOELACE, "select", "Fruit", "Orange", "orange"),
    same(SHOELACE, "clearable", "Fruit", ""),
    Widget(SHOELACE, "long", "Depot", "Depot 184", "depot-184"),
    Widget(SHOELACE, "grouped", "Category", "Office > Other", "office/other"),
    Widget(SHOELACE, "multiple", "Fruit", ["Orange", "Pear"], ["orange", "pear"]),
    Widget(SHOELACE, "tree", "Place", OSLO, ["Oslo"]),
    Widget(SHOELACE, "tree_checkable", "Place", [OSLO, LIMA], ["Lima", "Oslo"]),
    same(SHOELACE, "date", "Delivery date", "2027-03-09"),
    same(SHOELACE, "date_time", "Pickup", "2027-03-09T14:30"),
    same(SHOELACE, "time", "Opens at", "14:30"),
    Widget(SHOELACE, "slider", "Volume", "65", 65),
    Widget(SHOELACE, "rating", "Quality", "3.5", 3.5),
    same(SHOELACE, "number", "Quantity", "12"),
    same(SHOELACE, "switch", "Instant delivery", True),
    same(SHOELACE, "checkbox", "Send me offers", False),
    Widget(SHOELACE, "radios", "Shipping", "Express", "express"),
    Widget(SHOELACE, "radio_buttons", "Frequency", "Monthly", "monthly"),
    # By keys alone, and by a drag after a key has changed the slider's text.
    Widget(CARBON, "range_slider", "Price", ["50", "350"], [50, 350]),
    Widget(CARBON, "range_slider", "Price", ["20", "490"], [20, 490]),
]
# The time has a select for AM and PM beside it.
NOT_SET = [same(CARBON, "time", "Opens at", "14:30")]


@each(WIDGETS)
def test_set_in_one_call(agent, zoo, widget):
    check_set_in_one_call(agent, zoo, widget)


@each(NOT_SET)
def test_a_value_that_is_not_reached_is_not_sent(agent, zoo, widget):
    assert refusal_of(agent, zoo, widget).startswith("not_kept")


@each([same(SHOELACE, "colour", "Brand colour", "#336699")])
def test_a_colour_that_the_closed_widget_does_not_state_is_set_and_called_unchecked(agent, zoo, widget):
    agent.open(zoo.url(widget.page, widget.name))
    assert "not checked" in agent.fill({widget.label: widget.value}, "Save")
    assert zoo.take_save()["value"] == widget.saved
