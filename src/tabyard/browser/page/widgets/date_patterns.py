"""The way in which a field writes dates and times, as told by a hint such as dd/mm/yyyy or by a date that it shows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from tabyard.browser.page.widgets.moments import DATE_PART, MONTH_NAMES, TIME, Moment, orders_of

# The letters for day, month and year in English, German, Dutch, French, Spanish, Italian, Portuguese and Russian.
_PART = r"(yyyy|jjjj|aaaa|гггг|yy|aa|dd|tt|jj|gg|дд|d|mmmm|mmm|mon|mm|мм|m)"
_GAP = r"( ?[./-] ?|,? |)"
_DATE_HINT = re.compile(rf"(?<![^\W\d_]){_PART}{_GAP}{_PART}(?:{_GAP}{_PART})?(?![^\W\d_])")
_TIME_HINT = re.compile(r"(?<![a-z])(hh?):mm(:ss)?( ?\(?(?:aa?|am|pm|tt)\b)?")
_FIELD_OF_LETTERS = {
    "jjjj": "yyyy",
    "aaaa": "yyyy",
    "гггг": "yyyy",
    "aa": "yy",
    "mon": "mmm",
    "мм": "mm",
} | dict.fromkeys(("tt", "jj", "gg", "дд"), "dd")
_MAX_SAMPLE_CHARS = 40


@dataclass(frozen=True)
class DatePattern:
    """A template with fields such as {dd}, {mmm} and {HH}, and the order of its day, month and year."""

    template: str
    order: str = ""

    def write(self, moment: Moment) -> str:
        month = MONTH_NAMES[moment.month - 1]
        hour, period = moment.hour % 12 or 12, "PM" if moment.hour >= 12 else "AM"
        fields = {"yyyy": moment.year, "yy": f"{moment.year % 100:02}", "mmmm": month, "mmm": month[:3]}
        fields |= {"period": period.lower(), "PERIOD": period, "MM": f"{moment.minute:02}", "SS": f"{moment.second:02}"}
        for letter, number in (("m", moment.month), ("d", moment.day), ("H", moment.hour), ("h", hour)):
            fields |= {letter: number, letter * 2: f"{number:02}"}
        template = self.template
        if moment.has_time and "{MM}" not in template:
            template += " {HH}:{MM}:{SS}" if moment.second else " {HH}:{MM}"
        return template.format_map(fields)

    def suits(self, moment: Moment) -> bool:
        return len(self.order) == bool(moment.day) + 2 * bool(moment.year)


def pattern_in_hints(hints: Iterable[str], moment: Moment) -> DatePattern | None:
    """The first pattern for such a moment that a hint spells out, or shows by an example."""
    hints = list(hints)
    patterns = (read(hint) for read in (_spelt_pattern, pattern_of_sample) for hint in hints)
    return next((pattern for pattern in patterns if pattern and pattern.suits(moment)), None)


def _spelt_pattern(hint: str) -> DatePattern | None:
    hint = hint.lower()
    time = ""
    if found := _TIME_HINT.search(hint):
        hour = f"{{{found[1]}}}" if found[3] else "{HH}"
        time = hour + ":{MM}" + (":{SS}" if found[2] else "") + (" {PERIOD}" if found[3] else "")
    for found in _DATE_HINT.finditer(_TIME_HINT.sub(" ", hint)):
        fields = [_FIELD_OF_LETTERS.get(letters, letters) for letters in found.group(1, 3, 5) if letters]
        order = "".join(field[0] for field in fields)
        if order in ("dmy", "mdy", "ymd", "my", "ym"):
            gaps = [found[2], found[4] or "", ""]
            date = "".join(f"{{{field}}}{gap}" for field, gap in zip(fields, gaps, strict=False))
            return DatePattern(f"{date} {time}".strip(), order)
    return DatePattern(time) if time else None


def pattern_of_sample(text: str, known: Moment | None = None) -> DatePattern | None:
    """The pattern of a date that a field shows. None if that leaves its order open, unless the date is `known`."""
    if len(text) > _MAX_SAMPLE_CHARS or re.search(r"[{}]", text):
        return None
    time = TIME.search(text)
    date = text[: time.start()] if time else text
    found = list(DATE_PART.finditer(date))
    parts = [part[0] for part in found]
    orders = orders_of(parts, known) if known else _possible_orders(parts)
    if not found:
        return DatePattern(_time_template(time)) if time else None
    # Where a known day has its month's number, either order writes it.
    if not orders or (len(orders) > 1 and not known):
        return None
    template = ""
    is_padded = all(len(part) > 1 for part in parts if part.isdecimal()) and not any(map(str.isalpha, parts))
    for i, (part, letter) in enumerate(zip(found, orders[0], strict=True)):
        template += date[found[i - 1].end() : part.start()] if i else ""
        template += f"{{{_field_for(part[0], letter, is_padded)}}}"
    if time:
        template += date[found[-1].end() :] + _time_template(time)
    elif re.fullmatch(r"[.日월月일]", suffix := date[found[-1].end() :]):
        template += suffix
    return DatePattern(template, orders[0])


def _field_for(part: str, letter: str, is_padded: bool) -> str:
    if letter == "y":
        return "y" * len(part)
    if part.isalpha():
        return "mmmm" if part in MONTH_NAMES else "mmm"
    return letter * 2 if is_padded or part.startswith("0") else letter


def _time_template(time: re.Match[str]) -> str:
    hour = "h" * len(time[1]) if time[5] else "HH"
    period = f"{time[4]}{{{'period' if time[5].islower() else 'PERIOD'}}}" if time[5] else ""
    return f"{{{hour}}}:{{MM}}" + (":{SS}" if time[3] else "") + period


def _possible_orders(parts: list[str]) -> list[str]:
    def fits(part: str, letter: str) -> bool:
        if part.isalpha():
            return letter == "m"
        if letter == "y":
            return bool(re.fullmatch(r"(1[89]|2[01])\d\d", part))
        return len(part) <= 2 and 1 <= int(part) <= (12 if letter == "m" else 31)

    orders = ("dmy", "mdy", "ymd", "my", "ym")
    return [order for order in orders if len(order) == len(parts) and all(map(fits, parts, order))]
