"""What stays of a cell's text when a spreadsheet opens the file and saves it again."""

import re
import unicodedata
from contextlib import suppress
from decimal import ROUND_DOWN, Context

from tabyard.core.date_parsing import DATE
from tabyard.features.extraction.value_parsing import Column, Unreadable, read_date, read_number
from tabyard.features.flows.flow_format import Variable
from tabyard.features.flows.variable_values import text_to_type

DECIMAL_MARKS = ".,"
# Spreadsheets turn any further digits into zeros.
_PRECISION = Context(prec=15, rounding=ROUND_DOWN)
_DATE_OR_TIME = re.compile(r"\d+(?:[-/.:, t]+\d+)+(?: ?[ap]m)?")
_YEAR = re.compile(r"\b(?:19|20)(?=\d\d\b)")
_BOOLEAN = Variable(type="boolean")
# A long number as 4.11111E+15, 3-4 as 4-Mar or Mar-04, and a failed formula.
_MANGLED = re.compile(r"\d([.,]\d+)?E\+\d+|\d\d?(-|\. )[A-Z][a-zä]{2}|[A-Z][a-zä]{2}[- ]\d\d|#[A-Z/0]+[?!]|#{3,}")
# A code page has ? for each letter that it lacks, as in ?ukasz; and UTF-8 that is read as one gives MÃ¼ller.
_LOST_LETTERS = re.compile(r"^[^/=]*\?[?\w][^/=]*$|[ÂÃÄÅÐÑ][\xa0-\xbf]")


def loose_form(cell: str, decimal_mark: str) -> str:
    """A form of the cell that is the same for 007 and 7, for 2031-03-04 and 3/4/31, and for true and WAHR."""
    text = " ".join(unicodedata.normalize("NFKC", cell).casefold().split())
    if not any(map(str.isdecimal, text)):
        with suppress(Unreadable):
            return text and text_to_type("", _BOOLEAN, text, Column())
        return text
    with suppress(Unreadable):
        if not any(map(str.isalpha, text)):
            number = read_number(text, Column(decimal_mark=decimal_mark))
            return str(_PRECISION.normalize(number / 100 if text.endswith("%") else number))
        if DATE.fullmatch(text):
            text = read_date(text, Column()).isoformat()
    if _DATE_OR_TIME.fullmatch(text):
        parts = (part.lstrip("0") for part in re.findall(r"\d+", _YEAR.sub("", text)))
        return " ".join(sorted(filter(None, parts)))
    return text


def is_mangled(cell: str) -> bool:
    """Whether a spreadsheet may have changed it so much that it cannot be compared with what it was."""
    return bool(_MANGLED.fullmatch(cell) or _LOST_LETTERS.search(cell))
