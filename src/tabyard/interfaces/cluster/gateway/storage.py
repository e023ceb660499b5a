"""Checkpoints, files and flows in the gateway's bucket, laid out as in a data folder. Every method blocks."""

import base64
import itertools
import secrets
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore, bucket_of
from tabyard.core.storage.file_names import candidates, is_plain, safe_name
from tabyard.core.storage.private_files import write_atomically
from tabyard.errors import InvalidArgument, NotFound, StorageFailed, TooLarge
from tabyard.features.flows import flow_files
from tabyard.interfaces.cluster.gateway.kubernetes_api import Lease
from tabyard.runtime.dispatch.remote_files import RemoteFiles, no_such_file, refuse_if_larger

_CHECKPOINTS = "checkpoints"
# A Lease is made before its first checkpoint, but an informer may not have it yet.
_ORPHAN_S = 600


def _folder_key(settings: Settings, folder_of: Callable[[Settings, str], Path], caller: str) -> str:
    at_root = settings.model_copy(update={"data_dir": Path("/"), "downloads": None, "uploads": None, "flows": None})
    return folder_of(at_root, caller).as_posix().strip("/")


class Checkpoints:
    """Each running session's latest checkpoint. The gateway never parses what a worker wrote in one."""

    def __init__(self, settings: Settings) -> None:
        self._bucket, self._store = bucket_of(settings), EncryptedStore(settings)

    def check_writable(self) -> None:
        """Writes a test object, so that a wrong address or key shows at start-up and not when a session is restored."""
        self._bucket.write(key := f"{_CHECKPOINTS}/probe-{secrets.token_hex(8)}", b"")
        self._bucket.delete(key)

    def save(self, lease: Lease, content: bytes) -> None:
        facts = {"lease": lease.name, "pool": lease.pool, "moves": lease.moves, "opened": lease.opened}
        # As text in JSON, bytes of a worker's choosing could grow sixfold.
        self._bucket.write(self._key(lease), self._store.pack(facts | {"session": base64.b64encode(content).decode()}))

    def load(self, lease: Lease) -> bytes:
        record = self._record(lease.name, self._key(lease)) or {}
        return base64.b64decode(str(record.get("session", "")))

    def latest(self, name: str) -> dict[str, object] | None:
        """The newest checkpoint under this name, for a session whose Lease is in a cluster that is out of reach."""
        found = self._bucket.names(folder := f"{_CHECKPOINTS}/{name}")
        return self._record(name, f"{folder}/{max(found)}") if found else None

    def delete(self, lease: Lease) -> None:
        self._bucket.delete(self._key(lease))

    def sweep(self, leases: list[Lease]) -> None:
        """Removes the checkpoints whose Lease someone else has deleted."""
        owned = set(map(self._key, leases))
        for each in self._bucket.list_recursive(_CHECKPOINTS):
            if (key := f"{_CHECKPOINTS}/{each.name}") not in owned and each.modified < time.time() - _ORPHAN_S:
                self._bucket.delete(key)

    def _record(self, name: str, key: str) -> dict[str, object] | None:
        record = self._store.unpack(content, key) if (content := self._bucket.read(key)) else None
        return record if record and record["lease"] == name else None

    def _key(self, lease: Lease) -> str:
        """A checkpoint's key. It has the start time, so that a later session of the same name finds nothing of it."""
        return f"{_CHECKPOINTS}/{lease.name}/{round(lease.opened * 1e6)}.json"


