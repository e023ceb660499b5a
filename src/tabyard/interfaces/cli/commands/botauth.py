"""Keys and the key directory for Web Bot Auth."""

from pathlib import Path

import click

from tabyard.browser.network.web_bot_auth import new_key
from tabyard.core.settings import Settings
from tabyard.core.storage.user_files import write_private
from tabyard.errors import InvalidArgument, InvalidSettings
from tabyard.interfaces.cli.output import CommandOutput
from tabyard.interfaces.cli.setting_flags import SettingsCommand
from tabyard.runtime.sessions.callers.auth_headers import signer_for


@click.group()
def botauth() -> None:
    """Make the key and the directory for signed requests."""


@botauth.command()
@click.argument("file", type=Path)
def keygen(file: Path) -> CommandOutput:
    """Write a new Ed25519 key to FILE."""
    if file.expanduser().exists():
        raise InvalidArgument(f"{file} exists, and sites may know the key in it. Choose another file.")
    write_private(file, new_key())
    return CommandOutput(f"Wrote {file}. Use it with --signing-key {file} --signature-agent https://YOUR-HOST.")


@botauth.command(cls=SettingsCommand)
def directory(settings: Settings) -> CommandOutput:
    """Print the signed key directory: its headers, an empty line, and its body."""
    if not (signer := signer_for(settings)):
        raise InvalidSettings("there is no key to publish. Give --signing-key and --signature-agent.")
    headers, body = signer.directory()
    return CommandOutput("\n".join([*(f"{name}: {value}" for name, value in headers.items()), "", body.decode()]))
