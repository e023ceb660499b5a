"""How a tool works through other tools. Each step passes every guard that it would as a call of its own."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tabyard.browser.page.tab import Tab
from tabyard.core import call_context
from tabyard.results import Result
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.instrumentation import observe
from tabyard.runtime.sessions.session import Session
from tabyard.runtime.tool_registry import TOOLS, Effect, Needs, Tool

_T = TypeVar("_T")


@dataclass
class SubcallRunner:
    call: ToolCall
    session: str
    taken: int = field(default=0, init=False)

    @property
    def current_tab(self) -> Tab | None:
        return self.call.current_tab(self.session)

    async def run(
        self,
        tool: str,
        arguments: dict[str, Any],
        withheld: str = "",
        is_aside: bool = False,
        is_exact: bool = False,
        **unchecked: Any,
    ) -> Result:
        """`withheld` and the flags are as in `Errand`. `unchecked` may pass a reply's limits."""
        call, outer = self.call, call_context.current()
        account, dispatcher = call.account, call.dispatcher
        arguments = arguments | {"session": self.session}
        checked = TOOLS[tool].validate(arguments) | unchecked
        own = call_context.CallContext(outer.tool_sets, outer.ask, outer.files, was_admitted=True, mask=outer.mask)
        own.report_progress, own.on_step = outer.report_progress, outer.on_step
        own.withheld, own.is_aside, own.is_exact = withheld, is_aside, is_exact

        def audit(facts: dict[str, Any]) -> None:
            dispatcher.audit.write(facts | {"step": True}, arguments, own, account.redactor)
            if outer.on_step and not is_aside:
                outer.on_step(tool, arguments, own, facts["outcome"])

        dispatcher.audit.refuse_if_broken()
        # The call itself has paid for one.
        if self.taken:
            account.admit_step()
        self.taken += not is_aside
        with call_context.running(own), observe(tool, call.caller, False, audit) as seen:
            seen.session = account.redactor.clean_record(self.session)
            return await dispatcher.run(TOOLS[tool], checked, call.caller, own, is_step=True)

    async def look(self, read: Callable[[Session], Awaitable[_T]], to_act: bool = False, seconds: float = 0) -> _T:
        """Reads a page that is whole. With `to_act`, it is on the engine that will act, so that its refs hold.

        `seconds` add to the step's deadline.
        """
        found: list[_T] = []

        async def the_step(call: ToolCall, session: str) -> Result:
            found.append(await read(call.session(session)))
            return Result(text="")

        tool = Tool(the_step, "", Effect.WRITES if to_act else Effect.READS, Needs.PAGE, lambda *_: seconds)
        await self.call.dispatcher.run(
            tool, {"session": self.session}, self.call.caller, call_context.current(), is_step=True
        )
        return found[-1]