class BucketFiles(RemoteFiles):
    """Callers' uploads and downloads, kept in the bucket so that every replica has them."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._bucket = bucket_of(settings)

    def downloads(self, caller: str) -> list[str]:
        return sorted(self._bucket.names(_folder_key(self._settings, Settings.downloads_of, caller)))

    def download(self, caller: str, name: str, most: float = float("inf")) -> AbstractContextManager[Path]:
        return self._local_copy(Settings.downloads_of, caller, name, most)

    def upload(self, caller: str, name: str) -> AbstractContextManager[Path]:
        return self._local_copy(Settings.uploads_of, caller, name, float("inf"))

    def keep_upload(self, caller: str, name: str, draft: Path) -> None:
        self._bucket.write(self._file_key(Settings.uploads_of, caller, name), draft)

    def keep_download(self, caller: str, suggested: str, draft: Path) -> tuple[str, str]:
        """Stores a download. Returns its name, which is numbered if the suggested one is taken, and its ETag."""
        folder = _folder_key(self._settings, Settings.downloads_of, caller)
        if not self._bucket.reserve(f"{folder}/{(name := safe_name(suggested))}"):
            taken = set(self.downloads(caller))
            free = (each for each in candidates(name) if each not in taken)
            name = next(each for each in free if self._bucket.reserve(f"{folder}/{each}"))
        try:
            tag = self._bucket.write(f"{folder}/{name}", draft)
        except StorageFailed:
            with suppress(StorageFailed):
                self._bucket.delete(f"{folder}/{name}")
            raise
        return name, tag

    def rename_download(self, caller: str, name: str, tag: str, suggested: str) -> tuple[str, str]:
        """Renames what `keep_download` stored, unless another file has taken its place since."""
        found = self._bucket.stat(key := self._file_key(Settings.downloads_of, caller, name))
        if not found or found.tag != tag:
            raise NotFound("the latest download has been deleted from the store. Download it again.")
        if safe_name(suggested) == name:
            return name, tag
        with self.download(caller, name) as copy:
            renamed = self.keep_download(caller, suggested, copy)
        self._bucket.delete(key)
        return renamed

    def remove(self, caller: str, name: str) -> None:
        keys = (self._file_key(folder, caller, name) for folder in (Settings.uploads_of, Settings.downloads_of))
        if not (found := list(filter(self._bucket.stat, keys))):
            raise no_such_file()
        for key in found:
            self._bucket.delete(key)

    def _file_key(self, folder_of: Callable[[Settings, str], Path], caller: str, name: str) -> str:
        if not is_plain(name):
            raise no_such_file()
        return f"{_folder_key(self._settings, folder_of, caller)}/{name}"

    @contextmanager
    def _local_copy(
        self, folder_of: Callable[[Settings, str], Path], caller: str, name: str, most: float
    ) -> Iterator[Path]:
        if not (found := self._bucket.stream(self._file_key(folder_of, caller, name))):
            raise no_such_file()
        size, chunks = found
        refuse_if_larger(name, size, most)
        with spool(self._settings) as copy:
            with copy.open("wb") as file:
                file.writelines(chunks)
            yield copy


@contextmanager
def spool(settings: Settings) -> Iterator[Path]:
    """A temporary path for a file that is on its way to or from the bucket."""
    try:
        with tempfile.TemporaryDirectory(dir=settings.data_dir, prefix="spool-") as folder:
            yield Path(folder, "part")
    except OSError as error:
        if isinstance(error, TimeoutError):
            raise
        raise StorageFailed(f"the gateway cannot hold the file: {error.strerror}. Tell the operator.") from None


class BucketFlows:
    """Callers' saved flows. Each replica keeps a copy of a caller's folder, and reads the tools from that."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._bucket = settings, bucket_of(settings)
        self._tags: dict[Path, str] = {}
        self._lock = threading.Lock()
        self._fetches = itertools.count(1)
        # For each caller, the number of the fetch that its copy comes from.
        self._latest_fetch: dict[str, int] = {}

    def fetch(self, caller: str) -> None:
        number = next(self._fetches)
        key, folder = _folder_key(self._settings, Settings.flows_of, caller), self._settings.flows_of(caller)
        listed = (each for each in self._bucket.list_folder(key) if each.name.endswith(".yaml"))
        tags = {path: each.tag for each in listed if (path := flow_files.path_for_name(folder, each.name[:-5]))}
        fetched = {path: self._bucket.read(f"{key}/{path.name}") for path in tags if self._tags.get(path) != tags[path]}
        with self._lock:
            # A fetch that a later one has overtaken would remove a new flow, or bring back an old version.
            if number < self._latest_fetch.get(caller, 0):
                return
            self._latest_fetch[caller] = number
            for path in set(folder.glob("*.yaml")) - set(tags):
                path.unlink()
                self._tags.pop(path, None)
            for path, content in fetched.items():
                write_atomically(path, content or b"")
                self._tags[path] = tags[path]

    def about_to_save(self, caller: str, name: str) -> str | None:
        """Checks that there is room for the flow. Returns an empty placeholder if it replaces one, else None."""
        names = flow_files.saved_names(self._settings.flows_of(caller))
        if name not in names and len(names) >= flow_files.MAX_FLOWS:
            raise TooLarge(f"you have {flow_files.MAX_FLOWS} flows. Reuse a name.")
        return "" if name in names else None

    def save(self, caller: str, name: str, content: bytes) -> None:
        """Stores a flow, if it is well formed. Earlier versions are kept as backups, as on one machine."""
        with spool(self._settings) as draft:
            draft.write_bytes(content)
            flow_files.load(draft)
        if not flow_files.path_for_name(draft.parent, name):
            raise InvalidArgument(f"{name!r} cannot name a flow. Use lower case, such as add_order.")
        folder = _folder_key(self._settings, Settings.flows_of, caller)
        key = f"{folder}/{name}.yaml"
        if before := self._bucket.read(key):
            if (older := self._bucket.read(f"{key}.old")) and older != before:
                backups = flow_files.backup_names(f"{name}.yaml", self._bucket.names(folder))
                unused = (f"{folder}/{each}" for each in backups)
                self._bucket.write(next(filter(self._bucket.reserve, unused)), older)
            self._bucket.write(f"{key}.old", before)
        self._bucket.write(key, content)
