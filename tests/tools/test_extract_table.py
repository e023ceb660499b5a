"""`extract_table` gives a table as it is shown."""

import csv
import io
import json
import re

import pytest

from tests.support.tokens import count_tokens

pytestmark = pytest.mark.usefixtures("same_tab")

AB = "<tr><th>A<th>B"
PLAIN = [["A", "B"], ["1", "2"]]
ICON = "<svg width=16 height=16 %s><circle cx=8 cy=8 r=8 />%s</svg>"

# The page, then its headers and rows.
TABLES = {
    "spans": (
        "<table><tr><th>A<th>B<th>C<tr><td rowspan=2 colspan=2>x<td>1<tr><td>2<tr><td>3<td colspan=2>y</table>",
        [["A", "B", "C"], ["x", "x", "1"], ["x", "x", "2"], ["3", "y", "y"]],
    ),
    "rowspan_zero": (
        f"<table>{AB}<tbody><tr><td rowspan=0>x<td>1<tr><td>2<tbody><tr><td>y<td>3</table>",
        "A B|x 1|x 2|y 3",
    ),
    "span_past_the_end": (f"<table>{AB}<tr><td rowspan=99>x<td>1<tr><td>2</table>", "A B|x 1|x 2"),
    "colspan_100": (f"<table>{AB}<tr><td>1<td>2<tr><td colspan=100>x</table>", "A B|1 2|x x"),
    "row_covered_by_spans": (f"<table>{AB}<tr><td rowspan=2>x<td rowspan=2>y<tr><tr><td>1<td>2</table>", "A B|x y|1 2"),
    "stacked": (
        "<table><thead><tr><th rowspan=2>Town<th colspan=2>2030<tr><th>Q1<th>Q2<tbody><tr><th>Oslo<td>1<td>2</table>",
        [["Town", "2030 Q1", "2030 Q2"], ["Oslo", "1", "2"]],
    ),
    "repeated_header": (f"<table>{AB}<tr><td>1<td>2{AB}<tr><td>3<td>4<tfoot>{AB}</table>", "A B|1 2|3 4"),
    "title_row": (f"<table><tr><th colspan=2>Sales{AB}<tr><td>1<td>2</table>", PLAIN),
    "footer_written_first": (
        f"<table><thead>{AB}<tfoot><tr><th>Sum<td>2<tbody><tr><td>1<td>2</table>",
        "A B|1 2|Sum 2",
    ),
    "header_of_bold_cells": (
        "<table border><tr><td><b>A</b><td><b>B</b><tr><td>1<td>2<tr><td>3<td>4</table>",
        "A B|1 2|3 4",
    ),
    "filter_row": (
        f"<table><thead>{AB}<tr><td><input><td><select><option>All</select><tbody><tr><td>1<td>2</table>",
        PLAIN,
    ),
    "sort_buttons": (
        "<table><tr><th><button aria-label='A: sort'>A</button><th>B<button aria-label=Menu>⋮</button><tr><td>1<td>2",
        PLAIN,
    ),
    "hidden_column_and_row": (
        "<table><tr><th>A<th hidden>H<th>B<tr hidden><td>7<td>8<td>9<tr><td>1<td hidden>h<td>2</table>",
        PLAIN,
    ),
    "hidden_sort_key": (f"<table>{AB}<tr><td><span hidden>0001</span>1<td>2</table>", PLAIN),
    "short_row": (f"<table>{AB}<tr><td>1<td>2<tr><td>3</table>", [*PLAIN, ["3", ""]]),
    "no_rows": (f"<table><thead>{AB}</table>", [["A", "B"]]),
    "one_column": ("<table><tr><th>A<tr><td>1<tr><td>2</table>", "A|1|2"),
    "lines_in_a_cell": (f"<table>{AB}<tr><td>a<br>b<td><p>c</p><p>d</p></table>", [["A", "B"], ["a b", "c d"]]),
    "icons": (
        f"<table>{AB}<tr><td><img alt=Yes src=/none width=10 height=10><td>{ICON % ('aria-label=No', '')}"
        f"<tr><td>{ICON % ('', '<title>Late</title>')}<td><i title=Paid style='padding:8px'></i></table>",
        "A B|Yes No|Late Paid",
    ),
    "icon_with_text_for_screen_readers": (
        f"<table>{AB}<tr><td>1<td>{ICON % ('aria-hidden=true', '')}"
        "<span style='position:absolute;clip:rect(0,0,0,0)'>Included</span></table>",
        "A B|1 Included",
    ),
    "fields": (f"<table>{AB}<tr><td><input value=1><td><select><option>0<option selected>2</select></table>", PLAIN),
    "in_a_layout_table": (f"<table><tr><td>Menu<td><table>{AB}<tr><td>1<td>2</table><tr><td>Foot<td>er</table>", PLAIN),
    "holds_a_nested_table": (
        f"<table>{AB}<tr><td>1<td><table><tr><th>x<th>y<tr><td>7<td>8</table><tr><td>3<td>4</table>",
        [["A", "B"], ["1", "x y 7 8"], ["3", "4"]],
    ),
    "calendar_in_the_sidebar": (
        f"<aside><table><tr>{'<th>Mo' * 7}<tr>{''.join(f'<td>{n}' for n in range(7))}</table></aside>"
        f"<main><table>{AB}<tr><td>1<td>2</table></main>",
        PLAIN,
    ),
    "header_in_its_own_table": (
        f"<table><thead>{AB}</table><div style='overflow:auto'><table><tr><td>1<td>2<tr><td>3<td>4</table></div>",
        "A B|1 2|3 4",
    ),
    "drawn_as_a_css_grid": (
        f"<style>tbody,tr{{display:contents}}</style><table style='display:grid;grid:auto/1fr 1fr'>{AB}<tr><td>1<td>2",
        PLAIN,
    ),
    "aria_grid_out_of_order": (
        "<div role=grid><div role=row aria-rowindex=1><b role=columnheader>A</b><b role=columnheader>B</b></div>"
        "<div role=row aria-rowindex=3><i role=gridcell aria-colspan=2>x</i></div>"
        "<div role=row aria-rowindex=2><i role=rowheader>1</i><div><i role=gridcell>2</i></div></div></div>",
        "A B|1 2|x x",
    ),
    "aria_grid_around_two_tables": (
        f"<div role=grid><table role=presentation><thead>{AB}</table>"
        "<table role=presentation><tr role=row><td role=gridcell>1<td role=gridcell>2</table></div>",
        PLAIN,
    ),
    "ticked_boxes": (
        "<table><tr><th><input type=checkbox><th>Right<tr><td><input type=checkbox checked><td>Read"
        "<tr><td><input type=checkbox><td>Delete</table>",
        [["Selected", "Right"], ["[x]", "Read"], ["[ ]", "Delete"]],
    ),
    "sections": (
        f"<table>{AB}<tr><th colspan=2>Paid<tr><td>1<td>2<tr><th colspan=2>Due<tr><td>3<td>4</table>",
        "A B Section|1 2 Paid|3 4 Due",
    ),
    "sections_with_their_own_headers": (
        f"<table><tr><th colspan=2>Paid{AB}<tr><td>1<td>2<tr><th colspan=2>Due{AB}<tr><td>3<td>4</table>",
        "A B Section|1 2 Paid|3 4 Due",
    ),
    "details_under_a_row": (
        f"<table>{AB}<tr><td>1<td>2<tr><td colspan=2>x<tr><td>3<td>4</table>",
        "A B|1 2|x x|3 4",
    ),
    "data_that_equals_the_headers": (f"<table>{AB}<tr><td>A<td>B<tr><td>1<td>2</table>", "A B|A B|1 2"),
    "bold_total_first": (
        "<table border><tr><td><b>Total</b><td><b>30</b><tr><td>a<td>10<tr><td>b<td>20</table>",
        [["Column 1", "Column 2"], ["Total", "30"], ["a", "10"], ["b", "20"]],
    ),
    "rows_in_shadow_roots": (
        "<div role=table><div role=row><template shadowrootmode=open><b role=columnheader>A</b>"
        "<b role=columnheader>B</b></template></div><div role=row><i role=cell>1</i><i role=cell>2</i></div></div>",
        PLAIN,
    ),
}


