"""Checks the options that were picked in a custom select against what the widget then shows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from tabyard.browser.page.widgets.base import FilledField, Mismatch

_PATH_SIGN = re.compile(r"\s+(?:/|>>?|›|→)\s+")
_LIST_SIGN = re.compile(r"\s*[,;]\s+(?:and )?|\s+and\s+")
_HIDDEN_COUNT = re.compile(r"\+ ?(\d+)|(\d+) (?:more|others?)\b")


def is_same_choice(shown: str, name: str) -> bool:
    """Whether two texts name one option. Either may be a path, or only the end of one."""
    left, right = (_PATH_SIGN.split(" ".join(text.casefold().split())) for text in (shown, name))
    steps = min(len(left), len(right))
    return left[-steps:] == right[-steps:]


@dataclass
class ShownChoices:
    """What a custom select shows. `readBox`, in the injected script, describes the parts."""

    shown: bool
    value: str
    widget: list[str]
    frame: list[str]
    chips: list[str]
    nearby: list[str]

    @property
    def text(self) -> str:
        return self.value or ", ".join(self.frame or self.chips or self.widget)

    @property
    def items(self) -> list[str]:
        """The choices that are drawn beside the input, one by one."""
        lines = self.chips or self.frame or self.widget
        return [*lines, *(item for line in lines if not self.chips for item in _LIST_SIGN.split(line))]

    @property
    def count_of_hidden(self) -> int:
        """How many chips do not fit, as in "Red +2"."""
        rest = " ".join(line for line in [self.value, *self.widget] if line not in self.chips)
        found = _HIDDEN_COUNT.search(rest)
        return int(found[1] or found[2]) if found else 0

    @property
    def lists_all_chips(self) -> bool:
        return bool(self.chips) and not self.count_of_hidden

    def has(self, name: str) -> bool:
        return is_same_choice(self.value, name) or self.has_beside(name)

    def has_beside(self, name: str) -> bool:
        return any(is_same_choice(item, name) for item in self.items)

    def chips_other_than(self, names: Iterable[str]) -> list[str]:
        names = list(names)
        return [chip for chip in self.chips if not any(is_same_choice(chip, name) for name in names)]

    def lacks(self, name: str, asked: str) -> bool:
        """Whether it draws each choice, and not this one."""
        is_whole = self.lists_all_chips or not self.text
        return self.shown and is_whole and not self.has_beside(name) and not self.has_beside(asked)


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
    # Those that the list showed as chosen before it was closed.
    ticked: set[str] = field(default_factory=set)
    # Whether the earlier choices had to go.
    replaces_all: bool = False
    # Whether the field's own value is text that was typed.
    is_typed: bool = False
    # Whether that text was left as it is, since no option has it.
    is_free_text: bool = False

    async def check(self, filled: FilledField) -> Mismatch | None:
        name, state = filled.field.label, await filled.field.call("readSelect")
        now = ShownChoices(**state["shown"])
        wrong = self._compare_list(state["options"]) if state["isInline"] else self._compare(now)
        if not wrong:
            if self.is_free_text and self.offered:
                return Mismatch(f"{name} has no such option, and holds the text as typed.", matters=False)
            return None
        if not now.shown and not now.text:
            return Mismatch(f"{name} is now hidden, so its value was not checked.", matters=False)
        if not wrong.missing:
            return Mismatch(f"{name} still shows {filled.quoted(wrong.shown)}.")
        return Mismatch(
            f"{name} shows {filled.quoted(wrong.shown)}, not {filled.quoted(wrong.missing)}.", wrong.is_certain
        )

    def _compare_list(self, options: list[dict[str, object]]) -> WrongChoice | None:
        """Checks a list or tree that is always open. Options that have scrolled out of it cannot be seen."""
        chosen = [str(each["name"]) for each in options if each["is_chosen"] or each["is_marked"]]
        listed = {each["name"] for each in options}
        if missing := [name for name in self.picked if name in listed and name not in chosen]:
            return WrongChoice(", ".join(chosen), missing[0])
        steps = {step for asked in self.picked.values() for step in _PATH_SIGN.split(asked)}
        leaves = [str(each["name"]) for each in options if each["is_chosen"] and each["is_expanded"] is None]
        has_branch = any(each["name"] in self.picked and each["is_expanded"] is not None for each in options)
        left = [name for name in leaves if name not in self.picked and name not in steps and not has_branch]
        return WrongChoice(", ".join(left)) if left else None

    def _compare(self, now: ShownChoices) -> WrongChoice | None:
        known = self.offered | set(self.before.items)
        others = {name.casefold() for name in known} - {name.casefold() for name in self.picked}
        missing = [name for name in self.picked if not self._shows(now, name, others)]
        if missing and not self._is_counted(now, missing):
            shows_another = now.text.casefold() in {name.casefold() for name in self.offered} & others
            return WrongChoice(now.text, missing[0], shows_another or not self._may_be_short_form(now, missing))
        if not self.replaces_all:
            return None
        if not self.picked:
            left = [now.value] if self.is_typed and now.value else now.chips or self._still_shown(now)
        elif now.chips:
            left = [
                chip
                for chip in now.chips_other_than([*self.picked, *self.picked.values()])
                if chip in self.before.chips
            ]
        else:
            offered = {name.casefold() for name in self.offered}
            left = [item for item in now.items if item in self.before.items and item.casefold() in others & offered]
            left = [item for item in left if not any(_has_name(name, item, set()) for name in self.picked.values())]
        if not left and self.picked and now.count_of_hidden > len(missing) and now.chips:
            left = [now.text]
        return WrongChoice(", ".join(left)) if left else None

    def _still_shown(self, now: ShownChoices) -> list[str]:
        """What a select that was to be emptied shows as before, but for a prompt such as "Choose"."""
        lines = [line for line in [now.value, *now.frame] if line and line in [self.before.value, *self.before.frame]]
        items = {item.casefold() for line in lines for item in [line, *_LIST_SIGN.split(line)]}
        is_option = any(is_same_choice(item, name) for item in items for name in self.offered)
        return list(dict.fromkeys(lines)) if is_option or not self.offered else []

    def _is_counted(self, now: ShownChoices, missing: list[str]) -> bool:
        """Whether the missing ones are in a count, as in "Red +2" or "3 selected"."""
        total = re.search(rf"(?<![\d.]){len(self.picked)}(?![\d.])", " ".join([now.value, *now.widget]))
        return now.count_of_hidden == len(missing) or (bool(total) and self.ticked >= set(missing))

    def _shows(self, now: ShownChoices, name: str, others: set[str]) -> bool:
        asked = self.picked[name]
        if len(_PATH_SIGN.split(asked)) > 1 and any(_PATH_SIGN.search(line) for line in [now.value, *now.items]):
            return now.has(asked)
        if now.has(name) or now.has_beside(asked):
            return True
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
