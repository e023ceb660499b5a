"""Drags an element: onto another, to a place before or after one, or by a distance."""

import math
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.element_target import Point, Target
from tabyard.browser.page.input import frame_points, mouse
from tabyard.browser.page.input.keyboard import Event
from tabyard.browser.page.loading.settling import settle
from tabyard.browser.page.selectors import await_target, retry_until_actionable
from tabyard.browser.page.snapshotter import main_document
from tabyard.browser.page.tab import Tab
from tabyard.core import hints
from tabyard.core.json_types import Json
from tabyard.errors import DialogOpen, InvalidArgument, NotVisible, StaleRef

_STEPS = 8
# Past the distance at which pages take a press for the start of a drag.
_START_PX = 12
_NUMBER = r"\s*([-+]?\d{1,5}(?:\.\d+)?)\s*"
_LANDINGS = {
    "placed": "",
    "unmoved": " The page did not move it.",
    "unknown": " Where it landed was not checked.",
}
_MISPLACED = " The page put it somewhere else."


@dataclass(frozen=True)
class Destination:
    """Where a drag ends: on a `selector`, on one `side` of it, or at an `offset` from its start."""

    selector: str = ""
    side: str = ""
    offset: tuple[float, float] | None = None


def parse_destination(value: str) -> Destination:
    prefix, is_prefixed, rest = value.strip().partition("=")
    if is_prefixed and prefix == "by":
        if not (numbers := re.fullmatch(f"{_NUMBER},{_NUMBER}", rest)):
            raise InvalidArgument(f"{value[:40]!r} is not a distance. Write it as by=120,-40: pixels right and down.")
        return Destination(offset=(float(numbers[1]), float(numbers[2])))
    if is_prefixed and prefix in ("before", "after"):
        if not rest.strip() or rest.strip().startswith("xy="):
            raise InvalidArgument(f"{prefix}= needs the selector of a row. Write it as {prefix}=e12, or with a name.")
        return Destination(rest.strip(), prefix)
    return Destination(value)


async def drag(tab: Tab, selector: str, destination: Destination) -> str:
    """Drags by native drag and drop, or for a page that follows the pointer itself. Returns the reply's sentences."""
    if destination.offset:
        return await _drag_by(await await_target(tab, selector, "click"), *destination.offset)
    end = await await_target(tab, destination.selector, "click")
    source = await await_target(tab, selector, "click")
    if destination.side:
        return await _drag_beside(source, end, destination.side)
    said = f"Dragged {source.label} to {end.label}."

    async def drop_point() -> Point:
        return end.point or await _point_from(end, end.call("dropPoint"))

    with suppress(DialogOpen):
        await _carry(source, await _take_point(source), drop_point, end)
    return said


async def _drag_by(source: Target, right: float, down: float) -> str:
    said = f"Dragged {source.label} by {right:g},{down:g}."
    start = await _take_point(source)
    end = Point(start.x + right, start.y + down)
    width, height = await (await main_document(source.tab)).call("windowSize")
    if not (0 <= end.x < width and 0 <= end.y < height):
        raise NotVisible(
            f"that would end outside the viewport: {source.label} is at {start.x:.0f},{start.y:.0f} "
            f"of {width}x{height} px. Drag it a shorter way, or in several steps."
        )

    async def drop_point() -> Point:
        return end

    with suppress(DialogOpen):
        await _carry(source, start, drop_point, heading=end)
    return said


async def _drag_beside(source: Target, anchor: Target, side: str) -> str:
    names = source.label, anchor.label
    source_id = source.control.key.element if source.document is anchor.document else None
    match await anchor.call("planMove", side, source_id):
        case "itself":
            raise InvalidArgument(f"{names[0]} and {names[1]} are in one row. Name another row after {side}=.")
        case "placed":
            return f"Did not drag: {names[0]} is already {side} {names[1]}."
    landing = "unknown"
    with suppress(DialogOpen):
        landing = await _drop_at_gap(source, anchor, uses_other_row=False)
        if landing == "near":
            # This list always puts a row on the same side of the one that it is dropped on.
            with suppress(StaleRef):
                await source.call("check")
                await anchor.call("planMove", side, source_id)
                landing = await _drop_at_gap(source, anchor, uses_other_row=True)
    if landing == "placed":
        return f"Dragged {names[0]} {side} {names[1]}."
    note = _LANDINGS.get(landing, _MISPLACED)
    advice = f" {hints.TAKE_SNAPSHOT} before repeating it." if note == _MISPLACED else ""
    return f"Dragged {names[0]}, and let go {side} {names[1]}.{note}{advice}"


