"""One read of one page, or of a list of them, in this process."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import cast

import click

from tabyard.browser.network.local_files import from_working_directory
from tabyard.browser.view import table_output
from tabyard.core.csv_writer import to_csv
from tabyard.core.reply_blocks import Notice, render, without_page
from tabyard.core.settings import Settings
from tabyard.errors import Unsupported
from tabyard.interfaces.cli.command_group import json_flag
from tabyard.interfaces.cli.in_process import run_with_dispatcher
from tabyard.interfaces.cli.output import CommandOutput, note, to_json
from tabyard.interfaces.cli.print_result import picture_format, present
from tabyard.interfaces.cli.setting_flags import SettingsCommand
from tabyard.results import Excerpt, Result, Table, View
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.dispatch.tool_registry import Arguments
from tabyard.tools.tables import table_as_data


@click.command(params=[json_flag()], cls=SettingsCommand)
@click.argument("url", required=False)
@click.option("--from", "source", metavar="FILE", help="Read every URL in this list or CSV file; - is standard input.")
@click.option("--out", "folder", metavar="DIR", help="Where --from saves its pages. Run it again to resume.")
@click.option("--column", metavar="NAME|NUMBER", help="The column of --from that has the URLs.")
@click.option("--text", is_flag=True, help="Print all of the main content, as Markdown.")
@click.option("--table", is_flag=True, help="Print all rows of the main table.")
@click.option("--all-pages", is_flag=True, help="With --table: follow its pager or feed.")
@click.option("--urls", is_flag=True, help="With --table: add the addresses of its links.")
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
    all_pages: bool,
    urls: bool,
    screenshot: str | None,
    selector: str | None,
    table_format: str | None,
    full_page: bool,
    viewport: str | None,
    as_json: bool,
) -> CommandOutput:
    """Read one page, or a list of them, and leave nothing running.

    For one page it prints the view, unless a flag asks for something else. It exits 1 for an HTTP error, a bot
    challenge or an incomplete table.
    """
    if source is not None:
        if any((url, table, all_pages, urls, screenshot, selector, table_format, full_page, viewport)):
            raise click.UsageError("--from saves each page's Markdown, and takes no URL or flag for a single page.")
        return _fetch_many(settings, source, folder, column, as_json)
    if url is None:
        raise click.UsageError("Give a URL, or --from FILE --out DIR.")
    url = from_working_directory(url)
    if folder or column:
        raise click.UsageError("--out and --column go with --from.")
    if [text, table, screenshot is not None].count(True) > 1:
        raise click.UsageError("Give only one of --text, --table and --screenshot.")
    if table_format and not table:
        raise click.UsageError("--format goes with --table.")
    if (all_pages or urls) and not table:
        raise click.UsageError("--all-pages and --urls go with --table.")
    if full_page and screenshot is None:
        raise click.UsageError("--full-page goes with --screenshot.")
    out = None if screenshot is None else Path(screenshot).expanduser().absolute()
    picture = {"format": picture_format(out), "full_page": full_page, "selector": selector} if out else None

    async def read(dispatcher: Dispatcher, view: View) -> Result:
        if not (text or table or picture or selector):
            return view
        if view.status is None and not view.has_page_text:
            raise Unsupported(f"there is no page to read. {' '.join(view.text.splitlines())}")
        _warn(view)
        if text:
            return await _whole_text(dispatcher, selector)
        if table:
            arguments = {"selector": selector, "all_pages": all_pages, "urls": urls}
            return await _whole_table(dispatcher, arguments, table_format or "text")
        return await dispatcher.call("screenshot" if picture else "snapshot", picture or {"selector": selector})

    async def show(dispatcher: Dispatcher) -> CommandOutput:
        view = cast(View, await dispatcher.call("open_page", {"url": url, "viewport": viewport}))
        result = await read(dispatcher, view)
        warning, code = "", 1 if _is_wrong_page(view) else 0
        if isinstance(result, View) and result.cursor:
            warning = "The cursor ended with this command. For the rest, use --text, or `tabyard open-page`."
        elif isinstance(result, Table) and not result.complete:
            warning, code = f"The table is incomplete: {result.reason.replace('all_pages=true', '--all-pages')}.", 1
        return CommandOutput(present(result, settings, as_json, out), warning, code)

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


def _is_wrong_page(view: View) -> bool:
    is_challenge = any(isinstance(block, Notice) and block.kind == "challenge" for block in view.blocks)
    return is_challenge or (view.status or 0) >= 400


def _warn(view: View) -> None:
    """Prints the view's warnings, so that an error page or a bot challenge does not pass for the content."""
    if view.status and view.status >= 400:
        note(f"The server answered with status {view.status}.")
    note(render(without_page(view.blocks)))


async def _whole_text(dispatcher: Dispatcher, selector: str | None) -> Excerpt:
    whole = cast(Excerpt, await dispatcher.call("get_text", {"selector": selector}, max_chars=sys.maxsize))
    return replace(whole, text=whole.content)


async def _whole_table(dispatcher: Dispatcher, arguments: Arguments, table_format: str) -> Table:
    arguments = arguments | {"format": "csv"}
    table = cast(Table, await dispatcher.call("extract_table", arguments, is_whole=True, to_the_end=True))
    if table_format == "json":
        return replace(table, text=to_json(table_as_data(table)))
    write = to_csv if table_format == "csv" else table_output.to_text
    return replace(table, text=write([table.headers, *(list(row.values()) for row in table.rows)]))
