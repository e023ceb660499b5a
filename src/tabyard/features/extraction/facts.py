"""What a page states, in one form whatever its source: facts, records of facts, and listings of records."""

from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, Literal, NamedTuple

from tabyard.browser.view.page_model import Box, Control, Line


class Basis(Enum):
    """Where a fact's label comes from. The value says how far it is trusted."""

    LABEL = 1.0
    HEADING = 0.58
    CLASS_NAME = 0.55
    KIND = 0.3


class Value(NamedTuple):
    text: str
    href: str = ""
    # Set where the page itself parts the value, as a list does.
    items: tuple["Value", ...] = ()


class Label(NamedTuple):
    text: str
    basis: Basis = Basis.LABEL
    # The heading that it stands under.
    section: str = ""


class Fact(NamedTuple):
    label: Label
    value: Value


@dataclass(eq=False)
class Record:
    facts: list[Fact]
    lines: list[Line] = field(default_factory=list)

    @cached_property
    def by_label(self) -> dict[Label, list[Value]]:
        values: dict[Label, list[Value]] = {}
        for label, value in self.facts:
            values.setdefault(label, []).append(value)
        return values


@dataclass(eq=False)
class Listing:
    """A table, a list of cards, or the page as one record. `context` has further words for what the records are."""

    kind: Literal["table", "list", "page", "JSON-LD"]
    records: list[Record]
    title: str = ""
    context: str = ""
    region: Control | None = None
    is_main: bool = True
    # The table, or the box that holds all the cards.
    box: Box | None = None

    @cached_property
    def labels(self) -> list[Label]:
        return list(dict.fromkeys(label for record in self.records for label in record.by_label))


@dataclass
class Extraction:
    """The extracted data, and how it came about. `missing` has paths such as `price` and `items[2].price`."""

    data: Any = None
    missing: list[str] = field(default_factory=list)
    # Why, for the missing paths that have a better reason than that nothing matched.
    reasons: dict[str, str] = field(default_factory=dict)
    from_linked_data: list[str] = field(default_factory=list)
    # The label that a field was read from, where that is not the field's own name.
    read_as: dict[str, Label] = field(default_factory=dict)
    sources: list[Listing] = field(default_factory=list)
    others: list[Listing] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
