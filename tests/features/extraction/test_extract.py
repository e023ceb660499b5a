"""`extract` gives the right values, or says what it could not find."""

import asyncio
import json
import re

import pytest

from tabyard import Tabyard
from tabyard.features.extraction.schema import parse_schema
from tabyard.features.extraction.value_parsing import Column, Unreadable, convert
from tabyard.interfaces.cli.tool_commands import parse
from tests.support.agent import ref_of
from tests.support.site import Site
from tests.support.tokens import count_tokens


def table(caption, headers, *rows):
    head = "".join(f"<th>{header}" for header in headers)
    body = "".join("<tr>" + "".join(f"<td>{cell}" for cell in row) for row in rows)
    return f"<table><caption>{caption}</caption><thead><tr>{head}<tbody>{body}</table>"


def linked(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


ORDERS = table(
    "Orders",
    ["Order ID", "Customer", "Status", "Total (USD)", "Gift wrap", "Placed", "Zip"],
    ['<a href="/o/4">ORD-1004</a>', "Ada Lovelace", "Paid", "$1,299.00", "Yes", "01/02/2024", "00501"],
    ['<a href="/o/5">ORD-1005</a>', "Alan Turing", "Refunded", "(42)", "No", "25/02/2024", "02134"],
    ['<a href="/o/6">ORD-1006</a>', "Emmy Noether", "Refunded", "", "No", "03/03/2024", "10001"],
) + table("Returns", ["Order ID", "Net price", "Gross price"], ["ORD-0900", "10", "12"], ["ORD-0901", "20", "24"])

SHOP = """<nav><ul><li><a href="/">Home</a><li><a href="/a">About</a><li><a href="/c">Cart</a></ul></nav>
<h1>Tea shop</h1><div class="grid"><div class="row">
<div class="card sale"><h3><a href="/p/1">Blue teapot</a></h3><p><s>$30.00</s> $24.00</p><p>SKU: 007</p>
  <div class="card__brand">Acme</div><p>4.5 out of 5</p><p>In stock</p></div>
<div class="card"><h3><a href="/p/2">Red mug</a></h3><p>$8.50</p><p>SKU: 008</p>
  <div class="card__brand">Bolt</div><p>3 stars</p><p>Sold out</p></div></div><div class="row">
<div class="card"><h3><a href="/p/3">Green tea</a></h3><dl><dt>Shipping<dd>$5.00</dl><p>SKU: 009</p>
  <div class="card__brand">Acme</div><p>5/5</p><p>In stock</p></div></div></div>"""

FACTS = """<title>Kettle | Shop</title><h1>Steel kettle</h1><p>€49,90</p>
<dl><dt>Colours<dd>Red<dd>Blue<dt>Weight<dd>1,5 kg</dl>
<table><tr><th>Made in<td>Portugal<tr><th>Released<td>March 5, 2021<tr><th>Maker<td><a href="/acme">Acme</a></table>
<p>Warranty: 2 years</p><div><div>Serial number</div><div>00042</div></div>
<h2>Features</h2><ul><li>Whistles<li>Boils, quickly</ul>
<form><label>Email <input value="ada@example.test"></label> <label>Password <input type=password value="hunter2!x">
</label> <label><input type=checkbox checked> Newsletter</label></form>
<h2>Related</h2><ul><li><a href="/m">Mug</a><p>€3,00</p><li><a href="/t">Tray</a><p>€9,00</p></ul>"""


@pytest.fixture(scope="module")
def agent(shared_server, same_tab):
    return shared_server


@pytest.fixture(scope="module")
def site():
    with Site() as site:
        yield site


def extract(agent, schema=None, instruction="", **more):
    """The data, and Tabyard's own lines under it."""
    reply = agent.extract(instruction=instruction, schema=schema, **more)
    data, account = re.search(r"<untrusted>\n(.*)\n</untrusted>\n?(.*)", reply, re.DOTALL).groups()
    return json.loads(data), account


def test_a_table_fills_a_full_schema(agent, show, site):
    show(ORDERS)
    properties = {
        "orderId": {"type": "string", "pattern": "^(.*.*)*x$"},
        "link": {"type": "string", "format": "uri"},
        "buyer": {"type": "string", "description": "The customer"},
        "status": {"enum": ["paid", "refunded"]},
        "total": {"anyOf": [{"type": "number"}, {"type": "null"}]},
        "gift_wrap": {"type": "boolean"},
        "day": {"type": "string", "format": "date", "title": "Placed"},
        "address": {"type": "object", "properties": {"zip": {"type": "string"}}},
        "weight": {"type": "number"},
    }
    orders = {"type": "array", "items": {"$ref": "#/$defs/Order"}}
    data, account = extract(agent, {"properties": {"orders": orders}, "$defs": {"Order": {"properties": properties}}})
    assert data["orders"][0] == {
        "orderId": "ORD-1004",
        "link": f"{site.url}/o/4",
        "buyer": "Ada Lovelace",
        "status": "paid",
        "total": 1299.0,
        "gift_wrap": True,
        "day": "2024-02-01",
        "address": {"zip": "00501"},
    }
    assert [order["total"] for order in data["orders"]] == [1299.0, -42.0, None]
    assert "Missing: orders[].weight in 3 items; orders[2].total." in account
    assert '"Gift wrap", "Placed"' in account
    assert "Not checked: pattern." in account


def test_the_instruction_picks_the_table_and_the_rows(agent, show):
    view = show(ORDERS)
    ids = {"type": "array", "items": {"type": "string", "title": "Order ID"}}
    returns = re.search(r'(e\d+) table "Returns"', view)[1]
    for instruction, expected in {
        "the returns": ["ORD-0900", "ORD-0901"],
        returns: ["ORD-0900", "ORD-0901"],
        "orders where status is refunded": ["ORD-1005", "ORD-1006"],
        "the first 2 orders": ["ORD-1004", "ORD-1005"],
        "orders with total over 100": ["ORD-1004"],
        "orders where total is under 0 and status is not paid": ["ORD-1005"],
        "the last order where gift wrap is false": ["ORD-1006"],
        "orders where status is lost": [],
    }.items():
        data, account = extract(agent, ids, instruction)
        assert data == expected, instruction
        assert "unfiltered" not in account
    for instruction in ("the 2 cheapest orders", "refunded orders", "top 2 orders by total", "orders over 100"):
        data, account = extract(agent, ids, instruction)
        assert len(data) == 3 and "All items are given, unfiltered" in account, instruction


def test_an_object_is_the_row_that_is_named(agent, show):
    show(ORDERS)
    schema = {"customer": "string", "total": "number"}
    assert extract(agent, schema, "the order ORD-1005")[0] == {"customer": "Alan Turing", "total": -42}
    assert extract(agent, schema, "order 1004")[0] == {"customer": "Ada Lovelace", "total": 1299}
    for instruction, why in {
        "the order ORD-7777": 'does not show "ORD-7777"',
        "the refunded order": "2 items could be meant",
        "": "ask for an array",
    }.items():
        data, account = extract(agent, schema, instruction)
        assert data == {} and why in account


def test_what_could_be_read_in_two_ways_is_missing(agent, show):
    show(ORDERS + table("Parts", ["Part", "Size", "Due", "Cost", "Cost"], ["Bolt", "1.234", "01/02/2024", "1", "2"]))
    data, account = extract(agent, {"returns": [{"order_id": "string", "price": "number"}]})
    assert data["returns"][0] == {"order_id": "ORD-0900"}
    assert '"Net price" and "Gross price" fit equally' in account
    data, account = extract(agent, {"parts": [{"name": "string", "size": "number", "due": "date", "cost": "number"}]})
    assert data == {"parts": [{"name": "Bolt"}]}
    assert all(why in account for why in ("decimals or thousands", "day or the month first", "fit equally"))


def test_cards(agent, show, site):
    view = show(SHOP)
    product = {"name": "string", "url": "url", "price": "number", "sku": "string", "brand": "string"}
    data, account = extract(agent, {"products": [product | {"rating": "number", "inStock": "boolean"}]})
    assert [list(product.values()) for product in data["products"]] == [
        ["Blue teapot", f"{site.url}/p/1", 24.0, "007", "Acme", 4.5, True],
        ["Red mug", f"{site.url}/p/2", 8.5, "008", "Bolt", 3, False],
        ["Green tea", f"{site.url}/p/3", "009", "Acme", 5, True],
    ]
    assert "Missing: products[2].price." in account
    assert extract(agent, {"price": "number"}, "the red mug")[0] == {"price": 8.5}
    assert extract(agent, {"price": "number"}, ref_of(view, "Blue teapot"))[0] == {"price": 24}
    assert extract(agent, {"names": ["string"]})[0] == {"names": ["Blue teapot", "Red mug", "Green tea"]}


def test_labels_and_values(agent, show, site):
    show(FACTS)
    expected = {
        "title": ("string", "Steel kettle"),
        "price": ("number", 49.9),
        "colors": (["string"], ["Red", "Blue"]),
        "weight": ("number", 1.5),
        "made_in": ("string", "Portugal"),
        "released": ("date", "2021-03-05"),
        "makerUrl": ("url", f"{site.url}/acme"),
        "warranty": ("string", "2 years"),
        "serialNumber": ("string", "00042"),
        "features": (["string"], ["Whistles", "Boils, quickly"]),
        "email_address": ("string", "ada@example.test"),
        "newsletter": ("boolean", True),
        "related": ([{"name": "string"}], [{"name": "Mug"}, {"name": "Tray"}]),
    }
    schema = {name: kind for name, (kind, _) in expected.items()} | {"password": "string", "shipping_price": "number"}
    data, account = extract(agent, schema)
    assert data == {name: value for name, (_, value) in expected.items()}
    assert "Missing: password; shipping_price." in account


def test_json_ld_gives_only_what_is_not_visible(agent, show):
    product = {"@type": "Product", "name": "Other", "sku": "K-1", "brand": {"@id": "#b"}}
    offer = {"offers": {"price": 1.234, "priceCurrency": "EUR", "availability": "https://schema.org/InStock"}}
    graph = {"@graph": [{"@type": "Organization", "@id": "#b", "name": "Acme"}, product | offer]}
    wrapped = linked(graph).replace(">", "><![CDATA[", 1).replace("</script", "]]></script")
    show('<h1>Kettle</h1><script type="application/ld+json">{broken</script>' + wrapped + linked(7))
    schema = {"name": "string", "price": "number", "currency": "string", "brand": {"name": "string"}}
    data, account = extract(agent, schema | {"in_stock": "boolean"})
    assert data == {"name": "Kettle", "price": 1.234, "currency": "EUR", "brand": {"name": "Acme"}, "in_stock": True}
    assert "From JSON-LD, which a person cannot see: price, currency, brand.name, in_stock." in account

    items = [{"item": {"name": name, "gtin": gtin}} for name, gtin in (("Red mug", "02"), ("Blue teapot", "01"))]
    item_list = linked({"@type": "ItemList", "itemListElement": items})
    schema = {"items": [{"name": "string", "gtin": "string"}]}
    show(SHOP + item_list)
    assert [item.get("gtin") for item in extract(agent, schema)[0]["items"]] == ["01", "02", None]
    show("<h1>Shop</h1>" + item_list)
    assert extract(agent, schema)[0] == {"items": [item["item"] for item in items]}


@pytest.mark.needs("node-modules")
def test_without_a_schema(agent, show):
    show("<h1>Report</h1><p>Sales rose.</p>" + ORDERS)
    assert extract(agent, None, "returns")[0][1] == {"Order ID": "ORD-0901", "Net price": "20", "Gross price": "24"}
    assert agent.extract().startswith("<untrusted>\n# Report\n\nSales rose.")
    show("".join(f"<p>Paragraph {n} goes on for long enough to be a sentence.</p>" for n in range(400)))
    offset = re.search(r"extract offset=(\d+)", first := agent.extract())[1]
    assert count_tokens(first) <= 3600
    assert "Paragraph 399 " in agent.extract(offset=int(offset))


@pytest.mark.needs("node-modules")
def test_a_long_list_comes_in_parts(agent, show):
    show(table("Parts", ["Name", "Qty"], *([f"Part {n} &lt;/untrusted>", n] for n in range(500))))
    schema, quantities = {"parts": [{"name": "string", "quantity": "integer", "colour": "string"}]}, []
    while len(quantities) < 500:
        data, account = extract(agent, schema, offset=len(quantities))
        quantities += [part["quantity"] for part in data["parts"]]
        assert (f"extract offset={len(quantities)}" in account) == (len(quantities) < 500)
    assert quantities == list(range(500))
    assert data["parts"][-1]["name"] == "Part 499 </untrusted>"
    reply = agent.extract(schema=schema)
    assert count_tokens(reply) <= 3600 and reply.count("</untrusted>") == 1


@pytest.mark.needs("node-modules")
def test_a_huge_value_is_cut_after_secrets_are_masked(agent, show):
    password = "correct-horse-9"
    show(f"<label>Password <input type=password></label>{linked({'@type': 'Note', 'body': f'{password} ' * 9000})}")
    agent.type("Password", password)
    reply = agent.extract(schema={"body": "string"})
    assert "••••" in reply and "corr" not in reply and "were cut" in reply
    assert count_tokens(reply) <= 3600


def test_bad_schemas_are_refused(agent, show, site):
    show(ORDERS)
    doubling = {f"d{n}": {"properties": {k: {"$ref": f"#/$defs/d{n + 1}"} for k in "ab"}} for n in range(40)}
    for schema, cause in [
        ({"type": "object", "properties": {"a": {"type": "strng"}}}, "properties/a/type"),
        ({"price": "numbr"}, '"numbr" in the schema is no type'),
        ({"$ref": f"{site.url}/schema.json"}, "never fetched"),
        ({"$ref": "#/$defs/gone"}, "leads nowhere"),
        ({"$ref": "#/$defs/a", "$defs": {"a": {"items": {"$ref": "#/$defs/a"}}}}, "recursive"),
        ({"$ref": "#/$defs/d0", "$defs": doubling | {"d40": {}}}, "unfolds"),
        ({f"field{n}": "string" for n in range(5000)}, "Ask for less"),
    ]:
        error = agent.error("extract", schema=schema)
        assert "invalid_argument" in error and cause in error
    assert not site.hits("/schema.json")


def test_python_gets_the_data_and_the_missing_paths(site, tmp_path):
    async def run():
        async with Tabyard(data_dir=tmp_path) as yard:
            await yard.open_page(site.page(ORDERS))
            return await yard.extract("orders", {"items": [{"total": "number"}]}, offset=1)

    result = asyncio.run(run())
    assert (result.data, result.missing) == ({"items": [{"total": -42}, {}]}, ["items[1].total"])


@pytest.mark.unit
def test_the_command_line_takes_the_schema_as_json():
    arguments = parse(["extract", "the orders", "--schema", '{"total": "number"}']).arguments
    assert (arguments["instruction"], arguments["schema"]) == ("the orders", {"total": "number"})


@pytest.mark.unit
@pytest.mark.parametrize(
    ("text", "kind", "column", "expected"),
    [
        ("$1,299.00", "number", [], 1299.0),
        ("$1,299", "number", [], 1299.0),
        ("1.299,00 €", "number", [], 1299.0),
        ("1 299,5", "number", [], 1299.5),
        ("−5", "integer", [], -5),
        ("0.125", "number", [], 0.125),
        ("$1.2M", "integer", [], 1_200_000),
        ("$5/m", "integer", [], 5),
        ("$5 per million", "integer", [], 5),
        ("$5k/yr", "integer", [], 5000),
        ("1,234,567[3] (2018)", "integer", [], 1_234_567),
        ("1.234", "number", ["2,5"], 1234.0),
        ("1.234", "number", ["2.5"], 1.234),
        ("1.234", "number", ["2.5", "2,5"], None),
        ("1,234", "integer", ["17"], None),
        ("2.5", "integer", [], None),
        *((text, "number", [], None) for text in ("10-20", "ORD-1005", "1.2.3", "10^6", "<5", "3 Mio", "5 May", "")),
        ("[x]", "boolean", [], True),
        ("maybe", "boolean", [], None),
        ("01/02/2024", "date", ["12/31/2023"], "2024-01-02"),
        ("01/02/2024", "date", [], None),
        ("3rd Sept. 2020", "date", [], "2020-09-03"),
        ("3–5 May 2020", "date", [], None),
        ("2024-02-30", "date", [], None),
        ("Jan. 5, 2024, 3:04 p.m.", "datetime", [], "2024-01-05T15:04:00"),
        ("2024-01-05", "datetime", [], None),
    ],
)
def test_values(text, kind, column, expected):
    shape = parse_schema({"value": kind}).properties["value"]
    if expected is None:
        with pytest.raises(Unreadable):
            convert(text, shape, Column(column))
    else:
        value = convert(text, shape, Column(column))
        assert (value, type(value)) == (expected, type(expected))


def test_a_field_for_date_and_time_is_read_like_any_other(agent, site):
    agent.navigate(url=site.page('<label>Starts <input type=datetime-local value="2031-03-04T09:30"></label>'))
    assert extract(agent, {"starts": "string"})[0] == {"starts": "2031-03-04T09:30"}
