"""Entries for the configuration of MCP clients."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import click

from tabyard.core.settings import Settings
from tabyard.core.settings.remote_endpoints import PROVIDERS
from tabyard.errors import InvalidSettings
from tabyard.interfaces.cli.output import CommandOutput
from tabyard.interfaces.cli.setting_flags import SettingsCommand, server_command

_DESKTOP_FOLDER = {"darwin": "~/Library/Application Support/Claude/", "win32": "%APPDATA%\\Claude\\"}
_KEYS = (
    *("cdp_headers", "kitesurf_worker_url", "browser_mcp_token", "cloudflare_api_token", "browserbase_api_key"),
    *("model_key", "token", "store_key", "proxy_key", "secrets", "site_oauth"),
)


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


@click.command(cls=SettingsCommand)
@click.argument("client", type=click.Choice(list(_CLIENTS)))
def config(settings: Settings, client: str) -> CommandOutput:
    """Print the entry that adds Tabyard to an MCP client. Setting flags are carried into it."""
    entry, where = _CLIENTS[client]
    _refuse_keys(click.get_current_context().params)
    if variables := sorted(name for name in os.environ if name.startswith(("TABYARD_", "KITESURF_"))):
        where += f"\nNot carried over: {', '.join(variables)}. Give flags, or use the settings file."
    return CommandOutput(entry(server_command(settings)), where)


def _refuse_keys(flags: dict[str, Any]) -> None:
    """Refuses flags that can hold a key. An entry is often committed, and dropping a flag would change the server."""
    holds_key = {name: flags[name] for name in _KEYS}
    holds_key["cdp_url"] = set(re.findall(r"[^,\s]+", flags["cdp_url"] or "")) - PROVIDERS.keys()
    holds_key["proxy"] = "@" in (flags["proxy"] or "")
    if name := next(filter(holds_key.get, holds_key), None):
        raise InvalidSettings(
            f"--{name.replace('_', '-')} can hold a key, so it is not printed. "
            f"Put {name} in the settings file, and leave the flag out."
        )
