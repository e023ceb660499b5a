"""How a session's expiry is told, on one machine and through a gateway. A `reason` completes "it expired"."""

from tabyard.errors import Expired
from tabyard.settings import Settings
from tabyard.view.quoting import quote


def reason_for_expiry(settings: Settings, is_idle: bool, age: float) -> str:
    """Empty for a session that goes on."""
    if is_idle:
        return f"after {settings.session_idle:g} s without a call (--session-idle)"
    lifetime = settings.session_lifetime
    return f"after its lifetime of {lifetime:g} s (--session-lifetime)" if 0 < lifetime < age else ""


def expired(name: str, reason: str) -> Expired:
    return Expired(f"session {quote(name)} expired {reason}; its tabs and cookies are gone. Use open_page.")


def news_of_expiry(reason: str) -> str:
    """For the next session of the same name."""
    return f"This session is new, with no cookies: the last one expired {reason}."
