"""Scrolls the page or a pane, by a screen or until some text shows."""

import time

from tabyard.browser.page.input import mouse
from tabyard.browser.page.loading.settling import await_change, settle
from tabyard.browser.page.selectors import Point, Target, find_text
from tabyard.browser.page.snapshotter import main_document, read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.view_notation import label
from tabyard.browser.view.walker_output import parse_control
from tabyard.core import deadline
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import NotFound

DIRECTIONS = ("up", "down", "top", "bottom")
_WHEEL_PX = {"up": -500, "down": 500, "top": -100_000, "bottom": 100_000}
_SEARCH_S = 25


class Scroller:
    """Scrolls the pane around a target, or the page if there is none. Its methods return the reply's sentence."""

    def __init__(self, tab: Tab, target: Target | None) -> None:
        self._tab = tab
        self._target = target
        self._name = target.label if target else "the page"

    async def scroll(self, direction: str) -> str:
        state = await self._step(direction)
        if state["percent"] is None:
            return f"Turned the wheel over {self._name}, which has no scroll bar."
        if not state["moved"]:
            edge = "top" if direction in ("up", "top") else "bottom"
            return f"Did not scroll: {self._name} is already at its {edge}."
        return f"Scrolled {self._name} to {state['percent']}%."

    async def scroll_until(self, text: str) -> str:
        tab = self._tab
        ends = deadline.current().allow(_SEARCH_S)
        went_to_top = False
        while not (match := await self._find(text)):
            if time.monotonic() >= ends:
                raise NotFound(
                    f"{quote(text, 80)} has not shown yet, and {self._name} goes on. Scroll again to continue."
                )
            if await self._advance("down"):
                continue
            # What lies above the starting point is searched last.
            if went_to_top or not await self._advance("top"):
                raise NotFound(
                    f"{quote(text, 80)} did not show anywhere in {self._name}. Check the text, or name the pane."
                )
            went_to_top = True
        tab.begin_action(match.document.chain)
        await match.call("scrollToElement")
        return f"Scrolled {self._name} to {quote(text, 80)}."

    async def _find(self, text: str) -> Target | None:
        await read_page(self._tab)
        matches = await find_text(self._tab, text)
        return matches.targets[0][0] if matches.targets and not matches.failure else None

    async def _advance(self, direction: str) -> bool:
        """Whether scrolling moved anything or, at the end, loaded more."""
        tab = self._tab
        commits = self._tab.loading.commits
        before = len((await read_page(tab, fresh=False)).lines)
        moved = (await self._step(direction))["moved"]
        await settle(tab, commits, timers_ms=50 if moved else 2000)
        if moved:
            return True
        await await_change(tab, 0.3)
        return before != len((await read_page(tab)).lines) or (await self._step(direction))["moved"]

    async def _step(self, direction: str) -> Json:
        tab, target = self._tab, self._target
        document = target.document if target else await main_document(tab)
        tab.begin_action(document.chain)
        if target and target.control.role == "frame":
            frame_element = document, target.control.key.element
            if inner := next((each for each in tab.frames.visible if each.owner == frame_element), None):
                document, target = inner, None
        state: Json = await (
            target.call("scrollPane", direction) if target else document.call("scrollPane", None, direction)
        )
        if state["pane"]:
            # Rows come and go as a list scrolls; its pane stays.
            self._target = Target(tab, document, parse_control(state["pane"], document.serial))
            self._name = label(self._target.control, tab.refs)
        elif target:
            self._name = "the page"
        if state["percent"] is None:
            # Maps and custom scroll bars listen to the wheel.
            centre = Point(tab.viewport.width / 2, tab.viewport.height / 2)
            point = await mouse.click_point(target, enabled=False) if target else centre
            await tab.send_input(mouse.wheel(point, _WHEEL_PX[direction]))
            await document.call("nextFrame")
        return state
