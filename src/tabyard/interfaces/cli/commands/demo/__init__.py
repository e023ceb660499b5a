"""`tabyard demo`: a bundled shop, taken through a real MCP client."""

import asyncio

import click

from tabyard.core.settings import Settings
from tabyard.interfaces.cli.output import CommandOutput
from tabyard.interfaces.cli.setting_flags import SettingsCommand, server_command


@click.command(cls=SettingsCommand)
def demo(settings: Settings) -> CommandOutput:
    """Take a small bundled shop through a real MCP client."""
    from tabyard.interfaces.cli.commands.demo.shop import Shop
    from tabyard.interfaces.cli.commands.demo.tour import take_tour

    _download_if_needed(settings)
    with Shop() as shop:
        return CommandOutput(asyncio.run(take_tour(shop, server_command(settings))))


def _download_if_needed(settings: Settings) -> None:
    """The server would download a browser too, but out of sight, and the tour would have to repeat its first call."""
    from tabyard.browser.engines.local.auto_install import may_download
    from tabyard.interfaces.cli.commands.install import download_with_progress, find_working_browser

    if settings.engine in ("chromium", "auto") and may_download(settings) and not find_working_browser(settings):
        download_with_progress(settings, None, replace=False)
