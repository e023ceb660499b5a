"""Screenshots and PDFs of a tab. Ref labels and the masks over secrets are drawn on the image, not in the page."""

import asyncio
import base64
import io
import math
import sys
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from tabyard.browser.page.document import Document, DocumentGone, Rect, in_parent_frame
from tabyard.browser.page.earlier_pictures import EarlierPicture
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.screenshot_points import ElementScreenshot
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.tab_state import ScreenshotTransform
from tabyard.browser.view.walker_output import parse_control
from tabyard.core.json_types import Json
from tabyard.errors import Blocked

# Model APIs refuse images with a longer side.
MAX_IMAGE_SIDE = 2000
_MAX_PARTS = 4
_JPEG_QUALITY = 75
_THUMBNAIL_QUALITY = 50
_PAINT_MS = 1500
_MASK_MARGIN = 2
_COLOURS = ("#d7263d", "#1b6ac9", "#1a7f37", "#8250df", "#b35900", "#00838f")


@dataclass
class CapturedImage:
    """A screenshot, in several parts if it is very tall, and a line that describes it."""

    parts: list[bytes]
    summary: str
    # The same without its marks.
    unmarked: EarlierPicture
    # Where its corner is in the viewport, and its pixels for each CSS pixel.
    corner: tuple[float, float]
    scale: float


@dataclass
class _Mark:
    number: str
    rect: Rect


async def capture(tab: Tab, image_format: str, target: Target | None, full_page: bool, marks: bool) -> CapturedImage:
    """Takes a screenshot of an element, the full page or the viewport. `marks` labels each control with its ref."""
    with suppress(DocumentGone, TimeoutError):
        async with asyncio.timeout(_PAINT_MS / 1000 + 0.5):
            if tab.frames.visible:
                await tab.frames.visible[0].call("awaitPaint", _PAINT_MS)
    box = await target.document.in_viewport(tuple(await target.call("boxOf"))) if target else None
    metrics = await tab.send("Page.getLayoutMetrics")
    viewport, content = metrics["cssVisualViewport"], metrics["cssContentSize"]
    left, top = viewport["pageX"], viewport["pageY"]
    screen = (left, top, left + viewport["clientWidth"], top + viewport["clientHeight"])
    if box:
        area = (max(box[0] + left, 0), max(box[1] + top, 0), box[2] + left, box[3] + top)
    else:
        area = (0, 0, content["width"], content["height"]) if full_page else screen
    is_viewport = not box and not full_page
    width, whole_height = max(area[2] - area[0], 1), max(area[3] - area[1], 1)
    scale = min(
        viewport["scale"] if is_viewport else 1, MAX_IMAGE_SIDE / (max(width, whole_height) if is_viewport else width)
    )
    part_height = math.floor(MAX_IMAGE_SIDE / scale)
    height = min(whole_height, part_height * _MAX_PARTS)
    page_start = min(top, area[3] - height) if full_page else top
    start = area[1] if box else page_start
    found = await _marks(tab, not is_viewport, (left, top)) if marks else []
    density = _density(metrics)
    plain = is_viewport and scale == viewport["scale"] and density == 1
    # An open select's list is its own window. Only a plain capture includes it, and never on macOS.
    needs_drawn_dropdown = not plain or sys.platform == "darwin"
    with_dropdown = [
        document for document in tab.frames.visible if needs_drawn_dropdown and await _show_dropdown(document)
    ]
    shot_as = "png" if marks else image_format
    parts, unmarked = [], []
    try:
        for document in tab.frames.visible:
            document.call_nowait("hideCaret")
        for offset in range(0, math.ceil(height), part_height + 1 if is_viewport else part_height):
            clip = (area[0], start + offset, area[0] + width, start + min(offset + part_height, height))
            # Secrets are located before and after the shot, since the page goes on changing.
            secrets = await _secret_boxes(tab, (left, top))
            is_beyond = not _contains(screen, clip)
            part = await _capture_clip(tab, None if plain else clip, scale / density, is_beyond, shot_as)
            secrets += await _secret_boxes(tab, (left, top))
            if secrets:
                part = await asyncio.to_thread(_draw, part, secrets, [], clip, scale, shot_as)
            unmarked.append(part)
            parts.append(await asyncio.to_thread(_draw, part, [], found, clip, scale, image_format) if marks else part)
    finally:
        for document in tab.frames.visible:
            document.call_nowait("showCaret")
        for document in with_dropdown:
            document.call_nowait("hideDropdown")
    size = round(width * scale), round(height * scale)
    place = tab.loading.commits, scale, None if is_viewport else (area[0], start)
    tab.agent_view.screenshot = (
        ElementScreenshot(*place, target.label, *size) if target else ScreenshotTransform(*place)
    )
    summary = f"{size[0]}x{size[1]} px"
    if scale != 1:
        summary += f", scaled to {scale:.0%}"
    if len(parts) > 1:
        summary += f", in {len(parts)} parts from top to bottom; xy= counts on through them"
    if height < whole_height:
        first = round(start - area[1])
        summary += f". This is {first} to {first + height:.0f} of {whole_height:.0f} px; scroll and repeat for more"
    if target:
        summary += ". Until the next screenshot, xy= counts from this picture's corner, not the page's"
    if marks:
        summary += f". {len(found)} marks; box 12 is e12"
    kept = EarlierPicture(unmarked, shot_as, (left, top) if is_viewport else None)
    return CapturedImage(parts, summary, kept, (area[0] - left, start - top), scale)


