"""Answers, delays or fails the paused requests that match a session's mocks, and keeps count for the next reply."""

import asyncio
import base64
import time
from collections import Counter
from collections.abc import Callable
from http.client import responses
from typing import TYPE_CHECKING

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.network.connection_gate import Refused
from tabyard.browser.network.dialer import Unreachable
from tabyard.browser.page.loading.request_log import Request
from tabyard.browser.page.overrides.mock_rules import Mock
from tabyard.core.host_patterns import host_and_port, without_origin
from tabyard.core.json_types import Json
from tabyard.core.reply_blocks import Notice
from tabyard.core.signal import Signal
from tabyard.core.untrusted_text import quote

if TYPE_CHECKING:
    from tabyard.browser.page.tab import Tab

_MAX_NAMED = 3
_REQUEST_EVENT_WAIT_S = 1
_READS = ("GET", "HEAD", "OPTIONS")


class Mocks:
    """One session's mocks, oldest first, and what they have done that no reply has reported."""

    def __init__(self, patterns_changed: Callable[[], object]) -> None:
        self.rules: list[Mock] = []
        self._patterns_changed = patterns_changed
        # The mock of each request that is being held.
        self._holding: list[Mock] = []
        self._unreported = Counter[str]()
        self._unnamed = 0
        self._target_closed = Signal()

    @property
    def url_patterns(self) -> list[str]:
        """What to intercept. A removed mock counts while it holds a request, which would otherwise reach the site."""
        return list(dict.fromkeys(pattern for mock in self.rules + self._holding for pattern in mock.url_patterns))

    def note_target_closed(self) -> None:
        self._target_closed.notify()

    def take_notices(self) -> list[Notice]:
        named = [text if times == 1 else f"{text} ({times} times)" for text, times in self._unreported.items()]
        if self._unnamed:
            named.append(f"+{self._unnamed} more")
        self._unreported.clear()
        self._unnamed = 0
        return [Notice(f"Mocked: {'; '.join(named)}.", "mock")] if named else []

    async def handle(self, tab: "Tab", cdp: CdpSession, event: Json, may_delay: bool = True) -> bool:
        """Applies the newest mock that matches a paused request. Returns False if the request is to go on.

        Without `may_delay`, a mock that only delays is passed over.
        """
        request = event["request"]
        headers = {name.lower(): value for name, value in request["headers"].items()}
        asked_method = headers.get("access-control-request-method") if request["method"] == "OPTIONS" else None
        matching = (
            each for each in reversed(self.rules) if each.matches(asked_method or request["method"], request["url"])
        )
        if not (mock := next(matching, None)):
            return False
        if not mock.replaces_site and (asked_method or not may_delay):
            return False
        self._holding.append(mock)
        try:
            if not await _is_allowed(tab, request["url"]):
                if request["method"] in _READS:
                    # The proxy refuses it, and reports that as for any other request.
                    return False
                cdp.send("Fetch.failRequest", requestId=event["requestId"], errorReason="BlockedByClient")
            elif asked_method:
                _fulfill(cdp, event, 204, _preflight_headers(headers), "")
            else:
                await self._apply(mock, tab, cdp, event, headers.get("origin", ""))
                return mock.replaces_site
            return True
        finally:
            self._holding.remove(mock)
            if mock not in self.rules and mock not in self._holding:
                # A request that is to go on is continued first.
                asyncio.get_running_loop().call_soon(self._patterns_changed)

    async def _apply(self, mock: Mock, tab: "Tab", cdp: CdpSession, event: Json, origin: str) -> None:
        self._count(mock, tab, event["request"])
        if mock.replaces_site and (logged := await _logged_request(tab, cdp, event)):
            logged.is_mocked, logged.mocked_body = True, mock.body
        await self._target_closed.until(lambda: cdp.closed, time.monotonic() + mock.delay_ms / 1000)
        if mock.fail:
            cdp.send("Fetch.failRequest", requestId=event["requestId"], errorReason="Failed")
        elif mock.status:
            _fulfill(cdp, event, mock.status, _response_headers(mock, event, origin), mock.body)

    def _count(self, mock: Mock, tab: "Tab", request: Json) -> None:
        # The query may hold what was typed.
        address = tab.shared.redactor.redact(request["url"].partition("?")[0])
        text = f"{request['method']} {quote(without_origin(address, tab.loading.url), 80)} → {mock.outcome}"
        if text in self._unreported or len(self._unreported) < _MAX_NAMED:
            self._unreported[text] += 1
        else:
            self._unnamed += 1


async def _is_allowed(tab: "Tab", url: str) -> bool:
    """Whether the network policy would let the request out. A host that does not exist may be mocked."""
    if not (gate := tab.shared.context.route.gate):
        return False
    try:
        await gate.admit(*host_and_port(url))
    except Unreachable as error:
        return not isinstance(error, Refused)
    return True


async def _logged_request(tab: "Tab", cdp: CdpSession, event: Json) -> Request | None:
    """The tab's record of a paused request, which the browser may announce only after the pause."""
    sent = event["request"]

    def is_same(request: Request) -> bool:
        return (request.method, request.url) == (sent["method"], sent["url"]) and not request.is_mocked

    def find() -> Request | None:
        request = tab.requests.get(event["networkId"])
        return request if request and is_same(request) else None

    if cdp not in tab.frames.sessions:
        # A service worker's request has its own id, also where it passes on one of the page's.
        return next((each for each in tab.requests.log if is_same(each) and tab.requests.is_unanswered(each)), None)
    if "networkId" not in event:
        return None
    await tab.requests.began.until(find, time.monotonic() + _REQUEST_EVENT_WAIT_S)
    return find()


def _preflight_headers(request_headers: dict[str, str]) -> dict[str, str]:
    return _cors_headers(request_headers.get("origin", "null")) | {
        "access-control-allow-methods": request_headers["access-control-request-method"],
        "access-control-allow-headers": request_headers.get("access-control-request-headers", ""),
        # Otherwise the browser would go on trusting this answer for real requests, once the mock is removed.
        "access-control-max-age": "0",
    }


def _cors_headers(origin: str) -> dict[str, str]:
    return {"access-control-allow-origin": origin, "access-control-allow-credentials": "true"}


def _response_headers(mock: Mock, event: Json, origin: str) -> dict[str, str]:
    own = {name.lower(): value for name, value in mock.headers.items()}
    headers = {
        "content-type": mock.content_type(event["request"]["url"], event["resourceType"]),
        "content-length": str(len(_encoded(mock.body))),
        "cache-control": "no-store",
    }
    if origin and "access-control-allow-origin" not in own:
        headers |= _cors_headers(origin)
        if own:
            headers["access-control-expose-headers"] = ", ".join(own)
    return headers | own


def _encoded(body: str) -> bytes:
    return body.encode(errors="replace")


def _fulfill(cdp: CdpSession, event: Json, status: int, headers: dict[str, str], body: str) -> None:
    cdp.send(
        "Fetch.fulfillRequest",
        requestId=event["requestId"],
        responseCode=status,
        # The browser refuses a status that it does not know, unless it comes with a phrase.
        responsePhrase=responses.get(status, "Mocked"),
        responseHeaders=[{"name": name, "value": value} for name, value in headers.items()],
        body=base64.b64encode(_encoded(body)).decode(),
    )
