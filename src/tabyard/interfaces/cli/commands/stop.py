"""`tabyard stop`: ends the background process."""

import click

from tabyard.interfaces.cli.background import client
from tabyard.interfaces.cli.command_group import json_flag
from tabyard.interfaces.cli.output import CommandOutput, to_json


@click.command(params=[json_flag()])
def stop(as_json: bool) -> CommandOutput:
    """Close this directory's pages and end its background process."""
    stopped = client.stop()
    text = "Stopped." if stopped else "Nothing was running in this directory."
    return CommandOutput(to_json({"text": text, "stopped": stopped}) if as_json else text)
