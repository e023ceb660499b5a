"""Waits while a page shows only a placeholder ("Loading...", a spinner, a skeleton) and is fetching its content."""

import time
from contextlib import suppress

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.loading.settling import await_change
from tabyard.browser.page.snapshotter import main_document, read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.loading_messages import content_lines, is_nearly_empty, says_loading
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.core import deadline

# A request that is open for longer than this is probably a long poll.
_PLACEHOLDER_S = 20.0
# An empty page may be complete, as one with only a canvas is.
_EMPTY_S = 8.0
# Between one script's arrival and the request for the next, or the first paint, a page that is loading looks idle.
_PAUSE_S = 0.5
# The end of a request that no action awaits raises no event.
_RECHECK_S = 0.25


async def await_content(
    tab: Tab, page: PageSnapshot, seconds: float = _PLACEHOLDER_S, is_new: bool = False
) -> PageSnapshot:
    """The page once it has content or has stopped fetching. That is `page` itself if there was nothing to wait for.

    A page that `is_new` and shows a placeholder may be about to send its request.
    """
    began, commits = time.monotonic(), tab.loading.commits
    pause_ends = began + _PAUSE_S if is_new and says_loading(page.lines) else 0
    while not tab.stopped and not tab.loading.navigating and tab.loading.commits == commits:
        loads = tab.requests.unfinished_loads
        if not loads and time.monotonic() >= pause_ends:
            break
        patience = await _patience_for(tab, page)
        now = time.monotonic()
        if any(now - request.started_at < patience for request in loads):
            pause_ends = now + _PAUSE_S
        ends = min(pause_ends, began + patience, began + seconds)
        if (left := deadline.current().allow(ends - now) - time.monotonic()) <= 0:
            break
        await await_change(tab, min(left, _RECHECK_S))
        page = await read_page(tab)
    return page


async def _patience_for(tab: Tab, page: PageSnapshot) -> float:
    """For how many seconds a request is worth waiting for, going by what the page shows."""
    content = content_lines(page)
    if tab.opened_file or not is_nearly_empty(content):
        return 0
    if says_loading(content) or await _shows_spinner(tab):
        return _PLACEHOLDER_S
    # An app's shell often shows just the app's name.
    is_shell = all(line.text().strip() == page.title.strip() and not line.is_heading for line in content)
    return _EMPTY_S if is_shell else 0


async def _shows_spinner(tab: Tab) -> bool:
    if tab.has(Capability.LAYOUT):
        with suppress(DocumentGone):
            return bool(await (await main_document(tab)).call("showsSpinner"))
    return False
