import asyncio

import click

from tabyard.core.settings import Settings
from tabyard.interfaces.cli.setting_flags import with_settings


@click.command()
@with_settings
def gateway(settings: Settings) -> None:
    """Speak MCP over HTTP, and run each session in a Kubernetes pod."""
    from tabyard.interfaces.mcp_server import lifecycle

    asyncio.run(lifecycle.gateway(settings))
