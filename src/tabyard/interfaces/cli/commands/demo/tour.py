"""The calls that an agent would make in the shop, each printed with its reply."""

import json
import os
import subprocess
from typing import Any, TextIO, cast

from mcp import Client, StdioServerParameters, stdio_client

from tabyard.errors import TabyardError, kind_of
from tabyard.interfaces.cli.commands.demo.shop import PASSWORD, USER, Order, Shop
from tabyard.interfaces.cli.output import say, to_json

_ORDER = Order(customer="Grace Hopper", product="Blue teapot", quantity=2, gift_wrap=True)
_CALL_S = 120


async def take_tour(shop: Shop, command: list[str]) -> str:
    server = StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ))
    say(f"A shop is running at {shop.url}. Starting `tabyard serve` and connecting to it over MCP.")
    async with Client(
        stdio_client(server, errlog=cast(TextIO, subprocess.DEVNULL)), read_timeout_seconds=_CALL_S
    ) as client:
        try:
            rows = await _visit(client, shop.url)
        except TabyardError as error:
            # Raised in here, it would reach the user wrapped in the client's exception groups.
            failure: TabyardError | None = error
        else:
            failure = None
    if failure:
        raise failure
    if shop.orders[-1] != _ORDER or [row["Customer"] for row in rows] != [order.customer for order in shop.orders]:
        raise TabyardError(f"the replies do not match the shop's records, {shop.orders}. Please report this.")
    return (
        f"\nThe shop's own records agree: {len(shop.orders)} orders, the last {_ORDER.quantity} x {_ORDER.product} "
        f"for {_ORDER.customer}, gift-wrapped.\nNext, connect your agent: `tabyard config --help`."
    )


async def _visit(client: Client, url: str) -> list[dict[str, str]]:
    async def call(tool: str, **arguments: Any) -> str:
        say(f"\n> {tool} {to_json(arguments)}")
        result = await client.call_tool(tool, arguments)
        text = "\n".join(block.text for block in result.content if block.type == "text")
        if result.is_error:
            code, _, message = text.partition(": ")
            raise kind_of(code)(message)
        say(text)
        return text

    await call("open_page", url=url)
    await call("fill_form", fields={"User name": USER, "Password": PASSWORD}, submit_button="Log in")
    await call("click", selector="New order")
    fields = {
        "Customer": _ORDER.customer,
        "Product": _ORDER.product,
        "Quantity": str(_ORDER.quantity),
        "Gift wrap": _ORDER.gift_wrap,
    }
    await call("fill_form", fields=fields, submit_button="Place order")
    table = json.loads(await call("extract_table", format="json"))
    await call("close_page")
    return list(table["rows"])
