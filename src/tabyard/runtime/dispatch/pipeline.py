"""The parts of the call pipeline: the call that passes through it, its stages, and its listeners."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from tabyard.core.call_context import CallContext
from tabyard.results import Result
from tabyard.runtime.dispatch.instrumentation import CallRecord
from tabyard.runtime.dispatch.tool_registry import Arguments, Effect, Needs, Tool, Trait
from tabyard.runtime.sessions.callers.account import Account


@dataclass
class DispatchedCall:
    """One call, or one step of a call, on its way through the pipeline."""

    name: str
    # The arguments as they came.
    given: Arguments
    account: Account
    context: CallContext
    # A step runs inside a call that holds the session's lock, and within that call's deadline.
    is_step: bool = False
    record: CallRecord = field(default_factory=CallRecord)
    # These are set by `bind`. `arguments` are validated, and have their defaults.
    tool: Tool = field(init=False)
    arguments: Arguments = field(init=False)
    traits: Trait = Trait.NONE

    def bind(self, tool: Tool, arguments: Arguments) -> Self:
        self.tool = tool.for_call(arguments)
        self.arguments = arguments
        self.traits = tool.traits_of(arguments)
        return self

    @property
    def caller(self) -> str:
        return self.account.caller

    @property
    def session(self) -> str:
        return str(self.arguments["session"])

    @property
    def acts_on_page(self) -> bool:
        """Whether it may change something on the site of the current page."""
        tool = self.tool
        return tool.effect is Effect.WRITES and tool.needs is Needs.PAGE and Trait.ONLY_LOOKS not in self.traits

    @property
    def is_plain_tool(self) -> bool:
        """False for a tool that works through steps, and for a tool's own look at the page."""
        return self.tool.needs is not Needs.STEPS and Trait.INTERNAL not in self.traits


# Runs the rest of the pipeline. A stage may call it once, again, or not at all.
Proceed = Callable[[], Awaitable[Result]]
Stage = Callable[[DispatchedCall, Proceed], Awaitable[Result]]


def chain(call: DispatchedCall, stages: Sequence[Stage], last: Proceed) -> Proceed:
    """Nests the stages around `last`, the first outermost."""
    for stage in reversed(stages):
        last = partial(stage, call, last)
    return last


class CallListener:
    """Hears of calls and steps without changing them. The methods are in the order in which they are called."""

    def call_admitted(self, call: DispatchedCall) -> None:
        """A client's call has passed validation and the limits."""

    def session_locked(self, call: DispatchedCall) -> None:
        """A plain tool has the session to itself."""

    def before_tool(self, call: DispatchedCall) -> None:
        """A plain tool is about to run. After a crash or a change of engines it may run again."""

    def after_tool(self, call: DispatchedCall, outcome: Result | BaseException) -> None:
        """It has returned, or raised."""

    def call_ended(self, call: DispatchedCall, facts: dict[str, Any]) -> None:
        """A call or a step is over, admitted or not. `facts` are those of its log line."""

    async def until_stored(self, call: DispatchedCall) -> None:
        """Waits until what was heard is stored, so that a crash loses no call that was answered."""
