"""The secrets in the remote engine's settings, which no reply or log may show."""

from typing import get_args
from urllib.parse import parse_qsl, unquote, urlsplit

from tabyard.core.redaction.redactor import is_distinctive
from tabyard.core.settings import Settings
from tabyard.core.settings.remote_endpoints import Key

_KEY_WORDS = ("key", "token", "secret", "auth", "pass", "jwt", "sig", "cookie")


def remote_secrets(settings: Settings) -> list[str]:
    """List the endpoints' URLs, and the keys in them and in headers. Values such as a region's name are left out."""
    keys = (
        getattr(settings, name) for name, field in Settings.model_fields.items() if Key in get_args(field.annotation)
    )
    found = [key.get_secret_value() for key in keys if key]
    tables = [settings.cdp_headers, *(entry.headers or {} for entry in settings.cdp_url)]
    named = [(name, value.get_secret_value()) for table in tables for name, value in table.items()]
    for place in filter(None, [settings.kitesurf_worker_url, *(entry.url for entry in settings.cdp_url)]):
        if (url := urlsplit(place.get_secret_value())).scheme:
            found += [place.get_secret_value(), unquote(url.password or "")]
            named += parse_qsl(url.query)
    # Taking the last word leaves out a scheme such as Bearer.
    found += [value.rpartition(" ")[2] for name, value in named if any(word in name.lower() for word in _KEY_WORDS)]
    return list(dict.fromkeys(filter(is_distinctive, found)))
