"""Clicks, hovers and the wheel, with real input at a point that reaches the target."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document import Document, DocumentGone
from tabyard.browser.page.element_target import Point, Target
from tabyard.browser.page.input import frame_points
from tabyard.browser.page.input.hover_reveal import HoverSearch
from tabyard.browser.page.input.keyboard import NO_MODIFIERS, Event, Modifiers
from tabyard.browser.page.loading.duplicate_submits import Submit
from tabyard.browser.view.hover_controls import ON_HOVER
from tabyard.core import deadline, hints
from tabyard.core.json_types import Json
from tabyard.errors import Covered, DialogOpen

_BUTTON_BITS = {"none": 0, "left": 1, "right": 2, "middle": 4}


async def click_point(
    target: Target, attempt: int = 0, *, enabled: bool = True, typing: bool = False, guarded: bool = False
) -> Point:
    """Scrolls the target into view, and returns a point in the tab's viewport where input reaches it.

    With `guarded`, the page also watches whether the coming click lands on the target.
    """
    if target.point and not typing:
        if enabled:
            await target.call("refuseIfDisabled")
        return target.point
    if target.document.owner:
        target.tab.require(Capability.LAYOUT)
        async with target.explaining_errors():
            await frame_points.note_panes_around(target.document)
    if ON_HOVER in target.control.states:
        await HoverSearch(target.tab).hover(target.document, "hoverSpotAround", target.control.key.element)
    spot = await target.call("aim", {"attempt": attempt, "enabled": enabled, "typing": typing, "guarded": guarded})
    async with target.explaining_errors():
        for document in target.document.chain:
            if document.owner:
                spot = await document.owner[0].call("relay", document.owner[1], spot, guarded)
    return Point(spot["x"], spot["y"])


async def click(
    target: Target,
    attempt: int = 0,
    button: str = "left",
    clicks: int = 1,
    settle: Callable[[], Awaitable[object]] = lambda: asyncio.sleep(0),
    held: Modifiers = NO_MODIFIERS,
) -> None:
    """Clicks the target, and raises `Covered` if the click missed it.

    `settle` starts while the page is still being asked whether the click arrived, and is cancelled if it did not.
    """
    tab, chain = target.tab, target.document.chain
    submit = Submit(tab, [target.document], target.control) if button == "left" else None
    if submit:
        await tab.shared.pending.refuse_repeat(submit)
    point = await click_point(target, attempt, guarded=True)
    events = click_events(point, button, clicks, held)
    sent_before = deadline.current().sent_input
    tab.begin_action(chain, has_begun_in_page=not target.point)
    await tab.send_input(events, submit)
    verdicts = {} if target.point or tab.loading.navigating else {d: d.call_nowait("takeVerdict") for d in chain}
    settling = asyncio.ensure_future(settle())
    try:
        if verdicts:
            await _refuse_if_missed(target, verdicts, sent_before)
        await settling
    except Covered:
        # Whatever the click hit has started a navigation, and the next call needs to find the page readable.
        if tab.loading.navigating:
            await settling
        raise
    finally:
        settling.add_done_callback(lambda task: task.cancelled() or task.exception())
        settling.cancel()


async def _refuse_if_missed(target: Target, verdicts: dict[Document, asyncio.Future[Json]], sent_before: bool) -> None:
    """Raises if the frames report that the click missed. It then does not count as sent, and can be retried."""
    tab = target.tab
    with suppress(DocumentGone, DialogOpen):
        innermost, *outer = [await document.result(reply) for document, reply in verdicts.items()]
        tab.action.expects_download = innermost == "download"
        if innermost in ("missed", "unseen") and not tab.has(Capability.LAYOUT):
            deadline.current().sent_input = sent_before
            tab.require(Capability.LAYOUT)
        if innermost == "missed" or (innermost == "unseen" and any(verdict != "unseen" for verdict in outer)):
            deadline.current().sent_input = sent_before
            raise Covered(
                f"{target.label} moves or is covered as the pointer arrives, so it was not clicked. "
                f"{hints.TAKE_SCREENSHOT}."
            )


async def hover(target: Target, attempt: int = 0) -> None:
    target.tab.require(Capability.LAYOUT)
    point = await click_point(target, attempt, enabled=False)
    target.tab.begin_action(target.document.chain)
    # Hover-intent code wants to see the pointer move while it is over the element.
    await target.tab.send_input([event("mouseMoved", Point(point.x + 0.4, point.y + 0.4))])
    await target.tab.send_input([event("mouseMoved", point)])


def click_events(point: Point, button: str = "left", clicks: int = 1, held: Modifiers = NO_MODIFIERS) -> list[Event]:
    events = [event("mouseMoved", point)]
    for number in range(1, clicks + 1):
        events += [event("mousePressed", point, button, number), event("mouseReleased", point, button, number)]
    return [*held.downs, *((method, params | {"modifiers": held.bits}) for method, params in events), *held.ups]


def wheel(point: Point, distance: float, is_sideways: bool = False) -> list[Event]:
    across, down = (distance, 0.0) if is_sideways else (0.0, distance)
    params = {"type": "mouseWheel", "x": point.x, "y": point.y, "deltaX": across, "deltaY": down}
    return [event("mouseMoved", point), ("Input.dispatchMouseEvent", params)]


def event(kind: str, point: Point, button: str = "none", clicks: int = 0) -> Event:
    held = 0 if kind == "mouseReleased" else _BUTTON_BITS[button]
    params = {"type": kind, "x": point.x, "y": point.y, "button": button, "buttons": held, "clickCount": clicks}
    return "Input.dispatchMouseEvent", params | {"force": 0.5 if held else 0}
