"""The files that a confined browser can see. Only listed paths: a read-only root would still show secrets."""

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
    """A sandbox's file system and environment. Each table maps a path inside to the path, or link target, outside."""

    executable: Path
    links: dict[str, str] = field(default_factory=dict)
    readable: dict[str, str] = field(default_factory=dict)
    writable: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)


def mounts_for(executable: Path, temp_dir: BrowserTempDir) -> Mounts:
    executable = executable.resolve()
    mounts = Mounts(executable)
    for path in map(Path, _SYSTEM):
        if path.is_symlink() and is_visible(path.resolve()):
            mounts.links[str(path)] = str(path.resolve())
        elif path.exists():
            mounts.readable[str(path)] = str(path)
    if not is_visible(executable):
        mounts.executable = _PROGRAM / executable.name
        source = program_files(executable)
        mounts.readable[str(mounts.executable if source == executable else _PROGRAM)] = str(source)
    mounts.readable[str(temp_dir.uploads)] = str(temp_dir.uploads)
    mounts.writable = {str(folder): str(folder) for folder in (temp_dir.home, temp_dir.downloads)}
    mounts.variables = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    mounts.variables |= {"HOME": str(temp_dir.home), "PATH": "/usr/bin:/bin"}
    return mounts


def is_visible(real_path: Path) -> bool:
    return any(real_path.is_relative_to(path) for path in _SYSTEM)
