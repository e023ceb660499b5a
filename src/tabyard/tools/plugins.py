"""Tools from other packages. Each is an entry point that the operator has named."""

import inspect
import json
import re
from collections.abc import Awaitable, Callable
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from pydantic import PydanticUserError
from pydantic_core import to_jsonable_python

from tabyard.core.settings import Settings
from tabyard.errors import InvalidSettings
from tabyard.results import Result
from tabyard.runtime.browser_tasks.task import MAX_TIMEOUT_MS
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.subcalls import SubcallRunner
from tabyard.runtime.dispatch.tool_registry import TOOLS, Effect, Needs, Tool
from tabyard.tools.arguments import SessionName, traits_by_format
from tabyard.tools.tool_context import ToolContext

GROUP = "tabyard.tools"
TOOL_SET = "plugins"

_NAME = re.compile(r"[A-Za-z][\w-]{0,63}", re.ASCII)


def load_plugins(settings: Settings) -> list[Tool]:
    installed = {point.name: point for point in entry_points(group=GROUP)} if settings.plugins else {}
    for name in settings.plugins:
        if name not in installed:
            known = ", ".join(sorted(installed)) or "none"
            raise InvalidSettings(f"no plug-in {name!r} is installed (there are: {known}). Install it beside Tabyard.")
        if name in TOOLS or not _NAME.fullmatch(name):
            raise InvalidSettings(
                f"the plug-in's name {name!r} is taken, or no name for a tool. Rename its entry point."
            )
    return [_load(installed[name]) for name in settings.plugins]


def _load(point: EntryPoint) -> Tool:
    try:
        tool = _as_tool(point.name, point.load())
        tool.schema  # noqa: B018 (a type that has no schema must stop the start, not the first listing)
    except (ImportError, AttributeError, NameError, TypeError, ValueError, PydanticUserError) as error:
        raise InvalidSettings(f"the plug-in {point.name} cannot be loaded: {error}. Tell its author.") from None
    return tool


def _as_tool(name: str, function: Callable[..., Awaitable[Any]]) -> Tool:
    parameters = list(inspect.signature(function, eval_str=True).parameters.values())
    is_plain = all(p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) and p.name != "session" for p in parameters)
    if not inspect.iscoroutinefunction(function) or not parameters or not is_plain:
        raise TypeError("it must be an async function of a context and named arguments, none of them called session")

    async def run(call: ToolCall, /, session: str, **arguments: Any) -> Result:
        context = ToolContext(call.dispatcher, call.caller, session, SubcallRunner(call, session))
        answer = await function(context, **arguments)
        text = answer if isinstance(answer, str) else json.dumps(to_jsonable_python(answer), ensure_ascii=False)
        return Result(text=text)

    either = inspect.Parameter.POSITIONAL_OR_KEYWORD
    typed = [p.replace(kind=either, annotation=Any if p.annotation is p.empty else p.annotation) for p in parameters]
    typed.sort(key=lambda parameter: parameter.default is not parameter.empty)
    session = inspect.Parameter("session", either, default="default", annotation=SessionName)
    run.__name__, run.__doc__ = name, function.__doc__
    vars(run)["__signature__"] = inspect.Signature([*typed, session])
    return Tool(run, TOOL_SET, Effect.WRITES, Needs.STEPS, lambda *_: MAX_TIMEOUT_MS / 1000, traits_by_format)
