"""Growing pauses for something that fails again and again."""

import time

_PAUSES_S = (0, 0.25, 1, 2, 4, 8, 15)


class Backoff:
    """Counts consecutive failures, and says how long to pause before the next try."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.failures = 0
        self.cause = ""
        self._ends = 0.0

    def fail(self, cause: str) -> None:
        self._ends = time.monotonic() + _PAUSES_S[min(self.failures, len(_PAUSES_S) - 1)]
        self.failures += 1
        self.cause = cause

    @property
    def pause(self) -> float:
        """Seconds until the next try is due."""
        return max(self._ends - time.monotonic(), 0)
