"""Starts a local Chromium in the sandbox tier that the settings ask for."""

import asyncio
import json
import logging
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import psutil

from tabyard.cdp.connection import CdpError
from tabyard.engines.authorities import trust
from tabyard.engines.browser import Browser
from tabyard.engines.discovery import find_browser, is_headless_shell
from tabyard.engines.process import Process
from tabyard.engines.sandboxes.base import Sandbox
from tabyard.engines.sandboxes.bubblewrap import Bubblewrap
from tabyard.engines.sandboxes.gvisor import Gvisor
from tabyard.engines.scratch import Scratch, browser_user, sweep
from tabyard.errors import BrowserUnavailable
from tabyard.network.egress import Route
from tabyard.network.service_client import extra_authorities
from tabyard.settings import MIB, Settings

if TYPE_CHECKING:
    from tabyard.engines.profiles import Profile

_START_S = 25
_CONFINING: dict[str, type[Sandbox]] = {"bubblewrap": Bubblewrap, "gvisor": Gvisor}

_DISABLED_FEATURES = (
    "AutofillServerCommunication",
    "BackForwardCache",
    # Holds a page's timers back until the next frame after each input, which only delays settling.
    "DeferRendererTasksAfterInput",
    "HttpsUpgrades",
    "InitialWebUI",
    "MediaRouter",
    # With the network in the browser's process, a thread of its own only adds hops.
    "NetworkServiceDedicatedThread",
    "OptimizationHints",
    # Drops input that arrives before a new page's first paint.
    "PaintHolding",
    "PreloadTopChromeWebUI",
    "Prerender2",
    # Builds a new frame host for each navigation within a site.
    "RenderDocument",
    "SpareRendererForSitePerProcess",
    "Translate",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxPopup",
)
_FLAGS = (
    "--allow-pre-commit-input",
    "--disable-auto-reload",
    "--disable-background-networking",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-features=" + ",".join(_DISABLED_FEATURES),
    "--disable-hang-monitor",
    "--disable-ipc-flooding-protection",
    "--disable-popup-blocking",
    "--disable-quic",
    "--disable-renderer-backgrounding",
    "--disable-search-engine-choice-screen",
    "--disable-smooth-scrolling",
    "--disable-sync",
    # WebRTC's datagrams would go round the proxy. The full browser reads this from its preferences.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    # Pages go through the proxy, which resolves their hosts. The browser itself has no one to call.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*",
    # Errors only: the headless shell would copy every console message to its own log.
    "--log-level=2",
    "--mute-audio",
    "--no-default-browser-check",
    "--no-first-run",
    "--no-startup-window",
    "--password-store=basic",
    "--use-mock-keychain",
)
_HEADLESS_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--hide-scrollbars",
    # Without a mouse, `@media (hover)` rules are off and hover menus never open.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
)
# Two processes fewer.
_SHELL_FLAGS = ("--in-process-gpu", "--disable-software-rasterizer", "--enable-features=NetworkServiceInProcess2")
_PREFERENCES = {
    # The built-in viewer hides a PDF's text; downloaded, it can be read.
    "plugins": {"always_open_pdf_externally": True},
    "credentials_enable_service": False,
    "webrtc": {"ip_handling_policy": "disable_non_proxied_udp"},
}
_ADVICE = {
    "^bwrap: ": "bubblewrap cannot run here. Allow user namespaces, or change --sandbox.",
    "^running container": "gVisor cannot run here. Check it with `runsc do true`, or change --sandbox.",
    "sandbox": "Its sandbox cannot start here. Allow user namespaces, or accept the risk with --sandbox none.",
    "x server|\\$display": "There is no display. Leave out --headed.",
    "shared librar": "A system library is missing. Run `tabyard install` as root.",
}

logger = logging.getLogger(__name__)


class Lasting(NamedTuple):
    """A profile to start from. Its context is the browser's own, whose proxy must be known at the start."""

    profile: "Profile"
    route: Route


class _TooSlow(BrowserUnavailable):
    """The browser neither answered nor exited."""


