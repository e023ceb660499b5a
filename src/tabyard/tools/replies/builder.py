"""Puts a reply together: Tabyard's own words, then page text inside the fence, then how to get more."""

from collections.abc import Callable
from dataclasses import dataclass

from tabyard.browser.page.tab import Tab
from tabyard.browser.view import view_builder
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.browser.view.token_budget import describe_rest
from tabyard.core.quoting import fence
from tabyard.core.token_estimate import estimate
from tabyard.results import Excerpt, View
from tabyard.runtime.sessions.session import Session
from tabyard.runtime.sessions.snapshot_cursors import Continuation
from tabyard.tools.replies import notices

DEFAULT_TOKENS = 2000
_FRAME_TOKENS = 40


@dataclass
class Reply:
    text: str
    cursor: str | None = None


def budgeted(
    session: Session,
    page: PageSnapshot,
    before: list[str],
    opening: list[str],
    write: Callable[[float], view_builder.ViewPart],
    max_tokens: int = DEFAULT_TOKENS,
    urls: bool = False,
) -> Reply:
    """`before` is Tabyard's own; `opening` is page text. `write` gets the tokens that are left."""
    part = write(max(max_tokens - estimate("\n".join(before + opening)) - _FRAME_TOKENS, 30))
    shown = "\n".join(filter(None, [*opening, part.body]))
    lines = [*before, fence(shown)] if shown else before
    if not part.rest:
        return Reply("\n".join(lines))
    tab = session.current
    cursor = session.cursors.keep(Continuation(tab, tab.loading.commits, page, part.rest, urls))
    return Reply("\n".join([*lines, f"{describe_rest(part.rest)}: snapshot cursor={cursor}"]), cursor)


def whole_view(
    session: Session, page: PageSnapshot, before: list[str], max_tokens: int = DEFAULT_TOKENS, urls: bool = False
) -> Reply:
    tab = session.current
    tab.seen = page
    before = before + notices.about_challenge(tab, page)
    if not page.lines:
        before = [
            *before,
            "The page shows no text or controls. If it is still loading, use wait_for; a screenshot shows graphics.",
        ]
    return budgeted(
        session,
        page,
        before,
        [view_builder.title_line(page)],
        lambda room: view_builder.overview(page, tab.refs, room, urls),
        max_tokens,
        urls,
    )


def as_view(reply: Reply, page: PageSnapshot) -> View:
    return View(text=reply.text, url=page.url, title=page.title, status=page.status, cursor=reply.cursor)


def blocked_view(tab: Tab, before: list[str]) -> View:
    """For a page that cannot be read while its dialog is open."""
    return View(
        text="\n".join(before), url=tab.loading.url, title=tab.seen.title if tab.seen else "", status=tab.loading.status
    )


def excerpt(
    whole: str, offset: int, most: int, tool: str, mark: Callable[[str], str], before: list[str], last_words: str = ""
) -> Excerpt:
    """One part of a long text, cut between paragraphs or words where it can be."""
    end = offset + most
    if end < len(whole):
        end = (
            max(whole.rfind("\n", offset + most * 3 // 4, end), 0)
            or max(whole.rfind(" ", offset + most // 2, end), 0)
            or end - 1
        )
        end += 1
    content = whole[offset:end]
    next_offset = end if end < len(whole) else None
    if content:
        after = f"+{len(whole) - end} characters: {tool} offset={end}" if next_offset else last_words
        lines = [mark(content.strip("\n") if next_offset else content.lstrip("\n")), after]
    else:
        lines = [
            f"The text ends at offset {len(whole)}." if whole else "There is no text here. A screenshot shows graphics."
        ]
    return Excerpt(
        text="\n".join(filter(None, before + lines)), content=content, total_chars=len(whole), next_offset=next_offset
    )
