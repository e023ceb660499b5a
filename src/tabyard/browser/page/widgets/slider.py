"""Custom sliders."""

from tabyard.browser.page.input import keyboard
from tabyard.browser.page.loading.settling import settle_scripts
from tabyard.browser.page.selectors import Target
from tabyard.browser.page.widgets.base import FilledField, Value, as_text
from tabyard.browser.page.widgets.held_text import HeldText
from tabyard.core import hints
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import InvalidArgument

_MAX_SLIDER_KEYS = 1000


async def set_value(field: Target, facts: Json, value: Value) -> list[FilledField]:
    await _slide_to(field, as_text(field, value))
    return [FilledField(field, HeldText(as_text(field, value)))]


async def _slide_to(slider: Target, text: str) -> None:
    """Moves a custom slider to a value with the arrow keys, which are all that it takes."""
    try:
        wanted = float(text)
    except ValueError:
        raise InvalidArgument(f"{slider.label} takes a number, not {quote(text, 40)}.") from None
    slider.tab.begin_action(slider.document.chain)
    await slider.call("focusOn")
    value = await _slider_value(slider)
    rising = wanted > value
    for _ in range(_MAX_SLIDER_KEYS):
        if value == wanted or (value > wanted) == rising:
            return
        await slider.tab.send_input(keyboard.chord("ArrowRight" if rising else "ArrowLeft"))
        await settle_scripts(slider.tab, 1, 0)
        before, value = value, await _slider_value(slider)
        if value == before:
            return


async def _slider_value(slider: Target) -> float:
    try:
        return float((await slider.call("fieldState"))["value"])
    except ValueError:
        raise InvalidArgument(f"{slider.label} does not state its value. Move it with {hints.PRESS_OR_DRAG}.") from None
