"""Puts `{{name}}` wherever a recorded step has a variable's value, but not where the same text occurs by chance."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from functools import reduce
from operator import and_
from urllib.parse import quote, quote_plus

from tabyard.browser.page.recorded_targets import RecordedTarget
from tabyard.browser.view.element_context import RowText
from tabyard.browser.view.stable_locators import Locator, as_row
from tabyard.core import templates
from tabyard.core.redaction.sensitive_names import SensitiveKind, kind_of_name
from tabyard.errors import Ambiguous
from tabyard.features.flows.flow_format import ENTERING_VERBS
from tabyard.features.intent.parse.words import content_of, stems
from tabyard.runtime.sessions.recording import RecordedAction

Example = str | bool | int | float

# A shorter value occurs in many texts by chance, so it is bound only where it is the whole text.
_MIN_DISTINCTIVE_LENGTH = 3
_COUNT_BADGE = re.compile(r"(?<=\S) \(\d+\)$")
# A field with one of these words in its label repeats another field's value.
_REPEAT_WORDS = {"confirm", "confirmation", "repeat", "verify", "retype", "again", "search", "find", "filter"}
_MIN_DISTINCTIVE_DIGITS = 5
# A number in a field with one of these words says how much, and with one of the next, which record.
_MEASURE_WORDS = stems("quantity qty amount count copies price cost total weight size hours days age percent".split())
_KEY_WORDS = stems("id no nr number code key sku ref reference order ticket invoice search find filter query".split())
_COMMAND_ROLES = ("button", "menuitem", "tab")
_VERBS_WITH_INPUT = (*ENTERING_VERBS, "upload", "accept_dialog")


def text_of(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def letters_of(text: str) -> str:
    """Only the letters and digits, without case, so that "First name" and "first_name" are the same."""
    return re.sub(r"[\W_]", "", text).casefold()


def template_for(name: str) -> str:
    return "{{" + name + "}}"


def is_whole_variable(template: str) -> bool:
    return re.fullmatch(r"\{\{\w+\}\}", template) is not None


def _equals(example: Example, value: object) -> bool:
    if isinstance(example, int | float) and not isinstance(example, bool):
        with suppress(InvalidOperation):
            return Decimal(str(example)) == Decimal(str(value))
    return text_of(example).casefold() == text_of(value).casefold()


def _label(action: RecordedAction) -> str:
    locator = action.target.locator if action.target else Locator(role="")
    return " ".join(locator.texts()[1:]).strip() if locator.role == "radio" else locator.name


def _is_repeat_field(action: RecordedAction) -> bool:
    return not _REPEAT_WORDS.isdisjoint(content_of(_label(action)))


def _entered_values(action: RecordedAction) -> list[object]:
    """The values that an action enters. Clicking a radio button enters its name."""
    if action.target and action.target.locator.role == "radio" and action.value in ("", True):
        return [action.target.locator.name]
    if action.verb not in _VERBS_WITH_INPUT:
        return []
    return action.value if isinstance(action.value, list) else [action.value]


def _name_score(name: str, action: RecordedAction) -> int:
    """How well a variable's name fits the field of an action. Zero is not at all."""
    words = set(content_of(name.replace("_", " ")))
    kind = kind_of_name(name)
    # A PIN or a key often goes into a password field.
    is_same_kind = kind is not None and action.sensitive in (kind, SensitiveKind.PASSWORD)
    return len(words.intersection(content_of(_label(action)))) + is_same_kind


