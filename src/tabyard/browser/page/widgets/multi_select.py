"""Selects that take several values, and tag fields. What is missing is added before anything is removed."""

from tabyard.browser.page.loading.settling import MAX_TIMERS_MS
from tabyard.browser.page.widgets import select_clearing
from tabyard.browser.page.widgets.custom_select import CustomSelect, ListedOption
from tabyard.browser.page.widgets.option_paths import find_option, split_path
from tabyard.browser.page.widgets.shown_choices import PickedOptions, is_same_choice
from tabyard.errors import Ambiguous, Disabled, InvalidArgument, NotFound


async def choose_all(select: CustomSelect, wanted: list[str], picked: PickedOptions) -> None:
    if len(wanted) > 1 and not select.is_multiple and select.options and _holds_one_value(select):
        raise _takes_one(select)
    try:
        for text in wanted:
            await _add(select, text, picked)
            if len(wanted) > 1 and not select.is_multiple and _has_lost_a_choice(select, picked):
                raise _takes_one(select)
    except (NotFound, Ambiguous, Disabled):
        await select.clear_search()
        await _restore(select, picked.before.chips)
        raise
    await select.clear_search()
    if picked.replaces_all:
        await _remove_others(select, wanted, picked)
    # A closed select may show only a count, so its list is the last place to see what is chosen.
    picked.ticked |= {option.name for option in select.options if option.is_chosen}


async def _restore(select: CustomSelect, chips: list[str]) -> None:
    """Takes out the chips that were added, and puts back one that a key took out."""
    await select_clearing.remove_chips(select, keep=chips)
    for chip in chips:
        if select.shown.lacks(chip, chip) and (option := await select.match(chip)) and not option.is_chosen:
            await select.choose(option)


def _holds_one_value(select: CustomSelect) -> bool:
    return bool(select.shown.text) and any(is_same_choice(select.shown.text, name) for name in select.offered)


def _has_lost_a_choice(select: CustomSelect, picked: PickedOptions) -> bool:
    *earlier, last = picked.picked
    return bool(earlier) and is_same_choice(select.shown.text, last)


def _takes_one(select: CustomSelect) -> InvalidArgument:
    return InvalidArgument(f"{select.field.label} takes one option. Give its text, not a list.")


def _is_chosen(select: CustomSelect, option: ListedOption) -> bool:
    return option.is_chosen or (option.is_marked and (select.state["isInline"] or select.shown.has_beside(option.name)))


async def _add(select: CustomSelect, wanted: str, picked: PickedOptions) -> None:
    is_path = len(split_path(wanted)) > 1
    if not is_path and (chip := next((each for each in select.shown.chips if is_same_choice(each, wanted)), None)):
        picked.picked[chip] = wanted
        return
    option = await find_option(select, wanted)
    if not option:
        picked.picked[await _create(select, wanted)] = wanted
        return
    picked.picked[option.name] = wanted
    if not _is_chosen(select, option):
        await _toggle(select, option, is_path)


async def _toggle(select: CustomSelect, option: ListedOption, is_path: bool) -> None:
    # A click on the name of a tree's row may only unfold or highlight it.
    is_nested = is_path or any(each.is_expanded is not None for each in select.options)
    await select.choose(option, "checkbox" if option.has_checkbox and is_nested else "option")


async def _create(select: CustomSelect, text: str) -> str:
    """Makes a chip of a text that is no option, and returns what the chip says."""
    if not select.state["hasInputInBox"] or not (select.state["mayTakeTags"] or select.is_multiple):
        raise select.not_offered(text)
    before = select.shown
    if offer := select.offer_to_create(text):
        await select.choose(offer)
        if select.is_gone or select.shown.has_beside(text):
            return text
    # Enter would take the highlighted option.
    is_taken = select.typed == text and any(option.is_highlighted for option in select.options)
    for key in (",", "Enter") if is_taken else ("Enter", ","):
        if select.typed != text or select.shown.value != text:
            await select.search(text)
        await select.field.document.call("blockSubmits", True)
        # A chip that is not allowed may show for a moment.
        await select.press(key, MAX_TIMERS_MS)
        if select.is_gone:
            return text
        await select.field.document.call("blockSubmits", False)
        if select.shown.has_beside(text) and not before.has_beside(text):
            return text
        await select_clearing.remove_chips(select, keep=before.chips)
    raise select.not_offered(text)


async def _remove_others(select: CustomSelect, wanted: list[str], picked: PickedOptions) -> None:
    keep = [*picked.picked, *wanted]
    had_others = bool(picked.before.text or picked.before.chips or select.state["isInline"] or select.options)
    if not had_others:
        return
    await select_clearing.remove_chips(select, keep)
    if not select.shown.lists_all_chips or select.shown.chips_other_than(keep):
        await select_clearing.untick(select, keep)
    if select.shown.chips_other_than(keep):
        # Chips without a button go only from the end, so the wanted ones have to go too.
        await select_clearing.clear(select)
    # A field that was full has room now.
    for name, text in list(picked.picked.items()):
        if not select.state["isInline"] and select.shown.lacks(name, text):
            del picked.picked[name]
            await _add(select, text, picked)
    await select.clear_search()
