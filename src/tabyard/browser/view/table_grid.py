"""Tables: lays rows with spanning cells out as a grid, and reads the grid as headers and rows of text."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from operator import attrgetter

from tabyard.browser.view.hover_controls import shows_on_hover
from tabyard.browser.view.page_model import Box, Cell, Control, ElementKey, Line, Part, Row
from tabyard.core.untrusted_text import readable

# Spans can claim far more slots than the page has cells.
_MAX_COLUMNS = 1000
_MAX_SLOTS = 2_000_000

_EMPTY = Cell()
_AMOUNT = re.compile(r"[-+(]?[$€£¥]? ?(?!(19|20)\d\d$)\d[\d.,]* ?[%$€£¥)]?")
# The key of a table that no one element stands for.
NO_ELEMENT = ElementKey(0, 0)


@dataclass
class Grid:
    """A table as text, with one unique header for each column."""

    box: Box
    title: str
    headers: list[str]
    rows: list[list[str]]
    header_lines: list[Line]
    # For each of `rows`, its cells and its line.
    cells: list[list[Cell]]
    row_lines: list[Line]
    # All of the table's lines.
    lines: list[Line]


def lay_out_tables(lines: list[Line]) -> list[Line]:
    """Put each table's rows in the order shown, and lay their cells out in slots."""
    tables: dict[Box | None, list[int]] = {}
    row_positions = [position for position, line in enumerate(lines) if line.row]
    if not row_positions:
        return lines
    for box, positions_in_box in groupby(row_positions, lambda position: lines[position].box):
        table = next((outer for outer in box.ancestry() if outer.role == "table"), None)
        tables.setdefault(table, []).extend(positions_in_box)
    arranged: list[Line | None] = list(lines)
    for positions in tables.values():
        ordered = _in_shown_order([lines[position] for position in positions])
        fill_slots([line.row for line in ordered if line.row])
        for number, position in enumerate(positions):
            arranged[position] = ordered[number] if number < len(ordered) else None
    return [line for line in arranged if line and (not line.row or line.row.cells)]


def _in_shown_order(lines: list[Line]) -> list[Line]:
    rows = {line: line.row for line in lines if line.row}
    if not all(row.index for row in rows.values()):
        return sorted(lines, key=lambda line: {"thead": 0, "tfoot": 2}.get(rows[line].section, 1))
    # Grids with pinned columns draw one row in several pieces.
    merged = []
    for _, group in groupby(sorted(lines, key=lambda line: rows[line].index or 0), lambda line: rows[line].index):
        first, *rest = group
        cells = [cell for piece in (first, *rest) for cell in rows[piece].cells]
        if all(cell.column for cell in cells):
            cells = _without_copies(cells)
        # A later snapshot may share the line, so it is not changed.
        merged.append(first if cells == rows[first].cells else replace(first, row=replace(rows[first], cells=cells)))
    return merged


def _without_copies(cells: list[Cell]) -> list[Cell]:
    """One cell for each stated column, in order. A frozen column is a later copy that lies on top, and takes clicks."""
    by_column: dict[int, list[Cell]] = {}
    for cell in cells:
        kept = by_column.setdefault(cell.column or 0, [])
        # Cells that say different things are no copies, whatever their numbers say.
        if cell.parts or not kept:
            kept[:] = [*(other for other in kept if other.parts and cell_text(other) != cell_text(cell)), cell]
    return [cell for column in sorted(by_column) for cell in by_column[column]]