async def _drop_at_gap(source: Target, anchor: Target, uses_other_row: bool) -> str:
    """Returns where the source landed, as `landing` in drags.js says it."""
    tab, document = anchor.tab, anchor.document
    commits = tab.loading.commits
    start = await _take_point(source)
    own_start = None if document.owner else vars(start)

    async def drop_point() -> Point:
        return await _point_from(anchor, document.call("gapPoint", bool(tab.drag_data), uses_other_row, own_start))

    await _carry(source, start, drop_point, anchor)
    await settle(tab, commits)
    with suppress(DocumentGone):
        return str(await document.call("landing"))
    return "unknown"


async def _take_point(source: Target) -> Point:
    """Where to take hold of the source: at the grip of its row, if that has one."""
    point = await retry_until_actionable(source.tab, lambda attempt: mouse.click_point(source, attempt))
    if source.point:
        return point
    source.tab.begin_action(source.document.chain)
    await source.tab.send_input([mouse.event("mouseMoved", point)])
    async with source.explaining_errors():
        grip = await source.call("gripPoint")
        return Point(**await frame_points.in_viewport(source.document, grip)) if grip else point


async def _point_from(target: Target, finding: Awaitable[Json]) -> Point:
    """A point in the target's frame. There is no hit test, since the dragged thing is under the pointer."""
    async with target.explaining_errors():
        await frame_points.note_panes_around(target.document)
        return Point(**await frame_points.in_viewport(target.document, await finding))


async def _carry(
    source: Target,
    start: Point,
    drop_point: Callable[[], Awaitable[Point]],
    destination: Target | None = None,
    heading: Point | None = None,
) -> None:
    """Presses at `start`, moves and lets go. `heading` is the end, if that is known beforehand."""
    tab = source.tab
    tab.begin_action([*source.document.chain, *(destination.document.chain if destination else [])])
    tab.drag_data = None
    tab.cdp.send("Input.setInterceptDrags", enabled=True)
    position = start
    dropped = False
    try:
        await tab.send_input([mouse.event("mouseMoved", start), mouse.event("mousePressed", start, "left", 1)])
        across, down = (heading.x - start.x, heading.y - start.y) if heading and heading != start else (2, 1)
        for distance in (_START_PX / 2, _START_PX):
            share = distance / math.hypot(across, down)
            position = Point(start.x + across * share, start.y + down * share)
            await _move_held(tab, position)
        # Only now: the destination may need scrolling to, or be drawn only during a drag.
        end = await drop_point()
        origin = position
        # The last two moves go just past the end and back, so that the page sees the pointer move there.
        for step in [*range(1, _STEPS + 1), _STEPS + 0.01, _STEPS]:
            share = step / _STEPS
            position = Point(origin.x + (end.x - origin.x) * share, origin.y + (end.y - origin.y) * share)
            await _move_held(tab, position)
        if tab.drag_data:
            await _drop_natively(tab, end, tab.drag_data)
        dropped = True
    finally:
        if tab.drag_data and not dropped:
            method, params = _drag_event("dragCancel", position, tab.drag_data)
            tab.cdp.send(method, **params)
        if not dropped:
            method, params = mouse.event("mouseReleased", start, "left", 0)
            tab.cdp.send(method, **params)
        tab.cdp.send("Input.setInterceptDrags", enabled=False)
    if not tab.stopped:
        await tab.send_input([mouse.event("mouseReleased", end, "left", 1)])


async def _move_held(tab: Tab, point: Point) -> None:
    if not tab.drag_data:
        await tab.send_input([mouse.event("mouseMoved", point, "left")])
        await (await main_document(tab)).call("nextFrame")


async def _drop_natively(tab: Tab, end: Point, data: Json) -> None:
    # Pages ignore a `dragover` that has not moved, and render between one and the next.
    for kind, shift in (("dragEnter", 1), ("dragOver", 1), ("dragOver", 0), ("dragOver", 0)):
        await tab.send_input([_drag_event(kind, Point(end.x + shift, end.y), data)])
        await (await main_document(tab)).call("nextFrame")
    await tab.send_input([_drag_event("drop", end, data)])


def _drag_event(kind: str, point: Point, data: object) -> Event:
    return "Input.dispatchDragEvent", {"type": kind, "x": point.x, "y": point.y, "data": data}
