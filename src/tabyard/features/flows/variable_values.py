"""Validates the values that a flow is run with, before its first step, and converts them to the text to type."""

import difflib
import re
from collections.abc import Container, Mapping
from decimal import Decimal

from tabyard.core.untrusted_text import quote
from tabyard.errors import InvalidArgument
from tabyard.features.extraction.value_parsing import Column, Unreadable, read_boolean, read_date, read_number
from tabyard.features.flows.flow_format import Flow, Variable

_MAX_VALUE_LENGTH = 100_000
# Booleans as spreadsheets in other languages write them, and as people tick a cell.
_BOOLEAN_WORDS = dict.fromkeys(("x", "wahr", "vrai", "verdadero", "vero", "waar"), "true")
_BOOLEAN_WORDS |= dict.fromkeys(("", "falsch", "faux", "falso", "onwaar"), "false")
_SCIENTIFIC = re.compile(r"[-+]?\d(?:[.,]\d+)?E[-+]?\d{1,2}", re.IGNORECASE)
# As accounting programs write a negative amount.
_TRAILING_MINUS = re.compile(r"(\d.*\d|\d)-")
# The digits and signs of East Asian keyboards. Unicode normalisation would also turn 10² into 102.
_FROM_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋／", "0123456789.,-+/")
# A spreadsheet's count of days since 1900, which it shows in a cell that is not formatted as a date.
_DAY_COUNT = re.compile(r"\d{5}(?:[.,]\d+)?")
# 1/31/26, 31.01.26, 31-Jan-26 and Jan 31, 26. A time may follow.
_TWO_DIGIT_YEAR = re.compile(r"(?:\d\d?[-/. ]+(?:\d\d?|[^\W\d]{3,})|[^\W\d]{3,}\.? \d\d?)[-/., ]+'?\d\d(?: .*)?")


def refuse_unknown_variables(flow: Flow, names: Mapping[str, object]) -> None:
    if unknown := [name for name in names if name not in flow.variables]:
        close = difflib.get_close_matches(unknown[0].lower(), flow.variables, n=1)
        advice = f"Did you mean {close[0]}?" if close else f"It takes: {', '.join(flow.variables) or 'none'}."
        raise InvalidArgument(f"{flow.name} has no variable {unknown[0][:64]!r}, so nothing was done. {advice}")


def validate_values(flow: Flow, given: Mapping[str, object]) -> dict[str, str]:
    refuse_unknown_variables(flow, given)
    values = {name: given.get(name, variable.default) for name, variable in flow.variables.items()}
    if missing := [name for name, value in values.items() if value is None]:
        raise InvalidArgument(f"{flow.name} needs a value for {', '.join(missing)}, so nothing was done. Give one.")
    try:
        return {name: text_to_type(name, flow.variables[name], value, Column()) for name, value in values.items()}
    except Unreadable as error:
        raise InvalidArgument(f"{error}. Nothing was done.") from None


def text_to_type(name: str, variable: Variable, value: object, column: Column) -> str:
    """The text to type. A number keeps its digits, so that 007 and 42.50 stay as they are."""
    if not isinstance(value, str | int | float) or len(text := str(value)) > _MAX_VALUE_LENGTH:
        raise Unreadable(f"{name} must be text of up to {_MAX_VALUE_LENGTH} characters")
    if isinstance(value, float):
        text = format(Decimal(text), "f").removesuffix(".0")
    if variable.type in ("number", "date"):
        text = text.translate(_FROM_FULL_WIDTH)
    try:
        if variable.type == "boolean":
            return _BOOLEAN_WORDS.get(text.strip().casefold()) or str(read_boolean(text)).lower()
        if variable.type == "date" and text.strip():
            return _date_to_type(text, column)
        if variable.type == "number" and text.strip() and not _is_plain_number(text, column):
            return _number_to_type(text, column)
    except Unreadable as error:
        advice = {"number": "1234.5", "date": "2031-03-04", "boolean": "true or false"}[variable.type]
        raise Unreadable(f"{name}: {error.reason}. Write it like {advice}") from None
    return text


def _date_to_type(text: str, column: Column) -> str:
    if _TWO_DIGIT_YEAR.fullmatch(text.strip()):
        raise Unreadable(f"{quote(text, 40)} has a two-digit year, which leaves the century open")
    if _DAY_COUNT.fullmatch(text.strip()):
        raise Unreadable(f"{quote(text, 40)} is a spreadsheet's count of days, from a cell not formatted as a date")
    return read_date(text, column).isoformat()


def _number_to_type(text: str, column: Column) -> str:
    if _SCIENTIFIC.fullmatch(text.strip()):
        number = Decimal(text.replace(",", "."))
        # Zeros would have to stand in for the digits that are not shown.
        if number.adjusted() >= len(number.as_tuple().digits):
            raise Unreadable(f"{quote(text, 40)} is in scientific notation, which may have lost its last digits")
        return format(number, "f")
    # A unit or a per cent sign could change what the digits mean.
    if any(character.isalpha() or character == "%" for character in text):
        raise Unreadable(f"{text[:40]!r} is not a plain number")
    if negative := _TRAILING_MINUS.fullmatch(text.strip()):
        text = f"-{negative[1]}"
    digits = format(read_number(text, column), "f")
    # A field for whole numbers may refuse 1250.0, so the decimal stays only if it was written.
    return digits if re.search(r"[.,]0(?!\d)", text) else digits.removesuffix(".0")


def _is_plain_number(text: str, column: Column) -> bool:
    digits = text.strip().removeprefix("-")
    return digits.isdecimal() or (column.decimal_mark != "," and digits.replace(".", "", 1).isdecimal())


def refuse_missing_secrets(flow: Flow, known: Container[str]) -> None:
    """Refuses a flow that types a secret which is not set, since its `%NAME%` would be typed literally."""
    for name in flow.secrets:
        if name not in known:
            raise InvalidArgument(
                f"{flow.name} types the secret %{name}%, which is not set, so nothing was done. "
                f"Set TABYARD_SECRET_{name} and TABYARD_ORIGINS_{name}."
            )
