"""Durable state, keyed by caller: encrypted JSON records, each written atomically."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from cryptography.fernet import Fernet, InvalidToken

from tabyard.errors import StorageFailed

_FORMAT_VERSION = 1


class Store:
    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, caller: str, kind: str, name: str, record: Any) -> None:
        path = self._folder(caller, kind) / f"{name}.json"
        sealed = self.seal(record)
        try:
            write_atomically(path, json.dumps({"version": _FORMAT_VERSION, "fernet": sealed}).encode())
        except OSError as error:
            raise StorageFailed(f"cannot write {path}: {error.strerror}. Make room or change --data-dir.") from None

    def get(self, caller: str, kind: str, name: str) -> Any | None:
        path = self._folder(caller, kind) / f"{name}.json"
        if not path.exists():
            return None
        try:
            envelope = json.loads(path.read_bytes())
            if envelope["version"] != _FORMAT_VERSION:
                raise StorageFailed(f"{path} was written by a newer Tabyard. Upgrade to read it.")
            return json.loads(self._cipher().decrypt(envelope["fernet"]))
        except OSError as error:
            raise StorageFailed(f"cannot read {path}: {error.strerror}. Check its permissions.") from None
        except (ValueError, KeyError, TypeError, InvalidToken):
            raise StorageFailed(f"{path} is damaged, or was sealed with another key. Save it again.") from None

    def delete(self, caller: str, kind: str, name: str) -> None:
        path = self._folder(caller, kind) / f"{name}.json"
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise StorageFailed(f"cannot remove {path}: {error.strerror}. Check its permissions.") from None

    def lock_path(self, caller: str, kind: str, name: str) -> Path:
        return self._folder(caller, kind) / f"{name}.lock"

    def names(self, caller: str, kind: str) -> list[str]:
        return sorted(path.stem for path in self._folder(caller, kind).glob("*.json"))

    def seal(self, record: Any) -> str:
        """Text that only a holder of this store's key can read or make."""
        try:
            return self._cipher().encrypt(json.dumps(record).encode()).decode()
        except OSError as error:
            raise StorageFailed(f"cannot keep a key in {self._root}: {error.strerror}. Change --data-dir.") from None

    def unseal(self, text: str) -> Any | None:
        try:
            return json.loads(self._cipher().decrypt(text))
        except (ValueError, InvalidToken):
            return None

    def _folder(self, caller: str, kind: str) -> Path:
        return self._root / "store" / hashlib.sha256(caller.encode()).hexdigest()[:32] / kind

    def _cipher(self) -> Fernet:
        path = self._root / "store.key"
        create_once(path, Fernet.generate_key)
        try:
            return Fernet(path.read_bytes())
        except ValueError:
            raise StorageFailed(f"the key {path} is damaged. Restore it, or delete it and save anew.") from None


def write_atomically(path: Path, content: bytes) -> None:
    """Owner-only. A failure leaves what was there."""
    draft = _draft(path, content)
    try:
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def create_once(path: Path, make: Callable[[], bytes]) -> None:
    if not path.exists():
        draft = _draft(path, make())
        # A link never replaces: of two servers that start together, both use the first one's file.
        with suppress(FileExistsError):
            os.link(draft, path)
        draft.unlink()


def _draft(path: Path, content: bytes) -> Path:
    """A complete, owner-only file next to `path`."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    descriptor, name = tempfile.mkstemp(dir=path.parent, suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
    except OSError:
        Path(name).unlink()
        raise
    return Path(name)
