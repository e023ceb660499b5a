"""Scopes as different OAuth issuers want them asked for, and as they put them in a token."""

from typing import Any
from urllib.parse import urlsplit

_ENTRA_DOMAINS = ("microsoftonline.com", "microsoftonline.us", "ciamlogin.com")


def scopes_to_request(issuer: str | None, resource: str, scopes: list[str]) -> list[str]:
    """Entra ID takes a bare scope for one of Microsoft Graph's, and refuses it. Its tokens have the bare names."""
    host = urlsplit(issuer or "").hostname or ""
    is_entra = any(host.endswith(f".{domain}") for domain in _ENTRA_DOMAINS)
    return [f"{resource}/{scope}" for scope in scopes] if is_entra else scopes


def granted_scopes(claims: dict[str, Any]) -> list[str]:
    """Entra ID gives an application `roles` in place of scopes. A user's roles say nothing of what a client may do."""
    is_application = claims.get("idtyp") == "app" or claims.get("oid") == claims["sub"]
    granted = claims.get("scope") or claims.get("scp") or (claims.get("roles") if is_application else None) or []
    return granted.split() if isinstance(granted, str) else list(map(str, granted))
