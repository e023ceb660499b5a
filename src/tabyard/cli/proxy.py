import asyncio

import click

from tabyard.cli.options import with_settings
from tabyard.settings import Settings


@click.command()
@with_settings
def proxy(settings: Settings) -> None:
    """Be the workers' way out to the web; the Helm chart runs this."""
    from tabyard.server import running

    asyncio.run(running.proxy(settings))
