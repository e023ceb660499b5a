"""What a view of a recorded page shows, whole and within a budget."""

import re

import pytest

from tabyard.browser.view import view_builder
from tabyard.browser.view.ref_numbers import Refs
from tabyard.core.token_estimate import estimate
from tests.recorded_pages import recorded_page
from tests.support.agent import ref_of

pytestmark = pytest.mark.unit


def whole_view(name, refs=None, urls=False):
    view = view_builder.overview(recorded_page(name), refs or Refs(), 10_000, urls)
    assert view.rest == []
    return view.body


def found_in(name, wanted):
    page = recorded_page(name)
    matches, lines = view_builder.search(page, wanted)
    return matches, view_builder.continuation(page, lines, Refs(), 10_000).body


@pytest.mark.parametrize(
    "control",
    [
        'textbox "Full name" .*Ada Lovelace',
        'textbox "Password" .*filled',
        'select "Country" .*Germany',
        'radio "Standard" checked',
        'checkbox "Newsletter" checked',
        'button "Apply voucher" disabled',
    ],
)
def test_a_control_shows_its_ref_role_name_and_state(control):
    assert re.search(rf"e\d+ {control}", whole_view("checkout"))


def test_what_a_person_cannot_see_is_left_out():
    view = whole_view("orders")
    assert "Leaf Lane 1" in view
    assert "Margin" not in view
    assert "brought back" not in view
    assert "dummy-pass-1" not in whole_view("checkout")


def test_each_row_has_buttons_with_refs_of_their_own():
    assert len(set(re.findall(r'(e\d+) button "Delete"', whole_view("orders")))) == 5


def test_addresses_are_shown_on_request():
    assert "/orders/1003" not in whole_view("orders")
    assert "/orders/1003" in whole_view("orders", urls=True)


def test_a_ref_follows_its_element_when_rows_move():
    refs = Refs()
    before, after = whole_view("orders", refs), whole_view("orders_reversed", refs)
    assert after.index("ORD-1005") < after.index("ORD-1001")
    assert ref_of(after, "ORD-1001") == ref_of(before, "ORD-1001")


def test_a_new_element_gets_a_ref_that_was_never_given():
    refs = Refs()
    given = re.findall(r"\be\d+\b", whole_view("orders", refs))
    assert ref_of(whole_view("orders_asking", refs), "Remove") not in given


@pytest.mark.parametrize("budget", [150, 300, 600])
def test_parts_keep_to_the_budget_and_give_each_paragraph_once_in_order(budget):
    page, refs = recorded_page("diary"), Refs()
    parts = [view_builder.overview(page, refs, budget)]
    while parts[-1].rest:
        parts.append(view_builder.continuation(page, parts[-1].rest, refs, budget))
    assert len(parts) > 1
    assert max(estimate(part.body) for part in parts) <= budget * 1.1
    assert re.findall(r"basket-(\d+)", "\n".join(part.body for part in parts)) == [str(day) for day in range(1, 31)]


def test_a_tight_view_keeps_the_alert_and_the_form_at_the_end_of_the_page():
    view = view_builder.overview(recorded_page("diary"), Refs(), 300).body
    assert "basket-1 " in view
    assert "basket-30" not in view
    assert "Your session ends in five minutes." in view
    assert 'button "Post"' in view


def test_a_tight_view_keeps_an_open_dialog_before_the_table():
    view = view_builder.overview(recorded_page("orders_asking"), Refs(), 120).body
    assert 'button "Keep"' in view
    assert 'button "Remove"' in view
    assert "ORD-1005" not in view


def test_a_search_gives_the_matching_rows_under_their_header():
    matches, view = found_in("orders", "REFUNDED")
    assert matches == 2
    assert re.findall(r"Customer|ORD-\d+", view) == ["Customer", "ORD-1002", "ORD-1004"]


def test_a_search_gives_a_paragraph_under_its_heading():
    matches, view = found_in("diary", "basket-17")
    assert matches == 1
    assert re.findall(r"Day \d+|basket-\d+", view) == ["Day 17", "basket-17"]


def test_a_search_finds_an_option_but_no_hidden_text():
    assert 'select "Country"' in found_in("checkout", "Portugal")[1]
    assert found_in("orders", "Margin") == (0, "")
