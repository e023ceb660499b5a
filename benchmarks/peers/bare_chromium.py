"""A Chromium with no server, as the floor under every server's figures on the corpus."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NoReturn, Self

from benchmarks.errors import MeasurementError
from benchmarks.peers.base import CALL_TIMEOUT_SECONDS, Peer
from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.engines.local.chromium import ChromiumEngine
from tabyard.browser.engines.local.temp_dir import BrowserTempDir
from tabyard.core.settings import Settings

# After the next frame, so that looking again and again does not keep the page from its work.
_TEXT = """new Promise(requestAnimationFrame).then(() =>
  document.body.innerText + [...document.querySelectorAll("input")].map((input) => input.value))"""


class _ResolvingEngine(ChromiumEngine):
    """Tabyard's browser leaves host names to its proxy, and this one has none."""

    def _flags(self, executable: Path, tier: str, temp_dir: BrowserTempDir) -> list[str]:
        flags = super()._flags(executable, tier, temp_dir)
        return [flag for flag in flags if not flag.startswith("--host-resolver-rules")]


@asynccontextmanager
async def bare_tab(settings: Settings) -> AsyncIterator[CdpSession]:
    """A tab of a browser that has Tabyard's flags, but no proxy or page script, and that reports no requests."""
    browser = await _ResolvingEngine(settings).launch()
    try:
        root = browser.root
        root.off("Target.attachedToTarget")
        await root.send("Target.setAutoAttach", autoAttach=False, waitForDebuggerOnStart=False, flatten=True)
        context = await root.send("Target.createBrowserContext")
        target = await root.send("Target.createTarget", url="about:blank", width=1280, height=720, **context)
        tab = root.child((await root.send("Target.attachToTarget", flatten=True, **target))["sessionId"])
        await tab.send("Page.enable")
        yield tab
    finally:
        await browser.close()


async def load(tab: CdpSession, url: str, event: str) -> None:
    """Navigates, and waits for an event of the Page domain."""
    has_fired = asyncio.Event()
    tab.on(event, lambda _: has_fired.set())
    async with asyncio.timeout(CALL_TIMEOUT_SECONDS):
        await tab.send("Page.navigate", url=url)
        await has_fired.wait()
    tab.off(event)


class BareChromium(Peer):
    name = "bare-chromium"
    note = (
        "No server, sandbox, site isolation or WebGL. Its view is `innerText`, from the moment that the HTML is "
        "parsed, so it waits for nothing to settle. The process that drives it is not counted."
    )
    measurements = ("corpus",)

    @staticmethod
    def install() -> None:
        """It is the browser that the others use."""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        settings = Settings(browser=str(self.setup.browser), sandbox="none", site_isolation=False, webgl="off")
        async with bare_tab(settings) as self._tab:
            yield self

    async def open(self, url: str) -> None:
        await load(self._tab, url, "Page.domContentEventFired")
        await self.look()

    async def look(self) -> None:
        reply = await self._tab.send("Runtime.evaluate", expression=_TEXT, awaitPromise=True)
        self.view = reply["result"].get("value", "")

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise MeasurementError("a bare browser only loads pages")

    command = open_session = click = submit = screenshot = _refuse