async def capture_thumbnail(tab: Tab) -> str:
    """The viewport as a small JPEG in Base64, with secrets masked. It moves and resizes nothing."""
    secrets = await _secret_boxes(tab, (0, 0), for_record=True)
    with tab.screencast.drawing():
        picture: str = (await tab.send("Page.captureScreenshot", format="jpeg", quality=_THUMBNAIL_QUALITY))["data"]
    if not (secrets := secrets + await _secret_boxes(tab, (0, 0), for_record=True)):
        return picture
    metrics = await tab.send("Page.getLayoutMetrics")
    scale = metrics["cssVisualViewport"]["scale"] * _density(metrics)
    masked = await asyncio.to_thread(_draw, base64.b64decode(picture), secrets, [], (0, 0, 0, 0), scale, "jpeg")
    return base64.b64encode(masked).decode()


def _density(metrics: Json) -> float:
    """Device pixels for each CSS pixel. It is 1 except on the user's own screen."""
    in_pixels, in_points = (
        metrics.get(name, {}).get("clientWidth") for name in ("visualViewport", "cssVisualViewport")
    )
    return round(in_pixels / in_points, 3) if in_pixels and in_points else 1


async def print_pdf(tab: Tab) -> bytes:
    if await _secret_boxes(tab, (0, 0), hidden_too=True):
        raise Blocked("this page holds a secret, which cannot be masked in a PDF. Use png or jpeg.")
    return base64.b64decode((await tab.send("Page.printToPDF", printBackground=True))["data"])


def _contains(outer: Rect, inner: Rect) -> bool:
    return outer[0] <= inner[0] and outer[1] <= inner[1] and inner[2] <= outer[2] + 1 and inner[3] <= outer[3] + 1


async def _show_dropdown(document: Document) -> bool:
    try:
        return bool(await document.call("showDropdown"))
    except DocumentGone:
        return False


async def _capture_clip(tab: Tab, clip: Rect | None, scale: float, beyond_viewport: bool, image_format: str) -> bytes:
    params: dict[str, object] = {"format": image_format, "captureBeyondViewport": beyond_viewport}
    if image_format == "jpeg":
        params["quality"] = _JPEG_QUALITY
    if clip:
        size = {"width": max(clip[2] - clip[0], 1 / scale), "height": max(clip[3] - clip[1], 1 / scale)}
        params["clip"] = {"x": clip[0], "y": clip[1], **size, "scale": scale}
    with tab.screencast.drawing():
        return base64.b64decode((await tab.send("Page.captureScreenshot", **params))["data"])


