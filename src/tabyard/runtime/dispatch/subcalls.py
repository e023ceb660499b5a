"""How a tool works through other tools."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tabyard.browser.page.tab import Tab
from tabyard.core import call_context
from tabyard.core.call_context import StepOptions
from tabyard.results import Result
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.tool_registry import TOOLS, Arguments, Effect, Needs, Tool, Trait
from tabyard.runtime.sessions.session import Session

_T = TypeVar("_T")


@dataclass
class SubcallRunner:
    """Runs the steps of a tool such as `act` or a flow. Each passes every guard that it would as a call of its own."""

    call: ToolCall
    session: str
    taken: int = field(default=0, init=False)
    # How many of the steps' requests for approval were refused.
    refusals: int = field(default=0, init=False)

    @property
    def current_tab(self) -> Tab | None:
        return self.call.sessions.current_tab(self.call.caller, self.session)

    async def run(
        self,
        tool: str,
        arguments: Arguments,
        withheld: str = "",
        is_aside: bool = False,
        is_exact: bool = False,
        **private: Any,
    ) -> Result:
        """Runs one tool. `withheld` and the flags are `StepOptions`; `private` is as in `BaseDispatcher.call`."""
        return await self.run_tool(TOOLS[tool], arguments, StepOptions(withheld, is_aside, is_exact), private)

    async def run_tool(self, tool: Tool, arguments: Arguments, options: StepOptions, private: Arguments) -> Result:
        account, dispatcher = self.call.account, self.call.dispatcher
        context = call_context.current().for_step(options)
        step = DispatchedCall(tool.name, arguments | {"session": self.session}, account, context, is_step=True)
        step.bind(tool, tool.validate(step.given) | private)
        dispatcher.audit.refuse_if_broken()
        # The call itself has paid for one.
        if self.taken:
            await dispatcher.admit_step(account)
        if not options.is_aside:
            self.taken += 1
        try:
            async with dispatcher.recording(step):
                return await (dispatcher.run_masked(step) if options.is_in_script else dispatcher.run(step))
        finally:
            self.refusals += sum(not is_given for _, is_given in context.approvals.history)

    async def look(self, read: Callable[[Session], Awaitable[_T]], to_act: bool = False, seconds: float = 0) -> _T:
        """Calls `read` on the session, once that is restored. This is no step of its own in any log.

        With `to_act`, the page is on the engine that will act, so that its refs hold. `seconds` add to the deadline.
        """
        found: list[_T] = []

        async def the_step(call: ToolCall, session: str) -> Result:
            found.append(await read(call.session(session)))
            return Result()

        effect = Effect.WRITES if to_act else Effect.READS
        tool = Tool(the_step, "", effect, Needs.PAGE, lambda *_: seconds, traits=Trait.INTERNAL | Trait.GIVES_DATA)
        step = DispatchedCall(tool.name, {}, self.call.account, call_context.current(), is_step=True)
        await self.call.dispatcher.run(step.bind(tool, {"session": self.session}))
        return found[-1]
