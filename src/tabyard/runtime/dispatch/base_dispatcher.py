"""The first stages of the pipeline, which are the same on one machine and at a gateway."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from tabyard.core import call_context, hints
from tabyard.core.call_context import LOCAL_CALLER, CallContext, CallLog
from tabyard.core.settings import Settings
from tabyard.core.storage.data_folder import remove_abandoned_temp_files, restrict_data_folder
from tabyard.core.untrusted_text import redacting
from tabyard.errors import Blocked, InvalidArgument, ShuttingDown, StorageFailed
from tabyard.results import Result
from tabyard.runtime.dispatch.instrumentation import observe
from tabyard.runtime.dispatch.listeners.audit_log import AuditLog
from tabyard.runtime.dispatch.pipeline import CallListener, DispatchedCall, Proceed, Stage, chain
from tabyard.runtime.dispatch.remote_files import RemoteFiles
from tabyard.runtime.dispatch.running_calls import RunningCalls
from tabyard.runtime.dispatch.stages.masking import mask_reply
from tabyard.runtime.dispatch.tool_registry import TOOLS, Arguments, Needs, Tool
from tabyard.runtime.sessions.callers.account import Accounts

logger = logging.getLogger(__name__)


class BaseDispatcher(ABC):
    """Takes tool calls from every interface. It logs, masks and admits each; a subclass says where it then runs."""

    def __init__(
        self,
        settings: Settings,
        tool_sets: list[str] | None,
        has_spans: bool,
        is_remote: bool,
        audit: AuditLog | None = None,
    ) -> None:
        """Without `tool_sets`, every tool can be called. With `has_spans`, the interface starts each call's span."""
        self.settings = settings
        restrict_data_folder(settings.data_dir)
        remove_abandoned_temp_files(settings.data_dir)
        self.accounts = Accounts(settings, is_remote)
        self.audit = audit or AuditLog(settings, is_remote)
        self.files = RemoteFiles(settings)
        self.tools = {name: tool for name, tool in TOOLS.items() if tool_sets is None or tool.tool_set in tool_sets}
        # None unless flows are switched on.
        self.saved_tools = next((tool.saved_tools for tool in self.tools.values() if tool.saved_tools), None)
        self.listeners: list[CallListener] = [self.audit]
        # Each lets other work than calls finish, within the seconds that it is given, when the server stops.
        self.other_drains: list[Callable[[float], Awaitable[None]]] = []
        self._has_spans = has_spans
        self._running = RunningCalls()
        self._is_draining = False

    @property
    def is_ready(self) -> bool:
        return not self._is_draining

    async def call(
        self,
        tool: str | Tool,
        arguments: Arguments,
        caller: str = LOCAL_CALLER,
        context: CallContext | None = None,
        **private: Any,
    ) -> Result:
        """Runs a tool, by its name or, for a flow that was read from a file, as it is.

        `private` are arguments that no client can give. They are not validated, so they may pass a reply's limits.
        """
        name = tool if isinstance(tool, str) else tool.name
        call = DispatchedCall(name, arguments, self.accounts.of(caller), context or CallContext())
        stages: list[Stage] = [
            self._record_call,
            mask_reply,
            partial(self._admit, tool, private),
        ]
        with hints.for_caller(has_core_tools=self.offers("open_page", call.context)):
            return await chain(call, stages, partial(self.run, call))()

    @abstractmethod
    def run(self, call: DispatchedCall) -> Awaitable[Result]:
        """Runs a call that has been admitted."""

    def offers(self, name: str, context: CallContext) -> bool:
        return name in self.tools and (context.tool_sets is None or self.tools[name].tool_set in context.tool_sets)

    async def tools_of(self, caller: str) -> list[Tool]:
        """The tools that are listed to the caller."""
        listed = [tool for tool in self.tools.values() if tool.is_listed]
        if not self.saved_tools:
            return listed
        try:
            await self._fetch_flows(caller)
        except StorageFailed as error:
            logger.error("the flows that are listed may be out of date", extra={"reason": error.message})
        return [*listed, *self.saved_tools.all(self.settings, caller)]

    def audit_hold(self, caller: str, session: str, what: str) -> None:
        """Logs that a person took over a session, or handed it back."""
        facts = {"caller": caller, "session": session, "tool": what, "outcome": "ok", "ms": 0, "tokens": 0}
        self.audit.write(facts, {}, CallContext(log=CallLog(was_admitted=True)), self.accounts.of(caller).redactor)

    async def drain(self, seconds: float) -> None:
        """Refuses new calls, and lets the running ones finish. Those that take longer end with an error."""
        self._is_draining = True
        await asyncio.gather(self._running.drain(seconds), *(drain(seconds) for drain in self.other_drains))
        await self.audit.flush()

    @asynccontextmanager
    async def recording(self, call: DispatchedCall, name: str = "", has_span: bool = False) -> AsyncIterator[None]:
        """Makes the call the current one. When it ends it is logged and counted, and the listeners are told."""
        redactor, was_cancelled = call.account.redactor, False
        call.record.session = redactor.redact_record(str(call.given.get("session") or call.record.session)[:100])

        def tell_listeners(facts: dict[str, Any]) -> None:
            for listener in self.listeners:
                listener.call_ended(call, facts)

        try:
            with (
                call_context.running(call.context),
                redacting(redactor.redact),
                observe(name or call.name, call.caller, call.record, has_span, tell_listeners),
            ):
                yield
        except asyncio.CancelledError:
            was_cancelled = True
            raise
        finally:
            if not was_cancelled:
                for listener in self.listeners:
                    await listener.until_stored(call)

    async def _record_call(self, call: DispatchedCall, proceed: Proceed) -> Result:
        # A client can send any name, and each would be a new label of the metrics.
        is_known = call.name in TOOLS or call.name in self.tools
        call.record.session = "default"
        async with self.recording(call, call.name if is_known else "unknown", self._has_spans):
            result = await proceed()
            call.record.text = result.text
            return result

    async def _admit(self, wanted: str | Tool, private: Arguments, call: DispatchedCall, proceed: Proceed) -> Result:
        """Finds the tool, validates its arguments, and holds the caller to its limits."""
        tool = await self._find_tool(call) if isinstance(wanted, str) else wanted
        if tool is not self.tools.get(call.name):
            call.record.flow = call.name
        call.bind(tool, tool.validate(call.given) | private)
        if self._is_draining:
            raise ShuttingDown("the server is stopping, and ran nothing. Call again once it is back.")
        # Giving something back is always allowed.
        if tool.needs is not Needs.NOTHING:
            self.audit.refuse_if_broken()
            call.account.admit_call()
            call.context.log.was_admitted = True
        for listener in self.listeners:
            listener.call_admitted(call)
        return await proceed()

    async def _fetch_flows(self, caller: str) -> None:  # noqa: B027
        """Brings the caller's folder of flows up to date, if they are kept elsewhere."""

    async def _find_tool(self, call: DispatchedCall) -> Tool:
        name, granted = call.name, call.context.tool_sets
        tool = self.tools.get(name)
        if not tool and name not in TOOLS and self.saved_tools:
            await self._fetch_flows(call.caller)
            tool = self.saved_tools.one(self.settings, call.caller, name)
        if tool and granted is not None and tool.tool_set not in granted:
            raise Blocked(
                f"{name} needs the scope tabyard:{tool.tool_set}, which your token lacks. Get one that has it."
            )
        if tool:
            return tool
        if name in TOOLS:
            raise InvalidArgument(f"{name} is switched off. Start the server with --tools +{TOOLS[name].tool_set}.")
        names = ", ".join(tool.name for tool in await self.tools_of(call.caller))
        raise InvalidArgument(f"there is no tool {name[:60]!r}. Use one of {names}.")
