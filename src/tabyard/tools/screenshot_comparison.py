"""The `compare` argument of `screenshot`: finds the earlier picture, and says where the new one differs."""

import asyncio
from pathlib import Path

from tabyard.browser.page import page_checks
from tabyard.browser.page.document import Rect
from tabyard.browser.page.earlier_pictures import EarlierPicture
from tabyard.browser.page.screenshots import CapturedImage
from tabyard.browser.page.tab import Tab
from tabyard.core.reply_blocks import Block, More, PageText
from tabyard.core.untrusted_text import count, fence_verbatim, quote
from tabyard.errors import InvalidArgument, NotFound
from tabyard.results import ChangedRegion, Screenshot

LAST = "last"
_MAX_REGIONS = 8
_MAX_ELEMENTS = 3
_MAX_PIXELS = 20_000_000


async def load_picture(tab: Tab, downloads: Path, name: str) -> EarlierPicture:
    """A saved PNG or JPEG, from the caller's downloads or uploads folder."""
    if not (path := _file_in(downloads, name)):
        await tab.shared.vault.source.fetch_uploads([name])
        path = _file_in(tab.shared.uploads, name)
    if not path:
        raise NotFound(
            f"there is no picture {quote(name, 120)} in the downloads or uploads folder. "
            f"Put it in {tab.shared.uploads}, or give compare={LAST} for the previous screenshot."
        )
    return await asyncio.to_thread(_read_picture, path)


def _file_in(folder: Path, name: str) -> Path | None:
    """Links are followed first, so that none can lead out of the folder."""
    try:
        path = (folder / name).resolve()
        return path if path.is_relative_to(folder.resolve()) and path.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None


def _read_picture(path: Path) -> EarlierPicture:
    from PIL import Image

    unusable = InvalidArgument(f"{quote(path.name, 120)} is not a PNG or JPEG of a screenshot's size. Name one.")
    try:
        with Image.open(path, formats=("PNG", "JPEG")) as image:
            if image.width * image.height > _MAX_PIXELS:
                raise unusable
            image.load()
            return EarlierPicture([path.read_bytes()], "png" if image.format == "PNG" else "jpeg")
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise unusable from None


async def compared(
    tab: Tab, earlier: EarlierPicture, picture: CapturedImage, subject: str, image_format: str
) -> Screenshot:
    """The reply for a new picture that is compared with an earlier one. It has no image if they are alike."""
    from tabyard.browser.page import picture_diff

    diff = await asyncio.to_thread(picture_diff.compare, earlier.parts, picture.parts)
    mime_type = f"image/{image_format}"
    caveat = " The two were compressed differently, so faint changes do not count." if diff.is_coarse else ""
    if not diff.share:
        same = Block(f"{subject}: no difference from the earlier picture.{caveat}")
        return Screenshot(blocks=[same], parts=[], mime_type=mime_type, difference=0)
    boxes = sorted(diff.regions[:_MAX_REGIONS], key=lambda box: (box[1], box[0]))
    areas = [_in_viewport(picture, box) for box in boxes]
    regions = [
        ChangedRegion(x=left, y=top, width=right - left, height=bottom - top, elements=labels[:_MAX_ELEMENTS])
        for (left, top, right, bottom), labels in zip(boxes, await page_checks.elements_in(tab, areas), strict=True)
    ]
    share = f"{diff.share:.2%}" if diff.share >= 0.0001 else "Under 0.01%"
    summary = f"{subject}: {picture.summary}. {share} of the pixels differ from the earlier picture.{caveat}"
    if diff.earlier_size != diff.size:
        summary += f" That was {diff.earlier_size[0]}x{diff.earlier_size[1]} px."
    if earlier.scroll and picture.unmarked.scroll not in (None, earlier.scroll):
        summary += " The page was scrolled to another place then."
    blocks = [Block(summary)]
    if regions:
        lines = [
            f"{number}. {each.width}x{each.height} at {each.x},{each.y}: {', '.join(each.elements) or 'no element now'}"
            for number, each in enumerate(regions, 1)
        ]
        blocks.append(PageText(fence_verbatim("\n".join(lines))))
    if smaller := diff.regions[_MAX_REGIONS:]:
        blocks.append(More(f"+{count(len(smaller), 'smaller region')}, marked in the picture."))
    parts = await asyncio.to_thread(picture_diff.mark, picture.parts, boxes + smaller, image_format)
    return Screenshot(blocks=blocks, parts=parts, mime_type=mime_type, difference=diff.share, regions=regions)


def _in_viewport(picture: CapturedImage, box: tuple[int, int, int, int]) -> Rect:
    left, top, right, bottom = (picture.corner[i % 2] + edge / picture.scale for i, edge in enumerate(box))
    return left, top, right, bottom
