"""Rich text editors and code editors. A code editor must hold its text exactly, since spaces have meaning in it."""

from dataclasses import dataclass

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import text_entry
from tabyard.browser.page.widgets import text as text_widget
from tabyard.browser.page.widgets.base import FilledField, Mismatch, Value, as_text
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import count


async def set_value(field: Target, facts: Json, value: Value) -> list[FilledField]:
    if facts["readonly"] or not await field.call("isCodeEditor"):
        return await text_widget.set_value(field, facts, value)
    text = as_text(field, value)
    await text_entry.replace_text(field, text, is_editor=True)
    return [FilledField(field, HeldCode(text), typed=True)]


@dataclass
class HeldCode:
    """The text that a code editor should hold."""

    text: str

    async def check(self, filled: FilledField) -> Mismatch | None:
        field, shared = filled.field, filled.field.tab.shared
        held: str | None = await field.call("codeEditorText")
        if held is None:
            return await self._check_drawn_lines(filled)
        # What is read from a page has its secrets masked, even one that was typed as plain text.
        forms = (self.text, shared.redactor.redact(self.text), shared.secret_redactor.redact(self.text))
        if held in forms:
            return None
        held_lines = _lines(held)
        if any(held_lines == _lines(form) for form in forms):
            return Mismatch(f"{field.label} changed the spaces at the ends of its lines.", matters=False)
        wanted = _lines(forms[1])
        pairs = zip([*wanted, ""], [*held_lines, ""], strict=False)
        number, (typed, kept) = next(
            ((n, pair) for n, pair in enumerate(pairs, 1) if pair[0] != pair[1]), (1, ("", ""))
        )
        return Mismatch(
            f"{field.label} holds {count(len(held_lines), 'line')}, "
            f"and line {number} is {filled.quoted(kept)}, not {filled.quoted(typed)}."
        )

    async def _check_drawn_lines(self, filled: FilledField) -> Mismatch:
        """For an editor whose whole text cannot be read. It draws the lines around the caret, which is at the end."""
        field = filled.field
        drawn = "".join((await field.call("fieldState"))["value"].split())
        last = "".join(field.tab.shared.redactor.redact(self.text).strip().rpartition("\n")[2].split())
        if last[-30:] not in drawn:
            return Mismatch(f"{field.label} does not show the end of what was typed.")
        return Mismatch(f"{field.label} shows the end of the text; the rest was not checked.", matters=False)


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.rstrip().split("\n")]
