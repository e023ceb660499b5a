"""Steppers whose number cannot be typed, and is set with a button on each side."""

from dataclasses import dataclass

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import mouse
from tabyard.browser.page.loading.settling import settle, settle_scripts
from tabyard.browser.page.widgets.base import FilledField, Mismatch, number_text

_MAX_CLICKS = 200


@dataclass
class HeldCount:
    """The number that a stepper should show."""

    number: float

    async def check(self, filled: FilledField) -> Mismatch | None:
        state = await filled.field.call("stepperState")
        if not state:
            return Mismatch(f"{filled.field.label} shows no number now, so it was not checked.", matters=False)
        if state["value"] == self.number:
            return None
        at, wanted = (filled.quoted(number_text(number)) for number in (state["value"], self.number))
        return Mismatch(f"{filled.field.label} is at {at}, not {wanted}, which is as near as it could be moved.")


async def set_number(field: Target, wanted: float) -> list[FilledField]:
    tab = field.tab
    state = await field.call("stepperState")
    rising = bool(state) and wanted > state["value"]
    for _ in range(_MAX_CLICKS):
        if not state or state["value"] == wanted or (state["value"] < wanted) != rising:
            break
        if not (button := state["raise" if rising else "lower"]):
            break
        await mouse.click(field.related(button))
        await settle_scripts(tab, 1, 0)
        if tab.requests.busy or await field.call("stepperState") == state:
            # The number may come from a server.
            await settle(tab, tab.loading.commits)
        before, state = state["value"], await field.call("stepperState")
        if state and state["value"] == before:
            break
    return [FilledField(field, HeldCount(wanted))]
