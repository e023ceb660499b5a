"""One subcommand for each tool, generated from the registry."""

import difflib
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

import tabyard.tools  # noqa: F401 (registers them)
from tabyard.browser.network.local_files import from_working_directory
from tabyard.errors import InvalidArgument
from tabyard.interfaces.cli import LOCAL_COMMANDS
from tabyard.interfaces.cli.command_group import json_flag, typed_usage_errors
from tabyard.interfaces.cli.form_fields import parse_fields
from tabyard.interfaces.cli.output import CommandOutput, WrongUsage
from tabyard.interfaces.cli.print_result import picture_format
from tabyard.interfaces.cli.script_files import code_or_file, read_script
from tabyard.interfaces.cli.setting_flags import parse_variables, setting_flags
from tabyard.runtime.dispatch.tool_registry import TOOLS, Tool, Trait

# Required parameters are always positional. These optional ones are too.
_OPTIONAL_POSITIONS = {
    "snapshot": ["selector"],
    "get_text": ["selector"],
    "extract_table": ["selector"],
    "extract": ["instruction"],
    "get_html": ["selector"],
    "interact": ["selector", "value"],
    "session_state": ["operation", "name"],
    "page_log": ["kind"],
    "mock": ["url"],
    "observe": ["instruction"],
    "save_flow": ["description"],
    "call_site_tool": ["arguments"],
    "browser_task": ["payload"],
    "run": ["code"],
}
# In `interact press Enter`, the one word after the action is its value.
_VALUE_FIRST = ("press", "scroll", "select_text", "insert_text", "upload", "accept_dialog", "switch_tab")
_PLAIN_SELECTOR = re.compile(r"e\d+($| >> )|(css|xpath|role|xy)=")
_FLAG = re.compile(r"--[A-Za-z][\w-]*(=|$)")
_USAGE = {"FIELDS": "NAME=VALUE...|JSON", "URLS": "URL...", "[ARGUMENTS]": "[JSON]", "[CODE]": "FILE|-"}
_EPILOG = "Flags of settings work here too while no page is open; `tabyard settings` lists them."


@dataclass(frozen=True)
class Invocation:
    """A tool's command, parsed: the tool's arguments, the setting flags, and how to print the result."""

    tool: Tool
    arguments: dict[str, Any]
    flags: dict[str, Any]
    as_json: bool
    out: Path | None


class _Choice(click.Choice[str]):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return super().convert(str(value).replace("-", "_"), param, ctx)


def _from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise WrongUsage(
            f"""{text[:40]!r} is not JSON ({error}). Write it like '{{"name": "value"}}' or '"text"'."""
        ) from None


def _option(name: str, schema: dict[str, Any]) -> click.Option:
    flag, kind = "--" + name.replace("_", "-"), schema.get("type")
    notes = [schema.get("description", "")]
    if schema.get("default"):
        notes.append(f"[default: {schema['default']}]")
    if kind == "array":
        notes.append("[repeat it for each]")
    common: dict[str, Any] = {"help": "  ".join(filter(None, notes)), "default": None}
    if kind == "boolean":
        return click.Option(
            [flag if schema.get("default") is False else f"{flag}/--no-{flag[2:]}"], is_flag=True, **common
        )
    if name == "variables":
        common |= {"help": "A variable's value; repeat it for each.", "metavar": "NAME=VALUE", "multiple": True}
        return click.Option(["--var", name], callback=lambda _context, _option, words: parse_variables(words), **common)
    if name in ("arguments", "schema", "payload") or (name, kind) == ("headers", "object"):
        return click.Option([flag], type=_from_json, metavar="JSON", **common)
    if choices := schema.get("enum"):
        return click.Option([flag], type=_Choice(choices), **common)
    return click.Option([flag], type=int if kind == "integer" else str, multiple=kind == "array", **common)


def _summary(tool: Tool) -> str:
    """The first sentence. Click would read on where the next begins with an argument's name, and then cut it."""
    sentence = tool.description.partition(". ")[0].removesuffix(".")
    actions = tool.schema["properties"].get("action", {}).get("enum")
    return f"{sentence}: {', '.join(actions)}." if actions else f"{sentence}."


