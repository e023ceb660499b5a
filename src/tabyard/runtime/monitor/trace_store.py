"""The timelines of sessions, encrypted in the store.

A running session's entries are stored one by one, so that a call costs one small write and a crash loses none. When
the session ends, they are joined into one record.
"""

import re
import time

from tabyard.browser.cdp.connection import Json
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import NotFound
from tabyard.runtime.monitor.server_process import is_running, this_process

_KEPT = 20
# A list of traces reads only the heads, since the pictures make a whole one large.
_HEADS, _WHOLES, _ENTRIES = "trace-heads", "traces", "trace-entries"
_ID = re.compile(r"\d{8}-\d{6}-[\da-f]{8}")


class TraceStore:
    def __init__(self, store: EncryptedStore, caller: str) -> None:
        self._store, self._caller = store, caller

    def save_progress(self, head: Json, changed: list[Json], dropped: list[int], is_first: bool) -> None:
        """Stores what is new in a session that still runs. `dropped` are the numbers of entries that it let go."""
        # The head first: entries that no head names would never be deleted.
        self._store.put(self._caller, _HEADS, head["id"], head | {"ended": time.time(), "process": this_process()})
        for entry in changed:
            self._store.put(self._caller, _ENTRIES, f"{head['id']}-{entry['number']:09}", entry)
        for number in dropped:
            self._store.delete(self._caller, _ENTRIES, f"{head['id']}-{number:09}")
        if is_first:
            self._prune()

    def save(self, whole: Json) -> None:
        whole = {"ended": time.time()} | whole
        self._store.put(self._caller, _WHOLES, whole["id"], whole)
        self._store.put(self._caller, _HEADS, whole["id"], {k: v for k, v in whole.items() if k != "entries"})
        self._delete_entries(whole["id"])
        self._prune()

    def heads(self) -> list[Json]:
        """Of the sessions that have ended, or whose server has. The last to end first."""
        found = (self._store.get(self._caller, _HEADS, name) for name in self._store.names(self._caller, _HEADS))
        ended = [head for head in found if head and not ("process" in head and is_running(head["process"]))]
        return sorted(ended, key=lambda head: -head["ended"])

    def load(self, trace_id: str) -> Json:
        if _ID.fullmatch(trace_id):
            if whole := self._store.get(self._caller, _WHOLES, trace_id):
                return dict(whole)
            if head := self._store.get(self._caller, _HEADS, trace_id):
                found = (self._store.get(self._caller, _ENTRIES, name) for name in self._entry_names(trace_id))
                return dict(head) | {"entries": [entry for entry in found if entry]}
        raise NotFound(f"there is no trace {trace_id[:40]!r}. `tabyard trace` lists the last {_KEPT}.")

    def _prune(self) -> None:
        """Sessions that never opened a page are counted apart, so that mistyped names push no real trace out."""
        heads = self.heads()
        for had_page in (True, False):
            for head in [head for head in heads if head.get("had_page", True) == had_page][_KEPT:]:
                self._delete_entries(head["id"])
                self._store.delete(self._caller, _WHOLES, head["id"])
                self._store.delete(self._caller, _HEADS, head["id"])

    def _entry_names(self, trace_id: str) -> list[str]:
        return [name for name in self._store.names(self._caller, _ENTRIES) if name.startswith(trace_id)]

    def _delete_entries(self, trace_id: str) -> None:
        for name in self._entry_names(trace_id):
            self._store.delete(self._caller, _ENTRIES, name)
