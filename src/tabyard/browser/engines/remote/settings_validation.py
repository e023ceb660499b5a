"""Refuses the settings that cannot be enforced on a remote browser."""

from tabyard.core.settings import Settings
from tabyard.errors import InvalidSettings

_ESCAPES = "WebSockets and WebRTC get round it"


def check_remote_settings(settings: Settings) -> None:
    unsupported = {
        "--profile": (settings.profile, "its profile is on its own disk. Save logins with session_state instead"),
        "--headed": (settings.headed, "its window is not ours to show"),
        "--sandbox": (settings.sandbox not in ("auto", "none"), "only its own machine can confine it"),
    }
    for flag, (is_set, why) in unsupported.items():
        if is_set:
            raise InvalidSettings(
                f"{flag} cannot hold for a remote browser: {why}. Leave {flag} out, or use --engine chromium."
            )
    if settings.remote_policy == "strict" and (weak := _partly_enforced(settings)):
        listed = "; ".join(f"{flag} ({why})" for flag, why in weak.items())
        raise InvalidSettings(
            f"a remote browser does not pass through Tabyard's proxy, so this would not fully hold: {listed}. "
            "Restrict the browser's own network and give --remote-policy best-effort, or use --engine chromium."
        )


def has_host_rules(settings: Settings) -> bool:
    return bool(settings.allow_hosts or settings.deny_hosts) or _has_caller_rules(settings)


def needs_request_filter(settings: Settings) -> bool:
    """Whether a browser whose requests cannot be filtered must be refused, even under the best-effort policy."""
    return has_host_rules(settings) or settings.http or (settings.privacy and settings.privacy_locked)


def _has_caller_rules(settings: Settings) -> bool:
    return any(own.allow_hosts or own.deny_hosts for own in settings.callers.values())


def _partly_enforced(settings: Settings) -> dict[str, str]:
    """The flags in use that only partly hold without the egress proxy, each with the reason."""
    rules = {
        "--allow-hosts": (settings.allow_hosts, _ESCAPES),
        "--deny-hosts": (settings.deny_hosts, f"{_ESCAPES}, and so does any other name for a denied address"),
        "--callers": (_has_caller_rules(settings), _ESCAPES),
        "--privacy-locked": (settings.privacy and settings.privacy_locked, _ESCAPES),
        "--http": (settings.http, "callers could reach the browser's private network through a name that leads there"),
        "--budget-traffic": (settings.budget_traffic, "only part of the traffic is seen, and none can be cut off"),
        "--proxy": (settings.proxy, "only the connection to the browser would use it, and no page"),
    }
    return {flag: why for flag, (is_set, why) in rules.items() if is_set}
