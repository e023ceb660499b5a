"""Dates, times, months and ranges, on the pickers of real libraries."""

import pytest

from tests.end_to_end.widgets.cases import ZOO_MARKS, Widget, check_set_in_one_call, each, refusal_of

pytestmark = [*ZOO_MARKS, pytest.mark.starts_first]


DAY = "2027-03-04"
BIRTH = "1961-08-09"
MOMENT = "2027-03-04T14:30"
RANGE = ["2026-04-28", "2026-05-06"]
SAME = object()


def widget(library, name, value, saved=SAME):
    return Widget(f"{library}_pickers", name, "Delivery", value, value if saved is SAME else saved)


WIDGETS = [
    widget("antd", "date", DAY),
    widget("antd", "held", DAY),
    widget("antd", "held", "", None),
    widget("antd", "confirmed", DAY),
    widget("antd", "read_only", BIRTH),
    widget("antd", "german", DAY),
    widget("antd", "date_in_dialog", DAY),
    widget("antd", "japanese", "2024-11-30"),
    widget("antd", "month", "2029-07"),
    widget("antd", "date_time", MOMENT),
    widget("antd", "time_columns", "14:30"),
    widget("antd", "time", "09:05"),
    widget("antd", "held_range", RANGE),
    widget("antd", "range", RANGE),
    widget("antd", "inline", "2026-05-06"),
    widget("antd", "read_only_range", RANGE),
    widget("mui", "date", DAY),
    widget("mui", "held", "2024-02-29"),
    widget("mui", "held", "", None),
    widget("mui", "german", DAY),
    widget("mui", "month_name", DAY),
    widget("mui", "mobile", DAY),
    widget("mui", "month", "2029-07"),
    widget("mui", "date_in_dialog", BIRTH),
    widget("mui", "date_time", MOMENT),
    widget("mui", "inline", BIRTH),
    widget("mantine", "typed", DAY),
    widget("mui", "time", "00:05"),
    widget("mantine", "button", BIRTH),
    widget("mantine", "clearable", "", None),
    widget("mantine", "russian", DAY),
    widget("mantine", "modal", DAY),
    widget("mantine", "range", RANGE),
    widget("mantine", "month", "2029-07", "2029-07-01"),
    widget("mantine", "date_time_in_dialog", MOMENT, "2027-03-04 14:30:00"),
    widget("mantine", "range_in_dialog", RANGE),
    widget("mantine", "time", "14:30"),
    widget("mantine", "native_time", "14:30"),
    widget("mantine", "inline", DAY),
    widget("mantine", "twelve_hours", "12:30"),
    widget("aria", "field", DAY),
    widget("aria", "held", "", None),
    widget("aria", "korean", MOMENT, "2027-03-04T14:30:00"),
    widget("aria", "picker", BIRTH),
    widget("aria", "range", RANGE),
    widget("aria", "time", "14:30", "14:30:00"),
    widget("aria", "inline", DAY),
    widget("aria", "inline_range", RANGE),
    widget("datepicker", "date", BIRTH),
    widget("datepicker", "day_first", DAY),
    widget("datepicker", "selects", BIRTH),
    widget("datepicker", "week_numbers", DAY),
    widget("datepicker", "date_time", MOMENT),
    widget("datepicker", "time", "14:30"),
    widget("datepicker", "range", RANGE),
    widget("datepicker", "month", "2029-07"),
    widget("datepicker", "inline", "2026-03-01"),
    widget("flatpickr", "date", BIRTH),
    widget("flatpickr", "typed", DAY),
    widget("flatpickr", "french", DAY),
    widget("flatpickr", "held", "", None),
    widget("flatpickr", "worded", DAY),
    widget("flatpickr", "date_time", MOMENT),
    widget("flatpickr", "time", "09:05"),
    widget("flatpickr", "range", RANGE),
    widget("flatpickr", "inline", DAY),
    widget("ionic", "inline", BIRTH),
    widget("ionic", "spanish", "2026-04-28"),
    widget("ionic", "button", "2026-04-28"),
    widget("ionic", "date_time", "2026-03-04T14:30"),
    widget("mantine", "date_time", MOMENT, "2027-03-04 14:30:00"),
    widget("datepicker", "day_first", "", None),
]
# In place of the app's state, each has what the error says.
REFUSED = [
    widget("antd", "weekdays", "2027-03-06", "is disabled"),
    widget("mui", "past_only", DAY, "invalid"),
    widget("mantine", "limited", "2026-07-01", "does not reach"),
    widget("datepicker", "weekdays", "2026-02-07", "is disabled"),
    widget("mantine", "button", "2027-02-30", "2031-03-04"),
    widget("aria", "range", RANGE[::-1], "ends before it starts"),
]


@each(WIDGETS)
def test_a_date_is_set_in_one_call(agent, zoo, widget):
    check_set_in_one_call(agent, zoo, widget)


@each(REFUSED)
def test_a_date_that_cannot_be_set_is_not_sent(agent, zoo, widget):
    assert widget.saved in refusal_of(agent, zoo, widget)
    agent.click("Save")
    assert zoo.take_save()["open"] == []


def test_type_text_sets_a_date_and_leaves_the_calendar_closed(agent, zoo):
    agent.open(zoo.url("datepicker_pickers", "day_first"))
    agent.type("Delivery", DAY)
    agent.click("Save")
    assert zoo.take_save() == {"value": DAY, "notes": "", "open": []}
