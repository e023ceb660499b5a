import asyncio

import click

from tabyard.cli.options import with_settings
from tabyard.settings import Settings


@click.command()
@with_settings
def gateway(settings: Settings) -> None:
    """Speak MCP over HTTP, and run each session in a Kubernetes pod."""
    from tabyard.server import running

    asyncio.run(running.gateway(settings))
