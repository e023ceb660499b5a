"""What differs between two recorded states of a page."""

import re

import pytest

from tabyard.browser.view import view_builder
from tabyard.browser.view.diff import compare, describe_removed, redrawn_rows
from tabyard.browser.view.ref_numbers import Refs
from tests.recorded_pages import recorded_page

pytestmark = pytest.mark.unit


def texts(lines):
    return [" ".join(line.text().split()) for line in lines]


def orders_in(lines):
    return re.findall(r"ORD-\d+", " ".join(texts(lines)))


def test_a_page_that_is_read_twice_has_no_changes():
    assert not compare(recorded_page("orders"), recorded_page("orders"))


def test_a_changed_cell_gives_its_row_alone_and_nothing_is_gone():
    before, after = recorded_page("orders"), recorded_page("orders_one_paid")
    diff = compare(before, after)
    assert texts(diff.added) == ["ORD-1003 Emmy Noether Paid $8.00 2024-03-03 Edit Delete"]
    assert diff.removed == []
    assert redrawn_rows(diff, before, after) == set()


def test_a_ticked_box_is_a_change_though_no_text_differs():
    after = recorded_page("checkout_gift_wrapped")
    diff = compare(recorded_page("checkout"), after)
    assert (texts(diff.added), diff.removed) == (["Gift wrap"], [])
    assert 'checkbox "Gift wrap" checked' in view_builder.changed_lines(after, set(diff.added), Refs(), 500).body


def test_an_opened_dialog_is_all_that_is_new():
    diff = compare(recorded_page("orders"), recorded_page("orders_asking"))
    assert (texts(diff.added), diff.removed) == (["It cannot be brought back.", "Keep Remove"], [])


def test_a_closed_dialog_is_named_in_place_of_its_lines():
    after = recorded_page("orders")
    diff = compare(recorded_page("orders_asking"), after)
    assert diff.added == []
    assert describe_removed(diff.removed, after) == 'gone: dialog "Remove this order?"'


def test_a_deleted_row_is_gone_and_its_notice_is_new():
    after = recorded_page("orders_one_removed")
    diff = compare(recorded_page("orders"), after)
    assert texts(diff.added) == ["The order was removed."]
    assert orders_in(diff.removed) == ["ORD-1002"]
    assert describe_removed(diff.removed, after).startswith('gone: "ORD-1002 Alan Turing')


def test_a_sorted_table_is_shown_again_and_no_row_is_gone():
    before, after = recorded_page("orders"), recorded_page("orders_reversed")
    diff = compare(before, after)
    assert diff.removed == []
    assert sorted(orders_in(redrawn_rows(diff, before, after))) == [f"ORD-{number}" for number in range(1001, 1006)]
