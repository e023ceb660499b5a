"""Turns what an agent typed into a web address, or refuses it."""

import ipaddress
import re
from urllib.parse import urlsplit

from tabyard.errors import Blocked, InvalidArgument

# `localhost:8000` starts like a scheme, but a port follows its colon.
_SCHEME = re.compile(r"(javascript|file|data|about|tel|[a-z][a-z0-9+.-]*(?!:\d+(?:[/?#]|$))):", re.IGNORECASE)
_HOST = re.compile(r"[^\s<>\"^|%`{}\\]+")
_LOCAL_SUFFIXES = (".localhost", ".local", ".test", ".internal")
_EXAMPLE = "Give an address such as https://example.com/page."


def web_url(typed: str) -> str:
    # Browsers drop these characters before they read the scheme, so the check must too.
    url = re.sub(r"[\t\r\n]", "", typed).strip("".join(map(chr, range(33))))
    scheme = _SCHEME.match(url)
    if scheme and scheme[1].lower() not in ("http", "https"):
        raise Blocked(
            f"{scheme[0][:20]} URLs are not opened, only http: and https:. "
            "To see a local file, serve its folder, for example with `python -m http.server`."
        )
    try:
        parts = urlsplit(url if scheme else "//" + url.removeprefix("//"))
        host, port = parts.hostname, parts.port
    except ValueError as error:
        raise InvalidArgument(f"{typed[:80]!r} is not a URL ({error}). {_EXAMPLE}") from None
    if not host or not _HOST.fullmatch(host) or host.startswith("."):
        raise InvalidArgument(f"{typed[:80]!r} is not a URL: it has no valid host. {_EXAMPLE}")
    if scheme:
        return url
    plain = port != 443 and (port is not None or _is_local(host))
    return ("http://" if plain else "https://") + url.removeprefix("//")


def _is_local(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_SUFFIXES)
