"""Parked sessions: idle ones that have given back their pod and Lease, and are kept in the gateway's bucket."""

import base64
import re
import time
from collections import defaultdict
from collections.abc import Container
from typing import NamedTuple

from tabyard.core.settings import Settings
from tabyard.core.storage.bucket import ListedObject
from tabyard.core.storage.encrypted_store import EncryptedStore, bucket_of
from tabyard.interfaces.cluster.gateway.kubernetes_api import Lease

_FOLDER = "parked"
# The key says all that a sweep must know, so that it opens no record.
_KEY = re.compile(r"(?P<name>[\w-]+)/(?P<opened>\d+)-(?P<caller>\w+)-(?P<pool>\w+)\.(?P<kind>json|dropped)")
# For how long it is remembered that a session was dropped, where sessions have no lifetime.
_DROPPED_S = 86400


class ParkedEntry(NamedTuple):
    """A parked session, as its key in the bucket describes it."""

    key: str
    # The name, the start, the caller's label and the pool of the Lease that it had.
    name: str
    opened: float
    caller: str
    pool: str
    since: float
    # It had to make room for others, and only an empty object is left to say so.
    is_dropped: bool


class ParkedSessions:
    """The parked sessions in the bucket. Every method blocks."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._bucket, self._store = settings, bucket_of(settings), EncryptedStore(settings)

    def save(self, lease: Lease, content: bytes) -> None:
        record = {"lease": lease.name, "session": base64.b64encode(content).decode()}
        self._bucket.write(_key(lease), self._store.pack(record))

    def load(self, lease: Lease) -> bytes:
        """The session's last checkpoint, or nothing."""
        content = self._bucket.read(_key(lease))
        record = self._store.unpack(content, _key(lease)) if content else None
        return base64.b64decode(record["session"]) if record and record["lease"] == lease.name else b""

    def find(self, name: str) -> ParkedEntry | None:
        found = (_parse(f"{name}/{each.name}", each) for each in self._bucket.list_folder(f"{_FOLDER}/{name}"))
        return max(filter(None, found), key=lambda parked: (parked.opened, not parked.is_dropped), default=None)

    def delete(self, lease: Lease) -> None:
        self._bucket.delete(_key(lease))

    def forget(self, name: str) -> None:
        """Removes whatever is kept under this Lease's name."""
        for each in self._bucket.names(f"{_FOLDER}/{name}"):
            self._bucket.delete(f"{_FOLDER}/{name}/{each}")

    def sweep(self, live: Container[str]) -> tuple[int, int, float]:
        """Enforces the lifetime and the bound, except for the Leases named in `live`.

        Returns how many are kept, how many have expired just now, and the Unix time at which the next one will.
        """
        by_caller: defaultdict[str, list[ParkedEntry]] = defaultdict(list)
        listed = filter(None, (_parse(each.name, each) for each in self._bucket.list_recursive(_FOLDER)))
        expired = 0
        next_end = float("inf")
        for parked in sorted(listed, key=lambda parked: parked.since):
            if (end := self._expires_at(parked)) < time.time():
                self._bucket.delete(parked.key)
                expired += 0 if parked.is_dropped else 1
                continue
            next_end = min(next_end, end)
            if not parked.is_dropped and parked.name not in live:
                by_caller[parked.caller].append(parked)
        kept = sum(map(len, by_caller.values()))
        while kept > self._settings.max_parked_sessions:
            # The oldest of the caller that has the most, so that no caller can push out the others' sessions.
            oldest = max(filter(None, by_caller.values()), key=lambda own: (len(own), -own[0].since)).pop(0)
            self._bucket.write(oldest.key.removesuffix(".json") + ".dropped", b"")
            self._bucket.delete(oldest.key)
            kept, expired = kept - 1, expired + 1
        return kept, expired, next_end

    def _expires_at(self, parked: ParkedEntry) -> float:
        if self._settings.session_lifetime:
            return parked.opened + self._settings.session_lifetime
        return parked.since + _DROPPED_S if parked.is_dropped else float("inf")


def _key(lease: Lease) -> str:
    return f"{_FOLDER}/{lease.name}/{round(lease.opened * 1e6)}-{lease.caller}-{lease.pool}.json"


def _parse(path: str, listed: ListedObject) -> ParkedEntry | None:
    if not (parts := _KEY.fullmatch(path)):
        return None
    opened, is_dropped = int(parts["opened"]) / 1e6, parts["kind"] == "dropped"
    return ParkedEntry(
        f"{_FOLDER}/{path}", parts["name"], opened, parts["caller"], parts["pool"], listed.modified, is_dropped
    )
