"""Converts a point in a frame to one in the tab's viewport."""

from tabyard.browser.page.document import Document
from tabyard.core.json_types import Json


async def note_panes_around(document: Document) -> None:
    """Lets the documents around a frame undo what scrolling in it does to boxes that a person cannot scroll."""
    for each in document.chain:
        if each.owner:
            await each.owner[0].call("notePanesAround", each.owner[1])


async def in_viewport(document: Document, spot: Json) -> Json:
    """The `x` and `y` of a spot in the document. There is no hit test."""
    for each in document.chain:
        if each.owner:
            spot = await each.owner[0].call("outOfFrame", each.owner[1], spot)
    return spot
