"""What holds for a person's browser, however it is reached. It has one cookie jar, which is never read whole."""

import asyncio
import shutil
from abc import abstractmethod
from pathlib import Path

from tabyard.browser.cdp.connection import CdpSession, Connection, Json
from tabyard.browser.cdp.websocket import WebSocketTransport
from tabyard.browser.engines.browser import Browser, BrowserContext, DownloadTransfer
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.engines.local.temp_dir import BrowserTempDir, open_untrusted
from tabyard.browser.engines.remote.request_filter import RemoteRoute, RequestFilter, url_patterns
from tabyard.browser.network.egress_proxy import Route
from tabyard.core.host_patterns import place_of
from tabyard.core.settings import Settings

_GOODBYE_S = 1


class UserBrowserContext(BrowserContext):
    browser: "UserBrowser"

    async def adopt_pages(self) -> None:
        await self.browser.adopt_pages()

    async def open_page(self) -> str:
        return await self.browser.open_page()

    def end_page(self, target_id: str) -> None:
        """A page that is stuck is the person's to end."""

    def cookies(self) -> asyncio.Future[Json]:
        """No checkpoint holds them, so none is asked for."""
        none: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        none.set_result({"cookies": []})
        return none

    def close(self) -> None:
        self.browser.forget(self)
        for target_id in list(self.browser.pages):
            self.close_page(target_id)


class UserBrowser(Browser):
    engine = tier = "user"
    lacks = frozenset({Capability.LOGINS})
    is_borrowed = True
    has_our_disk = False
    _route_class = RemoteRoute

    def __init__(self, transport: WebSocketTransport, settings: Settings) -> None:
        self._scratch = BrowserTempDir(None)
        super().__init__(Connection(transport), settings, self._scratch.downloads)
        self.pages: dict[str, CdpSession] = {}
        self._transport = transport
        self._guard, self._route = RequestFilter(self.connection, url_patterns(settings)), self._route_class()
        self._copying: set[asyncio.Task[None]] = set()

    @abstractmethod
    async def adopt_pages(self) -> None: ...

    @abstractmethod
    async def open_page(self) -> str: ...

    async def attach(self) -> None:
        self.version = await self.root.send("Browser.getVersion")

    async def new_context(self, route: Route) -> BrowserContext:
        context = self._contexts[""] = UserBrowserContext(self, "", self._route)
        return context

    async def close(self) -> None:
        """Only the connection."""
        try:
            await self._transport.finish(_GOODBYE_S)
        finally:
            self.connection.close()
            await asyncio.gather(*self._copying)
            await asyncio.to_thread(self._scratch.remove)

    def _attached(self, event: Json) -> None:
        cdp, target = self.root.child(event["sessionId"]), event["targetInfo"]
        target_id, host = target["targetId"], list[str]()

        def arrived(url: str) -> bool:
            """A page can come from the history, a service worker or the person's own hand, and so pass no guard."""
            is_site, gate = url.startswith("http"), self._route.gate
            if is_site and (not gate or gate.forbids_page(*place_of(url))):
                self.root.send("Target.detachFromTarget", sessionId=cdp.id)
                cdp.end()
                return False
            host[:] = [place_of(url)[0]] * is_site
            return True

        def navigated(event: Json) -> None:
            if event["frame"]["id"] == target_id:
                arrived(event["frame"]["url"])

        if arrived(target["url"]):
            self.pages[target_id] = cdp
            cdp.on_close(lambda: self._left(target_id))
            self._watch(cdp, host)
            super()._attached(event)
            cdp.on("Page.frameNavigated", navigated)

    def _left(self, target_id: str) -> None:
        del self.pages[target_id]

    def _watch(self, cdp: CdpSession, host: list[str]) -> None:
        def attached(event: Json) -> None:
            if event["targetInfo"]["type"] == "iframe":
                self._watch(cdp.child(event["sessionId"]), host)

        self._guard.watch(cdp, self._route, host)
        cdp.on("Target.attachedToTarget", attached)

    def _download_began(self, event: Json) -> None:
        """Any other is the person's own, and is left alone."""
        context = self._contexts.get("")
        if context and context.owner and context.owner.owns_frame(event["frameId"]):
            super()._download_began(event)

    def _download_progressed(self, event: Json) -> None:
        has_completed = event["state"] == "completed"
        super()._download_progressed(event | {"state": "inProgress"} if has_completed else event)
        if has_completed and (transfer := self._transfers.get(event["guid"])):
            copying = asyncio.create_task(self._copy(transfer, event))
            self._copying.add(copying)
            copying.add_done_callback(self._copying.discard)

    async def _copy(self, transfer: DownloadTransfer, event: Json) -> None:
        """The browser saves it where it saves everything, and that file stays."""

        def copy() -> None:
            with open_untrusted(Path(event.get("filePath", ""))) as source, transfer.path.open("wb") as target:
                shutil.copyfileobj(source, target)

        try:
            await asyncio.to_thread(copy)
        except OSError as error:
            problem = f"the browser saved it, but it cannot be read there ({error.strerror}). Tell the user."
            self.cancel(transfer, problem)
        else:
            super()._download_progressed(event)
