"""The Chromium engine: starts a local Chromium in the sandbox tier that the settings ask for."""

import asyncio
import json
import logging
import sys
from pathlib import Path
from typing import Any

from tabyard.browser.engines.base import Engine
from tabyard.browser.engines.local import snap
from tabyard.browser.engines.local.auto_install import AutoInstaller, may_download
from tabyard.browser.engines.local.ca_certs import trust_certificates
from tabyard.browser.engines.local.chromium_flags import chromium_flags, shared_memory_flags
from tabyard.browser.engines.local.find_browser import find_browsers, is_headless_shell
from tabyard.browser.engines.local.launch_errors import NoBrowserFound, StartTimeout, UnusableBrowser, combine_failures
from tabyard.browser.engines.local.local_browser import CONFINING_TIERS, LocalBrowser, starting_process
from tabyard.browser.engines.local.persistent_profile import Profile
from tabyard.browser.engines.local.temp_dir import BrowserTempDir, remove_stale_temp_dirs
from tabyard.browser.network.egress_proxy import Route
from tabyard.browser.network.service_client import extra_ca_certificates
from tabyard.core.settings import Settings
from tabyard.errors import BrowserUnavailable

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
        # The browser that started last, which the next launch tries first.
        self.executable: Path | None = None
        # Why each browser that the last launch tried before that one did not start.
        self.skipped: dict[Path, BrowserUnavailable] = {}
        self._settings = settings
        self._tier_lock = asyncio.Lock()
        self._installer = AutoInstaller(settings, try_download)

    async def launch(self, route: Route | None = None, profile: Profile | None = None) -> LocalBrowser:
        """Start a browser, after downloading one if there is none that works.

        A profile uses the default context, whose proxy (`route`) must be known at the start.
        """
        can_download = may_download(self._settings)
        try:
            return await self._launch_first_that_starts(route, profile)
        except UnusableBrowser as error:
            # A browser that has started before needs no replacement, unless it is gone.
            if not can_download or (self.executable and not isinstance(error, NoBrowserFound)):
                raise
            await self._installer.download(error)
        return await self._launch_first_that_starts(route, profile)

    async def wait_for_install(self, launching: asyncio.Task[Any], is_patient: bool) -> None:
        await self._installer.follow(launching, is_patient)

    async def test_launch(self) -> str:
        """Start and close a browser, and return its name and version. This downloads nothing."""
        browser = await self._launch_first_that_starts(None, None)
        await browser.close()
        return str(browser.version["product"])

    async def _launch_first_that_starts(self, route: Route | None, profile: Profile | None) -> LocalBrowser:
        candidates = sorted(find_browsers(self._settings), key=lambda path: path != self.executable)
        await asyncio.to_thread(remove_stale_temp_dirs)
        failures: dict[Path, BrowserUnavailable] = {}
        for executable in candidates:
            try:
                browser = await self._launch_in_settled_tier(executable, route, profile)
            except BrowserUnavailable as error:
                failures[executable] = error
                continue
            for failure in failures.values():
                logger.warning("a browser was skipped", extra={"reason": failure.message})
            self.executable, self.skipped = executable, failures
            return browser
        raise combine_failures(failures)

    async def _launch_in_settled_tier(
        self, executable: Path, route: Route | None, profile: Profile | None
    ) -> LocalBrowser:
        async with self._tier_lock:
            if self.tier is None:
                browser = await self._launch_in_best_tier(executable, route, profile)
                self.tier = browser.tier
                return browser
        return await self._launch(executable, self.tier, route, profile)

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
        snap_folder = snap.prepare_folder(executable, tier in CONFINING_TIERS, bool(settings.ca_certificates))
        async with starting_process(executable, tier, snap_folder) as process:
            if snap_folder:
                # Its own /tmp is private, and short enough for the path of a socket.
                process.sandbox.variables["TMPDIR"] = "/tmp"
            temp_dir = process.sandbox.temp_dir
            temp_dir.make_folder(temp_dir.profile)
            temp_dir.make_folder(temp_dir.profile / "Default")
            proxy = ["--no-proxy-server"]
            if profile:
                await asyncio.to_thread(profile.unpack, temp_dir)
            if route:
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
        flags = chromium_flags(self._settings, is_headless_shell(executable), sys.platform, tier)
        flags.append(f"--user-data-dir={temp_dir.profile}")
        if tier == "none":
            flags.append("--no-sandbox")
        # The confining tiers have a /dev/shm of their own.
        if sys.platform == "linux" and tier not in CONFINING_TIERS:
            flags += shared_memory_flags()
        return flags


async def try_download(program: Path, settings: Settings) -> None:
    """Start and close a browser that was just downloaded, or raise."""
    # No page is loaded, and a system that forbids the sandbox is no fault of the download.
    trial = {"browser": str(program), "sandbox": "none", "ca_certificates": None}
    await ChromiumEngine(settings.model_copy(update=trial)).test_launch()


def _check_fits_sandbox(tier: str, headed: bool, by_pipe: bool) -> None:
    if headed:
        raise BrowserUnavailable(f"the {tier} sandbox hides the display. With --headed, use --sandbox chromium.")
    if not by_pipe:
        raise BrowserUnavailable(f"the {tier} sandbox hides the browser's port. Use --cdp-transport pipe.")
