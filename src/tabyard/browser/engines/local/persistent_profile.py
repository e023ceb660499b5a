"""Persistent browser profiles (`--profile`), which are kept in the encrypted store."""

import base64
import io
import os
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from tabyard.browser.engines.local.temp_dir import BrowserTempDir, open_untrusted
from tabyard.core.settings import MIB
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import Blocked, StorageFailed, TooLarge

_KIND = "profiles"
_LOCK_TIMEOUT_S = 8
_MAX_BYTES = 256 * MIB
_CACHES = frozenset({"Cache", "Code Cache", "GPUCache", "DawnGraphiteCache", "DawnWebGPUCache"})


class Profile:
    """A named profile. The browser works on a copy, which is encrypted into the store after a clean shutdown."""

    def __init__(self, store: EncryptedStore, caller: str, name: str) -> None:
        from filelock import FileLock  # Slow to import, and most servers use no profile.

        # What the browser does not keep in its files: cookies without an expiry, and which origins have storage.
        self.extras: dict[str, Any] = {}
        self._store = store
        self._key = (caller, _KIND, name)
        self._lock = FileLock(store.lock_path(*self._key), thread_local=False)
        self._archive = b""

    def open(self) -> None:
        """Lock and load the profile. It may block for a while, since the previous session may still be saving."""
        from filelock import Timeout

        try:
            self._lock.acquire(timeout=_LOCK_TIMEOUT_S)
        except Timeout:
            raise Blocked(
                f"the profile {self._key[2]} is in use by another Tabyard. Stop that, or name another."
            ) from None
        except OSError as error:
            raise StorageFailed(f"cannot lock the profile: {error}. Make room or change --data-dir.") from None
        if record := self._store.get(*self._key):
            self._archive, self.extras = base64.b64decode(record["zip"]), record["extras"]

    def unpack(self, temp_dir: BrowserTempDir) -> None:
        if self._archive:
            with zipfile.ZipFile(io.BytesIO(self._archive)) as archive:
                archive.extractall(temp_dir.profile / "Default")
            for path in temp_dir.profile.rglob("*"):
                temp_dir.give_to_browser(path)

    def save(self, temp_dir: BrowserTempDir) -> None:
        """Store the profile. Call it only after the browser has exited, so that no folder can be swapped for a link."""
        top = temp_dir.profile / "Default"
        packed = io.BytesIO()
        size = 0
        if top.resolve() != top:
            raise StorageFailed("the browser left a link in place of its profile, so that was not saved.")
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for folder, subfolders, names in os.walk(top):
                subfolders[:] = set(subfolders) - _CACHES
                for path in (Path(folder, name) for name in names):
                    with suppress(OSError), open_untrusted(path) as file:
                        content = file.read(_MAX_BYTES + 1 - size)
                        size += len(content)
                        archive.writestr(path.relative_to(top).as_posix(), content)
                    if size > _MAX_BYTES:
                        raise TooLarge(f"the profile is past {_MAX_BYTES // MIB} MiB, so this run was not saved.")
        self._store.put(*self._key, {"zip": base64.b64encode(packed.getvalue()).decode(), "extras": self.extras})

    def release(self) -> None:
        self._lock.release()
