"""Objects by key, on S3-compatible storage or a shared volume. Every method but `lock` blocks."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

import obstore
from obstore import exceptions, store

from tabyard.errors import InvalidSettings, StorageFailed

_PIECE = 2**20
_LOCK_POLL_S = 0.2


class Listed(NamedTuple):
    name: str
    size: int
    # Unix time.
    modified: float
    # Another whenever the content is.
    tag: str


class Bucket:
    def __init__(self, url: str) -> None:
        self._objects: store.ObjectStore
        allows_http = os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("true", "1")
        endpoints = (os.environ.get(name, "") for name in ("AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"))
        # The library would say only "builder error".
        if url.startswith("s3://") and not allows_http and any(each.startswith("http://") for each in endpoints):
            raise InvalidSettings("the store's endpoint is plain http. Use https, or set AWS_ALLOW_HTTP=true.")
        try:
            if url.startswith("file://"):
                self._objects = store.LocalStore.from_url(url, automatic_cleanup=True, mkdir=True)
            else:
                self._objects = store.S3Store.from_url(
                    url,
                    client_options={
                        "connect_timeout": "3s",
                        "read_timeout": "10s",
                        "timeout": "10m",
                        # Giving any option hides this variable from the library.
                        "allow_http": allows_http,
                    },
                    retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)},
                )
        except (exceptions.BaseError, OSError, ValueError) as error:
            raise InvalidSettings(f"--store cannot be used: {_cause(error)}. Correct it.") from None

    def read(self, key: str) -> bytes | None:
        with _worded("read"), suppress(FileNotFoundError):
            return bytes(obstore.get(self._objects, key).bytes())
        return None

    def stream(self, key: str) -> tuple[int, Iterator[bytes]] | None:
        """Its size, and its pieces."""

        def pieces(found: "obstore.GetResult") -> Iterator[bytes]:
            with _worded("read"):
                yield from map(bytes, found.stream(_PIECE))

        with _worded("read"), suppress(FileNotFoundError):
            found = obstore.get(self._objects, key)
            return found.meta["size"], pieces(found)
        return None

    def about(self, key: str) -> Listed | None:
        with _worded("read"), suppress(FileNotFoundError):
            return _listed(obstore.head(self._objects, key), key.rpartition("/")[0])
        return None

    def write(self, key: str, content: bytes | Path) -> None:
        """A failure leaves what was there."""
        with _worded("written"):
            obstore.put(self._objects, key, content)

    def reserve(self, key: str) -> bool:
        """Makes an empty object. Of several that ask at once, one succeeds."""
        with _worded("written"), suppress(exceptions.AlreadyExistsError):
            obstore.put(self._objects, key, b"", mode="create")
            return True
        return False

    def delete(self, key: str) -> None:
        with _worded("written"), suppress(FileNotFoundError):
            obstore.delete(self._objects, key)

    def names(self, folder: str) -> list[str]:
        return [each.name for each in self.inside(folder)]

    @asynccontextmanager
    async def lock(self, key: str, seconds: float) -> AsyncIterator[None]:
        """One that is older than `seconds` was left by a server that died."""
        async with asyncio.timeout(seconds * 2):
            while not await asyncio.to_thread(self.reserve, key):
                if (held := await asyncio.to_thread(self.about, key)) and held.modified + seconds < time.time():
                    await asyncio.to_thread(self.delete, key)
                # Object storage has no event to wait for.
                await asyncio.sleep(_LOCK_POLL_S)
        try:
            yield
        finally:
            await asyncio.to_thread(self.delete, key)

    def inside(self, folder: str) -> list[Listed]:
        with _worded("read"):
            return [_listed(each, folder) for each in obstore.list_with_delimiter(self._objects, folder)["objects"]]

    def below(self, folder: str) -> list[Listed]:
        with _worded("read"):
            return [_listed(each, folder) for each in obstore.list(self._objects, folder).collect()]


@cache
def bucket_at(url: str) -> Bucket:
    """One for each process, so that its connections are used again."""
    return Bucket(url)


def _listed(meta: "obstore.ObjectMeta", folder: str) -> Listed:
    name = meta["path"].removeprefix(f"{folder}/")
    return Listed(name, meta["size"], meta["last_modified"].timestamp(), meta["e_tag"] or "")


@contextmanager
def _worded(verb: str) -> Iterator[None]:
    try:
        yield
    except (exceptions.BaseError, OSError, ValueError) as error:
        raise StorageFailed(f"the store could not be {verb}: {_cause(error)}. Tell the operator.") from None


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0][:300]
