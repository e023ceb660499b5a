"""Checks that a field holds a text, give or take the page's formatting."""

from dataclasses import dataclass

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import text_entry
from tabyard.browser.page.widgets.base import FilledField, Mismatch
from tabyard.browser.page.widgets.date_formats import is_date
from tabyard.core.json_types import Json
from tabyard.core.redaction.redactor import mask_spans
from tabyard.core.untrusted_text import quote
from tabyard.errors import StaleRef


@dataclass
class HeldText:
    """The text that a field should hold."""

    text: str
    # The separate inputs of a code that is split over several.
    boxes: list[Target] | None = None
    secret: bool = False
    hidden: bool = False

    async def check(self, filled: FilledField) -> Mismatch | None:
        field = filled.field
        try:
            states = [await box.call("fieldState") for box in self.boxes or [field]]
        except StaleRef:
            # A split code is often sent as soon as it is whole.
            if filled.typed and not self.boxes and field.document.alive and not field.tab.loading.navigating:
                return Mismatch(f"{field.label} is gone, so its value was not checked.", matters=False)
            raise
        return self._compare(filled, states)

    def _compare(self, filled: FilledField, states: list[Json]) -> Mismatch | None:
        name, quoted, redactor = filled.field.label, filled.quoted, filled.field.tab.shared.redactor
        expected, held = self.text, "".join(state["value"] for state in states)
        # What is read from a page has its secrets masked, even one that was typed as plain text.
        masked = (each.redact(expected).split() for each in (redactor, filled.field.tab.shared.secret_redactor))
        if held.split() in (expected.split(), *masked):
            note = f"{name} is hidden and now holds {quoted(held)}; the widget in front of it may not show that."
            return Mismatch(note, matters=False) if self.hidden else None
        held = mask_spans(held, redactor.secret_spans(held))
        if self.secret or (filled.sensitive and not text_entry.is_kept(expected, held)):
            return Mismatch(f"{name} kept something else than was typed ({len(held)} of {len(expected)} characters).")
        if text_entry.is_kept(expected, held):
            return Mismatch(f"{name} formatted it as {quoted(held)}.", matters=False)
        advice = " It may want the date in another order." if is_date(expected) else ""
        return Mismatch(f"{name} kept {quote(held, 120)}, not {quote(expected, 120)}.{advice}")
