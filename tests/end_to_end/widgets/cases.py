"""The checks that the widgets of the zoo go through."""

import re
from dataclasses import dataclass
from typing import Any

import pytest

ZOO_MARKS = [pytest.mark.long, pytest.mark.needs("widget-zoo")]


@dataclass
class Widget:
    """A widget of `tests/apps/widget_zoo/pages/<page>.jsx`, the value for its label, and the app's state after."""

    page: str
    name: str
    label: str
    value: Any
    saved: Any


def same(page, name, label, value):
    """A widget whose state is the value as it was given."""
    return Widget(page, name, label, value, value)


def each(widgets):
    """Parametrizes a test's `widget`."""
    return pytest.mark.parametrize("widget", widgets, ids=lambda w: f"{w.page}-{w.name}-{str(w.value)[:30]}")


def refusal_of(agent, zoo, widget):
    """The error with which the value is refused. The form must not have been sent."""
    agent.open(zoo.url(widget.page, widget.name))
    error = agent.error("fill_form", fields={widget.label: widget.value}, submit_button="Save")
    assert zoo.saves == [], error
    return error


def check_set_in_one_call(agent, zoo, widget):
    """The app holds the value, the widget is closed, and the reply casts no doubt on either."""
    agent.open(zoo.url(widget.page, widget.name))
    reply = agent.fill({widget.label: widget.value, "Notes": "Ring twice"}, "Save")
    assert zoo.take_save() == {"value": widget.saved, "notes": "Ring twice", "open": []}, reply
    assert zoo.saves == [], "the form was sent twice"
    assert "••••" not in reply or re.search("(?i)password|code", widget.label), reply
    said = reply.partition("Clicked")[0]
    assert "not checked" not in said and ", not " not in said, reply
