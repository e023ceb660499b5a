"""Opens, confirms and closes the popup of a date, time or colour field."""

from contextlib import suppress

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import keyboard, mouse
from tabyard.browser.page.loading.settling import settle_scripts
from tabyard.browser.page.widgets.base import click_and_settle
from tabyard.errors import Covered, DialogOpen, StaleRef

_OPENING_MS = 700
# A popup that fades in may be see-through for its first frames.
_FIRST_FRAMES_MS = 60
_CLOSING_MS = 500
_TIMERS_MS = 250


async def is_open(field: Target) -> bool:
    return bool(await field.call("awaitPopup", True, 0))


async def open_popup(field: Target, openers: list[Target], is_promised: bool) -> bool:
    """Clicks the openers until a popup shows. A field that `is_promised` to have one is given longer."""
    if await is_open(field):
        return True
    for opener in openers:
        # A field may lie under its own label or icon. One that is really covered has been refused already.
        with suppress(Covered):
            await click_and_settle(opener)
        if await field.call("awaitPopup", True, _OPENING_MS if is_promised else _FIRST_FRAMES_MS):
            await settle_scripts(field.tab, 1, _TIMERS_MS)
            return True
    return False


async def confirm(field: Target) -> bool:
    """Presses the picker's OK button, if it has one."""
    if button := await field.call("confirmButtonOf"):
        # A popup that closes by itself may be on its way out.
        with suppress(StaleRef):
            await click_and_settle(field.related(button))
    return bool(button)


async def close_popup(field: Target) -> bool:
    """Closes the popup, if it is open, and returns whether it is closed. Enter could send the form, and is not used."""
    tab = field.tab
    with suppress(StaleRef, DialogOpen):
        for way in ("press", "click", "escape"):
            if tab.stopped or not await is_open(field):
                return True
            if way == "press":
                await field.call("pressBesidePopup", False)
            elif way == "click":
                await field.document.call("blurFocused")
                await field.call("pressBesidePopup", True)
            elif await field.call("isInDialog"):
                # Escape might close the dialog, and lose all that is in it.
                return False
            else:
                await field.call("focusOn")
                await tab.send_input(keyboard.chord("Escape"))
            await settle_scripts(tab, 1, _TIMERS_MS)
            await field.call("awaitPopup", False, _CLOSING_MS)
        return not await is_open(field)
    return True


async def leave(field: Target) -> None:
    """Confirms what was typed, takes the focus away and closes the popup. Most pickers read their text only then."""
    await confirm(field)
    await field.document.call("blurFocused")
    await settle_scripts(field.tab, 1, _TIMERS_MS)
    await close_popup(field)


async def clear_by_button(field: Target, openers: list[Target]) -> bool:
    """Presses the button beside the field, or else in its popup, that empties it. False if there is none."""
    await mouse.hover(field)
    await settle_scripts(field.tab, 1, _TIMERS_MS)
    button = await field.call("clearButtonOf")
    if not button and await open_popup(field, openers, is_promised=False):
        button = await field.call("clearButtonInPopup")
    if button:
        await click_and_settle(field.related(button))
        await confirm(field)
    return bool(button)
