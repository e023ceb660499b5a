"""Builds the reply to `run`: the output, the steps, the notices, and the page."""

from contextlib import suppress
from typing import TYPE_CHECKING

from tabyard.browser.page.tab import Tab
from tabyard.browser.view.view_notation import label
from tabyard.core.reply_blocks import Block, Change, More, Notice, PageText, SavedFile, Step, render
from tabyard.core.token_estimate import estimate
from tabyard.core.untrusted_text import fence_verbatim, quote, redact
from tabyard.errors import Ambiguous, InvalidArgument, ScriptError, StaleRef, TabyardError
from tabyard.results import Outcome, ScriptRun
from tabyard.runtime.dispatch.subcalls import SubcallRunner
from tabyard.runtime.sessions.session import Session
from tabyard.tools.replies import notices
from tabyard.tools.replies.wait_for_effects import ActionRunner

if TYPE_CHECKING:
    from tabyard.features.scripts.script import ScriptProgress, SeenPage

_OUTPUT_TOKENS = 4000
# Less than a view's own, since the next script can read a long table or text by itself.
_VIEW_TOKENS = 1200
_SHORT_VIEW_TOKENS = 300
# Of output that is cut, this share comes from its end, where a script's conclusion is.
_END_SHARE = 0.25
_MAX_CHARS_PER_TOKEN = 8


async def reply_to_script(runner: SubcallRunner, progress: "ScriptProgress", start: "SeenPage", line: int) -> ScriptRun:
    """The reply to a script that has ended or is paused after `line`. Raises the error of one that failed."""
    from tabyard.features.scripts.values import as_json

    transcript, error = progress.transcript, progress.error
    shown = progress.output
    # The result of the last step may already be that step's line.
    if progress.value is not None and progress.value != transcript.last_line:
        shown += "" if shown.endswith("\n") else "\n"
        shown += progress.value if isinstance(progress.value, str) else repr(progress.value)
    page: list[Block] = []
    if transcript.steps and not progress.is_paused and (error or not shown.strip()):
        page = await _net_change(runner, progress, start)
    # No step has collected these: the last one failed, or they came after it, or there was none.
    session = runner.call.sessions.find(runner.call.caller, runner.session)
    untold = await notices.collect_events(session) if session else []
    tab = runner.current_tab
    if tab and not tab.crashed and not any(isinstance(block, PageText) for block in page):
        page = [Block(_whereabouts(tab, transcript.last_title))]
    notes = [*transcript.notice_blocks(), *untold, *_about_results(progress, shown, line)]
    blocks = [*transcript.step_blocks(), *notes, *_output(shown, progress.dropped), *page]
    if error:
        raise type(error)("\n".join(filter(None, [error.message, render(blocks)])), error.retry_after)
    if progress.is_paused:
        blocks.append(More(f"Paused at line {line}, unfinished. run with no code goes on; any other call ends it."))
    return ScriptRun(
        blocks=blocks or [Block("The script ran, with no output.")],
        output=progress.output,
        value=as_json(progress.value),
        steps=transcript.steps,
        is_paused=progress.is_paused,
        url=tab.loading.url if tab else "",
        downloads=[*transcript.downloads, *(str(each.path) for each in untold if isinstance(each, SavedFile))],
        screenshot=transcript.screenshot.parts if transcript.screenshot else [],
        screenshot_type=transcript.screenshot.mime_type if transcript.screenshot else "",
    )


def _about_results(progress: "ScriptProgress", shown: str, line: int) -> list[Block]:
    """What the steps' results say, where the script has not passed it on."""
    notes: list[Block] = [
        Notice(f"{tool} gave the script only a part. It ended with: {rest}", "partial")
        for tool, rest in progress.cut_reads.items()
        if rest not in shown
    ]
    if progress.unraised:
        notes.append(Block(f"Line {line} failed, and raises this when the script goes on: {progress.unraised}"))
    return notes


async def _net_change(runner: SubcallRunner, progress: "ScriptProgress", start: "SeenPage") -> list[Block]:
    """What has changed since the agent last saw the page, or the new page. Its notices go to the transcript."""

    async def read(session: Session) -> Outcome:
        tab = session.current
        is_same_page = tab is start.tab and tab.loading.commits == start.commits
        tab.agent_view.snapshot = start.snapshot if is_same_page else None
        return await ActionRunner(session).report(
            Step("", "run"), expects_change=False, script_tokens=_view_tokens(progress.error)
        )

    tab = runner.current_tab
    if not tab or tab.stopped or tab.loading.navigating:
        return []
    # The steps were taken whatever becomes of this look, so its failure must not hide them.
    with suppress(TabyardError):
        outcome = await runner.look(read)
        progress.transcript.add_notices(outcome)
        rest = [block for block in outcome.blocks if not isinstance(block, Step | Notice)]
        # After several steps, "Changed:" must not read as the last one's doing.
        return [Block("Changed:") if isinstance(block, Change) else block for block in rest]
    return []


def _view_tokens(error: TabyardError | None) -> int:
    """An error that lists its candidates, or is a mistake in the code, is mended with little of the page."""
    return (
        _SHORT_VIEW_TOKENS if isinstance(error, Ambiguous | InvalidArgument | ScriptError | StaleRef) else _VIEW_TOKENS
    )


def _whereabouts(tab: Tab, named_title: str) -> str:
    snapshot = tab.agent_view.snapshot
    title = snapshot.title if snapshot and snapshot.url == tab.loading.url and snapshot.title != named_title else ""
    words = " ".join(filter(None, ["Now at", title and quote(title, 60), quote(tab.loading.url, 200)]))
    # What the script printed may not show that a dialog waits for an answer.
    modal = next((box for box in reversed(snapshot.boxes) if box.is_modal), None) if snapshot else None
    if not (snapshot and modal and modal.region):
        return f"{words}."
    texts = (line.text().strip() for line in snapshot.lines if modal in line.box.regions and not line.controls())
    named = modal.region._replace(name=modal.region.name or next(texts, ""))
    return f"{words}, with {label(named, tab.refs)} open."


def _output(text: str, dropped: int) -> list[Block]:
    # Masked before it is cut, since a part of a secret could not be masked afterwards.
    if not (text := redact(text).strip("\n")).strip():
        return []
    most = _OUTPUT_TOKENS * _MAX_CHARS_PER_TOKEN
    if len(text) <= most and estimate(text) <= _OUTPUT_TOKENS:
        return [PageText(fence_verbatim(text))]
    start = text[: _fitting(text[:most], _OUTPUT_TOKENS * (1 - _END_SHARE))]
    end = text[len(text) - _fitting(text[: -most - 1 : -1], _OUTPUT_TOKENS * _END_SHARE) :]
    cut = len(text) - len(start) - len(end)
    more = f"{cut} characters of the output are left out at […]"
    if dropped:
        more += f", and {dropped} after its end"
    return [PageText(fence_verbatim(f"{start}\n[…]\n{end}")), More(f"{more}. Names last, so print the rest from them.")]


def _fitting(text: str, tokens: float) -> int:
    """How many of the first characters fit, in whole lines where that loses little."""
    length = len(text)
    while (used := estimate(text[:length])) > tokens:
        length = int(length * tokens / used * 0.98)
    line_end = text.rfind("\n", length * 3 // 4, length)
    return line_end if line_end > 0 else length
