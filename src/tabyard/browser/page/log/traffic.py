"""A tab's traffic in detail: requests with their headers, timing and bodies, socket messages, and navigations."""

import asyncio
import base64
import time
from collections import deque
from dataclasses import dataclass, field
from functools import partial

from tabyard.browser.cdp.connection import CdpError, CdpSession
from tabyard.browser.page.loading.request_log import Request, RequestLog
from tabyard.browser.page.log.call_stacks import StackFrame, frames_of
from tabyard.core.json_types import Json

_MAX_EXCHANGES = 1000
_MAX_SOCKET_EVENTS = 200
_MAX_NAVIGATIONS = 200
_MAX_MESSAGE_CHARS = 20_000
# A body is kept whole or not at all, since a part of a secret could not be masked.
_MAX_KEPT_BODY_CHARS = 250_000
_MAX_KEPT_CHARS = 4_000_000
_DATA_KINDS = ("XHR", "Fetch", "EventSource", "Document")


@dataclass
class _WireHeaders:
    """The headers as they were on the network, cookies included, for each hop of a chain of redirects."""

    sent: list[dict[str, str]] = field(default_factory=list)
    received: list[Json] = field(default_factory=list)


@dataclass(eq=False)
class Exchange:
    """A request and its response. Nothing in it is masked yet."""

    request: Request
    cdp: CdpSession
    request_id: str
    # How many redirects led to it.
    hop: int
    wire: _WireHeaders
    script_headers: dict[str, str]
    initiator: list[StackFrame]
    has_request_body: bool
    # On the browser's clock, in seconds.
    began: float
    ended: float | None = None
    response: Json = field(default_factory=dict)
    is_finished: bool = False
    is_redirected: bool = False
    request_body: str | None = None
    response_body: str | None = None
    # The initiator's lines once they have been through the source maps.
    mapped_stack: list[str] | None = None
    is_read: bool = False

    @property
    def is_asset(self) -> bool:
        """Whether it is a script, an image or the like, and nothing went wrong with it."""
        return self.request.kind not in _DATA_KINDS and not self.request.has_failed

    @property
    def request_headers(self) -> dict[str, str]:
        return self.wire.sent[self.hop] if self.hop < len(self.wire.sent) else self.script_headers

    @property
    def response_headers(self) -> dict[str, str]:
        return dict((self._wire_response or self.response).get("headers", {}))

    @property
    def status(self) -> int | None:
        """The site's status, even if CORS kept the response from the page."""
        return self.request.status or self._wire_response.get("statusCode")

    @property
    def _wire_response(self) -> Json:
        received = self.wire.received[self.hop] if self.hop < len(self.wire.received) else {}
        # A 304 has only some of the headers, and a redirect from the cache has no entry.
        return received if self.request.status in (None, received.get("statusCode")) else {}

    async def read_response_body(self) -> str | None:
        """The body as text. None if it is binary, or the browser does not have it."""
        if self.request.status and self.request.mocked_body is not None:
            return self.request.mocked_body
        # One that the page never reads does not finish. Only a success of no stated length is likely to stream on.
        is_whole = self.is_finished or self.request.has_failed or self.request.expected_bytes is not None
        if self.response_body is not None or self.is_redirected or not is_whole:
            return self.response_body
        try:
            return _as_text(await self.cdp.send("Network.getResponseBody", requestId=self.request_id))
        except CdpError:
            return None


@dataclass(eq=False)
class SocketEvent:
    """What happened on a WebSocket or an event stream: opened, sent, received or closed."""

    url: str
    event: str
    data: str | None = None
    at: float = field(default_factory=time.monotonic)
    is_read: bool = False


@dataclass
class Navigation:
    """A new document in the main frame or, if it `is_in_page`, only a new address."""

    url: str
    is_in_page: bool = False
    # The id of the request that brought the document.
    request_id: str = ""
    at: float = field(default_factory=time.monotonic)


