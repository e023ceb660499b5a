"""What the engines that run on this machine share: a sandboxed process, and how it is started."""

import asyncio
import re
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

from tabyard.browser.cdp.connection import CdpError, Connection
from tabyard.browser.engines.browser import Browser, BrowserContext
from tabyard.browser.engines.local.process import BrowserProcess
from tabyard.browser.engines.local.resource_usage import ResourceUsage
from tabyard.browser.engines.local.temp_dir import BrowserTempDir, browser_user
from tabyard.browser.engines.sandboxes.base import Sandbox
from tabyard.browser.engines.sandboxes.bubblewrap import Bubblewrap
from tabyard.browser.engines.sandboxes.gvisor import Gvisor
from tabyard.browser.network.egress_proxy import Route
from tabyard.core.settings import Settings
from tabyard.errors import BrowserUnavailable, StorageFailed

CONFINING: dict[str, type[Sandbox]] = {"bubblewrap": Bubblewrap, "gvisor": Gvisor}
_START_S = 25
_ADVICE = {
    "^bwrap: ": "bubblewrap cannot run here. Allow user namespaces, or change --sandbox.",
    "^running container": "gVisor cannot run here. Check it with `runsc do true`, or change --sandbox.",
    "sandbox": "Its sandbox cannot start here. Allow user namespaces, or accept the risk with --sandbox none.",
    "x server|\\$display": "There is no display. Leave out --headed.",
    "shared librar": "A system library is missing. Run `tabyard install` as root.",
}


class StartTimeout(BrowserUnavailable):
    """The browser neither answered nor exited."""


class LocalBrowser(Browser):
    def __init__(self, connection: Connection, settings: Settings, process: BrowserProcess, tier: str) -> None:
        super().__init__(connection, settings, process.sandbox.scratch.downloads)
        self.process, self.sandbox, self.tier = process, process.sandbox, tier

    async def close(self) -> None:
        await self.process.stop()

    async def new_context(self, route: Route) -> BrowserContext:
        if self.profile:
            return self.add_context("", route)
        try:
            # Without the second part, requests to this machine would go round the proxy.
            proxy = {"proxyServer": await self.sandbox.entrance.open(route), "proxyBypassList": "<-loopback>"}
            context_id = (await self.root.send("Target.createBrowserContext", **proxy))["browserContextId"]
        except BaseException:
            self.sandbox.entrance.shut(route)
            raise
        return self.add_context(context_id, route)

    def forget(self, context: BrowserContext) -> None:
        super().forget(context)
        self.sandbox.entrance.shut(context.route)
        self.sandbox.scratch.discard(context.upload_group)

    def keep_profile(self) -> None:
        self.process.keeps_profile = True

    async def stage(self, file: Path, context: BrowserContext) -> str:
        try:
            return str(await asyncio.to_thread(self.sandbox.scratch.stage, file, context.upload_group))
        except OSError as error:
            raise StorageFailed(
                f"cannot hand {file} to the browser: {error.strerror}. Check the file, and the room in TMPDIR."
            ) from None

    async def measure(self, look_for_new: bool) -> list[ResourceUsage]:
        return await self.sandbox.measure(look_for_new)

    def end_page_process(self, pid: int, reason: str) -> None:
        super().end_page_process(pid, reason)
        self.sandbox.end_page(pid)


@asynccontextmanager
async def starting(executable: Path, tier: str) -> AsyncIterator[BrowserProcess]:
    """A process that is yet to be started. If the block fails, it is stopped and its last words become the error."""
    if tier in CONFINING and sys.platform != "linux":
        raise BrowserUnavailable(f"the {tier} sandbox needs Linux. Use --sandbox chromium.")
    try:
        scratch = BrowserTempDir(browser_user())
    except OSError as error:
        raise BrowserUnavailable(f"cannot make a temporary folder: {error}. Make room, or set TMPDIR.") from None
    process = BrowserProcess(CONFINING.get(tier, Sandbox)(scratch))
    try:
        async with asyncio.timeout(_START_S):
            yield process
    except BaseException as error:
        await process.stop()
        if isinstance(error, CdpError | OSError | EOFError | psutil.Error):
            raise _explain(executable, list(process.last_words), error) from None
        raise


def _explain(executable: Path, last_words: list[str], error: Exception) -> BrowserUnavailable:
    for pattern, advice in _ADVICE.items():
        if line := next((line for line in last_words if re.search(pattern, line, re.IGNORECASE)), None):
            return BrowserUnavailable(f"{executable} did not start: {line[:200].rstrip('.')}. {advice}")
    last_words.sort(key=lambda line: line.startswith("fatal: "))
    silent = f"no answer in {_START_S} s" if isinstance(error, TimeoutError) else "it exited"
    cause = last_words[-1][:200] if last_words else getattr(error, "strerror", None) or silent
    return (StartTimeout if isinstance(error, TimeoutError) else BrowserUnavailable)(
        f"{executable} did not start: {cause}. Run `tabyard doctor`, or give another with --browser PATH."
    )
