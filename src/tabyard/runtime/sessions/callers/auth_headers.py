"""What a session's requests carry besides cookies: HTTP logins, a site's OAuth token, a Web Bot Auth signature."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from tabyard.browser.page.input.secret_origins import SecretVault
from tabyard.browser.page.loading.http_auth import HttpAuth
from tabyard.core.host_patterns import origin_of
from tabyard.core.reply_blocks import Notice
from tabyard.core.settings import Settings
from tabyard.errors import TabyardError
from tabyard.runtime.sessions.callers.caller_resources import CallerResources

if TYPE_CHECKING:
    from tabyard.browser.network.web_bot_auth import Signer


def signer_for(settings: Settings) -> "Signer | None":
    if not settings.signing_key or not settings.signature_agent:
        return None
    from tabyard.browser.network.web_bot_auth import Signer

    return Signer(settings.signing_key, settings.signature_agent, settings.signature_form == "legacy")


def url_patterns(signs: bool, token_origins: Iterable[Sequence[str]]) -> list[str]:
    """The URL patterns of requests that may need a header. Intercepting costs time, so no others are intercepted."""
    return ["http://*", "https://*"] if signs else [f"{origin}/*" for origins in token_origins for origin in origins]


class AuthHeaders:
    """The source of one session's authentication headers. It gives none until the session is claimed by a caller."""

    _vault: SecretVault
    resources: CallerResources | None = None

    def __init__(self, notices: list[Notice]) -> None:
        self._notices = notices
        self.http_auth = HttpAuth(notices)

    def use_vault(self, vault: SecretVault) -> None:
        self._vault = vault
        self.http_auth.use(vault.http_logins)

    async def headers_for(self, url: str, initiators: set[str]) -> dict[str, str]:
        if not (resources := self.resources):
            return {}
        headers = await resources.signature(url)
        if name := resources.oauth_client_for(origin_of(url)):
            # Another site's page must not act with the token.
            if any(resources.oauth_client_for(origin) != name for origin in initiators):
                return headers
            try:
                token, _ = await resources.site_token(name)
                # The site may echo the token, so the session now counts as holding a secret.
                self._vault.admit_secret()
                headers["Authorization"] = f"Bearer {token}"
            except TabyardError as error:
                notice = Notice(f"Requests went without a token: {error.message}", "session")
                if notice not in self._notices:
                    self._notices.append(notice)
        return headers
