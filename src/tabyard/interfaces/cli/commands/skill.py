"""`tabyard skill`: prints SKILL.md."""

from importlib.resources import files

import click

from tabyard.interfaces.cli.output import CommandOutput


@click.command()
def skill() -> CommandOutput:
    """Print the skill file that teaches a coding agent these commands."""
    return CommandOutput(files("tabyard.interfaces.cli").joinpath("SKILL.md").read_text(encoding="utf-8"))
