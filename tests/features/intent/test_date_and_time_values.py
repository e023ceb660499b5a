"""Dates and other values as a field takes them."""

import pytest

from tabyard.features.intent.parse.date_and_time_values import as_field_takes

pytestmark = pytest.mark.unit


@pytest.mark.parametrize(
    ("text", "locale"),
    [("March 4th, 2031", None), ("4 Mar 2031", None), ("3/4/2031", None), ("4/3/2031", "en-GB"), ("4.3.2031", None)],
)
def test_a_date_becomes_iso(text, locale):
    assert as_field_takes("date", text, locale) == "2031-03-04"
    assert as_field_takes("textbox", text, locale) == text


@pytest.mark.parametrize("text", ["03-04-2031", "13/4/2031", "February 30, 2031", "tomorrow"])
def test_an_unclear_date_is_not_guessed(text):
    assert as_field_takes("date", text, None) == text


def test_a_time_gets_24_hours():
    assert as_field_takes("time", "3:30 pm", None) == "15:30"
