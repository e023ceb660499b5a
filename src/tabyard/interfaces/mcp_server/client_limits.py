"""Keeps replies within what MCP clients accept: they give up on a call after 60 s, and refuse a result over 1 MB."""

import io
import math
from typing import NamedTuple

from tabyard.core.reply_limit import ReplyLimit
from tabyard.core.settings import Settings
from tabyard.errors import CheckFailed, ModelFailed, NotFound, OutcomeUnknown, TabyardError, Timeout

_DEFAULT_REPLY_S = 55
_BEYOND_TIMEOUTS_S = 5
# For ending the call, and for writing its reply.
_WRITING_S = 1
# Text is still easy to read at these qualities. The others are for a first part that does not fit even alone.
_JPEG_QUALITIES = (70, 50, 30)
_LAST_JPEG_QUALITIES = (15, 5, 1)


class Pictures(NamedTuple):
    """The parts of one screenshot, from top to bottom, and what was done to make them fit."""

    parts: list[bytes]
    mime_type: str
    note: str = ""


def reply_seconds(settings: Settings) -> float:
    """Whoever raises a timeout has a client that waits for that long."""
    longest = max(settings.timeout + settings.queue_wait, settings.script_timeout)
    return settings.reply_timeout or max(_DEFAULT_REPLY_S, longest + _BEYOND_TIMEOUTS_S)


def reply_limit(settings: Settings, asks_by_result: bool) -> ReplyLimit:
    return ReplyLimit(reply_seconds(settings) - _WRITING_S, asks_by_result)


def explain_error(error: TabyardError, limit: ReplyLimit, settings: Settings) -> str:
    """The error's text, and how to go on if it was the client's time that ran out."""
    # A wait for an element or for a flow's check ends early when the call has to.
    was_hurried = isinstance(error, NotFound | CheckFailed) and not limit.has_room_for_step
    if not limit.may_have_ended_call or not (was_hurried or isinstance(error, Timeout | OutcomeUnknown | ModelFailed)):
        return str(error)
    return (
        f"{error}\nA call ends within {reply_seconds(settings):g} s, before its client gives up. "
        "What was done stays done: do only the rest in further calls, or ask the user to raise --reply-timeout."
    )


def base64_size(parts: list[bytes]) -> int:
    return sum(4 * math.ceil(len(part) / 3) for part in parts)


def fit_pictures(pictures: Pictures, budget: int) -> Pictures:
    """Compresses the pictures to `budget` bytes of Base64, and leaves out the last parts if that is not enough.

    They are never scaled, since `xy=` and the regions of a comparison count their pixels.
    """
    from PIL import Image

    images = [Image.open(io.BytesIO(part)).convert("RGB") for part in pictures.parts]

    def as_jpeg(image: Image.Image, quality: int) -> bytes:
        encoded = io.BytesIO()
        image.save(encoded, "jpeg", quality=quality, optimize=True)
        return encoded.getvalue()

    parts: list[bytes] = []
    for quality in (*_JPEG_QUALITIES, *_LAST_JPEG_QUALITIES):
        parts = [as_jpeg(image, quality) for image in (images if quality in _JPEG_QUALITIES else images[:1])]
        while parts and quality <= _JPEG_QUALITIES[-1] and base64_size(parts) > budget:
            parts.pop()
        if parts and base64_size(parts) <= budget:
            break
    else:
        return Pictures([], pictures.mime_type, "The picture is too large for a reply. Picture one element.")
    note = f"To fit in a reply, the picture is a JPEG of quality {quality}."
    if len(parts) < len(images):
        shown = sum(image.height for image in images[: len(parts)])
        note += f" Only its top {shown} px are sent ({len(parts)} of {len(images)} parts); scroll and repeat for more."
    return Pictures(parts, "image/jpeg", note)
