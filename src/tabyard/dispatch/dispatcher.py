"""The one path that every call takes: validation, limits, deadline, the session's turn, recovery, redaction."""

import asyncio
import logging
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

from tabyard import deadline
from tabyard.desk.desk import Desk
from tabyard.dispatch.approvals import approve_write, describe, is_write
from tabyard.dispatch.attempts import Attempts
from tabyard.dispatch.audit import AuditLog, loggable
from tabyard.dispatch.observing import Observation, observe
from tabyard.dispatch.registry import SAVED, TOOLS, Effect, Needs, Tool
from tabyard.dispatch.routing import Routing
from tabyard.dispatch.trailing import trailed
from tabyard.dispatch.wording import for_intent_alone
from tabyard.errand import LOCAL_CALLER, Errand, running
from tabyard.errors import Blocked, InvalidArgument, ShuttingDown, TabyardError
from tabyard.page.tab import Tab
from tabyard.results import Result
from tabyard.sessions.manager import Sessions
from tabyard.sessions.session import Session
from tabyard.settings import Settings
from tabyard.tasks.bridges import Bridges
from tabyard.view.quoting import readable

_UNWINDING_S = 2

logger = logging.getLogger(__name__)


@dataclass
class Call:
    """What a tool may reach, on behalf of one caller."""

    caller: str
    settings: Settings
    sessions: Sessions
    dispatcher: "Dispatcher"

    def session(self, name: str) -> Session:
        return self.sessions.get(self.caller, name)


