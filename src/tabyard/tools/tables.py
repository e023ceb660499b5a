"""The tool that reads a table or list: `extract_table`."""

import asyncio
import json
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from tabyard.browser.view import table_output
from tabyard.core import call_context, hints
from tabyard.core.csv_writer import to_csv
from tabyard.core.reply_blocks import Block, More, Notice, PageText, SavedFile
from tabyard.core.settings import Settings
from tabyard.core.storage.file_names import save_download
from tabyard.core.untrusted_text import count, fence, quote
from tabyard.results import Table
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.listeners.flow_recorder import recorded_as
from tabyard.runtime.dispatch.tool_registry import Arguments, Effect, Trait, tool
from tabyard.runtime.sessions.session import Session
from tabyard.tools.arguments import Offset, Selector, SessionName, check_file_name, traits_by_format
from tabyard.tools.replies import notices

if TYPE_CHECKING:
    from tabyard.features.extraction.tables.gathering import KeptReading
    from tabyard.features.extraction.tables.reading import TableReading

_record = recorded_as("read_table", headers=None, all_pages=False, file="", urls=False)


def paging_seconds(settings: Settings) -> float:
    """A call that turns pages may take as long as one that runs a script."""
    return max(settings.script_timeout - settings.timeout, 0)


def _traits(arguments: Arguments) -> Trait:
    return traits_by_format(arguments) | Trait.NEEDS_OPEN_SESSION


@tool(
    "core",
    Effect.READS,
    traits=_traits,
    acts_if=lambda arguments: bool(arguments.get("all_pages")),
    extra_seconds=lambda arguments, settings: paging_seconds(settings) if arguments["all_pages"] else 0,
    record=_record,
    in_scripts={"is_whole": True},
)
async def extract_table(
    call: ToolCall,
    selector: Selector = "table",
    headers: Annotated[list[str] | None, Field(description="Columns to keep, or new names for all")] = None,
    offset: Offset = 0,
    format: Literal["text", "json", "csv"] = "text",
    session: SessionName = "default",
    all_pages: bool = False,
    file: Annotated[str, Field(max_length=200)] = "",
    urls: bool = False,
    *,
    is_whole: bool = False,
    to_the_end: bool = False,
) -> Table:
    """Read a whole table, grid or list; by default the main one. all_pages follows its pager or feed.
    file saves it as NAME.csv, .json or .jsonl."""
    from tabyard.features.extraction.tables.gathered_rows import as_text_rows
    from tabyard.features.extraction.tables.gathering import Gathering, KeptReading
    from tabyard.features.extraction.tables.reading import TableReading

    if file:
        check_file_name(file, *table_output.FILE_ENDINGS)
    named = "" if selector == "table" else selector
    gathering = Gathering(call, session, f"table {all_pages} {named}", all_pages, to_the_end)
    earlier = gathering.kept(offset)
    kept = earlier or KeptReading(TableReading(named, all_pages, "all_pages=true"))
    reading = kept.reading
    if not earlier:
        recorded = {"selector": selector, "headers": headers, "all_pages": all_pages, "file": file, "urls": urls}

        async def begin(owner: Session) -> None:
            await gathering.read_on(reading, owner)
            if headers and reading.rows and not reading.has_cards and not urls:
                # A misspelt column is refused before any page is turned.
                table_output.with_headers(reading.headers, [], headers)

        await gathering.begin(begin, lambda log: _record(recorded, log))
    await gathering.advance(kept, has_begun=not earlier)

    owner = call.session(session)
    names, rows = table_output.with_headers(*as_text_rows(reading.headers, reading.rows, urls), headers)
    names, rows = owner.shared.redactor.redact(names), owner.shared.redactor.redact(rows)
    saved = await _save(owner, kept, file, names, rows) if file else None
    if saved and not is_whole:
        shown = []
    else:
        shown = rows[offset:] if is_whole else table_output.rows_for_reply(names, rows, offset, format)
    end = len(rows) if saved else offset + len(shown)
    has_more = not reading.is_finished or end < len(rows)
    is_complete, reason = reading.completeness()
    table = Table(
        headers=names,
        rows=[dict(zip(names, row, strict=True)) for row in shown],
        row_count=len(rows),
        next_offset=end if has_more else None,
        complete=is_complete,
        reason=reason,
        title=reading.first.title if reading.first else "",
        path=str(saved.path) if saved else None,
    )
    if table.next_offset:
        kept.offsets.add(table.next_offset)
    if format == "json":
        notes = [*gathering.notices, *notices.about_engine(owner)]
        return table.with_blocks(PageText(_as_json(table, notes)))
    blocks: list[Block] = []
    if format == "text":
        blocks += [*gathering.notices, *await notices.collect(owner), *_describe(table, reading, owner)]
    if saved:
        blocks.append(saved)
    else:
        text = to_csv([names, *shown]) if format == "csv" else fence(table_output.to_text([names, *shown]))
        blocks.append(PageText(text))
    if not is_complete and (reading.is_finished or not is_whole):
        blocks.append(Notice(f"{hints.EXTRACT_TABLE} is incomplete: {reason}.", "partial"))
    return table.with_blocks(*blocks, *_how_to_go_on(table, reading))


