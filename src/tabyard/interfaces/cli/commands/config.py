"""`tabyard config`: entries for the configuration of MCP clients."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from tabyard.core.settings import Settings
from tabyard.core.settings.remote_endpoints import PROVIDERS
from tabyard.errors import InvalidSettings
from tabyard.interfaces.cli import uvx_command
from tabyard.interfaces.cli.output import CommandOutput
from tabyard.interfaces.cli.setting_flags import SettingsCommand, server_command

_WHERE = {
    "claude-code": "Run this command. With --scope project, it writes .mcp.json instead.",
    "claude-desktop": "Merge this into {desktop_file}. Then quit Claude Desktop from its menu or the tray, and "
    "start it again: closing the window does not end it.",
    "cursor": "Merge this into ~/.cursor/mcp.json, or into a project's .cursor/mcp.json.",
    "vscode": "Merge this into a workspace's .vscode/mcp.json, or your profile's mcp.json.",
    "codex": "Add this to ~/.codex/config.toml. `codex exec` cancels each call that it would ask about: "
    'to let them run, add default_tools_approval_mode = "approve".',
}
_OWN_PREFIXES = ("TABYARD_", "KITESURF_")
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
# What the server must see as the shell does, to use the same folders and reach the same network.
_LASTING_VARIABLES = (
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *_PROXY_VARIABLES,
    *map(str.upper, _PROXY_VARIABLES),
)
# These may change with each login.
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR")
_KEY_VARIABLES = (
    *("BROWSER_MCP_TOKEN", "CLOUDFLARE_ACCOUNT_ID", "CLOUDFLARE_API_TOKEN"),
    *("BROWSERBASE_API_KEY", "BROWSERBASE_PROJECT_ID"),
)
_MODEL_KEY_VARIABLES = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY")
# uvx may have to fetch the packages again first, and Codex waits 10 s by default.
_CODEX_START_S = 120
_KEYS = (
    *("cdp_headers", "kitesurf_worker_url", "browser_mcp_token", "cloudflare_api_token", "browserbase_api_key"),
    *("model_key", "token", "store_key", "proxy_key", "secrets", "site_oauth"),
)


@click.command(cls=SettingsCommand)
@click.argument("client", type=click.Choice(list(_WHERE)))
def config(settings: Settings, client: str) -> CommandOutput:
    """Print the entry that adds Tabyard to an MCP client. Setting flags are carried into it."""
    _refuse_keys(click.get_current_context().params)
    notes = [_WHERE[client].format(desktop_file=desktop_config_file(sys.platform, os.environ))]
    command = server_command(settings)
    if is_temporary := uvx_command.runs_in_uv_cache(Path(sys.prefix)):
        command = [*uvx_command.lasting_command(), *command[command.index("serve") :]]
        notes.append("The entry keeps to this version. To update, print it again.")
    if client == "codex":
        return CommandOutput(_codex_entry(command, _names_for_codex(settings), is_temporary), "\n".join(notes))
    left_out = [name for name in os.environ if name.startswith(_OWN_PREFIXES)]
    if client == "claude-code":
        entry = claude_code_command(command, sys.platform)
    else:
        variables = _values_for(client, settings)
        left_out += [name for name in _LASTING_VARIABLES if os.environ.get(name) and name not in variables]
        entry = _json_entry(client, command, variables)
    if left_out:
        notes.append(f"Not carried over: {', '.join(sorted(left_out))}. Give flags, or use the settings file.")
    return CommandOutput(entry, "\n".join(notes))


def claude_code_command(command: list[str], system: str) -> str:
    """The `claude mcp add` line for a POSIX shell, or on Windows for both cmd and PowerShell."""
    words = ["claude", "mcp", "add", "--scope", "user", "--transport", "stdio", "tabyard", "--", *command]
    return " ".join(map(_quote_for_windows, words)) if system == "win32" else shlex.join(words)


def desktop_config_file(system: str, variables: Mapping[str, str]) -> str:
    """The file that Claude Desktop reads. Its MSIX package on Windows has a private copy of AppData."""
    name = "claude_desktop_config.json"
    if system == "darwin":
        return f"~/Library/Application Support/Claude/{name}"
    if system != "win32":
        return f"~/.config/Claude/{name}"
    if local := variables.get("LOCALAPPDATA"):
        for folder in sorted(Path(local).glob("Packages/Claude_*/LocalCache/Roaming/Claude")):
            return str(folder / name)
    return f"%APPDATA%\\Claude\\{name}"


def _quote_for_windows(word: str) -> str:
    # PowerShell drops a bare --, and splits a bare word at a comma.
    if word != "--" and re.fullmatch(r"[\w./:\\=+-]+", word):
        return word
    # The space makes list2cmdline quote the word.
    return '"' + subprocess.list2cmdline([" " + word])[2:]


def _json_entry(client: str, command: list[str], variables: dict[str, str]) -> str:
    server: dict[str, Any] = {} if client == "claude-desktop" else {"type": "stdio"}
    server |= {"command": command[0], "args": command[1:]}
    if variables:
        server["env"] = variables
    key = "servers" if client == "vscode" else "mcpServers"
    return json.dumps({key: {"tabyard": server}}, indent=2, ensure_ascii=False)


def _codex_entry(command: list[str], variable_names: list[str], starts_slowly: bool) -> str:
    table: dict[str, object] = {"command": command[0], "args": command[1:], "env_vars": variable_names}
    if starts_slowly:
        table["startup_timeout_sec"] = _CODEX_START_S
    # JSON's strings and arrays are TOML's too, as long as no character is escaped as a surrogate pair.
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items()]
    return "\n".join(["[mcp_servers.tabyard]", *lines])


def _names_for_codex(settings: Settings) -> list[str]:
    """Codex hides most of its environment from a server, but for the names in `env_vars`. No value is printed."""
    keys = (*_KEY_VARIABLES, *_MODEL_KEY_VARIABLES) if settings.model else _KEY_VARIABLES
    own = sorted(name for name in os.environ if name.startswith(_OWN_PREFIXES) or name in keys)
    return [*_LASTING_VARIABLES, *(_DISPLAY_VARIABLES if sys.platform == "linux" else ()), *own]


def _values_for(client: str, settings: Settings) -> dict[str, str]:
    """The `env` of a client that is not started from this shell. A proxy's URL with a login in it is left out."""
    values = {name: value for name in _LASTING_VARIABLES if (value := os.environ.get(name)) and "@" not in value}
    if settings.headed:
        for name in filter(os.environ.get, _DISPLAY_VARIABLES):
            values[name] = os.environ[name] if client == "claude-desktop" else f"${{env:{name}}}"
    return values


def _refuse_keys(flags: dict[str, Any]) -> None:
    """Refuses flags that can hold a key. An entry is often committed, and dropping a flag would change the server."""
    holds_key = {name: flags[name] for name in _KEYS}
    holds_key["cdp_url"] = set(re.findall(r"[^,\s]+", flags["cdp_url"] or "")) - PROVIDERS.keys()
    for name in ("proxy", "browser_mirror"):
        holds_key[name] = "@" in (flags[name] or "")
    if name := next(filter(holds_key.get, holds_key), ""):
        raise InvalidSettings(
            f"--{name.replace('_', '-')} can hold a key, so it is not printed. "
            f"Put {name} in the settings file, and leave the flag out."
        )
