"""A browser's temporary folder, and the files that cross between it and the server.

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
_USUAL_PARENT = "/tmp"
# The browser makes Unix sockets below it, whose paths must be short.
_LONGEST_PARENT = 30
# A folder this young may not have been locked yet.
_SWEPT_AFTER_S = 60


@dataclass(frozen=True)
class SystemUser:
    uid: int
    gid: int

    def can_reach(self, path: Path) -> bool:
        """By the permissions for others: this user owns nothing, and is in no group."""
        return all(step.stat().st_mode & stat.S_IXOTH for step in (path, *path.parents))


def browser_user() -> SystemUser | None:
    """Whom the browser runs as, if not this process's own user. Root of a one-user namespace has nobody to become."""
    if sys.platform == "win32" or os.geteuid() != 0:
        return None
    id_map = Path("/proc/self/uid_map")
    ranges = [map(int, line.split()) for line in id_map.read_text().splitlines()] if id_map.exists() else None
    if ranges is not None and not any(first <= _NOBODY < first + count for first, _, count in ranges):
        return None
    return SystemUser(_NOBODY, _NOBODY)


class BrowserTempDir:
    def __init__(self, user: SystemUser | None) -> None:
        self.user = user
        # Whether the browser must take `home` for its home folder, even where it could see the real one.
        self.is_home = bool(user)
        parent = Path(tempfile.gettempdir()).resolve()
        is_unfit = (user and not user.can_reach(parent)) or (
            sys.platform == "linux" and len(bytes(parent)) > _LONGEST_PARENT
        )
        self.root = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=_USUAL_PARENT if is_unfit else parent))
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
        """One that the browser may write to. Only safe before it has started."""
        folder.mkdir(mode=0o700)
        self.hand_over(folder)

    def write(self, path: Path, content: bytes) -> None:
        """Only safe before the browser has started."""
        path.write_bytes(content)
        self.hand_over(path)

    def stage(self, source: Path, group: str) -> Path:
        """A copy that the browser can read, under the same name. It stays until its group is discarded."""
        (self.uploads / group).mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=self.uploads / group))
        copy, times = Path(shutil.copyfile(source, folder / source.name)), source.stat()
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

    def hand_over(self, path: Path) -> None:
        if self.user and sys.platform != "win32":
            os.chown(path, self.user.uid, self.user.gid)


def open_untrusted(path: Path) -> BinaryIO:
    """Opens a plain file that the browser wrote. A link in its place could lead to the server's secrets."""
    careful = 0
    if sys.platform != "win32":
        careful = os.O_NOFOLLOW | os.O_NONBLOCK
    file = open(path, "rb", opener=lambda name, flags: os.open(name, flags | careful))  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(0, "the browser left no plain file")
    return file


def sweep() -> None:
    """Removes the folders of servers that died together with their reapers, as in a power cut."""
    if sys.platform == "win32":
        return
    for folder in [
        found for parent in {tempfile.gettempdir(), _USUAL_PARENT} for found in Path(parent).glob(_PREFIX + "*")
    ]:
        with suppress(OSError):
            found = folder.lstat()
            if found.st_uid == os.geteuid() and time.time() - found.st_mtime > _SWEPT_AFTER_S:
                held = _lock(folder)
                shutil.rmtree(folder, ignore_errors=True)
                if held is not None:
                    os.close(held)


def _lock(folder: Path) -> int | None:
    """Marks the folder as in use for as long as this process lives. Raises OSError if it already is."""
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
