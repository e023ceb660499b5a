"""The secrets that one session may be given. A value exists here only for the moment at which it is typed."""

import re
from collections.abc import Mapping, Sequence
from typing import Protocol
from urllib.parse import parse_qs, urlsplit

from tabyard.browser.engines.remote.secret_values import remote_secrets
from tabyard.core.redaction.redactor import Redactor, is_distinctive
from tabyard.core.settings import Settings
from tabyard.core.untrusted_text import quote
from tabyard.errors import Blocked

TOTP = "otpauth://"
_HOW_TO_ALLOW = "Use another session, or have the operator set --scripts-with-secrets."


def build_secret_redactor(settings: Settings) -> Redactor:
    """A redactor that masks every secret in the settings, for every caller, whether or not it was typed."""
    redactor = Redactor()
    hidden = [secret.value for secret in settings.secrets.values()]
    hidden += filter(None, (site.client_secret for site in settings.site_oauth.values()))
    for value in (secret.get_secret_value() for secret in hidden):
        for part in parse_qs(urlsplit(value).query)["secret"] if value.startswith(TOTP) else [value]:
            redactor.add(part)
    # Local servers take a word such as "none".
    if settings.model_key and is_distinctive(settings.model_key.get_secret_value()):
        redactor.add(settings.model_key.get_secret_value())
    for key in remote_secrets(settings):
        redactor.add(key)
    return redactor


class SecretSource(Protocol):
    secret_origins: Mapping[str, Sequence[str]]

    async def secret(self, name: str) -> str: ...

    async def fetch_uploads(self, names: list[str]) -> None: ...


class SecretVault:
    """Fills in `%NAME%` secrets for one session, and keeps them apart from an agent's scripts.

    A script could read a secret, so by default a session may be given secrets or run scripts, but not both.
    """

    def __init__(self, settings: Settings, source: SecretSource) -> None:
        self.has_given_secret = self.has_run_script = False
        self.source = source
        # The user and password that answer each origin's HTTP authentication.
        self.http_logins: dict[str, tuple[str, str]] = {}
        self._allows_scripts = settings.scripts_with_secrets

    @property
    def _placeholder(self) -> re.Pattern[str]:
        names = self.source.secret_origins
        return re.compile(f"%({'|'.join(names)})%" if names else "(?!)")

    def is_named_in(self, text: str) -> bool:
        return bool(self._placeholder.search(text))

    async def fill_in(self, text: str, origin: str) -> str:
        """Replaces placeholders with their secrets. Each must be allowed on `origin`, where it will be used."""
        for name in (names := self._placeholder.findall(text)):
            origins = self.source.secret_origins[name]
            if not origins:
                raise Blocked(f"%{name}% is bound to no origin. The operator must set TABYARD_ORIGINS_{name}.")
            if origin not in origins:
                raise Blocked(
                    f"%{name}% is only for {', '.join(origins)}, and this is {quote(origin, 100)}. "
                    "It was not used. The page may be an impostor."
                )
        self.admit_secret()
        values = {name: await self.source.secret(name) for name in names}
        return self._placeholder.sub(lambda found: values[found[1]], text)

    def admit_secret(self) -> None:
        """Records that the session gets a secret. Raises if it has run a script."""
        if self.has_run_script and not self._allows_scripts:
            raise Blocked(f"a script was run in this session, and could be waiting for the secret. {_HOW_TO_ALLOW}")
        self.has_given_secret = True

    def refuse_script(self) -> None:
        self.refuse_if_given("a script could carry it past the masking")

    def admit_script(self) -> None:
        """Records that the session runs a script. Raises if it was given a secret."""
        self.refuse_script()
        self.has_run_script = True

    def refuse_if_given(self, danger: str) -> None:
        if self.has_given_secret and not self._allows_scripts:
            raise Blocked(f"this session was given a secret, and {danger}. {_HOW_TO_ALLOW}")
