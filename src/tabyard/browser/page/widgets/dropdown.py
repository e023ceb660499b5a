"""Custom selects: a control that opens a list of options."""

import time
from dataclasses import dataclass

from tabyard.browser.page.input import keyboard
from tabyard.browser.page.input.text_entry import replace_text
from tabyard.browser.page.loading.settling import MAX_TIMERS_MS, settle, settle_scripts
from tabyard.browser.page.selectors import Target, retry_until_actionable
from tabyard.browser.page.widgets.base import FilledField, Value, as_list, click_and_settle
from tabyard.browser.page.widgets.option_names import no_single_option, pick_named
from tabyard.browser.page.widgets.shown_choices import PickedOptions, ShownChoices
from tabyard.core import deadline
from tabyard.core.json_types import Json
from tabyard.errors import Ambiguous, Disabled, InvalidArgument, NotFound

_MAX_CHIPS = 50
_LIST_SEARCH_S = 10


async def set_value(field: Target, facts: Json, value: Value) -> list[FilledField]:
    if facts["kind"] == "dropdown":
        return [FilledField(field, await choose_from_dropdown(field, as_list(field, value)))]
    return [
        FilledField(field, await choose_suggestions(field, as_list(field, value), isinstance(value, list)), typed=True)
    ]


@dataclass
class _OptionList:
    options: list[Target]
    multiple: bool


async def _option_list(field: Target) -> _OptionList:
    found = await field.call("offeredOptions")
    return _OptionList([field.related(raw) for raw in found["options"]], found["multiple"])


async def choose_from_dropdown(field: Target, wanted: list[str]) -> PickedOptions:
    """Opens a custom select and clicks its options."""
    done = PickedOptions(await ShownChoices.read(field))
    try:
        await _open(field)
        listed = await _option_list(field)
        multiple = listed.multiple
        done.offered = {option.control.name for option in listed.options}
        if len(wanted) != 1 and not multiple:
            raise InvalidArgument(f"{field.label} takes one option. Give its text, not a list.")
        if multiple:
            # Every name is checked before anything is ticked.
            chosen = done.picked = {(await _find_option(field, text)).control.name: text for text in wanted}
            ticked = [option.control.name for option in (await _option_list(field)).options if _is_on(option)]
            # A click toggles, so the unwanted ticked options and the wanted unticked ones are clicked.
            wanted = [name for name in ticked if name not in chosen]
            wanted += [name for name in chosen if not _is_on(await _find_option(field, name))]
        for text in wanted:
            await _open(field)
            option = await _find_option(field, text)
            await click_and_settle(option)
            if not multiple:
                done.picked = {option.control.name: text}
    except (NotFound, Ambiguous, Disabled, InvalidArgument):
        await _close(field)
        raise
    await _close(field)
    return done


async def choose_suggestions(field: Target, wanted: list[str], replace_all: bool) -> PickedOptions:
    """Types into an autocomplete field and clicks the suggestion. Text that has none stays as typed."""
    tab = field.tab
    done = PickedOptions(await ShownChoices.read(field), replaces_all=replace_all or wanted == [""], is_typed=True)
    if replace_all:
        await _remove_chips(field)
    for text in wanted:
        commits = tab.loading.commits
        await replace_text(field, text, False)
        settled = await settle(tab, commits)
        if tab.stopped or not text:
            continue
        if settled.timers_remain and not (await _option_list(field)).options:
            await settle(tab, commits, MAX_TIMERS_MS)
        options = (await _option_list(field)).options
        names = [option.control.name for option in options]
        done.offered.update(names)
        match = await field.document.call("bestNames", names, text)
        if len(match["indexes"]) > 1:
            raise no_single_option(field, text, [names[i] for i in match["indexes"]], several=True)
        if match["indexes"]:
            await click_and_settle(options[match["indexes"][0]])
        elif replace_all or not await _keeps_free_text(field):
            raise no_single_option(field, text, names, several=False)
        done.picked[names[match["indexes"][0]] if match["indexes"] else text] = text
    return done


async def _keeps_free_text(field: Target) -> bool:
    await field.document.call("blurFocused")
    await settle_scripts(field.tab, 1, 250)
    state = await field.call("fieldStateIfThere")
    return not state or bool(state["value"])


async def _remove_chips(field: Target) -> None:
    await replace_text(field, "", False)
    shown = (await ShownChoices.read(field)).nearby
    for _ in range(_MAX_CHIPS):
        await field.tab.send_input(keyboard.chord("Backspace"))
        await settle_scripts(field.tab, 1, 50)
        before, shown = shown, (await ShownChoices.read(field)).nearby
        if shown == before:
            return


def _is_on(option: Target) -> bool:
    return "selected" in option.control.states or "checked" in option.control.states


async def _is_open(field: Target) -> bool:
    state = await field.call("fieldStateIfThere")
    return bool(state and not state["collapsed"] and (await _option_list(field)).options)


async def _open(field: Target) -> None:
    if not await _is_open(field):
        await click_and_settle(field)


async def _close(field: Target) -> None:
    """Closes the list if it is open. Escape at any other time might close the dialog around the field."""
    is_widget = field.control.role in ("combobox", "button")
    if is_widget and not field.tab.stopped and field.document.alive and await _is_open(field):
        await field.tab.send_input(keyboard.chord("Escape"))
        await settle(field.tab, field.tab.loading.commits, timers_ms=250)


async def _find_option(field: Target, wanted: str) -> Target:
    async def attempt(_: int) -> Target:
        return await _search_list(field, (await _option_list(field)).options, wanted)

    await _filter_list(field, wanted)
    return await retry_until_actionable(field.tab, attempt)


async def _filter_list(field: Target, wanted: str) -> None:
    """Types into the list's search box, if it has one: until then it may hold only some of its options."""
    names = [option.control.name for option in (await _option_list(field)).options]
    match = await field.document.call("bestNames", names, wanted)
    if match["partial"] and (search_box := await field.call("searchBoxOf")):
        await replace_text(field.related(search_box), wanted, False)
        await settle(field.tab, field.tab.loading.commits)


async def _search_list(field: Target, options: list[Target], wanted: str) -> Target:
    """Finds an option. Long lists draw only the options in sight, so it scrolls until the exact text turns up."""
    ends = deadline.current().allow(_LIST_SEARCH_S)
    direction = "top"
    while options and time.monotonic() < ends:
        match = await field.document.call("bestNames", [option.control.name for option in options], wanted)
        if not match["partial"] or not await options[0].call("isInVirtualList"):
            break
        if not (await options[0].call("scrollPane", direction))["moved"] and direction == "down":
            break
        await settle_scripts(field.tab, 1, 200)
        options = (await _option_list(field)).options
        direction = "down"
    return await pick_named(field, options, wanted)