class Launcher:
    """The first browser that starts settles what `auto` means. No later failure weakens the tier."""

    def __init__(self, settings: Settings) -> None:
        self.tier: str | None = None if settings.sandbox == "auto" else settings.sandbox
        # Why `auto` did not take bubblewrap.
        self.passed_over = ""
        self._settings = settings
        self._choosing = asyncio.Lock()

    async def launch(self, lasting: Lasting | None = None) -> Browser:
        executable = find_browser(self._settings)
        await asyncio.to_thread(sweep)
        async with self._choosing:
            if self.tier is None:
                browser = await self._launch_in_best_tier(executable, lasting)
                self.tier = browser.tier
                return browser
        return await self._launch(executable, self.tier, lasting)

    async def try_out(self) -> str:
        """Starts the browser, and returns its name and version."""
        browser = await self.launch()
        await browser.close()
        return str(browser.version["product"])

    async def _launch_in_best_tier(self, executable: Path, lasting: Lasting | None) -> Browser:
        # Mere bad luck, such as a kill or a slow machine, must not cost the stronger tier for good.
        for _ in range(2):
            try:
                return await self._launch(executable, "bubblewrap", lasting)
            except _TooSlow:
                raise
            except BrowserUnavailable as error:
                self.passed_over = error.message
        browser = await self._launch(executable, "chromium", lasting)
        if sys.platform == "linux":
            logger.warning("bubblewrap is not used", extra={"reason": self.passed_over})
        return browser

    async def _launch(self, executable: Path, tier: str, lasting: Lasting | None) -> Browser:
        settings = self._settings
        by_pipe = settings.cdp_transport == "pipe" or (settings.cdp_transport == "auto" and sys.platform != "win32")
        if tier in _CONFINING:
            _refuse_unconfinable(tier, settings.headed, by_pipe)
        try:
            scratch = Scratch(browser_user())
        except OSError as error:
            raise BrowserUnavailable(f"cannot make a temporary folder: {error}. Make room, or set TMPDIR.") from None
        process = Process(_CONFINING.get(tier, Sandbox)(scratch))
        try:
            async with asyncio.timeout(_START_S):
                scratch.make_folder(scratch.profile)
                scratch.make_folder(scratch.profile / "Default")
                proxy = ["--no-proxy-server"]
                if lasting:
                    await asyncio.to_thread(lasting.profile.unpack, scratch)
                    address = await process.sandbox.entrance.open(lasting.route)
                    proxy = [f"--proxy-server={address}", "--proxy-bypass-list=<-loopback>"]
                if authorities := extra_authorities(settings):
                    await trust(scratch, authorities)
                scratch.write(scratch.profile / "Default/Preferences", json.dumps(_PREFERENCES).encode())
                connection = await process.start(executable, [*self._flags(executable, tier, scratch), *proxy], by_pipe)
                browser = Browser(connection, process, tier, int(settings.max_download * MIB))
                await browser.attach()
                await process.sandbox.connect(process.pid)
                process.profile = lasting.profile if lasting else None
                return browser
        except BaseException as error:
            await process.stop()
            if isinstance(error, CdpError | OSError | EOFError | psutil.Error):
                raise _explain(executable, list(process.last_words), error) from None
            raise

    def _flags(self, executable: Path, tier: str, scratch: Scratch) -> list[str]:
        settings = self._settings
        flags = [*_FLAGS, f"--user-data-dir={scratch.profile}"]
        if not settings.headed:
            flags += _HEADLESS_FLAGS
        if is_headless_shell(executable):
            flags += _SHELL_FLAGS
        if settings.site_isolation:
            flags.append("--site-per-process")
        if tier == "none":
            flags.append("--no-sandbox")
        if settings.user_agent:
            flags.append(f"--user-agent={settings.user_agent}")
        if settings.locale:
            flags += [f"--lang={settings.locale}", f"--accept-lang={settings.locale}"]
        return flags


def _refuse_unconfinable(tier: str, headed: bool, by_pipe: bool) -> None:
    if sys.platform != "linux":
        raise BrowserUnavailable(f"the {tier} sandbox needs Linux. Use --sandbox chromium.")
    if headed:
        raise BrowserUnavailable(f"the {tier} sandbox hides the display. With --headed, use --sandbox chromium.")
    if not by_pipe:
        raise BrowserUnavailable(f"the {tier} sandbox hides the browser's port. Use --cdp-transport pipe.")


def _explain(executable: Path, last_words: list[str], error: Exception) -> BrowserUnavailable:
    for pattern, advice in _ADVICE.items():
        if line := next((line for line in last_words if re.search(pattern, line, re.IGNORECASE)), None):
            return BrowserUnavailable(f"{executable} did not start: {line[:200]} {advice}")
    last_words.sort(key=lambda line: line.startswith("fatal: "))
    silent = f"no answer in {_START_S} s" if isinstance(error, TimeoutError) else "it exited"
    cause = last_words[-1][:200] if last_words else getattr(error, "strerror", None) or silent
    return (_TooSlow if isinstance(error, TimeoutError) else BrowserUnavailable)(
        f"{executable} did not start: {cause}. Run `tabyard doctor`, or give another with --browser PATH."
    )
