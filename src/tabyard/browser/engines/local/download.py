"""Downloads Chrome for Testing's headless shell into the data folder."""

import asyncio
import json
import os
import platform
import shutil
import stat
import subprocess
import sys
import tempfile
import zipfile
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path, PureWindowsPath
from urllib.parse import urljoin, urlsplit

import httpx2
from filelock import AsyncFileLock

from tabyard.browser.engines.local.find_browser import downloaded_browsers, install_dir
from tabyard.browser.engines.local.find_program import find_program
from tabyard.browser.engines.local.launch_errors import MissingLibraries, UnusableBrowser
from tabyard.browser.network.service_client import client_options
from tabyard.core.settings import Settings
from tabyard.core.storage.private_files import make_folder, remedy
from tabyard.errors import Blocked, BrowserUnavailable, StorageFailed, Unsupported

DOWNLOAD_BASE = "https://googlechromelabs.github.io/chrome-for-testing/"

# Takes the share of the work that is done, from 0 to 1, and what is being done.
DownloadProgress = Callable[[float, str], None]
# Starts the program once, and raises BrowserUnavailable if it cannot.
Trial = Callable[[Path, Settings], Awaitable[None]]

_INDEX = "last-known-good-versions-with-downloads.json"
_SHELL = "chrome-headless-shell"
_PLATFORMS = {
    ("linux", "x86_64"): "linux64",
    ("linux", "aarch64"): "linux-arm64",
    ("darwin", "arm64"): "mac-arm64",
    ("darwin", "x86_64"): "mac-x64",
    ("win32", "amd64"): "win64",
    # Windows on Arm emulates x64.
    ("win32", "arm64"): "win64",
}
_STAGING_PREFIX = "installing-"
_READ_TIMEOUT_S = 30
_TOTAL_TIMEOUT_S = 1800
_MEGABYTE = 10**6
# Taken for the archive's size if the server does not give one.
_USUAL_BYTES = 125 * _MEGABYTE
_TRANSFER_SHARE = 0.9
# ALL APPLICATION PACKAGES and ALL RESTRICTED APPLICATION PACKAGES, as which sandboxed processes run.
_APP_CONTAINER_SIDS = ("S-1-15-2-1", "S-1-15-2-2")
_ALTERNATIVE = "install Chrome, Chromium or Edge yourself."


def download_platform(system: str, machine: str, libc: str) -> str:
    """Chrome for Testing's name for a `sys.platform` and a `platform.machine()`. Raises if it has no such build."""
    if (system, machine.lower()) not in _PLATFORMS:
        raise Unsupported(f"Chrome for Testing has no build for {system} {machine.lower()}. Instead, {_ALTERNATIVE}")
    if system == "linux" and libc != "glibc":
        raise Unsupported("Chrome for Testing needs glibc. Install Chromium: on Alpine, `apk add chromium` as root.")
    return _PLATFORMS[system, machine.lower()]


def sandbox_access_arguments(folder: str) -> list[str]:
    """The arguments of icacls that let the browser's sandboxed processes on Windows read its folder."""
    return [folder, "/Q", *(word for sid in _APP_CONTAINER_SIDS for word in ("/grant", f"*{sid}:(OI)(CI)(RX)"))]


async def download_browser(
    settings: Settings, mirror: str | None, progress: DownloadProgress, trial: Trial, replace: bool
) -> Path:
    """Download the headless shell, and return its folder. Without `replace`, a copy that is there already stays.

    One process downloads at a time. The new copy is moved into place only after it has arrived whole and been tried.
    """
    if settings.headed:
        raise Unsupported(f"the browser that can be downloaded has no window. For --headed, {_ALTERNATIVE}")
    build = download_platform(sys.platform, platform.machine(), platform.libc_ver()[0])
    home = install_dir(settings)
    target = home / f"{_SHELL}-{build}"
    try:
        async with _staging_folder(home, progress) as staging:
            if not replace and downloaded_browsers(settings):
                return target
            progress(0, "Looking up the browser to download")
            url = await _archive_url(settings, mirror or settings.browser_mirror or DOWNLOAD_BASE, build, staging)
            await _fetch(settings, url, staging / "archive.zip", progress)
            progress((1 + _TRANSFER_SHARE) / 2, "Unpacking the browser")
            await asyncio.to_thread(_unpack, staging / "archive.zip", staging / "new")
            folder = staging / "new" / target.name
            await _check_starts(folder, settings, trial)
            if sys.platform == "win32":
                await asyncio.to_thread(_grant_sandbox_access, folder)
            _move_into_place(folder, target, staging / "old")
    except OSError as error:
        raise StorageFailed(
            f"cannot write to {home}: {error.strerror}. {remedy(error)} or change --data-dir."
        ) from None
    return target


