"""The one path that every call takes: validation, limits, deadline, the session's turn, recovery, redaction."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tabyard import deadline
from tabyard.dispatch.attempts import Attempts
from tabyard.dispatch.observing import observe
from tabyard.dispatch.registry import TOOLS, Needs, Tool
from tabyard.errors import InvalidArgument, ShuttingDown, TabyardError
from tabyard.results import Result
from tabyard.sessions.manager import Sessions
from tabyard.sessions.session import Session
from tabyard.settings import Settings
from tabyard.view.quoting import readable

if TYPE_CHECKING:
    from tabyard.store import Store

LOCAL_CALLER = "local"
_UNWINDING_S = 2

logger = logging.getLogger(__name__)


@dataclass
class Call:
    """What a tool may reach, on behalf of one caller."""

    caller: str
    settings: Settings
    sessions: Sessions

    def session(self, name: str) -> Session:
        return self.sessions.get(self.caller, name)

    @cached_property
    def store(self) -> "Store":
        from tabyard.store import Store

        return Store(self.settings.data_dir)


class Dispatcher:
    def __init__(self, settings: Settings, tool_sets: list[str] | None = None, has_spans: bool = False) -> None:
        """Without `tool_sets`, every tool can be called. With `has_spans`, the front starts each call's span."""
        self.settings = settings
        self.sessions = Sessions(settings)
        self.tools = {name: tool for name, tool in TOOLS.items() if tool_sets is None or tool.tool_set in tool_sets}
        self._has_spans = has_spans
        self._running: set[deadline.Deadline] = set()
        self._is_quiet = asyncio.Event()
        self._is_draining = False

    async def call(self, name: str, arguments: dict[str, Any], caller: str = LOCAL_CALLER) -> Result:
        account = self.sessions.account(caller)
        with observe(name if name in TOOLS else "unknown", caller, self._has_spans) as seen:
            try:
                tool = self._tool(name)
                arguments = tool.validate(arguments)
                seen.session = account.redactor.clean(arguments["session"])
                if self._is_draining:
                    raise ShuttingDown("the server is stopping, and ran nothing. Call again once it is back.")
                # Giving something back is always allowed.
                if tool.needs is not Needs.NOTHING:
                    account.admit_call()
                result = account.redactor.clean(await self._run(tool, arguments, caller))
            except TabyardError as error:
                raise type(error)(readable(account.redactor.clean(error.message)), error.retry_after) from None
            seen.text = result.text
            return result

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
        self._is_draining = False

    async def _until_quiet(self, seconds: float) -> None:
        if self._running:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_quiet.wait(), seconds)

    def _tool(self, name: str) -> Tool:
        if name in self.tools:
            return self.tools[name]
        if name in TOOLS:
            raise InvalidArgument(f"{name} is switched off. Start the server with --tools +{TOOLS[name].tool_set}.")
        raise InvalidArgument(f"there is no tool {name[:60]!r}. Use one of {', '.join(self.tools)}.")

    async def _run(self, tool: Tool, arguments: dict[str, Any], caller: str) -> Result:
        seconds = self.settings.timeout + (tool.extra_seconds(arguments) if tool.extra_seconds else 0)
        name, call = arguments["session"], Call(caller, self.settings, self.sessions)
        is_data, is_leaving = arguments.get("format") in ("json", "csv"), arguments.get("action") == "switch_tab"
        attempts = Attempts(self.sessions, caller, name, tool, is_data, is_leaving)
        async with deadline.limit(seconds) as limit:
            self._running.add(limit)
            self._is_quiet.clear()
            try:
                async with self.sessions.turn(caller, name):
                    return await attempts.run(lambda: tool.run(call, **arguments))
            except TabyardError:
                raise
            except Exception as error:
                # A bug must not end the session, nor show an agent a traceback.
                logger.exception("%s failed", tool.name)
                raise TabyardError(
                    f"{tool.name} failed with {error!r:.200}. Take a snapshot, and please report this."
                ) from None
            finally:
                self._running.discard(limit)
                if not self._running:
                    self._is_quiet.set()
