"""Date and time fields. A calendar is used wherever one opens, since a click on a day cannot be misread."""

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import keyboard, text_entry
from tabyard.browser.page.loading.settling import settle_scripts
from tabyard.browser.page.widgets import calendar, date_sections, picker_popup, time_panel
from tabyard.browser.page.widgets.base import FilledField
from tabyard.browser.page.widgets.held_date import HeldDate, MarkedDays
from tabyard.browser.page.widgets.moments import Moment, shows
from tabyard.browser.page.widgets.typed_date import TypedDate
from tabyard.core.json_types import Json
from tabyard.errors import Disabled, InvalidArgument, NotKept

_TIMERS_MS = 250


async def set_moments(
    field: Target, moments: list[Moment], given: list[str], needs_calendar: bool = False
) -> list[FilledField] | None:
    """Sets one moment or a range, or with none clears the field.

    None if it neither takes keys nor opens a picker, or if it `needs_calendar` and has none.
    """
    if len(moments) == 2 and moments[0].year and moments[1] < moments[0]:
        raise InvalidArgument(f"the range for {field.label} ends before it starts. Give the earlier date first.")
    sections = await field.call("dateSections", len(moments) or 2)
    if sections["sets"]:
        return await date_sections.set_moments(field, moments, sections["sets"])
    field.tab.begin_action(field.document.chain)
    parts = await field.call("startDateEntry", len(moments))
    inputs = [field, *map(field.related, parts["inputs"][1:])]
    try:
        expected = await (_set(inputs, parts, moments, given, needs_calendar) if moments else _clear(inputs, parts))
    except (Disabled, InvalidArgument, NotKept):
        await picker_popup.close_popup(field)
        raise
    await picker_popup.close_popup(field)
    is_input = isinstance(expected, HeldDate) and field.control.role != "button"
    return [FilledField(field, expected, typed=is_input, has_picker=is_input)] if expected else None


async def _set(
    inputs: list[Target], parts: Json, moments: list[Moment], given: list[str], needs_calendar: bool
) -> HeldDate | MarkedDays | None:
    field = inputs[0]
    before = (await field.call("shownDate"))["english"]
    openers = [field.related(raw) for raw in parts["openers"]]
    has_picker = parts["isInline"] or await picker_popup.open_popup(field, openers, parts["promisesPopup"])
    if parts["isOnlyCalendar"]:
        if not await _pick(inputs, moments, is_open_always=True):
            raise NotKept(f"no way to that date was found in {field.label}. Turn it and choose with click.")
        return MarkedDays(moments)
    held = HeldDate(moments, inputs, was_picked=True)
    was_picked = has_picker and await _pick(inputs, moments, parts["isInline"])
    if len(inputs) > 1 and await (whole := HeldDate(moments, [field], was_picked=True)).is_shown():
        # The input beside it is another field.
        return whole
    is_doubtful = len(moments) == 2 or shows(before, moments)
    if was_picked and is_doubtful and not await held.is_shown():
        # The first click may have ended a range that was half chosen, or taken back the day that was held.
        await picker_popup.close_popup(field)
        if await picker_popup.open_popup(field, openers, is_promised=True):
            await _pick(inputs, moments, parts["isInline"])
    if was_picked:
        await picker_popup.close_popup(field)
        if await held.is_shown():
            return held
    if needs_calendar and not was_picked:
        return None
    if await field.call("takesTyping"):
        has_changed = (await field.call("shownDate"))["english"] != before
        typed = TypedDate(inputs, moments, given, may_leave=not parts["hadFocus"])
        return await typed.enter(before, moments[0] if has_changed and moments[0].year else None)
    if has_picker and not was_picked:
        held.advice = " No way to that value was found in its picker. Open it and choose with click."
    return held if has_picker else None


async def _pick(inputs: list[Target], moments: list[Moment], is_open_always: bool) -> bool:
    """Chooses the moments in the open picker, and confirms them. False if it has no way to one of them."""
    field = inputs[0]
    for index, moment in enumerate(moments):
        if index and not is_open_always:
            # A range may have a calendar for each end.
            await picker_popup.open_popup(field, [inputs[-1]], is_promised=True)
        if moment.year and not await calendar.pick_date(field, moment, is_only_choice=len(moments) == 1):
            return False
        if moment.has_time and not await time_panel.pick_time(field, moment):
            return False
        if moment.has_time and is_open_always:
            await picker_popup.close_popup(field)
        if moment.has_time or moment is moments[-1]:
            await picker_popup.confirm(field)
    await settle_scripts(field.tab, 1, _TIMERS_MS)
    return True


async def _clear(inputs: list[Target], parts: Json) -> HeldDate:
    field = inputs[0]
    if parts["isOnlyCalendar"]:
        raise InvalidArgument(f"{field.label} is a calendar, and cannot be emptied. Give a date like 2031-03-04.")
    held = HeldDate([], inputs)
    if await field.call("takesTyping"):
        for each in inputs:
            await text_entry.replace_text(each, "", False)
        if not parts["hadFocus"] or await picker_popup.is_open(field):
            await picker_popup.leave(field)
    openers = [field.related(raw) for raw in parts["openers"]]
    if await held.is_shown() or await picker_popup.clear_by_button(field, openers):
        return held
    if await field.call("focusOn"):
        await field.tab.send_input(keyboard.chord("Backspace"))
        await settle_scripts(field.tab, 1, _TIMERS_MS)
    return held
