"""Moves one thumb of a slider: by the pointer where the way is long, and by the keys for the last steps."""

import math
from dataclasses import dataclass

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.element_target import Point, Target
from tabyard.browser.page.input import keyboard, mouse
from tabyard.browser.page.loading.settling import settle_scripts
from tabyard.browser.page.widgets.base import in_viewport
from tabyard.core.json_types import Json

_FEW_STEPS = 20
_MANY_STEPS = 100
_MAX_KEYS = 500
_MAX_ROUNDS = 12
_START_PX = 12
_KEY_TIMERS_MS = 50
_MOVING_TIMERS_MS = 250


def is_close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-9)


@dataclass
class Thumb:
    """A thumb, and what has been seen of how it moves."""

    field: Target
    index: int
    # The keys that lower and raise the value, once one of them has worked.
    keys: tuple[str, str] | None = None
    step: float = 0

    async def state(self) -> Json:
        return dict((await self.field.call("sliderState"))[self.index])

    async def _value(self) -> float:
        return float((await self.state())["value"] or 0)

    async def move_to(self, wanted: float) -> None:
        """Moves it as near to a value as it goes."""
        if is_close(await self._value(), wanted):
            return
        await self._find_keys(wanted > await self._value())
        if self.field.tab.has(Capability.LAYOUT):
            if self.keys and await self._steps_to(wanted) > _FEW_STEPS:
                # Some widgets tell their page of a new value only after a key, so one step is left for that.
                await self.field.call(
                    "setThumbInput", self.index, wanted - math.copysign(self.step, wanted - await self._value())
                )
                await settle_scripts(self.field.tab, 1, _KEY_TIMERS_MS)
            if not self.keys or await self._steps_to(wanted) > _FEW_STEPS:
                await self._drag_toward(wanted)
        if self.keys and await self._steps_to(wanted) > _MANY_STEPS:
            await self._page_toward(wanted)
        if self.keys:
            await self._press_toward(wanted, self.keys)

    async def step_up(self) -> bool:
        """False if it did not move."""
        if not self.keys:
            await self._find_keys(rising=True)
            return self.keys is not None
        return await self._press(self.keys[1]) > 0

    async def _steps_to(self, wanted: float) -> float:
        return abs(wanted - await self._value()) / self.step

    async def _press(self, key: str, times: int = 1) -> float:
        """Returns by how much the value changed."""
        before = await self._value()
        if await self.field.call("focusThumb", self.index):
            # A widget that passes its value to the page and back loses track of keys that come all at once.
            for presses in [1] * times if times <= _FEW_STEPS else [times]:
                await self.field.tab.send_input(keyboard.chord(key) * presses)
                await settle_scripts(self.field.tab, 1, _KEY_TIMERS_MS)
        return await self._value() - before

    async def _find_keys(self, rising: bool) -> None:
        """Presses an arrow key to see which way it moves the thumb and how far. A slider may run backwards."""
        if self.keys:
            return
        pair = ("ArrowDown", "ArrowUp") if (await self.state())["isVertical"] else ("ArrowLeft", "ArrowRight")
        for key, other in (pair[::-1], pair) if rising else (pair, pair[::-1]):
            if change := await self._press(key):
                self.keys, self.step = (other, key) if change > 0 else (key, other), abs(change)
                return

    async def _page_toward(self, wanted: float) -> None:
        """Takes longer steps, where one pixel of the track is many of the short ones."""
        keys = ("PageDown", "PageUp")
        rising = wanted > await self._value()
        if not (size := abs(await self._press(keys[rising]))):
            return
        gap = wanted - await self._value()
        if times := min(round(abs(gap) / size), _MAX_KEYS):
            await self._press(keys[gap > 0], times)

    async def _press_toward(self, wanted: float, keys: tuple[str, str]) -> None:
        for _ in range(_MAX_ROUNDS):
            gap = wanted - await self._value()
            if is_close(gap, 0):
                return
            times = min(max(round(abs(gap) / self.step), 1), _MAX_KEYS)
            change = await self._press(keys[gap > 0], times)
            if not change:
                return
            if times == 1 and abs(gap - change) >= abs(gap) - 1e-9:
                # The value lies between two steps, and the one before was no further from it.
                await self._press(keys[gap < 0])
                return
            self.step = abs(change) / times

    async def _drag_toward(self, wanted: float) -> None:
        """Drags to where the value should be. Each miss shows the scale better, which need not be even."""
        # Places are shares of the track's length.
        state = await self.state()
        seen = [(await self._share(state), float(state["value"]))]
        span = state["max"] - (state["min"] or 0) if state["max"] is not None else 0
        share = seen[0][0] + (wanted - seen[0][1]) / span if span else (0.75 if seen[0][0] < 0.5 else 0.25)
        for _ in range(_MAX_ROUNDS):
            share = min(max(share, 0), 1)
            await self._drag(share)
            value = await self._value()
            if is_close(value, wanted) or (self.keys and await self._steps_to(wanted) <= _FEW_STEPS):
                return
            others = [(place, other) for place, other in seen if other != value and place != share]
            if not others or (self.keys and value == seen[-1][1]):
                return
            place, other = min(others, key=lambda each: abs(each[1] - wanted))
            seen.append((share, value))
            share += (wanted - value) * (share - place) / (value - other)
            if any(abs(min(max(share, 0), 1) - tried) < 1e-4 for tried, _ in seen[1:]):
                return

    async def drag_to_mark(self, index: int) -> bool:
        """Drags it to one of the texts along its track. False if it does not stay there."""
        places = await self.field.call("sliderPlaces", self.index)
        mark = (await self.field.call("sliderMarks"))[index]
        share = _share_of(mark, places)
        await self._drag(min(max(share, 0), 1))
        length = math.dist(places["start"].values(), places["end"].values())
        return bool(abs(await self._share(await self.state()) - share) * length <= mark["reach"])

    async def _share(self, state: Json) -> float:
        places = await self.field.call("sliderPlaces", self.index)
        if places["thumb"]:
            return _share_of(places["thumb"], places)
        low, high = state["min"] or 0, state["max"] or 100
        return float((state["value"] - low) / (high - low))

    async def _drag(self, share: float) -> None:
        await mouse.click_point(self.field, typing=True)
        places = await self.field.call("sliderPlaces", self.index)
        start = places["thumb"] or _spot_at(await self._share(await self.state()), places)
        await _slide(
            self.field, await in_viewport(self.field, start), await in_viewport(self.field, _spot_at(share, places))
        )
        await settle_scripts(self.field.tab, 1, _MOVING_TIMERS_MS)
        await self.field.call("awaitStill")


