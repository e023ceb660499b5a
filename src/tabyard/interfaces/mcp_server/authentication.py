"""Checks bearer tokens: the server's own, or the JWTs of one issuer."""

import asyncio
import hmac
import logging
import secrets
import time
from typing import Any
from urllib.parse import urlsplit

import httpx2
import jwt
from mcp.server.auth.provider import AccessToken

from tabyard.browser.network.service_client import client_options
from tabyard.core.background_tasks import start_background_task
from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.settings import Settings
from tabyard.core.storage.private_files import create_once
from tabyard.errors import StorageFailed
from tabyard.interfaces.mcp_server.oauth_scopes import granted_scopes

# Public keys only. With a shared secret, whoever can check a token can make one.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_KEY_CACHE_S = 300
_MIN_FETCH_INTERVAL_S = 5

logger = logging.getLogger(__name__)


class StaticTokenVerifier:
    """Verifies the server's one static token, which comes from the settings or from a file that is made for it."""

    def __init__(self, settings: Settings) -> None:
        self.path = None if settings.token else settings.data_dir / "token"
        try:
            if self.path:
                create_once(self.path, lambda: f"{secrets.token_urlsafe(32)}\n".encode())
                self._token = self.path.read_text(encoding="utf-8-sig", errors="replace").strip()
            elif settings.token:
                self._token = settings.token.get_secret_value().strip()
        except OSError as error:
            raise StorageFailed(f"cannot keep {self.path}: {error.strerror}. Fix that, or set TABYARD_TOKEN.") from None
        if not self._token or not self._token.isascii() or not self._token.isprintable():
            raise StorageFailed(f"{self.path or 'the token'} is empty or not plain ASCII. Correct or remove it.")

    async def verify_token(self, token: str) -> AccessToken | None:
        matches = hmac.compare_digest(token.encode(), self._token.encode())
        return AccessToken(token=token, client_id=LOCAL_CALLER, scopes=[]) if matches else None


class JwtVerifier:
    """Verifies JWTs against the public keys that an OAuth issuer publishes."""

    def __init__(self, settings: Settings, issuer: str, audience: str) -> None:
        self._settings, self._issuer, self._audience = settings, issuer, audience
        self._keys: list[jwt.PyJWK] = []
        self._fetched_at = self._tried_at = float("-inf")
        self._fetching: asyncio.Task[None] | None = None

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            claims = await self._claims(token)
        except jwt.PyJWTError as error:
            logger.info("token refused", extra={"reason": type(error).__name__})
            return None
        if not claims["sub"]:
            return None
        return AccessToken(
            token=token,
            client_id=str(claims.get("client_id") or claims.get("azp") or ""),
            scopes=granted_scopes(claims),
            subject=claims["sub"],
            claims=claims,
        )

    async def _claims(self, token: str) -> dict[str, Any]:
        header = jwt.get_unverified_header(token)
        if header.get("alg") not in _ALGORITHMS:
            raise jwt.InvalidAlgorithmError
        for key in await self._keys_named(header.get("kid")):
            try:
                return jwt.decode(
                    token,
                    key.key,
                    [header["alg"]],
                    audience=self._audience,
                    issuer=self._issuer,
                    # A clock that is a second behind the issuer's must not refuse a new token.
                    options={"require": ["exp", "iss", "aud", "sub"], "verify_iat": False},
                )
            except (jwt.InvalidSignatureError, jwt.InvalidKeyError, TypeError):
                continue
        raise jwt.InvalidSignatureError

    async def _keys_named(self, key_id: str | None) -> list[jwt.PyJWK]:
        def named() -> list[jwt.PyJWK]:
            return [key for key in self._keys if key_id in (None, key.key_id)]

        now = time.monotonic()
        # Made-up key ids must not turn into a flood of requests to the issuer.
        may_fetch = not self._fetching and now - self._tried_at > _MIN_FETCH_INTERVAL_S
        if may_fetch and (not named() or now - self._fetched_at > _KEY_CACHE_S):
            self._fetching = start_background_task(self._fetch_keys())
            self._fetching.add_done_callback(self._on_fetch_done)
        # An issuer that hangs must not hold up a token whose key is known.
        if self._fetching and not named():
            await asyncio.shield(self._fetching)
        return named()

    def _on_fetch_done(self, _: object) -> None:
        self._fetching, self._tried_at = None, time.monotonic()

    async def _fetch_keys(self) -> None:
        """Reads the issuer's keys. While the issuer is down, the ones that it last gave stay in use."""
        parts = urlsplit(self._issuer.removesuffix("/"))
        metadata_urls = (
            parts._replace(path=parts.path + "/.well-known/openid-configuration"),
            parts._replace(path="/.well-known/oauth-authorization-server" + parts.path),
            parts._replace(path="/.well-known/openid-configuration" + parts.path),
        )
        try:
            async with httpx2.AsyncClient(**client_options(self._settings, self._issuer)) as client:
                for url in metadata_urls:
                    if (response := await client.get(url.geturl())).is_success:
                        break
                if (metadata := response.raise_for_status().json())["issuer"] != self._issuer:
                    raise ValueError(f"it calls itself {metadata['issuer']}; give --oauth-issuer exactly so")
                key_set = jwt.PyJWKSet.from_dict((await client.get(metadata["jwks_uri"])).raise_for_status().json())
        except (httpx2.HTTPError, jwt.PyJWTError, ValueError, KeyError, TypeError) as error:
            logger.error("the issuer's keys could not be read", extra={"reason": repr(error)[:300]})
            return
        self._keys = [key for key in key_set.keys if key.key_type != "oct" and key.public_key_use != "enc"]
        self._fetched_at = time.monotonic()
