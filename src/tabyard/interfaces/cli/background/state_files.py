"""The files through which commands find the background process of their working directory."""

import hashlib
import os
import stat
import sys
from pathlib import Path
from typing import BinaryIO

from tabyard.errors import Blocked, StorageFailed
from tabyard.interfaces.cli.background.protocol import Message, decode, encode

# A socket's path may have 103 bytes on macOS, and the name of ours takes 22.
_MAX_FOLDER = 80


class StateFiles:
    """The socket, locks, log and address file of one working directory's background process."""

    def __init__(self, directory: str) -> None:
        self.folder = _private_folder()
        stem = self.folder / hashlib.sha256(os.fsencode(os.path.normcase(directory))).hexdigest()[:16]
        self.socket = stem.with_suffix(".sock")
        self.log = stem.with_suffix(".log")
        # Held by the process while it lives. The system lets go of it however the process dies.
        self.life_lock = stem.with_suffix(".life")
        # Held by the command that is starting the process.
        self.start_lock = stem.with_suffix(".start")
        # Names the files of the sessions that the last process parked.
        self.parked_index = stem.with_suffix(".parked")
        self._record = stem.with_suffix(".json")

    def publish(self, token: str, port: int | None) -> None:
        draft = self._record.with_suffix(".new")
        draft.touch(mode=0o600)
        draft.write_bytes(encode(pid=os.getpid(), token=token, port=port))
        draft.replace(self._record)

    def unpublish(self) -> None:
        self._record.unlink(missing_ok=True)
        self.socket.unlink(missing_ok=True)

    def forget_parked(self) -> bool:
        """Removes the parked sessions, and says whether there were any."""
        files = list(self.folder.glob(f"{self.parked_index.stem}.*.session"))
        for path in (*files, self.parked_index):
            path.unlink(missing_ok=True)
        return bool(files)

    def running_process(self) -> Message | None:
        """What the process published, if it is alive."""
        try:
            record = decode(self._record.read_bytes())
        except (FileNotFoundError, ConnectionError):
            return None
        with self.life_lock.open("ab") as file:
            return None if lock(file, wait=False) else record


def lock(file: BinaryIO, wait: bool) -> bool:
    """Locks a file until it is closed. Without `wait` this is a probe, which does not disturb other probes."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _private_folder() -> Path:
    if sys.platform == "win32":
        # Its access list, which new folders inherit, already keeps other users out.
        return _made(Path(os.environ.get("LOCALAPPDATA") or Path.home(), "tabyard", "run"))
    else:
        name = f"tabyard-cli-{os.geteuid()}"
        bases = filter(None, map(os.environ.get, ("XDG_RUNTIME_DIR", "TMPDIR")))
        folders = [Path(base, name) for base in bases if Path(base).is_absolute() and os.access(base, os.W_OK)]
        folder = _made(next((f for f in folders if len(os.fsencode(f)) <= _MAX_FOLDER), Path("/tmp", name)))
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o077:
            raise Blocked(
                f"{folder} is not a folder that only you can open, so others could take over your pages. "
                "Remove it, or point XDG_RUNTIME_DIR at a folder of your own."
            )
        return folder


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StorageFailed(
            f"cannot make {folder}: {error.strerror}. Set XDG_RUNTIME_DIR to a writable folder."
        ) from None
    return folder
