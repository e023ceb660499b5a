"""`tabyard export`: a flow as a Playwright script or a pytest test."""

from pathlib import Path

import click

import tabyard.tools  # noqa: F401 (registers them)
from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.settings import Settings
from tabyard.core.storage.user_files import write_private
from tabyard.features.flows import flow_files
from tabyard.features.flows.playwright_export import left_out, to_playwright
from tabyard.features.flows.pytest_export import notes_for_test, to_pytest
from tabyard.interfaces.cli.output import CommandOutput
from tabyard.interfaces.cli.setting_flags import SettingsCommand, variable_option


@click.command(cls=SettingsCommand)
@click.argument("flow")
@click.option("--out", metavar="FILE", help="Where to write it; else standard output.")
@click.option("--pytest", "as_test", is_flag=True, help="Write a test with assertions, which runs on Tabyard.")
@variable_option
def export(settings: Settings, flow: str, out: str | None, as_test: bool, variables: dict[str, str]) -> CommandOutput:
    """Write a saved flow as a Playwright script in Python, or as a pytest test."""
    if variables and not as_test:
        raise click.UsageError("--var goes with --pytest. A Playwright script takes it when it is run.")
    file = flow_files.load(flow_files.find_file(settings.flows_of(LOCAL_CALLER), flow))
    if as_test:
        script = to_pytest(file.flow, variables, settings.local_files)
        warnings = "\n".join(notes_for_test(file.flow, settings.local_files))
        needs = "pytest and Tabyard in one Python environment"
    else:
        script = to_playwright(file.flow)
        warnings = "\n".join(left_out(file.flow))
        needs = "`pip install playwright`, and either `playwright install chromium` or --browser PATH"
    if not out:
        return CommandOutput(script, warnings)
    if Path(out).expanduser().resolve() == file.path.resolve():
        raise click.UsageError("--out would replace the flow. Name a .py file.")
    write_private(Path(out), script.encode())
    return CommandOutput(f"Wrote {out}. To run, it needs {needs}.", warnings)
