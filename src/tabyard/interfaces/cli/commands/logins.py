"""Lists, imports, exports and deletes saved logins."""

from pathlib import Path

import click

from tabyard.core.settings import MIB, Settings
from tabyard.core.storage.user_files import read_limited, write_private
from tabyard.core.untrusted_text import count, quote
from tabyard.errors import Expired, StorageFailed
from tabyard.interfaces.cli.output import CommandOutput
from tabyard.interfaces.cli.setting_flags import SettingsCommand, caller_option
from tabyard.runtime.sessions.callers import cookie_files
from tabyard.runtime.sessions.callers.saved_logins import SavedLogins, describe, format_time, origins_with_storage

_MAX_BYTES = 32 * MIB


@click.group()
def logins() -> None:
    """List, import, export or delete saved logins."""


@logins.command("list", cls=SettingsCommand)
@caller_option
def list_logins(settings: Settings, caller: str) -> CommandOutput:
    """Name each login, with its expiry."""
    saved = SavedLogins(settings, caller)
    lines = []
    for name in saved.names():
        try:
            login = saved.load(name)
            lines.append(
                f"{name}: {describe(login)}"
                + (f", until {format_time(login['expires'])}" if "expires" in login else "")
            )
        except (Expired, StorageFailed) as error:
            lines.append(f"{name}: {error.message}")
    return CommandOutput("\n".join(lines) or "No login is saved. Make one with `tabyard login NAME URL`.")


@logins.command("import", cls=SettingsCommand)
@click.argument("name")
@click.argument("file", type=Path)
@caller_option
def import_login(settings: Settings, name: str, file: Path, caller: str) -> CommandOutput:
    """Save Playwright's storage state, a cookies.txt or an extension's JSON as a login."""
    login = cookie_files.parse_login(read_limited(file, _MAX_BYTES), str(file))
    SavedLogins(settings, caller).save(name, login)
    warning = ""
    if expired := cookie_files.count_expired(login):
        warning = f" {count(expired, 'cookie')} expired, and will not be sent. Export again if the login fails."
    if unread := cookie_files.unreadable_databases(login, "Encoded"):
        warning += (
            f" The IndexedDB database {quote(unread[0], 60)} has records in Playwright's own form, and will not load."
        )
    return CommandOutput(f"Saved {describe(login)} as {name}.{warning}")


@logins.command("export", cls=SettingsCommand)
@click.argument("name")
@click.argument("file", type=Path)
@caller_option
def export_login(settings: Settings, name: str, file: Path, caller: str) -> CommandOutput:
    """Write a login as cookies.txt if FILE ends in .txt, and else as Playwright's storage state."""
    login = SavedLogins(settings, caller).load(name)
    is_text = file.suffix.lower() == ".txt"
    write_private(file, (cookie_files.as_cookies_txt if is_text else cookie_files.as_storage_state)(login).encode())
    left_out = ""
    if is_text and origins_with_storage(login):
        left_out = " cookies.txt has no place for the storage."
    elif login.get("session_storage") or cookie_files.unreadable_databases(login, "Tagged"):
        left_out = " Playwright cannot read its sessionStorage, nor IndexedDB records that are not plain JSON."
    return CommandOutput(f"Wrote {file}. It is not encrypted, and whoever reads it is logged in.{left_out}")


@logins.command("delete", cls=SettingsCommand)
@click.argument("name")
@caller_option
def delete_login(settings: Settings, name: str, caller: str) -> CommandOutput:
    """Forget a login."""
    SavedLogins(settings, caller).delete(name)
    return CommandOutput(f"Deleted {name}.")
