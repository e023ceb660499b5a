"""The tools as a script's functions: which it has, how arguments bind, and what to say when a call is wrong."""

import builtins
import difflib
import json
import keyword
import re
from collections.abc import Mapping
from typing import Any, Self

from tabyard.core import call_context
from tabyard.errors import InvalidArgument
from tabyard.features.scripts.values import from_script
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.tool_registry import Arguments, Tool, Trait, with_refs

_MODULES = (
    "re, json, csv, math, decimal, datetime, time, collections, itertools, functools, statistics, random, base64, "
    "hashlib"
)
_ELEMENT_FIELDS = "ref, role, name, value, states, text, row, url"
_MAX_SIGNATURES = 30


class ScriptFunctions:
    """The tools that one call's script may use, which are those of its caller."""

    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self.tools = tools

    @classmethod
    async def of(cls, call: ToolCall) -> Self:
        granted = call_context.current().tool_sets
        tools = [*call.dispatcher.tools.values(), *await call.dispatcher.tools_of(call.caller)]
        return cls(
            {
                tool.name: tool
                for tool in tools
                if (granted is None or tool.tool_set in granted) and tool.traits is not Trait.RUNS_SCRIPT
                if tool.name.isidentifier() and not keyword.iskeyword(tool.name) and not hasattr(builtins, tool.name)
            }
        )

    def bind(self, name: Any, args: Any, kwargs: Any) -> tuple[Tool, Arguments]:
        """The tool and arguments of a script's call. A script can pass the host anything, so nothing is assumed."""
        name, args, kwargs = with_refs(from_script([name, args, kwargs]))
        if not (isinstance(name, str) and isinstance(args, list) and isinstance(kwargs, dict)):
            raise InvalidArgument("that is not a call of a tool. Call each by its name.")
        if not (tool := self.tools.get(name)):
            raise InvalidArgument(f"there is no function {name[:60]}. {self._suggest(name)}")
        names = _parameters(tool)
        arguments = dict(zip(names, args, strict=False))
        problem = ""
        if len(args) > len(names):
            problem = "too many arguments"
        elif twice := arguments.keys() & kwargs.keys():
            problem = f"{min(twice)} is given twice"
        elif unknown := [key for key in kwargs if key not in names]:
            problem = f"{str(unknown[0])[:40]} is not an argument"
        elif missing := [each for each in tool.schema.get("required", ()) if each not in arguments | kwargs]:
            problem = f"{missing[0]} is missing"
        if problem:
            raise InvalidArgument(f"{problem}. Write {signature(tool)}.")
        return tool, arguments | kwargs

    def advice(self, kind: str, message: str) -> str:
        """What to do about an exception that Python raised."""
        if kind == "NameError" and (name := re.search(r"'(\w+)'", message)):
            return self._suggest(name[1])
        if kind == "ModuleNotFoundError":
            return f"There are {_MODULES}."
        if "'ScriptElement'" in message:
            return f"An element has {_ELEMENT_FIELDS}; act on it with click(element) and the like."
        if re.search(r"\bScript(Result|Table)\b", message):
            return "A result has text and its tool's fields: url, title, changed, downloads; rows, headers; content."
        if kind == "AttributeError" and message.endswith("'code'"):
            return 'Write getattr(error, "code").'
        if "cannot suspend" in message:
            return "Call tools in a loop or a comprehension, not through map or a key function."
        return ""

    def _suggest(self, name: str) -> str:
        if close := difflib.get_close_matches(name, self.tools, n=2, cutoff=0.6):
            return f"Did you mean {' or '.join(signature(self.tools[each]) for each in close)}?"
        return f"The functions are: {'; '.join(map(signature, list(self.tools.values())[:_MAX_SIGNATURES]))}."


def signature(tool: Tool) -> str:
    """As in `fill_form(fields, submit_button="")`."""
    defaults = {each.name: each.default for each in tool.parameters if each.default is not each.empty}
    required = tool.schema.get("required", ())

    def written(name: str) -> str:
        default = defaults.get(name)
        return name if name in required else f"{name}={json.dumps(default) if isinstance(default, str) else default}"

    return f"{tool.name}({', '.join(map(written, _parameters(tool)))})"


def _parameters(tool: Tool) -> list[str]:
    return [name for name in tool.schema["properties"] if name != "session"]
