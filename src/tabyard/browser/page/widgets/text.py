"""Text fields, codes that are split over several boxes, and editors."""

import re

from tabyard.browser.page.input import text_entry
from tabyard.browser.page.selectors import Target, retry_until_actionable
from tabyard.browser.page.widgets.base import FilledField, Value, as_text
from tabyard.browser.page.widgets.date_formats import as_field_asks, is_date
from tabyard.browser.page.widgets.held_text import HeldText
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import InvalidArgument

_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|")


async def set_value(field: Target, facts: Json, value: Value) -> list[FilledField]:
    text = as_text(field, value)
    if facts["type"] == "number" and not _NUMBER.fullmatch(text):
        raise InvalidArgument(f"{field.label} cannot take {quote(text, 40)}. Write it like 42.5.")
    if facts["type"] != "textarea" and facts["kind"] == "text":
        text = text.strip("\n").replace("\n", " ")
    if is_date(text):
        text = as_field_asks(text, await field.call("formatHints"))
    boxes = [(field.related(box["control"]), box["length"]) for box in facts["boxes"]]
    if len(boxes) > 1 and len(text) > boxes[0][1]:
        code = re.sub(r"[\s-]", "", text)
        if len(code) > (room := sum(length for _, length in boxes)):
            raise InvalidArgument(
                f"the boxes from {field.label} on hold {room} characters, not {len(code)}. Check the code."
            )
        await text_entry.type_split_code(boxes, code)
        return [FilledField(field, HeldText(code, [box for box, _ in boxes], facts["secret"]), typed=True)]
    if facts["readonly"]:
        await retry_until_actionable(field.tab, lambda _: field.call("startTyping"))
    await text_entry.replace_text(field, text, facts["kind"] == "editor")
    holds_date = is_date(text) and not facts["secret"]
    return [FilledField(field, HeldText(text, secret=facts["secret"]), typed=True, holds_date=holds_date)]
