"""The texts that a page shows, cut as a flow's check compares them: a line, a cell, or the name of a control."""

from collections.abc import Iterator, Sequence

from tabyard.browser.view.element_context import collapse_whitespace
from tabyard.browser.view.page_model import Control, Line, Part

# These are read as words of their sentence.
_INLINE_ROLES = ("link", "clickable")


def texts_of(line: Line) -> list[str]:
    """The line's texts, parted at its cells and controls. What a field holds is left out, since it was only typed."""
    groups = [line.parts, *(cell.parts for cell in (line.row.cells if line.row else ()))]
    texts = (collapse_whitespace(text).strip() for parts in groups for text in _split_at_controls(parts))
    return [text for text in texts if text]


def _split_at_controls(parts: Sequence[Part]) -> Iterator[str]:
    text = ""
    for part in parts:
        if isinstance(part, str):
            text += part
        elif not isinstance(part, Control):
            text += part.text if part.kind == "code" else ""
        elif part.role in _INLINE_ROLES:
            text += part.name
        else:
            yield from (text, part.name)
            text = ""
    yield text
