"""`tabyard export`: a flow as a Playwright script."""

from pathlib import Path

import click

from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.settings import Settings
from tabyard.core.storage.user_files import write_private
from tabyard.features.flows import flow_files
from tabyard.features.flows.playwright_export import left_out, to_playwright
from tabyard.interfaces.cli.output import CommandOutput
from tabyard.interfaces.cli.setting_flags import SettingsCommand


@click.command(cls=SettingsCommand)
@click.argument("flow")
@click.option("--out", metavar="FILE", help="Where to write it; else standard output.")
def export(settings: Settings, flow: str, out: str | None) -> CommandOutput:
    """Write a saved flow as a Playwright script in Python."""
    file = flow_files.load(flow_files.find_file(settings.flows_of(LOCAL_CALLER), flow))
    script = to_playwright(file.flow)
    warnings = "\n".join(left_out(file.flow))
    if not out:
        return CommandOutput(script, warnings)
    if Path(out).expanduser().resolve() == file.path.resolve():
        raise click.UsageError("--out would replace the flow. Name a .py file.")
    write_private(Path(out), script.encode())
    needs = "`pip install playwright`, and either `playwright install chromium` or --browser PATH"
    return CommandOutput(f"Wrote {out}. To run, it needs {needs}.", warnings)
