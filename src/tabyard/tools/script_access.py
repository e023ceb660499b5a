"""What the tools that read markup or run scripts have in common."""

import json
from contextlib import suppress

from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.loading.settling import settle
from tabyard.browser.page.tab import Tab
from tabyard.core import hints
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.reply_blocks import Block, Notice, cut_data
from tabyard.errors import DialogOpen
from tabyard.runtime.sessions.session import Session
from tabyard.tools.replies import notices
from tabyard.tools.replies.download_wait import await_downloads

_MAX_CHARS = 16_000
_MIN_MASKED_CHARS = 4


async def passwords_in(tab: Tab) -> Redactor:
    """A redactor for what the tab's password fields hold, which these tools could otherwise read."""
    redactor = Redactor(tab.shared.redactor)
    for document in list(tab.frames.documents.values()):
        with suppress(DocumentGone, DialogOpen):
            for value in await document.call("passwordValues"):
                if len(value) >= _MIN_MASKED_CHARS:
                    redactor.remember(value, from_agent=True)
    return redactor


async def await_script_effects(session: Session, tab: Tab, commits: int) -> list[Notice]:
    """Waits for what a script set off, and describes it."""
    navigated = (await settle(tab, commits, timers_ms=0)).navigated
    await await_downloads(session)
    notes = await notices.collect(session)
    if navigated:
        notes.append(Notice(f"The page navigated; {hints.TAKE_SNAPSHOT.lower()}.", "tabs"))
    return notes


def show_value(value: object, notes: list[Notice]) -> list[Block]:
    return [*notes, *cut_data(json.dumps(value, ensure_ascii=False), _MAX_CHARS, "; return less")]
