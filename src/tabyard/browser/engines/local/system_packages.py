"""Installs Chromium, or the libraries that it needs, with the system's package manager. This takes root."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from tabyard.core.settings import Settings
from tabyard.errors import BrowserUnavailable, NotFound

Progress = Callable[[str], None]

_APT_INSTALL = ("-qq", "-y", "--no-install-recommends")
_OTHER_MANAGERS = {"dnf": ("install", "-y"), "apk": ("add",), "pacman": ("-S", "--needed", "--noconfirm")}
_TOTAL_TIMEOUT_S = 1800


def install_package(settings: Settings, progress: Progress) -> None:
    """Install Chromium with the system's package manager. Raises NotFound if there is no such package."""
    if shutil.which("apt-get"):
        # One broken third-party source fails the update, though the system's own lists arrived.
        _run(["apt-get", "update", "-qq"], progress, must_succeed=False)
        wanted = ["chromium"] if settings.headed else ["chromium-headless-shell", "chromium"]
        if not (package := next(filter(_apt_has, wanted), None)):
            raise NotFound("apt has no Chromium package, so the browser must come by --method download.")
        # Debian only recommends the fonts and the sandbox's helper.
        extras = filter(_apt_has, ("bubblewrap", "chromium-sandbox", "fonts-liberation"))
        _run(["apt-get", "install", *_APT_INSTALL, package, *extras], progress)
    elif manager := next(filter(shutil.which, _OTHER_MANAGERS), None):
        _run([manager, *_OTHER_MANAGERS[manager], "chromium"], progress)
    else:
        raise NotFound("there is no apt, dnf, apk or pacman, so the browser must come by --method download.")


def install_libraries(listing: Path, progress: Progress) -> None:
    """Install the shell's system libraries, on systems such as Ubuntu that have apt but no Chromium package."""
    if listing.is_file() and shutil.which("apt-get"):
        needs = ", ".join(filter(None, listing.read_text(encoding="utf-8").splitlines()))
        _run(["apt-get", "satisfy", *_APT_INSTALL, "--", needs], progress)


def _apt_has(package: str) -> bool:
    policy = _run(["apt-cache", "policy", package], lambda _: None, must_succeed=False)
    return bool(re.search(r"Candidate: \d", policy))


def _run(command: list[str], progress: Progress, must_succeed: bool = True) -> str:
    shown = shlex.join(command)
    progress(f"Running {shown}")
    try:
        done = subprocess.run(
            command,
            env=os.environ | {"DEBIAN_FRONTEND": "noninteractive", "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_TOTAL_TIMEOUT_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BrowserUnavailable(f"`{shown}` failed: {error}. Run it yourself, or use --method download.") from None
    if must_succeed and done.returncode:
        cause = " ".join((done.stderr or done.stdout).split())[-400:].rstrip(".") or f"exit code {done.returncode}"
        raise BrowserUnavailable(f"`{shown}` failed: {cause}. Run it yourself as root, or use --method download.")
    return done.stdout
