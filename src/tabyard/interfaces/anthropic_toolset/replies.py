"""Turns Tabyard's replies into the texts and pictures that the toolset's tools return."""

import base64
import io
import os
from collections.abc import Sequence
from pathlib import Path

from anthropic.tools.browser import BetaFilePolicy, BetaScreenshotResult
from PIL import Image

from tabyard.core.reply_blocks import Block, More, Notice, SavedFile, render, without_page
from tabyard.errors import InvalidArgument
from tabyard.results import Result

# The SDK cuts an action's text here, even in the middle of untrusted text.
_ACTION_CHARS = 4096
_MAX_HELD_NOTICES = 20


class ReplyWriter:
    """Writes each reply. Some tools return no text, so their notices wait for the next one that does."""

    def __init__(self, downloads: Path, file_policy: BetaFilePolicy | None) -> None:
        self._downloads = downloads
        self._file_policy = file_policy
        self._held: list[Block] = []

    def hold(self, blocks: Sequence[Block]) -> None:
        self._held = list(dict.fromkeys([*self._held, *blocks]))[-_MAX_HELD_NOTICES:]

    def hold_notices(self, result: Result) -> None:
        # An open dialog is told of again by each reply, until it is answered.
        self.hold([block for block in result.blocks if isinstance(block, Notice) and block.kind != "dialog"])

    def text(self, blocks: Sequence[Block], more: str = "") -> str:
        """`more` says how to get what did not fit, where Tabyard's own advice names an argument that is lacking."""
        return render(More(more) if more and isinstance(block, More) else block for block in self._for_model(blocks))

    def action(self, blocks: Sequence[Block]) -> str:
        """What an action did, with what changed if there is room for it."""
        blocks = self._for_model(blocks)
        if len(whole := render(blocks)) <= _ACTION_CHARS:
            return whole
        return render([*without_page(blocks), Block("The page has changed. Use read_page to see it.")])

    def _for_model(self, blocks: Sequence[Block]) -> list[Block]:
        held, self._held = self._held, []
        # The SDK reports the tabs itself, by other ids.
        return [
            self._reworded(block)
            for block in [*(each for each in held if each not in blocks), *blocks]
            if not (isinstance(block, Notice) and block.kind == "tabs")
        ]

    def _reworded(self, block: Block) -> Block:
        if isinstance(block, More):
            return More(block.text.replace(" cursor=", " ref="))
        if isinstance(block, Notice) and block.kind == "download" and not self._may_show_path(block):
            return Notice(block.text.replace(f"{self._downloads}{os.sep}", ""), "download")
        return block

    def _may_show_path(self, notice: Notice) -> bool:
        """The SDK keeps a download's folder from the model, unless the file policy says otherwise."""
        if not isinstance(notice, SavedFile) or not self._file_policy:
            return False
        return self._file_policy.is_path_visible(str(notice.path)) is True


def picture(jpeg: bytes) -> BetaScreenshotResult:
    return BetaScreenshotResult(data=base64.b64encode(jpeg).decode(), media_type="image/jpeg")


def zoomed(screenshot: bytes, region: list[int]) -> BetaScreenshotResult:
    """A region of a screenshot, enlarged until it is as wide or as high as the whole."""
    image = Image.open(io.BytesIO(screenshot)).convert("RGB")
    left, top, right, bottom = region if len(region) == 4 else (0, 0, 0, 0)
    if not (0 <= left < right <= image.width and 0 <= top < bottom <= image.height):
        raise InvalidArgument(
            f"region is no rectangle in the viewport. Give [x0, y0, x1, y1] within {image.width}x{image.height}."
        )
    scale = min(image.width / (right - left), image.height / (bottom - top))
    size = round((right - left) * scale), round((bottom - top) * scale)
    out = io.BytesIO()
    image.resize(size, Image.Resampling.LANCZOS, (left, top, right, bottom)).save(out, "jpeg", quality=90)
    return picture(out.getvalue())
