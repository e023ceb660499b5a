"""The reply to a scroll to some text: the lines around that text, in place of all that the scrolling changed."""

import re
from dataclasses import replace

from tabyard.browser.page.selector_syntax import split_chain
from tabyard.browser.view import view_builder
from tabyard.browser.view.page_model import ElementKey, PageSnapshot
from tabyard.browser.view.token_budget import PendingLine
from tabyard.core.reply_blocks import Change, without_page
from tabyard.results import Outcome
from tabyard.runtime.sessions.session import Session
from tabyard.tools.replies import builder

_TOKENS = 500
_LINES_BEFORE = 4
_CHARS_BEFORE = 400


def with_surroundings(session: Session, outcome: Outcome, text: str, pane: ElementKey | None) -> Outcome:
    """The outcome with the text's surroundings as its page text. It is left as it is if no line has the text."""
    tab = session.current
    page = tab.agent_view.snapshot
    if outcome.dialog or outcome.navigated or not page or not (entries := _lines_from(page, text, pane)):
        return outcome
    step, *notes = without_page(outcome.blocks)
    reply = builder.budgeted(
        session,
        page,
        [step, *notes, Change("Around it:", "changed")],
        [],
        lambda room: view_builder.continuation(page, entries, tab.refs, room),
        _TOKENS,
    )
    return replace(outcome.with_blocks(*reply.blocks), cursor=reply.cursor)


def _lines_from(page: PageSnapshot, text: str, pane: ElementKey | None) -> list[PendingLine]:
    """The page from a few lines before the text on, after the header of the text's table."""
    entries = view_builder.pending_lines(page)
    words = r"\s*".join(map(re.escape, split_chain(text)[-1].split()))
    pattern = re.compile(rf"(?<!\w){words}(?!\w)", re.IGNORECASE)
    matches = [entry for entry in entries if pattern.search(entry.line.text())]
    in_pane = [each for each in matches if any(box.region and box.region.key == pane for box in each.line.box.regions)]
    if not (found := next(iter(in_pane or matches), None)):
        return []
    if len(found.line.text()) > _CHARS_BEFORE and not found.line.row:
        # This shortens the line to the part around the text.
        return view_builder.search(page, split_chain(text)[-1])[1]
    at = first = entries.index(found)
    while first and at - first < _LINES_BEFORE and _length(entries[first - 1 : at]) <= _CHARS_BEFORE:
        first -= 1
    table = found.line.box.inside("table")
    header = [each for each in entries[:first] if table and each.line.row and each.line.box.inside("table") is table]
    return [*header[:1], *entries[first:]]


def _length(entries: list[PendingLine]) -> int:
    return sum(len(entry.line.text()) for entry in entries)
