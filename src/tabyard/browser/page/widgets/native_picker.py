"""The browser's own date, time, colour and range inputs."""

from tabyard.browser.page.document import PageScriptError
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.widgets import slider
from tabyard.browser.page.widgets.base import FilledField, Value, as_text, parse_number
from tabyard.browser.page.widgets.held_text import HeldText
from tabyard.core import deadline
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import InvalidArgument

_FORMAT_EXAMPLES = {
    "date": "2031-03-04",
    "time": "14:30",
    "datetime-local": "2031-03-04T14:30",
    "month": "2031-03",
    "week": "2031-W10",
    "color": "#336699",
    "range": "40",
}


async def set_value(field: Target, facts: Json, value: Value) -> list[FilledField]:
    if facts["type"] == "range" and (isinstance(value, list) or parse_number(str(value)) is None):
        # It may be one of two, or have words for its values.
        return await slider.set_value(field, facts, value)
    text = as_text(field, value)
    field.tab.begin_action(field.document.chain)
    try:
        held = str(await field.call("setPicker", text))
    except PageScriptError:
        example = _FORMAT_EXAMPLES[facts["type"]]
        raise InvalidArgument(f"{field.label} cannot take {quote(text, 40)}. Write it like {example}.") from None
    deadline.current().sent_input = True
    return [FilledField(field, HeldText(held))]
