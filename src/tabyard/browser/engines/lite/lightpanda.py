"""The lite engine: one Lightpanda process for each session, since only its process-wide proxy covers WebSockets."""

import asyncio
import sys
from importlib.util import find_spec
from pathlib import Path

from tabyard.browser.engines.base import Engine
from tabyard.browser.engines.browser import BrowserContext
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.engines.lite.cdp_adapter import LiteConnection
from tabyard.browser.engines.local.local_browser import LocalBrowser, starting_process
from tabyard.browser.engines.local.persistent_profile import Profile
from tabyard.browser.engines.local.resource_usage import ResourceUsage
from tabyard.browser.engines.local.temp_dir import BrowserTempDir, remove_stale_temp_dirs
from tabyard.browser.network.egress_proxy import Route
from tabyard.core import hints
from tabyard.core.settings import Settings

_FLAGS = (
    *(word for resource in ("stylesheet", "iframe", "worker") for word in ("--load-resources", resource)),
    *("--cdp-max-connections", "1", "--cdp-max-pending-connections", "1", "--disable-metrics"),
    # Restored storage travels in one message.
    *("--cdp-max-message-size", str(2**26)),
    # Tabyard's own deadlines and watchdog decide when a page has had its time.
    *("--http-timeout", "0", "--http-connect-timeout", "0", "--watchdog-ms", "0"),
    *("--log-level", "fatal"),
)
_SYSTEM_CA_FOLDER = Path("/etc/ssl/certs")


class _LiteContext(BrowserContext):
    def discard_page(self, target_id: str) -> None:
        """Close the whole browser, since a stuck page blocks its process."""
        self.browser.connection.close()


class LiteBrowser(LocalBrowser):
    """A Lightpanda process, which shows one page."""

    connection: LiteConnection
    engine = "lite"
    missing_capabilities = frozenset(Capability) - {Capability.LOGINS}
    _context_class = _LiteContext

    async def new_context(self, route: Route) -> BrowserContext:
        return self.add_context((await self.root.send("Target.createBrowserContext"))["browserContextId"], route)

    async def catch_up(self) -> None:
        """Do nothing: Lightpanda reports a request before it connects, and answers no command until it has."""

    @property
    def is_expected_to_be_silent(self) -> bool:
        """Lightpanda answers nothing while it waits for a script or a style sheet."""
        return bool(self.connection.open_requests)

    async def measure_usage(self, look_for_new: bool) -> list[ResourceUsage]:
        """Report the one working process twice: as the page, for budgets, and as the browser, for hang detection."""
        usages = await super().measure_usage(look_for_new and not self.connection.cpu_seconds)
        if not (main := max(usages, key=lambda usage: usage.memory, default=None)):
            return []
        self.connection.cpu_seconds = main.cpu_seconds
        return [main._replace(is_page=True, main_thread_seconds=main.cpu_seconds), main._replace(memory=0)]

    def _missing_capability_advice(self) -> str:
        return f"Use {hints.OPEN_PAGE} with engine=chromium."


class Lightpanda(Engine):
    is_single_use = True
    can_prewarm = True

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def launch(self, route: Route | None = None, profile: Profile | None = None) -> LiteBrowser:
        assert route
        settings = self._settings
        executable = _executable()
        tier = "bubblewrap" if settings.sandbox == "auto" else settings.sandbox
        assert executable
        await asyncio.to_thread(remove_stale_temp_dirs)
        async with starting_process(executable, tier) as process:
            temp_dir = process.sandbox.temp_dir
            # With socks5h, the proxy resolves the host names.
            proxy = (await process.sandbox.proxy_listener.open(route)).replace("socks5:", "socks5h:")
            socket = temp_dir.home / "cdp"
            flags = ["serve", "--unix-socket", str(socket), "--http-proxy", proxy, *_FLAGS, *self._flags(temp_dir)]
            process.sandbox.variables["LIGHTPANDA_DISABLE_TELEMETRY"] = "true"
            connection = await process.start_with_socket(executable, flags, socket, "server running", LiteConnection)
            browser = LiteBrowser(connection, settings, process, tier)
            await browser.attach()
            await process.sandbox.connect(process.pid)
            return browser

    def _flags(self, temp_dir: BrowserTempDir) -> list[str]:
        settings = self._settings
        options = {"--user-agent": settings.user_agent, "--locale": settings.locale, "--timezone": settings.timezone}
        if settings.ca_certificates:
            temp_dir.write(temp_dir.home / "authorities.pem", settings.ca_certificates.read_bytes())
            options["--ca-cert"] = str(temp_dir.home / "authorities.pem")
            options["--ca-path"] = str(_SYSTEM_CA_FOLDER) if _SYSTEM_CA_FOLDER.is_dir() else None
        return [word for flag, value in options.items() if value for word in (flag, value)]


def unavailable_reason(settings: Settings) -> str | None:
    """Why the lite engine cannot run with these settings, or None if it can."""
    if not _executable():
        return "the lite engine is not installed. On Linux or macOS, install Tabyard again, as `.[lite]`."
    if settings.sandbox == "chromium" or (settings.sandbox == "auto" and sys.platform != "linux"):
        return "the lite engine has no sandbox of its own. Use bubblewrap or gvisor, or accept the risk with none."
    unsupported = {
        "--headed": settings.headed,
        "--profile": settings.profile,
        "--webmcp": settings.webmcp,
        "a --user-agent that names Mozilla": "mozilla" in (settings.user_agent or "").lower(),
    }
    flag = next((flag for flag, is_set in unsupported.items() if is_set), None)
    return flag and f"the lite engine cannot run with {flag}. Leave that out, or use --engine chromium."


def _executable() -> Path | None:
    """The path of Lightpanda's binary, found without importing its package, whose own client is not used."""
    spec = find_spec("lightpanda")
    path = Path(spec.origin).with_name("lightpanda") if spec and spec.origin else None
    return path if path and path.is_file() else None
