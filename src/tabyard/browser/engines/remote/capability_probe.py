"""Finds out what a browser can do, by effect: some answer a command that they lack with an empty success."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from tabyard.browser.cdp.connection import CdpError, TargetGone
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.engines.remote.endpoint import EndpointUnavailable
from tabyard.browser.engines.remote.request_filter import NOWHERE, STOPPED
from tabyard.browser.engines.remote.utility_page import UtilityPage

_POPUP_S = 2

_Trial = Callable[[UtilityPage], Awaitable[bool]]


@dataclass(frozen=True)
class ProbeResult:
    lacks: frozenset[Capability]
    is_guarded: bool


async def probe(bench: UtilityPage, has_guard: bool) -> ProbeResult:
    bench.page.send("Page.enable")
    if not await _passes(lambda bench: bench.holds("runs"), bench):
        raise EndpointUnavailable("has a browser that runs no scripts. Use another.")
    side_by_side: dict[Capability, _Trial] = {
        Capability.LAYOUT: lambda bench: bench.holds("laysOut"),
        Capability.UPLOADS: lambda bench: bench.holds("takesFiles"),
        Capability.PICTURES: _draws,
        Capability.DOWNLOADS: _hands_out_files,
        Capability.EDITING: _edits,
        Capability.TOUCH: _has_touch,
        Capability.DEBUGGING: _finds_listeners,
    }
    passed = await asyncio.gather(*(_passes(trial, bench) for trial in side_by_side.values()))
    can = dict(zip(side_by_side, passed, strict=True))
    # Each of these would disturb the others.
    can[Capability.DIALOGS] = await _passes(_asks, bench)
    can[Capability.TABS] = await _passes(_opens_popups, bench)
    is_guarded = has_guard and await _passes(_is_stopped, bench)
    return ProbeResult(frozenset(ability for ability, has in can.items() if not has), is_guarded)


async def _passes(trial: _Trial, bench: UtilityPage) -> bool:
    try:
        return await trial(bench)
    except TargetGone:
        raise
    except (CdpError, KeyError):
        return False


async def _draws(bench: UtilityPage) -> bool:
    corner = {"x": 0, "y": 0, "width": 8, "height": 8, "scale": 1}
    return bool((await bench.page.send("Page.captureScreenshot", clip=corner))["data"])


async def _hands_out_files(bench: UtilityPage) -> bool:
    return bool((await bench.page.send("IO.read", handle=await bench.stream_of("blob")))["data"])


async def _edits(bench: UtilityPage) -> bool:
    await bench.start("focusEditor")
    await bench.page.send("Input.insertText", text="x")
    return await bench.holds("wasEdited")


async def _has_touch(bench: UtilityPage) -> bool:
    await bench.page.send("Emulation.setTouchEmulationEnabled", enabled=True)
    return await bench.holds("hasTouch")


async def _finds_listeners(bench: UtilityPage) -> bool:
    found = await bench.page.send("DOMDebugger.getEventListeners", objectId=await bench.handle_of("listening"))
    return bool(found["listeners"])


async def _asks(bench: UtilityPage) -> bool:
    def answer(_: object) -> None:
        bench.page.send("Page.handleJavaScriptDialog", accept=True, promptText="x")

    bench.page.on("Page.javascriptDialogOpening", answer)
    return await bench.holds("asks")


async def _opens_popups(bench: UtilityPage) -> bool:
    try:
        return await bench.holds("opensPopup") and bool(await asyncio.wait_for(bench.opened.get(), _POPUP_S))
    except TimeoutError:
        return False


async def _is_stopped(bench: UtilityPage) -> bool:
    # Tabs switch Fetch on and off for themselves, which must leave the guard's alone.
    bench.page.send("Fetch.disable")
    return STOPPED in (await bench.page.send("Page.navigate", url=NOWHERE))["errorText"]
