"""`tabyard fetch --from`: every page of a list, into a folder."""

import sys
from contextlib import closing
from pathlib import Path

from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.open_files import allow_many_connections
from tabyard.core.settings import MIB
from tabyard.core.storage.user_files import read_limited
from tabyard.core.untrusted_text import count, readable, shorten
from tabyard.errors import TabyardError
from tabyard.features.bulk.batch import BulkReader, failed_reading
from tabyard.features.bulk.output_folder import OutputFolder
from tabyard.features.bulk.page_content import ReadOptions
from tabyard.features.bulk.url_list import parse_url_list
from tabyard.features.bulk.url_normalization import normalize_page_url
from tabyard.interfaces.cli.output import CommandOutput, note, to_json
from tabyard.interfaces.cli.progress import progress
from tabyard.runtime.dispatch.dispatcher import Dispatcher, ToolCall
from tabyard.site_results import Reading

_MAX_BYTES = 64 * MIB


def read_list(source: str, column: str | None) -> tuple[dict[str, TabyardError | None], int]:
    """Each distinct URL with what is wrong with it, and the number of duplicates."""
    content = sys.stdin.buffer.read() if source == "-" else read_limited(Path(source), _MAX_BYTES)
    listed = parse_url_list(content, "the input" if source == "-" else source, column)
    note("\n".join(listed.notes))
    urls: dict[str, TabyardError | None] = {}
    for entry in listed.entries:
        try:
            if entry.problem:
                raise entry.problem
            urls[normalize_page_url(entry.text)] = None
        except TabyardError as error:
            urls[entry.text] = error
    return urls, len(listed.entries) - len(urls)


async def fetch_list(
    dispatcher: Dispatcher, urls: dict[str, TabyardError | None], duplicates: int, out: Path, as_json: bool
) -> CommandOutput:
    allow_many_connections()
    folder = OutputFolder(out, dispatcher.sessions.account(LOCAL_CALLER).redactor)
    totals = {"urls": len(urls), "read": 0, "failed": 0, "already_read": 0, "duplicates": duplicates}
    with folder.opened():
        left = {url: problem for url, problem in urls.items() if problem or not folder.has(url)}
        totals["already_read"] = len(urls) - len(left)
        with progress(len(urls), totals["already_read"]) as advance:

            def report(url: str, reading: Reading) -> None:
                record = folder.add(url, reading)
                totals["failed" if reading.error else "read"] += 1
                outcome = f"{record['error']}: {record['message']}" if reading.error else record["file"]
                advance(readable(f"{shorten(record['url'], 120)} -> {outcome}"), bool(reading.error))

            for url, problem in left.items():
                if problem:
                    report(url, failed_reading(url, problem))
            call = ToolCall(LOCAL_CALLER, dispatcher.settings, dispatcher.sessions, dispatcher)
            options = ReadOptions(keeps_links=True)
            with closing(BulkReader(call, "fetch", options, lambda url, visit: report(url, visit.reading))) as reader:
                await reader.read(url for url, problem in left.items() if not problem)
        folder.put_in_order(urls)
    summary = to_json(totals | {"index": str(folder.index)}) if as_json else _summary(totals, folder.index)
    return CommandOutput(summary, code=int(totals["failed"] > 0))


def _summary(totals: dict[str, int], index: Path) -> str:
    parts = [f"Read {totals['read']} of {count(totals['urls'], 'URL')}"]
    if totals["already_read"]:
        parts.append(f"{totals['already_read']} already there")
    if totals["failed"]:
        parts.append(f"{totals['failed']} failed")
    if totals["duplicates"]:
        parts.append(f"{count(totals['duplicates'], 'duplicate')} left out")
    retry = " The same command tries the failed ones again." if totals["failed"] else ""
    return f"{'; '.join(parts)}. The index is {index}.{retry}"
