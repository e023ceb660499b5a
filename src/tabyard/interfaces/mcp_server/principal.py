"""Who sent a request. It comes from the verified token alone, never from an argument."""

from typing import Any, NamedTuple

from tabyard.core.call_context import LOCAL_CALLER

SCOPE_PREFIX = "tabyard:"


class Principal(NamedTuple):
    caller: str
    # Each scope without its prefix; None where everything is allowed.
    tool_sets: frozenset[str] | None

    def may_use(self, name: str) -> bool:
        return self.tool_sets is None or name in self.tool_sets


def principal_of(request: Any) -> Principal:
    """The caller and its tool sets. `request` is the HTTP request, or None over stdio."""
    token = getattr(request.scope.get("user"), "access_token", None) if request is not None else None
    return principal_in(token)


def principal_in(token: Any) -> Principal:
    """The caller and tool sets of a verified `AccessToken`, or of None where no token is asked for."""
    if token is None or token.subject is None:
        return Principal(LOCAL_CALLER, None)
    granted = frozenset(scope.removeprefix(SCOPE_PREFIX) for scope in token.scopes if scope.startswith(SCOPE_PREFIX))
    # An issuer has no fragment, so no two pairs give one name.
    return Principal(f"{token.claims['iss']}#{token.subject}", granted)
