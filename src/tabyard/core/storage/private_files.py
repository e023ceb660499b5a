"""Folders and files that only their owner can open, whatever the umask."""

import errno
import os
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

FOLDER_MODE = 0o700
FILE_MODE = 0o600
_TEMP_PREFIX, _TEMP_SUFFIX = ".tabyard-", ".part"
_MAX_WRITE_S = 3600


def make_folder(folder: Path) -> None:
    """Makes the folder and its missing parents. One that exists keeps its permissions."""
    for each in reversed([folder, *folder.parents]):
        if not each.is_dir():
            each.mkdir(mode=FOLDER_MODE, exist_ok=True)


def restrict(path: Path) -> bool:
    """Takes away all access but the owner's, and says whether there was any. Skips links and other users' files."""
    if sys.platform != "win32":
        # The path may be missing, and some file systems have no modes.
        with suppress(OSError):
            status = path.lstat()
            if status.st_mode & 0o077 and status.st_uid == os.geteuid() and not stat.S_ISLNK(status.st_mode):
                path.chmod(status.st_mode & 0o700)
                return True
    return False


def remedy(error: OSError) -> str:
    """The start of a sentence that says what to do about a failed write."""
    return "Make room" if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else "Make the folder writable"


@contextmanager
def temp_file_beside(path: Path, content: bytes) -> Iterator[Path]:
    """A complete temporary file in the folder of `path`, to be renamed or linked to it."""
    make_folder(path.parent)
    remove_abandoned(path.parent.glob(f"{_TEMP_PREFIX}*{_TEMP_SUFFIX}"))
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=_TEMP_PREFIX, suffix=_TEMP_SUFFIX)
    with ExitStack() as stack:
        stack.callback(Path(name).unlink, missing_ok=True)
        file = stack.enter_context(os.fdopen(descriptor, "wb"))
        _try_lock(descriptor)
        file.write(content)
        file.flush()
        os.fsync(descriptor)
        if sys.platform == "win32":
            # Windows cannot rename an open file.
            file.close()
        yield Path(name)


def sync_folder(folder: Path) -> None:
    """Makes a rename in it outlast a power cut, on the systems that need and allow that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove_abandoned(temp_files: Iterable[Path]) -> None:
    """Removes those of the temporary files whose writer was killed."""
    for temp_file in temp_files:
        with suppress(OSError):
            status = temp_file.stat()
            with temp_file.open("r+b") as file:
                # A writer locks its file before the first byte, so an empty one may just have been made.
                is_unheld = status.st_size > 0 and _try_lock(file.fileno())
            if is_unheld or status.st_mtime < time.time() - _MAX_WRITE_S:
                temp_file.unlink()


def _try_lock(descriptor: int) -> bool:
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
    return False


def write_atomically(path: Path, content: bytes) -> None:
    """Writes a file that only its owner can open. A failure leaves what was there."""
    with temp_file_beside(path, content) as temp_file:
        temp_file.replace(path)
    sync_folder(path.parent)


def create_once(path: Path, make: Callable[[], bytes]) -> None:
    if not path.exists():
        # A link never replaces: of two servers that start together, both use the first one's file.
        with temp_file_beside(path, make()) as temp_file, suppress(FileExistsError):
            os.link(temp_file, path)
