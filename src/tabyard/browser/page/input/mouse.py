"""Clicks, hovers and drags, with real input at a point that reaches the target."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document import Document, DocumentGone
from tabyard.browser.page.input.keyboard import Event
from tabyard.browser.page.loading.duplicate_submits import Submit
from tabyard.browser.page.selectors import Point, Target
from tabyard.browser.page.snapshotter import main_document
from tabyard.core import deadline, hints
from tabyard.core.json_types import Json
from tabyard.errors import Covered, DialogOpen

_BUTTON_BITS = {"none": 0, "left": 1, "right": 2}
_DRAG_STEPS = 8
# Past the distance at which pages take a press for the start of a drag.
_DRAG_START_PX = 12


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
        await _note_panes_around_frames(target)
    spot = await target.call("aim", {"attempt": attempt, "enabled": enabled, "typing": typing, "guarded": guarded})
    async with target.explaining_errors():
        for document in target.document.chain:
            if document.owner:
                spot = await document.owner[0].call("relay", document.owner[1], spot, guarded)
    return Point(spot["x"], spot["y"])


async def _note_panes_around_frames(target: Target) -> None:
    """Lets the documents around a frame undo what scrolling in it does to boxes that a person cannot scroll."""
    async with target.explaining_errors():
        for document in target.document.chain:
            if document.owner:
                await document.owner[0].call("notePanesAround", document.owner[1])


async def click(
    target: Target,
    attempt: int = 0,
    button: str = "left",
    clicks: int = 1,
    settle: Callable[[], Awaitable[object]] = lambda: asyncio.sleep(0),
) -> None:
    """Clicks the target, and raises `Covered` if the click missed it.

    `settle` starts while the page is still being asked whether the click arrived, and is cancelled if it did not.
    """
    tab, chain = target.tab, target.document.chain
    submit = Submit(tab, [target.document], target.control) if button == "left" else None
    if submit:
        await tab.shared.pending.refuse_repeat(submit)
    point = await click_point(target, attempt, guarded=True)
    events = [_mouse_event("mouseMoved", point)]
    for number in range(1, clicks + 1):
        events += [
            _mouse_event("mousePressed", point, button, number),
            _mouse_event("mouseReleased", point, button, number),
        ]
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
    await target.tab.send_input([_mouse_event("mouseMoved", Point(point.x + 0.4, point.y + 0.4))])
    await target.tab.send_input([_mouse_event("mouseMoved", point)])


async def drag(source: Target, destination: Target) -> None:
    """Drags one element onto another, by native drag and drop or for a page that follows the pointer itself."""
    tab = source.tab
    if not destination.point:
        await destination.call("check")
    start = await click_point(source)
    tab.begin_action([*source.document.chain, *destination.document.chain])
    tab.drag_data = None
    tab.cdp.send("Input.setInterceptDrags", enabled=True)
    position = start
    dropped = False
    try:
        await tab.send_input([_mouse_event("mouseMoved", start), _mouse_event("mousePressed", start, "left", 1)])
        for distance in (_DRAG_START_PX / 2, _DRAG_START_PX):
            position = Point(start.x + distance, start.y + distance / 2)
            await _move_held(source, position)
        # Only now: the destination may need scrolling to, or be drawn only during a drag.
        end = destination.point or await _drop_point(destination)
        if tab.drag_data:
            for kind in ("dragEnter", "dragOver", "dragOver", "drop"):
                await tab.send_input([_drag_event(kind, end, tab.drag_data)])
        else:
            origin = position
            for step in [*range(1, _DRAG_STEPS + 1), _DRAG_STEPS + 0.01]:
                share = step / _DRAG_STEPS
                position = Point(origin.x + (end.x - origin.x) * share, origin.y + (end.y - origin.y) * share)
                await _move_held(source, position)
        position = end
        dropped = True
    finally:
        if tab.drag_data and not dropped:
            method, params = _drag_event("dragCancel", position, tab.drag_data)
            tab.cdp.send(method, **params)
        if not dropped:
            method, params = _mouse_event("mouseReleased", start, "left", 0)
            tab.cdp.send(method, **params)
        tab.cdp.send("Input.setInterceptDrags", enabled=False)
    if not tab.stopped:
        await tab.send_input([_mouse_event("mouseReleased", position, "left", 1)])


async def _move_held(source: Target, point: Point) -> None:
    if not source.tab.drag_data:
        await source.tab.send_input([_mouse_event("mouseMoved", point, "left")])
        await (await main_document(source.tab)).call("nextFrame")


async def _drop_point(destination: Target) -> Point:
    """Where to drop, in the tab's viewport. There is no hit test, since the dragged thing is under the pointer."""
    await _note_panes_around_frames(destination)
    spot = await destination.call("dropPoint")
    async with destination.explaining_errors():
        for document in destination.document.chain:
            if document.owner:
                spot = await document.owner[0].call("outOfFrame", document.owner[1], spot)
    return Point(spot["x"], spot["y"])


def wheel(point: Point, distance: float) -> list[Event]:
    params = {"type": "mouseWheel", "x": point.x, "y": point.y, "deltaX": 0, "deltaY": distance}
    return [_mouse_event("mouseMoved", point), ("Input.dispatchMouseEvent", params)]


def _mouse_event(kind: str, point: Point, button: str = "none", clicks: int = 0) -> Event:
    held = 0 if kind == "mouseReleased" else _BUTTON_BITS[button]
    params = {"type": kind, "x": point.x, "y": point.y, "button": button, "buttons": held, "clickCount": clicks}
    return "Input.dispatchMouseEvent", params | {"force": 0.5 if held else 0}


def _drag_event(kind: str, point: Point, data: object) -> Event:
    return "Input.dispatchDragEvent", {"type": kind, "x": point.x, "y": point.y, "data": data}
