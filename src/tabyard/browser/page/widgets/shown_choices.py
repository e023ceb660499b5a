"""Checks the options that were picked in a custom select against what the widget then shows."""

import re
from dataclasses import dataclass, field

from tabyard.browser.page.selectors import Target
from tabyard.browser.page.widgets.base import FilledField, Mismatch


@dataclass
class ShownChoices:
    """What a custom select shows. `shownChoices`, in the injected script, describes the parts."""

    shown: bool
    value: str
    widget: list[str]
    frame: list[str]
    nearby: list[str]

    @classmethod
    async def read(cls, select: Target) -> "ShownChoices":
        return cls(**await select.call("shownChoices"))

    @property
    def text(self) -> str:
        return self.value or ", ".join(self.frame or self.widget)


@dataclass
class WrongChoice:
    """A widget shows `shown` and not `missing`. If nothing is missing, `shown` should have been removed."""

    shown: str
    missing: str = ""
    # False if the widget may only be showing a short form of the option, or a count.
    is_certain: bool = True


@dataclass
class PickedOptions:
    """What was done in a custom select."""

    before: ShownChoices
    # The whole name of each option that was picked, with the text that asked for it.
    picked: dict[str, str] = field(default_factory=dict)
    # The names of all options that were seen.
    offered: set[str] = field(default_factory=set)
    # Whether the earlier choices had to go.
    replaces_all: bool = False
    # Whether the field's own value is text that was typed.
    is_typed: bool = False

    async def check(self, filled: FilledField) -> Mismatch | None:
        name, now = filled.field.label, await ShownChoices.read(filled.field)
        if not (wrong := self._compare(now)):
            return None
        if not now.shown and not now.text:
            return Mismatch(f"{name} is now hidden, so its value was not checked.", matters=False)
        if not wrong.missing:
            return Mismatch(f"{name} still shows {filled.quoted(wrong.shown)}.")
        return Mismatch(
            f"{name} shows {filled.quoted(wrong.shown)}, not {filled.quoted(wrong.missing)}.", wrong.is_certain
        )

    def _compare(self, now: ShownChoices) -> WrongChoice | None:
        others = {name.casefold() for name in self.offered} - {name.casefold() for name in self.picked}
        missing = [name for name in self.picked if not self._shows(now, name, others)]
        # Chips that do not fit are counted, as in "Red +2".
        if missing and not re.search(rf"\+ ?{len(missing)}(?!\d)", " ".join([now.value, *now.widget])):
            shows_another = now.text.casefold() in others
            return WrongChoice(now.text, missing[0], shows_another or not self._may_be_short_form(now, missing))
        if not self.replaces_all:
            return None
        left = [line for line in now.frame if line in self.before.frame]
        if self.picked:
            left = [line for line in left if line.casefold() in others]
        elif self.is_typed and now.value:
            left = [now.value]
        return WrongChoice(", ".join(left)) if left else None

    def _shows(self, now: ShownChoices, name: str, others: set[str]) -> bool:
        asked = self.picked[name]
        # The option 'Create "Kiwi"' is shown as "Kiwi". In the input, that would only be what was typed.
        places = [(name, now.value), *((text, line) for text in (name, asked) for line in now.widget)]
        if any(_has_name(line, text, others) for text, line in places):
            return True
        return now.nearby.count(name) > self.before.nearby.count(name)

    def _may_be_short_form(self, now: ShownChoices, missing: list[str]) -> bool:
        if not now.text:
            return False
        if len(missing) < len(self.picked):
            # As in "Red and 2 more".
            return any(re.search(rf"(?<!\d){len(missing)}(?!\d)", line) for line in [now.value, *now.widget])
        is_its_part = _has_name(missing[0], now.text, set())
        return now.text != self.before.text or is_its_part or bool(self.is_typed and now.value)


def _has_name(text: str, name: str, others: set[str]) -> bool:
    """Whether the name is in the text as whole words, and not as a part of another option as "Red" is of "Dark red"."""
    text, name = (" ".join(each.casefold().split()) for each in (text, name))
    for other in others:
        if name in other and name != other:
            text = text.replace(other, "\n")
    # A long name has been cut short.
    ending = "" if name.endswith("…") else r"(?![a-z\d])"
    return re.search(rf"(?<![a-z\d]){re.escape(name.removesuffix('…'))}{ending}", text) is not None
