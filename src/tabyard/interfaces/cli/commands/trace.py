"""`tabyard trace`: lists and exports finished sessions."""

from datetime import datetime
from pathlib import Path

import click

from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.core.storage.user_files import write_private
from tabyard.core.untrusted_text import count, quote
from tabyard.errors import NotFound
from tabyard.interfaces.cli.output import CommandOutput
from tabyard.interfaces.cli.setting_flags import SettingsCommand, caller_option
from tabyard.interfaces.console.trace_export import trace_as_html
from tabyard.runtime.monitor.trace_store import TraceStore

_NONE = "no session has a trace. One is kept for each session that runs with --console on."


@click.command(cls=SettingsCommand)
@click.argument("which", metavar="[ID|last]", required=False)
@click.option("--out", metavar="FILE", type=Path, help="Where to write it; else ID.html, here.")
@caller_option
def trace(settings: Settings, which: str | None, out: Path | None, caller: str) -> CommandOutput:
    """List the finished sessions, or write one as an HTML trace."""
    traces = TraceStore(EncryptedStore(settings), caller)
    summaries = traces.summaries()
    if not which and not out:
        lines = [
            f"{each['id']}  {datetime.fromtimestamp(each['began']).astimezone():%Y-%m-%d %H:%M}  "
            f"{quote(each['session'], 40)}  {count(each['calls'], 'call')}  {quote(each['title'], 60)}"
            for each in summaries
        ]
        return CommandOutput("\n".join(lines) or _NONE[0].upper() + _NONE[1:])
    if not summaries:
        raise NotFound(_NONE)
    whole = traces.load(summaries[0]["id"] if which in (None, "last") else str(which))
    write_private(path := out or Path(f"{whole['id']}.html"), trace_as_html(whole).encode())
    return CommandOutput(f"Wrote {path}. It shows whatever the pages showed.")