@asynccontextmanager
async def _staging_folder(home: Path, progress: DownloadProgress) -> AsyncIterator[Path]:
    """Waits until no other process installs, and yields a folder from which a rename can reach `home`."""
    make_folder(home)
    lock = AsyncFileLock(home / "install.lock", run_in_executor=False)
    try:
        await lock.acquire(blocking=False)
    except TimeoutError:
        progress(0, "Waiting for another Tabyard, which is downloading the browser")
        await lock.acquire()
    try:
        for abandoned in home.glob(_STAGING_PREFIX + "*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=_STAGING_PREFIX, dir=home, ignore_cleanup_errors=True) as path:
            yield Path(path)
    finally:
        await lock.release()


async def _archive_url(settings: Settings, base_url: str, build_name: str, staging: Path) -> str:
    index_url, index = f"{base_url.rstrip('/')}/{_INDEX}", staging / "index.json"
    await _fetch(settings, index_url, index, lambda _share, _message: None)
    try:
        builds = json.loads(index.read_bytes())["channels"]["Stable"]["downloads"][_SHELL]
        urls: dict[str, str] = {build["platform"]: urljoin(index_url, build["url"]) for build in builds}
    except (ValueError, LookupError, TypeError):
        raise BrowserUnavailable(
            f"{_shown(index_url)} is not Chrome for Testing's list of versions. "
            f"Check the mirror and any proxy, or {_ALTERNATIVE}"
        ) from None
    if build_name not in urls:
        raise Unsupported(f"{_shown(index_url)} lists no headless shell for {build_name}. Instead, {_ALTERNATIVE}")
    return urls[build_name]


async def _fetch(settings: Settings, url: str, path: Path, progress: DownloadProgress) -> None:
    def failed(cause: object, advice: str = "Check the network and try again") -> BrowserUnavailable:
        return BrowserUnavailable(f"cannot download {_shown(url)}: {cause}. {advice}, or {_ALTERNATIVE}")

    if not url.lower().startswith(("http://", "https://")):
        raise Blocked(f"{url} is not a web address. Give a mirror whose URL starts with https://.")
    size = received = 0
    try:
        options = client_options(settings, url)
        options.update(timeout=_READ_TIMEOUT_S, follow_redirects=True)
        async with (
            asyncio.timeout(_TOTAL_TIMEOUT_S),
            httpx2.AsyncClient(**options) as client,
            client.stream("GET", url, headers={"Accept-Encoding": "identity"}) as response,
        ):
            if not response.is_success:
                raise failed(f"the server answered {response.status_code}")
            size = int(response.headers.get("Content-Length", 0))
            with path.open("wb") as file:
                async for chunk in response.aiter_bytes():
                    received += file.write(chunk)
                    share = min(received / (size or _USUAL_BYTES), 1) * _TRANSFER_SHARE
                    amount = f"{received // _MEGABYTE} of {-(-size // _MEGABYTE)}" if size else received // _MEGABYTE
                    progress(share, f"Downloading the browser from {response.url.host}: {amount} MB")
    except TimeoutError:
        raise failed(f"it took more than {_TOTAL_TIMEOUT_S // 60} minutes") from None
    except httpx2.TimeoutException:
        raise failed(f"no answer in {_READ_TIMEOUT_S} s", "Check the network and --proxy") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        if "certificate" in str(error).lower():
            raise failed(error, "If a proxy inspects TLS here, give its authority with --ca-certificates") from None
        raise failed(f"it broke off after {received} of {size} bytes" if size else _root_cause(error)) from None


def _shown(url: str) -> str:
    """The URL without the login that a mirror may need."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _root_cause(error: BaseException) -> str:
    """The system's own words, such as "Connection refused", which the HTTP client's errors leave out."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ConnectionError) and cause.errno:
            return os.strerror(cause.errno)
        cause = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else cause.__cause__ or cause.__context__
    return str(error).rstrip(".") or type(error).__name__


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


async def _check_starts(folder: Path, settings: Settings, trial: Trial) -> None:
    program = folder / (f"{_SHELL}.exe" if sys.platform == "win32" else _SHELL)
    if not program.is_file():
        raise UnusableBrowser(f"the archive has no {folder.name}/{program.name}. Check the mirror, or {_ALTERNATIVE}")
    try:
        await trial(program, settings)
    except MissingLibraries:
        # Unless it would replace a copy that works, it is kept, and its launch says how to install the libraries.
        if await _has_working_copy(settings, trial):
            raise BrowserUnavailable(
                "the new version needs libraries that the system lacks, so the old one stays. "
                "Run `tabyard install --force` as root, which installs them, and then this again."
            ) from None
    except BrowserUnavailable as error:
        cause = error.message.replace(str(program), "the downloaded browser")
        raise type(error)(f"{cause} Nothing was installed.") from None


async def _has_working_copy(settings: Settings, trial: Trial) -> bool:
    for program in downloaded_browsers(settings):
        with suppress(BrowserUnavailable):
            await trial(program, settings)
            return True
    return False


def _grant_sandbox_access(folder: Path) -> None:
    # It fails on a file system without permissions, where nothing needs granting.
    if icacls := find_program("icacls"):
        command = [str(icacls), *sandbox_access_arguments(str(folder))]
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)


def _move_into_place(folder: Path, target: Path, old: Path) -> None:
    if target.exists():
        target.rename(old)
    try:
        folder.rename(target)
    except OSError:
        if old.exists():
            old.rename(target)
        raise
