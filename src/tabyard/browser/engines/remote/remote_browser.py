"""A remote browser, reached over a WebSocket. Tabyard works only in browser contexts that it made there."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from tabyard.browser.cdp.connection import CdpError, Connection, TargetGone
from tabyard.browser.cdp.websocket import WebSocketTransport
from tabyard.browser.engines.browser import Browser, BrowserContext
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.engines.download_transfer import DownloadTransfer
from tabyard.browser.engines.local.resource_usage import ResourceUsage
from tabyard.browser.engines.local.temp_dir import BrowserTempDir
from tabyard.browser.engines.remote import downloads
from tabyard.browser.engines.remote.capability_probe import ProbeResult, probe
from tabyard.browser.engines.remote.endpoint import EndpointUnavailable
from tabyard.browser.engines.remote.http_client import NOT_A_BROWSER
from tabyard.browser.engines.remote.request_filter import RemoteRoute, RequestFilter, url_patterns
from tabyard.browser.engines.remote.utility_page import UtilityPage
from tabyard.browser.network.egress_proxy import Route
from tabyard.core.background_tasks import BackgroundTasks, start_background_task
from tabyard.core.json_types import Json
from tabyard.core.settings import Settings

_CLOSE_TIMEOUT_S = 1
_UTILITY_PAGE_TIMEOUT_S = 20
_NO_FILE = "the remote browser did not hand the file over. Try again, or use a local browser."


class RemoteBrowser(Browser):
    """A leased browser that serves one session. A request filter takes the place of the egress proxy."""

    engine = "remote"
    tier = "remote"
    shares_file_system = shares_network = False

    def __init__(
        self,
        transport: WebSocketTransport,
        settings: Settings,
        temp_dir: BrowserTempDir,
        is_shared: bool,
        release: Callable[[], Awaitable[None]],
    ) -> None:
        super().__init__(Connection(transport), settings, temp_dir.downloads)
        self._transport, self._temp_dir, self._release = transport, temp_dir, release
        self._is_shared = is_shared
        self._browser_download_folder = downloads.FOLDER
        self._request_filter = RequestFilter(self.connection, url_patterns(settings))
        self._utility_pages: dict[str, UtilityPage] = {}
        # Our downloads, until the browser says that they have ended; a cancelled one may yet complete.
        self._active_downloads: set[str] = set()
        self._collecting = BackgroundTasks()
        self._bytes_seen = 0
        self._closing: asyncio.Task[None] | None = None

    @property
    def has_request_filter(self) -> bool:
        return self._request_filter.follows_targets

    async def attach(self) -> None:
        await asyncio.gather(super().attach(), self._request_filter.start())
        if not all(isinstance(self.version.get(name), str) for name in ("product", "userAgent")):
            raise EndpointUnavailable(NOT_A_BROWSER)

    async def probe(self) -> ProbeResult:
        async with self._utility_page() as utility:
            return await probe(utility, self.has_request_filter)

    async def close(self) -> None:
        self._closing = self._closing or start_background_task(self._close(), log_failure=False)
        await asyncio.shield(self._closing)

    async def new_context(self, route: Route) -> BrowserContext:
        """Make a context with a `RemoteRoute`. `route` is ignored, since this browser cannot reach the proxy."""
        own_route = RemoteRoute()
        context = self.add_context(await self._create_context(own_route), own_route)
        if not self.has_request_filter and not self._is_shared:
            # Kitesurf has one Fetch for the whole connection, so this lasts only until a tab needs that.
            self._request_filter.watch(self.root, own_route)
        return context

    async def measure_usage(self, look_for_new: bool) -> list[ResourceUsage]:
        # A screenshot that is still crossing a slow line must not be taken for a hang.
        if self._transport.bytes_received != self._bytes_seen:
            self.connection.messages_received += 1
        self._bytes_seen = self._transport.bytes_received
        return []

    async def _close(self) -> None:
        try:
            await self._collecting.wait(_CLOSE_TIMEOUT_S)
            await self._transport.finish(_CLOSE_TIMEOUT_S)
        finally:
            self.connection.close()
            await asyncio.gather(self._release(), asyncio.to_thread(self._temp_dir.remove))

    async def _create_context(self, route: RemoteRoute) -> str:
        """Create a context that the browser disposes of when the connection ends, however it ends."""
        created: Json = {}
        try:
            created = await self.root.send("Target.createBrowserContext", disposeOnDetach=True)
        except CdpError as error:
            if isinstance(error, TargetGone):
                raise
        if not (context_id := created.get("browserContextId")):
            raise EndpointUnavailable(
                "has a browser that cannot keep sessions apart. Give a browser's URL, not a page's."
            )
        self._request_filter.routes[context_id] = route
        return str(context_id)

    @asynccontextmanager
    async def _utility_page(self) -> AsyncIterator[UtilityPage]:
        # Its route never gets a gate, and so admits nothing.
        context_id = await asyncio.wait_for(self._create_context(RemoteRoute()), _UTILITY_PAGE_TIMEOUT_S)
        utility = self._utility_pages[context_id] = UtilityPage(self.root, context_id)
        try:
            await asyncio.wait_for(utility.open(), _UTILITY_PAGE_TIMEOUT_S)
            yield utility
        finally:
            del self._utility_pages[context_id], self._request_filter.routes[context_id]
            self.root.send("Target.disposeBrowserContext", browserContextId=context_id)

    def _attached(self, event: Json) -> None:
        cdp, target = self.root.child(event["sessionId"]), event["targetInfo"]
        context_id = target.get("browserContextId", "")
        if utility := self._utility_pages.get(context_id):
            utility.page_opened(cdp)
        # A session on the browser itself belongs to the request filter.
        elif target["type"] != "browser":
            if route := self._request_filter.routes.get(context_id):
                cdp.on("Network.loadingFinished", route.count)
                if Capability.DOWNLOADS in self.missing_capabilities:
                    downloads.report_unsaved_files(cdp, target["targetId"])
            super()._attached(event)

    def _download_began(self, event: Json) -> None:
        super()._download_began(event)
        if event["guid"] in self._transfers:
            self._active_downloads.add(event["guid"])

    def _download_progressed(self, event: Json) -> None:
        has_completed = event["state"] == "completed"
        # The size is checked now, but the download is done only once it has been copied here.
        super()._download_progressed(event | {"state": "inProgress"} if has_completed else event)
        if has_completed and event["guid"] in self._active_downloads:
            self._collecting.start(self._collect_download(event))
        if event["state"] != "inProgress":
            self._active_downloads.discard(event["guid"])

    async def _collect_download(self, event: Json) -> None:
        transfer = self._transfers.get(event["guid"])
        try:
            with suppress(CdpError, KeyError, ValueError, TimeoutError, EndpointUnavailable):
                async with self._utility_page() as utility:
                    if transfer:
                        await self._copy_download(utility, transfer, event)
                    await downloads.erase(utility, event["guid"])
        finally:
            if transfer:
                self.cancel_download(transfer, _NO_FILE)

    async def _copy_download(self, utility: UtilityPage, transfer: DownloadTransfer, event: Json) -> None:
        source = event.get("filePath") or f"{downloads.FOLDER}/{event['guid']}"
        copying = asyncio.create_task(downloads.copy(utility, source, int(event["receivedBytes"]), transfer.path))
        transfer.done.add_done_callback(lambda _: copying.cancel())
        await asyncio.wait([copying])
        if copying.cancelled():
            transfer.path.unlink(missing_ok=True)
        elif isinstance(error := copying.exception(), OSError) and error.strerror:
            self.cancel_download(transfer, f"{error.strerror}. Make room in TMPDIR.")
        elif error or not copying.result():
            self.cancel_download(transfer, _NO_FILE)
        else:
            super()._download_progressed(event)
