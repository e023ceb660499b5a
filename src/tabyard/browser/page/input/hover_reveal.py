"""Moves the pointer to where it makes a target appear that shows only on hover, such as a row's Delete button."""

from contextlib import suppress

from tabyard.browser.page.document import Document, DocumentGone, PageScriptError
from tabyard.browser.page.input import frame_points
from tabyard.browser.page.tab import Tab
from tabyard.core import deadline

# Enough for a menu inside a menu, and for a row that had to be scrolled to.
_MAX_HOVERS = 4


class HoverSearch:
    """The places that have been hovered over for one target."""

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._tried: list[tuple[float, float]] = []

    @property
    def has_hovered(self) -> bool:
        return bool(self._tried)

    async def hover(self, document: Document, function: str, argument: object) -> bool:
        """Hovers where a function of hover_spots.js says. Returns whether that was a new place."""
        if len(self._tried) >= _MAX_HOVERS:
            return False
        # The target's own error says more than a failure here would.
        with suppress(DocumentGone, PageScriptError):
            await frame_points.note_panes_around(document)
            if spot := await document.call(function, argument):
                spot = await frame_points.in_viewport(document, spot)
                if await self._move_to(spot["x"], spot["y"]):
                    await document.call("noteHover")
                    return True
        return False

    async def _move_to(self, x: float, y: float) -> bool:
        if (x, y) in self._tried:
            return False
        self._tried.append((x, y))
        sent_before = deadline.current().sent_input
        # Hover-intent code wants to see the pointer move while it is over the element.
        moves = [{"type": "mouseMoved", "x": x + shift, "y": y + shift} for shift in (0.4, 0)]
        await self._tab.send_input([("Input.dispatchMouseEvent", move) for move in moves])
        # A hover does nothing that must not be repeated.
        deadline.current().sent_input = sent_before
        return True
