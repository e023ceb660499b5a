"""Turns a pixel of the latest screenshot, as `xy=` names it, into a point in the viewport."""

from dataclasses import dataclass

from tabyard.browser.page.document import Document
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.tab_state import ScreenshotTransform
from tabyard.core import hints
from tabyard.core.json_types import Json
from tabyard.errors import InvalidArgument


@dataclass
class ElementScreenshot(ScreenshotTransform):
    """Where a screenshot of one element lies on the page, with the element's label and the picture's size."""

    label: str
    width: int
    height: int


async def point_in_viewport(tab: Tab, document: Document, x: float, y: float) -> Json:
    """The point's `x` and `y`. It is scrolled into view if the picture showed more than the viewport."""
    shot = tab.agent_view.screenshot
    if not shot or shot.commit != tab.loading.commits:
        return dict(await document.call("fromScreenshot", x, y, None, None))
    # Such a point was read off an earlier picture of the page, and would land somewhere else.
    if isinstance(shot, ElementScreenshot) and (x > shot.width or y > shot.height):
        raise InvalidArgument(
            f"xy={x:g},{y:g} is outside the latest screenshot, which shows only {shot.label} "
            f"in {shot.width}x{shot.height} px. {hints.TAKE_SCREENSHOT} of the page, and use its pixels."
        )
    return dict(await document.call("fromScreenshot", x, y, shot.scale, shot.origin))
