from importlib.resources import files

import click

from tabyard.cli.output import Reply


@click.command()
def skill() -> Reply:
    """Print the skill file that teaches a coding agent these commands."""
    return Reply(files("tabyard.cli").joinpath("SKILL.md").read_text(encoding="utf-8"))
