"""`tabyard install`: gets a browser."""

import asyncio
import os
import sys

import click

from tabyard.browser.engines.local import install as installer
from tabyard.browser.engines.local.chromium import ChromiumEngine
from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings
from tabyard.errors import BrowserUnavailable, InvalidSettings, NotFound
from tabyard.interfaces.cli.output import CommandOutput, note
from tabyard.interfaces.cli.setting_flags import SettingsCommand


@click.command(cls=SettingsCommand)
@click.option("--force", is_flag=True, help="Install even if a browser is found.")
@click.option(
    "--method",
    type=click.Choice(["auto", "download", "system"]),
    default="auto",
    help="auto takes the system's package manager as root on Linux, and otherwise downloads.",
)
@click.option("--from", "mirror", metavar="URL", help="Download from this mirror of Chrome for Testing.")
def install(settings: Settings, force: bool, method: str, mirror: str | None) -> CommandOutput:
    """Get a browser, unless one is found."""
    if mirror and method == "system":
        raise click.UsageError("--from does not go with --method system.")
    if settings.browser and force:
        raise InvalidSettings(f"{settings.browser} would be used whatever is installed. Remove the browser setting.")
    if not force:
        try:
            return CommandOutput(f"Found {find_browser(settings)}; nothing to install.")
        except BrowserUnavailable:
            if settings.browser:
                raise
    _get_browser(settings, "download" if mirror else method, mirror or installer.DOWNLOAD_BASE)
    return CommandOutput(
        f"Installed {asyncio.run(ChromiumEngine(settings).test_launch())} at {find_browser(settings)}."
    )


def _get_browser(settings: Settings, method: str, base_url: str) -> None:
    as_root = method == "auto" and sys.platform == "linux" and os.geteuid() == 0
    if method == "system" or as_root:
        try:
            return installer.install_package(settings, note)
        except NotFound as error:
            if method == "system":
                raise
            note(error.message)
    installer.download(settings, base_url, note, with_libraries=as_root)
