"""Puts a secret into a field. A script inserts it, because keystrokes would go wherever the focus has moved."""

import re

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import keyboard
from tabyard.browser.page.loading.settling import settle_input
from tabyard.core import deadline
from tabyard.core.json_types import Json
from tabyard.errors import InvalidArgument, NotKept


async def enter_secret(field: Target, facts: Json, text: str) -> None:
    tab = field.tab
    if facts["kind"] not in ("text", "editor"):
        raise InvalidArgument(f"{field.label} is not a text field, and a secret goes only into one.")
    filled = await tab.shared.vault.fill_in(text, facts["origin"])
    boxes = [(field.related(box["control"]), box["length"]) for box in facts["boxes"]]
    if len(boxes) > 1 and len(filled) > boxes[0][1]:
        filled = re.sub(r"[\s-]", "", filled)
        if len(filled) > sum(length for _, length in boxes):
            raise InvalidArgument(f"the secret is longer than the boxes from {field.label} on. Check which one it is.")
    else:
        boxes = [(field, len(filled))]
    tab.begin_action(field.document.chain)
    for box, length in boxes:
        part, filled = filled[:length], filled[length:]
        if not part or tab.stopped:
            return
        await box.call("startTyping")
        await settle_input(tab)
        deadline.current().sent_input = True
        if not await box.call("insertSecret", part):
            raise NotKept(f"{box.label} did not keep the secret as it was typed. Check that it is the right field.")
    if len(boxes) == 1 and not tab.stopped:
        # Some forms enable their button only on a key.
        await tab.send_input(keyboard.chord("End"))
