"""The context of the running tool call, which code at any depth can reach through `current`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tabyard.core.approval_requests import ApprovalRequests
from tabyard.core.reply_limit import ReplyLimit

LOCAL_CALLER = "local"


@dataclass(frozen=True)
class StepOptions:
    """How a tool such as `act` wants one of its steps to be run."""

    # Says what is not done if a field does not keep its value. Set where later steps would build on that value.
    withheld: str = ""
    # The step only looks, so it is left out of the session's recording and of the console's timeline.
    is_aside: bool = False
    # An option of a select must be given by its whole text.
    is_exact: bool = False
    # No one will read the page text of its reply, so none is written.
    is_unread: bool = False
    # Its result goes to a script that the caller wrote, so it is masked as a reply is.
    is_in_script: bool = False


@dataclass
class CallLog:
    """What a call gathers as it runs, for the audit log and the console."""

    # Whether the call counted against its caller's limits.
    was_admitted: bool = False
    # What a tool's author calls this work.
    label: str = ""
    url: str | None = None
    blocked: list[str] = field(default_factory=list)
    # What each selector found, in a person's words.
    targets: dict[str, str] = field(default_factory=dict)
    # Each `selector=value` whose field is an ordinary one, so that the value may be logged.
    open_values: set[str] = field(default_factory=set)
    # Values in an instruction that reached no field. Any of them may be a password.
    untyped_values: set[str] = field(default_factory=set)


def loggable_value(selector: object, value: object) -> str:
    """The audit log's key for a value that is not sensitive. It names the field, since another may hide that value."""
    return f"{selector}={value}"


@dataclass(eq=False)
class CallContext:
    """One call, or one step of a call. The interface that takes the call fills in what it knows of the client."""

    # The tool sets that the caller's token grants; None for all.
    tool_sets: frozenset[str] | None = None
    approvals: ApprovalRequests = field(default_factory=ApprovalRequests)
    # Takes how much is done, of how much, and a message.
    report_progress: Callable[[tuple[float, float | None, str]], object] = field(default=lambda _: None)
    # The files that the reply names.
    files: list[Path] = field(default_factory=list)
    # False for a call that uses nothing of its session, and so runs beside the session's other calls.
    needs_lock: bool = True
    options: StepOptions = StepOptions()
    log: CallLog = field(default_factory=CallLog)
    # Told of each selector and the element that it found.
    on_target: Callable[[str, Any], None] = field(default=lambda _selector, _target: None)
    parent: "CallContext | None" = None
    # None if the client waits for as long as the call takes.
    reply_limit: ReplyLimit | None = None

    @property
    def root(self) -> "CallContext":
        """The client's call that this is a part of."""
        return self.parent.root if self.parent else self

    def for_step(self, options: StepOptions) -> "CallContext":
        """The context of a step of this call: the same client and files, with its own approvals and log."""
        approvals, log = ApprovalRequests(self.approvals.ask), CallLog(was_admitted=True)
        return CallContext(
            self.tool_sets, approvals, self.report_progress, self.files, options=options, log=log, parent=self
        )


_current: ContextVar[CallContext] = ContextVar("call_context")


def current() -> CallContext:
    """The running call's context. Outside a call this raises `LookupError`, since what was written would be lost."""
    return _current.get()


def current_if_any() -> CallContext | None:
    """For the few functions that run both inside and outside calls."""
    return _current.get(None)


@contextmanager
def running(context: CallContext) -> Iterator[None]:
    token = _current.set(context)
    try:
        yield
    finally:
        _current.reset(token)
