"""Switches, checkboxes, radio buttons, toggle buttons, chips, tabs and segmented controls of real libraries."""

from tests.end_to_end.widgets.cases import ZOO_MARKS, Widget, check_set_in_one_call, each, refusal_of

pytestmark = ZOO_MARKS


TWO = ["Medium", "Large"]


def gift(library, name, value):
    return Widget(f"{library}_choices", name, "Gift", value, value)


def size(library, name, value):
    return Widget(f"{library}_choices", name, "Size", value, value)


WIDGETS = [
    gift("antd", "switch", True),
    gift("antd", "worded_switch", False),
    gift("antd", "checkbox", True),
    Widget("antd_choices", "checkbox", "Extras", True, True),
    size("antd", "checkboxes", TWO),
    size("antd", "checkboxes", []),
    size("antd", "radios", "Large"),
    size("antd", "radio_buttons", "Medium"),
    size("antd", "segmented", "Large"),
    size("antd", "tabs", "Medium"),
    size("antd", "tags", TWO),
    gift("mui", "switch", True),
    gift("mui", "switch_in_a_list", False),
    size("mui", "checkboxes", TWO),
    size("mui", "radios", "Medium"),
    size("mui", "toggle_button", "Large"),
    size("mui", "toggle_button", "Small"),
    size("mui", "toggle_buttons", TWO),
    size("mui", "chips", TWO),
    size("mui", "chips", []),
    size("mui", "button_group", "Large"),
    size("mui", "tabs", "Medium"),
    gift("mantine", "switch", True),
    size("mantine", "switches", TWO),
    size("mantine", "checkboxes", TWO),
    size("mantine", "radios", "Large"),
    size("mantine", "cards", "Medium"),
    size("mantine", "chips", TWO),
    size("mantine", "segmented", "Large"),
    gift("aria", "switch", True),
    size("aria", "checkboxes", TWO),
    size("aria", "radios", "Large"),
    size("aria", "toggle_buttons", TWO),
    size("aria", "tags", TWO),
    gift("ionic", "toggle", True),
    gift("ionic", "checkbox", False),
    size("ionic", "radios", "Large"),
    size("ionic", "segment", "Medium"),
    size("ionic", "chips", TWO),
]
# `saved` is the start of the error.
REFUSED = [
    Widget("antd_choices", "disabled_radios", "Size", "Large", "disabled"),
    Widget("antd_choices", "segmented", "Size", "Huge", "not_found"),
    Widget("mui_choices", "toggle_button", "Size", TWO, "not_kept"),
    Widget("mui_choices", "tabs", "Size", "", "invalid_argument"),
]


@each(WIDGETS)
def test_set_in_one_call(agent, zoo, widget):
    check_set_in_one_call(agent, zoo, widget)


@each(REFUSED)
def test_a_value_that_cannot_be_set_is_not_saved(agent, zoo, widget):
    error = refusal_of(agent, zoo, widget)
    assert error.startswith(widget.saved), error
