"""The Python API: the `Tabyard` class."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.settings import load_settings
from tabyard.errors import InvalidArgument, Unsupported
from tabyard.intent_results import Replayed
from tabyard.interfaces.console.access_tokens import PAGE_TOKEN_HOURS, ConsoleTokens
from tabyard.interfaces.console.local_server import LocalConsoleServer
from tabyard.results import Found, FoundElement, Result
from tabyard.runtime.dispatch.dispatcher import Dispatcher, ToolCall
from tabyard.runtime.dispatch.tool_registry import TOOLS, Arguments, Tool, with_refs
from tabyard.tools import actions, browser_tasks, debug, flows, intent, open_and_close, reading, scripts, site, tables
from tabyard.tools import check_page as checking
from tabyard.tools import extract as extracting
from tabyard.tools import interact as interacting
from tabyard.tools import overrides as overriding
from tabyard.tools import page_log as logs
from tabyard.tools import session_state as state
from tabyard.tools.tool_context import ToolContext

_P = ParamSpec("_P")
_R = TypeVar("_R")


def _method(
    run: Callable[Concatenate[ToolCall, _P], Awaitable[_R]],
) -> Callable[Concatenate["Tabyard", _P], Coroutine[Any, Any, _R]]:
    """A tool as a method with the tool's own signature."""
    names = [parameter.name for parameter in TOOLS[run.__name__].parameters]

    @functools.wraps(run)
    async def method(yard: "Tabyard", /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        positional = dict(zip(names, args, strict=False))
        if len(args) > len(names) or positional.keys() & kwargs.keys():
            raise InvalidArgument(f"too many arguments. {run.__name__} takes: {', '.join(names)}.")
        return cast(_R, await call_tool(yard, run.__name__, with_refs(positional | kwargs)))

    return method


async def call_tool(yard: "Tabyard", tool: str | Tool, arguments: Arguments, **private: Any) -> Result:
    """Runs a tool, or the one of that name. `private` is as in `BaseDispatcher.call`."""
    yard._console_server.start()
    return await yard._dispatcher.call(tool, arguments, **private)


def dispatcher_of(yard: "Tabyard") -> Dispatcher:
    """For the interfaces that are built on this one."""
    return yard._dispatcher


class Tabyard:
    """Every tool as an async method. Keyword arguments are settings: `Tabyard(headed=True, timeout=60)`."""

    def __init__(self, *, config: str | Path | None = None, **settings: Any) -> None:
        self._dispatcher = Dispatcher(load_settings(config, **settings))
        self._dispatcher.sessions.serves_a_program = True
        self._console_server = LocalConsoleServer(self._dispatcher)

    async def __aenter__(self) -> Self:
        self._console_server.start()
        self._dispatcher.sessions.warm_up()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """End every session and stop the browser."""
        await self._dispatcher.close()
        await self._console_server.close()

    def context(self, session: str = "default", caller: str = LOCAL_CALLER) -> ToolContext:
        """For a tool in your own server. Give each of its users a `caller`: none can reach another's pages."""
        return ToolContext(self._dispatcher, caller, session)

    async def bridge_tag(self, origin: str, caller: str = LOCAL_CALLER, hours: float = PAGE_TOKEN_HOURS) -> str:
        """The script tag with which a page on this origin takes the caller's tasks."""
        url = self._console_url("browser_tasks")
        return await asyncio.to_thread(
            ConsoleTokens(self._dispatcher.settings).create_script_tag, url, caller, origin, hours
        )

    async def console_link(self, caller: str = LOCAL_CALLER) -> str:
        """A link to the caller's console. It signs one browser tab in, once."""
        return await asyncio.to_thread(
            ConsoleTokens(self._dispatcher.settings).create_link, self._console_url("console"), caller
        )

    def _console_url(self, setting: str) -> str:
        if not getattr(self._dispatcher.settings, setting):
            raise Unsupported(f"that is switched off. Use Tabyard({setting}=True).")
        self._console_server.start()
        return self._console_server.url

    async def replay(
        self, flow: str | Path, variables: Mapping[str, object] | None = None, session: str = "default"
    ) -> Replayed:
        """Run a flow, by its name or its file's path."""
        from tabyard.features.flows import flow_files
        from tabyard.features.flows.flow_tool import FlowTool

        folder = self._dispatcher.settings.flows_of(LOCAL_CALLER)
        tool = FlowTool(await asyncio.to_thread(lambda: flow_files.load(flow_files.find_file(folder, str(flow)))))
        return cast(Replayed, await call_tool(self, tool, {**(variables or {}), "session": session}))

    async def find(self, selector: str | FoundElement, session: str = "default") -> list[FoundElement]:
        """Every visible element that the selector matches now, perhaps none."""
        found = await call_tool(self, "find", {"selector": str(selector), "session": session})
        return cast(Found, found).elements

    open_page = _method(open_and_close.open_page)
    snapshot = _method(reading.snapshot)
    get_text = _method(reading.get_text)
    click = _method(actions.click)
    type_text = _method(actions.type_text)
    fill_form = _method(actions.fill_form)
    interact = _method(interacting.interact)
    wait_for = _method(reading.wait_for)
    extract_table = _method(tables.extract_table)
    screenshot = _method(reading.screenshot)
    session_state = _method(state.session_state)
    close_page = _method(open_and_close.close_page)
    run = _method(scripts.run)
    rename_download = _method(scripts.rename_download)
    navigate = _method(intent.navigate)
    act = _method(intent.act)
    observe = _method(intent.observe)
    extract = _method(extracting.extract)
    save_flow = _method(flows.save_flow)
    get_html = _method(debug.get_html)
    evaluate = _method(debug.evaluate)
    page_log = _method(logs.page_log)
    check_page = _method(checking.check_page)
    emulate = _method(overriding.emulate)
    mock = _method(overriding.mock)
    browser_task = _method(browser_tasks.browser_task)
    ask_human = _method(browser_tasks.ask_human)
    read_pages = _method(site.read_pages)
    site_info = _method(site.site_info)
    call_site_tool = _method(site.call_site_tool)
