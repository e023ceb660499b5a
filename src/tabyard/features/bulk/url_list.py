"""Finds the URLs in a list as people save it: one to a line, or in a column of a spreadsheet's CSV."""

import csv
import io
import json
import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from tabyard.core.quoting import quote, readable
from tabyard.errors import Ambiguous, InvalidArgument

_DELIMITERS = "\t;,|"
_URL = re.compile(
    r"https?://\S.*|(//)?(([\w-]+\.)+([^\W\d_]{2,}|xn--[\w-]+)\.?|\d+(\.\d+){3}|localhost|\[[\da-f:]+\]"
    r"|[a-z][\w-]*(?=:\d))(:\d+)?([/?#].*)?",
    re.IGNORECASE,
)
# What a list item, a Markdown link, a mail or a spreadsheet's formula puts around an address.
_WRAPPERS = (
    r"(?:[-*•]|\d+[.)])\s+(?:\[[ xX]\]\s+)?(.+)",
    r"\[[^]]*\]\((\S+)\)(?:\s(?!.*://).*)?",
    r"<(.+)>",
    r'=HYPERLINK\("(.+?)".*',
    r"[\"'“‘](.+)[\"'”’]",
)
_URL_HEADER = re.compile(r"(page[ _]?)?(url|uri|link|href|address|website)s?", re.IGNORECASE)
# A row may begin with a title such as "#1 seller", and a header with a column named "#".
_COMMENT = re.compile(r'\s*#(?![,;\t|]|(?!http)\S.*[,;\t|]\s*"?https?://)|sep=.$')
_REMARK = re.compile(r"\s+#(\s.*)?$")
_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF", b"{\\rtf")


class UrlEntry(NamedTuple):
    line: int
    text: str
    problem: InvalidArgument | None


@dataclass
class UrlList:
    entries: list[UrlEntry]
    # What was passed over, for the user to check.
    remarks: list[str]


class _UrlRow(NamedTuple):
    line: int
    cells: list[str]

    @property
    def has_url(self) -> bool:
        return any(map(_URL.fullmatch, self.cells))


def parse_url_list(content: bytes, name: str, column: str | None) -> UrlList:
    if content.startswith(_NOT_TEXT):
        raise InvalidArgument(f"{name} is a workbook or a document. Save it as CSV or as plain text.")
    text = content.decode(json.detect_encoding(content), errors="replace")
    # A comment stays as an empty line, so that the numbers hold.
    lines = ["" if _COMMENT.match(line) else line for line in map(readable, re.split(r"\r\n?|\n", text))]
    rows = [_UrlRow(number, [_bare(_REMARK.sub("", line))]) for number, line in enumerate(lines, 1) if line.strip()]
    if delimiter := _delimiter_of(lines, rows, name, column):
        rows = _split(lines, delimiter, name, is_strict=True)
    above, rows = _headings_and_rest(rows)
    if not any(row.has_url for row in rows):
        raise InvalidArgument(f"{name} has no URL. Give one to a line, or a CSV file with a column of them.")
    header = above[-1].cells if above else []
    index = _column_of(header, rows, name, column)
    remarks = [f"Took line {row.line} for a heading: {quote(', '.join(filter(None, row.cells)), 80)}." for row in above]
    remarks += [f"Reading column {_label(header, index)}."] * bool(delimiter)
    remarks += [
        f"Left out line {row.line}, whose URL is in another column."
        for row in rows
        if row.has_url and not _cell(row, index) and not _stray_url(row, header)
    ][:20]
    entries = [
        UrlEntry(row.line, cell, _problem(cell, row, header, bool(delimiter)))
        for row in rows
        # In a row that is too short or has slipped, the URL is missing from its column and must not be lost silently.
        if row.cells != header and (cell := _cell(row, index) or _stray_url(row, header))
    ]
    return UrlList(entries, remarks)


def _bare(cell: str) -> str:
    cell = cell.strip()
    for wrapper in _WRAPPERS:
        if found := re.fullmatch(wrapper, cell):
            cell = found[1].strip()
    return cell


def _split(lines: list[str], delimiter: str, name: str, is_strict: bool = False) -> list[_UrlRow]:
    reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=delimiter, skipinitialspace=True, strict=is_strict)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(_UrlRow(line, list(map(_bare, cells))))
            line = reader.line_num + 1
    except csv.Error as error:
        if is_strict:
            raise InvalidArgument(f"line {line} of {name} is not valid CSV ({error}). Check its quotes.") from None
    return [row for row in rows if any(row.cells)]


