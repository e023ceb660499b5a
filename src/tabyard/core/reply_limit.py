"""The time within which a client must have its reply, whatever the call's own deadline would allow."""

import time
from dataclasses import dataclass, field

# A script stops this long before its deadline, if its next step might not fit.
_EARLY_STOP_S = 12
# Enough to wait for an element, act on it and see the effect.
_STEP_S = 5


@dataclass(eq=False)
class ReplyLimit:
    """Unlike a call's deadline, this does not grow with its arguments, and does not stop for a person."""

    seconds: float
    # Whether a question ends the client's request, so that the answer comes with a new one.
    restarts_after_question: bool = False
    # Whether the call's deadline would otherwise have been later.
    has_shortened_call: bool = False
    started_at: float = field(default_factory=time.monotonic)

    @property
    def seconds_left(self) -> float:
        return max(self.started_at + self.seconds - time.monotonic(), 0)

    @property
    def may_have_ended_call(self) -> bool:
        return self.has_shortened_call and self.seconds_left < _EARLY_STOP_S

    @property
    def has_room_for_step(self) -> bool:
        return self.seconds_left >= min(_STEP_S, self.seconds / 4)

    def shorten(self, seconds: float, kept_back: float = 0) -> float:
        """As much of `seconds` as there is time for."""
        room = max(self.seconds_left - kept_back, 0)
        self.has_shortened_call |= room < seconds
        return min(seconds, room)

    def restart(self) -> None:
        self.started_at = time.monotonic()
