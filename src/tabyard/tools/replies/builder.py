"""Puts a reply together within its token budget: Tabyard's own words, then page text, then how to get more."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tabyard.browser.page.tab import Tab
from tabyard.browser.view import view_builder
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.browser.view.token_budget import describe_rest
from tabyard.core import call_context, hints
from tabyard.core.hints import Hint
from tabyard.core.reply_blocks import Block, More, PageText, render
from tabyard.core.token_estimate import estimate
from tabyard.core.untrusted_text import fence
from tabyard.results import Excerpt, View
from tabyard.runtime.sessions.session import Session
from tabyard.runtime.sessions.snapshot_cursors import Continuation
from tabyard.tools.replies import notices

DEFAULT_TOKENS = 2000
_FRAME_TOKENS = 40


@dataclass
class ViewReply:
    """The blocks of a reply that shows a page, and the cursor for what did not fit."""

    blocks: list[Block]
    cursor: str | None = None


def budgeted(
    session: Session,
    page: PageSnapshot,
    before: Sequence[Block],
    opening: list[str],
    write: Callable[[float], view_builder.ViewPart],
    max_tokens: int = DEFAULT_TOKENS,
    urls: bool = False,
) -> ViewReply:
    """A reply within `max_tokens`. `opening` is page text that comes first; `write` gets the tokens that are left."""
    if call_context.current().options.is_unread:
        return ViewReply(list(before))
    used = estimate("\n".join([render(before), *opening] if before else opening))
    part = write(max(max_tokens - used - _FRAME_TOKENS, 30))
    blocks = list(before)
    if shown := "\n".join(filter(None, [*opening, part.body])):
        blocks.append(PageText(fence(shown)))
    if not part.rest:
        return ViewReply(blocks)
    tab = session.current
    cursor = session.cursors.add(Continuation(tab, tab.loading.commits, page, part.rest, urls))
    return ViewReply([*blocks, More(f"{describe_rest(part.rest)}: {hints.SNAPSHOT} cursor={cursor}")], cursor)


def whole_view(
    session: Session,
    page: PageSnapshot,
    before: Sequence[Block],
    max_tokens: int = DEFAULT_TOKENS,
    urls: bool = False,
    folds_menus: bool = False,
) -> ViewReply:
    """With `folds_menus`, and in a script, a menu that the agent has seen is not repeated, and so gets no refs."""
    tab = session.current
    tab.agent_view.snapshot = page
    before = [*before, *notices.about_challenge(tab, page)]
    if not page.lines:
        advice = f"If it is still loading, use {hints.WAIT_FOR}; {hints.SCREENSHOT_SHOWS_GRAPHICS}."
        before.append(Block(f"The page shows no text or controls. {advice}"))
    context, menus = call_context.current(), session.shared.seen_menus
    is_for_script = folds_menus or (context.options.is_in_script and not context.options.is_unread and not urls)
    shown = menus.folded(page) if is_for_script else page

    def write(room: float) -> view_builder.ViewPart:
        part = view_builder.overview(shown, tab.refs, room, urls)
        menus.note_written(shown, {entry.line for entry in part.rest})
        tab.agent_view.last_whole = page
        if not context.parent:
            menus.note_shown()
        return part

    return budgeted(session, shown, before, [view_builder.title_line(page)], write, max_tokens, urls)


def as_view(reply: ViewReply, page: PageSnapshot) -> View:
    return View(blocks=reply.blocks, url=page.unmasked_url, title=page.title, status=page.status, cursor=reply.cursor)


def blocked_view(tab: Tab, before: Sequence[Block]) -> View:
    """The view of a page that cannot be read while its dialog is open."""
    return View(
        blocks=list(before),
        url=tab.loading.url,
        title=tab.agent_view.snapshot.title if tab.agent_view.snapshot else "",
        status=tab.loading.status,
    )


def excerpt(
    whole: str,
    offset: int,
    limit: int,
    tool: str | Hint,
    mark: Callable[[str], str],
    before: Sequence[Block],
    last_words: str = "",
) -> Excerpt:
    """One part of a long text, cut between paragraphs or words where it can be."""
    end = offset + limit
    if end < len(whole):
        end = (
            max(whole.rfind("\n", offset + limit * 3 // 4, end), 0)
            or max(whole.rfind(" ", offset + limit // 2, end), 0)
            or end - 1
        )
        end += 1
    content = whole[offset:end]
    next_offset = end if end < len(whole) else None
    blocks = list(before)
    if content and next_offset:
        blocks += [PageText(mark(content.strip("\n"))), More(f"+{len(whole) - end} characters: {tool} offset={end}")]
    elif content:
        blocks.append(PageText(mark(content.lstrip("\n"))))
        if last_words:
            blocks.append(More(last_words))
    elif whole:
        blocks.append(Block(f"The text ends at offset {len(whole)}."))
    else:
        blocks.append(Block(f"There is no text here. {hints.SCREENSHOT_SHOWS_GRAPHICS.capitalize()}."))
    return Excerpt(blocks=blocks, content=content, total_chars=len(whole), next_offset=next_offset)
