"""A browser's temp dir, and the files that cross between it and the server.

The browser may be hostile and the server may be root. So the browser owns only folders that it cannot replace, and
nothing in them is trusted to be what its name says.
"""

import os
import shutil
import stat
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

_PREFIX = "tabyard-browser-"
_NOBODY = 65534
_FALLBACK_PARENT = "/tmp"
# The browser makes Unix sockets below the temp dir, and their paths must be short.
_MAX_PARENT_LENGTH = 30
# A folder this young may not have been locked yet.
_SWEPT_AFTER_S = 60


@dataclass(frozen=True)
class SystemUser:
    uid: int
    gid: int

    def can_reach(self, path: Path) -> bool:
        """Whether this user may enter `path`. It owns nothing and is in no group, so only the bits for others count."""
        return all(step.stat().st_mode & stat.S_IXOTH for step in (path, *path.parents))


def browser_user() -> SystemUser | None:
    """The user to run the browser as: `nobody` if we are root and that user exists in our namespace, or else None."""
    if sys.platform == "win32" or os.geteuid() != 0:
        return None
    id_map = Path("/proc/self/uid_map")
    ranges = [map(int, line.split()) for line in id_map.read_text().splitlines()] if id_map.exists() else None
    if ranges is not None and not any(first <= _NOBODY < first + count for first, _, count in ranges):
        return None
    return SystemUser(_NOBODY, _NOBODY)


class BrowserTempDir:
    """A browser's home, profile, downloads and uploads folders, which are removed when it closes."""

    def __init__(self, user: SystemUser | None, parent: Path | None = None) -> None:
        self.user = user
        # Whether the browser must use `home` as its home folder, even where it could see the real one.
        self.overrides_home = bool(user)
        self.root = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent or _default_parent(user)))
        self._lock = _lock(self.root)
        self.home, self.downloads, self.uploads = self.root / "home", self.root / "downloads", self.root / "uploads"
        self.profile = self.home / "profile"
        self.uploads.mkdir()
        self.uploads.chmod(0o755)
        self.make_folder(self.home)
        self.make_folder(self.downloads)
        if user and sys.platform != "win32":
            os.chown(self.root, -1, user.gid)
            self.root.chmod(0o710)

    def make_folder(self, folder: Path) -> None:
        """Make a folder that the browser may write to. Only safe before the browser has started."""
        folder.mkdir(mode=0o700)
        self.give_to_browser(folder)

    def write(self, path: Path, content: bytes) -> None:
        """Write a file that the browser owns. Only safe before the browser has started."""
        path.write_bytes(content)
        self.give_to_browser(path)

    def stage(self, source: Path, group: str) -> Path:
        """Copy a file for upload to where the browser can read it. The copy stays until its group is discarded."""
        (self.uploads / group).mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=self.uploads / group))
        copy = Path(shutil.copyfile(source, folder / source.name))
        times = source.stat()
        os.utime(copy, ns=(times.st_atime_ns, times.st_mtime_ns))
        for path, mode in ((folder.parent, 0o755), (folder, 0o755), (copy, 0o644)):
            path.chmod(mode)
        return copy

    def discard(self, group: str) -> None:
        shutil.rmtree(self.uploads / group, ignore_errors=True)

    def remove(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def give_to_browser(self, path: Path) -> None:
        if self.user and sys.platform != "win32":
            os.chown(path, self.user.uid, self.user.gid)


def _default_parent(user: SystemUser | None) -> Path:
    parent = Path(tempfile.gettempdir()).resolve()
    is_too_long = sys.platform == "linux" and len(bytes(parent)) > _MAX_PARENT_LENGTH
    return Path(_FALLBACK_PARENT) if is_too_long or (user and not user.can_reach(parent)) else parent


def open_untrusted(path: Path) -> BinaryIO:
    """Open a regular file that the browser wrote. A link is refused, since it could lead to the server's secrets."""
    safety_flags = 0
    if sys.platform != "win32":
        safety_flags = os.O_NOFOLLOW | os.O_NONBLOCK
    file = open(path, "rb", opener=lambda name, flags: os.open(name, flags | safety_flags))  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(0, "the browser left no plain file")
    return file


def remove_stale_temp_dirs(only_in: Path | None = None) -> None:
    """Remove the temp dirs of servers that died together with their reapers, as in a power cut."""
    if sys.platform == "win32":
        return
    parents = {str(only_in)} if only_in else {tempfile.gettempdir(), _FALLBACK_PARENT}
    for folder in [found for parent in parents for found in Path(parent).glob(_PREFIX + "*")]:
        with suppress(OSError):
            found = folder.lstat()
            if found.st_uid == os.geteuid() and time.time() - found.st_mtime > _SWEPT_AFTER_S:
                descriptor = _lock(folder)
                shutil.rmtree(folder, ignore_errors=True)
                if descriptor is not None:
                    os.close(descriptor)


def _lock(folder: Path) -> int | None:
    """Mark the folder as in use for as long as this process lives. Raises OSError if it already is."""
    if sys.platform == "win32":
        return None
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
