from pathlib import Path

import click

from tabyard.cli.files import write_private
from tabyard.cli.options import with_hidden_settings
from tabyard.cli.output import Reply
from tabyard.errand import LOCAL_CALLER
from tabyard.flows import files
from tabyard.flows.export import LEFT_OUT, to_playwright
from tabyard.settings import Settings


@click.command()
@click.argument("flow")
@click.option("--out", metavar="FILE", help="Where to write it; else standard output.")
@with_hidden_settings
def export(settings: Settings, flow: str, out: str | None) -> Reply:
    """Write a saved flow as a Playwright script in Python."""
    file = files.load(files.locate(settings.flows_of(LOCAL_CALLER), flow))
    script = to_playwright(file.flow)
    numbered = enumerate(file.flow.steps, 1)
    left_out = "\n".join(f"Step {n} is left out: Playwright has no {s.do}." for n, s in numbered if s.do in LEFT_OUT)
    if not out:
        return Reply(script, left_out)
    if Path(out).expanduser().resolve() == file.path.resolve():
        raise click.UsageError("--out would replace the flow. Name a .py file.")
    write_private(Path(out), script.encode())
    needs = "`pip install playwright`, and either `playwright install chromium` or --browser PATH"
    return Reply(f"Wrote {out}. To run, it needs {needs}.", left_out)