def table_as_data(table: Table) -> dict[str, Any]:
    """The fields of a JSON reply. Those that have nothing to say are left out."""
    always = ("headers", "rows", "row_count", "next_offset", "complete")
    where_set = (name for name in ("reason", "title", "path") if getattr(table, name))
    return {name: getattr(table, name) for name in (*always, *where_set)}


def _as_json(table: Table, notes: list[Notice]) -> str:
    data = table_as_data(table)
    if notes:
        data["notice"] = " ".join(notice.text for notice in notes)
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def _describe(table: Table, reading: "TableReading", owner: Session) -> list[Block]:
    refs, first = owner.current.refs, reading.first
    # The table's ref ended with the page that it was on.
    if first and first.grid and not reading.presses:
        sentences = [f"{table_output.summary(first.grid, refs, table.row_count)}."]
    else:
        title = f" {quote(table.title, 80)}" if table.title else ""
        sentences = [f"{'List' if reading.has_cards else 'Table'}{title}, {count(table.row_count, 'row')}."]
    if table.complete and table.reason:
        sentences.append(f"Complete: {table.reason}.")
    if reading.presses:
        sentences.append(f"After {count(reading.presses, 'click')}, the tab shows the last rows read.")
    others = [] if reading.presses else table_output.describe_others(reading.others, refs)
    return [Block(" ".join(sentences)), *map(Block, others)]


def _how_to_go_on(table: Table, reading: "TableReading") -> list[More]:
    if table.next_offset is None:
        return []
    if table.path:
        return [More("The same call again reads on, and writes the file anew.")]
    rest = f"+{count(table.row_count - table.next_offset, 'row')}" if reading.is_finished else "More rows"
    paging = " all_pages=true" if reading.all_pages else ""
    return [More(f"{rest}: {hints.EXTRACT_TABLE}{paging} offset={table.next_offset}")]


async def _save(owner: Session, kept: "KeptReading", file: str, names: list[str], rows: list[list[str]]) -> SavedFile:
    content = table_output.to_file(PurePath(file).suffix.lower(), names, rows)
    if kept.path:
        # It has only the first of these rows.
        Path(kept.path).unlink(missing_ok=True)
    path = await asyncio.to_thread(save_download, owner.downloads_dir, owner.shared.redactor.redact(file), content)
    kept.path = "" if kept.reading.is_finished else str(path)
    call_context.current().files.append(path)
    columns = ", ".join(quote(name, 40) for name in names[:40]) + (", …" if len(names) > 40 else "")
    return SavedFile(f"Saved {path} ({count(len(rows), 'row')}; columns {columns}).", "download", path)
