"""A lock among servers that share a bucket. It needs only a write that fails if its object exists.

Each holder creates the object with the next number, and keeps rewriting it while it lives. The lock is free when the
highest object says so, or has stayed the same for a whole lease. Nobody deletes or writes an object that another server
holds, so a request that arrives late cannot free another's lock. No two machines' clocks are compared.
"""

import asyncio
import itertools
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol

from tabyard.errors import StorageFailed

_RELEASED = b"released"
_POLL_S = 0.2
_RENEWALS_A_LEASE = 8
# A holder that cannot renew stops after this share of its lease, before anyone may take over.
_SAFE_SHARE = 0.75


class ObjectStorage(Protocol):
    def names(self, folder: str) -> list[str]: ...
    def read(self, key: str) -> bytes | None: ...
    def write(self, key: str, content: bytes) -> object: ...
    def reserve(self, key: str) -> bool: ...
    def delete(self, key: str) -> None: ...


@dataclass
class _LockLease:
    key: str
    seconds: float
    # Monotonic time at which the last successful write was sent.
    renewed: float
    is_over: threading.Event = field(default_factory=threading.Event)

    @property
    def seconds_left(self) -> float:
        return self.renewed + self.seconds * _SAFE_SHARE - time.monotonic()


class BucketLock:
    """One lock, kept as the numbered objects in `folder`."""

    def __init__(self, objects: ObjectStorage, folder: str) -> None:
        self._objects = objects
        self._folder = folder
        # The highest object's number and content, and since when it has been seen so. It outlasts a cancelled wait.
        self._seen: tuple[tuple[int, bytes | None], float] = ((0, None), 0)

    @asynccontextmanager
    async def held(self, seconds: float) -> AsyncIterator[None]:
        """Holds the lock on a lease of `seconds`. Raises `TimeoutError` after waiting for two, or if renewal fails."""
        problem = "another server holds the lock"
        try:
            async with asyncio.timeout(seconds * 2) as limit:
                while not (lease := await asyncio.to_thread(self._try_to_take, seconds)):
                    # Object storage has no event to wait for.
                    await asyncio.sleep(_POLL_S)
                limit.reschedule(None)
                problem = "the lock could not be renewed in the store"
                # In a thread of its own, so that a busy event loop or thread pool does not cost the lease.
                renewing = threading.Thread(target=self._renew_then_release, args=(lease,), daemon=True)
                renewing.start()
                watching = asyncio.create_task(_expire_with(lease, limit))
                try:
                    yield
                finally:
                    watching.cancel()
                    lease.is_over.set()
                    await asyncio.to_thread(renewing.join, seconds)
        except TimeoutError:
            if limit.expired():
                raise TimeoutError(problem) from None
            raise

    def _try_to_take(self, seconds: float) -> _LockLease | None:
        highest = max(self._numbers(), default=0)
        if highest and not self._is_free(highest, seconds):
            return None
        lease = _LockLease(self._key(highest + 1), seconds, time.monotonic())
        if not self._objects.reserve(lease.key):
            return None
        # After a long delay, the number may be one that was used and cleared away meanwhile.
        numbers = self._numbers()
        if max(numbers, default=0) != highest + 1:
            return None
        for number in numbers:
            if number < highest:
                self._objects.delete(self._key(number))
        return lease if lease.seconds_left > seconds / _RENEWALS_A_LEASE else None

    def _is_free(self, number: int, seconds: float) -> bool:
        asked = time.monotonic()
        content = self._objects.read(self._key(number))
        state, since = self._seen
        if state != (number, content):
            self._seen = (number, content), time.monotonic()
            return content == _RELEASED
        return content == _RELEASED or asked - since >= seconds

    def _renew_then_release(self, lease: _LockLease) -> None:
        for renewal in itertools.count():
            if lease.is_over.wait(lease.seconds / _RENEWALS_A_LEASE):
                break
            sent = time.monotonic()
            with suppress(StorageFailed):
                self._objects.write(lease.key, str(renewal).encode())
                # A lease that has run out may be another server's by now.
                if lease.seconds_left > 0:
                    lease.renewed = sent
        # If this fails, the lease runs out.
        with suppress(StorageFailed):
            self._objects.write(lease.key, _RELEASED)

    def _numbers(self) -> list[int]:
        return [int(name) for name in self._objects.names(self._folder) if name.isdecimal()]

    def _key(self, number: int) -> str:
        return f"{self._folder}/{number}"


async def _expire_with(lease: _LockLease, limit: asyncio.Timeout) -> None:
    while (left := lease.seconds_left) > 0:
        await asyncio.sleep(left)
    limit.reschedule(0)
