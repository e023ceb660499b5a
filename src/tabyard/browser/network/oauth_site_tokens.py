"""OAuth access tokens for the sites that a caller visits. The server holds and renews them; no agent sees one."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from tabyard.browser.network.service_client import client_options
from tabyard.core.background_tasks import start_background_task
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.settings import Settings
from tabyard.core.settings.value_types import SiteOauth
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import Blocked, StorageFailed, TabyardError

if TYPE_CHECKING:
    from authlib.integrations.httpx_client import AsyncOAuth2Client

KIND = "site-tokens"
_RENEW_EARLY_S = 30
_RETRY_S = 5
_DEFAULT_LIFETIME_S = 600
_LOCK_TIMEOUT_S = 20

Token = dict[str, Any]


class SiteTokens:
    """One caller's OAuth tokens, by the name of the site's `site_oauth` setting."""

    def __init__(self, settings: Settings, caller: str, redactor: Redactor) -> None:
        self._settings, self._caller, self._redactor = settings, caller, redactor
        self._store = EncryptedStore(settings)
        self._tokens: dict[str, Token] = {}
        # Tokens that could not be written to the store. The refresh token that is still stored has been spent.
        self._unsaved: dict[str, Token] = {}
        self._failures: dict[str, tuple[float, TabyardError]] = {}
        self._renewals: dict[str, asyncio.Task[None]] = {}

    async def access_token(self, name: str) -> tuple[str, float]:
        """Return a valid access token, renewed if need be, and the Unix time until which it may be used."""
        if not _is_fresh(self._tokens.get(name)):
            # A page's many requests must not become as many to a failing issuer.
            if name in self._failures and time.monotonic() < self._failures[name][0]:
                raise self._failures[name][1]
            if name not in self._renewals or self._renewals[name].done():
                self._renewals[name] = start_background_task(self._renew(name), log_failure=False)
            # The answer may hold the only refresh token that still works, so a cancelled call must not drop it.
            await asyncio.shield(self._renewals[name])
        return str(self._tokens[name]["access_token"]), _fresh_until(self._tokens[name])

    async def _renew(self, name: str) -> None:
        try:
            token = await self._new_token(name, self._settings.site_oauth[name])
        except (Blocked, StorageFailed) as error:
            self._failures[name] = time.monotonic() + _RETRY_S, error
            raise
        self._redactor.remember(token["access_token"])
        self._tokens[name] = token

    async def _new_token(self, name: str, site: SiteOauth) -> Token:
        if site.grant == "client_credentials":
            async with oauth_client(self._settings, name) as client:
                return _with_expiry(
                    await client.fetch_token(site.token_url, grant_type=site.grant, **resource_parameter(site))
                )
        # An issuer may revoke the grant if two servers spend the same refresh token.
        try:
            async with self._store.lock(self._caller, KIND, name, _LOCK_TIMEOUT_S):
                return await self._refresh(name, site)
        except OSError as error:
            raise StorageFailed(f"cannot lock the token of {name}: {error}. Check the data folder.") from None

    async def _refresh(self, name: str, site: SiteOauth) -> Token:
        # Read again each time: another server, or a new authorization, may have replaced it.
        stored: Token | None = self._unsaved.get(name) or await asyncio.to_thread(
            self._store.get, self._caller, KIND, name
        )
        if stored and (_is_fresh(stored) or not stored.keys() & {"expires_at", "refresh_token"}):
            token = _with_expiry(stored)
        elif stored and "refresh_token" in stored:
            async with oauth_client(self._settings, name) as client:
                token = _with_expiry(
                    await client.refresh_token(site.token_url, stored["refresh_token"], **resource_parameter(site))
                )
            self._unsaved[name] = token
        else:
            raise Blocked(f"there is no valid token for {name}. A person must run `tabyard authorize {name}`.")
        if name in self._unsaved:
            await asyncio.to_thread(self._store.put, self._caller, KIND, name, token)
            del self._unsaved[name]
        return token


@asynccontextmanager
async def oauth_client(settings: Settings, name: str, **options: Any) -> AsyncIterator["AsyncOAuth2Client"]:
    import httpx2
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.httpx_client import AsyncOAuth2Client

    site = settings.site_oauth[name]
    secret = site.client_secret.get_secret_value() if site.client_secret else None
    options |= client_options(settings, site.token_url)
    try:
        async with AsyncOAuth2Client(site.client_id, secret, scope=site.scope, **options) as client:
            yield client
            if client.token is not None and "access_token" not in client.token:
                raise ValueError
    except AuthlibBaseError as error:
        advice = f"Run `tabyard authorize {name}`" if site.authorize_url else "Check its client_id and client_secret"
        raise Blocked(f"the issuer gave no token for {name} ({error.error!s:.60}). {advice}.") from None
    except (httpx2.HTTPError, ValueError):
        raise Blocked(
            f"the token endpoint of {name} did not answer with a token. Try later, or check token_url."
        ) from None


def resource_parameter(site: SiteOauth) -> dict[str, Any]:
    return {"resource": site.resource} if site.resource else {}


def _with_expiry(token: Token) -> Token:
    """The token with `expires_at` set. If its issuer names no expiry, it is still renewed now and then."""
    return {**token, "expires_at": token.get("expires_at") or time.time() + _DEFAULT_LIFETIME_S}


def _is_fresh(token: Token | None) -> bool:
    return bool(token and token.get("expires_at") and time.time() < _fresh_until(token))


def _fresh_until(token: Token) -> float:
    return float(token["expires_at"]) - min(_RENEW_EARLY_S, float(token.get("expires_in") or 2 * _RENEW_EARLY_S) / 2)
