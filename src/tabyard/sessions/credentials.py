"""What a session's requests carry besides cookies: a site's OAuth token, and the Web Bot Auth signature."""

from typing import TYPE_CHECKING

from tabyard.errors import TabyardError
from tabyard.hosts import origin_of
from tabyard.network.site_tokens import SiteTokens
from tabyard.page.vault import Vault
from tabyard.settings import Settings

if TYPE_CHECKING:
    from tabyard.network.signing import Signer


def signer_for(settings: Settings) -> "Signer | None":
    if not settings.signing_key or not settings.signature_agent:
        return None
    from tabyard.network.signing import Signer

    return Signer(settings.signing_key, settings.signature_agent, settings.signature_form == "legacy")


def url_patterns(settings: Settings) -> list[str]:
    """The requests that may need a header. Holding one up costs time, so no others are."""
    if settings.signing_key:
        return ["http://*", "https://*"]
    return [f"{origin}/*" for site in settings.site_oauth.values() for origin in site.origins]


class Credentials:
    """Gives nothing until its session is claimed."""

    vault: Vault
    tokens: SiteTokens | None = None
    signer: "Signer | None" = None

    def __init__(self, notices: list[str]) -> None:
        self._notices = notices

    async def headers_for(self, url: str, asked_by: set[str]) -> dict[str, str]:
        headers = self.signer.headers_for(url) if self.signer else {}
        if self.tokens and (name := self.tokens.client_for(origin_of(url))):
            # Another site's page must not act with the token.
            if any(self.tokens.client_for(origin) != name for origin in asked_by):
                return headers
            try:
                token = await self.tokens.access_token(name)
                # The site may show it.
                self.vault.admit_secret()
                headers["Authorization"] = f"Bearer {token}"
            except TabyardError as error:
                if (notice := f"Requests went without a token: {error.message}") not in self._notices:
                    self._notices.append(notice)
        return headers