def fill_slots(rows: list[Row]) -> None:
    """Give each row one slot for each column, by its cells' column and row spans."""
    max_width = max(8, min(_MAX_COLUMNS, _MAX_SLOTS // len(rows)))
    cells = [cell for row in rows if not row.is_plain for cell in row.cells]
    stated = sorted({cell.column + i for cell in cells if cell.column for i in range(cell.col_span)})
    # Columns that are hidden or scrolled away leave gaps in the stated numbers.
    position_of = {column: position for position, column in enumerate(stated)}
    for _, group in groupby(rows, lambda row: row.group):
        spanning: dict[int, tuple[Cell, int]] = {}
        for row in group:
            if row.is_plain and not spanning:
                row.slots = row.cells
                continue
            slots = {column: cell for column, (cell, _) in spanning.items()}
            spanning = {column: (cell, left - 1) for column, (cell, left) in spanning.items() if left != 1}
            is_stated = all(cell.column for cell in row.cells)
            column = 0
            for cell in row.cells:
                column = max(column, position_of[cell.column]) if cell.column and is_stated else column
                while column in slots:
                    column += 1
                for _ in range(cell.col_span if column + cell.col_span <= max_width else 1):
                    slots[column] = cell
                    if cell.row_span != 1:
                        spanning[column] = (cell, cell.row_span - 1)
                    column += 1
            row.slots = [slots.get(column, _EMPTY) for column in range(max(slots, default=0) + 1)]
    # `colspan="100"` means "all columns", however few there are.
    width = max(
        len(row.slots) - row.slots.count(row.slots[-1]) + 1 if row.slots[-1] is not _EMPTY else 0 for row in rows
    )
    for row in rows:
        if len(row.slots) > width:
            row.slots = row.slots[: max(width, 1)]


def cell_text(cell: Cell) -> str:
    if len(cell.parts) == 1 and isinstance(text := cell.parts[0], str):
        return " ".join(readable(text).split())
    worded = (part for part in cell.parts if not isinstance(part, Control) or part.role == "link")
    has_words = any(_part_text(part, False).strip() for part in worded)
    return " ".join(readable("".join(_part_text(part, not has_words) for part in cell.parts)).split())


def _part_text(part: Part, alone: bool) -> str:
    """The text of one part of a cell. `alone` means that the cell has no other text, so that icons count."""
    if isinstance(part, str):
        return part
    if not isinstance(part, Control):
        return part.text if part.kind == "code" or alone else ""
    if shows_on_hover(part):
        return ""
    if part.role in ("checkbox", "radio", "switch"):
        return " [x] " if "checked" in part.states else " [ ] "
    if part.role == "link":
        return part.caption if part.caption is not None and not alone else part.name
    if part.role in ("button", "clickable", "draggable", "tab", "menuitem", "option", "treeitem"):
        return f" {part.name if part.caption is None or (alone and not part.caption) else part.caption} "
    return f" {part.value} "


def rows_by_table(lines: Iterable[Line]) -> dict[Box, list[Line]]:
    tables: dict[Box, list[Line]] = {}
    for box, rows in groupby((line for line in lines if line.row), attrgetter("box")):
        if table := box.inside("table"):
            tables.setdefault(table, []).extend(rows)
    return tables


def grids(lines: list[Line]) -> list[Grid]:
    found: list[Grid] = []
    for table, rows in rows_by_table(lines).items():
        grid = _grid(table, rows)
        before = found[-1] if found else None
        # A header that stays in place while its rows scroll is often a table of its own.
        if before and not before.rows and not grid.header_lines and len(before.headers) == len(grid.headers):
            grid.headers, grid.header_lines = before.headers, before.header_lines
            found.pop()
        found.append(grid)
    return found


def split_header(lines: list[Line]) -> tuple[list[Line], list[Line], list[Line]]:
    """Split a table's lines into title rows, header rows and body rows."""
    width = max(len(line.row.slots) for line in lines if line.row)
    titles: list[Line] = []
    headers: list[Line] = []
    for position, line in enumerate(lines):
        row = line.row
        assert row
        is_banner = width > 1 and len(set(row.slots)) == 1 and len(row.slots) > 1
        following = next(
            (other.row for other in lines[position + 1 : position + 4] if other.row and len(set(other.row.slots)) > 1),
            None,
        )
        if is_banner and not headers and (_is_header(row) or (following and _is_header(following))):
            titles.append(line)
        elif _is_header(row) and (not is_banner or row.section == "thead"):
            headers.append(line)
        else:
            break
    # Older pages mark their headers only by setting them in bold.
    first, second = (
        all(cell.bold for cell in line.row.cells) if line.row else False for line in [*lines, lines[0]][:2]
    )
    if first and not second and not titles and not headers and not _reads_as_data(lines):
        headers = lines[:1]
    return titles, headers, lines[len(titles) + len(headers) :]


def _reads_as_data(lines: list[Line]) -> bool:
    """Whether the first row has amounts wherever the second has, as a total does. Years and 1, 2, 3 are names."""
    first, second = ([cell_text(cell) for cell in line.row.slots] if line.row else [] for line in lines[:2])
    over_amounts = [above for above, below in zip(first, second, strict=False) if _AMOUNT.fullmatch(below)]
    is_numbering = over_amounts[:2] == ["1", "2"]
    return bool(over_amounts) and all(map(_AMOUNT.fullmatch, over_amounts)) and not is_numbering


def _is_header(row: Row) -> bool:
    if row.section == "thead":
        return True
    filled = [cell for cell in row.cells if cell.parts]
    return (
        bool(filled)
        and all(cell.header for cell in filled)
        and (len(filled) > 1 or all(c.header for c in row.cells) or not row.cells[0].parts)
    )


def _grid(table: Box, lines: list[Line]) -> Grid:
    titles, header_lines, body = split_header(lines)
    width = max(len(line.row.slots) for line in lines if line.row)

    def slots(line: Line) -> list[Cell]:
        assert line.row
        return line.row.slots + [_EMPTY] * (width - len(line.row.slots))

    # A row of filter boxes under the headers adds nothing to their names.
    stacked = [[header_text(cell) for cell in slots(line)] for line in header_lines]
    names = [" ".join(text for text, _ in groupby(filter(None, column))) for column in zip(*stacked, strict=True)]
    names = names or [""] * width
    has_header_cells = any(cell.header for line in header_lines for cell in slots(line))

    def repeats_header(line: Line) -> bool:
        assert line.row
        may_be_header = not has_header_cells or line.row.section == "tfoot" or _is_header(line.row)
        return bool(stacked) and may_be_header and [header_text(cell) for cell in slots(line)] in stacked

    body = [line for line in body if not repeats_header(line)]
    labels = _section_labels(body, width)
    # Where each section repeats the headers, the first one's label stands above them.
    section = slots(titles.pop())[0] if labels and titles and body[0] not in labels else _EMPTY
    cells_of: dict[Line, list[Cell]] = {}
    for line in body:
        if line in labels:
            section = slots(line)[0]
        elif any(cell.parts for cell in slots(line)):
            is_footer = line.row and line.row.section == "tfoot"
            cells_of[line] = [*slots(line), _EMPTY if is_footer else section] if labels else slots(line)
    if labels:
        names.append("Section")
    # A column of boxes under a box that selects them all holds no data, until one is ticked.
    if width > 1 and not names[0] and header_lines and cell_text(slots(header_lines[0])[0]) in ("[ ]", "[x]"):
        if any("[x]" in cell_text(cells[0]) for cells in cells_of.values()):
            names[0] = "Selected"
        else:
            names, cells_of = names[1:], {line: cells[1:] for line, cells in cells_of.items()}
    rows = {line: row for line, cells in cells_of.items() if any(row := list(map(cell_text, cells)))}
    assert table.region
    title_texts = dict.fromkeys([table.region.name, *(cell_text(slots(line)[0]) for line in titles)])
    title = ": ".join(filter(None, title_texts))
    cells = [cells_of[line] for line in rows]
    return Grid(table, title, unique_headers(names), list(rows.values()), header_lines, cells, list(rows), lines)


def _section_labels(body: list[Line], width: int) -> set[Line]:
    """The rows that name the rows under them. One that spans the table may also be the details of the row above."""

    def is_one_cell(line: Line) -> bool:
        assert line.row
        filled = {cell for cell in line.row.slots if cell.parts}
        is_alone = len(set(line.row.slots)) == 1 and (len(line.row.slots) > 1 or line.row.slots[0].header)
        return width > 1 and len(filled) == 1 and is_alone and line.row.section != "tfoot"

    spanning = [line for line, following in pairwise(body) if is_one_cell(line) and not is_one_cell(following)]
    starts_with_one = bool(spanning) and spanning[0] is body[0] and body[0].row and body[0].row.slots[0].row_span == 1
    return {line for line in spanning if starts_with_one or (line.row and line.row.slots[0].header)}


def header_text(cell: Cell) -> str:
    """A header cell's text, without sort and menu icons or a "select all" box."""
    captioned = tuple(part for part in cell.parts if not isinstance(part, Control) or _has_caption(part))
    return cell_text(Cell(captioned))


def _has_caption(control: Control) -> bool:
    return control.role in ("link", "button", "clickable", "draggable") and (
        control.caption is None or any(map(str.isalnum, control.caption))
    )


def unique_headers(names: list[str]) -> list[str]:
    wanted = [name or f"Column {position}" for position, name in enumerate(names, 1)]
    taken, uses = set(wanted), Counter[str]()
    unique = []
    for name in wanted:
        uses[name] += 1
        numbered, number = name, uses[name]
        while uses[name] > 1 and numbered in taken:
            numbered, number = f"{name} {number}", number + 1
        taken.add(numbered)
        unique.append(numbered)
    return unique


def main_grid(found: list[Grid]) -> Grid:
    """The table that the page is most likely about."""

    def weight(grid: Grid) -> float:
        filled = sum(len(set(filter(None, row))) for row in grid.rows[:500])
        aside = grid.box.inside("navigation", "aside", "header", "footer")
        place = 20 if grid.box.inside("dialog") else 0.05 if aside else 1
        return (filled + len(grid.headers)) * (3 if grid.header_lines else 1) * place

    return max(found, key=weight)
