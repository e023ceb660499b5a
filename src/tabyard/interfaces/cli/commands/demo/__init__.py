"""`tabyard demo`: a bundled shop, taken through a real MCP client."""

import asyncio

import click

from tabyard.core.settings import Settings
from tabyard.interfaces.cli.output import CommandOutput
from tabyard.interfaces.cli.setting_flags import SettingsCommand, server_command


@click.command(cls=SettingsCommand)
def demo(settings: Settings) -> CommandOutput:
    """Take a small bundled shop through a real MCP client."""
    from tabyard.interfaces.cli.commands.demo.shop import Shop
    from tabyard.interfaces.cli.commands.demo.tour import take_tour

    with Shop() as shop:
        return CommandOutput(asyncio.run(take_tour(shop, server_command(settings))))
