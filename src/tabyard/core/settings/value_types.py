"""The types of settings' values. Each can be given as text: a list with commas, a table as JSON."""

import json
import re
import unicodedata
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, model_validator
from pydantic_settings import NoDecode

from tabyard.core.host_patterns import HostPattern, checked_origin, is_loopback

_MIN_SECRET = 4
_VARIABLE = re.compile(r"\$\{?[A-Za-z_]|%\w+%")


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _from_json(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _checked_location(text: str) -> str:
    if re.search(r"[\x00-\x1f]", text):
        raise ValueError(
            "it has a control character, since \\t or \\n between double quotes is a tab or a new line. "
            "Write a Windows path in 'single quotes', or with /"
        )
    return text


def _absolute(path: Path) -> Path:
    _checked_location(str(path))
    try:
        path = path.expanduser().absolute()
    except RuntimeError:
        raise ValueError("the name after ~ is no user's. Write ~/ for your home folder") from None
    # A folder that really has such a name can be used.
    if any(_VARIABLE.match(each.name) and not each.exists() for each in (path, *path.parents)):
        raise ValueError("environment variables are not expanded. Write the whole path, or ~ for your home folder")
    return path


def _checked_header(text: str) -> str:
    if not text:
        raise ValueError("it is empty")
    if odd := re.search(r"[^\x20-\x7e]", text):
        name = unicodedata.name(odd[0], "a control character").lower()
        raise ValueError(f"a header takes only printable ASCII, and character {odd.start() + 1} is not ({name})")
    return text


def _checked_pattern(text: str) -> str:
    HostPattern.parse(text)
    return text


def _checked_service(url: str) -> str:
    parts = urlsplit(url)
    if not parts.hostname or not (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))):
        raise ValueError("it must be an https:// URL, or an http:// one on loopback")
    return url


def _checked_proxy(url: SecretStr) -> SecretStr:
    with suppress(ValueError):
        parts = urlsplit(url.get_secret_value())
        if (
            parts.scheme == "http"
            and parts.hostname
            and parts.port != 0
            and "@" not in parts.path + parts.query + parts.fragment
        ):
            return url
    raise ValueError("write it like http://user:password@proxy.example:3128, with the password percent-encoded")


def totp_code(uri: str) -> str:
    import pyotp

    # It warns of a short seed, which the site chose and the user cannot change.
    with warnings.catch_warnings(action="ignore"):
        generator = pyotp.parse_uri(uri)
    if not isinstance(generator, pyotp.TOTP):
        raise ValueError("not a TOTP secret")
    return generator.now()


def _checked_secret(secret: SecretStr) -> SecretStr:
    value = secret.get_secret_value()
    if len(value.strip()) < _MIN_SECRET:
        raise ValueError(f"a secret of fewer than {_MIN_SECRET} characters cannot be kept out of pages' text")
    if value.startswith("otpauth://"):
        try:
            totp_code(value)
        except ValueError:
            raise ValueError("write a TOTP secret like otpauth://totp/NAME?secret=BASE32") from None
    return secret


def _checked_store(url: str) -> str:
    if not re.fullmatch(r"(s3|gs)://[^/@\s]+(/\S*)?|file:///.+", url):
        raise ValueError("write it like s3://bucket/prefix, gs://bucket/prefix or file:///mnt/shared")
    return url


def _checked_fernet(key: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[\w+/-]{43}=", text := key.get_secret_value().strip(), re.ASCII):
        raise ValueError("it must be 32 bytes in Base64, as `openssl rand -base64 32` makes them")
    return SecretStr(text)


CommaSeparated = BeforeValidator(_split)
FromJson = BeforeValidator(_from_json)

AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
# A path, or else a name or a URL.
Location = Annotated[str, AfterValidator(_checked_location)]
Locations = Annotated[tuple[Location, ...], NoDecode, CommaSeparated]
HeaderValue = Annotated[str, AfterValidator(_checked_header)]
Words = Annotated[tuple[str, ...], NoDecode, CommaSeparated]
Hosts = Annotated[tuple[Annotated[str, AfterValidator(_checked_pattern)], ...], NoDecode, CommaSeparated]
Origin = Annotated[str, AfterValidator(checked_origin)]
Origins = Annotated[tuple[Origin, ...], NoDecode, CommaSeparated]
ServiceUrl = Annotated[str, AfterValidator(_checked_service)]
ProxyUrl = Annotated[SecretStr, AfterValidator(_checked_proxy)]
StoreUrl = Annotated[str, AfterValidator(_checked_store)]
FernetKey = Annotated[SecretStr, AfterValidator(_checked_fernet)]
LongKey = Annotated[SecretStr, Field(min_length=32)]
LabelValue = Annotated[str, Field(pattern=r"^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$")]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]+$")]
StoredName = Annotated[str, Field(pattern=r"^[a-z0-9_][a-z0-9_.@-]{0,63}$")]


class _SettingsTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class CallerRules(_SettingsTable):
    allow_hosts: Hosts = ()
    deny_hosts: Hosts = ()


class _Credential(_SettingsTable):
    origins: Origins = ()
    # Empty: every caller.
    callers: Words = ()

    def is_for(self, caller: str) -> bool:
        return not self.callers or caller in self.callers


class Secret(_Credential):
    value: Annotated[SecretStr, AfterValidator(_checked_secret)]


class SiteOauth(_Credential):
    grant: Literal["authorization_code", "client_credentials"]
    token_url: ServiceUrl
    authorize_url: ServiceUrl | None = None
    client_id: str
    client_secret: SecretStr | None = None
    scope: str | None = None
    resource: str | None = None
    redirect_port: int = Field(0, ge=0, le=65535)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        needed = "authorize_url" if self.grant == "authorization_code" else "client_secret"
        if missing := [name for name in ("origins", needed) if not getattr(self, name)]:
            raise ValueError(f"{missing[0]} is missing")
        for origin in self.origins:
            _checked_service(origin)
        return self
