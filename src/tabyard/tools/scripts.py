"""The tool `run`, and the two that only scripts and programs call: `find` and `rename_download`."""

import asyncio
from typing import Annotated

from pydantic import Field

from tabyard.browser.page.element_listing import list_elements
from tabyard.browser.page.page_parts import read_part
from tabyard.core import call_context
from tabyard.core.reply_blocks import Block, PageText, SavedFile
from tabyard.core.settings import Settings
from tabyard.core.storage.file_names import rename_download as rename_file
from tabyard.core.untrusted_text import count, fence_verbatim
from tabyard.errors import InvalidArgument, NotFound
from tabyard.results import Found, Renamed, ScriptRun
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.subcalls import SubcallRunner
from tabyard.runtime.dispatch.tool_registry import Arguments, Effect, Needs, Trait, tool
from tabyard.tools.arguments import Code, Selector, SessionName
from tabyard.tools.replies import notices
from tabyard.tools.replies.script_reply import reply_to_script

_TO_THE_END_S = 24 * 3600


def _extra_seconds(arguments: Arguments, settings: Settings) -> float:
    return _TO_THE_END_S if arguments.get("to_the_end") else settings.script_timeout - settings.timeout


@tool(
    "core",
    Effect.WRITES,
    Needs.STEPS,
    extra_seconds=_extra_seconds,
    traits=Trait.RUNS_SCRIPT,
    instruction="code",
)
async def run(
    call: ToolCall, code: Code = "", session: SessionName = "default", *, to_the_end: bool = False
) -> ScriptRun:
    """Do a whole job in one call, in sandboxed Python. The other tools are functions, which wait and raise on failure.
    Guess names and go on: a wrong one stops it and shows the page. find(selector) lists all matches (name, text, value,
    states, row, url), usable as selectors. Names last. The reply has each step with the messages it brought, so do not
    print to verify; then your output, or else what changed. To look cheaply, print find(...) or get_text(selector).
    Example:
    for r in extract_table().rows:
      if r["Status"] == "Unpaid":
        click(f"{r['Order']} >> Remind"); fill_form({"Template": "Second"}, "Send")
    print([a.name for a in find("Sent >> role=link")])"""
    from tabyard.features.scripts.script import Script, ScriptProgress, cancellation_notice

    runner, scripts = SubcallRunner(call, session), call.dispatcher.scripts
    if code.strip():
        scripts.end_paused(call.caller, session)
        await scripts.of(call.caller, session).sandbox.interrupt()
    kept = scripts.of(call.caller, session)
    if not code.strip() and not kept.paused:
        raise InvalidArgument("no script is paused in this session. Give code.")
    script = kept.paused or Script(kept.sandbox, code)
    kept.paused, progress = None, ScriptProgress()
    kept.sandbox.output.take()
    try:
        await script.advance(runner, progress)
    except asyncio.CancelledError:
        if owner := call.sessions.find(call.caller, session):
            owner.notices.append(cancellation_notice(progress.transcript))
        raise
    if progress.is_paused:
        kept.paused = script
    scripts.note_run(call.caller, session)
    return await reply_to_script(runner, progress, script.seen, script.line)


@tool("core", Effect.READS, is_listed=False)
async def find(call: ToolCall, selector: Selector, session: SessionName = "default") -> Found:
    """List every visible element that a selector matches now, perhaps none."""
    owner = call.session(session)
    page = await read_part(owner.current, "", fresh=False)
    elements, notes = await list_elements(owner.current, page, selector)
    blocks = [Block(f"{count(len(elements), 'element')}."), *notes, *await notices.collect(owner)]
    if elements:
        blocks.append(PageText(fence_verbatim("\n".join(map(repr, elements)))))
    return Found(blocks=blocks, elements=elements)


@tool("core", Effect.LOCAL, Needs.SESSION, traits=Trait.NEEDS_OPEN_SESSION, is_listed=False)
async def rename_download(
    call: ToolCall, name: Annotated[str, Field(min_length=1, max_length=255)], session: SessionName = "default"
) -> Renamed:
    """Give the latest download another name in the downloads folder. No file is replaced."""
    owner = call.session(session)
    notes = await notices.collect(owner)
    files = call_context.current().files
    if owner.downloads:
        raise NotFound("the latest download is unfinished, so it has no name yet. Wait for it.")
    if not (old := owner.latest_download):
        raise NotFound("this session has no download that is not renamed yet. Check the action's downloads.")
    new = await asyncio.to_thread(rename_file, old, call.account.redactor.redact(name))
    owner.latest_download = None
    files[:] = [*(path for path in files if path != old), new]
    saved = SavedFile(f"Downloaded {new} ({new.stat().st_size} bytes).", "download", new, old)
    return Renamed(blocks=[*notes, saved], path=str(new))
