"""Saves a running session's trace."""

import asyncio
import logging

from tabyard.core.json_types import Json
from tabyard.errors import StorageFailed
from tabyard.runtime.monitor.timeline import Timeline
from tabyard.runtime.monitor.trace_store import TraceStore

logger = logging.getLogger(__name__)


class TraceWriter:
    """Writes one timeline's changes to the trace store, in a thread."""

    def __init__(self, traces: TraceStore, timeline: Timeline) -> None:
        self._traces, self._timeline = traces, timeline
        # By entry number: the revision that is stored, and whether it has its picture.
        self._stored: dict[int, tuple[int, bool]] = {}
        # Writes reach the store in the order in which they were asked for.
        self._writing = asyncio.Lock()
        self._is_finished = False
        self._has_failed = False

    async def save_progress(self) -> None:
        async with self._writing:
            entries = self._timeline.entries
            versions = {entry.number: (entry.revision, bool(entry.picture)) for entry in entries}
            if self._is_finished or versions == self._stored:
                return
            changed = [vars(each).copy() for each in entries if versions[each.number] != self._stored.get(each.number)]
            dropped = list(self._stored.keys() - versions.keys())
            summary = self._timeline.summary()
            try:
                await asyncio.to_thread(
                    self._traces.save_progress, summary, changed, dropped, is_first=not self._stored
                )
            except StorageFailed as error:
                # Each later call tries again, and a full disk must not fill the log too.
                if not self._has_failed:
                    logger.error("a trace was not saved", extra={"reason": error.message})
                self._has_failed = True
            else:
                self._stored, self._has_failed = versions, False

    async def finish(self, trace: Json) -> None:
        async with self._writing:
            self._is_finished = True
            try:
                await asyncio.to_thread(self._traces.save, trace)
            except StorageFailed as error:
                logger.error("a trace was not saved", extra={"reason": error.message})
