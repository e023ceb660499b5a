"""Entries for the configuration of MCP clients."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple

import click

from tabyard.cli.options import server_command, with_settings
from tabyard.cli.output import Reply
from tabyard.settings import Settings
from tabyard.settings.endpoints import refuse_to_print

_DESKTOP_FOLDER = {"darwin": "~/Library/Application Support/Claude/", "win32": "%APPDATA%\\Claude\\"}


def _shell_command(command: list[str]) -> str:
    words = ["claude", "mcp", "add", "--scope", "user", "--transport", "stdio", "tabyard", "--", *command]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def _json(key: str, **extra: str) -> Callable[[list[str]], str]:
    return lambda command: json.dumps(
        {key: {"tabyard": extra | {"command": command[0], "args": command[1:]}}}, indent=2, ensure_ascii=False
    )


def _toml(command: list[str]) -> str:
    # JSON's strings and arrays are TOML's too, as long as no character is escaped as a surrogate pair.
    program, arguments = (json.dumps(value, ensure_ascii=False) for value in (command[0], command[1:]))
    return f"[mcp_servers.tabyard]\ncommand = {program}\nargs = {arguments}"


class _Client(NamedTuple):
    entry: Callable[[list[str]], str]
    where: str


_CLIENTS = {
    "claude-code": _Client(_shell_command, "Run this command. With --scope project, it writes .mcp.json instead."),
    "claude-desktop": _Client(
        _json("mcpServers"),
        f"Merge this into {_DESKTOP_FOLDER.get(sys.platform, '~/.config/Claude/')}claude_desktop_config.json, "
        "then restart Claude Desktop.",
    ),
    "cursor": _Client(
        _json("mcpServers", type="stdio"), "Merge this into ~/.cursor/mcp.json, or into a project's .cursor/mcp.json."
    ),
    "vscode": _Client(
        _json("servers", type="stdio"), "Merge this into a workspace's .vscode/mcp.json, or your profile's mcp.json."
    ),
    "codex": _Client(_toml, "Add this to ~/.codex/config.toml."),
}


@click.command()
@click.argument("client", type=click.Choice(list(_CLIENTS)))
@with_settings
def config(settings: Settings, client: str) -> Reply:
    """Print the entry that adds Tabyard to an MCP client. Setting flags are carried into it."""
    entry, where = _CLIENTS[client]
    refuse_to_print(click.get_current_context().params)
    if variables := sorted(name for name in os.environ if name.startswith(("TABYARD_", "KITESURF_"))):
        where += f"\nNot carried over: {', '.join(variables)}. Give flags, or use the settings file."
    return Reply(entry(server_command(settings)), where)
