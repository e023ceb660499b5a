"""What the pure view code promises for any page."""

import json
import re
from collections import Counter

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tabyard.browser.view import table_grid, view_builder
from tabyard.browser.view.page_model import Box, Cell, Control, ElementKey, Line, PageSnapshot, Row, link_regions
from tabyard.browser.view.ref_numbers import Refs
from tabyard.core.untrusted_text import escape_page_text, quote
from tests.support.tokens import count_tokens

ROLES = ["", "main", "navigation", "dialog", "alert", "footer"]
# A number is a run of that many words.
PARTS = st.lists(st.integers(1, 120) | st.sampled_from(["link", "button"]), min_size=1, max_size=6)
LINES = st.lists(st.tuples(st.sampled_from(ROLES), st.sampled_from(["", "h2", "-"]), PARTS), min_size=1, max_size=25)
FRAGMENTS = ["e", "7", " ", "button", '"', "](", ")", "<", "/", "untrusted", ">", "cursor", "=", "\u200b", "\n", "\\"]
FORGED = st.lists(st.sampled_from([*FRAGMENTS, "e7 button", "</untrusted>", "](e7)", "\ud800"]), max_size=12).map(
    "".join
)


def page_of(specs):
    root, serials = Box(None), iter(range(1, 10**6))
    boxes = {
        role: Box(root, "div", region=Control(ElementKey(0, -i), role, "") if role else None)
        for i, role in enumerate(ROLES)
    }
    link_regions([root, *boxes.values()])

    def part(spec):
        if isinstance(spec, int):
            return " " + " ".join(f"w{next(serials)}w" for _ in range(spec)) + " "
        return Control(ElementKey(0, serial := next(serials)), spec, f"w{serial}w")

    lines = [Line(boxes[role], kind, tuple(map(part, parts))) for role, kind, parts in specs]
    return PageSnapshot("http://shop.test/", "Shop", 200, lines, [root, *boxes.values()])


# Shrinking a whole page takes minutes.
@pytest.mark.needs("node-modules")
@settings(phases=[Phase.generate])
@given(LINES, st.integers(60, 900))
def test_parts_keep_to_the_budget_and_lose_nothing(specs, budget):
    page, refs = page_of(specs), Refs()
    parts = [view_builder.overview(page, refs, budget)]
    while parts[-1].rest:
        parts.append(view_builder.continuation(page, parts[-1].rest, refs, budget))
    whole = "\n".join(part.body for part in parts)
    assert max(count_tokens(part.body) for part in parts) <= budget * 1.1 + 10
    assert Counter(re.findall(r"w\d+w", whole)) == Counter(re.findall(r"w\d+w", " ".join(map(Line.text, page.lines))))
    for control in (control for line in page.lines for control in line.controls()):
        ref = refs.ref_for(control)
        assert (f"[{control.name}]({ref})" if control.role == "link" else f'{ref} button "{control.name}"') in whole


@pytest.mark.unit
@given(st.integers(1, 5), st.integers(1, 5), st.data())
def test_any_tiling_of_spans_gives_its_grid(width, height, data):
    expected, rows = [[None] * width for _ in range(height)], []
    for y in range(height):
        cells = [Cell((f"row {y}",))]
        for x in range(width):
            if expected[y][x] is None:
                free = next((i for i, slot in enumerate(expected[y][x:]) if slot), width - x)
                across, down = data.draw(st.integers(1, free)), data.draw(st.integers(1, height - y))
                cells.append(Cell((f"{x},{y}",), col_span=across, row_span=down))
                for covered in expected[y : y + down]:
                    covered[x : x + across] = [f"{x},{y}"] * across
        rows.append(Row(cells, "tbody", 1, None))
    header = Row([Cell((f"H{x}",), header=True) for x in range(width + 1)], "thead", 0, None)
    box = Box(None, "table", region=Control(ElementKey(0, 1), "table", ""))
    link_regions([box])
    [grid] = table_grid.grids(table_grid.lay_out_tables([Line(box, "row", (), row) for row in (header, *rows)]))
    assert [row[1:] for row in grid.rows] == expected


@pytest.mark.unit
@given(st.lists(st.sampled_from(["", "A", "A 2", "A 3", "Column 1", "Column 2"]), max_size=8))
def test_headers_come_out_unique(names):
    unique = table_grid.unique_headers(names)
    assert all(unique) and len(set(unique)) == len(names)


@pytest.mark.unit
@given(FORGED)
def test_defused_text_cannot_pass_for_notation(text):
    for written in (escape_page_text(text), json.loads(quote(text))):
        assert not re.search(r'\be\d+ button "|\]\(e\d+\)|</?untrusted>|cursor=', written.encode().decode())
