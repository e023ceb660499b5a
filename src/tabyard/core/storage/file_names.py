"""Names for the files that a caller is given: safe on every system, and overwriting nothing."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from tabyard.core.storage.private_files import FILE_MODE, make_folder, remedy
from tabyard.core.untrusted_text import readable
from tabyard.errors import StorageFailed

_MAX_NAME_BYTES = 200
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_ENDING = re.compile(r"(\.tar)?\.[^. ]{1,10}$")


def safe_name(suggested: str) -> str:
    name = _UNSAFE.sub("_", readable(suggested)).strip(". ") or "download"
    stem, ending = _split(name)
    stem = stem.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    return f"_{stem}{ending}" if _WINDOWS_DEVICE.match(name) else stem + ending


def _split(name: str) -> tuple[str, str]:
    ending = _ENDING.search(name)
    return (name[: ending.start()], ending[0]) if ending else (name, "")


def candidates(suggested: str) -> Iterator[str]:
    return _numbered(safe_name(suggested))


def _numbered(name: str) -> Iterator[str]:
    stem, ending = _split(name)
    return (f"{stem} ({number}){ending}" if number else name for number in itertools.count())


def is_plain(name: str) -> bool:
    """Whether a file can have this name. With its number, it may be longer than `safe_name` leaves one."""
    return bool(name) and name == readable(name).strip(". ") and len(name.encode()) < 256 and not _UNSAFE.search(name)


def claim(folder: Path, suggested: str) -> Path:
    """Creates a new, empty file under a safe name. Creating it exclusively settles any race for the name."""
    try:
        return _claim(folder / safe_name(suggested))
    except OSError as error:
        raise _unwritable(folder, error) from None


def save_download(folder: Path, suggested: str, content: bytes) -> Path:
    """Writes a new file in the downloads folder, under a safe and unused name."""
    try:
        return save_new(folder / safe_name(suggested), content)
    except OSError as error:
        raise _unwritable(folder, error) from None


def rename_download(old: Path, suggested: str) -> Path:
    """Gives a file a safe and unused name in its folder. It keeps its ending if the new name has none."""
    name = safe_name(suggested if _split(suggested)[1] else suggested + _split(old.name)[1])
    if name == old.name:
        return old
    new = claim(old.parent, name)
    try:
        return old.replace(new)
    except OSError as error:
        new.unlink(missing_ok=True)
        raise StorageFailed(f"cannot rename {old}: {error.strerror}. Download it again.") from None


def save_new(wanted: Path, content: bytes) -> Path:
    """Writes a new file, with a number in its name if `wanted` is taken. A failure leaves no file."""
    path = _claim(wanted)
    try:
        path.write_bytes(content)
    except OSError:
        path.unlink(missing_ok=True)
        raise
    return path


def _unwritable(folder: Path, error: OSError) -> StorageFailed:
    return StorageFailed(f"cannot write to {folder}: {error.strerror}. {remedy(error)} or change --downloads.")


def _claim(wanted: Path) -> Path:
    make_folder(wanted.parent)
    return next(filter(_create, map(wanted.with_name, _numbered(wanted.name))))


def _create(path: Path) -> bool:
    try:
        path.touch(FILE_MODE, exist_ok=False)
    except FileExistsError:
        return False
    return True
