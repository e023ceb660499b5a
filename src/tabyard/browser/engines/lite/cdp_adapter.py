"""An adapter that makes Lightpanda's DevTools protocol read like Chromium's, so that one page driver serves both.

What a page tried and Lightpanda cannot do becomes the event `Tabyard.capabilityMissing`.
"""

import base64
import json
from collections.abc import Callable
from importlib.resources import files

from tabyard.browser.cdp.connection import Connection, Transport
from tabyard.browser.engines.capabilities import UNSAVED_FILE, Capability, MissingCapability, is_download
from tabyard.core.json_types import Json

# Chromium's error names, each with libcurl's. Only the proxy knows why a tunnel failed, so the first is left to it.
_FAILURES = {
    "SOCKS_CONNECTION_FAILED": ("Proxy", "CouldntConnect"),
    "CERT_AUTHORITY_INVALID": ("PeerFailedVerification",),
    "SSL_PROTOCOL_ERROR": ("SslConnectError",),
    "TOO_MANY_REDIRECTS": ("TooManyRedirects",),
    "TIMED_OUT": ("OperationTimedout",),
    "EMPTY_RESPONSE": ("GotNothing",),
    "CONNECTION_RESET": ("RecvError", "SendError"),
    "UNSAFE_REDIRECT": ("UnsupportedProtocol",),
    "ABORTED": ("Shutdown", "Abort", "AbortedByCallback"),
}
_CHROMIUM_NAMES = {curl_name: f"net::ERR_{name}" for name, curl_names in _FAILURES.items() for curl_name in curl_names}
# Lightpanda would take an empty user agent literally, and has command-line flags for the others.
_NOT_PASSED_ON = frozenset(
    {"Emulation.setUserAgentOverride", "Emulation.setLocaleOverride", "Emulation.setTimezoneOverride"}
)
_SHOWN_TYPES = ("text/", "image/", "json", "xml", "javascript")
# The console messages by which Tabyard's page hooks report a missing capability.
_HOOK_REPORTS = {
    "tabyard-download": (Capability.DOWNLOADS, "a script made a file, which was not saved"),
    "tabyard-misnested": (
        Capability.MISNESTED_FORMS,
        "the form was not sent, since some of its fields may lie outside it",
    ),
}
_STYLESHEET_BUFFERS = {"maxTotalBufferSize": 2**22, "maxResourceBufferSize": 2**21}
_READ_STORAGE = files("tabyard.browser.engines.lite").joinpath("read_storage.js").read_text(encoding="utf-8")


