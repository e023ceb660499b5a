"""HTTP and WebSocket calls to an endpoint. Errors are described by their type only: a library's text has the URL."""

import logging
import math
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2
from websockets.exceptions import InvalidStatus, WebSocketException

from tabyard.browser.cdp.websocket import WebSocketTransport
from tabyard.browser.engines.remote.endpoint import BrowserLease, EndpointUnavailable
from tabyard.browser.network.service_client import client_options, proxy_for_url, tls_context
from tabyard.core.json_types import Json
from tabyard.core.settings import Settings

_MAX_RETRY_AFTER_S = 24 * 3600
_MIN_STEP_TIMEOUT_S = 5
_STATUSES = {
    401: "refused the key (HTTP 401). Check it.",
    402: "wants payment (HTTP 402). Check the account's plan.",
    403: "refused the key (HTTP 403). Check it and its permissions.",
    404: "has no browser at that address (HTTP 404). Check the address and any id in it.",
    429: "has no capacity left (HTTP 429). Wait, or close other sessions.",
    503: "is unavailable or full (HTTP 503). Try again later.",
}
_CAUSES: dict[type[BaseException], str] = {
    ssl.SSLCertVerificationError: "has a certificate that is not trusted. Name its authority with --ca-certificates.",
    ssl.SSLError: "does not speak TLS. Check the URL's scheme.",
    socket.gaierror: "has a host name that does not resolve. Check its spelling and the network.",
    ConnectionRefusedError: "refused the connection. Check that it is running, and its port.",
    TimeoutError: "did not answer in time. Check the network, or try again later.",
    httpx2.TimeoutException: "did not answer in time. Check the network, or try again later.",
}
NOT_A_BROWSER = "did not answer as a DevTools endpoint does. Check its address."

# httpx logs each URL, and a program that uses the Python API may be listening.
_is_calling = ContextVar("is_calling", default=False)
logging.getLogger(httpx2.__name__).addFilter(lambda _: not _is_calling.get())


class EndpointNotFound(EndpointUnavailable):
    """The endpoint answered 404 or 410."""


def step_timeout(settings: Settings) -> float:
    """The timeout in seconds for one step with one endpoint. It leaves the call time to try another."""
    return max(settings.timeout / 3, _MIN_STEP_TIMEOUT_S)


async def request(settings: Settings, method: str, url: str, headers: dict[str, str], body: Json | None = None) -> Json:
    """Make an API request, and return the JSON object in its answer; empty if there is none."""
    token = _is_calling.set(True)
    try:
        async with httpx2.AsyncClient(**client_options(settings, url)) as client:
            answer = await client.request(method, url, headers=headers, json=body)
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
        raise _connection_error(error) from None
    finally:
        _is_calling.reset(token)
    if not answer.is_success:
        raise _status_error(answer.status_code, answer.headers.get_list("Retry-After"))
    with suppress(ValueError):
        if isinstance(found := answer.json(), dict):
            return found
    return {}


def required_text(answer: Json, name: str) -> str:
    if not isinstance(text := answer.get(name), str) or not text:
        raise EndpointUnavailable(f"answered without {name}. Check its address.")
    return text


async def connect(settings: Settings, lease: BrowserLease) -> WebSocketTransport:
    try:
        options: dict[str, Any] = {"proxy": proxy_for_url(settings, lease.url)}
        if lease.url.startswith("wss:"):
            options["ssl"] = tls_context(settings)
        return await WebSocketTransport.open(lease.url, additional_headers=lease.headers, open_timeout=None, **options)
    except InvalidStatus as error:
        raise _status_error(error.response.status_code, error.response.headers.get_all("Retry-After")) from None
    except (WebSocketException, OSError, ValueError, EOFError, ImportError) as error:
        raise _connection_error(error) from None


def _status_error(status: int, retry_after: list[str]) -> EndpointUnavailable:
    advice = "Try again later." if status >= 500 else "Check its address and the settings for it."
    message = _STATUSES.get(status, f"answered HTTP {status}. {advice}")
    error_type = EndpointNotFound if status in (404, 410) else EndpointUnavailable
    return error_type(message, _parse_retry_after(retry_after[0]) if retry_after else None)


def _parse_retry_after(retry_after: str) -> float | None:
    """The seconds to wait, from a Retry-After header that is either a number of seconds or a date."""
    parsers: list[Callable[[str], float]] = [float, lambda date: parsedate_to_datetime(date).timestamp() - time.time()]
    for parse in parsers:
        with suppress(ValueError, OverflowError):
            if math.isfinite(seconds := parse(retry_after)):
                return min(max(seconds, 0), _MAX_RETRY_AFTER_S)
    return None


def _connection_error(error: BaseException) -> EndpointUnavailable:
    cause: BaseException | None = error
    while cause:
        if message := next((message for kind, message in _CAUSES.items() if isinstance(cause, kind)), None):
            return EndpointUnavailable(message)
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, WebSocketException):
        return EndpointUnavailable(NOT_A_BROWSER)
    return EndpointUnavailable("could not be reached. Check its address, the network and any proxy.")
