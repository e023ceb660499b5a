"""All that a confined browser sees of this machine. Named paths only: a read-only root would still show secrets."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from tabyard.browser.engines.local.temp_dir import BrowserTempDir
from tabyard.browser.engines.sandboxes.base import program_files

_PROGRAMS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec")
_SYSTEM = (
    *(f"/{name}" for name in _PROGRAMS),
    *(f"/usr/{name}" for name in (*_PROGRAMS, "share")),
    *(f"/usr/local/{name}" for name in ("bin", "lib", "share/fonts")),
    "/etc/alternatives",
    "/etc/ca-certificates/extracted",
    "/etc/chromium",
    "/etc/chromium.d",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/opt/chrome",
    "/etc/pki/ca-trust",
    "/etc/ssl/certs",
    "/var/cache/fontconfig",
)
_VARIABLES = ("LANG", "LANGUAGE", "LC_ALL", "TZ")
_PROGRAM = Path("/run/browser")


@dataclass
class Mounts:
    """Each table goes from the path inside to the path, or the link's target, outside."""

    executable: Path
    links: dict[str, str] = field(default_factory=dict)
    readable: dict[str, str] = field(default_factory=dict)
    writable: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)


def visible(executable: Path, scratch: BrowserTempDir) -> Mounts:
    seen = Mounts(executable := executable.resolve())
    for path in map(Path, _SYSTEM):
        if path.is_symlink() and is_visible(path.resolve()):
            seen.links[str(path)] = str(path.resolve())
        elif path.exists():
            seen.readable[str(path)] = str(path)
    if not is_visible(executable):
        seen.executable, source = _PROGRAM / executable.name, program_files(executable)
        seen.readable[str(seen.executable if source == executable else _PROGRAM)] = str(source)
    seen.readable[str(scratch.uploads)] = str(scratch.uploads)
    seen.writable = {str(folder): str(folder) for folder in (scratch.home, scratch.downloads)}
    seen.variables = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    seen.variables |= {"HOME": str(scratch.home), "PATH": "/usr/bin:/bin"}
    return seen


def is_visible(real_path: Path) -> bool:
    return any(real_path.is_relative_to(path) for path in _SYSTEM)
