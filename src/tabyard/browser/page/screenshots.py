"""Pictures of a tab. Marks are drawn on the picture, so the page never sees them."""

import asyncio
import base64
import io
import math
import sys
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from tabyard.browser.cdp.connection import Json
from tabyard.browser.page.document import Document, DocumentGone
from tabyard.browser.page.selectors import Target
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.tab_state import ScreenshotTransform
from tabyard.browser.view.walker_output import parse_control
from tabyard.errors import Blocked

# Model APIs refuse images with a longer side.
LONGEST_SIDE = 2000
_MOST_PARTS = 4
_JPEG_QUALITY = 75
_GLANCE_QUALITY = 50
_PAINT_MS = 1500
_MASK_MARGIN = 2
_COLOURS = ("#d7263d", "#1b6ac9", "#1a7f37", "#8250df", "#b35900", "#00838f")

Rect = tuple[float, float, float, float]


@dataclass
class Picture:
    parts: list[bytes]
    summary: str


@dataclass
class _Mark:
    number: str
    rect: Rect


async def capture(tab: Tab, image_format: str, target: Target | None, full_page: bool, marks: bool) -> Picture:
    with suppress(DocumentGone, TimeoutError):
        async with asyncio.timeout(_PAINT_MS / 1000 + 0.5):
            await asyncio.gather(*(document.call("awaitPaint", _PAINT_MS) for document in tab.frames.visible[:1]))
    box = await _in_viewport(target.document, tuple(await target.call("boxOf"))) if target else None
    metrics = await tab.send("Page.getLayoutMetrics")
    port, content = metrics["cssVisualViewport"], metrics["cssContentSize"]
    left, top = port["pageX"], port["pageY"]
    screen = (left, top, left + port["clientWidth"], top + port["clientHeight"])
    if box:
        area = (max(box[0] + left, 0), max(box[1] + top, 0), box[2] + left, box[3] + top)
    else:
        area = (0, 0, content["width"], content["height"]) if full_page else screen
    is_viewport = not box and not full_page
    width, whole_height = max(area[2] - area[0], 1), max(area[3] - area[1], 1)
    scale = min(
        port["scale"] if is_viewport else 1, LONGEST_SIDE / (max(width, whole_height) if is_viewport else width)
    )
    part_height = math.floor(LONGEST_SIDE / scale)
    height = min(whole_height, part_height * _MOST_PARTS)
    start = area[1] if box else min(top, area[3] - height) if full_page else top
    found = await _marks(tab, not is_viewport, (left, top)) if marks else []
    density = _density(metrics)
    plain = is_viewport and scale == port["scale"] and density == 1
    # An open select's list is its own window. Only a plain capture includes it, and never on macOS.
    needs_stand_in = not plain or sys.platform == "darwin"
    stand_ins = [document for document in tab.frames.visible if needs_stand_in and await _show_dropdown(document)]
    try:
        parts = []
        for offset in range(0, math.ceil(height), part_height + is_viewport):
            clip = (area[0], start + offset, area[0] + width, start + min(offset + part_height, height))
            # Looked for on both sides of the shot, since the page goes on changing.
            secrets = await _secret_boxes(tab, (left, top))
            is_beyond = not _contains(screen, clip)
            shot_as = "png" if marks else image_format
            parts.append(await _shoot(tab, None if plain else clip, scale / density, is_beyond, shot_as))
            secrets += await _secret_boxes(tab, (left, top))
            if marks or secrets:
                parts[-1] = await asyncio.to_thread(_draw, parts[-1], secrets, found, clip, scale, image_format)
    finally:
        for document in stand_ins:
            document.tell("hideDropdown")
    tab.agent_view.screenshot = ScreenshotTransform(
        tab.loading.commits, scale, None if is_viewport else (area[0], start)
    )
    summary = f"{round(width * scale)}x{round(height * scale)} px"
    if scale != 1:
        summary += f", scaled to {scale:.0%}"
    if len(parts) > 1:
        summary += f", in {len(parts)} parts from top to bottom; xy= counts on through them"
    if height < whole_height:
        first = round(start - area[1])
        summary += f". This is {first} to {first + height:.0f} of {whole_height:.0f} px; scroll and repeat for more"
    return Picture(parts, summary + (f". {len(found)} marks; box 12 is e12" if marks else ""))


