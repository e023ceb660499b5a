import asyncio

import click

from tabyard.cli.options import with_settings
from tabyard.settings import Settings


@click.command()
@with_settings
def serve(settings: Settings) -> None:
    """Speak MCP on standard input and output, or with --http."""
    from tabyard.server import running

    asyncio.run(running.serve(settings))