class Dispatcher:
    def __init__(
        self, settings: Settings, tool_sets: list[str] | None = None, has_spans: bool = False, is_remote: bool = False
    ) -> None:
        """Without `tool_sets`, every tool can be called. With `has_spans`, the front starts each call's span."""
        self.settings = settings
        self.sessions = Sessions(settings, is_remote)
        self.audit = AuditLog(settings, is_remote)
        self.desk, self.bridges = Desk(settings, self.sessions), Bridges()
        self.desk.on_hold = self._audit_hold
        self.tools = {name: tool for name, tool in TOOLS.items() if tool_sets is None or tool.tool_set in tool_sets}
        self._keeps_trails = tool_sets is None or "flows" in tool_sets
        self._has_spans = has_spans
        self._running: dict[deadline.Deadline, tuple[tuple[str, str], Errand]] = {}
        self._is_quiet = asyncio.Event()
        self._is_draining = False

    @property
    def is_ready(self) -> bool:
        return not self._is_draining and self.sessions.is_ready

    async def call(
        self,
        wanted: str | Tool,
        arguments: dict[str, Any],
        caller: str = LOCAL_CALLER,
        errand: Errand | None = None,
        **unchecked: Any,
    ) -> Result:
        """A front that has read a flow from a file gives the tool itself. `unchecked` are its private arguments."""
        name = wanted if isinstance(wanted, str) else wanted.name
        account, errand = self.sessions.account(caller), errand or Errand()
        errand.mask = account.redactor.clean
        reword = str if self.offers("open_page", errand) else for_intent_alone
        told: list[Callable[[dict[str, Any]], None]] = []
        told.append(lambda facts: self.audit.write(facts, arguments, errand, account.redactor))

        def tell(facts: dict[str, Any]) -> None:
            for each in told:
                each(facts)

        is_known = name in TOOLS or name in self.tools
        with running(errand), observe(name if is_known else "unknown", caller, self._has_spans, tell) as seen:
            seen.session = account.redactor.clean(str(arguments.get("session") or "default")[:100])
            try:
                tool = self._tool(name, caller, errand) if isinstance(wanted, str) else wanted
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
                if self.desk.is_open:
                    errand.ask = self.desk.asking(caller, checked["session"], errand.ask)
                if self.desk.is_open and errand.needs_turn:
                    told.append(self._show(tool, arguments, caller, checked["session"], errand, seen))
                result = account.redactor.clean(await self.run(tool, checked, caller, errand))
            except TabyardError as error:
                message = readable(account.redactor.clean(error.message))
                raise type(error)(reword(message) if errand.was_admitted else message, error.retry_after) from None
            seen.text = reword(result.text)
            return result if reword is str else replace(result, text=seen.text)

    def _show(
        self, tool: Tool, arguments: dict[str, Any], caller: str, session: str, errand: Errand, seen: Observation
    ) -> Callable[[dict[str, Any]], None]:
        """Puts the call on the console's timeline. Returns what adds its outcome."""
        redactor, given = self.sessions.account(caller).redactor, {k: v for k, v in arguments.items() if k != "session"}
        watched, entry = self.desk.begin_call(caller, session, tool.name, loggable(tool.name, given, errand, redactor))

        def finish(facts: dict[str, Any]) -> None:
            self.desk.end_call(
                watched,
                entry,
                may_have_changed=tool.effect is not Effect.READS or tool.name == "wait_for",
                arguments=loggable(tool.name, given, errand, redactor),
                **redactor.clean({"url": errand.url or "", "blocked": errand.blocked, "label": errand.label}),
                **{name: facts[name] for name in ("outcome", "ms", "tokens")},
                reply=readable(seen.text),
            )

        return finish

    def _audit_hold(self, caller: str, session: str, what: str) -> None:
        facts = {"caller": caller, "session": session, "tool": what, "outcome": "ok", "ms": 0, "tokens": 0}
        self.audit.write(facts, {}, Errand(was_admitted=True), self.sessions.account(caller).redactor)

    def offers(self, name: str, errand: Errand) -> bool:
        return name in self.tools and (errand.tool_sets is None or self.tools[name].tool_set in errand.tool_sets)

    def tools_of(self, caller: str) -> list[Tool]:
        return [*self.tools.values(), *(SAVED.all(self.settings, caller) if self._keeps_trails else ())]

    async def drain(self, seconds: float) -> None:
        """Refuses new calls, and lets the running ones finish. Those that take longer end with an error."""
        self._is_draining = True
        await self._until_quiet(seconds)
        for limit in self._running:
            limit.cut_short()
        await self._until_quiet(_UNWINDING_S)

    async def close(self) -> None:
        await self.drain(0)
        await self.sessions.close()
        await self.desk.close()
        self._is_draining = False

    async def _until_quiet(self, seconds: float) -> None:
        if self._running:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_quiet.wait(), seconds)

    def _tool(self, name: str, caller: str, errand: Errand) -> Tool:
        may_be_saved = name not in TOOLS and self._keeps_trails
        if tool := SAVED.one(self.settings, caller, name) if may_be_saved else self.tools.get(name):
            if errand.tool_sets is not None and tool.tool_set not in errand.tool_sets:
                raise Blocked(
                    f"{name} needs the scope tabyard:{tool.tool_set}, which your token lacks. Get one that has it."
                )
            return tool
        if name in TOOLS:
            raise InvalidArgument(f"{name} is switched off. Start the server with --tools +{TOOLS[name].tool_set}.")
        names = ", ".join(tool.name for tool in self.tools_of(caller))
        raise InvalidArgument(f"there is no tool {name[:60]!r}. Use one of {names}.")

    async def run(
        self, tool: Tool, arguments: dict[str, Any], caller: str, errand: Errand, is_step: bool = False
    ) -> Result:
        """A step is run by a call that has the session's turn, and within that call's deadline."""
        name, call = arguments["session"], Call(caller, self.settings, self.sessions, self)
        is_data, is_leaving = arguments.get("format") in ("json", "csv"), arguments.get("action") == "switch_tab"
        is_look = TOOLS.get(tool.name) is not tool

        def current_tab() -> Tab | None:
            session = self.sessions.find(caller, name)
            return session.current if session and session.tabs else None

        def deed() -> str:
            if is_look:
                return errand.label or ("run a script" if tool.effect is Effect.WRITES else "read the page")
            return errand.mask(describe(current_tab(), tool, arguments))

        may_join = self.sessions.uses_persons_browser and not arguments.get("engine")
        attempts = Attempts(self.sessions, caller, name, tool, is_data or is_look, is_leaving, deed, may_join)
        routing = Routing(self.sessions, caller, name, tool, is_continuing=bool(arguments.get("cursor")))

        async def run_tool() -> Result:
            return await tool.run(call, **arguments)

        async def run_approved() -> Result:
            if is_look:
                return await run_tool()
            if self.settings.approve_writes and is_write(tool, arguments) and (tab := current_tab()):
                await approve_write(tab, self.settings, tool, arguments)
            if not self._keeps_trails or errand.is_aside:
                return await run_tool()
            return await trailed(lambda: self.sessions.seat(caller, name), tool.name, arguments, run_tool)

        async def run_whole() -> Result:
            if tool.needs is Needs.STEPS:
                return await run_tool()
            async with self.desk.step(caller, name, tool.effect is Effect.WRITES, is_write(tool, arguments)):
                return await attempts.run(lambda: routing.run(run_approved))

        advice = "Give parallel agents a session each."
        for asking in [other for key, other in self._running.values() if key == (caller, name) and other.is_asking]:
            advice = "It waits for a person's answer; close_page withdraws the question."
            if tool.needs is Needs.NOTHING:
                asking.withdraw_question()
        seconds = tool.seconds(arguments, self.settings)
        async with deadline.limit(seconds, deadline.current() if is_step else None) as limit:
            self._running[limit] = (caller, name), errand
            self._is_quiet.clear()
            try:
                if is_step:
                    with self.sessions.visit(caller, name):
                        return await run_whole()
                async with self.sessions.turn(caller, name, advice) if errand.needs_turn else nullcontext():
                    return await run_whole()
            except TabyardError:
                raise
            except Exception as error:  # noqa: BLE001 (a bug must not end the session, nor show an agent a traceback)
                trace = self.sessions.account(caller).redactor.clean(traceback.format_exc())
                logger.error("%s failed", tool.name, extra={"traceback": trace})
                raise TabyardError(
                    f"{tool.name} failed with {error!r:.200}. Take a snapshot, and please report this."
                ) from None
            finally:
                del self._running[limit]
                if not self._running:
                    self._is_quiet.set()