async def glance(tab: Tab) -> str:
    """The viewport as a small JPEG in Base64, with secrets masked. It moves and resizes nothing."""
    secrets = await _secret_boxes(tab, (0, 0), for_record=True)
    with tab.screencast.drawing():
        picture: str = (await tab.send("Page.captureScreenshot", format="jpeg", quality=_GLANCE_QUALITY))["data"]
    if not (secrets := secrets + await _secret_boxes(tab, (0, 0), for_record=True)):
        return picture
    scale = await _pixels_per_point(tab)
    masked = await asyncio.to_thread(_draw, base64.b64decode(picture), secrets, [], (0, 0, 0, 0), scale, "jpeg")
    return base64.b64encode(masked).decode()


async def _pixels_per_point(tab: Tab) -> float:
    metrics = await tab.send("Page.getLayoutMetrics")
    port = metrics["cssVisualViewport"]
    return float(port["scale"] * _density(metrics))


def _density(metrics: Json) -> float:
    """1, but on a person's own screen."""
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


async def _shoot(tab: Tab, clip: Rect | None, scale: float, beyond_viewport: bool, image_format: str) -> bytes:
    params: dict[str, object] = {"format": image_format, "captureBeyondViewport": beyond_viewport}
    if image_format == "jpeg":
        params["quality"] = _JPEG_QUALITY
    if clip:
        size = {"width": max(clip[2] - clip[0], 1 / scale), "height": max(clip[3] - clip[1], 1 / scale)}
        params["clip"] = {"x": clip[0], "y": clip[1], **size, "scale": scale}
    with tab.screencast.drawing():
        return base64.b64decode((await tab.send("Page.captureScreenshot", **params))["data"])


async def _in_viewport(document: Document, rect: Rect) -> Rect:
    """A rectangle of a frame, in the coordinates of the tab's viewport."""
    for inner in document.chain:
        if inner.owner:
            rect = _placed(rect, await inner.owner[0].call("frameBoxOf", inner.owner[1]))
    return rect


def _placed(rect: Rect, frame: dict[str, float]) -> Rect:
    x, y, across, down = frame["left"], frame["top"], frame["scaleX"], frame["scaleY"]
    return x + rect[0] * across, y + rect[1] * down, x + rect[2] * across, y + rect[3] * down


async def _marks(tab: Tab, whole_page: bool, scroll: tuple[float, float]) -> list[_Mark]:
    """In page coordinates. A frame's controls are marked only if the frame itself is uncovered."""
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
                    rect = _placed(rect, frame)
                marks.append(_Mark(tab.refs.name(parse_control(item["control"], document.serial))[1:], rect))
    return marks


async def _secret_boxes(
    tab: Tab, scroll: tuple[float, float], hidden_too: bool = False, for_record: bool = False
) -> list[Rect]:
    """In page coordinates. What is hidden on the screen may still be printed."""
    boxes: list[Rect] = []
    redactor = tab.shared.redactor
    # A secret may run over several nodes. A card number or key is known by its shape, so it must stand apart.
    searches = [(False, redactor.spans)] if redactor else []
    if for_record:
        searches.append((True, redactor.record_spans))
    for document, (is_parted, find) in product(tab.frames.visible, searches):
        with suppress(DocumentGone):
            text = await document.result(document.tell("drawnText", is_parted), is_masked=False)
            # The page counts in UTF-16.
            spans = [[len(text[:at].encode("utf-16-le", "surrogatepass")) // 2 for at in span] for span in find(text)]
            boxes += [(0, 0, 0, 0)] * (hidden_too and any(tab.shared.configured.spans(text)))
            for rect in await document.call("secretBoxes", spans):
                left, top, right, bottom = await _in_viewport(document, tuple(rect))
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
