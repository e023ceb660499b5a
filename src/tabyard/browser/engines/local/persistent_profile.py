"""A browser profile that lasts. The browser works on a copy, which is sealed into the store when it closes in order."""

import base64
import io
import os
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tabyard.browser.engines.local.temp_dir import BrowserTempDir, open_untrusted
from tabyard.core.settings import MIB
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import Blocked, StorageFailed, TooLarge

_KIND = "profiles"
_LOCK_S = 8
_MOST_BYTES = 256 * MIB
_CACHES = frozenset({"Cache", "Code Cache", "GPUCache", "DawnGraphiteCache", "DawnWebGPUCache"})


class Profile:
    def __init__(self, store: EncryptedStore, caller: str, name: str) -> None:
        # What the browser does not keep in its files: cookies without an expiry, and which origins have storage.
        self.extras: dict[str, Any] = {}
        self._store, self._key = store, (caller, _KIND, name)
        self._lock = FileLock(store.lock_path(*self._key), thread_local=False)
        self._archive = b""

    def open(self) -> None:
        """Blocks for a while, since the session before may still be saving."""
        try:
            self._lock.acquire(timeout=_LOCK_S)
        except Timeout:
            raise Blocked(
                f"the profile {self._key[2]} is in use by another Tabyard. Stop that, or name another."
            ) from None
        except OSError as error:
            raise StorageFailed(f"cannot lock the profile: {error}. Make room or change --data-dir.") from None
        if record := self._store.get(*self._key):
            self._archive, self.extras = base64.b64decode(record["zip"]), record["extras"]

    def unpack(self, scratch: BrowserTempDir) -> None:
        if self._archive:
            with zipfile.ZipFile(io.BytesIO(self._archive)) as archive:
                archive.extractall(scratch.profile / "Default")
            for path in scratch.profile.rglob("*"):
                scratch.hand_over(path)

    def save(self, scratch: BrowserTempDir) -> None:
        """Only once the browser has gone, so that nothing can swap a folder for a link meanwhile."""
        top, packed, size = scratch.profile / "Default", io.BytesIO(), 0
        if top.resolve() != top:
            raise StorageFailed("the browser left a link in place of its profile, so that was not saved.")
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for folder, inner, names in os.walk(top):
                inner[:] = set(inner) - _CACHES
                for path in (Path(folder, name) for name in names):
                    with suppress(OSError), open_untrusted(path) as file:
                        size += len(content := file.read(_MOST_BYTES + 1 - size))
                        archive.writestr(path.relative_to(top).as_posix(), content)
                    if size > _MOST_BYTES:
                        raise TooLarge(f"the profile is past {_MOST_BYTES // MIB} MiB, so this run was not saved.")
        self._store.put(*self._key, {"zip": base64.b64encode(packed.getvalue()).decode(), "extras": self.extras})

    def release(self) -> None:
        self._lock.release()
