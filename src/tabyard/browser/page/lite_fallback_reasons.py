"""Detects pages that the lite engine may show differently from Chromium, so that `auto` can fall back."""

from tabyard.browser.page.tab import Tab
from tabyard.browser.view.challenge_detection import is_challenge
from tabyard.browser.view.loading_messages import says_loading
from tabyard.browser.view.page_model import PageSnapshot

# Sites give these to a browser that they do not know.
_REFUSAL_STATUSES = (401, 403, 406, 418, 451)
_SPARSE_CHARACTERS = 1500
_SPARSE_LINES = 60
# As the page script words it.
VIRTUAL_LIST = "it may draw more rows when it is scrolled"


def find_fallback_reason(tab: Tab, page: PageSnapshot) -> str | None:
    """Why the page needs Chromium, as a phrase that follows "because", or None if nothing suggests that it does."""
    if tab.engine_gaps.missing:
        return tab.engine_gaps.missing[0].outcome
    if (tab.loading.request and tab.loading.request.is_challenge) or is_challenge(page):
        return "the site sent a bot challenge"
    if page.status in _REFUSAL_STATUSES:
        return f"the site answered with status {page.status}"
    if tab.loading.request and tab.loading.request.refreshes:
        return "it redirects by a Refresh header, which lite does not follow"
    if page.fallback_reasons:
        return page.fallback_reasons[0]
    if not page.lines:
        return "it showed nothing"
    is_sparse = len(page.lines) < _SPARSE_LINES and sum(len(line.text()) for line in page.lines) < _SPARSE_CHARACTERS
    if is_sparse and says_loading(page.lines):
        return "it says that it is still loading"
    if tab.console.has_thrown and (is_sparse or not _misses_a_script(tab)):
        return "one of its scripts failed"
    return None


def _misses_a_script(tab: Tab) -> bool:
    """Whether a script failed to load. Scripts that depend on it would then fail in any browser."""
    return any(request.failure or request.has_failed for request in tab.loading.requests_of_page("Script"))
