"""The user's own browser, whether it is reached through the extension or by remote debugging."""

import asyncio
import shutil
from abc import abstractmethod
from pathlib import Path

from tabyard.browser.cdp.connection import CdpSession, Connection
from tabyard.browser.cdp.websocket import WebSocketTransport
from tabyard.browser.engines.browser import Browser, BrowserContext
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.engines.download_transfer import DownloadTransfer
from tabyard.browser.engines.local.temp_dir import BrowserTempDir, open_untrusted
from tabyard.browser.engines.remote.request_filter import RemoteRoute, RequestFilter, url_patterns
from tabyard.browser.network.egress_proxy import Route
from tabyard.core.background_tasks import BackgroundTasks
from tabyard.core.host_patterns import host_and_port
from tabyard.core.json_types import Json
from tabyard.core.settings import Settings

_CLOSE_TIMEOUT_S = 1


class UserBrowserContext(BrowserContext):
    """The default context of the user's browser. Its cookie jar is the user's, and is never read."""

    browser: "UserBrowser"

    async def adopt_open_pages(self) -> None:
        await self.browser.adopt_open_pages()

    async def open_page(self) -> str:
        return await self.browser.open_page()

    def discard_page(self, target_id: str) -> None:
        """Do nothing: it is for the user to close a page that is stuck."""

    def cookies(self) -> asyncio.Future[Json]:
        """Return no cookies. No checkpoint may hold the user's, so the browser is not asked."""
        empty: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        empty.set_result({"cookies": []})
        return empty

    def close(self) -> None:
        self.browser.remove_context(self)
        for target_id in list(self.browser.pages):
            self.close_page(target_id)


class UserBrowser(Browser):
    """The base class for the user's browser. Tabyard filters the requests of its own tabs, and touches no other."""

    engine = tier = "user"
    missing_capabilities = frozenset(
        {Capability.LOGINS, Capability.LOCAL_FILES, Capability.EMULATION, Capability.MOCKS}
    )
    is_user_browser = True
    shares_file_system = False
    _route_class = RemoteRoute

    def __init__(self, transport: WebSocketTransport, settings: Settings) -> None:
        self._temp_dir = BrowserTempDir(None)
        super().__init__(Connection(transport), settings, self._temp_dir.downloads)
        self.pages: dict[str, CdpSession] = {}
        self._transport = transport
        self._request_filter = RequestFilter(self.connection, url_patterns(settings))
        self._route = self._route_class()
        self._copying = BackgroundTasks()

    @abstractmethod
    async def adopt_open_pages(self) -> None: ...

    @abstractmethod
    async def open_page(self) -> str: ...

    async def attach(self) -> None:
        """Close the connection if this fails or is cancelled, or the browser would stay taken by this agent."""
        try:
            self.version = await self.root.send("Browser.getVersion")
        except BaseException:
            await self.close()
            raise

    async def new_context(self, route: Route) -> BrowserContext:
        context = self._contexts[""] = UserBrowserContext(self, "", self._route)
        return context

    async def close(self) -> None:
        """Close the connection. The browser stays open."""
        try:
            await self._transport.finish(_CLOSE_TIMEOUT_S)
        finally:
            self.connection.close()
            await self._copying.wait()
            await asyncio.to_thread(self._temp_dir.remove)

    def _attached(self, event: Json) -> None:
        cdp, target = self.root.child(event["sessionId"]), event["targetInfo"]
        target_id = target["targetId"]
        # The host that the tab shows, if any. The request filter sees each update of this list.
        tab_hosts: list[str] = []

        def check_page(url: str) -> bool:
            """Detach from a forbidden page. One from the history, a service worker or the user passed no filter."""
            is_site = url.startswith("http")
            gate = self._route.gate
            if is_site and (not gate or gate.forbids_page(*host_and_port(url))):
                self.root.send("Target.detachFromTarget", sessionId=cdp.id)
                cdp.end()
                return False
            tab_hosts[:] = [host_and_port(url)[0]] if is_site else []
            return True

        def navigated(event: Json) -> None:
            if event["frame"]["id"] == target_id:
                check_page(event["frame"]["url"])

        if check_page(target["url"]):
            self.pages[target_id] = cdp
            cdp.on_close(lambda: self.pages.pop(target_id))
            self._watch(cdp, tab_hosts)
            super()._attached(event)
            cdp.on("Page.frameNavigated", navigated)

    def _watch(self, cdp: CdpSession, tab_hosts: list[str]) -> None:
        def attached(event: Json) -> None:
            if event["targetInfo"]["type"] == "iframe":
                self._watch(cdp.child(event["sessionId"]), tab_hosts)

        self._request_filter.watch(cdp, self._route, tab_hosts)
        cdp.on("Target.attachedToTarget", attached)

    def _download_began(self, event: Json) -> None:
        """Follow only the downloads of the session's tabs. Any other is the user's own."""
        context = self._contexts.get("")
        if context and context.owner and context.owner.owns_frame(event["frameId"]):
            super()._download_began(event)

    def _download_progressed(self, event: Json) -> None:
        has_completed = event["state"] == "completed"
        super()._download_progressed(event | {"state": "inProgress"} if has_completed else event)
        if has_completed and (transfer := self._transfers.get(event["guid"])):
            self._copying.start(self._copy(transfer, event))

    async def _copy(self, transfer: DownloadTransfer, event: Json) -> None:
        """Copy a finished download from the browser's usual folder, where the original stays."""

        def copy() -> None:
            with open_untrusted(Path(event.get("filePath", ""))) as source, transfer.path.open("wb") as target:
                shutil.copyfileobj(source, target)

        try:
            await asyncio.to_thread(copy)
        except OSError as error:
            problem = f"the browser saved it, but it cannot be read there ({error.strerror}). Tell the user."
            self.cancel_download(transfer, problem)
        else:
            super()._download_progressed(event)
