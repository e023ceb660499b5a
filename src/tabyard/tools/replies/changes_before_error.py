"""Adds to an action's error what the action had already changed in the page."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.loading.sent_requests import name_request
from tabyard.browser.page.loading.settling import settle_input, writes_since
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view import view_builder
from tabyard.browser.view.diff import compare
from tabyard.browser.view.page_model import Control, Line, PageSnapshot
from tabyard.core import call_context, deadline, hints
from tabyard.core.untrusted_text import fence, quote
from tabyard.errors import TabyardError
from tabyard.tools.replies.describe_changes import ActionEffects

_TOKENS = 150
_MAX_GONE_NAMED = 5
_READING_S = 2.0


@asynccontextmanager
async def telling_changes(tab: Tab) -> AsyncIterator[None]:
    """Surrounds an action's input. The page must have been read just before."""
    before, commits = tab.action.snapshot, tab.loading.commits
    try:
        yield
    except TabyardError as error:
        has_acted = tab.action.started_at or deadline.current().sent_input
        if before and has_acted and not tab.stopped and not tab.loading.navigating:
            # The error itself matters more, so it is given even if the page cannot be read.
            with suppress(TabyardError, TimeoutError, DocumentGone, CdpError):
                async with asyncio.timeout(deadline.current().allow(_READING_S) - time.monotonic()):
                    error.message = "\n".join([error.message, *await _describe(tab, before, commits)])
        raise


async def _describe(tab: Tab, before: PageSnapshot, commits: int) -> list[str]:
    if tab.loading.commits != commits:
        return [f"Before it failed, the call loaded {quote(tab.loading.url, 120)}. {hints.TAKE_SNAPSHOT}."]
    await settle_input(tab)
    after = await read_page(tab)
    said = []
    if tab.action.started_at and (writes := writes_since(tab, tab.action.started_at)):
        said.append(f"The page had sent {name_request(writes[-1], tab)}: {writes[-1].outcome}.")
    if not (changes := ActionEffects(tab, before, before, after).own):
        return said
    if call_context.current().options.is_unread:
        # A script's reply ends with all that has changed.
        return [*said, "The step had changed the page before it failed."]
    part = view_builder.changed_lines(after, set(changes.added), tab.refs, _TOKENS)
    gone = _gone_texts([line for line in compare(after, before).added if not line.is_self_updating], changes.added)
    if shown := "\n".join(filter(None, [_name_gone(gone), part.body])):
        said += ["Changed before it failed:", fence(shown)]
    if part.rest:
        said.append(f"More has changed. {hints.TAKE_SNAPSHOT}.")
    elif tab.agent_view.snapshot and not deadline.current().outer and not compare(tab.agent_view.snapshot, before):
        # The agent knows all of it now. A step's error, though, may never reach the agent.
        tab.agent_view.snapshot = after
    return said


def _gone_texts(old: list[Line], new: list[Line]) -> list[str]:
    """The runs of words that were lost, even from a line that is still there, as a chip is from its field's line."""
    kept = Counter(word for line in new for word in _words(line))
    gone = []
    for line in old:
        marked = []
        for word in _words(line):
            kept[word] -= 1
            marked.append(word[1] if kept[word] < 0 else "\n")
        gone += [run.strip() for run in " ".join(marked).split("\n") if re.search(r"\w", run)]
    return list(dict.fromkeys(gone))


def _words(line: Line) -> list[tuple[str, str]]:
    """Each word with what it is a part of. A chip is gone even if its text is now in the field or an option."""
    texts = []
    for part in line.all_parts():
        if isinstance(part, Control):
            texts += [(part.role, part.name), ("value", part.value)]
        else:
            texts.append(("text", part if isinstance(part, str) else part.text))
    return [(kind, word) for kind, text in texts for word in text.split()]


def _name_gone(texts: list[str]) -> str:
    if not texts:
        return ""
    named = ", ".join(quote(text, 50) for text in texts[:_MAX_GONE_NAMED])
    return f"gone: {named}" + (f" and {len(texts) - _MAX_GONE_NAMED} more" if len(texts) > _MAX_GONE_NAMED else "")
