"""Dates, months and times as an agent gives them in ISO form, and whether a text on a page shows one."""

import re
from dataclasses import dataclass
from datetime import datetime

MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
TIME = re.compile(r"(?<![\d:])(\d\d?):(\d\d)(?::(\d\d))?(?:(\s*)([ap])\.?m\b\.?)?", re.IGNORECASE)
# A number, or an English month. The injected script translates the page's own.
DATE_PART = re.compile(rf"\d+|\b(?:{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTH_NAMES)})\b")

_ISO = re.compile(
    r"(?:(?P<year>[12]\d{3})-(?P<month>\d\d)(?:-(?P<day>\d\d))?)?"
    r"(?:(?(day)[T ]|^)(?P<hour>\d\d):(?P<minute>\d\d)(?::(?P<second>\d\d))?)?"
)


@dataclass(frozen=True, order=True)
class Moment:
    """A date, a month, a time of day, or a date with a time. A part of a date that was not given is 0."""

    year: int = 0
    month: int = 0
    day: int = 0
    hour: int = 0
    minute: int = 0
    second: int = 0
    has_time: bool = False

    @property
    def iso(self) -> str:
        date = f"{self.year}-{self.month:02}" + (f"-{self.day:02}" if self.day else "") if self.year else ""
        time = f"{self.hour:02}:{self.minute:02}" + (f":{self.second:02}" if self.second else "")
        return " ".join(filter(None, [date, time if self.has_time else ""]))

    @property
    def time(self) -> tuple[int, int, int]:
        return self.hour, self.minute, self.second


def parse_moment(text: str) -> Moment | None:
    """None unless the text is ISO, and names a day and a time that exist."""
    found = _ISO.fullmatch(text.strip())
    if not found or not found[0]:
        return None
    parts = {name: int(digits) for name, digits in found.groupdict().items() if digits}
    try:
        datetime(**{"year": 2000, "month": 1, "day": 1, **parts})  # type: ignore[arg-type]
    except ValueError:
        return None
    return Moment(**parts, has_time="hour" in parts)


def times_in(text: str) -> list[tuple[int, int, int]]:
    times = []
    for hour, minute, second, _, period in TIME.findall(text):
        full_hour = int(hour) % 12 + (12 if period.lower() == "p" else 0) if period else int(hour)
        times.append((full_hour, int(minute), int(second or 0)))
    return times


def date_parts_in(text: str) -> list[str]:
    """The numbers and months of a text, without those of its times."""
    return DATE_PART.findall(TIME.sub(" ", text))


def month_of(part: str) -> int:
    return int(part) if part.isdecimal() else [name[:3] for name in MONTH_NAMES].index(part[:3]) + 1


def orders_of(parts: list[str], moment: Moment) -> list[str]:
    """The orders, such as "dmy", in which these parts read as the moment's date."""

    def fits(part: str, letter: str) -> bool:
        if letter == "m":
            return (part.isalpha() or len(part) <= 2) and month_of(part) == moment.month
        if letter == "d":
            return part.isdecimal() and len(part) <= 2 and int(part) == moment.day
        return part in (str(moment.year), str(moment.year)[2:])

    orders = ("dmy", "mdy", "ymd") if moment.day else ("my", "ym")
    return [order for order in orders if len(order) == len(parts) and all(map(fits, parts, order))]


def shows(text: str, moments: list[Moment], order: str = "") -> bool:
    """Whether a text gives these moments and no others. With `order`, a date in numbers must be in that one."""
    times = times_in(text)
    if moments[0].has_time and times != [moment.time for moment in moments]:
        return False
    parts = date_parts_in(text)
    if not moments[0].year:
        return True
    size = 3 if moments[0].day else 2
    numbers = sum(part.isdecimal() for part in parts)
    if numbers > size * len(moments):
        return False
    for moment in moments:
        # A weekday may look like a month, as "mar" does.
        for start in range(len(parts)):
            window = parts[start : start + size]
            orders = orders_of(window, moment)
            is_open = all(part.isdecimal() for part in window) and len(window[0]) <= 2
            if orders and (not order or not is_open or order in orders):
                parts = parts[start + size :]
                break
        else:
            return False
    return not any(part.isdecimal() for part in parts)


def shows_in_short(text: str, moments: list[Moment]) -> bool:
    """Whether a text gives these dates without repeating or naming every part, as in "Mar 4 - 10"."""
    parts = date_parts_in(text)
    if not moments[0].day or not any(part.isalpha() for part in parts) or moments[0].has_time:
        return False
    days = [int(part) for part in parts if part.isdecimal() and len(part) <= 2]
    years = {int(part) for part in parts if len(part) == 4 and part.isdecimal()}
    months = {month_of(part) for part in parts if part.isalpha()}
    has_years = not years or years == {moment.year for moment in moments}
    return has_years and days == [moment.day for moment in moments] and months == {m.month for m in moments}
