"""`tabyard worker`: a cluster's worker pod."""

import asyncio

import click

from tabyard.core.settings import Settings
from tabyard.interfaces.cli.setting_flags import SettingsCommand


@click.command(cls=SettingsCommand)
def worker(settings: Settings) -> None:
    """Serve one session to a gateway; the Helm chart runs this."""
    from tabyard.interfaces.mcp_server import lifecycle

    asyncio.run(lifecycle.serve_worker(settings))
