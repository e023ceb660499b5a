"""The request filter, which applies a session's gate through CDP's Fetch where a browser cannot use the proxy.

It has DevTools sessions of its own on each page, frame and shared or service worker. A tab's sessions use Fetch for
other things, and the browser's own session would hold up the requests of pages that are not ours.
"""

import asyncio
import string
from contextlib import suppress

from tabyard.browser.cdp.connection import CdpError, CdpSession, Connection
from tabyard.browser.engines.browser import resume_and_detach
from tabyard.browser.engines.remote.settings_validation import has_host_rules
from tabyard.browser.network import blocklists, tracker_blocking
from tabyard.browser.network.connection_gate import Refused
from tabyard.browser.network.dialer import Dialer
from tabyard.browser.network.egress_proxy import Route
from tabyard.core.background_tasks import BackgroundTasks
from tabyard.core.host_patterns import address_in, host_and_port, is_localhost
from tabyard.core.json_types import Json
from tabyard.core.settings import Settings

# No name server knows it, so a browser that fails to stop a request for it reaches no one.
PROBE_URL = "http://tabyard.invalid/"
BLOCKED_ERROR = "ERR_BLOCKED_BY_CLIENT"

_AUTO_ATTACH = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}


class _NoDnsDialer(Dialer):
    """A dialer that does no DNS lookups: what a name means here says nothing of what it means to the browser."""

    def __init__(self) -> None:
        pass

    async def resolve(self, host: str, port: int) -> list[str]:
        if address_in(host):
            return [host]
        return ["127.0.0.1"] if is_localhost(host) else []


class RemoteRoute(Route):
    """A route that carries no traffic, but admits requests and explains refusals as the egress proxy would."""

    def __init__(self) -> None:
        super().__init__(_NoDnsDialer())

    async def admits(self, url: str, asked_by: list[str] | None) -> bool:
        if not self.gate:
            return False
        try:
            await self.gate.admit(*host_and_port(url), asked_by)
        except Refused as refusal:
            self._note_failure(host_and_port(url), refusal)
            return False
        return True

    def explain_failure(self, url: str, failure: str) -> str:
        return self._failures.get(host_and_port(url), failure) if BLOCKED_ERROR in failure else failure

    def count(self, event: Json) -> None:
        """Count a finished response towards the session's traffic."""
        size = int(event.get("encodedDataLength", 0))
        self.bytes_transferred += size
        self.meter(size)


def url_patterns(settings: Settings) -> list[str]:
    """The Fetch patterns of the requests that the gate might refuse. Each request that is paused costs a round trip."""
    if has_host_rules(settings) or blocklists.load(tracker_blocking.blocklist_path(settings.data_dir)):
        return ["http*"]
    addresses = [f"*://{start}*" for start in f"{string.digits}["]
    return [PROBE_URL, "*://*@*", *addresses, *(f"*{name}*" for name in ("localhost", *tracker_blocking.BUILT_IN))]


class RequestFilter:
    """Pauses a browser's requests, and lets each continue only if its route admits it."""

    def __init__(self, connection: Connection, patterns: list[str]) -> None:
        # The route of each browser context, by its id.
        self.routes: dict[str, RemoteRoute] = {}
        self.follows_targets = False
        self._connection = connection
        self._patterns = [{"urlPattern": pattern} for pattern in patterns]
        self._deciding = BackgroundTasks()

    async def start(self) -> None:
        with suppress(CdpError):
            opened = await self._connection.root.send("Target.attachToBrowserTarget")
            if cdp := self._connection.sessions.get(opened.get("sessionId", "")):
                await self._follow(cdp, "page", "service_worker", "shared_worker")
                self.follows_targets = True

    def watch(self, cdp: CdpSession, route: RemoteRoute, asked_by: list[str] | None = None) -> None:
        """Filter one target's requests. A caller that gives `asked_by` keeps the tab's current host in that list."""

        def paused(event: Json) -> None:
            self._deciding.start(self._decide(cdp, route, event, asked_by))

        cdp.on("Fetch.requestPaused", paused)
        cdp.send("Fetch.enable", patterns=self._patterns)

    def _follow(self, parent: CdpSession, *kinds: str) -> asyncio.Future[Json]:
        parent.on("Target.attachedToTarget", lambda event: self._attached(parent.child(event["sessionId"]), event))
        return parent.send("Target.setAutoAttach", **_AUTO_ATTACH, filter=[{"type": kind} for kind in kinds])

    def _attached(self, cdp: CdpSession, event: Json) -> None:
        if route := self.routes.get(event["targetInfo"].get("browserContextId", "")):
            self.watch(cdp, route)
            self._follow(cdp, "iframe")
            cdp.send("Runtime.runIfWaitingForDebugger")
        else:
            resume_and_detach(cdp)

    async def _decide(self, cdp: CdpSession, route: RemoteRoute, event: Json, asked_by: list[str] | None) -> None:
        url = event["request"]["url"]
        is_admitted = False
        with suppress(ValueError):
            is_admitted = not url.startswith("http") or await route.admits(url, asked_by)
        if is_admitted:
            cdp.send("Fetch.continueRequest", requestId=event["requestId"])
        else:
            cdp.send("Fetch.failRequest", requestId=event["requestId"], errorReason="BlockedByClient")
