"""The rules and messages for a session's expiry and parking, shared by a single server and a cluster's gateway.

A `reason` is a phrase that follows "it expired" in a message.
"""

from tabyard.core import hints
from tabyard.core.settings import Settings
from tabyard.core.untrusted_text import quote
from tabyard.errors import Expired

_FIRST_WARNING_S = 3600
# With less time left than this, every reply warns.
LAST_WARNINGS_S = 300


def reason_for_expiry(settings: Settings, is_idle: bool, age: float) -> str:
    """Why the session expires now, or "" if it does not. `is_idle` is for an idle one that cannot be parked."""
    if is_idle:
        return f"after {settings.session_idle:g} s without a call (--session-idle)"
    lifetime = settings.session_lifetime
    return f"after its lifetime of {lifetime:g} s (--session-lifetime)" if 0 < lifetime < age else ""


def reason_for_dropping(settings: Settings) -> str:
    return f"while idle, since only {settings.max_parked_sessions} idle sessions are kept (--max-parked-sessions)"


def cause_of_parking(idle_seconds: float) -> str:
    """The phrase that follows "Restored after" in the notice of a woken session."""
    return f"the session was parked, idle for {idle_seconds:g} s"


def seconds_to_warn_of(settings: Settings, age: float) -> float | None:
    """The rest of a session's lifetime, once that is under an hour and under half of it."""
    left = settings.session_lifetime - age
    if not settings.session_lifetime or left > min(_FIRST_WARNING_S, settings.session_lifetime / 2):
        return None
    return max(left, 0)


def expiry_warning(seconds: float) -> str:
    left = f"{seconds // 60:.0f} minutes" if seconds >= 120 else f"{seconds // 1:.0f} s"
    return f"This session expires in {left} (--session-lifetime). Save its login with session_state to go on later."


def expired_error(name: str, reason: str) -> Expired:
    return Expired(f"session {quote(name)} expired {reason}; its tabs and cookies are gone. Use {hints.OPEN_PAGE}.")


def expiry_notice(reason: str) -> str:
    """The notice for the next session of the same name."""
    return f"This session is new, with no cookies: the last one expired {reason}."
