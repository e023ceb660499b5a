"""Reads dates as people write them, in digits or with an English month."""

import re
from contextlib import suppress
from datetime import date

DAY_FIRST = "day first"
MONTH_FIRST = "month first"
MONTHS = "january february march april may june july august september october november december".split()
_MONTH = "(?:" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + r"|sept)\.?"
DATE = re.compile(
    r"(?<![\w./-])(?:(?P<y1>\d{4})[-/.](?P<m1>\d\d?)[-/.](?P<d1>\d\d?)"
    r"|(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<y2>\d{4})"
    rf"|(?P<d3>\d\d?)(?:st|nd|rd|th|\.)?[ -](?P<m3>{_MONTH}),?[ -](?P<y3>\d{{4}})"
    rf"|(?P<m4>{_MONTH}) (?P<d4>\d\d?)(?:st|nd|rd|th)?,? (?P<y4>\d{{4}}))(?!\d)",
    re.IGNORECASE,
)


def possible_dates(match: re.Match[str]) -> dict[str, date]:
    """The valid dates that a match of `DATE` can mean, by `DAY_FIRST`, `MONTH_FIRST`, or "" if the order is plain."""
    if match["first"]:
        first, second = match["first"], match["second"]
        orders = {DAY_FIRST: (match["y2"], second, first), MONTH_FIRST: (match["y2"], first, second)}
    else:
        orders = {"": next((match[f"y{n}"], match[f"m{n}"], match[f"d{n}"]) for n in "134" if match[f"y{n}"])}
    dates = {}
    for order, (year, month, day) in orders.items():
        with suppress(ValueError):
            number = int(month) if month.isdigit() else [name[:3] for name in MONTHS].index(month[:3].lower()) + 1
            dates[order] = date(int(year), number, int(day))
    return dates
