"""What the rules make of an instruction on a recorded page, with no model."""

import pytest

from tabyard.browser.view.element_context import Elements
from tabyard.browser.view.ref_numbers import Refs
from tabyard.features.intent.parse.clauses import split
from tabyard.features.intent.resolve.instruction_resolver import AmbiguousTarget, RuleResolver
from tests.recorded_pages import recorded_page

pytestmark = pytest.mark.unit


def resolver_on(page, **variables):
    return RuleResolver(Elements(recorded_page(page)), Refs(), variables, {})


def resolve(page, instruction, **variables):
    [clause] = split(instruction)
    return resolver_on(page, **variables).resolve(clause)


def summary(actions):
    return [(action.verb, action.control.name if action.control else "", action.value) for action in actions]


def keys_named(page, name):
    """The keys of the controls with this name, from the top of the page down."""
    return [control.key for line in recorded_page(page).lines for control in line.controls() if control.name == name]


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("click Place order", ("click", "Place order", "")),
        ('please press the "Place order" button', ("click", "Place order", "")),
        ("submit the form", ("click", "Place order", "")),
        ("type ada@example.test into Email", ("type", "Email", "ada@example.test")),
        ("fill in the full name with Alan Turing", ("type", "Full name", "Alan Turing")),
        ('type "click Place order" into Full name', ("type", "Full name", "click Place order")),
        ("choose portugal in Country", ("choose", "Country", "Portugal")),
        ("set Country to United Kingdom", ("choose", "Country", "United Kingdom")),
        ("select Portugal", ("choose", "Country", "Portugal")),
        ("select Express", ("tick", "Express", "")),
        ("tick Gift wrap", ("tick", "Gift wrap", "")),
        ("uncheck the newsletter", ("untick", "Newsletter", "")),
        ("turn off Newsletter", ("untick", "Newsletter", "")),
    ],
)
def test_an_instruction_on_a_form(instruction, expected):
    assert summary(resolve("checkout", instruction)) == [expected]


@pytest.mark.parametrize(
    ("page", "instruction", "name", "index"),
    [
        ("orders", "click Delete for Alan Turing", "Delete", 1),
        ("orders", "edit ORD-1004", "Edit", 3),
        ("orders", "click Edit in the row of Emmy Noether", "Edit", 2),
        ("orders", "click the last Delete button", "Delete", 4),
        ("orders_reversed", "click Delete for Alan Turing", "Delete", 3),
        ("catalogue", "add the red mug to the cart", "Add to cart", 1),
        ("catalogue", "click Add to cart for Bamboo whisk", "Add to cart", 2),
        ("checkout", "type Porto into City in Shipping address", "City", 1),
        ("checkout", "type Porto into the billing city", "City", 0),
        ("orders_asking", "in the dialog, click Keep", "Keep", 0),
    ],
)
def test_the_place_picks_one_of_several_controls(page, instruction, name, index):
    [action] = resolve(page, instruction)
    assert action.control.key == keys_named(page, name)[index]


@pytest.mark.parametrize(
    ("page", "instruction", "ties"),
    [
        ("orders", "click Delete", 5),
        ("orders", "click Delete for Ada Lovelace", 2),
        ("catalogue", "click Add to cart", 3),
        ("checkout", "type Porto into City", 2),
    ],
)
def test_a_tie_is_never_guessed(page, instruction, ties):
    with pytest.raises(AmbiguousTarget) as unclear:
        resolve(page, instruction)
    assert len(unclear.value.elements) == ties


@pytest.mark.parametrize(
    ("page", "instruction"),
    [
        ("orders", "click Delete for Marie Curie"),
        ("orders", "click Delete for ORD-1009"),
        ("orders_one_removed", "click Delete for Alan Turing"),
        ("checkout", "click Cancel order"),
        ("checkout", "choose Spain in Country"),
        ("checkout", "type 12345 into Postcode"),
    ],
)
def test_what_the_page_lacks_gives_no_action(page, instruction):
    assert resolve(page, instruction) is None


def test_a_search_types_and_presses_enter():
    actions = resolve("orders", "search for refunded")
    assert summary(actions) == [("type", "Search orders", "refunded"), ("press", "", "Enter")]


def test_each_clause_gives_its_own_action():
    resolver = resolver_on("checkout")
    clauses = split('type "Salt and pepper" into Full name, tick Gift wrap, then click Place order')
    assert summary(action for clause in clauses for action in resolver.resolve(clause)) == [
        ("type", "Full name", "Salt and pepper"),
        ("tick", "Gift wrap", ""),
        ("click", "Place order", ""),
    ]


def test_a_variable_picks_a_row():
    [action] = resolve("orders", "click Edit for {{customer}}", customer="Grace Hopper")
    assert action.control.key == keys_named("orders", "Edit")[3]


def test_a_variables_value_stays_out_of_the_action():
    actions = resolve("checkout", "type {{email}} into Email", email="ada@example.test")
    assert summary(actions) == [("type", "Email", "{{email}}")]
