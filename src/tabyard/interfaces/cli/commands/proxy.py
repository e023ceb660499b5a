"""`tabyard proxy`: the cluster's egress proxy."""

import asyncio

import click

from tabyard.core.settings import Settings
from tabyard.interfaces.cli.setting_flags import SettingsCommand


@click.command(cls=SettingsCommand)
def proxy(settings: Settings) -> None:
    """Be the workers' way out to the web; the Helm chart runs this."""
    from tabyard.interfaces.mcp_server import lifecycle

    asyncio.run(lifecycle.serve_proxy(settings))