def extract(agent, **arguments):
    return json.loads(agent.extract_table(format="json", **arguments))


@pytest.mark.parametrize("case", TABLES)
def test_the_table_is_read_as_shown(agent, show, case):
    html, expected = TABLES[case]
    show(html)
    table = extract(agent)
    expected = [row.split() for row in expected.split("|")] if isinstance(expected, str) else expected
    assert [table["headers"], *(list(row.values()) for row in table["rows"])] == expected


def test_json_has_exactly_the_promised_shape(agent, show):
    show(f"<table>{AB}<tr><td>007<td>1,5</table><table><tr><th>C<tr><td>3</table>")
    rows = [{"A": "007", "B": "1,5"}]
    assert extract(agent) == {
        "headers": ["A", "B"],
        "rows": rows,
        "row_count": 1,
        "next_offset": None,
        "complete": True,
    }
    assert extract(agent, offset=5)["rows"] == []


def test_empty_and_duplicate_headers_are_made_unique(agent, show):
    show("<table><tr><th><th>N<th>N<th>N 2<th><tr><td>a<td>b<td>c<td>d<td>e</table>")
    table = extract(agent)
    assert all(table["headers"])
    assert list(table["rows"][0].values()) == list("abcde")


def test_the_headers_argument(agent, show):
    show(f"<table>{AB}<tr><td>1<td>2</table>")
    assert extract(agent, headers=["B"])["rows"] == [{"B": "2"}]
    assert extract(agent, headers=["x", "y"])["rows"] == [{"x": "1", "y": "2"}]
    assert '"A", "B"' in agent.error("extract_table", headers=["z"])


