"""The secrets that one session may be given. A value exists here only for the moment at which it is typed."""

import re
from urllib.parse import parse_qs, urlsplit

from tabyard.engines.remote.keys import remote_secrets
from tabyard.errors import Blocked
from tabyard.secrets import Redactor, is_distinctive
from tabyard.settings import Settings
from tabyard.view.quoting import quote

_TOTP = "otpauth://"
_ALLOW = "Use another session, or have the operator set --scripts-with-secrets."


def configured_secrets(settings: Settings) -> Redactor:
    """Masks every secret in the settings, for every caller, whether or not it was typed."""
    redactor = Redactor()
    hidden = [secret.value for secret in settings.secrets.values()]
    hidden += filter(None, (site.client_secret for site in settings.site_oauth.values()))
    for value in (secret.get_secret_value() for secret in hidden):
        for part in parse_qs(urlsplit(value).query)["secret"] if value.startswith(_TOTP) else [value]:
            redactor.add(part)
    # Local servers take a word such as "none".
    if settings.model_key and is_distinctive(settings.model_key.get_secret_value()):
        redactor.add(settings.model_key.get_secret_value())
    for key in remote_secrets(settings):
        redactor.add(key)
    return redactor


class Vault:
    def __init__(self, settings: Settings, caller: str, redactor: Redactor) -> None:
        self.has_given = False
        self._has_run_script = False
        self._allows_scripts = settings.scripts_with_secrets
        self._redactor = redactor
        self._secrets = {name: secret for name, secret in settings.secrets.items() if secret.is_for(caller)}
        self._placeholder = re.compile(f"%({'|'.join(self._secrets)})%" if self._secrets else "(?!)")

    def is_named_in(self, text: str) -> bool:
        return bool(self._placeholder.search(text))

    def fill_in(self, text: str, origin: str) -> str:
        """`origin` is that of the frame which holds the field."""
        for name in self._placeholder.findall(text):
            origins = self._secrets[name].origins
            if not origins:
                raise Blocked(f"%{name}% is bound to no origin. The operator must set TABYARD_ORIGINS_{name}.")
            if origin not in origins:
                raise Blocked(
                    f"%{name}% is only for {', '.join(origins)}, and this field is on {quote(origin, 100)}. "
                    "Nothing was typed. The page may be an impostor."
                )
        self.admit_secret()
        return self._placeholder.sub(lambda found: self._value(found[1]), text)

    def admit_secret(self) -> None:
        if self._has_run_script and not self._allows_scripts:
            raise Blocked(f"a script was run in this session, and could be waiting for the secret. {_ALLOW}")
        self.has_given = True

    def refuse_script(self) -> None:
        self.refuse_if_given("a script could carry it past the masking")

    def admit_script(self) -> None:
        self.refuse_script()
        self._has_run_script = True

    def refuse_if_given(self, danger: str) -> None:
        if self.has_given and not self._allows_scripts:
            raise Blocked(f"this session was given a secret, and {danger}. {_ALLOW}")

    def _value(self, name: str) -> str:
        value = self._secrets[name].value.get_secret_value()
        if not value.startswith(_TOTP):
            return value
        import pyotp

        generator = pyotp.parse_uri(value)
        assert isinstance(generator, pyotp.TOTP)
        self._redactor.remember(code := generator.now())
        return code
