"""Formats a table for `extract_table`: chosen columns, one page of rows at a time, as text or a file."""

import json

from tabyard.browser.view.ref_numbers import Refs
from tabyard.browser.view.table_grid import Grid, unique_headers
from tabyard.browser.view.view_notation import label
from tabyard.core.csv_writer import to_csv
from tabyard.core.token_estimate import estimate
from tabyard.core.untrusted_text import count, escape_page_text, quote, shorten
from tabyard.errors import InvalidArgument

FILE_ENDINGS = (".csv", ".json", ".jsonl")
_PAGE_TOKENS = 3600
_MAX_ROW_LENGTH = 16_000
_OTHERS_LISTED = 8
_SORT_MARKS = " \xa0▲▼△▽▴▾↑↓⇅↕"


def with_headers(
    headers: list[str], rows: list[list[str]], wanted: list[str] | None
) -> tuple[list[str], list[list[str]]]:
    """Apply the `headers` argument: known names select those columns, and a full list of new names renames them."""
    if not wanted:
        return headers, rows
    position = {name.casefold(): index for index, name in enumerate(headers)}
    # Sorting adds an arrow to a column's name.
    position = {name.strip(_SORT_MARKS): index for name, index in position.items()} | position
    if all(name.casefold() in position for name in wanted):
        columns = [position[name.casefold()] for name in wanted]
        return unique_headers(wanted), [[row[column] for column in columns] for row in rows]
    # With a known name over another column, one of the others is more likely misspelt.
    if len(wanted) == len(headers) and all(position.get(name.casefold(), i) == i for i, name in enumerate(wanted)):
        return unique_headers(wanted), rows
    present = ", ".join(quote(name, 40) for name in headers[:40])
    raise InvalidArgument(
        f"the table's columns are {present}. In headers, name some of them, or rename all {len(headers)}."
    )


def rows_for_reply(headers: list[str], rows: list[list[str]], offset: int, output_format: str) -> list[list[str]]:
    """The rows from `offset` that fit in one reply. There is at least one, so that an offset always advances."""
    header_cost = estimate(" | ".join(headers))
    row_overhead = header_cost + len(headers) if output_format == "json" else 1
    left = _PAGE_TOKENS - header_cost
    page = list[list[str]]()
    for row in rows[offset:]:
        if sum(map(len, row)) > _MAX_ROW_LENGTH:
            row = [shorten(cell, max(_MAX_ROW_LENGTH // len(row), 20)) for cell in row]
        left -= estimate(" | ".join(row)) + row_overhead
        if left < 0 and page:
            break
        page.append(row)
    return page


def describe_others(others: list[Grid], refs: Refs) -> list[str]:
    if not others:
        return []
    listed = "; ".join(summary(other, refs, len(other.rows)) for other in others[:_OTHERS_LISTED])
    more = f"; +{len(others) - _OTHERS_LISTED} more" if len(others) > _OTHERS_LISTED else ""
    return [f"Other tables: {listed}{more}"]


def summary(grid: Grid, refs: Refs, row_count: int) -> str:
    assert grid.box.region
    first = grid.headers if grid.header_lines or not grid.rows else grid.rows[0]
    named = grid.box.region._replace(name=shorten(grid.title, 200) or shorten(", ".join(filter(None, first)), 30))
    return f"{label(named, refs)}, {count(row_count, 'row')}"


def to_file(ending: str, headers: list[str], rows: list[list[str]]) -> bytes:
    """The content of a file with one of `FILE_ENDINGS`."""
    if ending == ".csv":
        return to_csv([headers, *rows]).encode()
    objects = [json.dumps(dict(zip(headers, row, strict=True)), ensure_ascii=False) for row in rows]
    if ending == ".jsonl":
        return "".join(f"{each}\n" for each in objects).encode()
    return ("[\n" + ",\n".join(objects) + "\n]\n").encode()


def to_text(rows: list[list[str]]) -> str:
    return "\n".join(
        escape_page_text("| " + " | ".join(cell.replace("|", "\\|") for cell in row)).rstrip() for row in rows
    )
