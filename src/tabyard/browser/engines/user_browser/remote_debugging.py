"""The user's browser, reached by remote debugging (`--attach`). Tabyard opens its own tabs, and touches no other."""

import os
import sys
from pathlib import Path

from websockets.exceptions import WebSocketException

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.cdp.websocket import WebSocketTransport
from tabyard.browser.engines.user_browser.base import UserBrowser
from tabyard.browser.network.address_ranges import own_ports
from tabyard.core.json_types import Json
from tabyard.core.settings import Settings
from tabyard.errors import Blocked, NotFound

# The user data folder on Linux, macOS and Windows, below each system's usual place.
_FOLDERS = {
    "chrome": ("google-chrome", "Google/Chrome", "Google/Chrome/User Data"),
    "chromium": ("chromium", "Chromium", "Chromium/User Data"),
    "edge": ("microsoft-edge", "Microsoft Edge", "Microsoft/Edge/User Data"),
    "brave": ("BraveSoftware/Brave-Browser", "BraveSoftware/Brave-Browser", "BraveSoftware/Brave-Browser/User Data"),
}
_HOW_TO_ENABLE = "Ask the user to open the browser, and to turn on chrome://inspect/#remote-debugging."


class AttachedBrowser(UserBrowser):
    async def adopt_open_pages(self) -> None:
        self.root.on("Target.targetCreated", self._created)
        self.root.send("Browser.setDownloadBehavior", behavior="default", eventsEnabled=True)
        await self.root.send("Target.setDiscoverTargets", discover=True, filter=[{"type": "page"}])

    async def open_page(self) -> str:
        created = await self.root.send("Target.createTarget", url="about:blank", background=True)
        await self.root.send("Target.attachToTarget", targetId=created["targetId"], flatten=True)
        return str(created["targetId"])

    def _created(self, event: Json) -> None:
        if (target := event["targetInfo"]).get("openerId") in self.pages:
            self.root.send("Target.attachToTarget", targetId=target["targetId"], flatten=True)


def _data_folder(name: str) -> Path:
    if name not in _FOLDERS:
        return Path(name).expanduser()
    on_linux, on_mac, on_windows = _FOLDERS[name]
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support" / on_mac
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA", "")) / on_windows
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / on_linux


def debugging_address(settings: Settings) -> tuple[int, str]:
    """The browser's debugging port and WebSocket path, from its DevToolsActivePort file."""
    file = _data_folder(settings.attach or "") / "DevToolsActivePort"
    try:
        number, path = file.read_text(encoding="utf-8").split()
        return int(number), path
    except (OSError, ValueError):
        raise NotFound(f"{file} names no debugging port. {_HOW_TO_ENABLE}") from None


async def connect(settings: Settings) -> AttachedBrowser:
    port, path = debugging_address(settings)
    try:
        # The browser holds the connection until the user has answered its prompt.
        url = f"ws://127.0.0.1:{port}/{path.lstrip('/')}"
        browser = AttachedBrowser(await WebSocketTransport.open(url, open_timeout=settings.timeout), settings)
    except (WebSocketException, TimeoutError):
        raise Blocked("the browser did not let Tabyard in. Ask the user to choose Allow in its prompt.") from None
    except (OSError, ValueError):
        raise NotFound(f"no browser listens on port {port}, which its folder names. {_HOW_TO_ENABLE}") from None
    own_ports[port] += 1
    browser.root.on_close(lambda: own_ports.subtract([port]))
    try:
        await browser.attach()
    except CdpError:
        raise Blocked("the browser hung up as Tabyard connected. Call again.") from None
    return browser
