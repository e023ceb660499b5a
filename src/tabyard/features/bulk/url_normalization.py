"""Normalizes a URL to one spelling for each page, so that a batch reads the page once."""

import re
from contextlib import suppress
from urllib.parse import quote, urljoin, urlsplit, urlunsplit

from tabyard.browser.network.url_parsing import parse_web_url
from tabyard.core.host_patterns import origin_of
from tabyard.errors import InvalidArgument

_MAX_URL_LENGTH = 8192
_ESCAPE = re.compile(r"%[\da-fA-F]{2}")
_UNRESERVED = re.compile(r"[A-Za-z\d._~-]", re.ASCII)
_RESERVED = "%/:?#[]@!$&'()*+,;="
_TRACKING_PARAMETER = re.compile(r"(utm_\w+|gclid|fbclid|msclkid)=")


def normalize_page_url(typed: str) -> str:
    if len(typed) > _MAX_URL_LENGTH:
        raise InvalidArgument(f"the URL is longer than {_MAX_URL_LENGTH} characters. Check that it is one.")
    parts = urlsplit(url := parse_web_url(typed))
    login = "".join(parts.netloc.rpartition("@")[:2])
    # Such a fragment is an app's route. Any other names a place in the same page.
    route = parts.fragment if parts.fragment.startswith("!") or "/" in parts.fragment else ""
    return urlunsplit((parts.scheme, login + urlsplit(origin_of(url)).netloc, parts.path or "/", parts.query, route))


def normalize_link(link: str) -> str:
    """As `normalize_page_url`, and also evens out the ways in which links, sitemaps and people spell one address.

    It drops a login and tracking parameters, and resolves `..`, so that a prefix tells whether a URL is in a folder.
    """
    parts = urlsplit(normalize_page_url(link))
    host = parts.netloc.rpartition("@")[2]
    if not host.isascii():
        name = parts.hostname or ""
        # A name with no such form fails when it is loaded.
        with suppress(UnicodeError):
            host = host.replace(name, name.encode("idna").decode())
    path = normalize_escapes(parts.path.replace("\\", "/"))
    if "/." in path:
        path = urlsplit(urljoin("http://host/", f".{path}")).path
    query = "&".join(pair for pair in parts.query.split("&") if not _TRACKING_PARAMETER.match(pair))
    route = parts.fragment if parts.fragment.startswith(("!", "/")) else ""
    return urlunsplit((parts.scheme, host, path, normalize_escapes(query), route))


def normalize_escapes(text: str) -> str:
    """Percent-encodes a part of a URL in the normal form of RFC 3986."""

    def normalized(escape: re.Match[str]) -> str:
        character = chr(int(escape[0][1:], 16))
        return character if _UNRESERVED.fullmatch(character) else escape[0].upper()

    return _ESCAPE.sub(normalized, quote(text, safe=_RESERVED, errors="replace"))