def _headings_and_rest(rows: list[_UrlRow]) -> tuple[list[_UrlRow], list[_UrlRow]]:
    """A mistyped first address is no heading."""
    starts = (
        i
        for i, row in enumerate(rows)
        if row.has_url or any(re.match(r"\w+:?/[/\w].*[./]|.*://", c) for c in row.cells)
    )
    first = next(starts, len(rows))
    return rows[:first], rows[first:]


def _delimiter_of(lines: list[str], whole: list[_UrlRow], name: str, column: str | None) -> str | None:
    """None for a plain list, whose addresses may hold commas and semicolons themselves."""
    tables = {each: _split(lines, each, name) for each in _DELIMITERS if any(each in line for line in lines)}

    def fit(delimiter: str) -> tuple[int, bool]:
        above, rows = _headings_and_rest(tables[delimiter])
        return sum(row.has_url and len(row.cells) > 1 for row in rows), bool(above and len(above[-1].cells) > 1)

    if not (delimiter := max(tables, key=fit, default=None)):
        return None
    (split_rows, has_header), (above, rows) = fit(delimiter), _headings_and_rest(tables[delimiter])
    rows = [row for row in rows if row.has_url]
    if has_header and split_rows and any(map(_URL_HEADER.fullmatch, above[-1].cells)):
        return delimiter
    if not rows and not any(row.has_url for row in whole):
        # A stray quote may have swallowed them, which a strict reading names.
        return delimiter
    if split_rows * 2 <= len(rows):
        return None
    as_one = {row.line for row in whole if row.has_url and not re.search(r'[\s"]', row.cells[0])}
    could_be_plain = all(row.line in as_one for row in rows) and any(any(row.cells[1:]) for row in rows)
    if has_header or not could_be_plain or column:
        return delimiter
    if len({len(row.cells) for row in rows}) > 1 or (above and _URL_HEADER.fullmatch(above[-1].cells[0])):
        return None
    raise Ambiguous(
        f"line {rows[0].line} of {name}, {quote(lines[rows[0].line - 1], 100)}, may be one URL or several columns. "
        f"If {quote(delimiter)} parts columns, give --column 1; if not, put a line that says url at the top."
    )


def _column_of(header: list[str], rows: list[_UrlRow], name: str, column: str | None) -> int:
    width = max(len(row.cells) for row in rows)
    if column:
        named = [index for index, cell in enumerate(header) if cell.casefold() == column.strip().casefold()]
        if len(named) == 1:
            return named[0]
        if column.isdecimal() and 0 < int(column) <= width:
            return int(column) - 1
        known = ", ".join(_label(header, index) for index in range(min(width, 20)))
        amount = "more than one" if named else "no"
        raise InvalidArgument(f"{name} has {amount} column {quote(column, 60)}. Give the number of one of: {known}.")
    counts = Counter(index for row in rows for index, cell in enumerate(row.cells) if _URL.fullmatch(cell))
    likely = sorted(index for index, number in counts.items() if number * 2 >= max(counts.values()))
    named = [index for index in counts if index < len(header) and _URL_HEADER.fullmatch(header[index])]
    if len(choice := named or likely) == 1:
        return choice[0]
    known = " and ".join(_label(header, index) for index in sorted(choice)[:5])
    raise Ambiguous(f"{name} has URLs in columns {known}. Choose one with --column, or give one URL to a line.")


def _label(header: list[str], index: int) -> str:
    return f"{index + 1} ({quote(header[index], 40)})" if index < len(header) and header[index] else str(index + 1)


def _cell(row: _UrlRow, index: int) -> str:
    return row.cells[index] if index < len(row.cells) else ""


def _stray_url(row: _UrlRow, header: list[str]) -> str:
    return next(filter(_URL.fullmatch, row.cells), "") if len(row.cells) < len(header) else ""


def _problem(cell: str, row: _UrlRow, header: list[str], is_table: bool) -> InvalidArgument | None:
    if "\ufffd" in cell:
        cause = "has a character that is not UTF-8. Save the file as UTF-8"
    elif not _URL.fullmatch(cell):
        cause = "is not a web address. Write one such as https://example.com/page"
    elif not is_table and re.search(r"\s", cell):
        cause = "has a space. Write it as %20, or put ' # ' before a remark"
    elif header and any(row.cells[len(header) :]):
        cause = "is in a row with more cells than the header. Put quotes around a cell that holds the separator"
    else:
        return None
    return InvalidArgument(f"line {row.line}, {quote(cell, 80)}, {cause}.")
