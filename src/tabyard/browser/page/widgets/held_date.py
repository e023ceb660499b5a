"""Checks that a date field, or a calendar that stands alone, holds a date."""

from dataclasses import dataclass

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.widgets.base import FilledField, Mismatch
from tabyard.browser.page.widgets.moments import Moment, shows, shows_in_short, times_in
from tabyard.core.redaction.redactor import mask_spans
from tabyard.errors import StaleRef


@dataclass
class HeldDate:
    """The moments that a field's inputs, or its button, should show. With none, they should show no date."""

    moments: list[Moment]
    inputs: list[Target]
    # The order of day, month and year, if that is known.
    order: str = ""
    was_picked: bool = False
    # The text in the field's own pattern, which may have nothing between its numbers.
    written: str = ""
    advice: str = ""

    async def is_shown(self) -> bool:
        text = " – ".join([(await each.call("shownDate"))["english"] for each in self.inputs])
        if not self.moments:
            return not any(char.isdecimal() for char in text)
        if text == self.written != "" or (self.was_picked and text == self.moments[0].iso.replace("-", "")):
            return True
        return shows(text, self.moments, self.order) or (self.was_picked and shows_in_short(text, self.moments))

    async def check(self, filled: FilledField) -> Mismatch | None:
        field = filled.field
        try:
            states = [await each.call("shownDate") for each in self.inputs]
        except StaleRef:
            if field.document.alive and not field.tab.loading.navigating:
                return Mismatch(f"{field.label} is gone, so its value was not checked.", matters=False)
            raise
        text = " – ".join(state["text"] for state in states)
        held = filled.quoted(mask_spans(text, field.tab.shared.redactor.secret_spans(text)))
        wanted = " to ".join(moment.iso for moment in self.moments)
        if not await self.is_shown():
            note = f"kept {held}, not {filled.quoted(wanted)}" if self.moments else f"still shows {held}"
            return Mismatch(f"{field.label} {note}.{self.advice}")
        if self.moments and any(state["isInvalid"] for state in states):
            return Mismatch(f"{field.label} shows {held}, but the page marks it as invalid.")
        if self.moments and text.replace("T", " ") != wanted:
            return Mismatch(f"{field.label} formatted it as {held}.", matters=False)
        return None


@dataclass
class MarkedDays:
    """The days that a calendar should mark as chosen."""

    moments: list[Moment]

    async def check(self, filled: FilledField) -> Mismatch | None:
        field = filled.field
        marks = [await field.call("calendarMarks", [each.year, each.month, each.day]) for each in self.moments]
        if False in marks:
            return Mismatch(f"{field.label} does not mark that day as chosen.")
        last = self.moments[-1]
        if last.has_time and last.time not in times_in((await field.call("shownDate"))["english"]):
            return Mismatch(f"{field.label} does not show that time.")
        # The start of a range may be in a month that is no longer shown.
        if marks[-1] is None:
            return Mismatch(f"{field.label} does not show its choice, so that was not checked.", matters=False)
        return None
