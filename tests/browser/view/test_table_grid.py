"""The tables of recorded pages as headers and rows, and as the text and CSV of `extract_table`."""

import csv

import pytest

from tabyard.browser.view.table_grid import grids, main_grid
from tabyard.browser.view.table_output import rows_for_reply, to_text, with_headers
from tabyard.core.csv_writer import to_csv
from tabyard.errors import InvalidArgument
from tests.recorded_pages import recorded_page

pytestmark = pytest.mark.unit


def table(page, title):
    [grid] = [grid for grid in grids(recorded_page(page).lines) if grid.title == title]
    return grid


def chosen(grid, wanted):
    return with_headers(grid.headers, grid.rows, wanted)


def test_a_plain_table_is_read_as_it_is_shown():
    grid = table("orders", "Open orders")
    assert grid.headers == ["Order", "Customer", "Status", "Total", "Placed", "Actions"]
    assert grid.rows[1][:5] == ["ORD-1002", "Alan Turing", "Refunded", "$42.50", "2024-02-25"]
    assert len(grid.rows) == 5


def test_a_spanning_cell_fills_each_place_that_it_covers():
    assert table("report", "Sales by region").rows == [
        ["North", "Oslo", "10", "12"],
        ["North", "Bergen", "7", ""],
        ["South", "Porto", "Closed", "Closed"],
        ["West", "Cork", "3", "4"],
    ]


def test_two_header_rows_give_each_column_one_name():
    assert table("report", "Sales by region").headers == ["Region", "City", "Crates Spring", "Crates Autumn"]


def test_the_main_table_is_the_larger_one():
    assert main_grid(grids(recorded_page("report").lines)).title == "Sales by region"


def test_cards_are_no_table():
    assert grids(recorded_page("catalogue").lines) == []


def test_known_names_choose_columns_in_any_order_and_case():
    headers, rows = chosen(table("orders", "Open orders"), ["total", "ORDER"])
    assert (headers, rows[0]) == (["total", "ORDER"], ["$1,299.00", "ORD-1001"])


def test_other_names_rename_all_columns():
    headers, rows = chosen(table("report", "Notes"), ["who", "what"])
    assert (headers, rows[0]) == (["who", "what"], ["Ada", "=SUM(A1:A2)"])


@pytest.mark.parametrize("wanted", [["Auhtor"], ["Note", "Auhtor"]])
def test_a_misspelt_column_is_refused_with_the_real_ones(wanted):
    with pytest.raises(InvalidArgument, match='columns are "Author", "Note"'):
        chosen(table("report", "Notes"), wanted)


def test_an_offset_skips_rows():
    grid = table("orders", "Open orders")
    assert [row[0] for row in rows_for_reply(grid.headers, grid.rows, 3, "text")] == ["ORD-1004", "ORD-1005"]


def test_csv_keeps_commas_and_quotes_and_disarms_a_formula():
    written = to_csv(table("report", "Notes").rows)
    assert list(csv.reader(written.splitlines())) == [["Ada", "'=SUM(A1:A2)"], ["Alan", 'green | black, "loose"']]


def test_a_bar_in_a_cell_cannot_pass_for_a_column():
    assert to_text(table("report", "Notes").rows[1:]) == '| Alan | green \\| black, "loose"'