class TrafficLog:
    """The latest traffic of a tab. When it is full, assets that loaded well are dropped first."""

    def __init__(self, requests: RequestLog, main_frame: str) -> None:
        self.exchanges: list[Exchange] = []
        self.socket_events: deque[SocketEvent] = deque(maxlen=_MAX_SOCKET_EVENTS)
        self.navigations: deque[Navigation] = deque(maxlen=_MAX_NAVIGATIONS)
        self.dropped = 0
        self.dropped_socket_events = 0
        self._requests = requests
        self._main_frame = main_frame
        self._latest: dict[str, Exchange] = {}
        self._wire: dict[str, _WireHeaders] = {}
        self._socket_urls: dict[str, str] = {}
        self._with_bodies: deque[tuple[Exchange, str, int]] = deque()
        self._kept_chars = 0

    def watch(self, cdp: CdpSession) -> None:
        """Call it after the `RequestLog` has subscribed, whose records these handlers read."""
        cdp.on("Network.requestWillBeSent", partial(self._started, cdp))
        cdp.on("Network.requestWillBeSentExtraInfo", lambda event: self._wire_of(event).sent.append(event["headers"]))
        cdp.on("Network.responseReceivedExtraInfo", self._headers_came)
        cdp.on("Network.responseReceived", self._answered)
        cdp.on("Network.loadingFinished", self._ended)
        cdp.on("Network.loadingFailed", self._ended)
        cdp.on("Network.webSocketCreated", self._socket_created)
        cdp.on("Network.webSocketHandshakeResponseReceived", partial(self._on_socket, "opened"))
        cdp.on("Network.webSocketFrameSent", partial(self._on_socket, "sent"))
        cdp.on("Network.webSocketFrameReceived", partial(self._on_socket, "received"))
        cdp.on("Network.webSocketClosed", partial(self._on_socket, "closed"))
        cdp.on("Network.eventSourceMessageReceived", self._on_stream_message)
        cdp.on("Page.frameNavigated", self._navigated)
        cdp.on("Page.navigatedWithinDocument", self._navigated_in_page)

    def _started(self, cdp: CdpSession, event: Json) -> None:
        request_id, sent = event["requestId"], event["request"]
        if not (request := self._requests.get(request_id)):
            return
        began, hop = _moment(event), 0
        if "redirectResponse" in event and (earlier := self._latest.get(request_id)):
            earlier.response, earlier.ended, earlier.is_redirected = event["redirectResponse"], began, True
            hop = earlier.hop + 1
        exchange = Exchange(
            request,
            cdp,
            request_id,
            hop,
            self._wire_of(event),
            sent.get("headers", {}),
            frames_of(event.get("initiator", {})),
            sent.get("hasPostData", False),
            began,
            request_body=sent.get("postData"),
        )
        self._latest[request_id] = exchange
        self.exchanges.append(exchange)
        if exchange.has_request_body and exchange.request_body is None:
            reply = cdp.send("Network.getRequestPostData", requestId=request_id)
            reply.add_done_callback(partial(self._keep_body, exchange, "request_body"))
        if len(self.exchanges) > _MAX_EXCHANGES:
            self._drop_one()

    def _drop_one(self) -> None:
        older_half = self.exchanges[: _MAX_EXCHANGES // 2]
        dropped = min(older_half, key=lambda each: (not each.is_asset, each.request.has_failed))
        self.exchanges.remove(dropped)
        self.dropped += 1
        if self._latest.get(dropped.request_id) is dropped:
            del self._latest[dropped.request_id]

    def _wire_of(self, event: Json) -> _WireHeaders:
        """The network's events may come before or after the page's."""
        if len(self._wire) > _MAX_EXCHANGES:
            del self._wire[next(iter(self._wire))]
        return self._wire.setdefault(event["requestId"], _WireHeaders())

    def _headers_came(self, event: Json) -> None:
        self._wire_of(event).received.append({"statusCode": event.get("statusCode"), "headers": event["headers"]})

    def _answered(self, event: Json) -> None:
        if exchange := self._latest.get(event["requestId"]):
            exchange.response, exchange.ended, exchange.is_read = event["response"], _moment(event), False

    def _ended(self, event: Json) -> None:
        if not (exchange := self._latest.get(event["requestId"])):
            return
        exchange.is_finished = True
        # A body that the page never read is aborted when the page goes, long after it came.
        if event.get("errorText") == "net::ERR_ABORTED" and exchange.response:
            return
        exchange.ended = _moment(event)
        if "errorText" in event:
            exchange.is_read = False
            return
        request = exchange.request
        # In the browser's buffer, pictures and scripts would soon push it out.
        if (request.kind in ("XHR", "Fetch") or request.has_failed) and request.received_bytes <= _MAX_KEPT_BODY_CHARS:
            reply = exchange.cdp.send("Network.getResponseBody", requestId=exchange.request_id)
            reply.add_done_callback(partial(self._keep_body, exchange, "response_body"))

    def _keep_body(self, exchange: Exchange, name: str, reply: asyncio.Future[Json]) -> None:
        body = None if reply.cancelled() or reply.exception() else _as_text(reply.result())
        if body is None or len(body) > _MAX_KEPT_BODY_CHARS:
            return
        setattr(exchange, name, body)
        self._with_bodies.append((exchange, name, len(body)))
        self._kept_chars += len(body)
        while self._kept_chars > _MAX_KEPT_CHARS or len(self._with_bodies) > _MAX_EXCHANGES:
            oldest, its_name, size = self._with_bodies.popleft()
            setattr(oldest, its_name, None)
            self._kept_chars -= size

    def _socket_created(self, event: Json) -> None:
        if len(self._socket_urls) > _MAX_SOCKET_EVENTS:
            del self._socket_urls[next(iter(self._socket_urls))]
        self._socket_urls[event["requestId"]] = event["url"]

    def _on_socket(self, what: str, event: Json) -> None:
        data = None
        if what in ("sent", "received"):
            payload = event["response"]["payloadData"]
            is_text = event["response"]["opcode"] == 1
            data = _unless_long(payload) if is_text else f"({len(payload.rstrip('=')) * 3 // 4} bytes of binary data)"
        self._keep_socket_event(SocketEvent(self._socket_urls.get(event["requestId"], ""), what, data))
        if what == "closed":
            self._socket_urls.pop(event["requestId"], None)

    def _on_stream_message(self, event: Json) -> None:
        if exchange := self._latest.get(event["requestId"]):
            data = f"{event['eventName']}: {_unless_long(event['data'])}"
            self._keep_socket_event(SocketEvent(exchange.request.url, "received", data))

    def _keep_socket_event(self, event: SocketEvent) -> None:
        if len(self.socket_events) == _MAX_SOCKET_EVENTS:
            self.dropped_socket_events += 1
        self.socket_events.append(event)

    def _navigated(self, event: Json) -> None:
        frame = event["frame"]
        if frame["id"] == self._main_frame and "unreachableUrl" not in frame and frame["url"] != "about:blank":
            url = frame["url"] + frame.get("urlFragment", "")
            self.navigations.append(Navigation(url, request_id=frame.get("loaderId", "")))

    def _navigated_in_page(self, event: Json) -> None:
        # A router replaces the history's entry with the same address as it starts.
        if event["frameId"] == self._main_frame and self.navigations and self.navigations[-1].url != event["url"]:
            self.navigations.append(Navigation(event["url"], is_in_page=True))


def _moment(event: Json) -> float:
    """When it happened. The lite engine's clock counts only whole seconds."""
    timestamp = event.get("timestamp")
    return timestamp if isinstance(timestamp, float) else time.monotonic()


def _unless_long(message: str) -> str:
    return message if len(message) <= _MAX_MESSAGE_CHARS else f"({len(message)} characters, too long to keep)"


def _as_text(reply: Json) -> str | None:
    body: str = reply.get("body") or reply.get("postData", "")
    if not reply.get("base64Encoded"):
        return body
    try:
        return base64.b64decode(body).decode()
    except ValueError:
        return None
