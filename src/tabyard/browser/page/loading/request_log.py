"""A tab's network requests: a short log, and which of them a call should wait for."""

import asyncio
import re
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.network.connection_gate import BLOCKED_AS_TRACKER
from tabyard.browser.page.loading.background_requests import SelfLoadingFrames, is_analytics
from tabyard.core.host_patterns import host_and_port, is_same_site
from tabyard.core.json_types import Json
from tabyard.core.signal import Signal

_MAX_LOGGED = 300
_AWAITED_TYPES = frozenset({"Document", "XHR", "Fetch", "Script", "Stylesheet"})
# A body that the page never reads, or that streams on, never finishes.
_BODY_SILENCE_S = 0.4
_MAX_BODY_S = 3
# A request is taken for a poll after this many rounds between actions, or within one.
_POLLS_WHILE_IDLE = 2
_POLLS_WHILE_ACTING = 8
_LONG_POLL_S = 3
# A request that starts this soon after the input was caused by it, even if it looks like a poll.
_PROMPT_S = 0.03
_NUMBERS = re.compile(r"\d+")
_TIME_STAMPS = re.compile(r"[\d.]{8,}")
_MESSAGE_GAP_S = 0.3
_MAX_POLL_KEYS = 1000
_MAX_UNTOLD_FAILURES = 100
_BLOCK_REASONS = {"csp": "the Content Security Policy", "mixed-content": "the rule against mixed content"}


@dataclass(slots=True, eq=False)
class Request:
    """One HTTP request of a tab. A redirect starts a new one. `kind` is the browser's resource type."""

    method: str
    url: str
    kind: str
    frame_id: str
    loader_id: str
    started_at: float
    # The same for each round of a poll. The loose one ignores all numbers, the strict one only time stamps.
    loose_key: int
    strict_key: int
    status: int | None = None
    mime_type: str = ""
    failure: str = ""
    # The rule of the browser's that stopped it, such as CORS, in words.
    block_reason: str = ""
    expected_bytes: int | None = None
    received_bytes: int = 0
    answered_at: float = 0
    body_timer: asyncio.TimerHandle | None = None
    # Whether an action caused it, as opposed to the page's routine polling.
    is_caused: bool = False
    # Whether it began during an action, and is neither a poll nor analytics. An image may be, though none is awaited.
    is_foreground: bool = False
    is_challenge: bool = False
    retry_after: str = ""
    refreshes: bool = False
    # Whether a mock answered it, and not the site.
    is_mocked: bool = False
    # The mock's answer, which the browser does not keep unless the page reads it.
    mocked_body: str | None = field(default=None, repr=False)
    # Whether a script gave it an Authorization header.
    has_token: bool = False
    # Whether it has a token or a body of a stated type, which an analytics beacon does not.
    calls_an_api: bool = False
    # What it sent, if that is short. It may hold passwords, so it is never shown or stored.
    body: str = field(default="", repr=False)

    @property
    def is_write(self) -> bool:
        return self.method not in ("GET", "HEAD", "OPTIONS") and self.kind in _AWAITED_TYPES

    def is_page_of(self, frame_id: str) -> bool:
        return self.kind == "Document" and self.frame_id == frame_id

    @property
    def has_failed(self) -> bool:
        is_lost = self.failure.startswith("net::") and "ABORTED" not in self.failure
        return (self.status or 0) >= 400 or is_lost or bool(self.block_reason)

    @property
    def outcome(self) -> str:
        return str(self.block_reason or self.status or self.failure.removeprefix("net::") or "no answer yet")


