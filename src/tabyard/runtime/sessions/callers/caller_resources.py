"""What one caller keeps outside its sessions. A worker pod has none of it, and borrows each piece as it is needed."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any

from tabyard.browser.network.oauth_site_tokens import SiteTokens
from tabyard.browser.page.input.secret_vault import TOTP
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.settings import Settings
from tabyard.core.settings.value_types import totp_code
from tabyard.runtime.sessions.callers.saved_logins import SavedLogin, SavedLogins

if TYPE_CHECKING:
    from tabyard.browser.network.web_bot_auth import Signer


class CallerResources:
    # Stands for the model's provider, given a role and a schema.
    conversation: Callable[[str, dict[str, Any]], AbstractAsyncContextManager[Any]] | None = None

    def __init__(self, settings: Settings, caller: str, configured: Redactor, signer: "Signer | None") -> None:
        # With the sites' tokens, which typed passwords must not push out.
        self.configured = Redactor(configured)
        self.redactor = Redactor(self.configured)
        self.uploads = settings.uploads_of(caller)
        # The origins of each secret, and of each site's OAuth client.
        self.secret_origins: Mapping[str, Sequence[str]] = {
            name: secret.origins for name, secret in settings.secrets.items() if secret.is_for(caller)
        }
        self.token_origins: Mapping[str, Sequence[str]] = {
            name: site.origins for name, site in settings.site_oauth.items() if site.is_for(caller)
        }
        self.signs = signer is not None
        self._settings, self._signer = settings, signer
        self._logins, self._tokens = SavedLogins(settings, caller), SiteTokens(settings, caller, self.configured)

    def client_for(self, origin: str) -> str | None:
        return next((name for name, origins in self.token_origins.items() if origin in origins), None)

    async def secret(self, name: str) -> str:
        """Of a TOTP seed, only the present code."""
        value = self._settings.secrets[name].value.get_secret_value()
        if not value.startswith(TOTP):
            return value
        self.redactor.remember(code := totp_code(value))
        return code

    async def site_token(self, name: str) -> tuple[str, float]:
        """And the Unix time until which it may be used."""
        return await self._tokens.access_token(name)

    async def signature(self, url: str) -> dict[str, str]:
        return self._signer.headers_for(url) if self._signer else {}

    async def load_login(self, name: str) -> SavedLogin:
        return await asyncio.to_thread(self._logins.load, name)

    async def holds_secret(self, login: SavedLogin) -> bool:
        return self.configured.clean(login) != login

    async def save_login(self, name: str, login: SavedLogin) -> None:
        await asyncio.to_thread(self._logins.save, name, login)

    async def fetch_uploads(self, names: list[str]) -> None:
        """Brings these into the uploads folder, if they are kept elsewhere."""
