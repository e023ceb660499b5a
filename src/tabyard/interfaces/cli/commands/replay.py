"""`tabyard replay`: a flow once, or once for each row of a file."""

import asyncio
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import cast

import click

from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.decoding import checked_encoding
from tabyard.core.reply_blocks import render, without_page
from tabyard.core.settings import MIB, Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.core.storage.user_files import read_limited
from tabyard.core.untrusted_text import count, readable
from tabyard.errors import Ambiguous, TabyardError
from tabyard.features.flows import flow_files, variable_values
from tabyard.features.flows.flow_format import Flow
from tabyard.features.flows.flow_tool import FlowTool
from tabyard.features.flows.replay import describe_heals
from tabyard.features.flows.rows.cell_normalization import DECIMAL_MARKS
from tabyard.features.flows.rows.cell_values import FileFormat, checked_date_format
from tabyard.features.flows.rows.csv_rows import MAX_ROWS, InputRow, InputRows, parse_rows, refuse_unclear
from tabyard.features.flows.rows.fingerprints import Fingerprinter
from tabyard.features.flows.rows.journal_file import Journal, has_records, path_for
from tabyard.features.flows.rows.journal_upgrade import upgrade
from tabyard.features.flows.rows.results_file import write_results
from tabyard.features.flows.rows.run_rows import MAX_FAILURES, BatchRun
from tabyard.intent_results import Replayed
from tabyard.interfaces.cli.command_group import json_flag
from tabyard.interfaces.cli.in_process import run_with_dispatcher
from tabyard.interfaces.cli.output import CommandOutput, note, to_json
from tabyard.interfaces.cli.print_result import result_as_json
from tabyard.interfaces.cli.progress import progress
from tabyard.interfaces.cli.setting_flags import SettingsCommand, variable_option
from tabyard.runtime.dispatch.dispatcher import Dispatcher

_MAX_BYTES = 64 * MIB
_LINES_LISTED = 30
# No row failed, but not all are known to have arrived.
_EXIT_UNCHECKED = 3


def _lines(text: str) -> set[int]:
    lines = set[int]()
    for part in text.split(","):
        first, dash, last = part.partition("-")
        span = range(int(first), int(last if dash else first) + 1)
        if not span or span[MAX_ROWS:]:
            raise ValueError("write it like 3,7,10-20")
        lines.update(span)
    return lines


@click.command(params=[json_flag()], cls=SettingsCommand)
@click.argument("flow")
@variable_option
@click.option("--rows", metavar="FILE", help="Run it for each row of this CSV file. Run it again to resume.")
@click.option("--out", metavar="FILE", help="The results of --rows, as .csv or .jsonl; else beside the rows.")
@click.option("--parallel", type=click.IntRange(1, 64), default=4, show_default=True, help="Rows at a time.")
@click.option(
    "--again",
    type=_lines,
    metavar="LINE,...",
    help="Run the rows on these lines, such as 3,10-20, though done, unchecked or in doubt.",
)
@click.option(
    "--as-written",
    type=_lines,
    metavar="LINE,...",
    help="Send the rows on these lines, though they look like totals or have an empty or doubtful cell.",
)
@click.option(
    "--encoding",
    type=checked_encoding,
    metavar="NAME",
    help="Of rows that are neither UTF-8 nor Windows-1252, such as shift_jis.",
)
@click.option("--decimal-mark", type=click.Choice(list(DECIMAL_MARKS)), help="Of the rows' numbers.")
@click.option("--date-format", type=checked_date_format, metavar="FORMAT", help="Of the rows' dates, such as %d.%m.%y.")
def replay(
    settings: Settings,
    flow: str,
    variables: dict[str, str],
    rows: str | None,
    out: str | None,
    parallel: int,
    again: set[int] | None,
    as_written: set[int] | None,
    encoding: str | None,
    decimal_mark: str | None,
    date_format: str | None,
    as_json: bool,
) -> CommandOutput:
    """Run a saved flow, by its name or its file, with no model."""
    if rows is None and (out or again or as_written or encoding or decimal_mark or date_format):
        raise click.UsageError(
            "--out, --again, --as-written, --encoding, --decimal-mark and --date-format go with --rows."
        )
    file = flow_files.load(flow_files.find_file(settings.flows_of(LOCAL_CALLER), flow))
    variable_values.refuse_unknown_variables(file.flow, variables)
    variable_values.refuse_missing_secrets(
        file.flow, [name for name, each in settings.secrets.items() if each.is_for(LOCAL_CALLER)]
    )
    if rows is not None:
        source = Path(rows).expanduser().absolute()
        results = Path(out).expanduser().absolute() if out else _usual_results(source, file.flow)
        if results.resolve() == source.resolve() or results.suffix.lower() not in (".csv", ".jsonl"):
            raise click.UsageError("--out takes a .csv or .jsonl file, other than the rows.")
        file_format = FileFormat(encoding or "", decimal_mark or "", date_format or "")
        return _for_rows(
            settings,
            file,
            variables,
            source,
            file_format,
            results,
            parallel,
            again or set(),
            as_written or set(),
            as_json,
        )
    variable_values.validate_values(file.flow, variables)

    async def run_once(dispatcher: Dispatcher) -> CommandOutput:
        result = cast(Replayed, await dispatcher.call(FlowTool(file, shows_page=False), dict(variables)))
        if as_json:
            return CommandOutput(result_as_json(result))
        # The data is all of standard output, for a pipe.
        summary = readable(render(without_page(result.blocks)))
        return CommandOutput(to_json(result.data), summary) if result.data else CommandOutput(summary)

    return run_with_dispatcher(settings, run_once)