def test_a_misspelt_column_does_not_relabel_the_data(agent, show):
    show("<table><tr><th>Name<th>Price<tr><td>Mug<td>4</table>")
    assert '"Name", "Price"' in agent.error("extract_table", headers=["Price", "Nmae"])


def test_other_tables_are_listed_and_can_be_named(agent, show):
    show(f"""<h2>Fees</h2><table id=fees><tr><th>Fee<th>Sum<tr><td>Post<td>3</table>
    <table><caption>Staff</caption><tr><th>Who<th>Room<tr><td>Ada<td>9</table>
    <table>{AB}{"<tr><td>1<td>2" * 5}</table>""")
    ref = re.search(r'(e\d+) table "Staff"', agent.extract_table())[1]
    selectors = {ref: "Who", "Staff": "Who", "#fees": "Fee", "Post": "Fee", "css=#fees tbody": "Fee"}
    replies = {name: agent.raw("extract_table", selector=name, format="csv").content[0].text for name in selectors}
    assert {name: reply for name, reply in replies.items() if not reply.startswith(selectors[name])} == {}


def test_a_wrapper_of_a_table_can_be_named(agent, show):
    show(f"<section id=report><h2>Report</h2><div><table>{AB}<tr><td>1<td>2</table></div></section>")
    assert extract(agent, selector="#report")["rows"] == [{"A": "1", "B": "2"}]


def test_a_layout_table_is_not_data(agent, show):
    show("<table role=presentation><tr><td>Logo<td>Menu<tr><td>Left<td>Right</table>")
    assert agent.error("extract_table").startswith("not_found")


@pytest.mark.needs("node-modules")
def test_offsets_give_every_row_once(agent, show):
    show(f"<table>{AB}" + "".join(f"<tr><td>{n}<td>some words about it" for n in range(1200)))
    seen, offset = [], 0
    while offset is not None:
        table = extract(agent, offset=offset)
        assert table["row_count"] == 1200
        seen += [row["A"] for row in table["rows"]]
        offset = table["next_offset"]
    assert seen == list(map(str, range(1200)))
    assert count_tokens(agent.extract_table()) < 6000


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(agent, show):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "-A1", "\u200b=1"]
    plain = ["-5", "-1,234.50", "-3%", "-$4", "-1e3", 'a, "b"']
    show("<table><tr><th>=A<th>B" + "".join(f"<tr><td>{a}<td>{b}" for a, b in zip(formulas, plain, strict=True)))
    header, *rows = filter(None, csv.reader(io.StringIO(agent.extract_table(format="csv"))))
    assert header == ["'=A", "B"]
    assert rows == [["'" + a.lstrip("\u200b"), b] for a, b in zip(formulas, plain, strict=True)]
