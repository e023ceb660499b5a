"""What every place that lends browsers has in common."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Protocol
from urllib.parse import urlsplit

from pydantic import SecretStr

from tabyard.errors import BrowserUnavailable, InvalidSettings


class EndpointUnavailable(BrowserUnavailable):
    """One endpoint gave no usable browser. The message follows its name, and never quotes it or a library."""


@dataclass(repr=False)
class BrowserLease:
    """The way to one browser."""

    url: str
    headers: dict[str, str] = field(default_factory=dict)
    # None where closing the connection is all that it takes.
    release: Callable[[], Awaitable[object]] | None = None
    # Whether pages of others may be in this browser.
    is_shared: bool = False


class Endpoint(Protocol):
    async def lease(self) -> BrowserLease:
        """Raises Declined or TimeoutError."""


def as_websocket(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(scheme=parts.scheme.replace("http", "ws")).geturl()


def needed(value: SecretStr | str | None, provider: str, variable: str) -> str:
    if not value:
        raise InvalidSettings(f"--cdp-url names {provider}, which needs {variable}. Set it.")
    return value.get_secret_value() if isinstance(value, SecretStr) else value
