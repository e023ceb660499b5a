"""`tabyard serve`: the MCP server."""

import asyncio
import gc

import click

from tabyard.core.settings import Settings, config_path
from tabyard.interfaces.cli.setting_flags import SettingsCommand


@click.command(cls=SettingsCommand, shown_settings=("config", "tools", "engine", "http", "cdp", "host", "port"))
def serve(settings: Settings) -> None:
    """Speak MCP on standard input and output, or with --http."""
    # Nearly all that the imports allocate is kept, so collecting garbage meanwhile only slows them.
    gc.disable()
    from tabyard.interfaces.mcp_server import lifecycle

    if settings.cdp and (path := config_path(click.get_current_context().params["config"])).exists():
        from tabyard.runtime.devtools.confinement import refuse_if_readable

        refuse_if_readable(path, "--config")
    asyncio.run(lifecycle.serve(settings))
