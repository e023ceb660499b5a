"""Writes CSV in which no cell can run as a spreadsheet formula."""

import csv
import io
import re

_FORMULA_STARTS = tuple("=+-@\t\r＝＋－＠")
_NUMBER = re.compile(r"[-+][$€£¥]?(\d[\d.,' \xa0]*|\.\d+)([eE][-+]?\d+)?\s?[%$€£¥]?|[-+]")


def to_csv(rows: list[list[str]]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([_escape_formula(cell) for cell in row] for row in rows)
    return out.getvalue()


def _escape_formula(cell: str) -> str:
    """Escape a cell that starts like a formula, which a spreadsheet would run."""
    is_formula = cell.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(cell)
    return "'" + cell if is_formula else cell
