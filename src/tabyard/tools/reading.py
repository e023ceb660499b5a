"""The tools that read the current tab: `snapshot`, `get_text`, `wait_for` and `screenshot`."""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page import screenshots
from tabyard.browser.page.earlier_pictures import Subject
from tabyard.browser.page.loading.pending_requests import held_page_advice
from tabyard.browser.page.loading.placeholders import await_content
from tabyard.browser.page.loading.settling import ACTION_S
from tabyard.browser.page.page_parts import read_part
from tabyard.browser.page.recorded_targets import TargetLog
from tabyard.browser.page.selector_search import find_all, find_text, locate, no_single_match
from tabyard.browser.page.selector_syntax import is_ref, split_chain
from tabyard.browser.page.selectors import await_target, pause_for_change, without_ref
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view import view_builder
from tabyard.browser.view.main_content import find_main_content
from tabyard.browser.view.markdown import to_markdown
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.browser.view.token_budget import PendingLine
from tabyard.core import call_context, deadline, hints
from tabyard.core.reply_blocks import Block, Notice, Step
from tabyard.core.storage.file_names import save_download
from tabyard.core.untrusted_text import count, fence_prose, fence_verbatim, quote
from tabyard.errors import InvalidArgument, StaleRef, Timeout, Unsupported
from tabyard.results import Excerpt, Outcome, Screenshot, View
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.listeners.flow_recorder import recorded_as
from tabyard.runtime.dispatch.tool_registry import Arguments, Effect, Trait, tool
from tabyard.runtime.sessions.recording import RecordedAction
from tabyard.tools import screenshot_comparison
from tabyard.tools.arguments import Offset, Selector, SessionName
from tabyard.tools.replies import builder, notices
from tabyard.tools.replies.wait_for_effects import ActionRunner


@tool("core", Effect.READS, traits=lambda arguments: Trait.CONTINUES if arguments.get("cursor") else Trait.NONE)
async def snapshot(
    call: ToolCall,
    selector: Annotated[Selector, Field(description="One region")] = "",
    find: Annotated[str, Field(max_length=200, description="Only lines with this text")] = "",
    cursor: Annotated[str, Field(max_length=40, description="Continue a view")] = "",
    max_tokens: Annotated[int, Field(ge=100, le=10_000)] = builder.DEFAULT_TOKENS,
    urls: bool = False,
    session: SessionName = "default",
) -> View:
    """View the current page. Actions already return what changed."""
    owner = call.session(session)
    tab = owner.current

    def in_order(page: PageSnapshot, entries: list[PendingLine], notes: Sequence[Block], urls: bool) -> View:
        def write(room: float) -> view_builder.ViewPart:
            return view_builder.continuation(page, entries, tab.refs, room, urls)

        return builder.as_view(builder.budgeted(owner, page, notes, [], write, max_tokens, urls), page)

    if cursor:
        rest = owner.cursors.resume(cursor)
        return in_order(rest.page, rest.entries, notices.about_engine(owner), urls or rest.urls)
    if tab.dialogs.current:
        return builder.blocked_view(tab, await notices.collect(owner))
    if owner.shared.pending.blocking_navigation(tab):
        return builder.blocked_view(
            tab, [*await notices.collect(owner), Notice(f"Until then, {held_page_advice()}", "pending")]
        )
    page = await read_part(tab, selector)
    if not selector:
        page = await await_content(tab, page, ACTION_S)
    notes: list[Block] = [*await notices.collect(owner)]
    if find.strip():
        matches, entries = view_builder.search(page, find)
        found = f"{count(matches, 'line')} with {quote(find)}:" if matches else f"No visible text has {quote(find)}."
        notes.append(Block(found))
        return in_order(page, entries, notes, urls)
    if selector:
        if not page.lines:
            notes.append(Block("That element shows no text or controls."))
        return in_order(page, view_builder.pending_lines(page), notes, urls)
    return builder.as_view(builder.whole_view(owner, page, notes, max_tokens, urls), page)


@tool("core", Effect.READS, record=recorded_as("read_text"), in_scripts={"max_chars": 1_000_000})
async def get_text(
    call: ToolCall,
    selector: Selector = "",
    max_chars: Annotated[int, Field(ge=1, le=16_000)] = 4000,
    offset: Offset = 0,
    session: SessionName = "default",
) -> Excerpt:
    """Read the page's main content, or one element, as Markdown. Reads PDF and JSON too."""
    owner = call.session(session)
    page = await read_part(owner.current, selector)
    lines = page.lines if selector else find_main_content(page)
    text = owner.shared.redactor.redact(to_markdown(lines) or to_markdown(page.lines))
    left_out = "Main content only; selector=body gives all." if len(lines) < len(page.lines) else ""
    notes = await notices.collect(owner) + notices.about_challenge(owner.current, page)
    return builder.excerpt(text, offset, max_chars, hints.GET_TEXT, fence_for(page), notes, left_out)


def fence_for(page: PageSnapshot) -> Callable[[str], str]:
    """How a page's text is marked as untrusted. JSON and XML must stay valid, so only the fence is escaped in them."""
    return fence_verbatim if re.search(r"json|(?<!xhtml\+)xml$", page.content_type) else fence_prose


def _record_wait(arguments: Arguments, log: TargetLog) -> RecordedAction | None:
    selector = arguments["selector"]
    awaited = log.controls[selector].name if selector in log.controls else selector
    awaited = log.without_refs.get(selector, awaited)
    return RecordedAction("wait", value=awaited, options={"condition": arguments["condition"]}) if awaited else None


