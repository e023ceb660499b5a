"""Normalizes a URL to one spelling for each page, so that a batch reads the page once."""

from urllib.parse import urlsplit, urlunsplit

from tabyard.browser.network.url_parsing import parse_web_url
from tabyard.core.host_patterns import origin_of
from tabyard.errors import InvalidArgument

_MAX_URL_LENGTH = 8192


def normalize_page_url(typed: str) -> str:
    if len(typed) > _MAX_URL_LENGTH:
        raise InvalidArgument(f"the URL is longer than {_MAX_URL_LENGTH} characters. Check that it is one.")
    parts = urlsplit(url := parse_web_url(typed))
    login = "".join(parts.netloc.rpartition("@")[:2])
    # Such a fragment is an app's route. Any other names a place in the same page.
    route = parts.fragment if parts.fragment.startswith("!") or "/" in parts.fragment else ""
    return urlunsplit((parts.scheme, login + urlsplit(origin_of(url)).netloc, parts.path or "/", parts.query, route))