class RequestLog:
    """Follows a tab's requests, and tells those that an action caused from the page's own polling."""

    def __init__(
        self,
        signal: Signal,
        explain: Callable[[str, str], str],
        on_start: Callable[[Request], None],
        main_frame: str,
        page_host: Callable[[], str],
    ) -> None:
        """`explain` turns a URL and the browser's word for its failure into the real cause."""
        self.log: deque[Request] = deque(maxlen=_MAX_LOGGED)
        # The request id of each style sheet of the current page, by its URL.
        self.sheet_ids: dict[str, str] = {}
        # Grows whenever an awaited request starts or ends.
        self.activity = 0
        self.trackers_blocked = 0
        # Whether any was blocked on the current page, reported or not.
        self.lacks_trackers = False
        self.awaiting_message = False
        # Whether the running action may have sent a WebSocket message.
        self.has_sent_message = False
        self._message_came_at = 0.0
        # Whether messages were arriving when the action sent its first, so that their end is not to be awaited.
        self._is_streaming = False
        self.input_at = 0.0
        self.began = Signal()
        self._on_start = on_start
        self._signal = signal
        self._explain = explain
        self._open: dict[str, Request] = {}
        self._awaited: set[Request] = set()
        self._page_host = page_host
        self._frames = SelfLoadingFrames(main_frame)
        self._acting = False
        self._acted_frames: set[str] = set()
        self._has_caused_any = False
        # How often each poll key was seen between actions, and during the current one.
        self._while_idle = Counter[int]()
        self._while_acting = Counter[int]()
        self._long_polls: set[int] = set()
        self._polls_awaited: set[int] = set()
        self._untold_failures: dict[Request, None] = {}

    def watch(self, cdp: CdpSession) -> None:
        cdp.on("Network.requestWillBeSent", self._started)
        cdp.on("Page.frameRequestedNavigation", self._frames.note_reason)
        cdp.on("Network.responseReceived", self._answered)
        cdp.on("Network.dataReceived", self._received)
        cdp.on("Network.loadingFinished", self._ended)
        cdp.on("Network.loadingFailed", self._ended)
        cdp.on("Network.webSocketFrameSent", lambda _: self._on_socket_message(sent=True))
        cdp.on("Network.webSocketFrameReceived", lambda _: self._on_socket_message(sent=False))

    @property
    def awaited(self) -> list[Request]:
        return sorted(self._awaited, key=lambda request: request.started_at)

    @property
    def answer_ends_at(self) -> float:
        """Until when a further part of a socket's answer to the action is expected. A server may send it in many."""
        return self._message_came_at + _MESSAGE_GAP_S if self.has_sent_message and not self._is_streaming else 0

    @property
    def busy(self) -> bool:
        return bool(self._awaited)

    @property
    def has_open(self) -> bool:
        """Whether any request of a kind worth waiting for is unfinished, whichever call began it."""
        return any(request.kind in _AWAITED_TYPES and request.loader_id for request in self._open.values())

    @property
    def unfinished_loads(self) -> list[Request]:
        """The code and data that the page still waits for, whichever call asked for them. Polls do not count."""
        return [
            request
            for request in self._open.values()
            if request.kind in _AWAITED_TYPES and request.kind != "Document" and request.loader_id
            # The body of a fetch may never be read.
            if request in self._awaited or request.status is None or request.kind != "Fetch"
            if not self._is_routine(request) and not is_analytics(request, self._page_host(), request.calls_an_api)
        ]

    @property
    def awaited_beacons(self) -> list[Request]:
        """The awaited requests that a script sent to another site, and that do not look like API calls."""
        host = self._page_host()
        return [
            request
            for request in self._awaited
            if request.kind == "Fetch" and not request.calls_an_api
            if not is_same_site(host_and_port(request.url)[0], host)
        ]

    def give_up_on_beacons(self, urls: list[str], sent_before: float) -> None:
        for request in self.awaited_beacons:
            if request.url in urls and request.started_at <= sent_before:
                self._stop_awaiting(request)

    def is_unanswered(self, request: Request) -> bool:
        return request.status is None and request in self._open.values()

    def get(self, request_id: str) -> Request | None:
        return self._open.get(request_id)

    def take_failures(self) -> list[Request]:
        """The foreground requests that have failed since the last call."""
        failures, self._untold_failures = self._untold_failures, {}
        return list(failures)

    def has_activity_since(self, moment: float) -> bool:
        """Whether any request began, was redirected or was answered, awaited or not."""
        return any(
            max(request.started_at, request.answered_at) >= moment for request in (*self.log, *self._open.values())
        )

    def is_self_loading(self, frame_id: str) -> bool:
        """Whether the frame reloads itself, as an ad does, and the action is not in it."""
        return frame_id in self._frames.ids and frame_id not in self._acted_frames

    def begin(self, frames: Iterable[str] = ()) -> None:
        """Starts an action in these frames: from now on, new requests are awaited."""
        self._acted_frames.update(frames)
        if not self._acting:
            self._acting = True
            self._polls_awaited.clear()
            self._while_acting.clear()

    def end(self) -> None:
        self._acting = self.awaiting_message = self.has_sent_message = self._has_caused_any = False
        self._acted_frames.clear()
        self._awaited.clear()

    def treat_as_long_polls(self, requests: list[Request]) -> None:
        self._long_polls.update(request.loose_key for request in requests)

    def frame_left(self, frame_id: str, keep_loader: str = "", everywhere: bool = False) -> None:
        """Drops the open requests of a document that has gone. The browser does not always report their end."""
        for request_id, request in list(self._open.items()):
            if (everywhere or request.frame_id == frame_id) and request.loader_id != keep_loader:
                del self._open[request_id]
                self._stop_awaiting(request)
        if everywhere:
            self.sheet_ids.clear()
            self._frames.clear()
            self._long_polls.clear()
            self._while_idle.clear()
            self._while_acting.clear()

    def _started(self, event: Json) -> None:
        sent = event["request"]
        url = sent["url"]
        if not url.startswith("http"):
            return
        if (redirected := self._open.pop(event["requestId"], None)) is not None:
            redirected.status = event.get("redirectResponse", {}).get("status")
            self._awaited.discard(redirected)
        kind = event.get("type", "Other")
        signature = f"{sent['method']} {url} {sent.get('postData', '')[:500]}" if kind in _AWAITED_TYPES else ""
        keys = hash(_NUMBERS.sub("", signature)), hash(_TIME_STAMPS.sub("", signature))
        frame_id = event.get("frameId", "")
        request = Request(sent["method"], url, kind, frame_id, event["loaderId"], time.monotonic(), *keys)
        headers = {name.lower(): value for name, value in sent.get("headers", {}).items()}
        content_type = headers.get("content-type", "text/plain")
        request.has_token = "authorization" in headers
        request.calls_an_api = request.has_token or "text/plain" not in content_type
        request.body = sent.get("postData", "")
        self._open[event["requestId"]] = request
        self.log.append(request)
        if kind == "Stylesheet" and len(self.sheet_ids) < _MAX_LOGGED:
            self.sheet_ids[url] = event["requestId"]
        if kind == "Document" and redirected is None:
            since_input = request.started_at - self.input_at if self._acting else None
            is_due = self._is_on_schedule(request)
            self._frames.note_load(request, self._page_host(), since_input, self._has_caused_any, is_due)
        is_background = is_analytics(request, self._page_host(), request.has_token) or (
            self.is_self_loading(frame_id) and not (request.is_write and request.calls_an_api)
        )
        if not is_background:
            self._on_start(request)
        self.began.notify()
        if is_background:
            # Whoever waits for the frame's load has to look again.
            self._signal.notify()
            return
        request.is_foreground = self._acting and (request.kind not in _AWAITED_TYPES or not request.loader_id)
        # A worker's script has no loader, and may finish where this tab does not hear it. Its writes have none either.
        if request.kind not in _AWAITED_TYPES or not (request.loader_id or request.is_write):
            return
        if not self._acting:
            if len(self._while_idle) > _MAX_POLL_KEYS:
                self._while_idle.clear()
            self._while_idle.update({request.loose_key, request.strict_key})
        elif request.kind == "Document" or self._is_worth_waiting_for(request):
            is_prompt = request.started_at - self.input_at < _PROMPT_S and not self._is_on_schedule(request)
            request.is_caused = is_prompt or not self._is_routine(request)
            # One earlier round is too few to stop waiting for it, but enough not to blame the action.
            request.is_foreground = request.is_caused and (is_prompt or not self._while_idle[request.strict_key])
            self._has_caused_any |= request.is_caused
            self._awaited.add(request)
            self.activity += 1

    def _is_on_schedule(self, request: Request) -> bool:
        rounds = [other.started_at for other in self.log if other.loose_key == request.loose_key][-6:]
        gaps = [later - earlier for earlier, later in pairwise(rounds)]
        return len(gaps) > 1 and (gaps[-1] > 0.8 * median(gaps[:-1]) or median(gaps[:-1]) < 4 * _PROMPT_S)

    def _is_routine(self, request: Request) -> bool:
        return max(self._while_idle[request.strict_key], self._while_idle[request.loose_key] - 2) >= _POLLS_WHILE_IDLE

    def _is_worth_waiting_for(self, request: Request) -> bool:
        """False for polls, except for one round of each, since a "Refresh" button asks for the same URL."""
        if request.loose_key in self._long_polls:
            return False
        if self._is_routine(request):
            is_first = request.loose_key not in self._polls_awaited
            self._polls_awaited.add(request.loose_key)
            return is_first
        return self._while_acting[request.strict_key] < _POLLS_WHILE_ACTING

    def _answered(self, event: Json) -> None:
        if request := self._open.get(event["requestId"]):
            response = event["response"]
            request.status, request.mime_type = response["status"], response["mimeType"]
            request.answered_at = time.monotonic()
            headers = {name.lower(): value for name, value in response["headers"].items()}
            request.is_challenge = headers.get("cf-mitigated") == "challenge" or "x-amzn-waf-action" in headers
            request.retry_after = headers.get("retry-after", "")
            request.refreshes = "url" in headers.get("refresh", "").lower()
            if "content-encoding" not in headers and headers.get("content-length", "").isdecimal():
                request.expected_bytes = int(headers["content-length"])
            self._note_failure(request)
            self._on_body_progress(request)
            if request.is_write:
                self._signal.notify()

    def _received(self, event: Json) -> None:
        if request := self._open.get(event["requestId"]):
            request.received_bytes += event["dataLength"]
            self._on_body_progress(request)

    def _on_body_progress(self, request: Request) -> None:
        if request not in self._awaited or request.kind != "Fetch":
            return
        if request.body_timer:
            request.body_timer.cancel()
        # A very small body came with its headers, whether or not the page reads it.
        is_here = request.expected_bytes is not None and request.expected_bytes <= max(request.received_bytes, 500)
        wait = 0.01 if is_here else min(_BODY_SILENCE_S, request.answered_at + _MAX_BODY_S - time.monotonic())
        request.body_timer = asyncio.get_running_loop().call_later(wait, self._stop_awaiting, request)

    def _ended(self, event: Json) -> None:
        if request := self._open.pop(event["requestId"], None):
            request.failure = self._explain(request.url, event.get("errorText", ""))
            request.block_reason = _block_reason(event)
            # A status of 400 or more was noted when it came.
            if (request.status or 0) < 400:
                self._note_failure(request)
            if request.failure == BLOCKED_AS_TRACKER:
                self.trackers_blocked += 1
                self.lacks_trackers = True
            took_long = time.monotonic() - request.started_at > _LONG_POLL_S
            if took_long and not request.is_caused and self._is_routine(request):
                self.treat_as_long_polls([request])
            self._stop_awaiting(request)
            if request.is_write:
                self._signal.notify()

    def _note_failure(self, request: Request) -> None:
        if not (request.is_foreground and request.has_failed) or len(self._untold_failures) >= _MAX_UNTOLD_FAILURES:
            return
        # What Tabyard itself was told to block is no fault of the page's.
        if "BLOCKED_BY_CLIENT" in request.failure and not request.is_mocked:
            return
        # The turn of a poll that keeps failing may fall on the moment of the input.
        rounds = (each for each in self.log if each.strict_key == request.strict_key and not each.is_caused)
        if not (self._is_routine(request) and any(each.has_failed for each in rounds)):
            self._untold_failures[request] = None

    def _stop_awaiting(self, request: Request) -> None:
        if request in self._awaited:
            self._awaited.remove(request)
            self._while_acting[request.strict_key] += 1
            self.activity += 1
            self._signal.notify()

    def _on_socket_message(self, sent: bool) -> None:
        if not sent:
            self._message_came_at = time.monotonic()
        elif self._acting and not self.has_sent_message:
            self.has_sent_message = True
            self._is_streaming = time.monotonic() - self._message_came_at < _MESSAGE_GAP_S
        if self._acting and sent != self.awaiting_message:
            self.awaiting_message = sent
            self._signal.notify()


def _block_reason(failed: Json) -> str:
    if cors := failed.get("corsErrorStatus"):
        return f"blocked by CORS ({cors['corsError']})"
    # "inspector" is Tabyard's own doing, and "other" says less than the error's name.
    if (reason := failed.get("blockedReason", "other")) in ("inspector", "other"):
        return ""
    return f"blocked by {_BLOCK_REASONS.get(reason, f'the browser ({reason})')}"
