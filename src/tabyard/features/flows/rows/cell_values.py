"""Converts a column's cells to the values of its variable, and names those that may not be what was meant."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from tabyard.core.untrusted_text import quote
from tabyard.features.extraction.value_parsing import Column, Unreadable
from tabyard.features.flows.flow_format import Flow
from tabyard.features.flows.variable_values import text_to_type

_DECIMALS_OR_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_SHORTENED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d\d+")
_FORMULA_ERROR = re.compile(r"#(N/A|NV|DIV/0!|[A-Z]{3,}[?!]|#{3,})|Err:5\d\d")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class FileFormat:
    """What the user says of a rows file. What is left empty is worked out from the file."""

    encoding: str = ""
    decimal_mark: str = ""
    # As `strptime` takes it.
    date_format: str = ""


def checked_date_format(date_format: str) -> str:
    """Raises `ValueError` unless the format has a day, a month and a year."""
    day = date(2031, 3, 25)
    with suppress(ValueError, re.error):
        if datetime.strptime(day.strftime(date_format), date_format).date() == day:
            return date_format
    raise ValueError("write the day, month and year like %d.%m.%Y or %m/%d/%y")


class VariableColumn:
    """The column that gives the variable `name` its values."""

    def __init__(self, name: str, flow: Flow, cells: list[str], file_format: FileFormat) -> None:
        self._name = name
        self._variable = flow.variables[name]
        self._date_format = file_format.date_format if self._variable.type == "date" else ""
        # A date that does not fit the given format must be plain by itself.
        self._style = Column(() if self._date_format else cells, file_format.decimal_mark)
        self._fills_number_field = any(
            step.element and step.element.role == "number" and step.value == "{{" + name + "}}" for step in flow.steps
        )

    def value_of(self, cell: str) -> str:
        """The text to type. Raises `Unreadable` if the cell is no value of the variable's type."""
        if not cell:
            # The flow's default is not written in the column's style.
            return text_to_type(self._name, self._variable, self._variable.default or "", Column())
        if self._date_format:
            with suppress(ValueError):
                return datetime.strptime(cell, self._date_format).date().isoformat()
        try:
            return text_to_type(self._name, self._variable, cell, self._style)
        except Unreadable as error:
            if self._variable.type == "date" and not self._date_format:
                raise Unreadable(f"{error}, or give --date-format, such as %d.%m.%Y or %m/%d/%y") from None
            if self._variable.type == "number" and "decimals or thousands" in error.reason:
                raise Unreadable(f"{error}, or give --decimal-mark") from None
            raise

    def doubt_about(self, cell: str) -> str:
        """Why a cell that has a value should not be sent unasked, and what to do. Empty if it can be."""
        name, variable = self._name, self._variable
        if not cell and variable.default is None and variable.type != "boolean":
            return f"{name} is empty. Fill it in, or give the variable `default: ''` in the flow if it may be empty"
        shown = "its cell" if variable.secret else quote(cell, 40)
        if variable.type == "string" and _SHORTENED_NUMBER.fullmatch(cell):
            return (
                f"{name}: {shown} is a long number that a spreadsheet shortened, and its last digits are lost. "
                "Format the column as text, and enter it again"
            )
        if _FORMULA_ERROR.fullmatch(cell):
            return f"{name}: {shown} is a spreadsheet's error in place of a value. Correct the cell"
        if _CONTROL_CHARACTER.search(cell):
            return f"{name} has a control character, such as a terminal's colour code. Type the cell again"
        if _DECIMALS_OR_THOUSANDS.fullmatch(cell):
            example = "1.250" if variable.secret else cell
            doubt = (
                f"{name}: {shown if variable.secret else cell} could have decimals or thousands. "
                f"Write it like {example}0 or {example.replace('.', '')}"
            )
            if variable.type == "number" and not self._style.decimal_mark:
                return f"{doubt}, or give --decimal-mark"
            # Text is typed as it is, and a number field takes the point for the decimal mark.
            if variable.type == "string" and self._fills_number_field and self._style.decimal_mark != ".":
                return f"{doubt}, or give the variable `type: number` in the flow"
        return ""
