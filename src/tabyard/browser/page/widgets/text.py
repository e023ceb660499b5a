"""Text fields, codes that are split over several boxes, and editors."""

import re

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import text_entry
from tabyard.browser.page.selectors import retry_until_actionable
from tabyard.browser.page.widgets import picker_popup, pickers
from tabyard.browser.page.widgets.base import FilledField, Value, as_text
from tabyard.browser.page.widgets.colour import HeldColour, parse_colour
from tabyard.browser.page.widgets.date_formats import is_date
from tabyard.browser.page.widgets.date_patterns import pattern_in_hints
from tabyard.browser.page.widgets.held_text import HeldText
from tabyard.browser.page.widgets.moments import parse_moment
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import InvalidArgument

_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|")


async def set_value(field: Target, facts: Json, value: Value) -> list[FilledField]:
    may_be_picker = facts["type"] in ("text", "tel", "search", "number") or (
        facts["kind"] == "editor" and field.control.role == "number"
    )
    if may_be_picker and (filled := await pickers.set_if_picked(field, facts, value)):
        return filled
    text = as_text(field, value)
    if facts["type"] == "number" and not _NUMBER.fullmatch(text):
        raise InvalidArgument(f"{field.label} cannot take {quote(text, 40)}. Write it like 42.5.")
    if facts["type"] != "textarea" and facts["kind"] == "text":
        text = text.strip("\n").replace("\n", " ")
    if (moment := parse_moment(text)) and moment.day:
        pattern = pattern_in_hints(await field.call("formatHints"), moment)
        text = pattern.write(moment) if pattern else text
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
        if moment:
            # Its calendar would set it.
            field.tab.require(Capability.LAYOUT)
        await retry_until_actionable(field.tab, lambda _: field.call("startTyping"))
    colour = parse_colour(text)
    may_open_picker = (
        may_be_picker and (colour or is_date(text)) and not facts["secret"] and field.tab.has(Capability.LAYOUT)
    )
    if may_open_picker:
        await field.call("startPicking")
    await text_entry.replace_text(field, text, facts["kind"] == "editor")
    if may_open_picker and await picker_popup.is_open(field):
        # Until it is left, the field may show text that its picker misreads.
        await picker_popup.leave(field)
        expected = HeldColour(colour) if colour else HeldText(text)
        return [FilledField(field, expected, typed=True, has_picker=True)]
    return [FilledField(field, HeldText(text, secret=facts["secret"]), typed=True)]
