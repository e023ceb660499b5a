import asyncio

import click

from tabyard.core.settings import Settings
from tabyard.interfaces.cli.setting_flags import with_settings


@click.command()
@with_settings
def serve(settings: Settings) -> None:
    """Speak MCP on standard input and output, or with --http."""
    from tabyard.interfaces.mcp_server import lifecycle

    asyncio.run(lifecycle.serve(settings))