@dataclass
class VariableBinder:
    """Turns a recording's texts into templates. `examples` has the value that each variable had in the recording."""

    examples: Mapping[str, Example]
    actions: list[RecordedAction]
    # The actions that enter each variable's value.
    entered_by: dict[str, list[RecordedAction]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.entered_by = {name: self._actions_entering(name) for name in self.examples}

    def bind_value(self, action: RecordedAction, value: object) -> str:
        equal = [name for name, example in self.examples.items() if _equals(example, value)]
        own = [name for name in equal if action.verb not in _VERBS_WITH_INPUT or self._enters(name, action)]
        best = [name for name in own if _name_score(name, action) == max(_name_score(other, action) for other in own)]
        if len(best) > 1:
            raise Ambiguous(
                f"{' and '.join(best[:2])} have the same value, so it is not clear where each belongs. "
                "Name them after their fields, or do the job again with values that differ."
            )
        if best:
            return template_for(best[0])
        plain = templates.escape(text_of(value))
        if equal or action.sensitive:
            return plain
        return self._autocompleted(action, plain) or self.bind_text(plain, action)

    def bind_text(self, template: str, action: RecordedAction, binds_words: bool = True) -> str:
        """Binds values inside a text. Without `binds_words`, a typed common word stays: "admin" is in many paths."""
        for name, example in sorted(self.examples.items(), key=lambda pair: -len(text_of(pair[1]))):
            value = " ".join(templates.escape(text_of(example)).split())
            if isinstance(example, bool) or not value:
                continue
            if self.entered_by[name] and value.isalpha() and not (binds_words and self._was_entered(name, action)):
                continue
            if len(value) >= _MIN_DISTINCTIVE_LENGTH:
                forms = "|".join(map(re.escape, {value, quote(value, ""), quote_plus(value)}))
                found = re.compile(rf"\{{\{{.*?\}}\}}|((?<!\w)(?<!\w[-.@])(?:{forms})(?!\w|[-.@]\w))", re.IGNORECASE)
                template = found.sub(lambda match: template_for(name) if match[1] else match[0], template)  # noqa: B023
            elif template == value and not self.entered_by[name]:
                return template_for(name)
        return template

    def bind_url(self, url: str, action: RecordedAction) -> str:
        """Binds values in a URL. The host stays, unless the whole URL is a variable."""
        if name := next((name for name, example in self.examples.items() if example == url), ""):
            return template_for(name)
        site, path, query = re.fullmatch(r"((?:\w+://)?[^/?#]*)([^?]*)(.*)", url, re.DOTALL).groups()  # type: ignore[union-attr]
        pieces = [(piece, False) for piece in re.split("([/#])", path)]
        pieces += [(piece, True) for piece in re.split("([?&=])", query)]
        return site + "".join(self.bind_text(templates.escape(piece), action, is_query) for piece, is_query in pieces)

    def bind_locator(self, target: RecordedTarget, action: RecordedAction) -> Locator:
        locator = target.locator
        texts = {key: self.bind_text(getattr(locator, key), action) for key in ("within", "dialog", "selector")}
        name = self.bind_text(locator.name, action, binds_words=locator.role not in _COMMAND_ROLES)
        if locator.role == "radio":
            own = [n for n, value in self.examples.items() if self._enters(n, action) and _equals(value, locator.name)]
            name = template_for(own[0]) if own else locator.name
        texts["name"] = _COUNT_BADGE.sub(f" ({templates.ANY_NUMBER})", name)
        return locator.model_copy(update=texts | {"row": self._row(target, action)})

    def _row(self, target: RecordedTarget, action: RecordedAction) -> dict[str, str] | list[str]:
        """The texts that identify the target's row. Where variables do, the others are dropped: they will differ."""
        row = target.locator.row
        if not row:
            return row
        # What is entered in a row cannot have picked it.
        inside = {
            name
            for name, entering in self.entered_by.items()
            if any(each.target and each.target.locator.row == row for each in entering)
        }
        bound = [
            (piece.column, text, sharers)
            for position, (piece, sharers) in enumerate(target.row)
            if (names := templates.variables_in(text := self._cell(piece.text, position, action)))
            and inside.isdisjoint(names)
            and all(self._picked_row(name, piece, target) for name in names)
        ]
        whole = [each for each in bound if is_whole_variable(each[1])]
        for chosen in (whole, bound):
            # The texts pick one row if no other row shares all of them.
            if chosen and not reduce(and_, (sharers for _, _, sharers in chosen)):
                return as_row([(column, templates.with_any_numbers(text)) for column, text, _ in chosen])
        picked = [(piece, sharers) for piece, sharers in target.row if piece.text in target.picked_by]
        if picked and not reduce(and_, (sharers for _, sharers in picked)):
            return as_row([(piece.column, templates.escape(piece.text)) for piece, _ in picked])
        return row

    def _picked_row(self, name: str, piece: RowText, target: RecordedTarget) -> bool:
        """Whether a variable is why a row was picked. A typed quantity of 2 may equal its shelf number by chance."""
        if not self.entered_by[name]:
            return True
        if target.picked_by:
            return piece.text in target.picked_by
        value = text_of(self.examples[name])
        words = {*content_of(name.replace("_", " ")), *content_of(" ".join(map(_label, self.entered_by[name])))}
        if any(map(str.isalpha, value)) or not words.isdisjoint(content_of(piece.column)):
            return True
        if words & _MEASURE_WORDS:
            return False
        if words & _KEY_WORDS or len(value) >= _MIN_DISTINCTIVE_DIGITS:
            return True
        raise Ambiguous(
            f"the value of {name} is also in the row of a {target.locator.role} that was used, perhaps by chance. "
            f"If it picks that row, name the variable {name}_id. If not, do the job again with another value."
        )

    def _cell(self, text: str, position: int, action: RecordedAction) -> str:
        """Binds one text of a row. A short typed value, such as an id, is bound only in the row's first text."""
        for name, example in self.examples.items():
            if position == 0 and text_of(example) == text and self._was_entered(name, action):
                return template_for(name)
        return self.bind_text(templates.escape(text), action)

    def _autocompleted(self, action: RecordedAction, start: str) -> str:
        """The variable whose start was typed before its option was picked, as "Ber" for Bern. It is typed whole."""
        following = self.actions[self._position(action) + 1 :]
        picked = following[0].target.locator if following and following[0].target else None
        if picked and picked.role == "option" and start:
            for name, example in self.examples.items():
                value = text_of(example).casefold()
                if value.startswith(start.casefold()) and value in picked.name.casefold():
                    return template_for(name)
        return ""

    def _actions_entering(self, name: str) -> list[RecordedAction]:
        """The actions that entered a variable's value. Fields that are named like the variable are preferred."""
        example = self.examples[name]
        entering = [each for each in self.actions if any(_equals(example, value) for value in _entered_values(each))]
        if best := max((_name_score(name, action) for action in entering), default=0):
            return [action for action in entering if _name_score(name, action) == best or _is_repeat_field(action)]
        # A field that is named like another variable belongs to that one.
        others = [other for other, value in self.examples.items() if other != name and _equals(example, value)]
        entering = [action for action in entering if not any(_name_score(other, action) for other in others)]
        labels = list(dict.fromkeys(_label(action) for action in entering if not _is_repeat_field(action)))
        if len(labels) > 1:
            raise Ambiguous(
                f"the value of {name} went into both {labels[0][:40]!r} and {labels[1][:40]!r}. "
                "Name the variable after its field, with one variable for each that is to vary."
            )
        return entering

    def _enters(self, name: str, action: RecordedAction) -> bool:
        return any(each is action for each in self.entered_by[name])

    def _was_entered(self, name: str, action: RecordedAction) -> bool:
        return any(self._position(each) <= self._position(action) for each in self.entered_by[name])

    def _position(self, action: RecordedAction) -> int:
        return next(n for n, each in enumerate(self.actions) if each is action)
