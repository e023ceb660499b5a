"""A locator that was made on one recorded state of a page finds the same thing in another, or nothing."""

import pytest

from tabyard.browser.view.element_context import Elements
from tabyard.browser.view.stable_locators import Locator, describe, find, single_match
from tests.recorded_pages import recorded_page

pytestmark = pytest.mark.unit


def locator_of(page, name, index=0):
    """The locator of one of the controls that have this name."""
    elements = Elements(recorded_page(page))
    return describe(elements, [each for each in elements.controls if each.control.name == name][index])


def line_found(page, locator, **variables):
    """The text of the line that holds the located element; None if there is no one such element."""
    model = recorded_page(page)
    element = single_match(find(Elements(model), locator, variables), locator)
    return model.lines[element.position].text() if element else None


@pytest.mark.parametrize("page", ["orders", "orders_asking", "checkout", "catalogue", "guide"])
def test_each_control_is_found_by_its_own_locator(page):
    elements = Elements(recorded_page(page))
    locators = [describe(elements, element) for element in elements.controls]
    assert len(locators) > 2
    assert [single_match(find(elements, locator, {}), locator) for locator in locators] == list(elements.controls)


def test_a_unique_name_needs_nothing_more():
    assert locator_of("checkout", "Place order") == Locator(role="button", name="Place order")


@pytest.mark.parametrize("later", ["orders_reversed", "orders_one_removed", "orders_one_paid"])
def test_a_rows_button_is_found_after_the_table_has_changed(later):
    assert "ORD-1004" in line_found(later, locator_of("orders", "Delete", 3))


def test_the_button_of_a_deleted_row_is_not_taken_for_its_neighbours():
    assert line_found("orders_one_removed", locator_of("orders", "Delete", 1)) is None


def test_a_variable_picks_the_row():
    locator = Locator(role="button", name="Edit", row={"Customer": "{{customer}}"})
    assert "ORD-1003" in line_found("orders", locator, customer="Emmy Noether")
    assert line_found("orders", locator, customer="Emmy") is None


def test_a_text_that_two_rows_share_picks_neither():
    assert line_found("orders", Locator(role="button", name="Edit", row={"Customer": "Ada Lovelace"})) is None


def test_twin_fields_are_told_apart_by_their_group():
    locator = locator_of("checkout", "City", 1)
    assert "Shipping address" in locator.label({})
    assert locator.nth == 0


def test_a_cards_button_is_named_by_its_product():
    assert "Red mug" in locator_of("catalogue", "Add to cart", 1).label({})


def test_a_dialogs_button_is_found_only_while_it_is_open():
    locator = locator_of("orders_asking", "Remove")
    assert locator.dialog == "Remove this order?"
    assert line_found("orders", locator) is None
