"""Checkboxes, switches, radio buttons and groups of them."""

from dataclasses import dataclass

from tabyard.browser.page.selectors import Target
from tabyard.browser.page.widgets.base import FilledField, Mismatch, Value, click_and_settle
from tabyard.browser.page.widgets.option_names import pick_named
from tabyard.core.json_types import Json
from tabyard.errors import InvalidArgument

_BOOLEAN_WORDS = {
    "true": True,
    "on": True,
    "yes": True,
    "1": True,
    "false": False,
    "off": False,
    "no": False,
    "0": False,
}


@dataclass
class HeldTick:
    """Whether a checkbox, switch or radio button should be on."""

    checked: bool

    async def check(self, filled: FilledField) -> Mismatch | None:
        if (await filled.field.call("fieldState"))["checked"] == self.checked:
            return None
        state = "unchecked" if self.checked else "checked"
        return Mismatch(f"{filled.field.label} is still {state}: the page undid the click.")


async def set_value(field: Target, facts: Json, value: Value) -> list[FilledField]:
    options = [field.related(raw) for raw in facts["choices"]]
    names = {option.control.name.casefold() for option in options}
    # A boolean's text is among the words too. A list's never is.
    is_checked = _BOOLEAN_WORDS.get(str(value).lower())
    names_an_option = not isinstance(value, bool) and str(value).casefold() in names
    if facts["kind"] == "toggle" and is_checked is not None and not names_an_option:
        wanted = {field.control.key: (field, is_checked)}
    elif not options or isinstance(value, bool):
        takes = "the text of one of its options" if options else "true or false"
        raise InvalidArgument(f"{field.label} takes {takes}.")
    else:
        picked = [
            await pick_named(field, options, text) for text in (value if isinstance(value, list) else [str(value)])
        ]
        if sum(option.control.role == "radio" for option in picked) > 1:
            raise InvalidArgument(f"{field.label} takes one option. Give its text, not a list.")
        wanted = {o.control.key: (o, False) for o in options if o.control.role != "radio" and isinstance(value, list)}
        wanted |= {option.control.key: (option, True) for option in picked}
    for option, state in wanted.values():
        await set_toggle(option, state)
    return [FilledField(option, HeldTick(state)) for option, state in wanted.values()]


async def set_toggle(toggle: Target, wanted: bool) -> None:
    if (await toggle.call("fieldState"))["checked"] == wanted:
        return
    if toggle.control.role == "radio" and not wanted:
        raise InvalidArgument(f"{toggle.label} cannot be switched off. Choose another option of its group.")
    await click_and_settle(toggle)
