"""`tabyard gateway`: the cluster's MCP server."""

import asyncio

import click

from tabyard.core.settings import Settings
from tabyard.interfaces.cli.setting_flags import SettingsCommand


@click.command(cls=SettingsCommand)
def gateway(settings: Settings) -> None:
    """Speak MCP over HTTP, and run each session in a Kubernetes pod."""
    from tabyard.interfaces.mcp_server import lifecycle

    asyncio.run(lifecycle.serve_gateway(settings))
