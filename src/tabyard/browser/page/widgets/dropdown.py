"""Custom selects, autocomplete fields, cascaders and trees that take one value. `multi_select.py` has the others."""

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.widgets import multi_select, select_clearing
from tabyard.browser.page.widgets.base import FilledField, Value, as_list
from tabyard.browser.page.widgets.custom_select import CustomSelect
from tabyard.browser.page.widgets.option_paths import find_option, split_path
from tabyard.browser.page.widgets.shown_choices import PickedOptions
from tabyard.core.json_types import Json
from tabyard.errors import Ambiguous, Disabled, InvalidArgument, NotFound


async def set_value(field: Target, facts: Json, value: Value) -> list[FilledField]:
    wanted = [text for text in as_list(field, value) if text.strip()]
    select = await CustomSelect.of(field)
    is_typed = select.state["isOwnSearchBox"]
    # Text adds a chip to a field that is typed into, as it would for a person. A list gives the whole set.
    adds = is_typed and isinstance(value, str) and bool(wanted)
    picked = PickedOptions(select.shown, replaces_all=not adds, is_typed=is_typed)
    if facts["kind"] == "text" and is_typed and not facts["suggests"] and not select.state["mayTakeTags"]:
        raise InvalidArgument(f"{field.label} takes text, not a list.")
    try:
        if not wanted:
            await select_clearing.clear(select)
        else:
            await select.open()
            if select.is_multiple or len(wanted) > 1 or (is_typed and isinstance(value, list)):
                await multi_select.choose_all(select, wanted, picked)
            else:
                await _choose_one(select, wanted[0], picked)
    except (NotFound, Ambiguous, Disabled, InvalidArgument):
        await _undo_typing(select, picked)
        raise
    picked.offered = set(select.offered)
    await select.close(confirm=True)
    return [FilledField(field, picked)]


async def _choose_one(select: CustomSelect, wanted: str, picked: PickedOptions) -> None:
    option = await find_option(select, wanted) or select.offer_to_create(wanted)
    if not option:
        refusal = select.not_offered(wanted)
        if isinstance(refusal, Ambiguous) or not await _keeps_free_text(select, wanted):
            raise refusal
        picked.picked[wanted] = wanted
        picked.is_free_text = True
        return
    picked.picked[option.name] = wanted
    is_held = picked.before.has(option.name) and len(split_path(wanted)) == 1
    # A click on the chosen option may unchoose it.
    if not ((option.is_chosen or option.is_marked) and (is_held or select.state["isInline"])) or select.typed:
        await select.choose(option)


async def _keeps_free_text(select: CustomSelect, text: str) -> bool:
    """Whether the field keeps a text that is none of its options, once it is left."""
    if not select.state["isOwnSearchBox"]:
        return False
    if select.typed != text:
        await select.search(text)
    await select.leave()
    return select.is_gone or select.shown.has(text)


async def _undo_typing(select: CustomSelect, picked: PickedOptions) -> None:
    """Leaves a field whose value was refused as it was found."""
    if not picked.before.value:
        await select.clear_search()
    await select.close(confirm=False)
    if select.state["isOwnSearchBox"] and not select.is_gone and select.shown.value != picked.before.value:
        # Emptying its input has unchosen what it held.
        await select.search(picked.before.value)
        if option := await select.match(picked.before.value):
            await select.choose(option)
        await select.close(confirm=False)