async def _marks(tab: Tab, whole_page: bool, scroll: tuple[float, float]) -> list[_Mark]:
    """The controls' boxes, in page coordinates. A frame's controls are marked only if the frame is uncovered."""
    marks = []
    frames = {tab.frames.visible[0].serial: [{"left": scroll[0], "top": scroll[1], "scaleX": 1.0, "scaleY": 1.0}]}
    for document in tab.frames.visible:
        if document.serial not in frames:
            continue
        with suppress(DocumentGone):
            for item in await document.call("controlBoxes", whole_page and not document.owner):
                if item["frame"]:
                    inner = [other for other in tab.frames.visible if other.owner == (document, item["control"]["id"])]
                    frames |= {other.serial: [item["frame"], *frames[document.serial]] for other in inner}
                    continue
                rect = tuple(item["rect"])
                for frame in frames[document.serial]:
                    rect = in_parent_frame(rect, frame)
                marks.append(_Mark(tab.refs.ref_for(parse_control(item["control"], document.serial))[1:], rect))
    return marks


async def _secret_boxes(
    tab: Tab, scroll: tuple[float, float], hidden_too: bool = False, for_record: bool = False
) -> list[Rect]:
    """The boxes of the secrets on the page, in page coordinates.

    `hidden_too` is for printing, which may show what the screen hides. `for_record` adds what stored records mask.
    """
    boxes: list[Rect] = []
    redactor = tab.shared.redactor
    # A secret may run over several nodes. A card number or key is known by its shape, so it must stand apart.
    searches = [(False, redactor.spans)] if redactor else []
    if for_record:
        searches.append((True, redactor.record_spans))
    for document, (separates_nodes, find) in product(tab.frames.visible, searches):
        with suppress(DocumentGone):
            text = await document.result(document.call_nowait("drawnText", separates_nodes), is_masked=False)
            # The page counts in UTF-16.
            spans = [[len(text[:at].encode("utf-16-le", "surrogatepass")) // 2 for at in span] for span in find(text)]
            if hidden_too and any(tab.shared.secret_redactor.spans(text)):
                boxes.append((0, 0, 0, 0))
            for rect in await document.call("secretBoxes", spans):
                left, top, right, bottom = await document.in_viewport(tuple(rect))
                boxes.append((left + scroll[0], top + scroll[1], right + scroll[0], bottom + scroll[1]))
    return boxes


def _draw(
    picture: bytes, secrets: list[Rect], marks: list[_Mark], clip: Rect, scale: float, image_format: str
) -> bytes:
    from PIL import Image, ImageDraw, ImageFont

    image = Image.open(io.BytesIO(picture)).convert("RGB")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(12)
    for rect in secrets:
        left, top, right, bottom = ((edge - clip[i % 2]) * scale for i, edge in enumerate(rect))
        pen.rectangle((left - _MASK_MARGIN, top - _MASK_MARGIN, right + _MASK_MARGIN, bottom + _MASK_MARGIN), "black")
    for mark in marks:
        left, top, right, bottom = ((edge - clip[i % 2]) * scale for i, edge in enumerate(mark.rect))
        if bottom < 0 or top > image.height:
            continue
        colour = _COLOURS[int(mark.number) % len(_COLOURS)]
        pen.rectangle((left, top, right, bottom), outline=colour, width=2)
        x, y = max(left, 0), max(top - 11, 0)
        pen.rectangle((x, y, x + pen.textlength(mark.number, font) + 4, y + 13), fill=colour)
        pen.text((x + 2, y - 1), mark.number, fill="white", font=font)
    out = io.BytesIO()
    image.save(out, image_format, quality=85)
    return out.getvalue()
