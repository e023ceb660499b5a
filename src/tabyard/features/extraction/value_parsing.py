"""Converts page text to a value of a schema's type. What could be read in two ways is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import cached_property
from typing import Any

from tabyard.core.date_parsing import DATE, MONTHS, possible_dates
from tabyard.core.untrusted_text import quote
from tabyard.features.extraction.schema import Shape

_MAX_LENGTH = 200
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CAD|AUD|NZD|CNY|INR|SEK|NOK|DKK|PLN|BRL|kr\.?|zł)"
_DIGITS = r"(?:\d{1,3}(?:[ '’]\d{3}){1,8}(?:[.,]\d+)?|\d(?:[\d.,]{0,30}\d)?|\.\d+)"
MONEY = re.compile(rf"[-−]?(?:{_CURRENCY} ?{_DIGITS}|(?<![\d.,]){_DIGITS} ?{_CURRENCY}(?![A-Za-z]))")
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>{_CURRENCY}|#)? ?(?P<inner_sign>-?)(?P<digits>{_DIGITS})"
    r"(?P<exponent>[eE][-+]?\d{1,2})?(?P<unit>(?:[^\d+\-^]|(?<=m)\^?[23]){0,30})"
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:_\d{2,3})*_\d{3}")
_ASIDES = re.compile(r"~~.*?~~|(?<=\S) ?\[(?:\d+|[a-z]|\w+ \d+)\]|(?<=\S) \([^()]*\)")
_OUT_OF = re.compile(r"(?: out of |/| / )(?:5|10|100)(?: stars)?$")
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "bn": 9, "trillion": 12}
_SHORT_SCALES = {"k": 3, "m": 6, "b": 9}
_OTHER_SCALES = re.compile(r"(mio|mrd|mn|mln|mil+[ij]\w+|bil+i\w+|lakh|crore|cr|dr|tsd|hundred|dozen)\b|[万億亿千만]")
_TRUE = frozenset("yes|y|true|on|1|[x]|✓|✔|✅|☑|checked|enabled".split("|"))
_FALSE = frozenset("no|n|false|off|0|[ ]|✗|✘|✕|❌|☐|unchecked|disabled".split("|"))
_TIME = re.compile(r",? (?:at )?(\d\d?)(?::(\d\d)(?::(\d\d))?)? ?(?:([ap])\.?m\.?)?( UTC| GMT)?", re.IGNORECASE)
_ADDRESS = re.compile(r"(https?://|mailto:|tel:)\S+")


class Unreadable(Exception):
    """Text that is no value of the wanted type. The message says why, in words that fit after a field's name."""

    def __init__(self, reason: str = "", advice: str = "") -> None:
        super().__init__(f"{reason}; {advice}" if advice else reason)
        self.reason = reason


class Column:
    """The values that a value stands among, which show how the page writes numbers and dates."""

    def __init__(self, texts: Iterable[str] = (), decimal_mark: str = "") -> None:
        self._texts = [_plain(text) for text in texts if len(text) <= _MAX_LENGTH]
        self._known_mark = decimal_mark

    @cached_property
    def decimal_mark(self) -> str:
        numbers = filter(None, map(_match_number, self._texts))
        marks = {next(iter(ways)) for number in numbers if len(ways := _readings(number)) == 1}
        return self._known_mark or (marks.pop() if len(marks) == 1 else "")

    @cached_property
    def date_order(self) -> str:
        found = (match for match in map(DATE.search, self._texts) if match and match["first"])
        orders = {next(iter(ways)) for match in found if len(ways := possible_dates(match)) == 1}
        return orders.pop() if len(orders) == 1 else ""


def convert(text: str, shape: Shape, column: Column | None = None) -> Any:
    """Converts text to the shape's type. Raises `Unreadable` if it is none, or could be read in two ways."""
    column = column or Column()
    if shape.kind in ("number", "integer"):
        number = read_number(text, column)
        if shape.kind == "integer" and number != int(number):
            raise Unreadable(f"{quote(text, 40)} is no whole number")
        return _chosen(int(number) if shape.kind == "integer" else float(number), text, shape)
    if shape.kind == "boolean":
        return read_boolean(text)
    if shape.format in ("date", "date-time"):
        return read_date(text, column).isoformat() if shape.format == "date" else _read_moment(text, column)
    if shape.format in ("uri", "url") and not _ADDRESS.fullmatch(text):
        raise Unreadable(f"{quote(text, 40)} is no link")
    return _chosen(text, text, shape)


