"""The types of the settings for remote browsers. Any of these values can hold a key, so no message repeats one."""

import json
import re
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, SecretStr, model_validator
from pydantic_settings import NoDecode

# Each with its `Endpoint` in `engines.remote`.
PROVIDERS = {
    "cloudflare": "cloudflare:Cloudflare",
    "cloudflare-kitesurf": "kitesurf:HostedKitesurf",
    "browserbase": "browserbase:Browserbase",
    "kitesurf-worker": "kitesurf:KitesurfWorker",
}

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_ONE_LINE = re.compile(r"[\x20-\x7e]+")


def _is_url(text: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(text)
        is_whole = bool(parts.hostname) and parts.port != 0 and not parts.fragment
        return is_whole and parts.scheme in ("ws", "wss", "http", "https") and bool(_ONE_LINE.fullmatch(text))
    return False


def _checked_url(url: SecretStr) -> SecretStr:
    if not _is_url(text := url.get_secret_value().strip()):
        raise ValueError("it must be a ws://, wss://, http:// or https:// URL")
    return SecretStr(text)


def _checked_endpoint(endpoint: SecretStr) -> SecretStr:
    if (text := endpoint.get_secret_value().strip()) not in PROVIDERS and not _is_url(text):
        raise ValueError(
            f"each entry is a ws(s):// or http(s):// URL, with %2C for a comma, or one of {', '.join(PROVIDERS)}"
        )
    return SecretStr(text)


def _checked_key(key: SecretStr) -> SecretStr:
    if not _ONE_LINE.fullmatch(text := key.get_secret_value().strip()):
        raise ValueError("it must be one line of ASCII")
    return SecretStr(text)


def _header_table(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = json.loads(value)
    elif isinstance(value, str):
        value = {name.strip(): text for name, _, text in (line.partition(":") for line in value.strip().splitlines())}
    # Checked as a whole: an error for one entry would show its name, which may be a misplaced key.
    if not isinstance(value, dict) or not all(map(_is_header, value, value.values())):
        raise ValueError('write it like "Authorization: Bearer KEY", or as a table of such names and values')
    return value


def _is_header(name: Any, value: Any) -> bool:
    text = value.get_secret_value() if isinstance(value, SecretStr) else value
    return isinstance(text, str) and bool(_HEADER_NAME.fullmatch(str(name)) and _ONE_LINE.fullmatch(text.strip()))


def _entries(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return json.loads(value) if value.lstrip().startswith("[") else [part for part in value.split(",") if part.strip()]


Url = Annotated[SecretStr, AfterValidator(_checked_url)]
Key = Annotated[SecretStr, AfterValidator(_checked_key)]
Headers = Annotated[dict[str, Key], NoDecode, BeforeValidator(_header_table)]


class EndpointSetting(BaseModel):
    """One entry of `cdp_url`: a URL or a provider's name, alone or in a table with headers."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    url: Annotated[SecretStr, AfterValidator(_checked_endpoint)]
    headers: Headers | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        # Checked here too, or the error would name a key, url, that the user never wrote.
        return {"url": _checked_endpoint(SecretStr(value))} if isinstance(value, str) else value


Endpoints = Annotated[tuple[EndpointSetting, ...], NoDecode, BeforeValidator(_entries)]
