"""The `tabyard` command as click sees it. A subcommand is imported only when it is needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import cast

import click

from tabyard.interfaces.cli import LOCAL_COMMANDS
from tabyard.interfaces.cli.garbage_collection import collect_less_often
from tabyard.interfaces.cli.output import CommandOutput, WrongUsage


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        from tabyard.interfaces.cli.tool_commands import COMMANDS

        return [*LOCAL_COMMANDS, *COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name in LOCAL_COMMANDS:
            return cast(click.Command, getattr(import_module(f"tabyard.interfaces.cli.commands.{cmd_name}"), cmd_name))
        from tabyard.interfaces.cli.tool_commands import find_command

        return find_command(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = [(name, self.get_command(ctx, name).get_short_help_str(90)) for name in self.list_commands(ctx)]
        with formatter.section("Commands"):
            formatter.write_dl(rows[: len(LOCAL_COMMANDS)])
        with formatter.section("Tools (pages stay open between them, for each working directory)"):
            formatter.write_dl(rows[len(LOCAL_COMMANDS) :])


@click.group(
    "tabyard", cls=_Commands, context_settings={"max_content_width": 110, "help_option_names": ["--help", "-h"]}
)
@click.version_option(package_name="tabyard", message="tabyard %(version)s")
def _tabyard() -> None:
    """A browser for AI agents. Try `tabyard demo`, or `tabyard open-page URL`."""


def run(argv: list[str]) -> CommandOutput:
    collect_less_often()
    with typed_usage_errors():
        try:
            with _tabyard.make_context("tabyard", list(argv) or ["--help"]) as context:
                return _tabyard.invoke(context) or CommandOutput()
        except click.exceptions.Exit as done:
            return CommandOutput(code=done.exit_code if argv else 2)
        except BrokenPipeError:
            # Click prints help by itself. What is left of it is dropped with the next write.
            return CommandOutput("\n")


def json_flag() -> click.Option:
    return click.Option(["--json", "as_json"], is_flag=True, help="Print the result, or the error, as JSON.")


@contextmanager
def typed_usage_errors() -> Iterator[None]:
    try:
        yield
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "tabyard"
        cause = " ".join(error.format_message().split())
        raise WrongUsage(f"{cause}{'' if cause.endswith(('.', '?', ')')) else '.'} See `{command} --help`.") from None
