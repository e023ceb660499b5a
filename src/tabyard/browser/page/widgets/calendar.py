"""Picks a day or a month in a calendar. The injected script's calendar_steps.js finds the way there."""

import time

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import keyboard, mouse, text_entry
from tabyard.browser.page.loading.settling import settle_scripts
from tabyard.browser.page.widgets.base import click_and_settle
from tabyard.browser.page.widgets.moments import Moment
from tabyard.core import deadline
from tabyard.core.json_types import Json
from tabyard.errors import Covered, Disabled, InvalidArgument, NotVisible, StaleRef

_SEARCH_S = 20
_MAX_MISSES = 3
_TIMERS_MS = 100


async def pick_date(field: Target, moment: Moment, is_only_choice: bool) -> bool:
    """Turns the field's calendar to a date and clicks it. False if there is no calendar, or no way through it.

    A click on the `is_only_choice` of a calendar may take that choice back, and is then repeated.
    """
    ends = deadline.current().allow(_SEARCH_S)
    misses = 0
    await field.document.call("startCalendarSearch")
    while time.monotonic() < ends and not field.tab.stopped:
        step = await field.call("nextCalendarStep", moment.year, moment.month, moment.day)
        if step["action"] in ("unreadable", "stuck"):
            return False
        try:
            if step["action"] == "pick":
                await click_and_settle(field.related(step["control"]))
                if is_only_choice and step["isChosen"]:
                    await _choose_again(field, moment)
                return True
            await _take_step(field, step, moment)
        except (Covered, NotVisible, StaleRef):
            # The calendar was still being redrawn.
            if (misses := misses + 1) > _MAX_MISSES:
                raise
            await settle_scripts(field.tab, 1, 500)
            await field.document.call("startCalendarSearch")
    return False


async def _choose_again(field: Target, moment: Moment) -> None:
    await field.document.call("startCalendarSearch")
    step = await field.call("nextCalendarStep", moment.year, moment.month, moment.day)
    if step["action"] == "pick" and not step["isChosen"]:
        await click_and_settle(field.related(step["control"]))


async def _take_step(field: Target, step: Json, moment: Moment) -> None:
    unit = "day" if moment.day else "month"
    match step["action"]:
        case "click":
            await mouse.click(field.related(step["control"]))
        case "type":
            await text_entry.replace_text(field.related(step["control"]), step["text"], False)
        case "press":
            await field.tab.send_input(keyboard.chord(step["text"]) * step["times"])
        case "disabled":
            raise Disabled(f"that {unit} is disabled in the calendar of {field.label}. Choose another {unit}.")
        case "at_end":
            raise Disabled(f"the calendar of {field.label} does not reach that {unit}. Choose a nearer one.")
        case "needs_day":
            raise InvalidArgument(f"{field.label} takes a day, not a month. Write it like 2031-03-04.")
    await settle_scripts(field.tab, 1, _TIMERS_MS)
