"""A value as a person writes it, in the form that its field takes."""

import re
from contextlib import suppress
from datetime import datetime

_MONTH_FIRST, _DAY_FIRST = "%m/%d/%Y", "%d/%m/%Y"
_WORDED = ("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y")
_TIMES = ("%I:%M %p", "%I:%M%p", "%I %p", "%I%p", "%H:%M")


def as_field_takes(role: str, text: str, locale: str | None) -> str:
    """A date with slashes is read in the order in which the browser draws the field."""
    plain = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|,", "", text.strip())
    slashed = _MONTH_FIRST if locale in (None, "en", "en-US") else _DAY_FIRST
    kinds = {"date": ((slashed, "%d.%m.%Y", *_WORDED), "%Y-%m-%d"), "time": (_TIMES, "%H:%M")}
    forms, iso = kinds.get(role, ((), ""))
    for form in forms:
        with suppress(ValueError):
            return datetime.strptime(plain, form).strftime(iso)
    return text
