"""Checkboxes, switches and radio buttons, and groups of them or of buttons, chips, tabs or segments."""

from dataclasses import dataclass

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.widgets.base import FilledField, Mismatch, Value, click_and_settle
from tabyard.browser.page.widgets.option_names import pick_named
from tabyard.core.json_types import Json
from tabyard.errors import InvalidArgument, StaleRef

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
# Of these, choosing one is the only way to leave another.
_EXCLUSIVE_ROLES = ("radio", "tab")


@dataclass
class HeldTick:
    """Whether a checkbox, switch or option should be on."""

    checked: bool

    async def check(self, filled: FilledField) -> Mismatch | None:
        label = filled.field.label
        try:
            state = await filled.field.call("choiceState")
        except StaleRef:
            # A choice may close its own menu, or lead on to the next question.
            if filled.field.control.role in ("checkbox", "radio", "switch"):
                return None
            return Mismatch(f"{label} has left the page, so its state was not checked.", matters=False)
        if state["isOn"] == self.checked:
            return None
        if state["isOn"] is None or state["isInferred"]:
            wanted = "on" if self.checked else "off"
            return Mismatch(f"{label} does not show that it is {wanted}. A screenshot may tell.")
        return Mismatch(f"{label} is still {'unchecked' if self.checked else 'checked'}: the page undid the click.")


async def set_value(field: Target, facts: Json, value: Value) -> list[FilledField]:
    options = [field.related(raw) for raw in await field.call("choiceOptions") or facts["choices"]]
    wanted = await _wanted_states(field, facts["kind"] == "toggle", options, value)
    # All are looked at first, so that a refusal leaves the group as it was.
    for option, state in wanted:
        await _refuse_if_unsettable(option, state, is_other_chosen=any(other for _, other in wanted))
    # Choosing one may switch the others off, and a group may not let its last one go.
    for option, state in sorted(wanted, key=lambda pair: not pair[1]):
        await _click_until(option, state)
    return [FilledField(option, HeldTick(state)) for option, state in wanted]


async def _wanted_states(
    field: Target, is_toggle: bool, options: list[Target], value: Value
) -> list[tuple[Target, bool]]:
    """Each toggle to set, with its state. A list is the exact set, and an empty value is the empty set."""
    names = {option.control.name.casefold() for option in options}
    # A boolean's text is among the words too. A list's never is.
    is_checked = _BOOLEAN_WORDS.get(str(value).lower())
    names_an_option = not isinstance(value, bool) and str(value).casefold() in names
    if is_toggle and is_checked is not None and not names_an_option:
        return [(field, is_checked)]
    if is_toggle and value == "" and not options:
        return [(field, False)]
    if not options or isinstance(value, bool):
        takes = "the text of one of its options" if options else "true or false"
        raise InvalidArgument(f"{field.label} takes {takes}.")
    if isinstance(value, str) and value:
        return [(await pick_named(field, options, value), True)]
    picked = [await pick_named(field, options, text) for text in value]
    if sum(option.control.role in _EXCLUSIVE_ROLES for option in picked) > 1:
        raise InvalidArgument(f"{field.label} takes one option. Give its text, not a list.")
    keys = {option.control.key for option in picked}
    return [(option, option.control.key in keys) for option in options]


async def _refuse_if_unsettable(toggle: Target, wanted: bool, is_other_chosen: bool) -> None:
    is_on = (await toggle.call("choiceState"))["isOn"]
    if is_on == wanted:
        return
    if is_on is None:
        raise InvalidArgument(
            f"{toggle.label} does not show whether it is on, so it was not clicked. "
            "Look at a screenshot, and use click if it should change."
        )
    is_left_for_another = toggle.control.role in _EXCLUSIVE_ROLES and not wanted
    if is_left_for_another and not is_other_chosen:
        raise InvalidArgument(f"{toggle.label} cannot be switched off. Choose another option of its group.")
    if not is_left_for_another and {"disabled", "disabled?"}.intersection(toggle.control.states):
        raise toggle.disabled_error()


async def _click_until(toggle: Target, wanted: bool) -> None:
    if toggle.control.role in _EXCLUSIVE_ROLES and not wanted:
        return
    is_on = (await toggle.call("choiceState"))["isOn"]
    if is_on in (wanted, None):
        return
    surface = toggle.related(await toggle.call("choiceSurface"))
    await click_and_settle(surface)
    # One click takes a box that is ticked in part to either state.
    if is_on == "mixed" and (await toggle.call("choiceState"))["isOn"] != wanted:
        await click_and_settle(surface)
