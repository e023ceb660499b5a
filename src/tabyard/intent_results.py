"""What the tools of the `intent` and `flows` sets return."""

from dataclasses import dataclass, field
from typing import Any

from tabyard.results import Outcome, Result


@dataclass(frozen=True, kw_only=True)
class Action:
    """One action on one element. `text` is as `act` takes it. `source` is what chose it: rules, model or cache."""

    text: str
    verb: str
    ref: str = ""
    role: str = ""
    name: str = ""
    value: str | list[str] = ""
    source: str = "rules"


@dataclass(frozen=True, kw_only=True)
class Observed(Result):
    """What `observe` found. If no one element explains the instruction, `candidates` has the nearest ones."""

    actions: list[Action] = field(default_factory=list)
    candidates: list[Action] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Acted(Outcome):
    """What `act` did."""

    actions: list[Action]


@dataclass(frozen=True, kw_only=True)
class Extracted(Result):
    """What `extract` read. `missing` has the path of each part that the page lacks, such as `items[2].price`.

    `complete` is false if the table or list that it read is known or likely to have more rows or columns.
    """

    data: Any
    missing: list[str] = field(default_factory=list)
    complete: bool = True


@dataclass(frozen=True, kw_only=True)
class SavedFlow(Result):
    """The flow that `save_flow` wrote."""

    name: str
    path: str


@dataclass(frozen=True, kw_only=True)
class Replayed(Result):
    """A run of a flow. `data` has what each reading step read, and `healed` an edit for each step that was healed.

    A script's `data` has its `output`, its last `value` and its `downloads`, where it has any.
    `unchecked` says why nothing confirms that the run did its work. It is empty if a check does.
    """

    url: str
    data: dict[str, Any]
    healed: list[str]
    unchecked: str = ""
    downloads: list[str] = field(default_factory=list)
