"""What every call passes, wherever it then runs: validation, limits, redaction and the audit log."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from tabyard.core import deadline
from tabyard.core.call_context import LOCAL_CALLER, CallContext, running
from tabyard.core.quoting import readable
from tabyard.core.settings import Settings
from tabyard.core.storage.data_folder import remove_abandoned_drafts, restrict_data_folder
from tabyard.errors import Blocked, InvalidArgument, ShuttingDown, StorageFailed, TabyardError
from tabyard.results import Result
from tabyard.runtime.dispatch.audit_log import AuditLog
from tabyard.runtime.dispatch.instrumentation import CallRecord, observe
from tabyard.runtime.dispatch.remote_files import RemoteFiles
from tabyard.runtime.dispatch.typed_value_masking import clean_error, clean_reply, remember_sensitive
from tabyard.runtime.dispatch.wording import for_intent_alone
from tabyard.runtime.sessions.callers.account import Accounts
from tabyard.runtime.tool_registry import SAVED, TOOLS, Needs, Tool

_UNWINDING_S = 2

logger = logging.getLogger(__name__)


@dataclass
class ValidatedCall:
    tool: Tool
    # The arguments as they came, and with their defaults.
    given: dict[str, Any]
    checked: dict[str, Any]
    caller: str
    errand: CallContext
    seen: CallRecord
    # Each is told the call's facts when it has ended.
    listeners: list[Callable[[dict[str, Any]], None]]


class BaseDispatcher(ABC):
    def __init__(self, settings: Settings, tool_sets: list[str] | None, has_spans: bool, is_remote: bool) -> None:
        """Without `tool_sets`, every tool can be called. With `has_spans`, the front starts each call's span."""
        self.settings = settings
        restrict_data_folder(settings.data_dir)
        remove_abandoned_drafts(settings.data_dir)
        self.accounts = Accounts(settings, is_remote)
        self.audit = AuditLog(settings, is_remote)
        self.files = RemoteFiles(settings)
        self.tools = {name: tool for name, tool in TOOLS.items() if tool_sets is None or tool.tool_set in tool_sets}
        self._has_flows = tool_sets is None or "flows" in tool_sets
        self._has_spans = has_spans
        self._running: dict[deadline.Deadline, tuple[tuple[str, str], CallContext]] = {}
        self._is_quiet = asyncio.Event()
        self._is_draining = False

    @property
    def is_ready(self) -> bool:
        return not self._is_draining

    @abstractmethod
    async def _carry_out(self, call: ValidatedCall) -> Result: ...

    async def call(
        self,
        wanted: str | Tool,
        arguments: dict[str, Any],
        caller: str = LOCAL_CALLER,
        errand: CallContext | None = None,
        **unchecked: Any,
    ) -> Result:
        """A front that has read a flow from a file gives the tool itself. `unchecked` are its private arguments."""
        name = wanted if isinstance(wanted, str) else wanted.name
        account, errand = self.accounts.of(caller), errand or CallContext()
        errand.mask = account.redactor.clean
        reword = str if self.offers("open_page", errand) else for_intent_alone
        told: list[Callable[[dict[str, Any]], None]] = []
        told.append(lambda facts: self.audit.write(facts, arguments, errand, account.redactor))

        def tell(facts: dict[str, Any]) -> None:
            redactor = account.redactor
            remember_sensitive(name, arguments, errand, redactor)
            # A worker's gateway, which logs these, does not know what was typed.
            errand.url = redactor.clean_record(errand.url)
            errand.approvals = [(redactor.clean_record(deed), is_given) for deed, is_given in errand.approvals]
            # The audit log has no replies, and cleaning a long one takes time.
            if len(told) > 1:
                seen.text = clean_reply(seen.text, facts["outcome"] != "ok", name, arguments, errand, redactor)
            for each in told:
                each(facts)

        is_known = name in TOOLS or name in self.tools
        with running(errand), observe(name if is_known else "unknown", caller, self._has_spans, tell) as seen:
            seen.session = account.redactor.clean_record(str(arguments.get("session") or "default")[:100])
            try:
                tool = await self._tool(name, caller, errand) if isinstance(wanted, str) else wanted
                if tool is not self.tools.get(name):
                    seen.flow = name
                checked = tool.validate(arguments) | unchecked
                if self._is_draining:
                    raise ShuttingDown("the server is stopping, and ran nothing. Call again once it is back.")
                # Giving something back is always allowed.
                if tool.needs is not Needs.NOTHING:
                    self.audit.refuse_if_broken()
                    account.admit_call()
                    errand.was_admitted = True
                result = await self._carry_out(ValidatedCall(tool, arguments, checked, caller, errand, seen, told))
                result = account.redactor.clean(result)
            except TabyardError as error:
                message = readable(clean_error(error.message, name, arguments, errand, account.redactor))
                raise type(error)(reword(message) if errand.was_admitted else message, error.retry_after) from None
            seen.text = reword(result.text)
            return result if reword is str else replace(result, text=seen.text)

    def offers(self, name: str, errand: CallContext) -> bool:
        return name in self.tools and (errand.tool_sets is None or self.tools[name].tool_set in errand.tool_sets)

    async def tools_of(self, caller: str) -> list[Tool]:
        if not self._has_flows:
            return list(self.tools.values())
        try:
            await self._fetch_flows(caller)
        except StorageFailed as error:
            logger.error("the flows that are listed may be out of date", extra={"reason": error.message})
        return [*self.tools.values(), *SAVED.all(self.settings, caller)]

    def audit_hold(self, caller: str, session: str, what: str) -> None:
        facts = {"caller": caller, "session": session, "tool": what, "outcome": "ok", "ms": 0, "tokens": 0}
        self.audit.write(facts, {}, CallContext(was_admitted=True), self.accounts.of(caller).redactor)

    async def drain(self, seconds: float) -> None:
        """Refuses new calls, and lets the running ones finish. Those that take longer end with an error."""
        self._is_draining = True
        await self._until_quiet(seconds)
        for limit in self._running:
            limit.cut_short()
        await self._until_quiet(_UNWINDING_S)

    @asynccontextmanager
    async def _in_time(
        self, seconds: float, key: tuple[str, str], errand: CallContext, outer: deadline.Deadline | None = None
    ) -> AsyncIterator[deadline.Deadline]:
        async with deadline.limit(seconds, outer) as limit:
            self._running[limit] = key, errand
            self._is_quiet.clear()
            try:
                yield limit
            finally:
                del self._running[limit]
                if not self._running:
                    self._is_quiet.set()

    async def _until_quiet(self, seconds: float) -> None:
        if self._running:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_quiet.wait(), seconds)

    async def _fetch_flows(self, caller: str) -> None:  # noqa: B027
        """Brings the caller's folder of flows up to date, if they are kept elsewhere."""

    async def _tool(self, name: str, caller: str, errand: CallContext) -> Tool:
        if may_be_saved := name not in TOOLS and name not in self.tools and self._has_flows:
            await self._fetch_flows(caller)
        if tool := SAVED.one(self.settings, caller, name) if may_be_saved else self.tools.get(name):
            if errand.tool_sets is not None and tool.tool_set not in errand.tool_sets:
                raise Blocked(
                    f"{name} needs the scope tabyard:{tool.tool_set}, which your token lacks. Get one that has it."
                )
            return tool
        if name in TOOLS:
            raise InvalidArgument(f"{name} is switched off. Start the server with --tools +{TOOLS[name].tool_set}.")
        names = ", ".join(tool.name for tool in await self.tools_of(caller))
        raise InvalidArgument(f"there is no tool {name[:60]!r}. Use one of {names}.")
