"""Reads what is written out in a script's code: its strings, its names, and the arguments of its calls.

It works on tokens, since the sandbox takes newer syntax than this Python may parse.
"""

import ast
import re
import textwrap
import tokenize
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from tokenize import TokenInfo

from tabyard.browser.network.url_parsing import parse_web_url
from tabyard.errors import TabyardError
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.tool_registry import Tool, Trait

# From Python 3.12, an f-string is several tokens.
_F_STRING_MIDDLE = getattr(tokenize, "FSTRING_MIDDLE", None)
_F_STRING = re.compile(r"r?f", re.IGNORECASE)
_FIELD = re.compile(r"\{([^{}]*)\}")
# Only so much of a call is read, since calls may nest a thousand deep.
_MAX_CALL_TOKENS = 100


@dataclass(frozen=True)
class WrittenCall:
    """A call of a tool. `arguments` has those that are given as one plain string."""

    tool: Tool
    arguments: dict[str, str]


class ScriptSource:
    """A script's code, as tokens. Comments are left out."""

    def __init__(self, code: str) -> None:
        self._tokens = list(_tokens(textwrap.dedent(re.sub(r"\r\n?", "\n", code))))

    def strings(self) -> list[str]:
        """The text of each string, in order. An f-string gives the parts between its fields."""
        found = []
        for token in self._tokens:
            if token.type == _F_STRING_MIDDLE:
                found.append(token.string)
            elif (text := _text_of(token)) is not None:
                found.append(text)
            elif token.type == tokenize.STRING:
                found += _FIELD.split(token.string.lstrip("rRfFbB").strip("'\""))[::2]
        return list(filter(None, found))

    def names(self) -> set[str]:
        """The names that it uses. An attribute, a keyword argument and what is only assigned to are none."""
        texts = ["", *(token.string for token in self._tokens), ""]
        return {
            token.string
            for before, token, after in zip(texts, self._tokens, texts[2:], strict=False)
            if token.type == tokenize.NAME and before != "." and after != "="
        }

    def calls(self, tools: Mapping[str, Tool]) -> Iterator[WrittenCall]:
        for position, token in enumerate(self._tokens[:-1]):
            if token.string in tools and self._tokens[position + 1].string == "(":
                tool = tools[token.string]
                yield WrittenCall(tool, self._plain_arguments(tool, position + 2))

    def pages(self, tools: Mapping[str, Tool]) -> tuple[str | None, list[str]]:
        """The engine that it asks for, which is lite only if it wants no other, and the URLs that it may open."""
        calls = self.calls(tools)
        opening = [each.arguments for each in calls if Trait.OPENS_URL in each.tool.traits_of(each.arguments)]
        engines = [arguments.get("engine") for arguments in opening]
        others = [engine for engine in engines if engine and engine != "lite"]
        texts = [text for text in self.strings() if text.startswith(("http://", "https://"))]
        urls = []
        for text in dict.fromkeys([*texts, *(arguments["url"] for arguments in opening if "url" in arguments)]):
            with suppress(TabyardError):
                urls.append(parse_web_url(text))
        return next(iter(others or engines), None), urls

    def _plain_arguments(self, tool: Tool, start: int) -> dict[str, str]:
        by_position = [parameter.name for parameter in tool.parameters]
        arguments = {}
        for number, tokens in enumerate(self._arguments_from(start)):
            if len(tokens) == 3 and tokens[1].string == "=":
                name = tokens[0].string
            elif len(tokens) == 1 and number < len(by_position):
                name = by_position[number]
            else:
                continue
            if (text := _text_of(tokens[-1])) is not None:
                arguments[name] = text
        return arguments

    def _arguments_from(self, start: int) -> Iterator[list[TokenInfo]]:
        """The tokens of each argument."""
        argument: list[TokenInfo] = []
        depth = 0
        for token in self._tokens[start : start + _MAX_CALL_TOKENS]:
            sign = token.string if token.type == tokenize.OP else ""
            if depth == 0 and sign in (",", ")"):
                yield argument
                argument = []
                if sign == ")":
                    return
                continue
            argument.append(token)
            if sign in ("(", "[", "{"):
                depth += 1
            elif sign in (")", "]", "}"):
                depth -= 1


def code_of(call: DispatchedCall) -> str:
    """The script that a call starts, if it starts one."""
    code: str = call.arguments["code"] if Trait.RUNS_SCRIPT in call.traits else ""
    return code if code.strip() else ""


def _tokens(code: str) -> Iterator[TokenInfo]:
    lines = (line + "\n" for line in code.split("\n"))
    # The sandbox will say what is wrong.
    with suppress(tokenize.TokenError, SyntaxError, ValueError):
        for token in tokenize.generate_tokens(lines.__next__):
            if token.type != tokenize.COMMENT and token.string.strip():
                yield token
            if token.type == tokenize.STRING and _F_STRING.match(token.string):
                for field in _FIELD.findall(token.string):
                    yield from _tokens(field)


def _text_of(token: TokenInfo) -> str | None:
    """The value of a plain string."""
    if token.type != tokenize.STRING or _F_STRING.match(token.string):
        return None
    # An unknown escape, as in a regex, gives a warning.
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        text = ast.literal_eval(token.string)
        return text if isinstance(text, str) else None
    return None
