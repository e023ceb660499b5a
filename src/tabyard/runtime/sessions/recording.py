"""What a session has done, from which a flow can be saved. It lives in memory, and ends with the session."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tabyard.browser.page.target_log import RecordedTarget
from tabyard.core.redaction.sensitive_names import SensitiveKind

MOST_STEPS = 300
_MOST_VALUES = 500


@dataclass
class RecordedEffects:
    """What a step was seen to bring about."""

    # If it led to another address.
    url: str = ""
    # A notice, dialog or heading that it brought.
    text: str = ""
    is_notice: bool = False
    changed: bool = False
    download: bool = False
    # The address that it was taken on.
    left: str = ""
    # The site answered one of its writes with an error.
    was_refused: bool = False


@dataclass
class RecordedAction:
    verb: str
    target: RecordedTarget | None = None
    value: Any = ""
    to: RecordedTarget | None = None
    options: dict[str, Any] = field(default_factory=dict)
    # What the value is, if a flow must not store it.
    sensitive: SensitiveKind | None = None
    aftermath: RecordedEffects = field(default_factory=RecordedEffects)
    # Its input was sent, and then the call failed.
    is_in_doubt: bool = False

    @property
    def is_password(self) -> bool:
        """Whether its value is treated as one."""
        return self.sensitive is not None


@dataclass
class Recording:
    deeds: deque[RecordedAction] = field(default_factory=lambda: deque(maxlen=MOST_STEPS))
    total: int = 0
    # The value of each variable that `act` was given, with its name.
    variables: dict[str, str] = field(default_factory=dict)
    # What happened in the session and cannot be a step.
    gaps: set[str] = field(default_factory=set)

    def note(self, variables: Mapping[str, str]) -> None:
        self.variables = with_values(self.variables, variables)

    def add(self, deed: RecordedAction) -> None:
        self.deeds.append(deed)
        self.total += 1


def with_values(names: dict[str, str], variables: Mapping[str, str]) -> dict[str, str]:
    """`names` maps values to their variables. The oldest are forgotten."""
    new = {value: name for name, value in variables.items()}
    return dict([*(pair for pair in names.items() if pair[0] not in new), *new.items()][-_MOST_VALUES:])
