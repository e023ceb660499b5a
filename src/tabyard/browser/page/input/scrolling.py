"""Scrolls the page or a pane, on either axis: by a screen, or until some text shows."""

import math
import time
from contextlib import suppress
from typing import Any

from tabyard.browser.page.document import Document, DocumentGone, PageScriptError
from tabyard.browser.page.element_target import Point, Target
from tabyard.browser.page.input import frame_points, mouse
from tabyard.browser.page.loading.settling import await_change, settle
from tabyard.browser.page.selector_search import find_text
from tabyard.browser.page.selector_syntax import split_chain
from tabyard.browser.page.snapshotter import main_document, read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import ElementKey
from tabyard.browser.view.view_notation import label
from tabyard.browser.view.walker_output import parse_control
from tabyard.core import deadline, hints
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import NotFound, StaleRef

DIRECTIONS = ("up", "down", "left", "right", "top", "bottom")
_EDGES = {"up": "top", "down": "bottom", "left": "left edge", "right": "right edge"}
_SIDEWAYS = ("left", "right", "start", "end")
_BACKWARDS = ("up", "top", "left", "start")
_TO_AN_END = ("top", "bottom", "start", "end")
# One notch of the wheel. Some editors move by the number of notches, whatever distance each has.
_NOTCH_PX = 100
_PAGE_WHEEL_PX = 500
_WHEEL_TO_END_PX = 100_000
_LATE_CONTENT_S = 0.3


class _OutOfTime(Exception):
    """The call's time is up, and the pane goes on."""


