"""A mock as plain data: which requests it matches, and the response that it gives."""

import json
import mimetypes
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from urllib.parse import quote as percent_encode
from urllib.parse import urlsplit

from tabyard.core.untrusted_text import count, quote
from tabyard.errors import InvalidArgument, TooLarge

MAX_MOCKS = 50
# For the bodies and headers of all of a session's mocks, which go into each of its checkpoints.
MAX_CHARS = 1_000_000
MAX_DELAY_MS = 120_000
_MAX_GLOB_CHARS = 2000
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]{1,100}", re.ASCII)
_CHOICES = re.compile(r"\{([^{}]*)\}")
_TYPE_BY_RESOURCE = {"Script": "text/javascript", "Stylesheet": "text/css", "EventSource": "text/event-stream"}


@dataclass(frozen=True)
class Mock:
    """A rule for the requests that match a glob. With no `status` and no `fail`, it only delays the real request."""

    url: str
    # Empty for any.
    method: str = ""
    status: int | None = None
    body: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    delay_ms: int = 0
    fail: bool = False

    @property
    def replaces_site(self) -> bool:
        """Whether the site never gets the request."""
        return self.fail or self.status is not None

    @property
    def size(self) -> int:
        return len(self.body) + sum(len(name) + len(value) for name, value in self.headers.items())

    @cached_property
    def _globs(self) -> list[str]:
        """One for each of the choices in braces, written as the browser writes a URL."""
        before, *rest = _CHOICES.split(self.url, maxsplit=1)
        globs = [before + choice + rest[1] for choice in rest[0].split(",")] if rest else [before]
        encoded = [percent_encode(glob.partition("#")[0], safe="!$%&'()*+,/:;=?@[]^{|}") for glob in globs]
        # The address of a site's front page ends in a slash.
        return [f"{glob}/" if re.fullmatch(r"https?://[^/]*[^/*]", glob) else glob for glob in encoded]

    @property
    def url_patterns(self) -> list[str]:
        """Patterns for the Fetch domain, which match at least what this mock does."""
        return [f"*{glob}*" for glob in self._globs]

    def matches(self, method: str, url: str) -> bool:
        if self.method not in ("", method) or not url.startswith(("http://", "https://")):
            return False
        for glob in self._globs:
            address = url if "?" in glob or "=" in glob else url.partition("?")[0]
            if glob.startswith("/"):
                address = "/" + address.split("/", 3)[3]
            # Only the star is special.
            if fnmatchcase(address, glob.replace("[", "[[]").replace("?", "[?]")):
                return True
        return False

    def content_type(self, url: str, resource_type: str) -> str:
        """The type that suits the body and the request, for a mock that names none."""
        if resource_type in _TYPE_BY_RESOURCE:
            return f"{_TYPE_BY_RESOURCE[resource_type]}; charset=utf-8"
        if self._is_json:
            return "application/json"
        if self.body.lstrip().startswith("<svg"):
            return "image/svg+xml"
        if resource_type == "Document":
            return "text/html; charset=utf-8"
        return f"{mimetypes.guess_type(urlsplit(url).path)[0] or 'text/plain'}; charset=utf-8"

    @cached_property
    def _is_json(self) -> bool:
        try:
            json.loads(self.body)
        except (ValueError, RecursionError):
            return False
        return True

    @property
    def outcome(self) -> str:
        delay = f" after {self.delay_ms} ms" if self.delay_ms else ""
        if self.fail:
            return f"network error{delay}"
        return f"{self.status or 'sent to the site'}{delay}"

    def describe(self) -> str:
        return f"{self.method} {quote(self.url, 200)} → {self.outcome}".lstrip()

    def check(self) -> None:
        """Raises if an agent has given something that cannot work."""
        if not self.url.startswith(("/", "*", "http://", "https://", "http*")) or len(self.url) > _MAX_GLOB_CHARS:
            raise InvalidArgument(
                f"url {quote(self.url, 100)} is no glob for a web address. Write /api/*, *.png or https://host/path."
            )
        if len(_CHOICES.findall(self.url)) > 1 or not self.url.isprintable():
            raise InvalidArgument("url may have one list such as {png,jpg}, and no control characters.")
        if self.method and not _TOKEN.fullmatch(self.method):
            raise InvalidArgument(f"method {quote(self.method, 40)} is no HTTP method. Give one, such as POST.")
        if self.status is not None and not 200 <= self.status <= 599:
            raise InvalidArgument("status must be from 200 to 599. For a network error, give fail=true.")
        if self.fail and self.status is not None:
            raise InvalidArgument("a request that fails has no status, body or headers. Leave out those, or fail.")
        if not 0 <= self.delay_ms <= MAX_DELAY_MS:
            raise InvalidArgument(f"delay_ms must be from 0 to {MAX_DELAY_MS}.")
        for name, value in self.headers.items():
            if not _TOKEN.fullmatch(name) or not value.isprintable():
                raise InvalidArgument(f"header {quote(name, 40)} is malformed. Give a plain name and a one-line value.")


def with_mock(mocks: list[Mock], new: Mock) -> list[Mock]:
    """The mocks with one more, which replaces any with the same glob and method."""
    result = [*(mock for mock in mocks if (mock.url, mock.method) != (new.url, new.method)), new]
    if len(result) > MAX_MOCKS:
        raise TooLarge(f"this session has {count(MAX_MOCKS, 'mock')}, which is the limit. Remove one first.")
    if sum(mock.size for mock in result) > MAX_CHARS:
        raise TooLarge(f"a session's mocks may hold {MAX_CHARS:,} characters in all. Shorten this one, or remove one.")
    return result
