"""The tool that shows a tab's messages, errors and requests: `page_log`."""

import asyncio
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from tabyard.browser.page.tab import Tab
from tabyard.core import call_context
from tabyard.core.reply_blocks import Block, More, PageText, SavedFile
from tabyard.core.storage.file_names import save_download
from tabyard.core.untrusted_text import count, fence_verbatim, quote
from tabyard.errors import InvalidArgument
from tabyard.results import PageLog
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.tool_registry import Effect, tool
from tabyard.runtime.sessions.session import Session
from tabyard.tools.arguments import SessionName, check_file_name
from tabyard.tools.script_access import passwords_in

if TYPE_CHECKING:
    from tabyard.features.page_log.entries import LogItem
    from tabyard.features.page_log.listing import LogListing


@tool("debug", Effect.READS)
async def page_log(
    call: ToolCall,
    kind: Literal["all", "errors", "console", "requests"] = "all",
    find: Annotated[str, Field(max_length=200)] = "",
    bodies: bool = False,
    new: bool = False,
    file: Annotated[str, Field(max_length=200)] = "",
    session: SessionName = "default",
) -> PageLog:
    """Why a page misbehaves: its console, errors with source lines, requests, and what the browser blocked.
    find filters by words. bodies adds headers, bodies and WebSocket messages. new gives only what is not yet seen.
    file saves NAME.har."""
    from tabyard.features.page_log.entries import LogReader
    from tabyard.features.page_log.listing import list_entries
    from tabyard.features.page_log.masking import LogMasker
    from tabyard.features.page_log.stacks import StackWriter

    if file:
        check_file_name(file, ".har")
        if kind == "console":
            raise InvalidArgument("a HAR file holds requests, and kind=console has none. Leave out kind or file.")
    owner = call.session(session)
    owner.record_log()
    tab = owner.current
    masker = LogMasker(await passwords_in(tab))
    items = await LogReader(tab, masker, StackWriter(call, owner)).read(kind, find, bodies or bool(file), new)
    entries = [item.entry for item in items]
    limits = _limits(tab, kind, bodies or bool(file))
    if file:
        saved = await _save(owner, file, items)
        return PageLog(blocks=[saved, *limits], entries=entries, path=str(saved.path))
    listing = list_entries(items, tab.loading.url, bool(find.strip()), bodies, lists_assets=kind == "requests")
    for item in set(items).difference(listing.cut):
        item.mark_read()
    if listing.lines:
        shown: Block = PageText(fence_verbatim("\n".join(listing.lines)))
    else:
        what = {"all": "entries", "errors": "errors or warnings", "console": "messages"}.get(kind, kind)
        words = ["No", "new" if new else "", "other" if listing.unlisted else "", what]
        shown = Block(" ".join(filter(None, words)) + (f" match {quote(find, 80)}." if find else "."))
    return PageLog(blocks=[shown, *_what_is_left_out(listing), *limits], entries=entries)


def _what_is_left_out(listing: "LogListing") -> list[Block]:
    blocks: list[Block] = []
    if listing.unlisted:
        kinds = ", ".join(count(number, kind) for kind, number in listing.unlisted.most_common())
        how = "find and bodies=true show" if "socket message" in listing.unlisted else "find shows"
        blocks.append(Block(f"Not listed, none failed: {kinds} ({how} them)."))
    if listing.cut:
        blocks.append(More(f"+{len(listing.cut)} older: narrow with kind or find, or go on with new=true."))
    return blocks


def _limits(tab: Tab, kind: str, with_bodies: bool) -> list[Block]:
    blocks = []
    dropped = {
        "message": tab.console.dropped if kind != "requests" else 0,
        "request": tab.traffic.dropped if kind != "console" else 0,
        "socket event": tab.traffic.dropped_socket_events if kind != "console" else 0,
    }
    if lost := [count(number, f"old {noun}") for noun, number in dropped.items() if number]:
        blocks.append(Block(f"The log is full, and has dropped {' and '.join(lost)}."))
    if with_bodies and tab.is_user_browser:
        blocks.append(
            Block("The extension for the user's own browser gives no cookies, response bodies or long uploads.")
        )
    return blocks


async def _save(owner: Session, file: str, items: list["LogItem"]) -> SavedFile:
    from tabyard.features.page_log.har import to_har

    name = owner.shared.redactor.redact(file)
    path = await asyncio.to_thread(save_download, owner.downloads_dir, name, to_har(items))
    call_context.current().files.append(path)
    requests = sum(item.entry.kind == "request" for item in items)
    return SavedFile(f"Saved {path} ({count(requests, 'request')}).", "download", path)
