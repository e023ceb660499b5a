"""Browsers that are snaps, as Ubuntu's Chromium is. A snap has a /tmp of its own, and confines itself."""

import re
from pathlib import Path

from tabyard.browser.engines.local.launch_errors import UnusableBrowser
from tabyard.browser.engines.local.temp_dir import browser_user, remove_stale_temp_dirs

_COMMANDS = Path("/snap/bin")
_SCRIPT_BYTES = 4096


def snap_name(program: Path) -> str | None:
    """The snap that this program starts, if any. A snap's command is a link to `snap` itself."""
    if program.resolve().name == "snap":
        return program.name.partition(".")[0]
    return _wrapped_snap(program)


def is_stub(program: Path) -> bool:
    """Whether this is a script that starts a snap which is not installed, as `chromium-browser` is in a container."""
    name = _wrapped_snap(program)
    return name is not None and not (_COMMANDS / name).exists()


def prepare_folder(program: Path, is_confined: bool, has_certificates: bool) -> Path | None:
    """A folder that both we and the snap can see, or None if this is no snap. Raises if a snap cannot do the job."""
    if not (name := snap_name(program)):
        return None
    if browser_user():
        raise UnusableBrowser(f"{program} is a snap, which cannot run as `nobody`. Start Tabyard without root.")
    if is_confined:
        raise UnusableBrowser(f"{program} is a snap, which cannot run in another sandbox. Use --sandbox chromium.")
    if has_certificates:
        raise UnusableBrowser(f"{program} is a snap, which cannot be given --ca-certificates. Run `tabyard install`.")
    folder = Path.home() / "snap" / name / "common"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UnusableBrowser(
            f"{program} is a snap, and {folder} cannot be made: {error.strerror}. Run `tabyard install`."
        ) from None
    remove_stale_temp_dirs(folder)
    return folder


def _wrapped_snap(program: Path) -> str | None:
    try:
        with program.open("rb") as file:
            start = file.read(_SCRIPT_BYTES)
    except OSError:
        return None
    command = re.search(rb"/snap/bin/([\w-]+)", start) if start.startswith(b"#!") else None
    return command[1].decode() if command else None