def _for_rows(
    settings: Settings,
    file: flow_files.FlowFile,
    fixed: dict[str, str],
    source: Path,
    file_format: FileFormat,
    results: Path,
    parallel: int,
    again: set[int],
    as_written: set[int],
    as_json: bool,
) -> CommandOutput:
    table = parse_rows(read_limited(source, _MAX_BYTES), source.name, file.flow, fixed, settings.secrets, file_format)
    variable_values.validate_values(file.flow, fixed | table.rows[0].values)
    if unknown := (again | as_written) - {row.line for row in table.rows}:
        raise click.UsageError(f"no row of {source.name} begins on line {min(unknown)}.")
    note("\n".join(table.notes))
    journal = Journal(path_for(source, file.flow), file.flow, list(table.columns), fixed, EncryptedStore(settings))

    def last_results() -> InputRows | None:
        with suppress(TabyardError):
            return parse_rows(read_limited(results, _MAX_BYTES), results.name, file.flow, fixed, (), file_format)
        return None

    async def run_all(dispatcher: Dispatcher) -> CommandOutput:
        with journal.opened():
            fingerprints = Fingerprinter(table, file.flow, journal.secret_columns, journal.key)
            note(upgrade(journal, fingerprints, last_results))
            run = BatchRun(dispatcher, file, table, fixed, journal, fingerprints, again)
            refuse_unclear([row for row in run.left if row.line not in as_written], source.name)
            if run.left and journal.records:
                _refuse_if_continued(source, results, file.flow)
                # If this run is killed, the last one's results would call rows unsent that were sent since.
                with suppress(OSError):
                    results.unlink()
            try:
                with progress(len(table.rows), len(table.rows) - len(run.left)) as advance:

                    def report(row: InputRow) -> None:
                        outcome = run.outcome(row)
                        cause = f", {outcome['message'].splitlines()[0]}" if "message" in outcome else ""
                        advance(readable(f"line {row.line}: {outcome['status']}{cause}"), bool(cause))

                    await run.run(min(parallel, dispatcher.sessions.room_for(LOCAL_CALLER)), report)
            except asyncio.CancelledError:
                note(f"Interrupted. {_summary(run, results, as_json=False).out}")
                raise
            finally:
                write_results(run, results)
        return _summary(run, results, as_json)

    return run_with_dispatcher(settings, run_all, stays_warm=True)


def _usual_results(source: Path, flow: Flow) -> Path:
    return source.with_suffix(f".{flow.name}.results.csv")


def _refuse_if_continued(source: Path, results: Path, flow: Flow) -> None:
    """Refuses to go on if a results file was run as the rows, since only its own journal knows what it sent."""
    for path in (results, _usual_results(source, flow)):
        other = path_for(path, flow)
        if other != path_for(source, flow) and has_records(other):
            raise Ambiguous(
                f"these rows were continued from {path.name}, so nothing was run. Go on with that file; or take the "
                f"rows that it sent out of {source.name}, and remove {other.name}."
            )


def _summary(run: BatchRun, results: Path, as_json: bool) -> CommandOutput:
    rows = run.table.rows
    healed = describe_heals(run.file, run.heals)
    totals = Counter(run.outcome(row)["status"] for row in rows)
    in_doubt = [row.line for row in rows if run.outcome(row)["status"] == "in_doubt"]
    unchecked = [row for row in rows if run.outcome(row)["status"] == "unchecked"]
    code = 0
    if totals["done"] + len(unchecked) < len(rows):
        code = 1
    elif unchecked:
        code = _EXIT_UNCHECKED
    if as_json:
        counts = {status: totals[status] for status in ("done", "unchecked", "failed", "in_doubt", "not_run")}
        listed_lines = {"lines_unchecked": [row.line for row in unchecked], "lines_in_doubt": in_doubt}
        facts = {"rows": len(rows), **counts, **listed_lines, "healed": healed, "results": str(results)}
        return CommandOutput(to_json(facts), code=code)
    earlier = f" ({len(rows) - len(run.left)} settled by an earlier run)" if len(run.left) < len(rows) else ""
    lines = [f"{totals['done']} of {count(len(rows), 'row')} done{earlier}. The results are in {results}.", *healed]
    if run.gave_up:
        lines.append(f"Stopped, since {MAX_FAILURES} rows failed one after another.")
    if left := totals["failed"] + totals["not_run"]:
        lines.append(f"{count(left, 'row')} sent nothing. The same command runs those.")
    if unchecked:
        reason = readable(run.outcome(unchecked[0]).get("message", ""))
        lines.append(
            f"{count(len(unchecked), 'row')} unchecked, which ran to the end and will not be run again. "
            + (f"Line {unchecked[0].line}: {reason} " if reason else "")
            + "Check them on the site, and name those that did not arrive with --again. "
            "To confirm later rows, "
            + (
                "add an assert after that line."
                if run.file.flow.code
                else "save the flow again or edit that step's `expect`."
            )
        )
    if in_doubt:
        listed = ",".join(map(str, in_doubt[:_LINES_LISTED]))
        lines.append(
            f"{count(len(in_doubt), 'row')} in doubt, which may have reached the site and will not be run again. "
            f"Check them there; for those that did not arrive, add --again {listed}"
        )
    return CommandOutput("\n".join(lines), code=code)
