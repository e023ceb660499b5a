"""The recording of a session's actions, from which a flow can be saved. It ends with the session."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tabyard.browser.page.recorded_targets import RecordedTarget
from tabyard.core.redaction.sensitive_names import SensitiveKind

MAX_ACTIONS = 300
_MAX_VALUES = 500


@dataclass
class RecordedRequest:
    """The request that did an action's work."""

    method: str
    # Without its query.
    url: str
    is_write: bool


@dataclass
class RecordedText:
    """A text that an action brought onto the page."""

    text: str
    # Whether it is in a table's row or a list's item.
    is_item: bool = False
    is_title: bool = False


@dataclass
class RecordedEffects:
    """What an action was seen to change."""

    # The new address, if the action led to one.
    url: str = ""
    # The text of a notice, dialog or heading that appeared.
    text: str = ""
    is_notice: bool = False
    changed: bool = False
    download: bool = False
    # The address of the page on which the action was taken.
    url_before: str = ""
    # The site answered one of its writes with an error.
    was_refused: bool = False
    # It evaluated code, whose result was `true`.
    was_true: bool = False
    request: RecordedRequest | None = None
    new_texts: list[RecordedText] = field(default_factory=list)


@dataclass
class RecordedAction:
    """One action of the agent, with its target and value. It becomes a step of a flow."""

    verb: str
    target: RecordedTarget | None = None
    value: Any = ""
    to: RecordedTarget | None = None
    options: dict[str, Any] = field(default_factory=dict)
    # The kind of value, if it is one that a flow must not store.
    sensitive: SensitiveKind | None = None
    effects: RecordedEffects = field(default_factory=RecordedEffects)
    # The input was sent and then the call failed, so the outcome is unknown.
    is_outcome_unknown: bool = False


@dataclass
class Recording:
    """A session's latest actions. `total` also counts the older ones that were dropped."""

    actions: deque[RecordedAction] = field(default_factory=lambda: deque(maxlen=MAX_ACTIONS))
    total: int = 0
    # Maps the value of each variable that `act` was given to its name.
    variables: dict[str, str] = field(default_factory=dict)
    # What happened in the session and cannot be a step.
    gaps: set[str] = field(default_factory=set)

    def add_variables(self, variables: Mapping[str, str]) -> None:
        self.variables = with_variables(self.variables, variables)

    def add(self, action: RecordedAction) -> None:
        self.actions.append(action)
        self.total += 1


def with_variables(names: dict[str, str], variables: Mapping[str, str]) -> dict[str, str]:
    """Adds variables to `names`, which maps values to variable names. Past the limit, the oldest are dropped."""
    new = {value: name for name, value in variables.items()}
    older = [(value, name) for value, name in names.items() if value not in new]
    return dict([*older, *new.items()][-_MAX_VALUES:])
