"""One read of one page, or of a list of them, in this process."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import cast

import click

from tabyard.browser.view import table_output
from tabyard.core.csv_writer import to_csv
from tabyard.core.reply_blocks import render, without_page
from tabyard.core.settings import Settings
from tabyard.errors import Unsupported
from tabyard.interfaces.cli.command_group import json_flag
from tabyard.interfaces.cli.in_process import run_with_dispatcher
from tabyard.interfaces.cli.output import CommandOutput, note, to_json
from tabyard.interfaces.cli.print_result import picture_format, present
from tabyard.interfaces.cli.setting_flags import SettingsCommand
from tabyard.results import Excerpt, Result, Table, View
from tabyard.runtime.dispatch.dispatcher import Dispatcher


@click.command(params=[json_flag()], cls=SettingsCommand)
@click.argument("url", required=False)
@click.option("--from", "source", metavar="FILE", help="Read every URL in this list or CSV file; - is standard input.")
@click.option("--out", "folder", metavar="DIR", help="Where --from saves its pages. Run it again to resume.")
@click.option("--column", metavar="NAME|NUMBER", help="The column of --from that has the URLs.")
@click.option("--text", is_flag=True, help="Print all of the main content, as Markdown.")
@click.option("--table", is_flag=True, help="Print all rows of the main table.")
@click.option("--screenshot", metavar="FILE", help="Save a .png, .jpg or .pdf.")
@click.option("--selector", help="Read only this element.")
@click.option("--format", "table_format", type=click.Choice(["text", "csv", "json"]), help="How to print a table.")
@click.option("--full-page", is_flag=True, help="Picture the whole page.")
@click.option("--viewport", help="desktop, mobile, tablet or WxH.")
def fetch(
    settings: Settings,
    url: str | None,
    source: str | None,
    folder: str | None,
    column: str | None,
    text: bool,
    table: bool,
    screenshot: str | None,
    selector: str | None,
    table_format: str | None,
    full_page: bool,
    viewport: str | None,
    as_json: bool,
) -> CommandOutput:
    """Read one page, or a list of them, and leave nothing running.

    For one page it prints the view, unless a flag asks for something else.
    """
    if source is not None:
        if any((url, table, screenshot, selector, table_format, full_page, viewport)):
            raise click.UsageError("--from saves each page's Markdown, and takes no URL or flag for a single page.")
        return _fetch_many(settings, source, folder, column, as_json)
    if url is None:
        raise click.UsageError("Give a URL, or --from FILE --out DIR.")
    if folder or column:
        raise click.UsageError("--out and --column go with --from.")
    if [text, table, screenshot is not None].count(True) > 1:
        raise click.UsageError("Give only one of --text, --table and --screenshot.")
    if table_format and not table:
        raise click.UsageError("--format goes with --table.")
    if full_page and screenshot is None:
        raise click.UsageError("--full-page goes with --screenshot.")
    out = None if screenshot is None else Path(screenshot).expanduser().absolute()
    picture = {"format": picture_format(out), "full_page": full_page, "selector": selector} if out else None

    async def read(dispatcher: Dispatcher) -> Result:
        view = cast(View, await dispatcher.call("open_page", {"url": url, "viewport": viewport}))
        if not (text or table or picture or selector):
            return view
        if view.status is None and not view.has_page_text:
            raise Unsupported(f"there is no page to read. {' '.join(view.text.splitlines())}")
        _warn(view)
        if text:
            return await _whole_text(dispatcher, selector)
        if table:
            return await _whole_table(dispatcher, selector, table_format or "text")
        return await dispatcher.call("screenshot" if picture else "snapshot", picture or {"selector": selector})

    async def show(dispatcher: Dispatcher) -> CommandOutput:
        result = await read(dispatcher)
        has_more = isinstance(result, View) and result.cursor
        advice = "The cursor ended with this command. For the rest, use --text, or `tabyard open-page`."
        return CommandOutput(present(result, settings, as_json, out), advice if has_more else "")

    return run_with_dispatcher(settings, show)


def _fetch_many(
    settings: Settings, source: str, folder: str | None, column: str | None, as_json: bool
) -> CommandOutput:
    from tabyard.interfaces.cli.commands.fetch_list import fetch_list, read_list

    if not folder:
        raise click.UsageError("--from needs --out DIR, the folder for the pages.")
    urls, duplicates = read_list(source, column)
    out = Path(folder).expanduser().absolute()
    return run_with_dispatcher(settings, lambda dispatcher: fetch_list(dispatcher, urls, duplicates, out, as_json))


def _warn(view: View) -> None:
    """Prints the view's warnings, so that an error page or a bot challenge does not pass for the content."""
    if view.status and view.status >= 400:
        note(f"The server answered with status {view.status}.")
    note(render(without_page(view.blocks)))


async def _whole_text(dispatcher: Dispatcher, selector: str | None) -> Excerpt:
    whole = cast(Excerpt, await dispatcher.call("get_text", {"selector": selector}, max_chars=sys.maxsize))
    return replace(whole, text=whole.content)


async def _whole_table(dispatcher: Dispatcher, selector: str | None, table_format: str) -> Table:
    parts: list[Table] = []
    while not parts or parts[-1].next_offset:
        # CSV fits the most rows into a part, and each part costs a snapshot of the page.
        arguments = {"selector": selector, "format": "csv", "offset": parts[-1].next_offset if parts else 0}
        parts.append(cast(Table, await dispatcher.call("extract_table", arguments)))
    headers, rows = parts[0].headers, [row for part in parts for row in part.rows]
    if table_format == "json":
        text = to_json({"headers": headers, "rows": rows, "row_count": len(rows), "next_offset": None})
    else:
        write = to_csv if table_format == "csv" else table_output.to_text
        text = write([headers, *(list(row.values()) for row in rows)])
    return replace(parts[-1], text=text, rows=rows, row_count=len(rows))
