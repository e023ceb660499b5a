"""Tests what a remote browser can do, by effect: some answer a command they do not have with an empty success."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from tabyard.browser.cdp.connection import CdpError, TargetGone
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.engines.remote.endpoint import EndpointUnavailable
from tabyard.browser.engines.remote.request_filter import BLOCKED_ERROR, PROBE_URL
from tabyard.browser.engines.remote.utility_page import UtilityPage

_POPUP_TIMEOUT_S = 2

_Check = Callable[[UtilityPage], Awaitable[bool]]


@dataclass(frozen=True)
class ProbeResult:
    """The capabilities that a browser is missing, and whether the request filter really stops its requests."""

    missing_capabilities: frozenset[Capability]
    filters_requests: bool


async def probe(utility: UtilityPage, has_request_filter: bool) -> ProbeResult:
    utility.page.send("Page.enable")
    if not await _passes(lambda utility: utility.is_true("runs"), utility):
        raise EndpointUnavailable("has a browser that runs no scripts. Use another.")
    concurrent_checks: dict[Capability, _Check] = {
        Capability.LAYOUT: lambda utility: utility.is_true("laysOut"),
        Capability.UPLOADS: lambda utility: utility.is_true("takesFiles"),
        Capability.SCREENSHOTS: _takes_screenshots,
        Capability.DOWNLOADS: _streams_files,
        Capability.EDITING: _edits_rich_text,
        Capability.TOUCH: _has_touch,
        Capability.DEBUGGING: _finds_listeners,
        Capability.EMULATION: _emulates_media,
    }
    passed = await asyncio.gather(*(_passes(check, utility) for check in concurrent_checks.values()))
    results = dict(zip(concurrent_checks, passed, strict=True))
    # These run one at a time, since each would disturb the others.
    results[Capability.DIALOGS] = await _passes(_shows_dialogs, utility)
    results[Capability.TABS] = await _passes(_opens_popups, utility)
    filters_requests = has_request_filter and await _passes(_blocks_requests, utility)
    results[Capability.MOCKS] = filters_requests
    return ProbeResult(frozenset(capability for capability, has in results.items() if not has), filters_requests)


async def _passes(check: _Check, utility: UtilityPage) -> bool:
    try:
        return await check(utility)
    except TargetGone:
        raise
    except (CdpError, KeyError):
        return False


async def _takes_screenshots(utility: UtilityPage) -> bool:
    corner = {"x": 0, "y": 0, "width": 8, "height": 8, "scale": 1}
    return bool((await utility.page.send("Page.captureScreenshot", clip=corner))["data"])


async def _streams_files(utility: UtilityPage) -> bool:
    return bool((await utility.page.send("IO.read", handle=await utility.stream_of("blob")))["data"])


async def _edits_rich_text(utility: UtilityPage) -> bool:
    await utility.start("focusEditor")
    await utility.page.send("Input.insertText", text="x")
    return await utility.is_true("wasEdited")


async def _has_touch(utility: UtilityPage) -> bool:
    await utility.page.send("Emulation.setTouchEmulationEnabled", enabled=True)
    return await utility.is_true("hasTouch")


async def _emulates_media(utility: UtilityPage) -> bool:
    await utility.page.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": "dark"}])
    reply = await utility.page.send("Runtime.evaluate", expression='matchMedia("(prefers-color-scheme: dark)").matches')
    return reply["result"].get("value") is True


async def _finds_listeners(utility: UtilityPage) -> bool:
    found = await utility.page.send("DOMDebugger.getEventListeners", objectId=await utility.handle_of("listening"))
    return bool(found["listeners"])


async def _shows_dialogs(utility: UtilityPage) -> bool:
    def answer(_: object) -> None:
        utility.page.send("Page.handleJavaScriptDialog", accept=True, promptText="x")

    utility.page.on("Page.javascriptDialogOpening", answer)
    return await utility.is_true("asks")


async def _opens_popups(utility: UtilityPage) -> bool:
    try:
        return await utility.is_true("opensPopup") and bool(
            await asyncio.wait_for(utility.opened.get(), _POPUP_TIMEOUT_S)
        )
    except TimeoutError:
        return False


async def _blocks_requests(utility: UtilityPage) -> bool:
    # Tabs switch Fetch on and off for themselves, which must not affect the request filter's session.
    utility.page.send("Fetch.disable")
    return BLOCKED_ERROR in (await utility.page.send("Page.navigate", url=PROBE_URL))["errorText"]
