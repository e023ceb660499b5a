"""Waits for a newly loaded page to show its content, past blank shells, loading texts and splash screens."""

import time

from tabyard.browser.page.loading.settling import MAX_TIMERS_MS, SettleResult, await_change, settle
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.loading_messages import is_placeholder, says_loading
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.core import deadline

# An extra wait before an action is said to have had no effect, for work that no hook sees, such as a worker's.
GRACE_S = 0.25
BUSY_S = 2.5
_SPLASH_S = 8.0
# Between one script's arrival and the request for the next, or the first paint, a page that is loading looks idle.
_PAUSE_S = 0.5


async def read_loaded_page(tab: Tab, settled: SettleResult) -> tuple[PageSnapshot, SettleResult]:
    """A snapshot of a new page. It waits longer if the page is blank, says that it is loading, or has an overlay."""
    page = await read_page(tab)
    has_work = settled.timers_remain or settled.unfinished or tab.loading.parsing
    if has_work and (not page.lines or (settled.timers_remain and says_loading(page.lines))):
        settled = await settle(tab, tab.loading.commits, MAX_TIMERS_MS)
        page = await read_page(tab)
    overlay_ends = deadline.current().allow(_SPLASH_S)
    shell_ends = deadline.current().allow(BUSY_S if has_work else 0)
    pause_ends = deadline.current().allow(_PAUSE_S if says_loading(page.lines) else 0)
    while (page.has_loading_overlay or is_placeholder(page)) and not tab.stopped:
        if page.has_loading_overlay or _is_fetching(tab):
            ends = overlay_ends
        else:
            ends = max(pause_ends, shell_ends if page.is_main_empty else 0)
        if (left := ends - time.monotonic()) <= 0:
            break
        commits, activity = tab.loading.commits, tab.requests.activity
        # A CSS animation can remove the overlay without any event.
        await await_change(tab, min(left, GRACE_S))
        settled = await settle(tab, commits, MAX_TIMERS_MS, min(left, BUSY_S))
        page = await read_page(tab)
        if tab.requests.activity != activity:
            pause_ends = min(overlay_ends, deadline.current().allow(_PAUSE_S))
    return page, settled


def _is_fetching(tab: Tab) -> bool:
    """Whether the page still waits for code or data."""
    return any(request.kind in ("Script", "Stylesheet", "XHR", "Fetch") for request in tab.requests.awaited)
