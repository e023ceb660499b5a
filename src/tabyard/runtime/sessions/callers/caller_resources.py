"""What a caller keeps outside its sessions: secrets, OAuth tokens, saved logins and uploads."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any

from tabyard.browser.network.oauth_site_tokens import SiteTokens
from tabyard.browser.page.input.secret_origins import TOTP
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.settings import Settings
from tabyard.core.settings.value_types import totp_code
from tabyard.runtime.sessions.callers.saved_logins import SavedLogin, SavedLogins

if TYPE_CHECKING:
    from tabyard.browser.network.web_bot_auth import Signer


class CallerResources:
    """One caller's resources. A worker pod has none of them, and uses a subclass that asks its gateway for each."""

    # If set, it replaces the model's provider. It takes a role and a schema.
    conversation: Callable[[str, dict[str, Any]], AbstractAsyncContextManager[Any]] | None = None

    def __init__(self, settings: Settings, caller: str, secret_redactor: Redactor, signer: "Signer | None") -> None:
        # The operator's secrets and the sites' tokens. They are kept apart so that typed passwords cannot evict them.
        self.secret_redactor = Redactor(secret_redactor)
        self.redactor = Redactor(self.secret_redactor)
        self.uploads = settings.uploads_of(caller)
        # The origins of each secret, and of each site's OAuth client.
        self.secret_origins: Mapping[str, Sequence[str]] = {
            name: secret.origins for name, secret in settings.secrets.items() if secret.is_for(caller)
        }
        self.token_origins: Mapping[str, Sequence[str]] = {
            name: site.origins for name, site in settings.site_oauth.items() if site.is_for(caller)
        }
        self.signs_requests = signer is not None
        self._settings = settings
        self._signer = signer
        self._logins = SavedLogins(settings, caller)
        self._tokens = SiteTokens(settings, caller, self.secret_redactor)

    def oauth_client_for(self, origin: str) -> str | None:
        return next((name for name, origins in self.token_origins.items() if origin in origins), None)

    async def secret(self, name: str) -> str:
        """The value of a named secret. For a TOTP seed it is the current code, never the seed."""
        value = self._settings.secrets[name].value.get_secret_value()
        if not value.startswith(TOTP):
            return value
        self.redactor.remember(code := totp_code(value))
        return code

    async def site_token(self, name: str) -> tuple[str, float]:
        """The site's OAuth access token, and the Unix time until which it may be used."""
        return await self._tokens.access_token(name)

    async def signature(self, url: str) -> dict[str, str]:
        return self._signer.headers_for(url) if self._signer else {}

    async def load_login(self, name: str) -> SavedLogin:
        return await asyncio.to_thread(self._logins.load, name)

    async def holds_secret(self, login: SavedLogin) -> bool:
        return self.secret_redactor.redact(login) != login

    async def save_login(self, name: str, login: SavedLogin) -> None:
        await asyncio.to_thread(self._logins.save, name, login)

    async def fetch_uploads(self, names: list[str]) -> None:
        """Brings these files into the uploads folder. Here they are in it already; a worker pod has to fetch them."""