class LiteConnection(Connection):
    """A connection to Lightpanda that rewrites commands and events, and makes up the events that it does not send."""

    def __init__(self, transport: Transport) -> None:
        # The CPU time of the process, which is also that of its one page.
        self.cpu_seconds = 0.0
        self.open_requests: set[str] = set()
        self._page: str | None = None
        self._main_frame = ""
        self._frames: set[str] = set()
        # The execution context of Tabyard's isolated world, by frame id.
        self._worlds: dict[str, int] = {}
        self._sheets: dict[str, Json] = {}
        self._failed_loaders: set[str] = set()
        self._loading_frames: dict[str, Json] = {}
        self._main_navigation: Json = {}
        self._last_storage = ""
        self._on_reply: dict[int, Callable[[Json], Json]] = {}
        super().__init__(transport)

    def write(self, session_id: str | None, method: str, params: Json) -> int:
        if method in ("Storage.getCookies", "Page.navigate"):
            self._poll_storage()
        if method == "Performance.getMetrics":
            command = super().write(session_id, "Browser.getVersion", {})
            self._on_reply[command] = lambda _: {"metrics": [{"name": "ThreadTime", "value": self.cpu_seconds}]}
            return command
        if method == "Browser.setDownloadBehavior":
            params = {"behavior": "deny"}
        elif method == "Network.enable":
            params = params | _STYLESHEET_BUFFERS
        is_passed_on = method not in _NOT_PASSED_ON
        return super().write(session_id, method if is_passed_on else "Browser.getVersion", params)

    def deliver(self, message: Json) -> None:
        if "id" in message:
            if (translate := self._on_reply.pop(message["id"], None)) and "result" in message:
                message["result"] = translate(message["result"])
        elif not self._translate(message["method"], message.get("params", {})):
            return
        super().deliver(message)

    def _translate(self, method: str, event: Json) -> bool:
        """Rewrite an event in place. Returns whether it is passed on."""
        match method:
            case "Target.attachedToTarget":
                if event["sessionId"] == "STARTUP":
                    return False
                self._page, self._main_frame = event["sessionId"], event["targetInfo"]["targetId"]
                self._frames, self._worlds = {self._main_frame}, {}
            case "Page.frameAttached" if event["parentFrameId"] in self._frames:
                self._frames.add(event["frameId"])
            case "Page.frameStartedLoading" if event["frameId"] not in self._frames:
                self._report_missing(Capability.TABS, "it opened a popup or a new tab, which cannot be shown")
                return False
            case "Page.frameStartedNavigating" if event["frameId"] != self._main_frame:
                self._loading_frames[event["loaderId"]] = event
            case "Page.frameStartedNavigating":
                self._main_navigation = event
            case "Page.domContentEventFired" if self._main_navigation.get("loaderId") in self._failed_loaders:
                # A tab's first error page comes with no event of its own.
                self._failed_loaders.remove(self._main_navigation["loaderId"])
                self._emit_error_page(self._main_navigation)
            case "Page.frameRequestedNavigation" if event["frameId"] == self._main_frame:
                self._poll_storage()
            case "Page.frameNavigated":
                return self._navigated(event["frame"])
            case "Runtime.executionContextsCleared":
                # It comes for popups too, so `_navigated` makes up the one that counts.
                return False
            case "Runtime.executionContextCreated":
                context = event["context"]
                if context["name"]:
                    self._worlds[context["auxData"]["frameId"]] = context["id"]
            case "Page.javascriptDialogOpening":
                answer = "closed" if event["type"] == "alert" else "cancelled"
                self._report_missing(
                    Capability.DIALOGS, f"its {event['type']} dialog was {answer} at once", event["message"]
                )
                return False
            case "Runtime.consoleAPICalled" if event["args"] and event["args"][0].get("value") in tuple(_HOOK_REPORTS):
                self._report_missing(*_HOOK_REPORTS[event["args"][0]["value"]])
                return False
            case "Network.responseReceived" if event["type"] == "Document" and event["frameId"] == self._main_frame:
                if is_download(event["response"], _SHOWN_TYPES):
                    self._report_missing(*UNSAVED_FILE)
            case "Network.requestWillBeSent":
                self.open_requests.add(event["requestId"])
                if event.get("type") == "Stylesheet":
                    # A redirect comes under the same id, and the page knows the first address.
                    self._sheets.setdefault(event["requestId"], event)
            case "Network.loadingFinished":
                self.open_requests.discard(event["requestId"])
                if request_event := self._sheets.pop(event["requestId"], None):
                    self._forward_stylesheet(request_event)
            case "Network.loadingFailed":
                self._failed(event)
            case "Fetch.authRequired":
                return self._handle_auth_challenge(event)
        return True

    def _handle_auth_challenge(self, event: Json) -> bool:
        # Unlike Chromium, Lightpanda keeps no login for later requests.
        event["cachesLogin"] = False
        if event["authChallenge"]["scheme"] == "basic":
            return True
        # Lightpanda would answer with Basic all the same, and so send the password itself.
        refusal = {"requestId": event["requestId"], "authChallengeResponse": {"response": "CancelAuth"}}
        self.write(self._page, "Fetch.continueWithAuth", refusal)
        self._report_missing(Capability.DIGEST_AUTH, "a Digest authentication challenge was not answered")
        return False

    def _failed(self, event: Json) -> None:
        request = event["requestId"]
        self.open_requests.discard(request)
        self._sheets.pop(request, None)
        event["errorText"] = _CHROMIUM_NAMES.get(event["errorText"], f"net::ERR_FAILED: {event['errorText']}")
        if not request.startswith("LID") or event["errorText"] == "net::ERR_ABORTED":
            return
        if not (inner := self._loading_frames.pop(request, None)):
            self._failed_loaders.add(request)
        elif inner["frameId"] in self._frames:
            # Lightpanda shows an iframe's error page without sending an event.
            self._emit_error_page(inner)

    def _emit_error_page(self, navigation: Json) -> None:
        url = navigation["url"]
        frame = {"id": navigation["frameId"], "loaderId": navigation["loaderId"], "url": url, "securityOrigin": "null"}
        self._emit("Page.frameNavigated", frame=frame | {"unreachableUrl": url})

    def _navigated(self, frame: Json) -> bool:
        if frame["loaderId"] in self._failed_loaders:
            self._failed_loaders.remove(frame["loaderId"])
            frame["unreachableUrl"] = frame["url"]
        if frame["id"] == self._main_frame:
            self._frames, self._worlds = {self._main_frame}, {}
            self._emit("Runtime.executionContextsCleared")
            self.open_requests.clear()
            self._loading_frames.clear()
        return frame["id"] in self._frames

    def _forward_stylesheet(self, request_event: Json) -> None:
        """Give the page scripts a style sheet's text before the page settles: Lightpanda's CSSOM drops nested rules."""

        def forward(result: Json) -> Json:
            if world := self._worlds.get(request_event["frameId"]):
                body = result["body"]
                css = base64.b64decode(body).decode(errors="replace") if result["base64Encoded"] else body
                expression = f"tabyard.call('learnSheet', {json.dumps([request_event['request']['url'], css])})"
                self.write(self._page, "Runtime.evaluate", {"expression": expression, "contextId": world})
            return result

        command = self.write(self._page, "Network.getResponseBody", {"requestId": request_event["requestId"]})
        self._on_reply[command] = forward

    def _poll_storage(self) -> None:
        """Read the top page's web storage, and emit the DOMStorage events that Lightpanda does not send."""

        def emit_changes(result: Json) -> Json:
            text = result["result"].get("value")
            if isinstance(text, str) and text != self._last_storage:
                self._last_storage = text
                origin, *areas = json.loads(text)
                for is_local, items in zip((True, False), areas, strict=True):
                    area = {"securityOrigin": origin, "storageKey": origin + "/", "isLocalStorage": is_local}
                    self._emit("DOMStorage.domStorageItemsCleared", storageId=area)
                    for key, value in items:
                        self._emit("DOMStorage.domStorageItemAdded", storageId=area, key=key, newValue=value)
            return result

        if self._main_frame in self._worlds and self._page in self.sessions:
            params = {"expression": _READ_STORAGE, "contextId": self._worlds[self._main_frame]}
            self._on_reply[super().write(self._page, "Runtime.evaluate", params)] = emit_changes

    def _report_missing(self, capability: Capability, outcome: str, page_text: str = "") -> None:
        self._emit("Tabyard.capabilityMissing", **MissingCapability(capability, outcome, page_text)._asdict())

    def _emit(self, method: str, **params: object) -> None:
        super().deliver({"sessionId": self._page, "method": method, "params": params})
