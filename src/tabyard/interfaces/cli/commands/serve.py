"""`tabyard serve`: the MCP server."""

import asyncio

import click

from tabyard.core.settings import Settings
from tabyard.interfaces.cli.setting_flags import SettingsCommand


@click.command(cls=SettingsCommand, shown_settings=("config", "tools", "engine", "http", "cdp", "host", "port"))
def serve(settings: Settings) -> None:
    """Speak MCP on standard input and output, or with --http."""
    from tabyard.interfaces.mcp_server import lifecycle

    asyncio.run(lifecycle.serve(settings))
