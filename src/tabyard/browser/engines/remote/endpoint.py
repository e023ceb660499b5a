"""The interface of an endpoint: a service or an address that provides remote browsers."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Protocol
from urllib.parse import urlsplit

from pydantic import SecretStr

from tabyard.errors import BrowserUnavailable, InvalidSettings


class EndpointUnavailable(BrowserUnavailable):
    """An endpoint gave no usable browser. The message follows the endpoint's name, and quotes no outside text."""


@dataclass(repr=False)
class BrowserLease:
    """How to connect to one remote browser, and how to release it."""

    url: str
    headers: dict[str, str] = field(default_factory=dict)
    # None if closing the connection releases the browser.
    release: Callable[[], Awaitable[object]] | None = None
    # Whether other clients' pages may be in this browser.
    is_shared: bool = False


class Endpoint(Protocol):
    async def lease(self) -> BrowserLease:
        """Get a browser. Raises EndpointUnavailable or TimeoutError."""


def as_websocket(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(scheme=parts.scheme.replace("http", "ws")).geturl()


def required_setting(value: SecretStr | str | None, provider: str, variable: str) -> str:
    if not value:
        raise InvalidSettings(f"--cdp-url names {provider}, which needs {variable}. Set it.")
    return value.get_secret_value() if isinstance(value, SecretStr) else value
