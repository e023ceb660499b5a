"""The shared store behind `--store`: S3-compatible storage, Google Cloud Storage or a shared volume."""

import os
import secrets
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

import obstore
from obstore import exceptions, store

from tabyard.core.storage.bucket_lock import BucketLock
from tabyard.core.storage.private_files import make_folder, restrict
from tabyard.errors import InvalidSettings, StorageFailed

_CHUNK_BYTES = 2**20


class ListedObject(NamedTuple):
    name: str
    size: int
    # Unix time.
    modified: float
    # The ETag, which changes with the content.
    tag: str


class Bucket:
    """Objects by key. Every method but `lock` blocks."""

    def __init__(self, url: str) -> None:
        self._objects: store.ObjectStore
        self._locks: dict[str, BucketLock] = {}
        allows_http = os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("true", "1")
        endpoints = (os.environ.get(name, "") for name in ("AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"))
        # The library would say only "builder error".
        if url.startswith("s3://") and not allows_http and any(each.startswith("http://") for each in endpoints):
            raise InvalidSettings("the store's endpoint is plain http. Use https, or set AWS_ALLOW_HTTP=true.")
        # Only an S3-compatible service may take a conditional write for a plain one.
        self._is_condition_checked = not url.startswith("s3://")
        timeouts: store.ClientConfig = {"connect_timeout": "3s", "read_timeout": "10s", "timeout": "10m"}
        retries: store.RetryConfig = {"max_retries": 2, "retry_timeout": timedelta(seconds=5)}
        try:
            if url.startswith("file://"):
                make_folder(Path(url2pathname(urlsplit(url).path)))
                self._objects = store.LocalStore.from_url(url, automatic_cleanup=True)
            elif url.startswith("gs://"):
                self._objects = store.GCSStore.from_url(url, client_options=timeouts, retry_config=retries)
            else:
                self._objects = store.S3Store.from_url(
                    url,
                    # Giving any option hides AWS_ALLOW_HTTP from the library.
                    client_options={**timeouts, "allow_http": allows_http},
                    retry_config=retries,
                    # It would delete even one object with DeleteObjects, which some services lack.
                    disable_bulk_delete=True,
                )
        except (exceptions.BaseError, OSError, ValueError) as error:
            raise InvalidSettings(f"--store cannot be used: {_cause(error)}. Correct it.") from None

    def read(self, key: str) -> bytes | None:
        with _storage_errors("read"), suppress(FileNotFoundError):
            return bytes(obstore.get(self._objects, key).bytes())
        return None

    def stream(self, key: str) -> tuple[int, Iterator[bytes]] | None:
        """The object's size and its content in pieces, or None if it is missing."""

        def pieces(found: "obstore.GetResult") -> Iterator[bytes]:
            with _storage_errors("read"):
                yield from map(bytes, found.stream(_CHUNK_BYTES))

        with _storage_errors("read"), suppress(FileNotFoundError):
            found = obstore.get(self._objects, key)
            return found.meta["size"], pieces(found)
        return None

    def stat(self, key: str) -> ListedObject | None:
        with _storage_errors("read"), suppress(FileNotFoundError):
            return _listed(obstore.head(self._objects, key), key.rpartition("/")[0])
        return None

    def write(self, key: str, content: bytes | Path) -> str:
        """Writes the object whole, and returns its ETag. A failure leaves what was there."""
        with _storage_errors("written"), self._owner_only(key):
            return obstore.put(self._objects, key, content)["e_tag"] or ""

    def reserve(self, key: str) -> bool:
        """Makes an empty object. Of several that ask at once, one succeeds."""
        if not self._is_condition_checked:
            self._check_conditional_writes()
        return self._create(key)

    def _check_conditional_writes(self) -> None:
        """A service that ignores the condition would give two servers the same lock, or one file's name to two."""
        key = f"probe-{secrets.token_hex(8)}"
        try:
            is_ignored = self._create(key) and self._create(key)
        finally:
            self.delete(key)
        if is_ignored:
            raise StorageFailed(
                "the store ignores conditional writes (If-None-Match), which keep servers apart. "
                "Tell the operator to use gs:// for Google Cloud Storage, or a newer version of the service."
            )
        self._is_condition_checked = True

    def _create(self, key: str) -> bool:
        with _storage_errors("written"), self._owner_only(key), suppress(exceptions.AlreadyExistsError):
            obstore.put(self._objects, key, b"", mode="create")
            return True
        return False

    def delete(self, key: str) -> None:
        with _storage_errors("written"), suppress(FileNotFoundError):
            obstore.delete(self._objects, key)

    def names(self, folder: str) -> list[str]:
        return [each.name for each in self.list_folder(folder)]

    def lock(self, key: str, seconds: float) -> AbstractAsyncContextManager[None]:
        """A lock among servers. One that dies holding it gives it up after `seconds`."""
        # A data folder that was copied here may have a file at `key`.
        return self._locks.setdefault(key, BucketLock(self, f"{key}.d")).held(seconds)

    def list_folder(self, folder: str) -> list[ListedObject]:
        """The objects directly in a folder."""
        with _storage_errors("read"):
            return [_listed(each, folder) for each in obstore.list_with_delimiter(self._objects, folder)["objects"]]

    def list_recursive(self, folder: str) -> list[ListedObject]:
        """The objects in a folder and in all its subfolders."""
        with _storage_errors("read"):
            return [_listed(each, folder) for each in obstore.list(self._objects, folder).collect()]

    @contextmanager
    def _owner_only(self, key: str) -> Iterator[None]:
        """Restricts what is written to a volume, where the library would follow the umask."""
        if not isinstance(self._objects, store.LocalStore) or not self._objects.prefix:
            yield
            return
        root = Path(self._objects.prefix)
        make_folder((root / key).parent)
        yield
        for path in (Path(key), *Path(key).parents[:-1]):
            restrict(root / path)


@cache
def bucket_at(url: str) -> Bucket:
    """The process's one `Bucket` for this URL, so that its connections are reused."""
    return Bucket(url)


def _listed(meta: "obstore.ObjectMeta", folder: str) -> ListedObject:
    name = meta["path"].removeprefix(f"{folder}/")
    return ListedObject(name, meta["size"], meta["last_modified"].timestamp(), meta["e_tag"] or "")


@contextmanager
def _storage_errors(verb: str) -> Iterator[None]:
    try:
        yield
    except (exceptions.BaseError, OSError, ValueError) as error:
        raise StorageFailed(f"the store could not be {verb}: {_cause(error)}. Tell the operator.") from None


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0][:300]
