"""Applies a session's gate to a remote browser's requests, through CDP's Fetch.

It has DevTools sessions of its own on each page, frame and shared or service worker. A tab's sessions use Fetch for
other things, and the browser's own session would hold up the requests of pages that are not ours.
"""

import asyncio
import string
from contextlib import suppress

from tabyard.browser.cdp.connection import CdpError, CdpSession, Connection, Json
from tabyard.browser.engines.browser import release
from tabyard.browser.engines.remote.settings_validation import has_host_rules
from tabyard.browser.network import blocklists, trackers
from tabyard.browser.network.connection_gate import Refused
from tabyard.browser.network.dialer import Dialer
from tabyard.browser.network.egress_proxy import Route
from tabyard.core.host_patterns import address_in, is_localhost, place_of
from tabyard.core.settings import Settings

# No name server knows it, so a browser that fails to stop a request for it reaches no one.
NOWHERE = "http://tabyard.invalid/"
STOPPED = "ERR_BLOCKED_BY_CLIENT"

_AUTO_ATTACH = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}


class _Unresolving(Dialer):
    """What a name means here says nothing of what it means where the browser is."""

    def __init__(self) -> None:
        pass

    async def resolve(self, host: str, port: int) -> list[str]:
        return [host] if address_in(host) else ["127.0.0.1"] * is_localhost(host)


class RemoteRoute(Route):
    """It carries nothing, but decides and explains as the proxy would."""

    def __init__(self) -> None:
        super().__init__(_Unresolving())

    async def admits(self, url: str, asked_by: list[str] | None) -> bool:
        if not self.gate:
            return False
        try:
            await self.gate.admit(*place_of(url), asked_by)
        except Refused as refusal:
            self._note_failure(place_of(url), refusal)
            return False
        return True

    def explain(self, url: str, failure: str) -> str:
        return self._failures.get(place_of(url), failure) if STOPPED in failure else failure

    def count(self, event: Json) -> None:
        """A response that a page has received."""
        size = int(event.get("encodedDataLength", 0))
        self.bytes_carried += size
        self.meter(size)


def url_patterns(settings: Settings) -> list[str]:
    """The requests that the gate might refuse. Each one that is held up costs a round trip."""
    if has_host_rules(settings) or blocklists.load(trackers.blocklist_path(settings.data_dir)):
        return ["http*"]
    addresses = [f"*://{start}*" for start in f"{string.digits}["]
    return [NOWHERE, "*://*@*", *addresses, *(f"*{name}*" for name in ("localhost", *trackers.BUILT_IN))]


class RequestFilter:
    def __init__(self, connection: Connection, patterns: list[str]) -> None:
        # By browser context.
        self.routes: dict[str, RemoteRoute] = {}
        self.follows_targets = False
        self._connection = connection
        self._patterns = [{"urlPattern": pattern} for pattern in patterns]
        self._deciding: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        with suppress(CdpError):
            opened = await self._connection.root.send("Target.attachToBrowserTarget")
            if cdp := self._connection.sessions.get(opened.get("sessionId", "")):
                await self._follow(cdp, "page", "service_worker", "shared_worker")
                self.follows_targets = True

    def watch(self, cdp: CdpSession, route: RemoteRoute, asked_by: list[str] | None = None) -> None:
        """Whoever gives `asked_by` keeps the tab's present host in it."""
        cdp.on("Fetch.requestPaused", lambda event: self._paused(cdp, route, event, asked_by))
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
            release(cdp)

    def _paused(self, cdp: CdpSession, route: RemoteRoute, event: Json, asked_by: list[str] | None) -> None:
        task = asyncio.create_task(self._decide(cdp, route, event, asked_by))
        self._deciding.add(task)
        task.add_done_callback(self._deciding.discard)

    async def _decide(self, cdp: CdpSession, route: RemoteRoute, event: Json, asked_by: list[str] | None) -> None:
        url, is_admitted = event["request"]["url"], False
        with suppress(ValueError):
            is_admitted = not url.startswith("http") or await route.admits(url, asked_by)
        if is_admitted:
            cdp.send("Fetch.continueRequest", requestId=event["requestId"])
        else:
            cdp.send("Fetch.failRequest", requestId=event["requestId"], errorReason="BlockedByClient")
