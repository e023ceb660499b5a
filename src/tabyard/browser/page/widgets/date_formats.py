"""Tells whether two texts give the same date or time."""

import re
from contextlib import suppress
from datetime import date

_MONTHS = (
    "jan|jän|ene|gen",
    "feb|fév|fev",
    "mar|mär|mrz|maa|mrt",
    "apr|avr|abr",
    "may|mai|mag|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|aoû|ago",
    "sep|set",
    "oct|okt|ott|out",
    "nov",
    "dec|dez|déc|dic",
)
_TIME = re.compile(r"(?:(?<=\d)t)?(?<!\d)(\d\d?):(\d\d)(?::(\d\d))?(?:\s*([ap])\.?m\b\.?)?")
_MAX_CHARS = 60


def has_date(text: str) -> bool:
    """Whether a short text begins with a date or a month, as that of a date field or of a range does."""
    is_month = re.fullmatch(r"\d{4}-\d\d|(\d\d?[./-]|[^\W\d]{3,9} )\d{4}", text)
    return bool(is_month) or any(_readings(part) for part in re.split(r" (?:[-–—~]|to) ", text))


def is_date(text: str) -> bool:
    """Whether the text is a whole date, with four digits for its year."""
    return bool(re.search(r"(?<!\d)(1[89]|2[01])\d\d(?!\d)", text) and _readings(text))


def is_same_moment(typed: str, held: str) -> bool | None:
    """Whether a field shows the date or time that was typed, in whatever form. None if neither was typed."""
    time = _time_in(typed)
    if not is_date(typed):
        if time and _time_in(held) and _TIME.fullmatch(typed.strip().lower()):
            return time == _time_in(held)
        return None
    meant, shown = _readings(typed), _readings(held)
    if time and time != _time_in(held):
        return False
    if {"dmy", "mdy"} & meant.keys() and {"dmy", "mdy"} & shown.keys() and len(set(meant.values())) > 1:
        # 03/04 may be either of two days, and a page that turns it into 04/03 has the other one.
        return any(shown.get(order) == day for order, day in meant.items())
    return not set(meant.values()).isdisjoint(shown.values())


def _time_in(text: str) -> tuple[int, int, int] | None:
    if not (found := _TIME.search(text.lower())):
        return None
    hour = int(found[1])
    if found[4]:
        hour = hour % 12 + (12 if found[4] == "p" else 0)
    return hour, int(found[2]), int(found[3] or 0)


def _readings(text: str) -> dict[str, date]:
    """Each date that the text may stand for, by the order in which its parts are then read."""
    if len(text) > _MAX_CHARS:
        return {}
    text = _TIME.sub(" ", text.lower())
    numbers = re.findall(r"\d+", text)
    words = re.findall(r"[^\W\d_]{3,}", text)
    months = [n for word in words for n, starts in enumerate(_MONTHS, 1) if re.match(starts, word)]
    # A date has at most two words: its month and, before that, its weekday.
    if len(numbers) == 2 and months and len(words) <= 2:
        numbers.append(str(months[-1]))
        orders = ["ydm"] if len(numbers[0]) == 4 else ["dym"]
    elif len(numbers) == 3 and len(words) <= 1:
        orders = ["ymd"] if len(numbers[0]) == 4 else ["dmy", "mdy"]
    else:
        return {}
    readings = {}
    for order in orders:
        parts = dict(zip(order, numbers, strict=True))
        year = int(parts["y"])
        if len(parts["y"]) == 2:
            # As POSIX reads it.
            year += 2000 if year < 69 else 1900
        if len(parts["y"]) in (2, 4) and max(len(parts["m"]), len(parts["d"])) <= 2:
            with suppress(ValueError):
                readings[order] = date(year, int(parts["m"]), int(parts["d"]))
    return readings
