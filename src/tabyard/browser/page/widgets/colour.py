"""Custom colour fields: an input, a button whose popup holds one, or swatches."""

import re
from dataclasses import dataclass

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import text_entry
from tabyard.browser.page.loading.settling import settle_scripts
from tabyard.browser.page.widgets import picker_popup
from tabyard.browser.page.widgets.base import FilledField, Mismatch, click_and_settle
from tabyard.core.json_types import Json
from tabyard.errors import NotFound

_HEX = re.compile(r"#([\da-f]{3}|[\da-f]{6})", re.IGNORECASE)
_MAX_LISTED = 24
_TIMERS_MS = 250


def parse_colour(text: str) -> str | None:
    """The colour as #rrggbb, if the text is its hex code."""
    if not (found := _HEX.fullmatch(text.strip())):
        return None
    digits = found[1].lower()
    return "#" + ("".join(digit * 2 for digit in digits) if len(digits) == 3 else digits)


@dataclass
class HeldColour:
    """The colour that a field should show."""

    colour: str

    async def check(self, filled: FilledField) -> Mismatch | None:
        field = filled.field
        shown = await field.call("shownColours")
        if shown is None:
            return Mismatch(f"{field.label} does not show its colour, so that was not checked.", matters=False)
        if self.colour in shown:
            return None
        return Mismatch(f"{field.label} shows {filled.quoted(' '.join(shown))}, not {filled.quoted(self.colour)}.")


async def set_colour(field: Target, colour: str) -> list[FilledField] | None:
    """None if the field has no colour picker."""
    field.tab.begin_action(field.document.chain)
    await field.call("startPicking")
    controls = await field.call("colourControls")
    if not _can_set(controls) and await picker_popup.open_popup(field, [field], is_promised=True):
        controls = await field.call("colourControls")
    try:
        if not _can_set(controls):
            return None
        await _set_with(field, controls, colour)
        await picker_popup.confirm(field)
    finally:
        await picker_popup.close_popup(field)
    await field.call("awaitStill")
    return [FilledField(field, HeldColour(colour))]


def _can_set(controls: Json) -> bool:
    return bool(controls["swatches"] or controls["code"] or controls["channels"])


async def _set_with(field: Target, controls: Json, colour: str) -> None:
    swatches = {swatch["hex"]: swatch["control"] for swatch in controls["swatches"]}
    if colour in swatches:
        # A second click might take the choice back.
        if await field.call("shownColours") != [colour]:
            await click_and_settle(field.related(swatches[colour]))
        return
    if code := controls["code"]:
        lacks_sign = re.fullmatch(r"[\da-f]{6,8}", code["text"], re.IGNORECASE)
        entries = [(code["control"], colour[1:] if lacks_sign else colour)]
    elif controls["channels"]:
        entries = list(zip(controls["channels"], map(str, bytes.fromhex(colour[1:])), strict=True))
    else:
        offered = ", ".join(list(swatches)[:_MAX_LISTED])
        raise NotFound(f"{field.label} has no swatch of {colour}. Give one of {offered}.")
    for control, text in entries:
        await text_entry.replace_text(field.related(control), text, False)
    await field.document.call("blurFocused")
    await settle_scripts(field.tab, 1, _TIMERS_MS)
