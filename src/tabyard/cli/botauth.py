"""Keys and the key directory for Web Bot Auth."""

from pathlib import Path

import click

from tabyard.cli.files import write_private
from tabyard.cli.options import with_hidden_settings
from tabyard.cli.output import Reply
from tabyard.errors import InvalidArgument, InvalidSettings
from tabyard.network.signing import new_key
from tabyard.sessions.credentials import signer_for
from tabyard.settings import Settings


@click.group()
def botauth() -> None:
    """Make the key and the directory for signed requests."""


@botauth.command()
@click.argument("file", type=Path)
def keygen(file: Path) -> Reply:
    """Write a new Ed25519 key to FILE."""
    if file.expanduser().exists():
        raise InvalidArgument(f"{file} exists, and sites may know the key in it. Choose another file.")
    write_private(file, new_key())
    return Reply(f"Wrote {file}. Use it with --signing-key {file} --signature-agent https://YOUR-HOST.")


@botauth.command()
@with_hidden_settings
def directory(settings: Settings) -> Reply:
    """Print the signed key directory: its headers, an empty line, and its body."""
    if not (signer := signer_for(settings)):
        raise InvalidSettings("there is no key to publish. Give --signing-key and --signature-agent.")
    headers, body = signer.directory()
    return Reply("\n".join([*(f"{name}: {value}" for name, value in headers.items()), "", body.decode()]))
