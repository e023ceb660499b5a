"""Handles the `user:password@` in a URL that an agent gives. Either part may name a secret."""

import base64
import re
from urllib.parse import unquote, urlsplit

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.input.unset_secrets import is_placeholder
from tabyard.browser.page.shared_state import SharedTabState
from tabyard.core import hints
from tabyard.core.host_patterns import origin_of
from tabyard.core.redaction.redactor import MASK
from tabyard.errors import InvalidArgument, Unsupported

_PLACEHOLDER = re.compile(r"%[A-Z][A-Z0-9_]+%")
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


async def store_login(shared: SharedTabState, login: str, url: str) -> str:
    """Keeps `login`, as it stood in the URL, for the challenges of `url`'s origin. Returns that origin."""
    if Capability.LOGINS in shared.context.browser.missing_capabilities:
        raise Unsupported(
            "a login in a URL would stay in the person's browser for all their tabs, so nothing was opened. "
            f"Ask them to sign in there, or use {hints.OPEN_PAGE} with engine=chromium in another session."
        )
    origin = _ascii_origin(url)
    user, password = [await _resolved(shared, part, origin) for part in login.partition(":")[::2]]
    # Without a password, the user name is a token.
    shared.redactor.remember_password(password or user)
    # A site may show the request's headers, and Basic only encodes the login.
    encoded = base64.b64encode(f"{user}:{password}".encode(errors="replace")).decode()
    if shared.vault.is_named_in(login):
        shared.secret_redactor.remember(encoded)
    else:
        shared.redactor.remember(encoded, from_agent=True)
    shared.headers.http_auth.add(origin, (user, password))
    return origin


async def _resolved(shared: SharedTabState, text: str, origin: str) -> str:
    """Percent-decodes the text around its placeholders, and puts the secrets in as they are."""
    names = "|".join(map(re.escape, shared.vault.source.secret_origins)) or "(?!)"
    pieces = re.split(f"(%(?:{names})%)", text)
    # All are decoded first, so that a refusal comes before any secret is given.
    pieces[::2] = map(_decoded, pieces[::2])
    pieces[1::2] = [await shared.vault.fill_in(placeholder, origin) for placeholder in pieces[1::2]]
    return "".join(pieces)


def _decoded(text: str) -> str:
    decoded = unquote(text)
    if decoded == MASK:
        raise InvalidArgument(f"{MASK} only hides a login, so nothing was opened. Give the login itself, or none.")
    unset = [text] if is_placeholder(text) else _PLACEHOLDER.findall(text)
    # %C3%A9 holds something that looks like a name too, but decodes well.
    if unset and (_STRAY_PERCENT.search(text) or "\ufffd" in decoded):
        raise InvalidArgument(
            f"{unset[0]} names no secret that is set, so nothing was opened. "
            "Check the name, or write a percent sign that belongs to the password as %25."
        )
    return decoded


def _ascii_origin(url: str) -> str:
    """The URL's origin as the browser will report it, with the host in Punycode."""
    origin = origin_of(url)
    if origin.isascii():
        return origin
    import httpx2

    try:
        return origin.replace(urlsplit(url).hostname or "", httpx2.URL(origin).raw_host.decode())
    except httpx2.InvalidURL:
        raise InvalidArgument(f"{origin} is not a valid host. Write it in its xn-- form.") from None