async def _slide(field: Target, start: Point, end: Point) -> None:
    """Presses, moves along a line and lets go. It first goes past the few pixels that a page may take for a click."""
    tab = field.tab
    length = math.dist((start.x, start.y), (end.x, end.y)) or 1
    await tab.send_input([mouse.event("mouseMoved", start), mouse.event("mousePressed", start, "left", 1)])
    try:
        for share in (_START_PX / length, 0.5, 0.9, 1):
            point = Point(start.x + (end.x - start.x) * share, start.y + (end.y - start.y) * share)
            await tab.send_input([mouse.event("mouseMoved", point, "left")])
            await field.document.call("nextFrame")
    except BaseException:
        # The button must not stay down for the next call.
        method, params = mouse.event("mouseReleased", end, "left", 0)
        tab.cdp.send(method, **params)
        raise
    await tab.send_input([mouse.event("mouseReleased", end, "left", 1)])


def _share_of(spot: Json, places: Json) -> float:
    axis = "x" if places["start"]["y"] == places["end"]["y"] else "y"
    return float((spot[axis] - places["start"][axis]) / (places["end"][axis] - places["start"][axis]))


def _spot_at(share: float, places: Json) -> Json:
    return {axis: places["start"][axis] + share * (places["end"][axis] - places["start"][axis]) for axis in "xy"}
