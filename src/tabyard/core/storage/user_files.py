"""Reads and writes a file that a user names, with errors that say what to do."""

from pathlib import Path

from tabyard.core.settings import MIB
from tabyard.core.storage.private_files import remedy, write_atomically
from tabyard.errors import StorageFailed, TooLarge


def read_limited(path: Path, limit: int) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise StorageFailed(f"cannot read {path}: {error.strerror}. Check the path.") from None
    if len(content) > limit:
        raise TooLarge(f"{path} is past the limit of {limit // MIB} MiB. Check that it is the right file.")
    return content


def write_private(path: Path, content: bytes) -> None:
    try:
        write_atomically(path.expanduser().absolute(), content)
    except OSError as error:
        raise StorageFailed(
            f"cannot write {path}: {error.strerror}. {remedy(error)}, or choose another file."
        ) from None
