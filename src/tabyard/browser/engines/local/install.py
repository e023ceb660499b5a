"""Installs a browser: Chrome for Testing's headless shell into the data folder, or the system's Chromium package."""

import asyncio
import http.client
import json
import os
import platform
import re
import shlex
import shutil
import stat
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from urllib.parse import urljoin, urlsplit

from tabyard.browser.engines.local.chromium import ChromiumEngine
from tabyard.browser.engines.local.find_browser import install_dir
from tabyard.core.settings import Settings
from tabyard.core.storage.private_files import make_folder, remedy
from tabyard.errors import Blocked, BrowserUnavailable, NotFound, StorageFailed, Unsupported

DOWNLOAD_BASE = "https://googlechromelabs.github.io/chrome-for-testing/"

Progress = Callable[[str], None]

_INDEX = "last-known-good-versions-with-downloads.json"
_SHELL = "chrome-headless-shell"
_PLATFORMS = {
    ("linux", "x86_64"): "linux64",
    ("darwin", "arm64"): "mac-arm64",
    ("darwin", "x86_64"): "mac-x64",
    ("win32", "amd64"): "win64",
    # Windows on Arm emulates x64.
    ("win32", "arm64"): "win64",
}
_APT_INSTALL = ("-qq", "-y", "--no-install-recommends")
_OTHER_MANAGERS = {"dnf": ("install", "-y"), "apk": ("add",), "pacman": ("-S", "--needed", "--noconfirm")}
_READ_TIMEOUT_S = 30
_TOTAL_TIMEOUT_S = 1800
_ALTERNATIVE = "install Chrome, Chromium or Edge yourself."


def download(settings: Settings, base_url: str, progress: Progress, with_libraries: bool = False) -> None:
    """Download the headless shell. An earlier copy stays until the new one has arrived whole and has started."""
    if settings.headed:
        raise Unsupported(f"the browser that can be downloaded has no window. For --headed, {_ALTERNATIVE}")
    system = (sys.platform, platform.machine().lower())
    if system not in _PLATFORMS:
        raise Unsupported(f"Chrome for Testing has no build for {' '.join(system)}. Instead, {_ALTERNATIVE}")
    name = f"{_SHELL}-{_PLATFORMS[system]}"
    home = install_dir(settings)
    try:
        make_folder(home)
        # The temp dir is beside the final place, so that a rename can move the browser there.
        with tempfile.TemporaryDirectory(prefix="installing-", dir=home.parent, ignore_cleanup_errors=True) as path:
            temp_dir = Path(path)
            url = _archive_url(base_url, _PLATFORMS[system], temp_dir / "index.json")
            progress(f"Downloading {url}")
            _fetch(url, temp_dir / "archive.zip")
            _unpack(temp_dir / "archive.zip", temp_dir / "new")
            folder = temp_dir / "new" / name
            if with_libraries:
                _install_libraries(folder / "deb.deps", progress)
            _check_starts(folder / (f"{_SHELL}.exe" if sys.platform == "win32" else _SHELL), settings)
            if (home / name).exists():
                (home / name).rename(temp_dir / "old")
            folder.rename(home / name)
    except OSError as error:
        raise StorageFailed(
            f"cannot write to {home}: {error.strerror}. {remedy(error)} or change --data-dir."
        ) from None


def _archive_url(base_url: str, platform_name: str, index: Path) -> str:
    index_url = f"{base_url.rstrip('/')}/{_INDEX}"
    _fetch(index_url, index)
    try:
        builds = json.loads(index.read_bytes())["channels"]["Stable"]["downloads"][_SHELL]
        urls: dict[str, str] = {build["platform"]: urljoin(index_url, build["url"]) for build in builds}
    except (ValueError, LookupError, TypeError):
        raise BrowserUnavailable(
            f"{index_url} is not Chrome for Testing's list of versions. Check --from and any proxy, or {_ALTERNATIVE}"
        ) from None
    if platform_name not in urls:
        raise Unsupported(f"{index_url} lists no headless shell for {platform_name}. Instead, {_ALTERNATIVE}")
    return urls[platform_name]


def _fetch(url: str, path: Path) -> None:
    def failed(cause: object) -> BrowserUnavailable:
        return BrowserUnavailable(f"cannot download {url}: {cause}. Check the network and try again, or {_ALTERNATIVE}")

    deadline = time.monotonic() + _TOTAL_TIMEOUT_S
    with path.open("wb") as file:
        try:
            if urlsplit(url).scheme not in ("http", "https"):
                raise Blocked(f"{url} is not a web address. Give --from a URL that starts with https://.")
            with urllib.request.urlopen(url, timeout=_READ_TIMEOUT_S) as response:
                while chunk := response.read1(2**20):
                    file.write(chunk)
                    if time.monotonic() > deadline:
                        raise failed(f"it took more than {_TOTAL_TIMEOUT_S // 60} minutes")
                if response.length:
                    raise failed(f"it broke off after {file.tell()} of {file.tell() + response.length} bytes")
        except urllib.error.HTTPError as error:
            raise failed(f"the server answered {error.code}") from None
        except urllib.error.URLError as error:
            raise failed(getattr(error.reason, "strerror", None) or error.reason) from None
        except (OSError, http.client.HTTPException, ValueError) as error:
            raise failed(error) from None


def _unpack(path: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                # The name is read as Windows would read it, which knows both separators, and drives.
                name = PureWindowsPath(member.filename)
                mode = member.external_attr >> 16
                if name.anchor or ".." in name.parts or stat.S_ISLNK(mode):
                    raise Blocked(
                        f"the archive holds {member.filename[:100]!r}, which could lead out of its folder. "
                        "Nothing was installed. Do not trust this source."
                    )
                unpacked = Path(archive.extract(member, folder))
                if mode and not member.is_dir():
                    unpacked.chmod(mode & 0o755 | 0o600)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise BrowserUnavailable(
            f"the archive is damaged or cut short ({error}). Try again, or {_ALTERNATIVE}"
        ) from None


def _check_starts(program: Path, settings: Settings) -> None:
    if not program.is_file():
        raise BrowserUnavailable(
            f"the archive has no {program.parent.name}/{program.name}. Check --from, or {_ALTERNATIVE}"
        )
    try:
        # No page is loaded, and a system that forbids the sandbox is no fault of the download.
        asyncio.run(
            ChromiumEngine(settings.model_copy(update={"browser": str(program), "sandbox": "none"})).test_launch()
        )
    except BrowserUnavailable as error:
        cause = error.message.replace(str(program), "the downloaded browser")
        raise BrowserUnavailable(f"{cause} Nothing was installed.") from None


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


def _install_libraries(listing: Path, progress: Progress) -> None:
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
