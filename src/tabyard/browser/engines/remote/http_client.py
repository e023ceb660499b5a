"""Requests and connections to an endpoint. Failures are worded from their kind alone: a library's text has the URL."""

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

from tabyard.browser.cdp.connection import Json
from tabyard.browser.cdp.websocket import WebSocketTransport
from tabyard.browser.engines.remote.endpoint import BrowserLease, EndpointUnavailable
from tabyard.browser.network.service_client import client_options
from tabyard.core.settings import Settings

_LONGEST_REST_S = 24 * 3600
_LEAST_PATIENCE_S = 5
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
    """The endpoint does not know what was named."""


def patience(settings: Settings) -> float:
    """Seconds for one step with one endpoint. Short enough to leave the call time for another."""
    return max(settings.timeout / 3, _LEAST_PATIENCE_S)


async def request(settings: Settings, method: str, url: str, headers: dict[str, str], body: Json | None = None) -> Json:
    """The answer's JSON object; empty if it has none."""
    token = _is_calling.set(True)
    try:
        async with httpx2.AsyncClient(**client_options(settings, url)) as client:
            answer = await client.request(method, url, headers=headers, json=body)
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
        raise _unreachable(error) from None
    finally:
        _is_calling.reset(token)
    if not answer.is_success:
        raise _refusal(answer.status_code, answer.headers.get_list("Retry-After"))
    with suppress(ValueError):
        if isinstance(found := answer.json(), dict):
            return found
    return {}


def text_in(answer: Json, name: str) -> str:
    if not isinstance(text := answer.get(name), str) or not text:
        raise EndpointUnavailable(f"answered without {name}. Check its address.")
    return text


async def connect(settings: Settings, lease: BrowserLease) -> WebSocketTransport:
    try:
        usual = client_options(settings, lease.url)
        options: dict[str, Any] = {"proxy": usual.get("proxy") or usual["trust_env"] or None}
        if "verify" in usual and lease.url.startswith("wss:"):
            options["ssl"] = usual["verify"]
        return await WebSocketTransport.open(lease.url, additional_headers=lease.headers, open_timeout=None, **options)
    except InvalidStatus as error:
        raise _refusal(error.response.status_code, error.response.headers.get_all("Retry-After")) from None
    except (WebSocketException, OSError, ValueError, EOFError, ImportError) as error:
        raise _unreachable(error) from None


def _refusal(status: int, retry_after: list[str]) -> EndpointUnavailable:
    usual = "Try again later." if status >= 500 else "Check its address and the settings for it."
    words = _STATUSES.get(status, f"answered HTTP {status}. {usual}")
    return (EndpointNotFound if status in (404, 410) else EndpointUnavailable)(
        words, _seconds_in(retry_after[0]) if retry_after else None
    )


def _seconds_in(retry_after: str) -> float | None:
    """It is a number of seconds, or a date."""
    readings: list[Callable[[str], float]] = [float, lambda date: parsedate_to_datetime(date).timestamp() - time.time()]
    for read in readings:
        with suppress(ValueError, OverflowError):
            if math.isfinite(seconds := read(retry_after)):
                return min(max(seconds, 0), _LONGEST_REST_S)
    return None


def _unreachable(error: BaseException) -> EndpointUnavailable:
    cause: BaseException | None = error
    while cause:
        if words := next((words for kind, words in _CAUSES.items() if isinstance(cause, kind)), None):
            return EndpointUnavailable(words)
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, WebSocketException):
        return EndpointUnavailable(NOT_A_BROWSER)
    return EndpointUnavailable("could not be reached. Check its address, the network and any proxy.")
