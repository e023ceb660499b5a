"""Every kind of widget of Element Plus, Vuetify and PrimeVue."""

import pytest

from tests.end_to_end.widgets.cases import ZOO_MARKS, Widget, check_set_in_one_call, each, refusal_of, same

pytestmark = [*ZOO_MARKS, pytest.mark.starts_first]


ELEMENT, VUETIFY, PRIME = "element_plus", "vuetify", "primevue"
OSLO, LIMA = "Europe > Norway > Oslo", "South America > Peru > Lima"
STAY = ["2027-03-26", "2027-04-04"]


WIDGETS = [
    same(ELEMENT, "select", "Fruit", "Orange"),
    Widget(ELEMENT, "clearable", "Fruit", "", None),
    same(ELEMENT, "remote", "City", "Bern"),
    same(ELEMENT, "virtual", "Depot", "Depot 184"),
    Widget(ELEMENT, "grouped", "Category", "Office > Other", "Office/Other"),
    same(ELEMENT, "multiple", "Fruit", ["Orange", "Pear", "Plum"]),
    same(ELEMENT, "tags", "Tags", ["beta", "canary", "red"]),
    same(ELEMENT, "autocomplete", "City", "Lisbon"),
    Widget(ELEMENT, "cascader", "Place", OSLO, ["Europe", "Norway", "Oslo"]),
    Widget(ELEMENT, "tree_select", "Place", LIMA, "Lima"),
    same(ELEMENT, "date", "Delivery date", "2027-03-09"),
    same(ELEMENT, "date_read_only", "Delivery date", "2027-02-03"),
    same(ELEMENT, "date_time", "Pickup", "2027-03-09T14:30"),
    same(ELEMENT, "month", "Billing month", "2027-08"),
    same(ELEMENT, "date_range", "Stay", STAY),
    same(ELEMENT, "time", "Opens at", "14:30"),
    Widget(ELEMENT, "range_slider", "Price", ["55", "80"], [55, 80]),
    Widget(ELEMENT, "rating", "Quality", "4", 4),
    same(ELEMENT, "colour", "Brand colour", "#336699"),
    Widget(ELEMENT, "number", "Quantity", "12", 12),
    same(ELEMENT, "switch", "Instant delivery", True),
    same(ELEMENT, "checkboxes", "Extras", ["Gift wrap", "Tracking"]),
    same(ELEMENT, "segmented", "Frequency", "Monthly"),
    same(ELEMENT, "code", "Verification code", "482913"),
    same(VUETIFY, "select", "Fruit", "Orange"),
    Widget(VUETIFY, "clearable", "Fruit", "", None),
    same(VUETIFY, "virtual", "Depot", "Depot 184"),
    Widget(VUETIFY, "grouped", "Category", "Office > Other", "Office/Other"),
    same(VUETIFY, "searchable", "Fruit", "Orange"),
    same(VUETIFY, "remote", "City", "São Paulo"),
    same(VUETIFY, "multiple", "Fruit", ["Orange", "Pear"]),
    same(VUETIFY, "tags", "Tags", ["Plum", "beta", "canary"]),
    Widget(VUETIFY, "tree", "Place", [OSLO, LIMA], ["Lima", "Oslo"]),
    same(VUETIFY, "date", "Delivery date", "2027-03-09"),
    same(VUETIFY, "date_range", "Stay", STAY),
    same(VUETIFY, "calendar", "Delivery date", "2027-02-03"),
    same(VUETIFY, "time", "Opens at", "14:30"),
    Widget(VUETIFY, "slider", "Volume", "65", 65),
    Widget(VUETIFY, "range_slider", "Price", ["50", "350"], [50, 350]),
    Widget(VUETIFY, "rating", "Quality", "3.5", 3.5),
    same(VUETIFY, "colour", "Brand colour", "#336699"),
    Widget(VUETIFY, "number", "Quantity", "12", 12),
    same(VUETIFY, "switch", "Instant delivery", False),
    same(VUETIFY, "radios", "Shipping", "Express"),
    same(VUETIFY, "toggle", "Frequency", "Weekly"),
    same(VUETIFY, "chips", "Extras", ["Gift wrap", "Tracking"]),
    same(VUETIFY, "code", "Verification code", "482913"),
    Widget(VUETIFY, "masked", "Phone", "(415) 555-0132", "4155550132"),
    same(PRIME, "select", "Fruit", "Orange"),
    Widget(PRIME, "clearable", "Fruit", "", None),
    same(PRIME, "virtual", "Depot", "Depot 1840"),
    Widget(PRIME, "grouped", "Category", "Office > Other", "Office/Other"),
    same(PRIME, "multiple", "Fruit", ["Cherry", "Plum"]),
    same(PRIME, "tags", "Tags", ["beta", "canary", "red"]),
    same(PRIME, "remote", "City", "Bern"),
    Widget(PRIME, "cascader", "Place", OSLO, "Oslo"),
    Widget(PRIME, "tree_select", "Place", LIMA, ["Lima"]),
    same(PRIME, "date", "Delivery date", "2027-03-09"),
    same(PRIME, "date_time", "Pickup", "2027-03-09T14:30"),
    same(PRIME, "month", "Billing month", "2027-08"),
    same(PRIME, "date_range", "Stay", STAY),
    Widget(PRIME, "slider", "Volume", "65", 65),
    Widget(PRIME, "rating", "Quality", "4", 4),
    same(PRIME, "colour", "Brand colour", "#336699"),
    Widget(PRIME, "currency", "Budget", "1250.5", 1250.5),
    same(PRIME, "switch", "Instant delivery", True),
    same(PRIME, "radios", "Shipping", "Express"),
    same(PRIME, "segmented", "Frequency", "Monthly"),
    same(PRIME, "code", "Verification code", "482913"),
    Widget(PRIME, "masked", "Phone", "4155550132", "(415) 555-0132"),
    same(PRIME, "inline", "Title", "Autumn order"),
]
# The keys of this dial skip the value, and a dial is not turned by the pointer.
NOT_SET = [
    Widget(PRIME, "knob", "Brightness", "75", 75),
]


@each(WIDGETS)
def test_set_in_one_call(agent, zoo, widget):
    check_set_in_one_call(agent, zoo, widget)


@each(NOT_SET)
def test_a_value_that_is_not_reached_is_not_sent(agent, zoo, widget):
    assert refusal_of(agent, zoo, widget).startswith("not_kept")
