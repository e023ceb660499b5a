"""The values that a schema takes from a recorded page, with no model."""

import pytest

from tabyard.features.extraction.extractor import extract_from
from tabyard.features.extraction.schema import parse_schema
from tests.recorded_pages import ORIGIN, recorded_page

pytestmark = pytest.mark.unit

ORDER_NUMBERS = {"type": "array", "items": {"type": "string", "title": "Order"}}


def extract(page, schema, instruction="", json_ld=()):
    return extract_from(recorded_page(page), list(json_ld), instruction, schema and parse_schema(schema), None)


def test_a_table_gives_typed_rows():
    result = extract("orders", {"orders": [{"customer": "string", "total": "number", "placed": "date"}]})
    assert result.data["orders"][0] == {"customer": "Ada Lovelace", "total": 1299, "placed": "2024-02-01"}
    assert [order["total"] for order in result.data["orders"]] == [1299, 42.5, 8, 310, 77.25]
    assert result.missing == []


@pytest.mark.parametrize(
    ("instruction", "numbers"),
    [
        ("orders where status is refunded", [1002, 1004]),
        ("orders with total over 100", [1001, 1004]),
        ("orders where status is refunded and total is under 100", [1002]),
        ("the first 2 orders", [1001, 1002]),
        ("the last order", [1005]),
        ("orders where status is lost", []),
    ],
)
def test_an_instruction_filters_rows(instruction, numbers):
    assert extract("orders", ORDER_NUMBERS, instruction).data == [f"ORD-{number}" for number in numbers]


def test_a_computation_that_is_not_done_is_reported():
    result = extract("orders", ORDER_NUMBERS, "the 2 cheapest orders")
    assert len(result.data) == 5
    assert "unfiltered" in " ".join(result.notes)


def test_an_object_is_the_row_that_is_named():
    result = extract("orders", {"customer": "string", "total": "number"}, "order ORD-1003")
    assert result.data == {"customer": "Emmy Noether", "total": 8}


@pytest.mark.parametrize("instruction", ["order ORD-1009", "the order of Ada Lovelace"])
def test_a_row_that_is_absent_or_one_of_two_gives_no_values(instruction):
    result = extract("orders", {"status": "string", "total": "number"}, instruction)
    assert (result.data, result.missing) == ({}, ["status", "total"])


def test_cards_give_a_record_each():
    product = {"name": "string", "url": "url", "price": "number", "sku": "string", "in_stock": "boolean"}
    assert [list(each.values()) for each in extract("catalogue", {"products": [product]}).data["products"]] == [
        ["Blue teapot", f"{ORIGIN}/p/1", 24, "007", True],
        ["Red mug", f"{ORIGIN}/p/2", 8.5, "008", False],
        ["Bamboo whisk", f"{ORIGIN}/p/3", 12.75, "009", True],
    ]


@pytest.mark.parametrize(
    ("name", "kind", "value"),
    [
        ("title", "string", "Steel kettle"),
        ("price", "number", 49.9),
        ("weight", "number", 1.5),
        ("released", "date", "2021-03-05"),
        ("serial_number", "string", "00042"),
        ("colours", ["string"], ["Red", "Blue"]),
        ("features", ["string"], ["Whistles", "Boils, quickly"]),
    ],
)
def test_a_fact_of_a_product_page(name, kind, value):
    assert extract("product", {name: kind}).data == {name: value}


def test_a_form_gives_its_values_but_no_password():
    schema = {"full_name": "string", "country": "string", "newsletter": "boolean", "password": "string"}
    result = extract("checkout", schema)
    assert result.data == {"full_name": "Ada Lovelace", "country": "Germany", "newsletter": True}
    assert result.missing == ["password"]


def test_json_ld_fills_only_what_the_page_does_not_show():
    product = {"@type": "Product", "name": "Another kettle", "brand": "Acme"}
    result = extract("product", {"name": "string", "brand": "string", "voltage": "number"}, json_ld=[product])
    assert result.data == {"name": "Steel kettle", "brand": "Acme"}
    assert (result.from_linked_data, result.missing) == (["brand"], ["voltage"])


def test_without_a_schema_the_named_table_is_given_as_it_stands():
    assert extract("report", None, "the notes table").data == [
        {"Author": "Ada", "Note": "=SUM(A1:A2)"},
        {"Author": "Alan", "Note": 'green | black, "loose"'},
    ]
