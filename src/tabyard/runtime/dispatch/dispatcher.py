"""Runs tool calls on this machine's browsers."""

import logging
import traceback
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

from tabyard.core import hints
from tabyard.core.settings import Settings
from tabyard.errors import TabyardError
from tabyard.results import Result
from tabyard.runtime.browser_tasks.bridges import BridgeRegistry
from tabyard.runtime.dispatch.auto_engine.fallback import fall_back_to_chromium
from tabyard.runtime.dispatch.base_dispatcher import BaseDispatcher
from tabyard.runtime.dispatch.listeners.audit_log import AuditLog
from tabyard.runtime.dispatch.listeners.console_timeline import TimelineListener
from tabyard.runtime.dispatch.listeners.flow_recorder import FlowRecorder
from tabyard.runtime.dispatch.pipeline import CallListener, DispatchedCall, Proceed, Stage, chain
from tabyard.runtime.dispatch.stages.crash_retry import retry_after_crash
from tabyard.runtime.dispatch.stages.masking import mask_reply
from tabyard.runtime.dispatch.stages.what_needs_approval import require_approval
from tabyard.runtime.dispatch.tool_registry import Effect, Needs, Trait
from tabyard.runtime.monitor.session_monitor import SessionMonitor
from tabyard.runtime.scripts.session_scripts import SessionScripts
from tabyard.runtime.sessions.callers.account import Account
from tabyard.runtime.sessions.manager import SessionManager
from tabyard.runtime.sessions.session import Session

logger = logging.getLogger(__name__)


@dataclass
class ToolCall:
    """A tool's first argument: what it may reach, on behalf of one caller."""

    caller: str
    settings: Settings
    sessions: SessionManager
    dispatcher: "Dispatcher"

    @property
    def account(self) -> Account:
        return self.sessions.account(self.caller)

    def session(self, name: str) -> Session:
        return self.sessions.get(self.caller, name)


class Dispatcher(BaseDispatcher):
    """The dispatcher of one machine or worker pod. It owns the sessions, and runs each call through `_stages`."""

    def __init__(
        self,
        settings: Settings,
        tool_sets: list[str] | None = None,
        has_spans: bool = False,
        is_remote: bool = False,
        audit: AuditLog | None = None,
    ) -> None:
        if is_remote:
            # This machine is not the callers' own.
            settings = settings.model_copy(update={"local_files": None, "check_loopback_certificates": True})
        super().__init__(settings, tool_sets, has_spans, is_remote, audit)
        self.sessions = SessionManager(settings, self.accounts)
        self.sessions.records_logs = "page_log" in self.tools
        self.monitor = SessionMonitor(settings, self.sessions, self.audit_hold)
        self.bridges = BridgeRegistry()
        self.scripts = SessionScripts(settings, self.sessions)
        self.listeners.append(TimelineListener(self.monitor, self.sessions))
        if self.saved_tools:
            self.listeners.append(FlowRecorder(self.sessions))
        # From the outermost inwards. A client's call comes here through the stages of `BaseDispatcher.call`.
        self._stages: list[Stage] = [
            self._enforce_deadline,
            self._lock_session,
            partial(retry_after_crash, self.sessions),
            partial(fall_back_to_chromium, self.sessions),
            partial(require_approval, self.sessions, settings),
        ]

    @property
    def is_ready(self) -> bool:
        return super().is_ready and self.sessions.is_ready

    async def close(self) -> None:
        await self.drain(0)
        self.scripts.close()
        await self.sessions.close()
        await self.monitor.close()
        await self.audit.flush()
        self._is_draining = False

    def run(self, call: DispatchedCall) -> Awaitable[Result]:
        return chain(call, self._stages, partial(self._run_tool, call))()

    async def admit_step(self, account: Account) -> None:
        """Counts a further step of a call against its caller's budgets, or raises."""
        account.admit_step()

    async def run_masked(self, step: DispatchedCall) -> Result:
        """Runs a step whose result or error goes to code that the caller wrote."""
        return await mask_reply(step, partial(self.run, step))

    async def _enforce_deadline(self, call: DispatchedCall, proceed: Proceed) -> Result:
        """Ends the call in time, and always with a typed error."""
        async with self._running.limit(call, call.tool.seconds(call.arguments, self.settings)):
            try:
                return await proceed()
            except TabyardError:
                raise
            except Exception as error:  # noqa: BLE001 (a bug must not end the session, nor show an agent a traceback)
                trace = call.account.redactor.redact_record(traceback.format_exc())
                logger.error("%s failed", call.name, extra={"traceback": trace})
                raise TabyardError(
                    f"{call.name} failed with {error!r:.200}. {hints.TAKE_SNAPSHOT}, and please report this."
                ) from None

    async def _lock_session(self, call: DispatchedCall, proceed: Proceed) -> Result:
        """Waits for the session's earlier calls, and for a person who has taken it over."""
        advice = "Give parallel agents a session each."
        for other in self._running.in_session_of(call):
            if other.context.approvals.is_waiting:
                advice = f"It waits for a person's answer; {hints.CLOSE_PAGE} withdraws the question."
                if call.tool.needs is Needs.NOTHING:
                    other.context.approvals.withdraw()
        async with AsyncExitStack() as held:
            if call.is_step:
                held.enter_context(self.sessions.call_scope(call.caller, call.session))
            elif call.context.needs_lock:
                await held.enter_async_context(self.sessions.lock(call.caller, call.session, advice))
                held.callback(self.scripts.close_ended, call.caller, call.session)
                self.scripts.close_ended(call.caller, call.session)
                if Trait.RUNS_SCRIPT not in call.traits:
                    self.scripts.end_paused(call.caller, call.session)
            if call.tool.needs is not Needs.STEPS:
                is_action = call.tool.effect is Effect.WRITES
                await held.enter_async_context(
                    self.monitor.agent_step(call.caller, call.session, is_action, call.acts_on_page)
                )
            for listener in self._tool_listeners(call):
                listener.session_locked(call)
            return await proceed()

    async def _run_tool(self, call: DispatchedCall) -> Result:
        listeners = self._tool_listeners(call)
        for listener in listeners:
            listener.before_tool(call)
        try:
            result = await call.tool.run(ToolCall(call.caller, self.settings, self.sessions, self), **call.arguments)
        except BaseException as error:
            for listener in listeners:
                listener.after_tool(call, error)
            raise
        for listener in listeners:
            listener.after_tool(call, result)
        return result

    def _tool_listeners(self, call: DispatchedCall) -> list[CallListener]:
        return self.listeners if call.is_plain_tool else []
