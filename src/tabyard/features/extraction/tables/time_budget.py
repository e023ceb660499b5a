"""How long one call may go on gathering rows, and the progress that it reports."""

import time

from tabyard.core import call_context, deadline
from tabyard.core.untrusted_text import count

# Kept for one more page, and for the reply.
_RESERVE_S = 12.0
_MAX_READING_S = 1800.0


class TimeBudget:
    """With `to_the_end` the call is never paused: the time that progress took is added to its deadline."""

    def __init__(self, to_the_end: bool) -> None:
        self._to_the_end = to_the_end
        self._deadline = deadline.current()
        self._began = self._progressed_at = time.monotonic()
        self._reserve = min(_RESERVE_S, (self._deadline.ends_at - self._began) / 3)

    @property
    def must_pause(self) -> bool:
        return not self._to_the_end and time.monotonic() >= self._deadline.ends_at - self._reserve

    @property
    def is_spent(self) -> bool:
        """Whether the reading must end for good, as that of a feed with no end must."""
        return time.monotonic() - self._began > _MAX_READING_S

    def note_progress(self, rows: int, total: int | None) -> None:
        call_context.current().report_progress((rows, total if total and total >= rows else None, count(rows, "row")))
        now = time.monotonic()
        limit: deadline.Deadline | None = deadline.current()
        while self._to_the_end and limit:
            limit.extend(now - self._progressed_at)
            limit = limit.outer
        self._progressed_at = now
