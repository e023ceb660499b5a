"""The Chromium engine: starts a local Chromium in the sandbox tier that the settings ask for."""

import asyncio
import json
import logging
import sys
from pathlib import Path

from tabyard.browser.engines.base import Engine
from tabyard.browser.engines.local.ca_certs import trust_certificates
from tabyard.browser.engines.local.find_browser import find_browser, is_headless_shell
from tabyard.browser.engines.local.local_browser import CONFINING_TIERS, LocalBrowser, StartTimeout, starting_process
from tabyard.browser.engines.local.persistent_profile import Profile
from tabyard.browser.engines.local.temp_dir import BrowserTempDir, remove_stale_temp_dirs
from tabyard.browser.network.egress_proxy import Route
from tabyard.browser.network.service_client import extra_ca_certificates
from tabyard.core.settings import Settings
from tabyard.errors import BrowserUnavailable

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
    # WebRTC's datagrams would bypass the proxy. The full browser reads this from its preferences.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    # Pages go through the proxy, which resolves their hosts. The browser itself needs to resolve none.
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
# With these, and the network service in the browser's own process, there are two processes fewer.
_SHELL_FLAGS = ("--in-process-gpu", "--disable-software-rasterizer")
_PREFERENCES = {
    # The built-in viewer hides a PDF's text; downloaded, it can be read.
    "plugins": {"always_open_pdf_externally": True},
    "credentials_enable_service": False,
    "webrtc": {"ip_handling_policy": "disable_non_proxied_udp"},
}

logger = logging.getLogger(__name__)


class ChromiumEngine(Engine):
    """Starts local Chromium browsers. The first start settles which tier `auto` means; no later failure weakens it."""

    is_single_use = False
    can_prewarm = True

    def __init__(self, settings: Settings) -> None:
        self.tier: str | None = None if settings.sandbox == "auto" else settings.sandbox
        # Why `auto` did not choose bubblewrap.
        self.bubblewrap_failure = ""
        self._settings = settings
        self._tier_lock = asyncio.Lock()

    async def launch(self, route: Route | None = None, profile: Profile | None = None) -> LocalBrowser:
        """Start a browser. A profile uses the default context, whose proxy (`route`) must be known at the start."""
        executable = find_browser(self._settings)
        await asyncio.to_thread(remove_stale_temp_dirs)
        async with self._tier_lock:
            if self.tier is None:
                browser = await self._launch_in_best_tier(executable, route, profile)
                self.tier = browser.tier
                return browser
        return await self._launch(executable, self.tier, route, profile)

    async def test_launch(self) -> str:
        """Start and close a browser, and return its name and version."""
        browser = await self.launch()
        await browser.close()
        return str(browser.version["product"])

    async def _launch_in_best_tier(
        self, executable: Path, route: Route | None, profile: Profile | None
    ) -> LocalBrowser:
        # Try twice: bad luck, such as a kill or a slow machine, must not cost the stronger tier for good.
        for _ in range(2):
            try:
                return await self._launch(executable, "bubblewrap", route, profile)
            except StartTimeout:
                raise
            except BrowserUnavailable as error:
                self.bubblewrap_failure = error.message
        browser = await self._launch(executable, "chromium", route, profile)
        if sys.platform == "linux":
            logger.warning("bubblewrap is not used", extra={"reason": self.bubblewrap_failure})
        return browser

    async def _launch(self, executable: Path, tier: str, route: Route | None, profile: Profile | None) -> LocalBrowser:
        settings = self._settings
        by_pipe = settings.cdp_transport == "pipe" or (settings.cdp_transport == "auto" and sys.platform != "win32")
        if tier in CONFINING_TIERS and sys.platform == "linux":
            _check_fits_sandbox(tier, settings.headed, by_pipe)
        async with starting_process(executable, tier) as process:
            temp_dir = process.sandbox.temp_dir
            temp_dir.make_folder(temp_dir.profile)
            temp_dir.make_folder(temp_dir.profile / "Default")
            proxy = ["--no-proxy-server"]
            if profile and route:
                await asyncio.to_thread(profile.unpack, temp_dir)
                address = await process.sandbox.proxy_listener.open(route)
                proxy = [f"--proxy-server={address}", "--proxy-bypass-list=<-loopback>"]
            if certificates := extra_ca_certificates(settings):
                await trust_certificates(temp_dir, certificates)
            temp_dir.write(temp_dir.profile / "Default/Preferences", json.dumps(_PREFERENCES).encode())
            connection = await process.start(executable, [*self._flags(executable, tier, temp_dir), *proxy], by_pipe)
            browser = LocalBrowser(connection, settings, process, tier)
            browser.accepts_loopback_certificates = not settings.check_loopback_certificates
            await browser.attach()
            await process.sandbox.connect(process.pid)
            browser.profile = process.profile = profile
            return browser

    def _flags(self, executable: Path, tier: str, temp_dir: BrowserTempDir) -> list[str]:
        settings = self._settings
        flags = [*_FLAGS, f"--user-data-dir={temp_dir.profile}"]
        if not settings.headed:
            flags += _HEADLESS_FLAGS
        features = ["WebMCP"] if settings.webmcp else []
        if is_headless_shell(executable):
            flags += _SHELL_FLAGS
            features.append("NetworkServiceInProcess2")
        flags.append("--enable-features=" + ",".join(features))
        if settings.site_isolation:
            flags.append("--site-per-process")
        if not settings.check_loopback_certificates:
            # It goes by the URL's host: localhost, *.localhost or a loopback address, which the proxy never looks up.
            flags.append("--allow-insecure-localhost")
        if tier == "none":
            flags.append("--no-sandbox")
        if settings.user_agent:
            flags.append(f"--user-agent={settings.user_agent}")
        if settings.locale:
            flags += [f"--lang={settings.locale}", f"--accept-lang={settings.locale}"]
        return flags


def _check_fits_sandbox(tier: str, headed: bool, by_pipe: bool) -> None:
    if headed:
        raise BrowserUnavailable(f"the {tier} sandbox hides the display. With --headed, use --sandbox chromium.")
    if not by_pipe:
        raise BrowserUnavailable(f"the {tier} sandbox hides the browser's port. Use --cdp-transport pipe.")