def _chosen(value: Any, text: str, shape: Shape) -> Any:
    if not shape.choices:
        return value
    fitting = [choice for choice in shape.choices if choice == value] or [
        choice for choice in shape.choices if _folded(str(choice)) == _folded(text)
    ]
    if len(fitting) != 1:
        raise Unreadable(f"{quote(text, 40)} is not in the enum")
    return fitting[0]


def _folded(text: str) -> str:
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=\w)", "", text.casefold())


def _plain(text: str) -> str:
    """The text without footnote marks, asides in brackets and what is struck out."""
    text = " ".join(text.replace("−", "-").replace("–", "-").split())
    return _ASIDES.sub("", text).strip() if len(text) <= _MAX_LENGTH else ""


def _match_number(plain: str) -> re.Match[str] | None:
    if plain.startswith("(") and plain.endswith(")"):
        plain = "-" + plain[1:-1]
    return _NUMBER.fullmatch(_OUT_OF.sub("", plain))


def _readings(number: re.Match[str]) -> dict[str, Decimal]:
    """The value under each decimal mark that makes sense of the digits."""
    readings = {}
    for mark, separator in (".,", ",."):
        whole, _, fraction = number["digits"].partition(mark)
        whole = re.sub(f"[{separator} '’]", "_", whole)
        if (not fraction or fraction.isdecimal()) and ("_" not in whole or _GROUPED.fullmatch(whole)):
            readings[mark] = Decimal(f"{whole.replace('_', '') or 0}.{fraction or 0}")
    # Nobody writes thousandths of these currencies after a comma.
    if len(set(readings.values())) == 2 and number["currency"] in ("$", "£", "¥") and "," in number["digits"]:
        del readings[","]
    return readings


def read_number(text: str, column: Column) -> Decimal:
    number = _match_number(_plain(text))
    if not number or not (readings := _readings(number)) or (scale := _scale(number)) is None:
        raise Unreadable(f"{quote(text, 40)} is not one number")
    if len(set(readings.values())) > 1 and not column.decimal_mark:
        raise Unreadable(f"{quote(text, 40)} could have decimals or thousands", "ask for a string")
    value = readings.get(column.decimal_mark, next(iter(readings.values())))
    value = value.scaleb(scale + int((number["exponent"] or "e0")[1:]))
    return -value if "-" in (number["sign"], number["inner_sign"]) else value


def _scale(number: re.Match[str]) -> int | None:
    """The power of ten that the unit stands for; None where that is in doubt."""
    unit = number["unit"]
    word = next(iter(re.findall(r"\w+", unit)), "")
    # In "$5/m" and "$5 per m", the word is what the price is for.
    if re.match(r" ?(/|(per|an?|pro|par|por) )", unit):
        return 0
    if word.lower() in _SCALES:
        return _SCALES[word.lower()]
    if word.lower() in _SHORT_SCALES:
        if number["currency"] or (word in "kK" and unit.startswith(word)):
            return _SHORT_SCALES[word.lower()]
        return 0 if unit.startswith(" m") else None
    return None if _OTHER_SCALES.match(word.lower()) or word.lower() in MONTHS else 0


def read_boolean(text: str) -> bool:
    word = _plain(text).casefold().rstrip(".\ufe0f")
    if word not in _TRUE | _FALSE:
        raise Unreadable(f"{quote(text, 40)} is neither yes nor no")
    return word in _TRUE


def read_date(text: str, column: Column) -> date:
    plain = _plain(text)
    found = list(DATE.finditer(plain))
    is_range = found and re.search(r"\d ?(-|to|and) ?$", plain[: found[0].start()])
    if len(found) != 1 or is_range or not (dates := possible_dates(found[0])):
        raise Unreadable(f"{quote(text, 40)} is not one whole date")
    if len(set(dates.values())) > 1 and not column.date_order:
        raise Unreadable(f"{quote(text, 40)} could have the day or the month first", "ask for a string")
    return dates.get(column.date_order, next(iter(dates.values())))


def _read_moment(text: str, column: Column) -> str:
    """A date and time in ISO form. It has a time zone only if the page gives one."""
    day = read_date(text, column)
    plain = _plain(text)
    with suppress(ValueError):
        if ":" in plain:
            return datetime.fromisoformat(plain).isoformat()

    found = DATE.search(plain)
    if found and (clock := _TIME.fullmatch(plain, found.end())) and (clock[2] or clock[4]):
        hour = int(clock[1])
        if clock[4]:
            hour = hour % 12 + (12 if clock[4].lower() == "p" else 0)
        with suppress(ValueError):
            moment = datetime.combine(day, time(hour, int(clock[2] or 0), int(clock[3] or 0)))
            return moment.isoformat() + ("+00:00" if clock[5] else "")
    raise Unreadable(f"{quote(text, 40)} has no plain time of day", "ask for a date or a string")
