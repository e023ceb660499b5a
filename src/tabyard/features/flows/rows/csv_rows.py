"""Reads the rows that a flow is run for, from a CSV file as a spreadsheet saves it."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from tabyard.core.csv_reader import DelimitedRow, DelimitedText, spreadsheet_text
from tabyard.core.decoding import spreadsheet_encoding
from tabyard.core.redaction.redactor import MASK
from tabyard.core.untrusted_text import count, quote
from tabyard.errors import Ambiguous, InvalidArgument, TooLarge
from tabyard.features.extraction.value_parsing import Unreadable
from tabyard.features.flows.flow_format import Flow
from tabyard.features.flows.rows.cell_values import FileFormat, VariableColumn
from tabyard.features.flows.rows.totals_rows import totals_lines
from tabyard.features.flows.variable_binding import letters_of

MAX_ROWS = 100_000
STATUS_COLUMN = "tabyard_status"
_FLOW_COLUMN = "tabyard_flow"
# The statuses of a row that is not sent again unasked.
SETTLED = ("done", "unchecked", "in_doubt")
_LINES_ABOVE_HEADER = 30
_PROBLEMS_LISTED = 10
# The end of a Markdown code block, which is copied along from a chat.
_CODE_FENCE = ["```"]
_TOTALS = "it looks like a row of totals. Remove it"
_ENCODING_ADVICE = ", or name its encoding with --encoding, such as windows-1250 or shift_jis"
# What another code page, or damaged UTF-8, turns into when it is read as Windows-1252: a run of accented letters, a
# sign inside a word, or letters where no Western language but Icelandic has them.
_GARBLED = re.compile(r"[À-ÿ]{4}|[ÂÃ][\xa0-¿€-™]|[a-z][¹³£¥¯¼¾¿][a-z]|[£¯][a-z]{3}|[ðþýÐÞÝ]|ø[à-ÿ]|ì[a-z]")
# How spreadsheets, and Tabyard's own results, keep a cell as text.
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"|\'([=+\-@].*|0\d+)', re.DOTALL)


class InputRow(NamedTuple):
    line: int
    cells: list[str]
    values: dict[str, str]
    # What an earlier run made of it, where the file is that run's results.
    status: str = ""
    # Why it cannot be sent as it is written. That does not matter if it has been sent.
    unclear: str = ""
    # Its cells with the quotes that follow a space, as in `2, "Ada"`, if there are any. Journals may know it by these.
    cells_with_quotes: list[str] | None = None

    @property
    def with_quotes(self) -> "InputRow":
        return self._replace(cells=self.cells_with_quotes) if self.cells_with_quotes else self

    @property
    def is_settled(self) -> bool:
        return self.status in SETTLED


@dataclass
class InputRows:
    header: list[str]
    # The column of each variable that has one.
    columns: dict[str, int]
    rows: list[InputRow]
    notes: list[str]


def parse_rows(
    content: bytes, name: str, flow: Flow, fixed: Collection[str], secrets: Collection[str], file_format: FileFormat
) -> InputRows:
    """Reads and checks every row. `fixed` are the variables that have one value for all rows."""
    encoding = file_format.encoding or spreadsheet_encoding(content)
    text = spreadsheet_text(content, name, "CSV", encoding=encoding, encoding_advice=_ENCODING_ADVICE)
    is_assumed = encoding == "windows-1252" and not file_format.encoding
    if is_assumed and (garbled := _GARBLED.search(text)):
        line = text.count("\n", 0, garbled.start()) + 1
        raise InvalidArgument(
            f"line {line} of {name} is not UTF-8, and does not look like Windows-1252 either. "
            f"Save the file as CSV UTF-8{_ENCODING_ADVICE}."
        )
    if not text.strip():
        raise InvalidArgument(f"{name} is empty. Save or export it again.")
    table = DelimitedText(text, name, _unescaped, skip_initial_space=True)
    keys = {letters_of(variable): variable for variable in flow.variables}
    delimiter, header_line, header = _find_header(table, keys)
    columns = _columns(header, keys, name)
    if both := [variable for variable in columns if variable in fixed]:
        raise Ambiguous(f"{both[0]} is a column of {name}, and is given with --var too. Remove one of them.")
    needed = [each for each, variable in flow.variables.items() if variable.default is None and each not in fixed]
    if (missing := [variable for variable in needed if variable not in columns]) or not columns:
        has = ", ".join(quote(cell, 30) for cell in header[:20] if cell) or "nothing"
        raise InvalidArgument(
            f"{name} has no column for {', '.join(missing or flow.variables) or 'any variable'}, so nothing was run. "
            f"Its header has {has}. Add the column, or give one value for all rows with --var."
        )
    records = table.read(delimiter)
    body = [
        row for row in records if row.line > header_line and any(row.cells) and row.cells not in (header, _CODE_FENCE)
    ]
    if len(body) > MAX_ROWS:
        raise TooLarge(f"{name} has more than {MAX_ROWS:,} rows. Split it.")
    if not body:
        raise InvalidArgument(f"{name} has no rows under its header, at line {header_line}. Check the file.")
    notes = [f"Took line {line} for a title." for line, cells in records if line < header_line and any(cells)]
    if is_assumed:
        notes.append("Read the file as Windows-1252, as Excel saves a plain CSV. --encoding names another.")
    if unused := [
        quote(cell, 30)
        for n, cell in enumerate(header)
        if cell and n not in columns.values() and not cell.startswith("tabyard_")
    ]:
        notes.append(f"The flow does not use {', '.join(unused[:10])}.")
    rows = _checked(body, header, columns, flow, name, secrets, file_format)
    return InputRows(header, columns, _with_quoted_cells(rows, table, delimiter), notes)


def _with_quoted_cells(rows: list[InputRow], table: DelimitedText, delimiter: str) -> list[InputRow]:
    """Adds `cells_with_quotes`. Such cells were once sent with their quotes, and must not be sent again without."""
    quoted: dict[int, list[str]] = {}
    if ' "' in table.text:
        # A file that cannot be read in that way was never run in that way.
        with suppress(InvalidArgument):
            quoted = dict(replace(table, skip_initial_space=False).read(delimiter))
    return [
        row._replace(cells_with_quotes=cells)
        if (cells := quoted.get(row.line, [])) != row.cells and len(cells) >= len(row.cells)
        else row
        for row in rows
    ]


def _unescaped(cell: str) -> str:
    cell = cell.strip().replace("\r\n", "\n")
    if kept := _KEPT_AS_TEXT.fullmatch(cell):
        return kept[1] or kept[2] or ""
    return cell


def _find_header(table: DelimitedText, keys: dict[str, str]) -> tuple[str, int, list[str]]:
    """The delimiter, number and cells of the line that names the most variables."""

    def score(row: DelimitedRow) -> tuple[int, ...]:
        # The last term keeps "name;" from being read as one column, whose values would end in a semicolon.
        return len(keys.keys() & map(letters_of, row.cells)), sum(map(bool, row.cells)), -row.line, len(row.cells)

    def best_of(rows: list[DelimitedRow]) -> DelimitedRow:
        return max(rows, key=score, default=DelimitedRow(1, []))

    delimiter, rows = table.sniff(lambda rows: score(best_of(rows)), _LINES_ABOVE_HEADER)
    line, header = best_of(rows)
    # One column has no delimiter, so a comma in a cell is a part of its text.
    return ("\0" if len(header) == 1 else delimiter), line, header


def _columns(header: list[str], keys: dict[str, str], name: str) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, cell in enumerate(header):
        if variable := cell if cell in keys.values() else keys.get(letters_of(cell)):
            if variable in columns:
                raise Ambiguous(
                    f"columns {columns[variable] + 1} and {index + 1} of {name} are both {variable}. Rename one."
                )
            columns[variable] = index
    return columns


def _checked(
    body: list[DelimitedRow],
    header: list[str],
    columns: dict[str, int],
    flow: Flow,
    name: str,
    secrets: Collection[str],
    file_format: FileFormat,
) -> list[InputRow]:
    """Converts the cells. One bad row stops the run before it starts, while the file is still easy to correct."""
    totals = totals_lines(body)
    readers = {
        each: VariableColumn(each, flow, [cells[n] for _, cells in body if n < len(cells)], file_format)
        for each, n in columns.items()
    }
    width = max(n for n, cell in enumerate(header) if cell) + 1

    def values_of(cells: list[str]) -> dict[str, str]:
        if any(cells[len(header) :]) or len(cells) <= max(columns.values()):
            raise Unreadable(f"it has {count(len(cells), 'cell')}, and the header has {width}. Check its quotes")
        values = {}
        for each, n in columns.items():
            variable = flow.variables[each]
            if cells[n] == MASK:
                raise Unreadable(f"{each} is masked, as in a results file. Put its value back")
            # Whoever wrote the file must not get a secret typed into a field that shows it.
            if not variable.secret and any(f"%{secret}%" in cells[n] for secret in secrets):
                raise Unreadable(f"{each} names a secret. Mark the variable `secret: true`, if that is meant")
            values[each] = readers[each].value_of(cells[n])
        return values

    def unclear_in(cells: list[str]) -> str:
        return ". ".join(filter(None, (readers[each].doubt_about(cells[n]) for each, n in columns.items())))

    rows, problems = [], []
    for line, cells in body:
        named = dict(zip(header, cells, strict=False))
        if named.get(STATUS_COLUMN) and named.get(_FLOW_COLUMN, "") not in ("", flow.name):
            raise Ambiguous(
                f"{name} holds the results of the flow {quote(named[_FLOW_COLUMN], 80)}. "
                f"To run every row with {flow.name}, delete the column {STATUS_COLUMN}. "
                f"If it is the same flow under a new name, delete {_FLOW_COLUMN}."
            )
        try:
            values = values_of(cells)
        except Unreadable as error:
            problems.append(f"line {line}: {_TOTALS if line in totals else error}.")
            continue
        unclear = _TOTALS if line in totals else unclear_in(cells)
        rows.append(InputRow(line, cells, values, named.get(STATUS_COLUMN, ""), unclear))
    _refuse(problems, name)
    return rows


def refuse_unclear(rows: list[InputRow], name: str) -> None:
    """Refuses to send these rows if one of them may not say what was meant."""
    if unclear := [row for row in rows if row.unclear]:
        advice = f"To send a row as it is, name its line, as in --as-written {unclear[0].line}."
        _refuse([f"line {row.line}: {row.unclear}." for row in unclear], name, advice)


def _refuse(problems: list[str], name: str, *advice: str) -> None:
    if problems:
        summary = f"{count(len(problems), 'row')} of {name} cannot be used, so nothing was run."
        raise InvalidArgument("\n".join([summary, *problems[:_PROBLEMS_LISTED], *advice]))
