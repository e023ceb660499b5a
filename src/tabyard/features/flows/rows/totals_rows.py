"""Finds the rows of a spreadsheet that sum up other rows, and so are no data."""

import re
from contextlib import suppress
from decimal import Decimal

from tabyard.core.csv_reader import DelimitedRow
from tabyard.features.extraction.value_parsing import Column, Unreadable, read_number
from tabyard.features.flows.rows.cell_normalization import DECIMAL_MARKS

_WORD = (
    r"(?:(?:grand|sub|sous)[- ]?)?tota(?:ls?|le|al|ux)|sum|summa|somme|suma|razem"
    r"|(?:gesamt|zwischen|end)?summe|(?:ins)?gesamt|(?:gesamt|teil)?ergebnis|итого|合計|合计"
)
_HAS_WORD = re.compile(rf"\b(?:{_WORD})\b", re.IGNORECASE)
# "Total", "Total (2 rows)" and "Total: 2 orders", but not the company "Total Energies".
_LABEL = re.compile(rf"\W*(?:{_WORD})(?:\W*|\s*[:(\[=].*|[\s\-–]+(?:of )?\d.*)", re.IGNORECASE)


def totals_lines(rows: list[DelimitedRow]) -> set[int]:
    """The lines of a last row that is labelled as totals, and of rows whose label and numbers both say so."""
    lines = set[int]()
    data: list[DelimitedRow] = []
    group: list[DelimitedRow] = []
    for row in rows:
        label = next((cell for cell in row.cells if any(map(str.isalpha, cell))), "")
        has_word = bool(_HAS_WORD.search(label))
        if row is rows[-1] and data:
            # A sum with no label has gaps where the row above it has none.
            has_gaps = sum(map(bool, row.cells)) < sum(map(bool, data[-1].cells))
            may_be_totals = has_word or (has_gaps and not label)
            is_totals = bool(_LABEL.fullmatch(label)) or (may_be_totals and (_sums(row, data) or _sums(row, group)))
        else:
            is_totals = has_word and _sums(row, group)
        if is_totals:
            lines.add(row.line)
        else:
            data.append(row)
            group.append(row)
        if has_word:
            group = []
    return lines


def _sums(row: DelimitedRow, above: list[DelimitedRow]) -> bool:
    """Whether one of the row's cells is the sum of two or more cells above it."""
    for index, cell in enumerate(row.cells):
        cells = [each.cells[index] for each in above if index < len(each.cells) and each.cells[index]]
        for mark in DECIMAL_MARKS:
            style = Column(decimal_mark=mark)
            with suppress(Unreadable):
                total = read_number(cell, style)
                if total and len(cells) > 1 and total == sum((read_number(each, style) for each in cells), Decimal()):
                    return True
    return False
