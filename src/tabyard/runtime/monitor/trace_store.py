"""The timelines of sessions, encrypted in the store.

A running session's entries are stored one by one, so that a call costs one small write and a crash loses none. When
the session ends, they are joined into one record.
"""

import re
import time

from tabyard.core.json_types import Json
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import NotFound
from tabyard.runtime.monitor.server_process import is_running, this_process

_MAX_TRACES = 20
# Listing reads only the summaries, since screenshots make a full trace large.
_SUMMARIES, _TRACES, _ENTRIES = "trace-heads", "traces", "trace-entries"
_ID = re.compile(r"\d{8}-\d{6}-[\da-f]{8}")


class TraceStore:
    """One caller's traces. Every method blocks."""

    def __init__(self, store: EncryptedStore, caller: str) -> None:
        self._store, self._caller = store, caller

    def save_progress(self, summary: Json, changed: list[Json], dropped: list[int], is_first: bool) -> None:
        """Stores what is new in a running session. `dropped` are the numbers of entries that it no longer has."""
        # The summary goes first: entries that have none would never be deleted.
        summary = summary | {"ended": time.time(), "process": this_process()}
        self._store.put(self._caller, _SUMMARIES, summary["id"], summary)
        for entry in changed:
            self._store.put(self._caller, _ENTRIES, f"{summary['id']}-{entry['number']:09}", entry)
        for number in dropped:
            self._store.delete(self._caller, _ENTRIES, f"{summary['id']}-{number:09}")
        if is_first:
            self._prune()

    def save(self, trace: Json) -> None:
        trace = {"ended": time.time()} | trace
        self._store.put(self._caller, _TRACES, trace["id"], trace)
        self._store.put(self._caller, _SUMMARIES, trace["id"], {k: v for k, v in trace.items() if k != "entries"})
        self._delete_entries(trace["id"])
        self._prune()

    def summaries(self) -> list[Json]:
        """The summaries of the sessions that have ended, or whose server has, latest first."""
        found = self._store.readable_records(self._caller, _SUMMARIES)
        ended = [each for each in found if not ("process" in each and is_running(each["process"]))]
        return sorted(ended, key=lambda summary: -summary["ended"])

    def load(self, trace_id: str) -> Json:
        if _ID.fullmatch(trace_id):
            if trace := self._store.get(self._caller, _TRACES, trace_id):
                return dict(trace)
            if summary := self._store.get(self._caller, _SUMMARIES, trace_id):
                found = (self._store.get(self._caller, _ENTRIES, name) for name in self._entry_names(trace_id))
                return dict(summary) | {"entries": [entry for entry in found if entry]}
        raise NotFound(f"there is no trace {trace_id[:40]!r}. `tabyard trace` lists the last {_MAX_TRACES}.")

    def _prune(self) -> None:
        """Deletes old traces. Those with no page are counted apart, so that mistyped names push no real one out."""
        summaries = self.summaries()
        for had_page in (True, False):
            alike = [each for each in summaries if each.get("had_page", True) == had_page]
            for summary in alike[_MAX_TRACES:]:
                self._delete_entries(summary["id"])
                self._store.delete(self._caller, _TRACES, summary["id"])
                self._store.delete(self._caller, _SUMMARIES, summary["id"])

    def _entry_names(self, trace_id: str) -> list[str]:
        return [name for name in self._store.names(self._caller, _ENTRIES) if name.startswith(trace_id)]

    def _delete_entries(self, trace_id: str) -> None:
        for name in self._entry_names(trace_id):
            self._store.delete(self._caller, _ENTRIES, name)
