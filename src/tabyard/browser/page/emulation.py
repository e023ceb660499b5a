"""Device emulation: viewport, touch, user agent, locale and time zone."""

import asyncio
import re
from dataclasses import dataclass

from tabyard.browser.cdp.connection import CdpSession
from tabyard.core.json_types import Json
from tabyard.errors import InvalidArgument

_MIN_SIDE = 200
_MAX_SIDE = 4000


@dataclass(frozen=True)
class Viewport:
    width: int
    height: int
    # For a touch device, the product name in its user agent. Empty for a desktop.
    device: str = ""


DESKTOP = Viewport(1280, 720)
_PRESETS = {"desktop": DESKTOP, "mobile": Viewport(390, 844, "Mobile Safari"), "tablet": Viewport(820, 1180, "Safari")}


def parse_viewport(text: str) -> Viewport:
    if text in _PRESETS:
        return _PRESETS[text]
    size = re.fullmatch(r"(\d{1,5})x(\d{1,5})", text)
    if not size or not all(_MIN_SIDE <= int(side) <= _MAX_SIDE for side in size.groups()):
        raise InvalidArgument(
            f"viewport {text!r} is not possible. Use desktop, mobile, tablet, "
            f"or WxH with sides from {_MIN_SIDE} to {_MAX_SIDE}."
        )
    return Viewport(int(size[1]), int(size[2]))


@dataclass(frozen=True)
class BrowserIdentity:
    """The settings that every frame of a session shares."""

    browser_agent: str
    user_agent: str | None
    locale: str | None
    timezone: str | None

    def apply(self, cdp: CdpSession, resets: bool = False) -> None:
        """With `resets`, an earlier locale or time zone is taken back where this has none."""
        if self.locale or resets:
            cdp.send("Emulation.setLocaleOverride", locale=self.locale or "")
        if self.timezone or resets:
            cdp.send("Emulation.setTimezoneOverride", timezoneId=self.timezone or "")

    def apply_agent(self, cdp: CdpSession, viewport: Viewport) -> asyncio.Future[Json]:
        agent = self.user_agent or ""
        if viewport.device and not agent:
            agent = re.sub(r"\([^)]*\)", "(Linux; Android 10; K)", self.browser_agent, count=1)
            agent = agent.replace(" Safari/", f" {viewport.device}/")
        language = {"acceptLanguage": self.locale} if self.locale else {}
        return cdp.send(
            "Emulation.setUserAgentOverride", userAgent=agent or (self.browser_agent if language else ""), **language
        )


def apply_viewport(cdp: CdpSession, viewport: Viewport, has_own_window: bool) -> None:
    if has_own_window and viewport == DESKTOP:
        cdp.send("Emulation.clearDeviceMetricsOverride")
        return
    touch = bool(viewport.device)
    size = {"width": viewport.width, "height": viewport.height}
    screen = {"screenWidth": viewport.width, "screenHeight": viewport.height}
    cdp.send("Emulation.setDeviceMetricsOverride", **size, **screen, deviceScaleFactor=1, mobile=touch)
    # Switching touch off would leave the page without a mouse, so a tab that has it keeps it.
    if touch:
        cdp.send("Emulation.setTouchEmulationEnabled", enabled=True)
