"""`tabyard demo`: a bundled shop, taken through a real MCP client."""

import asyncio

import click

from tabyard.cli.options import server_command, with_settings
from tabyard.cli.output import Reply
from tabyard.settings import Settings


@click.command()
@with_settings
def demo(settings: Settings) -> Reply:
    """Take a small bundled shop through a real MCP client."""
    from tabyard.cli.demo.shop import Shop
    from tabyard.cli.demo.tour import take_tour

    with Shop() as shop:
        return Reply(asyncio.run(take_tour(shop, server_command(settings))))
