"""The store for logins, tokens, traces and other records that outlast the process."""

import hashlib
import json
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cryptography.fernet import Fernet, InvalidToken

from tabyard.core.settings import Settings
from tabyard.core.storage.private_files import (
    FILE_MODE,
    create_once,
    make_folder,
    remedy,
    write_atomically,
)
from tabyard.errors import InvalidSettings, StorageFailed

if TYPE_CHECKING:
    from tabyard.core.storage.bucket import Bucket

_FORMAT_VERSION = 1


class EncryptedStore:
    """Encrypted JSON records by caller, kind and name, in the data folder or a bucket. Writes are atomic."""

    def __init__(self, settings: Settings) -> None:
        self._root = settings.data_dir
        self._key = settings.store_key
        self._backend = bucket_of(settings) if settings.store else _FolderBackend(settings.data_dir)

    def put(self, caller: str, kind: str, name: str, record: Any) -> None:
        self._backend.write(_record_key(caller, kind, name), self.pack(record))

    def get(self, caller: str, kind: str, name: str) -> Any | None:
        content = self._backend.read(key := _record_key(caller, kind, name))
        return None if content is None else self.unpack(content, self._place_of(key))

    def readable_records(self, caller: str, kind: str) -> list[Any]:
        """The records of a kind, without those that are damaged or have another key. Raises if that leaves none."""
        records, problems = [], []
        for name in self.names(caller, kind):
            if (content := self._backend.read(key := _record_key(caller, kind, name))) is not None:
                try:
                    records.append(self.unpack(content, self._place_of(key)))
                except StorageFailed as error:
                    problems.append(error)
        if problems and not records:
            raise problems[0]
        return records

    def delete(self, caller: str, kind: str, name: str) -> None:
        self._backend.delete(_record_key(caller, kind, name))

    def names(self, caller: str, kind: str) -> list[str]:
        found = self._backend.names(_folder(caller, kind))
        return sorted(name.removesuffix(".json") for name in found if name.endswith(".json"))

    def lock_path(self, caller: str, kind: str, name: str) -> Path:
        """Creates a lock file, since a lock library would leave it and its folders open to other users."""
        path = self._root / _folder(caller, kind) / f"{name}.lock"
        try:
            make_folder(path.parent)
            path.touch(FILE_MODE)
        except OSError as error:
            raise StorageFailed(
                f"cannot write {path}: {error.strerror}. {remedy(error)} or change --data-dir."
            ) from None
        return path

    def lock(self, caller: str, kind: str, name: str, seconds: float) -> AbstractAsyncContextManager[object]:
        """A lock among all servers that use this store. Raises `OSError` if it stays taken."""
        return self._backend.lock(f"{_folder(caller, kind)}/{name}.lock", seconds)

    def pack(self, record: Any) -> bytes:
        """A record as the bytes that are stored: encrypted, in an envelope with the format's version."""
        return json.dumps({"version": _FORMAT_VERSION, "fernet": self.encrypt(record)}).encode()

    def unpack(self, content: bytes, place: str) -> Any:
        try:
            envelope = json.loads(content)
            if envelope["version"] != _FORMAT_VERSION:
                raise StorageFailed(f"{place} was written by a newer Tabyard. Upgrade to read it.")
            return json.loads(self._cipher().decrypt(envelope["fernet"]))
        except (ValueError, KeyError, TypeError, InvalidToken):
            raise StorageFailed(f"{place} is damaged, or was encrypted with another key. Save it again.") from None

    def encrypt(self, record: Any) -> str:
        """Encrypts a record to text that only a holder of this store's key can read or make."""
        return self._cipher().encrypt(json.dumps(record).encode()).decode()

    def decrypt(self, text: str) -> Any | None:
        try:
            return json.loads(self._cipher().decrypt(text))
        except (ValueError, InvalidToken):
            return None

    def _place_of(self, key: str) -> str:
        """Where a record is, for an error message."""
        return str(self._root / key) if isinstance(self._backend, _FolderBackend) else key

    def _cipher(self) -> Fernet:
        if self._key:
            return Fernet(self._key.get_secret_value())
        path = self._root / "store.key"
        try:
            create_once(path, Fernet.generate_key)
            return Fernet(path.read_bytes())
        except OSError as error:
            raise StorageFailed(f"cannot keep a key in {self._root}: {error.strerror}. Change --data-dir.") from None
        except ValueError:
            raise StorageFailed(f"the key {path} is damaged. Restore it, or delete it and save anew.") from None


def bucket_of(settings: Settings) -> "Bucket":
    assert settings.store
    try:
        from tabyard.core.storage.bucket import bucket_at
    except ImportError:
        raise InvalidSettings("--store needs the cluster extra. Install Tabyard again, as `.[cluster]`.") from None
    return bucket_at(settings.store)


def _folder(caller: str, kind: str) -> str:
    return f"store/{hashlib.sha256(caller.encode()).hexdigest()[:32]}/{kind}"


def _record_key(caller: str, kind: str, name: str) -> str:
    return f"{_folder(caller, kind)}/{name}.json"


class _FolderBackend:
    """The part of `Bucket` that the store needs, on files in the data folder."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def read(self, key: str) -> bytes | None:
        try:
            return (self._root / key).read_bytes() if (self._root / key).exists() else None
        except OSError as error:
            raise StorageFailed(f"cannot read {self._root / key}: {error.strerror}. Check its permissions.") from None

    def write(self, key: str, content: bytes) -> None:
        try:
            write_atomically(path := self._root / key, content)
        except OSError as error:
            raise StorageFailed(
                f"cannot write {path}: {error.strerror}. {remedy(error)} or change --data-dir."
            ) from None

    def delete(self, key: str) -> None:
        try:
            (path := self._root / key).unlink(missing_ok=True)
        except OSError as error:
            raise StorageFailed(f"cannot remove {path}: {error.strerror}. Check its permissions.") from None

    def names(self, folder: str) -> list[str]:
        return [path.name for path in (self._root / folder).glob("*")]

    def lock(self, key: str, seconds: float) -> AbstractAsyncContextManager[object]:
        import filelock

        make_folder((path := self._root / key).parent)
        return filelock.AsyncFileLock(path, seconds, FILE_MODE)
