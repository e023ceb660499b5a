"""Names for the files that a caller is given: safe on every system, and overwriting nothing."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from tabyard.errors import StorageFailed
from tabyard.view.quoting import readable

_LONGEST_NAME_BYTES = 200
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_ENDING = re.compile(r"(\.tar)?\.[^. ]{1,10}$")


def safe_name(suggested: str) -> str:
    name = _UNSAFE.sub("_", readable(suggested)).strip(". ") or "download"
    stem, ending = _split(name)
    stem = stem.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
    return "_" * bool(_WINDOWS_DEVICE.match(name)) + stem + ending


def _split(name: str) -> tuple[str, str]:
    ending = _ENDING.search(name)
    return (name[: ending.start()], ending[0]) if ending else (name, "")


def candidates(suggested: str) -> Iterator[str]:
    stem, ending = _split(safe_name(suggested))
    return (f"{stem}{f' ({number})' * bool(number)}{ending}" for number in itertools.count())


def is_plain(name: str) -> bool:
    """Whether a file can have this name. With its number, it may be longer than `safe_name` leaves one."""
    return bool(name) and name == readable(name).strip(". ") and len(name.encode()) < 256 and not _UNSAFE.search(name)


def claim(folder: Path, suggested: str) -> Path:
    """A new, empty file. Creating it exclusively settles any race for the name."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return next(folder / name for name in candidates(suggested) if _create(folder / name))
    except OSError as error:
        raise StorageFailed(f"cannot write to {folder}: {error.strerror}. Make room or change --downloads.") from None


def _create(path: Path) -> bool:
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
