"""Takes choices out of a custom select: by its clear button, its chips' buttons, the keys, or its list."""

import re
from collections.abc import Iterable

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.input import mouse
from tabyard.browser.page.input.text_entry import replace_text
from tabyard.browser.page.loading.settling import settle_scripts
from tabyard.browser.page.widgets.custom_select import CustomSelect, ListedOption
from tabyard.browser.page.widgets.shown_choices import is_same_choice

_MAX_CHIPS = 200
_NO_CHOICE = re.compile(r"\W*(none|no (selection|value)|not set|(please )?(select|choose)\b.*)?\W*", re.IGNORECASE)


async def clear(select: CustomSelect) -> None:
    """Tries each way to empty the select, until it shows nothing. Whether one worked is for the read-back to say."""
    if select.state["isInline"]:
        await untick(select)
        return
    await _press_clear_button(select)
    for way in (remove_chips, _erase, _choose_nothing):
        if select.is_gone or not select.shown.text:
            return
        await way(select)


async def _press_clear_button(select: CustomSelect) -> None:
    if select.tab.has(Capability.LAYOUT) and (box := select.part("box")):
        # It often shows only under the pointer.
        await mouse.hover(box)
        await settle_scripts(select.tab, 1, 100)
        await select.read()
    if (button := select.part("clearButton")) and (await button.call("check"))["shown"]:
        await select.click(button)


async def remove_chips(select: CustomSelect, keep: Iterable[str] = ()) -> None:
    """Removes the chips that have a button, but for those named in `keep`."""
    keep = list(keep)
    for _ in range(_MAX_CHIPS):
        chips = select.shown.chips
        unwanted = [
            n for n in select.state["removableChips"] if not any(is_same_choice(chips[n], name) for name in keep)
        ]
        if not unwanted or select.is_gone:
            return
        await select.click_part("remover", unwanted[-1])
        if select.shown.chips == chips and not select.shown.count_of_hidden:
            return


async def _erase(select: CustomSelect) -> None:
    if select.state["isOwnSearchBox"] and select.shown.value:
        await replace_text(select.field, "", False)
        await select.leave()
        return
    select.tab.begin_action(select.field.document.chain)
    if not await select.field.call("focusOn"):
        return
    misses = 0
    for _ in range(2 * _MAX_CHIPS):
        before = select.shown
        await select.press("Backspace")
        # The first press may only mark the last chip.
        misses = misses + 1 if select.shown == before else 0
        if misses == 2 or select.is_gone or not select.shown.text:
            return


async def _choose_nothing(select: CustomSelect) -> None:
    await select.open()
    if select.is_multiple:
        await untick(select)
        return
    await select.scroll("top")
    if option := next((each for each in select.options if each.is_empty or _NO_CHOICE.fullmatch(each.name)), None):
        await select.choose(option)
    elif option := next((each for each in select.options if each.is_chosen), None):
        # Some selects let go of a choice that is clicked again.
        await select.choose(option)


async def untick(select: CustomSelect, keep: Iterable[str] = ()) -> None:
    """Clicks the chosen options of the list, but for those named in `keep`."""
    keep = list(keep)
    tried: set[str] = set()

    def is_unwanted(option: ListedOption) -> bool:
        is_chosen = option.is_chosen or (option.is_marked and select.shown.has_beside(option.name))
        # A branch is ticked when all of its children are.
        is_branch = option.is_expanded is not None and _has_kept_child(option, keep)
        is_kept = is_branch or any(is_same_choice(option.name, name) for name in keep)
        return is_chosen and not is_kept and not option.is_disabled and option.name not in tried

    await select.open()
    async for _ in select.pages():
        while option := next(filter(is_unwanted, select.options), None):
            tried.add(option.name)
            await select.choose(
                option, "checkbox" if option.has_checkbox and option.is_expanded is not None else "option"
            )
            await select.open()


def _has_kept_child(branch: ListedOption, keep: list[str]) -> bool:
    return any(branch.name.casefold() in name.casefold().split(" > ") for name in keep)
