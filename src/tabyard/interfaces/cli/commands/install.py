"""`tabyard install`: gets a browser."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

import click

from tabyard.browser.engines.local.chromium import ChromiumEngine, try_download
from tabyard.browser.engines.local.find_browser import downloaded_browsers, find_browser, find_browsers
from tabyard.browser.engines.local.launch_errors import MissingLibraries, UnusableBrowser
from tabyard.browser.engines.local.system_packages import install_libraries, install_package
from tabyard.core.settings import Settings
from tabyard.errors import BrowserUnavailable, InvalidSettings, NotFound
from tabyard.interfaces.cli.output import CommandOutput, note
from tabyard.interfaces.cli.setting_flags import SettingsCommand

_PROGRESS_STEP = 0.1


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
    """Get a browser, unless one is found that starts."""
    if mirror and method == "system":
        raise click.UsageError("--from does not go with --method system.")
    if settings.browser and force:
        raise InvalidSettings(f"{settings.browser} would be used whatever is installed. Remove the browser setting.")
    if not force and (found := find_working_browser(settings)):
        return CommandOutput(f"Found {found}; nothing to install.")
    if mirror or method == "download":
        download_with_progress(settings, mirror, replace=True)
    elif method == "system":
        install_package(settings, note)
    elif not _is_root():
        download_with_progress(settings, None, replace=True)
    elif not _install_system_package(settings):
        if user := _sudo_user():
            return _prepare_for(user, settings)
        install_libraries(download_with_progress(settings, None, replace=True) / "deb.deps", note)
    engine = ChromiumEngine(settings)
    product = asyncio.run(engine.test_launch())
    for failure in engine.skipped.values():
        note(failure.message)
    return CommandOutput(f"Installed {product} at {engine.executable}.")


def find_working_browser(settings: Settings) -> Path | None:
    """A browser that makes installing needless, or None. Notes what is wrong with the ones that do not start."""
    try:
        find_browsers(settings)
    except BrowserUnavailable:
        if settings.browser:
            raise
        return None
    engine = ChromiumEngine(settings)
    try:
        asyncio.run(engine.test_launch())
    except UnusableBrowser as error:
        needs_root = isinstance(error, MissingLibraries) and downloaded_browsers(settings) and not _is_root()
        if settings.browser or needs_root:
            raise
        note(error.message)
        return None
    except (BrowserUnavailable, InvalidSettings) as error:
        # Another browser would fail alike. And the place where an image is built may allow no sandbox at all.
        note(error.message)
    return engine.executable or find_browser(settings)


def download_with_progress(settings: Settings, mirror: str | None, replace: bool) -> Path:
    """Download the headless shell, with a line for each tenth of the work. Returns its folder."""
    from tabyard.browser.engines.local.download import download_browser

    next_share = 0.0

    def show(share: float, message: str) -> None:
        nonlocal next_share
        if share == 0 or share >= next_share:
            next_share = share + _PROGRESS_STEP
            note(message)

    return asyncio.run(download_browser(settings, mirror, show, try_download, replace))


def _is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def _sudo_user() -> str | None:
    user = os.environ.get("SUDO_USER")
    return user if user and user != "root" else None


def _install_system_package(settings: Settings) -> bool:
    """Returns False if the system has no Chromium package."""
    if sys.platform == "linux":
        try:
            install_package(settings, note)
            return True
        except NotFound as error:
            note(error.message)
    return False


def _prepare_for(user: str, settings: Settings) -> CommandOutput:
    """Does only root's part. A download would land in root's data folder, or leave root's files in the user's."""
    if sys.platform == "linux":
        with tempfile.TemporaryDirectory() as folder:
            download = download_with_progress(settings.model_copy(update={"data_dir": Path(folder)}), None, True)
            install_libraries(download / "deb.deps", note)
    return CommandOutput(
        f"Root's part is done. The browser itself belongs in {user}'s data folder: "
        "run `tabyard install` without sudo, or let the first call download it."
    )
