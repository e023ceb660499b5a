"""Puts `{{name}}` wherever a recorded step has a variable's value, and not where the same text stands by chance."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from functools import reduce
from operator import and_
from urllib.parse import quote, quote_plus

from tabyard.browser.page.target_log import RecordedTarget
from tabyard.browser.view.locators import Locator, as_row
from tabyard.core import templates
from tabyard.core.redaction.sensitive_names import SensitiveKind, kind_of_name
from tabyard.errors import Ambiguous
from tabyard.features.intent.parse.words import content_of
from tabyard.runtime.sessions.recording import RecordedAction

Example = str | bool | int | float

# A shorter value stands in many texts by chance, so only a whole text is taken for it.
_DISTINCTIVE = 3
_BADGE = re.compile(r"(?<=\S) \(\d+\)$")
# A field with one of these words takes again what another field took.
_ECHOING = frozenset({"confirm", "confirmation", "repeat", "verify", "retype", "again", "search", "find", "filter"})
_COMMANDS = ("button", "menuitem", "tab")
_ENTERING = ("type", "fill", "upload", "accept_dialog")


def text_of(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def slot(name: str) -> str:
    return "{{" + name + "}}"


def is_slot(template: str) -> bool:
    return re.fullmatch(r"\{\{\w+\}\}", template) is not None


def _equals(example: Example, value: object) -> bool:
    if isinstance(example, int | float) and not isinstance(example, bool):
        with suppress(InvalidOperation):
            return Decimal(str(example)) == Decimal(str(value))
    return text_of(example).casefold() == text_of(value).casefold()


def _label(deed: RecordedAction) -> str:
    locator = deed.target.locator if deed.target else Locator(role="")
    return " ".join(locator.texts()[1:]).strip() if locator.role == "radio" else locator.name


def _entries(deed: RecordedAction) -> list[object]:
    """What a step enters. To click a radio is to enter its name."""
    if deed.target and deed.target.locator.role == "radio" and deed.value in ("", True):
        return [deed.target.locator.name]
    return (deed.value if isinstance(deed.value, list) else [deed.value]) * (deed.verb in _ENTERING)


def _likeness(name: str, deed: RecordedAction) -> int:
    words = set(content_of(name.replace("_", " ")))
    kind = kind_of_name(name)
    # A PIN or a key often goes into a password field.
    is_same_kind = kind is not None and deed.sensitive in (kind, SensitiveKind.PASSWORD)
    return len(words.intersection(content_of(_label(deed)))) + is_same_kind


@dataclass
class Binder:
    examples: Mapping[str, Example]
    deeds: list[RecordedAction]
    # The steps that enter each variable's value.
    entered: dict[str, list[RecordedAction]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.entered = {name: self._places_of(name) for name in self.examples}

    def value(self, deed: RecordedAction, value: object) -> str:
        equal = [name for name, example in self.examples.items() if _equals(example, value)]
        own = [name for name in equal if deed.verb not in _ENTERING or any(deed is d for d in self.entered[name])]
        best = [name for name in own if _likeness(name, deed) == max(_likeness(other, deed) for other in own)]
        if len(best) > 1:
            raise Ambiguous(
                f"{' and '.join(best[:2])} have the same value, so it is not clear where each belongs. "
                "Name them after their fields, or do the job again with values that differ."
            )
        if best:
            return slot(best[0])
        plain = templates.escape(text_of(value))
        return plain if equal or deed.is_password else self._completed(deed, plain) or self.text(plain, deed)

    def text(self, template: str, deed: RecordedAction, takes_words: bool = True) -> str:
        """Without `takes_words`, a common word that was typed somewhere is left: "admin" is in many paths."""
        for name, example in sorted(self.examples.items(), key=lambda pair: -len(text_of(pair[1]))):
            value = " ".join(templates.escape(text_of(example)).split())
            if isinstance(example, bool) or not value:
                continue
            if self.entered[name] and value.isalpha() and not (takes_words and self._was_entered(name, deed)):
                continue
            if len(value) >= _DISTINCTIVE:
                forms = "|".join(map(re.escape, {value, quote(value, ""), quote_plus(value)}))
                found = re.compile(rf"\{{\{{.*?\}}\}}|((?<!\w)(?<!\w[-.@])(?:{forms})(?!\w|[-.@]\w))", re.IGNORECASE)
                template = found.sub(lambda match: slot(name) if match[1] else match[0], template)  # noqa: B023
            elif template == value and not self.entered[name]:
                return slot(name)
        return template

    def address(self, url: str, deed: RecordedAction) -> str:
        """The host stays, unless the whole address is a variable."""
        if name := next((name for name, example in self.examples.items() if example == url), ""):
            return slot(name)
        site, path, query = re.fullmatch(r"((?:\w+://)?[^/?#]*)([^?]*)(.*)", url, re.DOTALL).groups()  # type: ignore[union-attr]
        pieces = [(piece, False) for piece in re.split("([/#])", path)] + [
            (p, True) for p in re.split("([?&=])", query)
        ]
        return site + "".join(self.text(templates.escape(piece), deed, is_query) for piece, is_query in pieces)

    def locator(self, sighting: RecordedTarget, deed: RecordedAction) -> Locator:
        locator = sighting.locator
        texts = {key: self.text(getattr(locator, key), deed) for key in ("within", "dialog", "selector")}
        name = self.text(locator.name, deed, takes_words=locator.role not in _COMMANDS)
        if locator.role == "radio":
            own = [each for each, places in self.entered.items() if any(place is deed for place in places)]
            name = next((slot(each) for each in own if _equals(self.examples[each], locator.name)), locator.name)
        texts["name"] = _BADGE.sub(f" ({templates.ANY_NUMBER})", name)
        return locator.model_copy(update=texts | {"row": self._row(sighting, deed)})

    def _row(self, sighting: RecordedTarget, deed: RecordedAction) -> dict[str, str] | list[str]:
        """Where variables pick the row, the rest of that row is data, and will be different next time."""
        row = sighting.locator.row
        if not row:
            return row
        # What is entered in a row cannot have picked it.
        inside = {
            name
            for name, places in self.entered.items()
            if any(each.target and each.target.locator.row == row for each in places)
        }
        bound = [
            (piece.column, text, sharers)
            for position, (piece, sharers) in enumerate(sighting.row)
            if (names := templates.variables_in(text := self._cell(piece.text, position, deed)))
            and inside.isdisjoint(names)
        ]
        whole = [each for each in bound if is_slot(each[1])]
        for chosen in (whole, bound):
            if chosen and not reduce(and_, (sharers for _, _, sharers in chosen)):
                return as_row([(column, templates.with_any_numbers(text)) for column, text, _ in chosen])
        return row

    def _cell(self, text: str, position: int, deed: RecordedAction) -> str:
        """A short value that was typed, such as an id, is taken for the row's first text alone."""
        for name, example in self.examples.items() if position == 0 else ():
            if text_of(example) == text and self._was_entered(name, deed):
                return slot(name)
        return self.text(templates.escape(text), deed)

    def _completed(self, deed: RecordedAction, start: str) -> str:
        """Typing "Ber" and then picking Bern must become typing the whole of what is picked."""
        following = self.deeds[self._position(deed) + 1 :][:1]
        picked = following[0].target.locator if following and following[0].target else None
        for name, example in self.examples.items() if picked and picked.role == "option" and start else ():
            value = text_of(example).casefold()
            if picked and value.startswith(start.casefold()) and value in picked.name.casefold():
                return slot(name)
        return ""

    def _places_of(self, name: str) -> list[RecordedAction]:
        """Of the fields that took the value, those that are named like the variable, if any is."""
        example = self.examples[name]
        places = [deed for deed in self.deeds if any(_equals(example, value) for value in _entries(deed))]
        if best := max((_likeness(name, deed) for deed in places), default=0):
            return [d for d in places if _likeness(name, d) == best or not _ECHOING.isdisjoint(content_of(_label(d)))]
        # A field that is named like another variable is that one's.
        others = [other for other, value in self.examples.items() if other != name and _equals(example, value)]
        places = [deed for deed in places if not any(_likeness(other, deed) for other in others)]
        labels = list(dict.fromkeys(_label(d) for d in places if _ECHOING.isdisjoint(content_of(_label(d)))))
        if len(labels) > 1:
            raise Ambiguous(
                f"the value of {name} went into both {labels[0][:40]!r} and {labels[1][:40]!r}. "
                "Name the variable after its field, with one variable for each that is to vary."
            )
        return places

    def _was_entered(self, name: str, deed: RecordedAction) -> bool:
        return any(self._position(each) <= self._position(deed) for each in self.entered[name])

    def _position(self, deed: RecordedAction) -> int:
        return next(n for n, each in enumerate(self.deeds) if each is deed)
