"""Chooses the module for a date, a colour, a rating or a stepper.

Such a field often looks like any input, button or dropdown, and is told only by the value that it is given.
"""

import re
from dataclasses import replace

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.widgets import (
    colour,
    date_field,
    date_formats,
    date_sections,
    dropdown,
    file,
    rating,
    slider,
    stepper,
)
from tabyard.browser.page.widgets.base import FilledField, SetValue, Value, parse_number
from tabyard.browser.page.widgets.moments import parse_moment, times_in
from tabyard.core import hints
from tabyard.core.json_types import Json
from tabyard.errors import InvalidArgument

_DATE_EXAMPLE = "a date or time that exists, written like 2031-03-04 or 14:30"
# By the shapes that the injected script's composite_fields.js knows.
_TAKES = {
    "calendar": _DATE_EXAMPLE,
    "rating": "a number of stars",
    "sections": _DATE_EXAMPLE,
    "stepper": "a number",
    "colour": "a colour, written like #336699",
}
_ROLES = {
    "calendar": "calendar",
    "rating": "rating",
    "sections": "date",
    "slider": "slider",
    "stepper": "number",
    "colour": "color",
}


async def set_value(field: Target, facts: Json, value: Value) -> list[FilledField]:
    """Fills a field that is made of several parts, one section of a date, or a button that opens a picker."""
    field.tab.require(Capability.LAYOUT)
    if facts["shape"] == "slider":
        return await slider.set_value(_named(field, facts), facts, value)
    if filled := await set_if_picked(field, facts, value):
        return filled
    section = field.related(facts["section"]) if facts["section"] else field
    if isinstance(value, str) and value.isdecimal() and (facts["section"] or field.control.role == "number"):
        field.tab.begin_action(field.document.chain)
        return await date_sections.set_section(section, int(value))
    if facts["shape"] in _TAKES:
        raise InvalidArgument(f"{_named(field, facts).label} takes {_TAKES[facts['shape']]}.")
    if field.control.role == "number":
        raise InvalidArgument(f"{field.label} takes a number, or for all its sections {_DATE_EXAMPLE}.")
    if file.are_uploads(field.tab, value):
        return await file.set_value(field, facts, value)
    if facts["opensPopup"] and not any(map(_is_date_like, value if isinstance(value, list) else [str(value)])):
        return await dropdown.set_value(field, facts, value)
    raise InvalidArgument(
        f"{field.label} is not a field that takes this. If it opens a picker, give {_DATE_EXAMPLE}, or a colour like "
        f"#336699. Otherwise use click for it, or {hints.SNAPSHOT} to find the field."
    )


def or_else(set_other: SetValue) -> SetValue:
    """Another kind's `set_value`, with the fields of that kind that turn out to be pickers taken out."""

    async def set_either(field: Target, facts: Json, value: Value) -> list[FilledField]:
        return await set_if_picked(field, facts, value) or await set_other(field, facts, value)

    return set_either


async def set_if_picked(field: Target, facts: Json, value: Value) -> list[FilledField] | None:
    """None if the value, or the field, is not a picker's."""
    if isinstance(value, bool) or facts["secret"] or facts["hasOptions"] or not field.tab.has(Capability.LAYOUT):
        return None
    field = _named(field, facts)
    texts = [text.strip() for text in (value if isinstance(value, list) else [value])]
    is_empty = not any(texts)
    text = texts[0] if len(texts) == 1 else ""
    number = 0 if is_empty else parse_number(text)
    if facts["shape"] == "rating":
        return None if number is None else await rating.set_stars(field, number)
    is_typed = facts["kind"] == "text" and not facts["readonly"]
    if code := colour.parse_colour(text):
        is_picker = not is_typed and (facts["kind"] != "group" or facts["shape"] == "colour")
        return await colour.set_colour(field, code) if is_picker else None
    if facts["kind"] == "group":
        return None
    if is_empty:
        return await date_field.set_moments(field, [], []) if await _holds_date(field) else None
    if number is not None:
        return await stepper.set_number(field, number) if not is_typed and await field.call("stepperState") else None
    moments = [moment for moment in map(parse_moment, texts) if moment]
    if not len(moments) == len(texts) <= 2:
        return None
    may_be_select = (facts["kind"] == "dropdown" or facts["suggests"]) and not facts["isPickerInput"]
    if may_be_select and not moments[0].year:
        # A list of times is a list like any other.
        return None
    return await date_field.set_moments(field, moments, texts, needs_calendar=may_be_select)


def _is_date_like(text: str) -> bool:
    return bool(re.match(r"\d{4}-\d\d-\d\d", text))


async def _holds_date(field: Target) -> bool:
    sections = await field.call("dateSections", 2)
    if sections["sets"]:
        return not sections["isPart"]
    shown = (await field.call("shownDate"))["english"]
    return date_formats.has_date(shown) or bool(len(shown) <= len("12:00:00 AM") and times_in(shown))


def _named(field: Target, facts: Json) -> Target:
    """The holder of a field's parts has no name of its own, and goes by its caption."""
    if facts["shape"] not in _ROLES:
        return field
    return replace(field, control=field.control._replace(role=_ROLES[facts["shape"]], name=facts["caption"]))
