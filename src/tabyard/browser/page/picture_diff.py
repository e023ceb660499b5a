"""Finds where two pictures differ, and marks those regions. It needs no browser."""

import io
from dataclasses import dataclass
from itertools import product

from PIL import Image, ImageChops, ImageDraw, ImageFont

# Left, top, right and bottom, in pixels.
Box = tuple[int, int, int, int]

# By how much a colour channel may differ, out of 255. The same encoder makes the same errors in both pictures.
_TOLERANCE = 3
_TOLERANCE_ACROSS_ENCODERS = 64
# Changes in neighbouring cells of this size are one region.
_CELL_PX = 16
_MARK_COLOUR = "#ff00cc"
_MARK_MARGIN = 3


@dataclass
class PictureDiff:
    """How two pictures differ. `share` is of the pixels, from 0 to 1, and `regions` has the largest first."""

    share: float
    regions: list[Box]
    earlier_size: tuple[int, int]
    size: tuple[int, int]
    # They were compressed differently, so that a faint change cannot be told from the noise of that.
    is_coarse: bool


def compare(earlier_parts: list[bytes], parts: list[bytes]) -> PictureDiff:
    """Compares two pictures, each given as its parts from top to bottom. What only one has counts as changed."""
    earlier, earlier_encoding = _joined(earlier_parts)
    later, encoding = _joined(parts)
    is_coarse = earlier_encoding != encoding
    tolerance = _TOLERANCE_ACROSS_ENCODERS if is_coarse else _TOLERANCE
    red, green, blue = ImageChops.difference(earlier, later).split()
    strongest = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    changed = Image.new("L", (max(earlier.width, later.width), max(earlier.height, later.height)), 255)
    changed.paste(strongest.point(lambda value: 255 if value > tolerance else 0))
    share = changed.histogram()[255] / (changed.width * changed.height)
    return PictureDiff(share, _regions(changed.crop((0, 0, *later.size))), earlier.size, later.size, is_coarse)


def _joined(parts: list[bytes]) -> tuple[Image.Image, object]:
    """The parts as one image, and the tables with which JPEG compressed them, if it did."""
    images = [Image.open(io.BytesIO(part)) for part in parts]
    whole = Image.new("RGB", (images[0].width, sum(image.height for image in images)))
    top = 0
    for image in images:
        whole.paste(image.convert("RGB"), (0, top))
        top += image.height
    return whole, getattr(images[0], "quantization", None)


def _regions(changed: Image.Image) -> list[Box]:
    # In floating point, one changed pixel still shows in its cell's mean.
    grid = changed.convert("F").reduce(_CELL_PX)
    cells = {cell for cell in product(range(grid.width), range(grid.height)) if grid.getpixel(cell)}
    boxes = []
    while cells:
        group = [cells.pop()]
        for x, y in group:
            # Two cells to each side, so that the words of a line stay together.
            near = cells.intersection(product(range(x - 2, x + 3), range(y - 1, y + 2)))
            cells -= near
            group += near
        columns, rows = zip(*group, strict=True)
        left, top = min(columns) * _CELL_PX, min(rows) * _CELL_PX
        inner = changed.crop((left, top, (max(columns) + 1) * _CELL_PX, (max(rows) + 1) * _CELL_PX)).getbbox()
        assert inner
        boxes.append((left + inner[0], top + inner[1], left + inner[2], top + inner[3]))
    boxes.sort(key=lambda box: (-(box[2] - box[0]) * (box[3] - box[1]), box[1], box[0]))
    return [box for i, box in enumerate(boxes) if not any(_contains(larger, box) for larger in boxes[:i])]


def _contains(outer: Box, inner: Box) -> bool:
    return outer[0] <= inner[0] and outer[1] <= inner[1] and inner[2] <= outer[2] and inner[3] <= outer[3]


def mark(parts: list[bytes], regions: list[Box], image_format: str) -> list[bytes]:
    """The parts of a picture with each region outlined and numbered from 1."""
    marked, offset = [], 0
    font = ImageFont.load_default(14)
    for part in parts:
        image = Image.open(io.BytesIO(part)).convert("RGB")
        pen = ImageDraw.Draw(image)
        for number, box in enumerate(regions, 1):
            if box[3] <= offset or box[1] >= offset + image.height:
                continue
            left, top = max(box[0] - _MARK_MARGIN, 0), max(box[1] - _MARK_MARGIN, 0) - offset
            right, bottom = min(box[2] + _MARK_MARGIN, image.width - 1), box[3] + _MARK_MARGIN - offset
            pen.rectangle((left, top, right, bottom), outline=_MARK_COLOUR, width=2)
            y = max(top - 16, 0)
            pen.rectangle((left, y, left + pen.textlength(str(number), font) + 6, y + 16), fill=_MARK_COLOUR)
            pen.text((left + 3, y), str(number), fill="white", font=font)
        out = io.BytesIO()
        image.save(out, image_format, quality=85)
        marked.append(out.getvalue())
        offset += image.height
    return marked
