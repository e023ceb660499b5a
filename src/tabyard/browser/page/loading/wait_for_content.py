"""Waits for a newly loaded page to show its content, past blank shells, loading texts and splash screens."""

import time

from tabyard.browser.page.loading.placeholders import await_content
from tabyard.browser.page.loading.settling import MAX_TIMERS_MS, SettleResult, await_change, settle
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.loading_messages import says_loading
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.core import deadline

# An extra wait before an action is said to have had no effect, for work that no hook sees, such as a worker's.
GRACE_S = 0.25
BUSY_S = 2.5
_SPLASH_S = 8.0


async def read_loaded_page(tab: Tab, settled: SettleResult) -> tuple[PageSnapshot, SettleResult]:
    """A snapshot of a new page. It waits longer if the page is blank, says that it is loading, or has an overlay."""
    page = await read_page(tab)
    has_work = settled.timers_remain or settled.unfinished or tab.loading.parsing
    if has_work and (not page.lines or (settled.timers_remain and says_loading(page.lines))):
        settled = await settle(tab, tab.loading.commits, MAX_TIMERS_MS)
        page = await read_page(tab)
    overlay_ends = deadline.current().allow(_SPLASH_S)
    shell_ends = deadline.current().allow(BUSY_S if has_work else 0)
    while (page.has_loading_overlay or page.is_main_empty) and not tab.stopped:
        if (left := (overlay_ends if page.has_loading_overlay else shell_ends) - time.monotonic()) <= 0:
            break
        commits = tab.loading.commits
        # A CSS animation can remove the overlay without any event.
        await await_change(tab, min(left, GRACE_S))
        settled = await settle(tab, commits, MAX_TIMERS_MS, min(left, BUSY_S))
        page = await read_page(tab)
    commits = tab.loading.commits
    if await await_content(tab, page, is_new=True) is not page:
        # The content may bring requests of its own. One that has outlasted the wait is not waited for again.
        has_given_up = any(request in settled.unfinished for request in tab.requests.awaited)
        settled = await settle(tab, commits, seconds=GRACE_S if has_given_up else BUSY_S)
        page = await read_page(tab)
    return page, settled
