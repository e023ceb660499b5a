"""Runs a call on this machine's browsers: its deadline, the session's turn, approval and recovery."""

import logging
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from tabyard.browser.page.tab import Tab
from tabyard.core import deadline
from tabyard.core.call_context import LOCAL_CALLER, CallContext
from tabyard.core.quoting import readable
from tabyard.core.settings import Settings
from tabyard.errors import TabyardError
from tabyard.results import Result
from tabyard.runtime.auto_engine.fallback import EngineFallback
from tabyard.runtime.browser_tasks.bridges import Bridges
from tabyard.runtime.dispatch.approvals import approve_write, describe, is_write
from tabyard.runtime.dispatch.base_dispatcher import BaseDispatcher, ValidatedCall
from tabyard.runtime.dispatch.crash_retry import CrashRetry
from tabyard.runtime.dispatch.flow_recorder import trailed
from tabyard.runtime.dispatch.timeline_listener import note_targets, row_of
from tabyard.runtime.monitor.session_monitor import SessionMonitor
from tabyard.runtime.sessions.callers.account import Account
from tabyard.runtime.sessions.manager import SessionManager
from tabyard.runtime.sessions.session import Session
from tabyard.runtime.tool_registry import TOOLS, Effect, Needs, Tool

logger = logging.getLogger(__name__)


@dataclass
class ToolCall:
    """What a tool may reach, on behalf of one caller."""

    caller: str
    settings: Settings
    sessions: SessionManager
    dispatcher: "Dispatcher"

    @property
    def account(self) -> Account:
        return self.sessions.account(self.caller)

    def session(self, name: str) -> Session:
        return self.sessions.get(self.caller, name)

    def current_tab(self, name: str) -> Tab | None:
        session = self.sessions.find(self.caller, name)
        return session.current if session and session.tabs else None


class Dispatcher(BaseDispatcher):
    def __init__(
        self, settings: Settings, tool_sets: list[str] | None = None, has_spans: bool = False, is_remote: bool = False
    ) -> None:
        super().__init__(settings, tool_sets, has_spans, is_remote)
        self.sessions = SessionManager(settings, self.accounts)
        self.desk, self.bridges = SessionMonitor(settings, self.sessions, self.audit_hold), Bridges()

    @property
    def is_ready(self) -> bool:
        return super().is_ready and self.sessions.is_ready

    async def close(self) -> None:
        await self.drain(0)
        await self.sessions.close()
        await self.desk.close()
        self._is_draining = False

    async def call(
        self,
        wanted: str | Tool,
        arguments: dict[str, Any],
        caller: str = LOCAL_CALLER,
        errand: CallContext | None = None,
        **unchecked: Any,
    ) -> Result:
        """The reply waits for the timeline to be stored, so that a crash loses no call that was answered."""
        try:
            result = await super().call(wanted, arguments, caller, errand, **unchecked)
        except TabyardError:
            await self.desk.until_saved(caller)
            raise
        await self.desk.until_saved(caller)
        return result

    async def _carry_out(self, call: ValidatedCall) -> Result:
        if self.desk.is_open:
            call.errand.ask = self.desk.asking(call.caller, call.checked["session"], call.errand.ask)
        if self.desk.is_open and call.errand.needs_turn:
            call.listeners.append(self._show(call))
        return await self.run(call.tool, call.checked, call.caller, call.errand)

    def _show(self, call: ValidatedCall) -> Callable[[dict[str, Any]], None]:
        """Puts the call on the console's timeline. Returns what adds its outcome."""
        tool, errand, redactor = call.tool, call.errand, self.accounts.of(call.caller).redactor
        shown = row_of(tool, call.given, errand, redactor)["arguments"]
        watched, entry = self.desk.begin_call(call.caller, call.checked["session"], tool.name, shown)

        def add_step(name: str, arguments: dict[str, Any], own: CallContext, outcome: str) -> None:
            row = row_of(TOOLS[name], arguments, own, redactor)
            self.desk.add_step(watched, entry, row | {"tool": name, "outcome": outcome})

        errand.on_step = add_step

        def finish(facts: dict[str, Any]) -> None:
            self.desk.end_call(
                watched,
                entry,
                may_have_changed=tool.effect is not Effect.READS or tool.name == "wait_for",
                **row_of(tool, call.given, errand, redactor),
                **redactor.clean_record({"url": errand.url or "", "blocked": errand.blocked, "label": errand.label}),
                **{name: facts[name] for name in ("outcome", "ms", "tokens")},
                reply=readable(call.seen.text),
            )

        return finish

    async def run(
        self, tool: Tool, arguments: dict[str, Any], caller: str, errand: CallContext, is_step: bool = False
    ) -> Result:
        """A step is run by a call that has the session's turn, and within that call's deadline."""
        name, call = arguments["session"], ToolCall(caller, self.settings, self.sessions, self)
        is_data, is_leaving = arguments.get("format") in ("json", "csv"), arguments.get("action") == "switch_tab"
        is_look = TOOLS.get(tool.name) is not tool

        def deed() -> str:
            if is_look:
                return errand.label or ("run a script" if tool.effect is Effect.WRITES else "read the page")
            return errand.mask(describe(call.current_tab(name), tool, arguments))

        may_join = self.sessions.uses_persons_browser and not arguments.get("engine")
        attempts = CrashRetry(self.sessions, caller, name, tool, is_data or is_look, is_leaving, deed, may_join)
        routing = EngineFallback(self.sessions, caller, name, tool, is_continuing=bool(arguments.get("cursor")))

        async def run_tool() -> Result:
            return await tool.run(call, **arguments)

        async def run_approved() -> Result:
            if is_look:
                return await run_tool()
            if self.desk.is_open:
                note_targets(call.current_tab(name), arguments, errand)
            if self.settings.approve_writes and is_write(tool, arguments) and (tab := call.current_tab(name)):
                await approve_write(tab, self.settings, tool, arguments)
            if not self._has_flows or errand.is_aside:
                return await run_tool()
            return await trailed(lambda: self.sessions.seat(caller, name), tool.name, arguments, run_tool)

        async def run_whole() -> Result:
            if tool.needs is Needs.STEPS:
                return await attempts.run_steps(run_tool) if errand.needs_turn else await run_tool()
            async with self.desk.step(caller, name, tool.effect is Effect.WRITES, is_write(tool, arguments)):
                return await attempts.run(lambda: routing.run(run_approved))

        advice = "Give parallel agents a session each."
        for asking in [other for key, other in self._running.values() if key == (caller, name) and other.is_asking]:
            advice = "It waits for a person's answer; close_page withdraws the question."
            if tool.needs is Needs.NOTHING:
                asking.withdraw_question()
        seconds = tool.seconds(arguments, self.settings)
        async with self._in_time(seconds, (caller, name), errand, deadline.current() if is_step else None):
            try:
                if is_step:
                    with self.sessions.visit(caller, name):
                        return await run_whole()
                async with self.sessions.turn(caller, name, advice) if errand.needs_turn else nullcontext():
                    return await run_whole()
            except TabyardError:
                raise
            except Exception as error:  # noqa: BLE001 (a bug must not end the session, nor show an agent a traceback)
                trace = self.sessions.account(caller).redactor.clean_record(traceback.format_exc())
                logger.error("%s failed", tool.name, extra={"traceback": trace})
                raise TabyardError(
                    f"{tool.name} failed with {error!r:.200}. Take a snapshot, and please report this."
                ) from None
