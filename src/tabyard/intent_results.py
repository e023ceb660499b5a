"""What the tools of the `intent` and `flows` sets return."""

from dataclasses import dataclass, field
from typing import Any

from tabyard.results import Outcome, Result


@dataclass(frozen=True, kw_only=True)
class Action:
    """`text` is the action as `act` takes it. `source` is what chose the element: rules, model or cache."""

    text: str
    verb: str
    ref: str = ""
    role: str = ""
    name: str = ""
    value: str | list[str] = ""
    source: str = "rules"


@dataclass(frozen=True, kw_only=True)
class Observed(Result):
    """`actions` is empty where no one element explains the instruction; `candidates` then holds the nearest."""

    actions: list[Action] = field(default_factory=list)
    candidates: list[Action] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Acted(Outcome):
    actions: list[Action]


@dataclass(frozen=True, kw_only=True)
class Extracted(Result):
    """`missing` has the path of each part of the schema that the page does not give, such as `items[2].price`."""

    data: Any
    missing: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class SavedFlow(Result):
    name: str
    path: str


@dataclass(frozen=True, kw_only=True)
class Replayed(Result):
    """`data` has what each reading step read. `healed` has an edit to propose for each step that was healed."""

    url: str
    data: dict[str, Any]
    healed: list[str]
