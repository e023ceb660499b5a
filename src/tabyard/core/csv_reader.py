"""Reads delimited files (CSV, TSV and the like) as spreadsheets save them."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from tabyard.core.decoding import decode_text
from tabyard.errors import InvalidArgument

_DELIMITERS = "\t;,|"
# The first bytes of .xlsx and .docx, of .xls and .doc, of PDF and of RTF.
_DOCUMENTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF", b"{\\rtf")


class DelimitedRow(NamedTuple):
    # The line on which the row begins. A quoted cell may span several.
    line: int
    cells: list[str]


def spreadsheet_text(
    content: bytes,
    name: str,
    save_as: str,
    errors: Literal["strict", "replace"] = "strict",
    encoding: str = "UTF-8",
    encoding_advice: str = "",
) -> str:
    """The text of the file `name`. A workbook is refused with the advice to save it as `save_as`."""
    if content.startswith(_DOCUMENTS):
        raise InvalidArgument(f"{name} is a workbook or a document. Save it as {save_as}.")
    try:
        text = decode_text(content, errors, encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InvalidArgument(
            f"line {line} of {name} is not {encoding}. Save the file as CSV UTF-8{encoding_advice}."
        ) from None
    # No spreadsheet saves a NUL. Cells that are cleaned of them could look right and be wrong.
    if "\0" in text:
        line = text.partition("\0")[0].count("\n") + 1
        raise InvalidArgument(
            f"line {line} of {name} is not {encoding} text: it has a NUL character. "
            "Remove that, or save the file as CSV UTF-8."
        )
    return text


@dataclass
class DelimitedText:
    """The text of a delimited file, whose delimiter is found by what its rows should hold."""

    text: str
    # The file's name, for errors.
    name: str
    clean_cell: Callable[[str], str]
    skip_initial_space: bool = False

    def read(self, delimiter: str) -> list[DelimitedRow]:
        """All rows. Raises `InvalidArgument` for a stray quote."""
        return list(self._rows(delimiter, strict=True))

    def sniff(
        self, score: Callable[[list[DelimitedRow]], tuple[int, ...]], limit: int | None = None
    ) -> tuple[str, list[DelimitedRow]]:
        """The delimiter under which the first `limit` rows score highest, and those rows, read leniently."""
        present = [delimiter for delimiter in _DELIMITERS if delimiter in self.text]
        # One that the text lacks reads it as a single column. It comes last, and so loses a tie.
        absent = [delimiter for delimiter in _DELIMITERS if delimiter not in present]
        tables: dict[str, list[DelimitedRow]] = {delimiter: [] for delimiter in present + absent[:1]}
        for delimiter, rows in tables.items():
            with suppress(InvalidArgument):
                rows.extend(islice(self._rows(delimiter, strict=False), limit))
        best = max(tables, key=lambda delimiter: score(tables[delimiter]))
        return best, tables[best]

    def _rows(self, delimiter: str, strict: bool) -> Iterator[DelimitedRow]:
        lines = io.StringIO(self.text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=self.skip_initial_space, strict=strict)
        line = 1
        try:
            for cells in reader:
                yield DelimitedRow(line, list(map(self.clean_cell, cells)))
                line = reader.line_num + 1
        except csv.Error as error:
            raise InvalidArgument(f"line {line} of {self.name} is not valid CSV ({error}). Check its quotes.") from None
