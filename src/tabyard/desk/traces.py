"""The timelines of finished sessions, sealed in the store."""

import re
import time

from tabyard.cdp.connection import Json
from tabyard.errors import NotFound
from tabyard.store import Store

_KEPT = 20
# A list of traces reads only the heads, since the pictures make a whole one large.
_HEADS, _WHOLES = "trace-heads", "traces"
_ID = re.compile(r"\d{8}-\d{6}-[\da-f]{8}")


class Traces:
    def __init__(self, store: Store, caller: str) -> None:
        self._store, self._caller = store, caller

    def save(self, whole: Json) -> None:
        whole = whole | {"ended": time.time()}
        self._store.put(self._caller, _WHOLES, whole["id"], whole)
        self._store.put(self._caller, _HEADS, whole["id"], {k: v for k, v in whole.items() if k != "entries"})
        for head in self.heads()[_KEPT:]:
            self._store.delete(self._caller, _HEADS, head["id"])
            self._store.delete(self._caller, _WHOLES, head["id"])

    def heads(self) -> list[Json]:
        """The last to end first."""
        found = (self._store.get(self._caller, _HEADS, name) for name in self._store.names(self._caller, _HEADS))
        return sorted(filter(None, found), key=lambda head: -head["ended"])

    def load(self, trace_id: str) -> Json:
        if _ID.fullmatch(trace_id) and (whole := self._store.get(self._caller, _WHOLES, trace_id)):
            return dict(whole)
        raise NotFound(f"there is no trace {trace_id[:40]!r}. `tabyard trace` lists the last {_KEPT}.")
