"""Fills the fields of a shape from the records of one listing."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tabyard.core.untrusted_text import quote
from tabyard.features.extraction.facts import Basis, Label, Listing, Record, Value
from tabyard.features.extraction.property_names import EXACT, QUALIFIED, SYNONYM, WantedProperty, meaning, words
from tabyard.features.extraction.schema import Shape
from tabyard.features.extraction.unlabelled_facts import LINK, TEXT, TITLE
from tabyard.features.extraction.value_parsing import Column, Unreadable, convert

_SEPARATOR = re.compile(r"[,;] | [|·•] |\n")
_TOO_GENERAL = frozenset({"name", "url", "id", "description", "type"})


@dataclass(eq=False)
class Field:
    """A scalar or a list, at `path` inside a record."""

    path: tuple[str, ...]
    shape: Shape
    names: tuple[str, ...]
    bare_name: str = ""

    @cached_property
    def scalar(self) -> Shape:
        return self.shape.items or self.shape

    @cached_property
    def is_link(self) -> bool:
        is_named_so = any("url" in meaning(name) for name in self.names)
        return self.scalar.format in ("uri", "url") or (is_named_so and self.scalar.kind in ("string", "any"))

    @property
    def type_words(self) -> frozenset[str]:
        if self.scalar.kind in ("number", "integer"):
            return frozenset({"count", "number"})
        return frozenset(["url"] if self.is_link else ["date"] if self.scalar.format.startswith("date") else [])


def fields_of(shape: Shape) -> list[Field]:
    """A shape's fields. A nested one goes by its path, as in "author name", and by its last name if that is unique."""
    leaves = _leaves(shape, ())
    uses = Counter(words(path[-1]) for path, _ in leaves)
    # An object that only wraps another adds nothing to the names inside.
    wrapped = len(shape.properties) == 1
    found = []
    for path, leaf in leaves:
        names: tuple[str, ...] = (" ".join(path), *([" ".join(path[1:])] if wrapped and path[1:] else []))
        is_plain = len(path) > 1 and uses[words(path[-1])] == 1 and not meaning(path[-1]) <= _TOO_GENERAL
        # Schema generators repeat the name as the title.
        if leaf.title and words(leaf.title) != words(path[-1]):
            names += (leaf.title,)
        found.append(Field(path, leaf, names, path[-1] if is_plain else ""))
    return found


def _leaves(shape: Shape, path: tuple[str, ...]) -> list[tuple[tuple[str, ...], Shape]]:
    if not shape.properties:
        return [(path, shape)] if path else []
    return [leaf for name, inner in shape.properties.items() for leaf in _leaves(inner, (*path, name))]


@dataclass
class LabelMatch:
    """The labels that fit a field best, and those that come near."""

    score: float = 0
    labels: list[Label] = field(default_factory=list)
    near: list[Label] = field(default_factory=list)


