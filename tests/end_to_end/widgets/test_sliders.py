"""Sliders, ratings, numbers and colours, on the widgets of real libraries."""

from tests.end_to_end.widgets.cases import ZOO_MARKS, Widget, check_set_in_one_call, each, refusal_of

pytestmark = ZOO_MARKS


def widget(library, name, label, value, saved):
    return Widget(f"{library}_pickers", name, label, value, saved)


WIDGETS = [
    widget("antd", "slider", "Volume", "75", 75),
    widget("antd", "wide_slider", "Budget", "31270", 31270),
    widget("antd", "marks", "Heat", "Warm", 40),
    widget("antd", "slider_range", "Price", ["40", "90"], [40, 90]),
    widget("antd", "half_rating", "Quality", "3.5", 3.5),
    widget("antd", "number", "Guests", "7", 7),
    widget("antd", "colour", "Accent", "#AA3300", "#aa3300"),
    widget("antd", "rating", "Quality", "5", 5),
    widget("antd", "rating", "Quality", "", 0),
    widget("mui", "slider", "Volume", "0", 0),
    widget("mui", "slider_range", "Volume", ["50", "80"], [50, 80]),
    widget("mui", "vertical", "Volume", "777", 777),
    widget("mui", "worded", "Volume", "Large", 2),
    widget("mui", "rating", "Quality", "4", 4),
    widget("mui", "rating", "Quality", "2", 2),
    widget("mui", "half_rating", "Quality", "2.5", 2.5),
    widget("mantine", "slider", "Volume", "-0.37", -0.37),
    widget("mantine", "rating", "Quality", "4.5", 4.5),
    widget("mantine", "number", "Budget", "12500", 12500),
    widget("mantine", "slider_range", "Price", ["5", "25"], [5, 25]),
    widget("mantine", "colour", "Accent", "#aa3300", "#aa3300"),
    widget("mantine", "listed_colour", "Accent", "#228be6", "#228be6"),
    widget("mantine", "swatches", "Accent", "#40c057", "#40c057"),
    widget("mantine", "rgb_colour", "Accent", "#aa3300", "#aa3300"),
    widget("aria", "slider", "Volume", "75", 75),
    widget("aria", "wide_slider", "Budget", "654321", 654321),
    widget("aria", "number", "Guests", "12", 12),
    widget("aria", "slider_range", "Price", ["70", "95"], [70, 95]),
    widget("aria", "colour_field", "Accent", "#aa3300", "#aa3300"),
    widget("aria", "colour_popover", "Accent", "#aa3300", "#aa3300"),
    widget("ionic", "slider", "Volume", "64", 64),
    widget("aria", "swatches", "Accent", "#008800", "#008800"),
    widget("ionic", "slider_range", "Price", ["25", "70"], {"lower": 25, "upper": 70}),
]
# In place of the app's state, each has what the error says.
REFUSED = [
    widget("mui", "stepped", "Volume", "43", 'is at "40", not "43"'),
    widget("antd", "slider", "Volume", "140", "from 0 to 100"),
    widget("antd", "number", "Guests", "25", 'kept "10"'),
    widget("mui", "rating", "Quality", "3.5", 'not "3.5"'),
    widget("mantine", "swatches", "Accent", "#123456", "#fa5252"),
]


@each(WIDGETS)
def test_a_value_is_set_in_one_call(agent, zoo, widget):
    check_set_in_one_call(agent, zoo, widget)


@each(REFUSED)
def test_a_value_that_cannot_be_set_is_not_sent(agent, zoo, widget):
    assert widget.saved in refusal_of(agent, zoo, widget)
