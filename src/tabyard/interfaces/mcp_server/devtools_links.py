"""Link tokens, for frameworks that take a DevTools URL and no headers.

A URL ends up in logs. Unlike the bearer token, a link's token opens nothing but /cdp, with fixed options, for a while.
"""

import secrets

import jwt

from tabyard.runtime.devtools.service import BrowserRequest

_ALGORITHM = "HS256"


class DevToolsLinks:
    """Signs and checks link tokens. Its key is only in memory, so a restart of the server revokes them all."""

    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)

    def issue(self, request: BrowserRequest, until: int) -> str:
        claims = {"sub": request.caller, "login": request.login, "privacy": request.privacy, "exp": until}
        return jwt.encode(claims, self._key, _ALGORITHM)

    def check(self, token: str) -> BrowserRequest | None:
        """What the token asks for, or None if it is no link's or has expired."""
        try:
            claims = jwt.decode(token, self._key, [_ALGORITHM])
        except jwt.PyJWTError:
            return None
        return BrowserRequest(claims["sub"], claims["login"], claims["privacy"])