@tool(
    "core",
    Effect.READS,
    extra_seconds=lambda arguments, _: arguments["timeout_ms"] / 1000,
    traits=Trait.WAITS,
    record=_record_wait,
)
async def wait_for(
    call: ToolCall,
    selector: Selector,
    condition: Literal["visible", "hidden", "text"] = "visible",
    timeout_ms: Annotated[int, Field(ge=0, le=60_000)] = 10_000,
    session: SessionName = "default",
) -> Outcome:
    """Wait until an element is visible or hidden, or the text in selector shows. Actions already wait."""
    runner = ActionRunner(call.session(session))
    began = time.monotonic()
    tab, ends = runner.tab, deadline.current().allow(timeout_ms / 1000)
    if selector.startswith("xy=") and condition != "text":
        raise InvalidArgument("a point cannot be awaited. Give a ref, a name or text.")
    await read_page(tab)
    if (log := tab.shared.target_log) and len(split_chain(selector)) > 1:
        with suppress(StaleRef):
            log.without_refs[selector] = without_ref(tab, selector)
    while await _is_visible(tab, selector, condition) == (condition == "hidden"):
        if time.monotonic() >= ends:
            state = "is still visible" if condition == "hidden" else "did not show"
            if ends < began + timeout_ms / 1000:
                waited = f"{max(ends - began, 0):.0f} s, all the time that this call had"
                raise Timeout(f"{quote(selector, 120)} {state} after {waited}. Call again to wait longer.")
            raise Timeout(
                f"{quote(selector, 120)} {state} after {timeout_ms} ms. {hints.TAKE_SNAPSHOT} to see what is there."
            )
        await pause_for_change(tab, ends)
    step = Step(f"{quote(selector, 80)} is {'gone' if condition == 'hidden' else 'visible'}.", "wait")
    return await runner.report(step, expects_change=False)


async def _is_visible(tab: Tab, selector: str, condition: str) -> bool:
    try:
        if condition == "text" or not is_ref(selector):
            matches = await (find_text(tab, selector) if condition == "text" else find_all(tab, selector, "wait"))
            if matches.failure == "rivals":
                raise no_single_match(tab, selector, matches)
            return bool(matches.targets) and not matches.hidden and not matches.failure
        target = await locate(tab, selector, "read")
        # An element whose caption has changed is not gone.
        return bool(
            await target.call("isStillShown") if condition == "hidden" else (await target.call("check"))["shown"]
        )
    except StaleRef:
        if condition == "hidden":
            return False
        raise


@tool(
    "core",
    Effect.READS,
    traits=lambda arguments: Trait.UPLOADS if arguments.get("compare") else Trait.NONE,
    record=recorded_as("screenshot", full_page=False, format="jpeg"),
)
async def screenshot(
    call: ToolCall,
    full_page: bool = False,
    format: Literal["jpeg", "png", "pdf"] = "jpeg",
    selector: Selector = "",
    marks: bool = False,
    session: SessionName = "default",
    compare: str = "",
) -> Screenshot:
    """Picture the viewport, page or one element. pdf saves a file. marks numbers the controls. compare: "last"
    or a file, to see what differs."""
    owner = call.session(session)
    tab = owner.current
    tab.require(Capability.SCREENSHOTS)
    if format == "pdf" and (selector or marks or compare):
        raise InvalidArgument("a PDF is the whole page as printed. Leave out selector, marks and compare, or use png.")
    if marks and compare:
        raise InvalidArgument("a comparison numbers what differs, and not the controls. Leave out marks or compare.")
    if tab.opened_file:
        raise Unsupported(f"this tab shows a PDF, which is not drawn. Use {hints.GET_TEXT}, or open the saved file.")
    page = await read_part(tab, "", fresh=marks or bool(selector or compare))
    notes = await notices.collect(owner)
    if format == "pdf":
        content = await screenshots.print_pdf(tab)
        path = save_download(owner.downloads_dir, f"{call.account.redactor.redact(page.title) or 'page'}.pdf", content)
        call_context.current().files.append(path)
        return Screenshot(
            blocks=[Step(f"Saved {path}", "save"), *notes], parts=[content], mime_type="application/pdf", path=str(path)
        )
    target = await await_target(tab, selector) if selector else None
    # A ref does not outlast a reload, so an element goes by what it is.
    element = f"{target.control.role} {target.control.name}" if target and is_ref(selector) else selector
    pictured = Subject(tab.viewport, full_page and not target, element)
    earlier = None
    if compare == screenshot_comparison.LAST:
        earlier = tab.shared.pictures.latest(pictured)
    elif compare:
        earlier = await screenshot_comparison.load_picture(tab, owner.downloads_dir, compare)
    # Two pictures are alike only if they are compressed alike.
    picture = await screenshots.capture(tab, earlier.image_format if earlier else format, target, full_page, marks)
    tab.shared.pictures.keep(pictured, picture.unmarked)
    subject = target.label if target else "The whole page" if full_page else "The viewport"
    if earlier:
        result = await screenshot_comparison.compared(tab, earlier, picture, subject, format)
        return result.with_blocks(*result.blocks, *notes)
    summary = f"{subject}: {picture.summary}."
    if compare:
        summary += " Not compared: the session has no earlier picture of this at this viewport. Now it has one."
    return Screenshot(blocks=[Block(summary), *notes], parts=picture.parts, mime_type=f"image/{format}")