class _ToolCommand(click.Command):
    """A tool as a command. Every parameter is a flag, and bare words fill the positional ones that are left."""

    def __init__(self, tool: Tool) -> None:
        self._tool = tool
        self._required: list[str] = tool.schema.get("required", [])
        self._positions = self._required + _OPTIONAL_POSITIONS.get(tool.name, [])
        self._options = {name: _option(name, schema) for name, schema in tool.schema["properties"].items()}
        self._settings = setting_flags(without=self._options)
        extra = [click.Argument(["words"], nargs=-1), json_flag()]
        if tool.name == "screenshot":
            extra.append(click.Option(["--out"], metavar="FILE", help="Where to save; else in the downloads folder."))
        params = [*self._options.values(), *extra, *self._settings]
        name = tool.name.replace("_", "-")
        super().__init__(name, params=params, help=tool.description, short_help=_summary(tool), epilog=_EPILOG)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        words = [name.upper() if name in self._required else f"[{name.upper()}]" for name in self._positions]
        return [*(_USAGE.get(word, word) for word in words), "[OPTIONS]"]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Separates flags from words. Only help has a short form, so that text such as -5 needs no `--` before it."""
        takes_text = "text" in self._positions or "value" in self._positions
        valued = {flag for p in self.params if isinstance(p, click.Option) and not p.is_flag for flag in p.opts}
        flags: list[str] = []
        words: list[str] = []
        rest = iter(args)
        for word in rest:
            if word == "--":
                words += rest
            elif word in valued:
                if (value := next(rest, None)) is None:
                    ctx.fail(f"{word} needs a value.")
                flags += [word, value]
            elif word == "-h" and (args[0] == "-h" or not takes_text):
                flags.append("--help")
            else:
                (flags if _FLAG.match(word) else words).append(word)
        try:
            return super().parse_args(ctx, [*flags, "--", *words])
        except click.NoSuchOption as error:
            ctx.fail(f"{error.format_message()} Text that starts with -- goes after a lone --.")

    def invoke(self, ctx: click.Context) -> CommandOutput:
        """Runs the tool. This is reached only when --help or -h turned out to be a value."""
        from tabyard.interfaces.cli.background import client

        return client.run(sys.argv[1:])

    def read(self, ctx: click.Context) -> Invocation:
        values = ctx.params
        arguments = {name: values[name] for name in self._options if values[name] not in (None, ())}
        words = list(values["words"])
        if "fields" in self._options and (words or "fields" in arguments):
            arguments["fields"] = parse_fields([arguments["fields"], *words] if "fields" in arguments else words)
        elif "urls" in self._required and words:
            arguments["urls"] = [*arguments.get("urls", ()), *words]
        elif self._tool.traits is Trait.RUNS_SCRIPT and "code" not in arguments:
            if len(words) != 1:
                ctx.fail("Give one FILE, or - for standard input.")
            arguments["code"] = read_script(words[0])
        else:
            self._fill_positions(ctx, words, arguments)
        if self._tool.saved_tools and "code" in arguments:
            arguments["code"] = code_or_file(arguments["code"])
        if self._tool.traits is Trait.OPENS_URL and "url" in arguments:
            arguments["url"] = from_working_directory(arguments["url"])
        if missing := [name for name in self._required if name not in arguments]:
            ctx.fail(f"{missing[0].upper()} is missing.")
        out = Path(values["out"]).expanduser().absolute() if values.get("out") else None
        if out:
            arguments["format"] = picture_format(out, arguments.get("format"))
        try:
            arguments = self._tool.validate(arguments)
        except InvalidArgument as error:
            raise WrongUsage(error.message) from None
        flags = {f.name: values[f.name] for f in self._settings if f.name and values[f.name] is not None}
        return Invocation(self._tool, arguments, flags, values["as_json"], out)

    def _fill_positions(self, ctx: click.Context, words: list[str], arguments: dict[str, Any]) -> None:
        free = [name for name in self._positions if name not in arguments]
        if len(words) > len(free):
            ctx.fail(f"{words[len(free)][:60]!r} is one argument too many. Put quotes around text with spaces.")
        for position, (name, word) in enumerate(zip(free, words, strict=False), 1):
            is_lone_value = position == len(words) and "value" in free and arguments.get("action") in _VALUE_FIRST
            if name == "selector" and is_lone_value and not _PLAIN_SELECTOR.match(word):
                name = "value"
            arguments[name] = self._options[name].type.convert(word, self._options[name], ctx)


COMMANDS = {name.replace("_", "-"): _ToolCommand(tool) for name, tool in TOOLS.items()}


def find_command(name: str) -> _ToolCommand:
    """The command of a tool. Replies name tools as MCP does, so `get_text` must work beside `get-text`."""
    if command := COMMANDS.get(name.replace("_", "-")):
        return command
    close = difflib.get_close_matches(name, [*COMMANDS, *LOCAL_COMMANDS], n=1)
    advice = f"Did you mean {close[0]}?" if close else "`tabyard --help` lists them."
    raise WrongUsage(f"there is no command {name[:60]!r}. {advice}")


def parse(argv: list[str]) -> Invocation:
    command = find_command(argv[0])
    with typed_usage_errors():
        return command.read(command.make_context(f"tabyard {command.name}", argv[1:]))
