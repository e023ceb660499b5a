"""Finds the URLs in a list as people save it: one to a line, or in a column of a spreadsheet's CSV."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from tabyard.core.csv_reader import DelimitedRow, DelimitedText, spreadsheet_text
from tabyard.core.untrusted_text import quote, readable
from tabyard.errors import Ambiguous, InvalidArgument

_URL = re.compile(
    r"https?://\S.*|(//)?(([\w-]+\.)+([^\W\d_]{2,}|xn--[\w-]+)\.?|\d+(\.\d+){3}|localhost|\[[\da-f:]+\]"
    r"|[a-z][\w-]*(?=:\d))(:\d+)?([/?#].*)?",
    re.IGNORECASE,
)
_MISTYPED_URL = re.compile(r"\w+:?/[/\w].*[./]|.*://")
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
_END_COMMENT = re.compile(r"\s+#(\s.*)?$")


class UrlEntry(NamedTuple):
    line: int
    text: str
    problem: InvalidArgument | None


@dataclass
class UrlList:
    entries: list[UrlEntry]
    # What was passed over, for the user to check.
    notes: list[str]


def parse_url_list(content: bytes, name: str, column: str | None) -> UrlList:
    # A bad byte in a title does no harm, and one in a URL is reported for that line alone.
    text = spreadsheet_text(content, name, "CSV or as plain text", errors="replace")
    # A comment stays as an empty line, so that the line numbers hold.
    lines = ["" if _COMMENT.match(line) else line for line in map(readable, re.split(r"\r\n?|\n", text))]
    rows = [
        DelimitedRow(number, [_unwrapped(_END_COMMENT.sub("", line))])
        for number, line in enumerate(lines, 1)
        if line.strip()
    ]
    table = DelimitedText("\n".join(lines), name, _unwrapped, skip_initial_space=True)
    if delimiter := _delimiter_of(table, lines, rows, column):
        rows = table.read(delimiter)
    above, rows = _headings_and_rest(rows)
    if not any(map(_has_url, rows)):
        raise InvalidArgument(f"{name} has no URL. Give one to a line, or a CSV file with a column of them.")
    header = above[-1].cells if above else []
    index = _column_of(header, rows, name, column)
    notes = [f"Took line {row.line} for a heading: {quote(', '.join(filter(None, row.cells)), 80)}." for row in above]
    if delimiter:
        notes.append(f"Reading column {_label(header, index)}.")
    notes += [
        f"Left out line {row.line}, whose URL is in another column."
        for row in rows
        if _has_url(row) and not _cell(row, index) and not _stray_url(row, header)
    ][:20]
    entries = [
        UrlEntry(row.line, cell, _problem(cell, row, header, bool(delimiter)))
        for row in rows
        # In a row that is too short or has slipped, the URL is missing from its column and must not be lost silently.
        if row.cells != header and (cell := _cell(row, index) or _stray_url(row, header))
    ]
    return UrlList(entries, notes)


def _has_url(row: DelimitedRow) -> bool:
    return any(map(_URL.fullmatch, row.cells))


def _unwrapped(cell: str) -> str:
    cell = cell.strip()
    for wrapper in _WRAPPERS:
        if found := re.fullmatch(wrapper, cell):
            cell = found[1].strip()
    return cell


def _headings_and_rest(rows: list[DelimitedRow]) -> tuple[list[DelimitedRow], list[DelimitedRow]]:
    """Splits the filled rows before the first address. A mistyped address is no heading."""
    rows = [row for row in rows if any(row.cells)]
    starts = (i for i, row in enumerate(rows) if _has_url(row) or any(map(_MISTYPED_URL.match, row.cells)))
    first = next(starts, len(rows))
    return rows[:first], rows[first:]


def _table_score(rows: list[DelimitedRow]) -> tuple[int, bool]:
    """How many rows have a URL and further cells, and whether a header of several cells stands above them."""
    above, rows = _headings_and_rest(rows)
    return sum(_has_url(row) and len(row.cells) > 1 for row in rows), bool(above and len(above[-1].cells) > 1)


def _delimiter_of(table: DelimitedText, lines: list[str], whole: list[DelimitedRow], column: str | None) -> str | None:
    """The delimiter, or None for a plain list, whose addresses may hold commas. `whole` has each line as one cell."""
    delimiter, rows = table.sniff(_table_score)
    if delimiter not in table.text:
        return None
    split_rows, has_header = _table_score(rows)
    above, rows = _headings_and_rest(rows)
    rows = list(filter(_has_url, rows))
    if has_header and split_rows and any(map(_URL_HEADER.fullmatch, above[-1].cells)):
        return delimiter
    if not rows and not any(map(_has_url, whole)):
        # A stray quote may have swallowed them, which a strict reading names.
        return delimiter
    if split_rows * 2 <= len(rows):
        return None
    as_one = {row.line for row in whole if _has_url(row) and not re.search(r'[\s"]', row.cells[0])}
    could_be_plain = all(row.line in as_one for row in rows) and any(any(row.cells[1:]) for row in rows)
    if has_header or not could_be_plain or column:
        return delimiter
    if len({len(row.cells) for row in rows}) > 1 or (above and _URL_HEADER.fullmatch(above[-1].cells[0])):
        return None
    line = rows[0].line
    raise Ambiguous(
        f"line {line} of {table.name}, {quote(lines[line - 1], 100)}, may be one URL or several columns. "
        f"If {quote(delimiter)} parts columns, give --column 1; if not, put a line that says url at the top."
    )


def _column_of(header: list[str], rows: list[DelimitedRow], name: str, column: str | None) -> int:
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


def _cell(row: DelimitedRow, index: int) -> str:
    return row.cells[index] if index < len(row.cells) else ""


def _stray_url(row: DelimitedRow, header: list[str]) -> str:
    return next(filter(_URL.fullmatch, row.cells), "") if len(row.cells) < len(header) else ""


def _problem(cell: str, row: DelimitedRow, header: list[str], is_table: bool) -> InvalidArgument | None:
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
