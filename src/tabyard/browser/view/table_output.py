"""Formats a table for `extract_table`: chosen columns, one page of rows at a time, as text or CSV."""

from tabyard.browser.view.ref_numbers import Refs
from tabyard.browser.view.table_grid import Grid, unique_headers
from tabyard.browser.view.view_notation import label
from tabyard.core.token_estimate import estimate
from tabyard.core.untrusted_text import count, escape_page_text, quote, shorten
from tabyard.errors import InvalidArgument

_PAGE_TOKENS = 3600
_MAX_ROW_LENGTH = 16_000
_OTHERS_LISTED = 8
_SORT_MARKS = " \xa0▲▼△▽▴▾↑↓⇅↕"


def with_headers(grid: Grid, wanted: list[str] | None) -> tuple[list[str], list[list[str]]]:
    """Apply the `headers` argument: known names select those columns, and a full list of new names renames them."""
    if not wanted:
        return grid.headers, grid.rows
    position = {name.casefold(): index for index, name in enumerate(grid.headers)}
    # Sorting adds an arrow to a column's name.
    position = {name.strip(_SORT_MARKS): index for name, index in position.items()} | position
    if all(name.casefold() in position for name in wanted):
        columns = [position[name.casefold()] for name in wanted]
        return unique_headers(wanted), [[row[column] for column in columns] for row in grid.rows]
    # With a known name over another column, one of the others is more likely misspelt.
    if len(wanted) == len(grid.headers) and all(position.get(name.casefold(), i) == i for i, name in enumerate(wanted)):
        return unique_headers(wanted), grid.rows
    present = ", ".join(quote(name, 40) for name in grid.headers[:40])
    raise InvalidArgument(
        f"the table's columns are {present}. In headers, name some of them, or rename all {len(grid.headers)}."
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


def describe(grid: Grid, others: list[Grid], refs: Refs) -> list[str]:
    lines = [f"{_summary(grid, refs)}. {describe_missing_rows(grid)}".rstrip()]
    if others:
        more = f"; +{len(others) - _OTHERS_LISTED} more" if len(others) > _OTHERS_LISTED else ""
        lines.append("Other tables: " + "; ".join(_summary(other, refs) for other in others[:_OTHERS_LISTED]) + more)
    return lines


def describe_missing_rows(grid: Grid) -> str:
    stated = (grid.box.declared_row_count or 0) - len(grid.header_lines)
    if stated <= len(grid.rows):
        return ""
    return f"The grid says that it has {stated}; scroll it or turn its page for the others."


def _summary(grid: Grid, refs: Refs) -> str:
    assert grid.box.region
    first = grid.headers if grid.header_lines or not grid.rows else grid.rows[0]
    named = grid.box.region._replace(name=grid.title or shorten(", ".join(filter(None, first)), 30))
    return f"{label(named, refs)}, {count(len(grid.rows), 'row')}"


def to_text(rows: list[list[str]]) -> str:
    return "\n".join(
        escape_page_text("| " + " | ".join(cell.replace("|", "\\|") for cell in row)).rstrip() for row in rows
    )
