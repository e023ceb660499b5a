"""Finds the installed Chromium-family browsers, the lightest first."""

import os
import re
import sys
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from tabyard.browser.engines.local import snap
from tabyard.browser.engines.local.find_program import find_program
from tabyard.browser.engines.local.launch_errors import NoBrowserFound
from tabyard.core.settings import Settings
from tabyard.errors import BrowserUnavailable

_SHELL_COMMANDS = ("chromium-headless-shell", "chrome-headless-shell")
_FULL_COMMANDS = (
    "google-chrome-stable",
    "google-chrome",
    "chrome",
    "chromium",
    "chromium-browser",
    "microsoft-edge-stable",
    "microsoft-edge",
    "msedge",
)
_MAC_APPS = ("Google Chrome", "Chromium", "Microsoft Edge")
_WINDOWS_PROGRAMS = (
    "Google/Chrome/Application/chrome.exe",
    "Chromium/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)
# The last release of Chromium's four-week cycle. Since then one has come every two weeks.
_KNOWN_RELEASE = (152, date(2026, 8, 25))


def estimate_age_days(product: str, today: date) -> int:
    """Estimate a browser's age from the release schedule and a name such as Chrome/140.0.7339.80."""
    if not (version := re.search(r"/(\d+)\.", product)):
        return 0
    releases_since = int(version[1]) - _KNOWN_RELEASE[0]
    return (today - _KNOWN_RELEASE[1]).days - releases_since * (14 if releases_since > 0 else 30)


def install_dir(settings: Settings) -> Path:
    """Where `tabyard install` unpacks the headless shell."""
    return settings.data_dir / "browser"


def is_headless_shell(browser: Path) -> bool:
    return "headless" in browser.name.lower()


def downloaded_browsers(settings: Settings) -> list[Path]:
    return [path for path in sorted(install_dir(settings).glob("*/chrome-headless-shell*")) if find_program(path)]


def find_browser(settings: Settings) -> Path:
    """The browser that is tried first."""
    return find_browsers(settings)[0]


def find_browsers(settings: Settings) -> list[Path]:
    """The browsers to try, in order. Raises BrowserUnavailable if there is none."""
    if settings.browser:
        # Path would drop the "./" that tells a file here from a name on the PATH.
        is_in_home = settings.browser.startswith("~")
        found = find_program(Path(settings.browser).expanduser() if is_in_home else settings.browser)
        if not found:
            raise BrowserUnavailable(
                f"{settings.browser} is not a program that can be run. Correct --browser, or leave it out."
            )
        if settings.headed and is_headless_shell(found):
            raise BrowserUnavailable(f"{found} has no window. For --headed, give --browser Chrome, Chromium or Edge.")
        return [found]
    by_target: dict[Path, Path] = {}
    for candidate in _candidates(settings):
        if (found := find_program(candidate)) and not snap.is_stub(found):
            by_target.setdefault(found.resolve(), found)
    if by_target:
        # A snap comes last, since it starts slowly and cannot run in bubblewrap.
        return sorted(by_target.values(), key=lambda path: snap.snap_name(path) is not None)
    if settings.headed:
        raise BrowserUnavailable("--headed needs Chrome, Chromium or Edge. Install one, or give --browser PATH.")
    raise NoBrowserFound("no Chrome, Chromium or Edge was found. Run `tabyard install`, or give --browser PATH.")


def _candidates(settings: Settings) -> Iterator[str | Path]:
    if not settings.headed:
        yield from downloaded_browsers(settings)
        yield from _SHELL_COMMANDS
    yield from _FULL_COMMANDS
    if sys.platform == "darwin":
        for folder in (Path("/Applications"), Path.home() / "Applications"):
            yield from (folder / f"{app}.app/Contents/MacOS/{app}" for app in _MAC_APPS)
    elif sys.platform == "win32":
        roots = [root for name in ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA") if (root := os.getenv(name))]
        yield from (Path(root, program) for program in _WINDOWS_PROGRAMS for root in roots)
