"""The user's browser, reached through the extension, which acts as a browser that has only the shared tabs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.cdp.websocket import WebSocketTransport
from tabyard.browser.engines.remote.request_filter import BLOCKED_ERROR, RemoteRoute
from tabyard.browser.engines.user_browser import pairing
from tabyard.browser.engines.user_browser.base import UserBrowser
from tabyard.browser.network.connection_gate import BLOCKED_BY_POLICY
from tabyard.core.json_types import Json
from tabyard.core.settings import Settings
from tabyard.core.untrusted_text import quote, shorten
from tabyard.errors import Blocked

# An extension that the browser has put to sleep is woken within three seconds.
_CONNECT_TIMEOUT_S = 6
_HOW_TO_SHARE = "Ask the user to share one, with the Tabyard button in their browser."


class _ExtensionRoute(RemoteRoute):
    def explain_failure(self, url: str, failure: str) -> str:
        reason = super().explain_failure(url, failure)
        return (
            f"{BLOCKED_BY_POLICY}is not shared with you, or another extension blocks it"
            if BLOCKED_ERROR in reason
            else reason
        )


class SharedTabs(UserBrowser):
    _route_class = _ExtensionRoute

    def __init__(self, transport: WebSocketTransport, settings: Settings) -> None:
        super().__init__(transport, settings)
        self._withdrawal_reason = ""
        self._next_step = _HOW_TO_SHARE
        self.root.on("Tabyard.withdrawn", self._withdrawn)
        self.root.on("Tabyard.openedUnshared", self._opened_unshared)
        self.root.on("Tabyard.blockedTab", self._blocked_tab)

    async def adopt_open_pages(self) -> None:
        await self.root.send("Tabyard.join")

    async def open_page(self) -> str:
        return str((await self.root.send("Target.createTarget"))["targetId"])

    @contextmanager
    def announce_action(self, describe_action: Callable[[], str]) -> Iterator[None]:
        self.root.send("Tabyard.began", deed=shorten(describe_action(), 300))
        outcome = "failed"
        try:
            yield
            outcome = "done"
        finally:
            self.root.send("Tabyard.ended", outcome=outcome)

    def check_can_open_page(self, refusals: dict[str, str]) -> None:
        causes = [f"{quote(place, 80)} {reason}" for place, reason in refusals.items()] or [self._withdrawal_reason]
        cause = f": {causes[-1]}" if causes[-1] else ""
        raise Blocked(f"no tab is shared with you{cause}. {_HOW_TO_SHARE if refusals else self._next_step}")

    def _withdrawn(self, event: Json) -> None:
        self._withdrawal_reason = str(event["reason"])
        self._next_step = str(event.get("nextStep") or _HOW_TO_SHARE)

    def _opened_unshared(self, event: Json) -> None:
        if gate := self._route.gate:
            gate.unreported_refusals[str(event["place"])] = "opened in a new tab that is not shared with you"

    def _blocked_tab(self, event: Json) -> None:
        if gate := self._route.gate:
            gate.unreported_refusals[str(event["place"])] = (
                "is not shared with you, so the new tab sent it nothing and was closed"
            )


async def connect(settings: Settings) -> SharedTabs:
    socket = await pairing.await_extension(settings, _CONNECT_TIMEOUT_S)
    if not socket:
        raise Blocked(f"no tab is shared, or the browser is closed or serves another agent. {_HOW_TO_SHARE}")
    browser = SharedTabs(WebSocketTransport(socket), settings)
    try:
        await browser.attach()
    except CdpError:
        raise Blocked("the extension hung up as it connected. Call again.") from None
    return browser
