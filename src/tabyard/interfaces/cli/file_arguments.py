"""Files that a command is given."""

from pathlib import Path

from tabyard.core.settings import MIB
from tabyard.core.storage.encrypted_store import write_atomically
from tabyard.core.storage.private_files import remedy
from tabyard.errors import StorageFailed, TooLarge


def read_limited(path: Path, most_bytes: int) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise StorageFailed(f"cannot read {path}: {error.strerror}. Check the path.") from None
    if len(content) > most_bytes:
        raise TooLarge(f"{path} is past the limit of {most_bytes // MIB} MiB. Check that it is the right file.")
    return content


def write_private(path: Path, content: bytes) -> None:
    try:
        write_atomically(path.expanduser().absolute(), content)
    except OSError as error:
        raise StorageFailed(
            f"cannot write {path}: {error.strerror}. {remedy(error)}, or choose another file."
        ) from None
