"""Writes one session's timeline to the store as it grows, in a thread."""

import asyncio
import logging

from tabyard.browser.cdp.connection import Json
from tabyard.errors import StorageFailed
from tabyard.runtime.monitor.timeline import Timeline
from tabyard.runtime.monitor.trace_store import TraceStore

logger = logging.getLogger(__name__)


class TraceWriter:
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
            now = {entry.number: (entry.revision, bool(entry.picture)) for entry in entries}
            if self._is_finished or now == self._stored:
                return
            changed = [vars(entry).copy() for entry in entries if now[entry.number] != self._stored.get(entry.number)]
            dropped, is_first = list(self._stored.keys() - now.keys()), not self._stored
            try:
                await asyncio.to_thread(self._traces.save_progress, self._timeline.head(), changed, dropped, is_first)
            except StorageFailed as error:
                # Each later call tries again, and a full disk must not fill the log too.
                if not self._has_failed:
                    logger.error("a trace was not saved", extra={"reason": error.message})
                self._has_failed = True
            else:
                self._stored, self._has_failed = now, False

    async def finish(self, whole: Json) -> None:
        async with self._writing:
            self._is_finished = True
            try:
                await asyncio.to_thread(self._traces.save, whole)
            except StorageFailed as error:
                logger.error("a trace was not saved", extra={"reason": error.message})