class Filler:
    """Reads fields from a listing. Each is matched once for all records, so an empty cell stays empty."""

    def __init__(self, listing: Listing, fields: list[Field], context: str = "") -> None:
        self.listing = listing
        known = meaning(f"{listing.title} {context} {listing.context}")
        best = {field: self._match(field, known) for field in fields}
        claims: dict[Label, float] = {}
        for each, match in best.items():
            for label in match.labels if not each.is_link else ():
                claims[label] = max(claims.get(label, 0), match.score)
        # What is plainly one field's is not lent to another as a synonym.
        self.matches = dict(best)
        for each, match in best.items():
            if not each.is_link and (taken := {label for label in match.labels if claims[label] > match.score}):
                self.matches[each] = self._match(each, known, taken)
        self._columns: dict[Field, Column] = {}

    def _match(self, field: Field, context: frozenset[str], taken: set[Label] | None = None) -> LabelMatch:
        is_in_listing = self.listing.kind != "page"
        wanted = WantedProperty(
            field.names, field.shape.description, context, field.bare_name, field.type_words, is_in_listing
        )
        labels = [label for label in self.listing.labels if not taken or label not in taken]
        scores = {label: wanted.fit(label) for label in labels}
        best = max(scores.values(), default=0)
        near = [label for label in labels if not scores[label] and wanted.resembles(label)] if best < SYNONYM else []
        fitting = [label for label, score in scores.items() if score == best > 0]
        rivals = [label for label in near if any(meaning(name) < meaning(label.text) for name in field.names)]
        # "Unit price" is the price only where there is no "Sale price" beside it.
        if rivals and best == QUALIFIED:
            return LabelMatch(0, [], fitting + rivals)
        return LabelMatch(best, fitting, near)

    def candidates(self, field: Field, record: Record) -> list[tuple[Label, Value]]:
        labels = self.matches[field].labels
        return [(label, value) for label in labels[:20] for value in record.by_label.get(label, ())]

    def column(self, field: Field) -> Column:
        if field not in self._columns:
            if self.listing.kind == "page":
                facts = self.listing.records[0].facts
                texts = [value.text for label, value in facts if label.basis is Basis.LABEL]
            else:
                texts = [value.text for record in self.listing.records for _, value in self.candidates(field, record)]
            self._columns[field] = Column(texts, "." if self.listing.kind == "JSON-LD" else "")
        return self._columns[field]

    def read(self, field: Field, record: Record) -> tuple[Any, Label]:
        """A field's value and its label. Raises `Unreadable`, without a message if the record has nothing to say."""
        found = self.candidates(field, record)
        if not any(value.text or value.href for _, value in found):
            match = self.matches[field]
            if match.labels or not match.near:
                raise Unreadable
            is_one = len({label.text for label in match.near}) == 1
            raise Unreadable(_listed(match.near) + (" may mean something else" if is_one else " fit equally; name one"))
        if field.scalar.kind in ("object", "array"):
            raise Unreadable("the page does not give it in parts")
        labels = list(dict.fromkeys(label for label, _ in found))
        values = list(dict.fromkeys(self._text(field, value) for _, value in found))
        if field.shape.kind == "array" and (labels[0] == TITLE or labels[0].basis is Basis.KIND):
            raise Unreadable
        if field.shape.kind == "array" and len(labels) == 1:
            items = [item for _, value in found for item in value.items or _split(value, field)]
            return [convert(self._text(field, item), field.scalar, self.column(field)) for item in items], labels[0]
        if len(values) > 1 or field.shape.kind == "array":
            if len({label.text for label in labels}) > 1:
                raise Unreadable(f"{_listed(labels)} fit equally; name one")
            raise Unreadable(f"there are several, such as {quote(values[0], 30)} and {quote(values[-1], 30)}")
        return convert(values[0], field.scalar, self.column(field)), labels[0]

    def can_read(self, field: Field, record: Record) -> bool:
        try:
            self.read(field, record)
        except Unreadable:
            return False
        return True

    def is_renamed(self, field: Field) -> bool:
        return self.matches[field].score < EXACT - 10

    def _text(self, field: Field, value: Value) -> str:
        return value.href if field.is_link and value.href else value.text


def _split(value: Value, field: Field) -> list[Value]:
    is_whole = value.href or field.scalar.format
    return [value] if is_whole else [Value(text.strip()) for text in _SEPARATOR.split(value.text) if text.strip()]


def _listed(labels: list[Label]) -> str:
    return " and ".join(quote(text, 40) for text in list(dict.fromkeys(label.text for label in labels))[:4])


def plain_record(listing: Listing, record: Record) -> dict[str, str]:
    """A record under the page's own labels. A card has its title, link, price and whole text too."""
    extras = (TITLE, LINK, Label("price", Basis.KIND), TEXT) if listing.kind == "list" else ()
    labels = [label for label in record.by_label if label.basis is Basis.LABEL]
    texts: dict[str, set[str]] = {}
    for label in (*labels, *extras):
        texts.setdefault(label.text, set()).update(value.text for value in record.by_label.get(label, ()))
    return {name: found.pop() for name, found in texts.items() if len(found) == 1}
