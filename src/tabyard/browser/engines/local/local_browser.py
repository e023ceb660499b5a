"""A browser that runs on this machine, in a sandboxed process. The Chromium and lite engines share this."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

from tabyard.browser.cdp.connection import CdpError, Connection
from tabyard.browser.engines.browser import Browser, BrowserContext
from tabyard.browser.engines.local.launch_errors import explain_failure
from tabyard.browser.engines.local.process import BrowserProcess
from tabyard.browser.engines.local.resource_usage import ResourceUsage
from tabyard.browser.engines.local.temp_dir import BrowserTempDir, browser_user
from tabyard.browser.engines.sandboxes.base import Sandbox
from tabyard.browser.engines.sandboxes.bubblewrap import Bubblewrap
from tabyard.browser.engines.sandboxes.gvisor import Gvisor
from tabyard.browser.network.egress_proxy import Route
from tabyard.core.settings import Settings
from tabyard.errors import BrowserUnavailable, StorageFailed

CONFINING_TIERS: dict[str, type[Sandbox]] = {"bubblewrap": Bubblewrap, "gvisor": Gvisor}
_START_TIMEOUT_S = 25


class LocalBrowser(Browser):
    """A browser whose process Tabyard started, and whose traffic passes the egress proxy."""

    def __init__(self, connection: Connection, settings: Settings, process: BrowserProcess, tier: str) -> None:
        super().__init__(connection, settings, process.sandbox.temp_dir.downloads)
        self.process, self.sandbox, self.tier = process, process.sandbox, tier

    async def close(self) -> None:
        await self.process.stop()

    async def new_context(self, route: Route) -> BrowserContext:
        if self.profile:
            return self.add_context("", route)
        try:
            # Without the bypass list, requests to this machine would not go through the proxy.
            proxy = {"proxyServer": await self.sandbox.proxy_listener.open(route), "proxyBypassList": "<-loopback>"}
            context_id = (await self.root.send("Target.createBrowserContext", **proxy))["browserContextId"]
        except BaseException:
            self.sandbox.proxy_listener.close_route(route)
            raise
        return self.add_context(context_id, route)

    def remove_context(self, context: BrowserContext) -> None:
        super().remove_context(context)
        self.sandbox.proxy_listener.close_route(context.route)
        self.sandbox.temp_dir.discard(context.upload_group)

    def save_profile_on_close(self) -> None:
        self.process.keeps_profile = True

    async def stage_upload(self, file: Path, context: BrowserContext) -> str:
        try:
            return str(await asyncio.to_thread(self.sandbox.temp_dir.stage, file, context.upload_group))
        except OSError as error:
            raise StorageFailed(
                f"cannot hand {file} to the browser: {error.strerror}. Check the file, and the room in TMPDIR."
            ) from None

    async def measure_usage(self, look_for_new: bool) -> list[ResourceUsage]:
        return await self.sandbox.measure(look_for_new)

    def kill_page_process(self, pid: int, reason: str) -> None:
        super().kill_page_process(pid, reason)
        self.sandbox.end_page(pid)


@asynccontextmanager
async def starting_process(
    executable: Path, tier: str, temp_parent: Path | None = None
) -> AsyncIterator[BrowserProcess]:
    """Yield a process for the block to start. If that fails, stop it, and explain the failure from its stderr."""
    if tier in CONFINING_TIERS and sys.platform != "linux":
        raise BrowserUnavailable(f"the {tier} sandbox needs Linux. Use --sandbox chromium.")
    try:
        temp_dir = BrowserTempDir(browser_user(), temp_parent)
    except OSError as error:
        raise BrowserUnavailable(f"cannot make a temporary folder: {error}. Make room, or set TMPDIR.") from None
    process = BrowserProcess(CONFINING_TIERS.get(tier, Sandbox)(temp_dir))
    try:
        async with asyncio.timeout(_START_TIMEOUT_S):
            yield process
    except BaseException as error:
        await process.stop()
        if isinstance(error, CdpError | OSError | EOFError | psutil.Error):
            raise await explain_failure(executable, list(process.stderr_tail), error, _START_TIMEOUT_S) from None
        raise
