"""Puts `{{name}}` wherever a recorded step has a variable's value."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from urllib.parse import quote, quote_plus

from tabyard.errors import Ambiguous
from tabyard.intent.words import content_of
from tabyard.page.witness import Sighting
from tabyard.sessions.trail import Deed
from tabyard.view import templates
from tabyard.view.locators import Locator

Example = str | bool | int | float

# A shorter value stands in many texts by chance, so only a whole text is taken for it.
_DISTINCTIVE = 3
_BADGE = re.compile(r"(?<=\S) \(\d+\)$")


def text_of(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _equals(example: Example, value: object) -> bool:
    if isinstance(example, int | float) and not isinstance(example, bool):
        with suppress(InvalidOperation):
            return Decimal(str(example)) == Decimal(str(value))
    return text_of(example).casefold() == text_of(value).casefold()


def _is_named_like(name: str, deed: Deed) -> bool:
    own = set(content_of(deed.target.locator.name)) if deed.target else set()
    return not own.isdisjoint(content_of(name.replace("_", " ")))


@dataclass
class Binder:
    examples: Mapping[str, Example]
    deeds: list[Deed]
    # The step that each variable is the whole value of, the first if there are several.
    typed_in: dict[str, Deed] = field(default_factory=dict)

    def value(self, deed: Deed, value: object) -> str:
        equal = [name for name, example in self.examples.items() if _equals(example, value)]
        fitting = [name for name in equal if _is_named_like(name, deed)]
        if len(equal) > 1 and len(fitting) != 1 and not all(map(self._belongs_elsewhere, equal)):
            raise Ambiguous(
                f"{' and '.join(equal[:2])} have the same value, so it is not clear where each belongs. "
                "Name them after their fields, or do the job again with values that differ."
            )
        is_common = isinstance(value, bool) or len(text_of(value)) < _DISTINCTIVE or len(equal) > 1
        if name := next(iter(fitting or [n for n in equal if not (is_common and self._belongs_elsewhere(n))]), ""):
            self.typed_in.setdefault(name, deed)
            return "{{" + name + "}}"
        return self.text(templates.escape(text_of(value)), may_be_whole=False)

    def text(self, template: str, may_be_whole: bool = True, spell: Callable[[str], set[str]] = lambda v: {v}) -> str:
        for name, example in sorted(self.examples.items(), key=lambda pair: -len(text_of(pair[1]))):
            value = " ".join(templates.escape(text_of(example)).split())
            if isinstance(example, bool) or not value:
                continue
            if len(value) >= _DISTINCTIVE:
                forms = "|".join(map(re.escape, spell(value)))
                found = rf"\{{\{{.*?\}}\}}|((?<!\w)(?<!\w[-.@])(?:{forms})(?!\w|[-.@]\w))"
                template = re.sub(found, lambda match: "{{" + name + "}}" if match[1] else match[0], template)  # noqa: B023
            elif may_be_whole and template == value and not self._is_typed(name):
                return "{{" + name + "}}"
        return template

    def address(self, url: str) -> str:
        """The host stays, unless the whole address is a variable."""
        if name := next((name for name, example in self.examples.items() if example == url), ""):
            return "{{" + name + "}}"
        site = re.match(r"(?:\w+://)?[^/?#]*", url)
        parts = re.split(r"([/?#&=])", templates.escape(url[site.end() if site else 0 :]))
        bound = (self.text(part, spell=lambda value: {value, quote(value, ""), quote_plus(value)}) for part in parts)
        return (site[0] if site else "") + "".join(bound)

    def locator(self, sighting: Sighting) -> Locator:
        locator = sighting.locator
        texts = {key: self.text(getattr(locator, key)) for key in ("name", "within", "dialog", "selector")}
        texts["name"] = _BADGE.sub(f" ({templates.ANY_NUMBER})", texts["name"])
        return locator.model_copy(update=texts | {"row": self._row(sighting)})

    def _row(self, sighting: Sighting) -> dict[str, str] | list[str]:
        """Where a variable picks the row, the rest of that row is data, and will be different next time."""
        row = sighting.locator.row
        pieces = [(piece.column, self.text(templates.escape(piece.text))) for piece in sighting.telling] if row else []
        chosen = [(column, text) for column, text in pieces if templates.variables_in(text)]
        if whole := [(column, text) for column, text in chosen if re.fullmatch(r"\{\{\w+\}\}", text)]:
            chosen = whole
        if not chosen:
            return {k: self.text(v) for k, v in row.items()} if isinstance(row, dict) else list(map(self.text, row))
        chosen = [(column, templates.with_any_numbers(text)) for column, text in chosen]
        return dict(chosen) if len(dict(chosen).keys() - {""}) == len(chosen) else [text for _, text in chosen]

    def _is_typed(self, name: str) -> bool:
        return any(_equals(self.examples[name], deed.value) for deed in self.deeds if deed.verb in ("type", "fill"))

    def _belongs_elsewhere(self, name: str) -> bool:
        return any(_equals(self.examples[name], deed.value) and _is_named_like(name, deed) for deed in self.deeds)
