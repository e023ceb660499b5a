"""Switches, checkboxes, radio buttons, toggle buttons, chips, tabs and segmented controls of real libraries."""

from tests.end_to_end.widgets.cases import Widget, check_set_in_one_call, each

TWO = ["Medium", "Large"]


def gift(library, name, value, quick=False):
    return Widget(f"{library}_choices", name, "Gift", value, value, quick)


def size(library, name, value, quick=False):
    return Widget(f"{library}_choices", name, "Size", value, value, quick)


WIDGETS = [
    gift("antd", "switch", True, quick=True),
    gift("antd", "worded_switch", False),
    gift("antd", "checkbox", True),
    Widget("antd_choices", "checkbox", "Extras", True, True),
    size("antd", "checkboxes", TWO),
    size("antd", "checkboxes", []),
    size("antd", "radios", "Large"),
    size("antd", "radio_buttons", "Medium"),
    size("antd", "segmented", "Large", quick=True),
    size("antd", "tabs", "Medium"),
    size("antd", "tags", TWO),
    gift("mui", "switch", True),
    gift("mui", "switch_in_a_list", False),
    size("mui", "checkboxes", TWO),
    size("mui", "radios", "Medium"),
    size("mui", "toggle_button", "Large"),
    size("mui", "toggle_button", "Small"),
    size("mui", "toggle_buttons", TWO, quick=True),
    size("mui", "chips", TWO, quick=True),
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
    gift("ionic", "toggle", True, quick=True),
    gift("ionic", "checkbox", False),
    size("ionic", "radios", "Large"),
    size("ionic", "segment", "Medium", quick=True),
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
    zoo.saves.clear()
    agent.open(zoo.url(widget.page, widget.name))
    error = agent.error("fill_form", fields={widget.label: widget.value}, submit_button="Save")
    assert error.startswith(widget.saved) and zoo.saves == [], error
