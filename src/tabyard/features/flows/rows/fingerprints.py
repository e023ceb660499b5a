"""The hashes by which a journal knows a row again. The journal holds none of the row's cells."""

import hmac
import json
from collections import Counter
from collections.abc import Collection
from functools import cached_property
from typing import TypedDict

from tabyard.core.redaction.redactor import MASK
from tabyard.features.flows.flow_format import Flow
from tabyard.features.flows.rows.cell_normalization import DECIMAL_MARKS, is_mangled, loose_form
from tabyard.features.flows.rows.csv_rows import STATUS_COLUMN, InputRow, InputRows


class Fingerprint(TypedDict):
    """The hashes of one row, as its journal record stores them."""

    # Of what the flow is given, so 12,50 and 12.5 are one number.
    values: str
    # Of the same cells as they are written, since another row can change how 1.250 or 03/04/2031 is read.
    cells: str
    # Of the values together with the cells that the flow does not use.
    whole: str
    # Rows that share one of these may be the same row after a spreadsheet saved it, or with a new password.
    similar: list[str]
    # For each filled cell that the flow does not use, its loose forms.
    unused: dict[str, list[str]]
    # How many rows of the file were the same as a whole.
    copies: int


class Fingerprinter:
    """Makes the fingerprints of a file's rows."""

    def __init__(self, table: InputRows, flow: Flow, secret_columns: Collection[str], key: bytes) -> None:
        """Secrets, and unused cells, which may hold some, are hashed with `key`. Without one the latter are ignored."""
        self.table = table
        self.flow = flow
        self.secret_columns = secret_columns
        self.key = key
        self._unused_columns = {
            index: name
            for index, name in enumerate(table.header)
            if key and name and index not in table.columns.values()
            if name == STATUS_COLUMN or not name.startswith("tabyard_")
        }

    def of(self, row: InputRow) -> Fingerprint:
        return Fingerprint(
            values=self.values(row),
            cells=self.cells(row),
            whole=self.whole(row),
            similar=self.similar(row),
            unused=self.unused(row),
            copies=self.copies(row),
        )

    def values(self, row: InputRow) -> str:
        values = dict(row.values)
        for name, value in values.items():
            if self.flow.variables[name].type == "number" and "." in value:
                values[name] = value.rstrip("0").removesuffix(".")
        return self._hash("values", values)

    def cells(self, row: InputRow) -> str:
        return self._hash("cells", self._used_cells(row))

    def whole(self, row: InputRow) -> str:
        return self._wholes[row.line]

    def copies(self, row: InputRow) -> int:
        return self._copies[self.whole(row)]

    def similar(self, row: InputRow) -> list[str]:
        cells = self._used_cells(row)
        cells = {name: cell for name, cell in cells.items() if name not in self.secret_columns} or cells
        forms = ({name: loose_form(cell, mark) for name, cell in cells.items()} for mark in DECIMAL_MARKS)
        return sorted({self._hash("similar", form) for form in forms})

    def unused(self, row: InputRow) -> dict[str, list[str]]:
        return {
            name: sorted({_hmac(self.key, loose_form(cell, mark))[:12] for mark in DECIMAL_MARKS})
            for name, cell in self._unused_cells(row).items()
        }

    def is_mangled(self, row: InputRow) -> bool:
        return any(map(is_mangled, self._used_cells(row).values()))

    @cached_property
    def _wholes(self) -> dict[int, str]:
        return {row.line: _hmac(self.key, [self.values(row), self._unused_cells(row)]) for row in self.table.rows}

    @cached_property
    def _copies(self) -> Counter[str]:
        return Counter(self._wholes.values())

    def _used_cells(self, row: InputRow) -> dict[str, str]:
        return {name: row.cells[index] for name, index in self.table.columns.items()}

    def _unused_cells(self, row: InputRow) -> dict[str, str]:
        filled = ((index, cell) for index, cell in enumerate(row.cells) if cell and MASK not in cell)
        return {self._unused_columns[index]: cell for index, cell in filled if index in self._unused_columns}

    def _hash(self, purpose: str, texts: dict[str, str]) -> str:
        # With no secret there is no need for the key, and the journal can move to another machine.
        return _hmac(self.key if self.secret_columns else b"", [purpose, texts])


def _hmac(key: bytes, content: object) -> str:
    return hmac.digest(key, json.dumps(content, sort_keys=True).encode(), "sha256").hex()[:24]
