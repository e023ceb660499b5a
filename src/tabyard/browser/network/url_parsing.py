"""URL parsing: turns what an agent typed into an http(s) URL, or refuses it."""

import ipaddress
import re
from urllib.parse import urlsplit

from tabyard.core import hints
from tabyard.core.redaction.redactor import MASK
from tabyard.errors import Blocked, InvalidArgument

# `localhost:8000` starts like a scheme, but a port follows its colon.
_SCHEME = re.compile(r"(javascript|file|data|about|tel|[a-z][a-z0-9+.-]*(?!:\d+(?:[/?#]|$))):", re.IGNORECASE)
_HOST = re.compile(r"[^\s<>\"^|%`{}\\]+")
# A file: URL, a path from the root, the home folder, a drive or the working directory, or an HTML file's name.
_LOCAL_FILE = re.compile(r"file:|/(?!/)|(~|\.\.?)([/\\]|$)|[a-z]:[/\\](?!/)|[^/:?#@]+\.html?([?#]|$)", re.IGNORECASE)
_LOCAL_SUFFIXES = (".localhost", ".local", ".test", ".internal")
_EXAMPLE = "Give an address such as https://example.com/page."
_ENCODE_LOGIN = "Check its host and port, and percent-encode any /, ?, #, [ or ] in the user name and password."
_LOGIN_WITHOUT_SCHEME = re.compile(r"(?!javascript:|data:|mailto:)[^:/]+:[^/]+@", re.IGNORECASE)
# A login ends before the path. A colon that no port follows starts a password, which then runs to the last @.
_LOGIN = re.compile(r"^(\s*(?:[a-z]+:)?//)?(?:[^/?#]*|[^/?#:\[]*:(?!//|\d+[/?#]).*)@", re.IGNORECASE | re.DOTALL)


def is_local_file(typed: str) -> bool:
    """Whether the text can only mean a file or a folder of this machine."""
    return _LOCAL_FILE.match(typed.strip()) is not None


def parse_web_url(typed: str) -> str:
    # Browsers drop these characters before they read the scheme, so the check must too.
    url = re.sub(r"[\t\r\n]", "", typed).strip("".join(map(chr, range(33))))
    scheme = _SCHEME.match(url)
    if scheme and scheme[1].lower() not in ("http", "https"):
        if _LOGIN_WITHOUT_SCHEME.match(url):
            raise InvalidArgument("a URL with user:password@ needs its scheme. Start it with https:// or http://.")
        advice = _local_file_advice() if is_local_file(url) else _EXAMPLE
        raise Blocked(f"{scheme[0][:20]} URLs are not opened, only http: and https:. {advice}")
    if is_local_file(url):
        raise InvalidArgument(f"{mask_login(typed)[:80]!r} is not a URL, but a path. {_local_file_advice()}")
    try:
        parts = urlsplit(url if scheme else "//" + url.removeprefix("//"))
        host, port = parts.hostname, parts.port
    except ValueError as error:
        if "@" in typed:
            # The parser's own message would quote a part of the password.
            raise InvalidArgument(f"{mask_login(typed)[:80]!r} is not a URL. {_ENCODE_LOGIN}") from None
        raise InvalidArgument(f"{typed[:80]!r} is not a URL ({error}). {_EXAMPLE}") from None
    if not host or not _HOST.fullmatch(host) or host.startswith("."):
        raise InvalidArgument(f"{mask_login(typed)[:80]!r} is not a URL: it has no valid host. {_EXAMPLE}")
    if scheme:
        return url
    plain = port != 443 and (port is not None or _is_local(host))
    return ("http://" if plain else "https://") + url.removeprefix("//")


def split_login(url: str) -> tuple[str, str]:
    """Split a valid URL into the URL without `user:password@`, and that login as it was written."""
    login, at, _ = urlsplit(url).netloc.rpartition("@")
    return url.replace(f"//{login}{at}", "//", 1), login


def mask_login(typed: str) -> str:
    """Mask the `user:password@` in a URL, even a malformed one, so that it can be shown."""
    return _LOGIN.sub(rf"\1{MASK}@", typed, count=1)


def _local_file_advice() -> str:
    return (
        f"{hints.OPEN_PAGE} opens a local file if Tabyard is started with --local-files FOLDER, and without --http. "
        "Or serve its folder, for example with `python -m http.server`."
    )


def _is_local(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_SUFFIXES)
