"""Checks that a replayed step had its effect: the site accepted its writes, and the page fits its `expect:`."""

import math

from tabyard.browser.page.loading.request_log import Request
from tabyard.browser.page.loading.settling import settle, writes_since
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.diff import compare
from tabyard.browser.view.element_context import collapse_whitespace
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.core import deadline, templates
from tabyard.core.untrusted_text import quote
from tabyard.errors import CheckFailed, OutcomeUnknown
from tabyard.features.flows.flow_format import Expect, checked_path
from tabyard.features.flows.locate import Values, describe_notices, poll_page


async def await_writes(tab: Tab, since: float, may_be_refused: bool) -> None:
    """Waits for the answers to a step's write requests: no row is done while the site is still saving it."""

    def unanswered() -> list[Request]:
        return list(filter(tab.requests.is_unanswered, writes_since(tab, since)))

    while unanswered() and not tab.stopped:
        # One write may lead to the next.
        tab.begin_action()
        if not await tab.signal.until(lambda: tab.stopped or not unanswered(), deadline.current().allow(math.inf)):
            raise OutcomeUnknown(
                f"the site has not answered {_describe(unanswered()[0])}. Look before running it again."
            )
        await settle(tab, tab.loading.commits)
    if not may_be_refused and (refused := [request for request in writes_since(tab, since) if request.has_failed]):
        notices = "" if tab.stopped else describe_notices(await read_page(tab, fresh=False))
        raise CheckFailed(f"it was done, but {_describe(refused[0])} failed: {refused[0].outcome}.{notices}")


def _describe(request: Request) -> str:
    return f"its {request.method} to {quote(checked_path(request.url), 80)}"


async def check_page(tab: Tab, expect: Expect, values: Values, has_changed: bool, url_before: str) -> None:
    """Waits until the page fits `expect`, or else raises CheckFailed."""
    url, text = templates.pattern(expect.url, values), templates.pattern(expect.text, values)
    if dialog := tab.dialogs.current:
        if not text.search(collapse_whitespace(dialog.message)) or expect.url:
            raise CheckFailed(f"a dialog came that says {quote(dialog.message, 160)}.")
        return
    before = tab.agent_view.snapshot

    def mismatch(page: PageSnapshot) -> str:
        path = checked_path(page.url)
        if expect.url and not url.fullmatch(path):
            return f"the page is {quote(path, 120)}, not {quote(templates.expand(expect.url, values), 120)}"
        if expect.leaves and path == checked_path(url_before):
            return f"the page is still {quote(path, 120)}"
        if expect.text and not any(text.search(collapse_whitespace(line.text())) for line in page.lines):
            return f"the page does not say {quote(templates.expand(expect.text, values), 160)}"
        # A notice that an earlier step left says nothing about this one.
        if not (has_changed or expect.url or expect.leaves or (before and compare(before, page))):
            return "nothing changed"
        return ""

    passed, page = await poll_page(tab, lambda page: not mismatch(page))
    if not passed:
        raise CheckFailed(f"it was done, but {mismatch(page)}.{describe_notices(page)}")
