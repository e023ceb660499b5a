"""Call stacks, read from the protocol's data or from the text of an error."""

import re
from typing import NamedTuple

from tabyard.core.json_types import Json

MAX_FRAMES = 30
_FRAME_LINE = re.compile(r"^\s+at (?:async )?(?:(.{1,300}?) \()?(\S+?):(\d{1,9}):(\d{1,9})\)?$")
# A built-in function, or code that has no address.
_PLACELESS_LINE = re.compile(r"^\s+at .*(?:<anonymous>|\(native\)|\(index \d+\))")


class StackFrame(NamedTuple):
    """A place in a script as the browser ran it. Lines and columns count from 0."""

    function: str
    url: str
    line: int
    column: int


def frames_of(origin: Json) -> list[StackFrame]:
    """The stack of a console call, an exception, a browser's message or a request's initiator."""
    trace = origin.get("stackTrace") or origin.get("stack") or {}
    places = trace.get("callFrames") or ([origin] if "lineNumber" in origin else [])
    return [
        StackFrame(each.get("functionName", ""), each["url"], each["lineNumber"], each.get("columnNumber", 0))
        for each in places[:MAX_FRAMES]
        # Tabyard's own hooks have no address.
        if each.get("url")
    ]


def split_stack(text: str) -> tuple[str, list[StackFrame]]:
    """A text without its lines of the form "at name (url:1:2)", and the frames that those name."""
    words, frames = [], []
    for line in text.split("\n"):
        if _PLACELESS_LINE.match(line):
            continue
        if found := _FRAME_LINE.match(line):
            frames.append(StackFrame(found[1] or "", found[2], int(found[3]) - 1, int(found[4]) - 1))
        else:
            words.append(line)
    return "\n".join(words).strip(), frames[:MAX_FRAMES]
