"""The one check that every widget of the zoo goes through."""

import re
from dataclasses import dataclass
from typing import Any

import pytest


@dataclass
class Widget:
    """A widget of `tests/apps/widget_zoo/pages/<page>.jsx`, the value for its label, and the app's state after."""

    page: str
    name: str
    label: str
    value: Any
    saved: Any
    # `make test` runs the quick ones, and `make test-long` the rest.
    quick: bool = False


def each(widgets):
    """Parametrizes a test's `widget`."""
    params = [
        pytest.param(
            widget,
            id=f"{widget.page}-{widget.name}-{str(widget.value)[:30]}",
            marks=[pytest.mark.needs("widget-zoo"), *([] if widget.quick else [pytest.mark.long])],
        )
        for widget in widgets
    ]
    return pytest.mark.parametrize("widget", params)


def check_refused(agent, zoo, widget):
    """The call fails with `not_kept`, and the form is not sent."""
    zoo.saves.clear()
    agent.open(zoo.url(widget.page, widget.name))
    assert agent.error("fill_form", fields={widget.label: widget.value}, submit_button="Save").startswith("not_kept")
    assert zoo.saves == []


def check_set_in_one_call(agent, zoo, widget):
    """The app holds the value, the widget is closed, and the reply casts no doubt on either."""
    zoo.saves.clear()
    agent.open(zoo.url(widget.page, widget.name))
    reply = agent.fill({widget.label: widget.value, "Notes": "Ring twice"}, "Save")
    assert zoo.take_save() == {"value": widget.saved, "notes": "Ring twice", "open": []}, reply
    assert zoo.saves == [], "the form was sent twice"
    assert "••••" not in reply or re.search("(?i)password|code", widget.label), reply
    said = reply.partition("Clicked")[0]
    assert "not checked" not in said and ", not " not in said, reply
