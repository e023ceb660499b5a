"""Converts a date or time, as a person writes it, to the ISO form that its field takes."""

import re
from contextlib import suppress
from datetime import datetime

from tabyard.core.date_parsing import DATE, DAY_FIRST, MONTH_FIRST, possible_dates

_TIMES = ("%I:%M %p", "%I:%M%p", "%I %p", "%I%p", "%H:%M")


def as_field_takes(role: str, text: str, locale: str | None) -> str:
    """The value for a field of this role. Text that is no date or time stays as it is."""
    plain = " ".join(text.replace(",", "").split())
    if role == "date" and (match := DATE.fullmatch(plain)):
        dates = possible_dates(match)
        if day := dates.get("") or dates.get(_order_of(plain, locale)):
            return day.isoformat()
    if role == "time":
        for form in _TIMES:
            with suppress(ValueError):
                return datetime.strptime(plain, form).strftime("%H:%M")
    return text


def _order_of(digits: str, locale: str | None) -> str:
    """A date with slashes is in the order in which the browser draws the field. With dashes, the order is unknown."""
    if re.fullmatch(r"[\d/]+", digits):
        return MONTH_FIRST if locale in (None, "en", "en-US") else DAY_FIRST
    return DAY_FIRST if re.fullmatch(r"[\d.]+", digits) else ""
