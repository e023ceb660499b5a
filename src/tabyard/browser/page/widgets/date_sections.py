"""Dates and times that are entered in sections, one for each unit."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import keyboard
from tabyard.browser.page.loading.settling import settle_scripts
from tabyard.browser.page.widgets import picker_popup
from tabyard.browser.page.widgets.base import FilledField, Mismatch, click_and_settle
from tabyard.browser.page.widgets.moments import Moment
from tabyard.core.json_types import Json
from tabyard.errors import Covered, InvalidArgument

# The year and the month decide which days there are.
_UNITS = ("year", "month", "day", "hour", "minute", "second", "period")
_EXAMPLES = {"year": "2031", "month": "-03", "day": "-04", "hour": "T14", "minute": ":30"}
_MAX_DIGITS = 4
_KEY_TIMERS_MS = 50


@dataclass
class HeldSections:
    """The moments that the sections should hold. With none, they should be empty."""

    moments: list[Moment]

    async def check(self, filled: FilledField) -> Mismatch | None:
        field = filled.field
        state = await field.call("dateSections", len(self.moments) or 2)
        shown = filled.quoted(" ".join(section["text"] for sections in state["sets"] for section in sections))
        if not self.moments:
            is_empty = all(s["number"] is None or s["unit"] == "period" for sections in state["sets"] for s in sections)
            return None if is_empty else Mismatch(f"{field.label} still shows {shown}.")
        wanted = filled.quoted(" to ".join(moment.iso for moment in self.moments))
        if len(state["sets"]) != len(self.moments) or any(map(_wrong_units, state["sets"], self.moments)):
            return Mismatch(f"{field.label} shows {shown}, not {wanted}.")
        if state["isInvalid"]:
            return Mismatch(f"{field.label} shows {shown}, but the page marks it as invalid.")
        return None


@dataclass
class HeldSection:
    """The number that one section should hold."""

    number: int

    async def check(self, filled: FilledField) -> Mismatch | None:
        held = (await filled.field.call("fieldState"))["value"]
        if held.isdecimal() and int(held) == self.number:
            return None
        return Mismatch(f"{filled.field.label} kept {filled.quoted(held)}, not {filled.quoted(str(self.number))}.")


async def set_moments(field: Target, moments: list[Moment], sets: list[list[Json]]) -> list[FilledField]:
    if moments and len(sets) != len(moments):
        takes = "a range. Give a list of two" if len(sets) == 2 else "one value, not a range"
        raise InvalidArgument(f"{field.label} takes {takes}.")
    for sections, moment in zip(sets, moments, strict=False):
        _refuse_other_units(field, sections, moment)
    field.tab.begin_action(field.document.chain)
    await field.call("startPicking")

    async def read(index: int) -> list[Json]:
        found = (await field.call("dateSections", len(sets)))["sets"]
        return list(found[index]) if index < len(found) else []

    for index in range(len(sets)):
        if moments:
            await enter(field, moments[index], partial(read, index))
        else:
            await _clear(field, partial(read, index))
    await picker_popup.confirm(field)
    await picker_popup.close_popup(field)
    return [FilledField(field, HeldSections(moments), typed=True)]


def _refuse_other_units(field: Target, sections: list[Json], moment: Moment) -> None:
    units = {section["unit"] for section in sections}
    lacks_time = not moment.has_time and any(s["unit"] == "hour" and s["number"] is None for s in sections)
    lacks_date = ("day" in units) != bool(moment.day) or ("month" in units) != bool(moment.month)
    if (
        lacks_date
        or lacks_time
        or (moment.has_time and "hour" not in units)
        or (moment.second and "second" not in units)
    ):
        shown = units | {"year"} if "month" in units else units
        example = "".join(text for unit, text in _EXAMPLES.items() if unit in shown).removeprefix("T")
        raise InvalidArgument(f"{field.label} has other parts than that value. Write it like {example}.")


def _numbers_for(sections: list[Json], moment: Moment) -> dict[str, int]:
    numbers = {"year": moment.year, "month": moment.month, "day": moment.day} if moment.year else {}
    if any(section["isShortYear"] for section in sections):
        numbers["year"] = moment.year % 100
    if moment.has_time:
        has_period = any(section["unit"] == "period" for section in sections)
        numbers |= {"hour": moment.hour % 12 or 12 if has_period else moment.hour, "period": moment.hour // 12}
        numbers |= {"minute": moment.minute, "second": moment.second}
    return numbers


def _wrong_units(sections: list[Json], moment: Moment) -> list[str]:
    numbers = _numbers_for(sections, moment)
    return [s["unit"] for s in sections if s["unit"] in numbers and s["number"] != numbers[s["unit"]]]


async def enter(field: Target, moment: Moment, read: Callable[[], Awaitable[list[Json]]]) -> None:
    """Types a moment into the sections that `read` gives. A second round mends what one section did to another."""
    for unit in (*_UNITS, *_UNITS):
        sections = await read()
        if unit not in _wrong_units(sections, moment):
            continue
        section = next(section for section in sections if section["unit"] == unit)
        target, number = field.related(section["control"]), _numbers_for(sections, moment)[unit]
        if unit == "period":
            await _set_period(target, section, number, read)
        else:
            await _type_into(target, f"{number:02}")


async def set_section(section: Target, number: int) -> list[FilledField]:
    await _type_into(section, f"{number:02}")
    return [FilledField(section, HeldSection(number), typed=True)]


async def _type_into(section: Target, text: str) -> None:
    await _focus(section)
    if await section.call("takesTyping"):
        await section.call("startTyping")
    for char in text:
        await _press(section, keyboard.keystrokes(char))


async def _set_period(target: Target, section: Json, number: int, read: Callable[[], Awaitable[list[Json]]]) -> None:
    if not section["isFocusable"]:
        await click_and_settle(target)
        return
    # In a language that has no A and P, an arrow key switches it.
    for key in ("p" if number else "a", "ArrowUp", "ArrowUp"):
        await _focus(target)
        await _press(target, keyboard.chord(key))
        if any(each["unit"] == "period" and each["number"] == number for each in await read()):
            return


async def _clear(field: Target, read: Callable[[], Awaitable[list[Json]]]) -> None:
    for index in reversed(range(len(await read()))):
        for _ in range(_MAX_DIGITS):
            section = (await read())[index]
            if section["number"] is None or not section["isFocusable"]:
                break
            target = field.related(section["control"])
            await _focus(target)
            if await target.call("takesTyping"):
                await target.call("startTyping")
            await _press(target, keyboard.chord("Backspace"))


async def _focus(section: Target) -> None:
    # A field that gets the focus may hand it to its first section.
    for _ in range(2):
        await section.call("focusOn")
        await settle_scripts(section.tab, 1, _KEY_TIMERS_MS)
        if (await section.call("fieldState"))["focused"]:
            return
    raise Covered(f"{section.label} does not keep the focus; a dialog may hold it. Close that first.")


async def _press(section: Target, events: list[keyboard.Event]) -> None:
    await section.tab.send_input(events)
    await settle_scripts(section.tab, 1, 0)
