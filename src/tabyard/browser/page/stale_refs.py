"""Lists the controls that an agent may have meant by a ref that is stale."""

from contextlib import suppress

from tabyard.browser.page.document import Document, DocumentGone
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.element_context import Elements
from tabyard.browser.view.page_model import Control, ElementKey
from tabyard.browser.view.view_notation import label
from tabyard.core.untrusted_text import quote
from tabyard.errors import DialogOpen

_MAX_ROW_LENGTH = 100


async def describe_candidates(tab: Tab, document: Document, stale: Control) -> list[str]:
    """Lines for the error: the controls that now have the stale one's role and name, the most similar row first."""
    lines = []
    with suppress(DocumentGone, DialogOpen):
        elements = Elements(await read_page(tab, fresh=False))
        found = await document.call("candidatesFor", stale.key.element)
        for number in found["ids"]:
            if element := elements.by_key(ElementKey(document.serial, number)):
                row = " | ".join(piece.text for piece in elements.row(element) if not piece.is_value)
                place = f" in {quote(row, _MAX_ROW_LENGTH)}" if row else ""
                lines.append(label(element.control, tab.refs) + place)
        if lines and found["count"] > len(lines):
            lines.append(f"+{found['count'] - len(lines)} more")
    return ["The page now has:", *lines] if lines else []
