"""The one path that every call takes: validation, deadline, the session's turn, typed errors, redaction."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tabyard import deadline
from tabyard.cdp.connection import CdpError, TargetGone
from tabyard.dispatch.registry import TOOLS, Tool
from tabyard.errors import Crashed, InvalidArgument, NoPage, OutcomeUnknown, StaleRef, TabyardError
from tabyard.page.document import DocumentGone
from tabyard.results import Result
from tabyard.sessions.manager import Sessions
from tabyard.sessions.session import Session
from tabyard.settings import Settings
from tabyard.view.quoting import readable

if TYPE_CHECKING:
    from tabyard.store import Store

LOCAL_CALLER = "local"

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
    def __init__(self, settings: Settings, tool_sets: list[str] | None = None) -> None:
        """Without `tool_sets`, every tool can be called."""
        self.settings = settings
        self.sessions = Sessions(settings)
        self.tools = {name: tool for name, tool in TOOLS.items() if tool_sets is None or tool.tool_set in tool_sets}

    async def call(self, name: str, arguments: dict[str, Any], caller: str = LOCAL_CALLER) -> Result:
        redactor = self.sessions.redactor(caller)
        try:
            tool = self._tool(name)
            return redactor.clean(await self._run(tool, tool.validate(arguments), caller))
        except TabyardError as error:
            raise type(error)(readable(redactor.clean(error.message))) from None

    async def close(self) -> None:
        await self.sessions.close()

    def _tool(self, name: str) -> Tool:
        if name in self.tools:
            return self.tools[name]
        if name in TOOLS:
            raise InvalidArgument(f"{name} is switched off. Start the server with --tools +{TOOLS[name].tool_set}.")
        raise InvalidArgument(f"there is no tool {name[:60]!r}. Use one of {', '.join(self.tools)}.")

    async def _run(self, tool: Tool, arguments: dict[str, Any], caller: str) -> Result:
        seconds = self.settings.timeout + (tool.extra_seconds(arguments) if tool.extra_seconds else 0)
        async with deadline.limit(seconds) as limit, self.sessions.turn(caller, arguments["session"]):
            try:
                return await tool.run(Call(caller, self.settings, self.sessions), **arguments)
            except (CdpError, DocumentGone) as error:
                raise self._translate(
                    error, self.sessions.find(caller, arguments["session"]), limit.sent_input
                ) from None
            except TabyardError:
                raise
            except Exception as error:
                # A bug must not end the session, nor show an agent a traceback.
                logger.exception("%s failed", tool.name)
                raise TabyardError(
                    f"{tool.name} failed with {error!r:.200}. Take a snapshot, and please report this."
                ) from None

    @staticmethod
    def _translate(error: Exception, session: Session | None, sent_input: bool) -> TabyardError:
        if session is None or not session.context.alive:
            return Crashed("the browser died during the call. Start again with open_page.")
        if sent_input:
            return OutcomeUnknown("the page went away after the input was sent. Take a snapshot before repeating it.")
        if isinstance(error, TargetGone):
            return NoPage("the tab closed during the call. Take a snapshot, or use open_page.")
        if isinstance(error, DocumentGone):
            return StaleRef("the page navigated during the call. Take a snapshot.")
        return TabyardError(f"the browser refused a command ({error}). Take a snapshot, or load the page again.")
