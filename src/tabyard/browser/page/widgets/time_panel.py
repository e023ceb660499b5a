"""Sets the time of day in a picker: in its sections or its input, in a list of times, or in columns."""

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import text_entry
from tabyard.browser.page.loading.settling import settle_scripts
from tabyard.browser.page.widgets import date_sections
from tabyard.browser.page.widgets.base import click_and_settle
from tabyard.browser.page.widgets.date_patterns import DatePattern, pattern_of_sample
from tabyard.browser.page.widgets.moments import Moment, times_in
from tabyard.core.json_types import Json
from tabyard.errors import Disabled

_TIMERS_MS = 250


async def pick_time(field: Target, moment: Moment) -> bool:
    """False if the field's picker has nothing for the time, or does not offer this one."""
    if await field.call("timeSections"):
        await date_sections.enter(field, moment, lambda: field.call("timeSections"))
        return True
    panel = await field.call("timePanel")
    if panel["opener"] and not panel["columns"] and not panel["input"]:
        await click_and_settle(field.related(panel["opener"]))
        await field.call("awaitPopup", True, 700)
        await settle_scripts(field.tab, 1, _TIMERS_MS)
        panel = await field.call("timePanel")
    if panel["input"]:
        await _type_time(field.related(panel["input"]["control"]), panel["input"], moment)
        return True
    if not panel["columns"] or None in _rows_for(panel["columns"], moment):
        return False
    # The half of the day goes first, since it may decide which hours are on offer.
    order = sorted(range(len(panel["columns"])), key=lambda column: not _is_period(panel["columns"][column]))
    for column in order:
        rows = _rows_for((await field.call("timePanel"))["columns"], moment)
        cell = column < len(rows) and rows[column] is not None and await field.call("timeCell", column, rows[column])
        if not cell:
            return False
        if cell["isOff"]:
            raise Disabled(f"that time is disabled in the picker of {field.label}. Choose another time.")
        await click_and_settle(field.related(cell["control"]))
    return True


async def _type_time(box: Target, facts: Json, moment: Moment) -> None:
    plain = DatePattern("{HH}:{MM}:{SS}" if moment.second else "{HH}:{MM}")
    if facts["type"] == "time":
        await box.call("setPicker", plain.write(moment))
    else:
        await text_entry.replace_text(box, (pattern_of_sample(facts["text"]) or plain).write(moment), False)
        await box.document.call("blurFocused")
    await settle_scripts(box.tab, 1, _TIMERS_MS)


def _is_period(column: list[str]) -> bool:
    return column[0][0].isalpha()


def _rows_for(columns: list[list[str]], moment: Moment) -> list[int | None]:
    """Which row of each column is the moment's."""
    if len(columns) == 1:
        return [next((row for row, text in enumerate(columns[0]) if times_in(text) == [moment.time]), None)]
    has_periods = any(map(_is_period, columns))
    numbers = iter([moment.hour % 12 or 12 if has_periods else moment.hour, moment.minute, moment.second])
    rows = []
    for column in columns:
        if _is_period(column):
            fits = [text[0].lower() == ("p" if moment.hour >= 12 else "a") for text in column]
        else:
            number = next(numbers, None)
            fits = [text.isdecimal() and int(text) == number for text in column]
        rows.append(fits.index(True) if True in fits else None)
    return rows
