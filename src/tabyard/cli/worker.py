import asyncio

import click

from tabyard.cli.options import with_settings
from tabyard.settings import Settings


@click.command()
@with_settings
def worker(settings: Settings) -> None:
    """Serve one session to a gateway; the Helm chart runs this."""
    from tabyard.server import running

    asyncio.run(running.worker(settings))
