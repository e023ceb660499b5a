"""Reports the untrusted certificates that the browser accepted because their servers are on this machine."""

from urllib.parse import urlsplit

from tabyard.browser.cdp.connection import CdpSession
from tabyard.core.host_patterns import is_loopback
from tabyard.core.json_types import Json
from tabyard.core.reply_blocks import Notice
from tabyard.core.untrusted_text import quote

_MAX_REPORTED = 20


class LoopbackCertificates:
    """Adds a notice to a session, once for each such server."""

    def __init__(self, notices: list[Notice]) -> None:
        self._notices = notices
        self._seen: set[str] = set()

    def watch(self, cdp: CdpSession) -> None:
        cdp.on("Network.responseReceived", self._answered)
        cdp.on("Network.webSocketCreated", self._socket_created)

    def _answered(self, event: Json) -> None:
        response = event["response"]
        if response["url"].startswith("https:") and response["securityState"].startswith("insecure"):
            self._report(response["url"], "Accepted the untrusted certificate of {}, since it is on this machine.")

    def _socket_created(self, event: Json) -> None:
        # The browser does not say what it made of a WebSocket's certificate.
        if event["url"].startswith("wss:"):
            self._report(event["url"], "The certificate of the WebSocket at {} is not checked: it is on this machine.")

    def _report(self, url: str, sentence: str) -> None:
        parts = urlsplit(url)
        server = parts.netloc.rpartition("@")[2]
        if is_loopback(parts.hostname or "") and server not in self._seen and len(self._seen) < _MAX_REPORTED:
            self._seen.add(server)
            self._notices.append(Notice(sentence.format(quote(server, 80)), "certificate"))