class Scroller:
    """Scrolls the pane around a target, or the page if there is none. Its methods return the reply's sentence."""

    def __init__(self, tab: Tab, target: Target | None) -> None:
        self._tab = tab
        self._target = target
        self._name = target.label if target else "the page"
        # The region of the view that was scrolled, if it is one.
        self.pane: ElementKey | None = None
        call = deadline.current()
        self._ends_at = call.allow(math.inf) - call.reserve

    async def scroll(self, direction: str, notches: int = 0) -> str:
        """Scrolls by this many notches of a wheel, or without them by a screen."""
        await self._choose_panes()
        state = await self._step(direction, notches=notches)
        if state["percent"] is None and not state["moved"]:
            return f"Turned the wheel over {self._name}, which has no scroll bar."
        if state["percent"] is None:
            return f"Scrolled {self._name} {'to the ' if direction in _TO_AN_END else ''}{direction}."
        if not state["moved"]:
            return f"Did not scroll: {self._name} is already at its {_EDGES.get(direction, direction)}."
        return f"Scrolled {self._name} to {state['percent']}%{' of its width' if direction in _SIDEWAYS else ''}."

    async def scroll_until(self, text: str) -> str:
        """Without a target, the page is searched and then each of its panes."""
        said = quote(text, 80)
        searched = self
        try:
            match = await self._search(text)
            for pane in [] if match or self._target else await self._other_panes():
                searched = Scroller(self._tab, pane)
                # Searching one pane may replace another.
                with suppress(StaleRef):
                    if match := await searched._search(text):
                        break
        except _OutOfTime:
            raise NotFound(
                f"{said} has not shown in the time of one call, and {searched._name} goes on. "
                "Scroll again to continue from there."
            ) from None
        if not match:
            advice = "Check the text" if self._target else "Check the text, or name the pane"
            raise NotFound(f"{said} did not show anywhere in {self._name}. {advice}.")
        self.pane = searched.pane
        self._tab.begin_action(match.document.chain)
        await match.call("scrollToElement")
        return f"Scrolled {searched._name} to {said}."

    async def _other_panes(self) -> list[Target]:
        tab = self._tab
        return [
            Target(tab, document, parse_control(raw, document.serial))
            for document in tab.frames.visible
            for raw in await document.call("searchablePanes")
        ]

    async def _search(self, text: str) -> Target | None:
        """Looks along the rows in sight, then down these columns, and then down each other strip of columns."""
        await self._choose_panes()
        if match := await self._find(text):
            return match
        origin = await self._call("paneOffset", True)
        draws_columns = False
        for direction in ("right", "left"):
            while (state := await self._step(direction, is_probe=True))["moved"]:
                draws_columns |= state["is_new"]
                if match := await self._find_in_time(text):
                    return match
        # A search that ran out of time goes on in the strip where it stopped.
        if origin:
            await self._call("returnSideways", origin)
        match = await self._search_strips(text, draws_columns)
        if not match and origin and draws_columns:
            await self._step("start")
            match = await self._search_strips(text, draws_columns, before=origin)
        if not match and origin is not None:
            await self._call("returnSideways", origin)
        return match

    async def _search_strips(self, text: str, draws_columns: bool, before: float = math.inf) -> Target | None:
        while not (match := await self._search_strip(text)):
            if not draws_columns or not (await self._step("right"))["moved"]:
                break
            if (await self._call("paneOffset", True) or 0) >= before:
                break
        return match

    async def _search_strip(self, text: str) -> Target | None:
        """What lies above the starting point is searched last."""
        origin = await self._call("paneOffset", False)
        if (match := await self._search_down(text)) or origin == 0:
            return match
        # A chat loads its earlier messages at the top, and all offsets shift.
        arrivals = 0
        while await self._advance("top"):
            arrivals += 1
            if match := await self._find_in_time(text):
                return match
        is_known_below = arrivals == 1 and origin is not None and origin > 0
        return await self._search_down(text, origin if is_known_below else math.inf) if arrivals else None

    async def _search_down(self, text: str, until: float = math.inf) -> Target | None:
        while not (match := await self._find_in_time(text)):
            if until < math.inf and await self._call("paneOffset", False) >= until:
                break
            if not await self._advance("down"):
                break
        return match

    async def _find_in_time(self, text: str) -> Target | None:
        match = await self._find(text)
        if not match and time.monotonic() >= self._ends_at:
            raise _OutOfTime
        return match

    async def _find(self, text: str) -> Target | None:
        document, element = await self._place()
        if element is not None and len(split_chain(text)) == 1:
            raw = await self._call("textInPane", text)
            return Target(self._tab, document, parse_control(raw, document.serial)) if raw else None
        await read_page(self._tab)
        matches = await find_text(self._tab, text)
        return matches.targets[0][0] if matches.targets and not matches.failure else None

    async def _advance(self, direction: str) -> bool:
        """Whether scrolling moved anything or, at the end, loaded more."""
        tab = self._tab
        commits = tab.loading.commits
        if (await self._step(direction))["moved"]:
            await settle(tab, commits, timers_ms=50)
            return True
        before = await self._call("paneContent", False)
        await settle(tab, commits, timers_ms=2000)
        await await_change(tab, _LATE_CONTENT_S)
        # A line that ticks changes the text too, but adds no line.
        has_grown = (await self._call("paneContent", False)).count("\n") > before.count("\n")
        return has_grown or bool((await self._step(direction))["moved"])

    async def _place(self) -> tuple[Document, int | None]:
        """The document to scroll in, and the element there that names the pane."""
        tab, target = self._tab, self._target
        if not target:
            return await main_document(tab), None
        element = target.control.key.element
        inner = next((each for each in tab.frames.visible if each.owner == (target.document, element)), None)
        return (inner, None) if inner else (target.document, element)

    async def _step(self, direction: str, is_probe: bool = False, notches: int = 0) -> Json:
        """Scrolls once. A probe says whether it drew other text, and turns no wheel over a page that is still."""
        tab = self._tab
        document, element = await self._place()
        is_sideways = direction in _SIDEWAYS
        commits = tab.loading.commits
        tab.begin_action(document.chain)
        await frame_points.note_panes_around(document)
        state: Json = await self._call("scrollChosenPane", direction, notches * _NOTCH_PX)
        if state["pane"]:
            control = parse_control(state["pane"], document.serial)
            self.pane, self._name = control.key, label(control, tab.refs)
        elif state["isPage"] and element is not None and not is_probe and direction != "start":
            self._name = "the page"
        if state["wheelAt"]:
            state["moved"] = await self._turn_wheel(document, state, direction, notches)
        elif state["percent"] is None and not is_probe and direction != "start":
            # Maps listen to the wheel.
            centre = Point(tab.viewport.width / 2, tab.viewport.height / 2)
            point = await mouse.click_point(self._target, enabled=False) if self._target else centre
            distance = _WHEEL_TO_END_PX if direction in _TO_AN_END else notches * _NOTCH_PX or _PAGE_WHEEL_PX
            await tab.send_input(mouse.wheel(point, -distance if direction in _BACKWARDS else distance, is_sideways))
            await document.call("nextFrame")
        if is_probe and state["moved"]:
            await settle(tab, commits, timers_ms=50)
            content = await self._call("paneContent", is_sideways)
            state["is_new"] = bool(state["wheelAt"]) or content != state["contentBefore"]
        return state

    async def _choose_panes(self) -> None:
        await self._call("choosePanes", (await self._place())[1])

    async def _call(self, function: str, *arguments: object) -> Any:
        document, _ = await self._place()
        try:
            return await document.call(function, *arguments)
        except (DocumentGone, PageScriptError):
            raise StaleRef(f"{self._name} went away as it was scrolled. {hints.TAKE_SNAPSHOT}.") from None

    async def _turn_wheel(self, document: Document, state: Json, direction: str, notches: int) -> bool:
        """Scrolls a pane that has no scroll bar of the browser's. Returns whether its text changed."""
        is_sideways = direction in _SIDEWAYS
        point = Point(**await frame_points.in_viewport(document, state["wheelAt"]))
        notch = mouse.wheel(point, -_NOTCH_PX if direction in _BACKWARDS else _NOTCH_PX, is_sideways)
        notches = notches or max(state["screen"] // _NOTCH_PX - 1, 1) * (10 if direction in _TO_AN_END else 1)
        first = content = await self._call("paneContent", is_sideways)
        while True:
            await self._tab.send_input(notch + notch[-1:] * (notches - 1))
            await document.call("nextFrame")
            before, content = content, await self._call("paneContent", is_sideways)
            if direction not in _TO_AN_END or content == before or time.monotonic() >= self._ends_at:
                return bool(content != first)
