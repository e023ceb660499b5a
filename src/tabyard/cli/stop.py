import click

from tabyard.cli.background import client
from tabyard.cli.group import json_flag
from tabyard.cli.output import Reply, to_json


@click.command(params=[json_flag()])
def stop(as_json: bool) -> Reply:
    """Close this directory's pages and end its background process."""
    stopped = client.stop()
    text = "Stopped." if stopped else "Nothing was running in this directory."
    return Reply(to_json({"text": text, "stopped": stopped}) if as_json else text)
