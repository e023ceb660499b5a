"""Checks that a replayed step had its effect: the site accepted its writes, and the page fits its `expect:`."""

import json
import math
import re
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from tabyard.browser.page.loading.request_log import Request
from tabyard.browser.page.loading.settling import settle, writes_since
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.attribution import caused_changes
from tabyard.browser.view.element_context import collapse_whitespace
from tabyard.browser.view.page_model import Line, PageSnapshot
from tabyard.browser.view.shown_texts import texts_of
from tabyard.core import deadline, templates
from tabyard.core.untrusted_text import quote
from tabyard.errors import CheckFailed, OutcomeUnknown
from tabyard.features.flows.confirmation import Evidence
from tabyard.features.flows.flow_format import Expect, checked_path
from tabyard.features.flows.locate import Values, describe_notices, poll_page
from tabyard.results import Outcome, Result, View
from tabyard.runtime.dispatch.subcalls import SubcallRunner

_MAX_QUOTED = 3


@dataclass
class StepStart:
    """The tab as a step found it. `page` is from before the last action, for a step that only waits or reads."""

    page: PageSnapshot | None
    url: str
    time: float = field(default_factory=time.monotonic)


def check_returned(wanted: str, value: object, values: Values) -> None:
    """Raises CheckFailed unless what a step read fits its `returns`."""
    text = value if isinstance(value, str) else _as_json(value)
    if templates.pattern(wanted, values).fullmatch(collapse_whitespace(text).strip()):
        return
    wanted = templates.expand(wanted, values)
    # JSON may be spaced and ordered in any way.
    with suppress(ValueError):
        if _as_json(json.loads(wanted)) == _as_json(value):
            return
    raise CheckFailed(f"it returned {quote(text, 200)}, not {quote(wanted, 200)}.")


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def check_status(result: Result, tab: Tab | None) -> None:
    """Raises CheckFailed if a step loaded a page with an error status."""
    if isinstance(result, View) and (result.status or 0) >= 400:
        raise CheckFailed(f"the site answered with status {result.status}.")
    if isinstance(result, Outcome) and result.navigated and tab and (status := tab.loading.status or 0) >= 400:
        raise CheckFailed(f"it was done, but the site answered with status {status}.")


def check_no_page_error(runner: SubcallRunner, since: float) -> None:
    """Raises CheckFailed if a page of the session has thrown since a monotonic time."""
    session = runner.call.sessions.find(runner.call.caller, runner.session)
    if session and (errors := session.shared.uncaught_errors.since(since)):
        raise CheckFailed(f"the page threw {quote(errors[0], 300)}.")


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


async def check_request(tab: Tab, tabs: list[Tab], expect: Expect, values: Values, start: StepStart) -> bool:
    """Waits for the request that `expect` names, or raises CheckFailed. Returns whether the site accepted it."""
    method, _, path = expect.request.partition(" ")
    wanted = templates.pattern(path, values)

    def sent() -> list[tuple[Tab, Request]]:
        return [
            (each, request)
            for each in tabs
            for request in each.requests.log
            if request.started_at >= start.time and request.method == method
            if wanted.fullmatch(unquote(urlsplit(request.url).path))
        ]

    if not sent():
        if tab.stopped or any(_has_forgotten(each, start.time) for each in tabs):
            return False
        tab.begin_action()
        _, page = await poll_page(tab, lambda _: sent())
        if not sent():
            missing = f"{method} to {quote(templates.expand(path, values), 80)}"
            raise CheckFailed(f"it was done, but it sent no {missing}.{_describe_answer(start.page, page)}")
    # The page's own polling may use the same address.
    own = [(each, request) for each, request in sent() if request.is_caused]
    for each, request in own:
        if each.requests.is_unanswered(request) and not await _await_answer(each, request):
            raise OutcomeUnknown(f"the site has not answered {_describe(request)}. Look before running it again.")
        if request.has_failed and not expect.refused:
            raise CheckFailed(f"it was done, but {_describe(request)} failed: {request.outcome}.")
    return any(request.status and not request.has_failed for _, request in own)


def _has_forgotten(tab: Tab, since: float) -> bool:
    """Whether so many requests followed that the log no longer has the step's first."""
    log = tab.requests.log
    return len(log) == log.maxlen and log[0].started_at >= since


async def _await_answer(tab: Tab, request: Request) -> bool:
    ends = deadline.current().allow(math.inf)
    while tab.requests.is_unanswered(request) and not tab.stopped:
        if time.monotonic() >= ends:
            return False
        # The answer to a read that no call awaits wakes nobody.
        await tab.signal.next(min(ends, time.monotonic() + 0.1))
    return True


async def check_page(tab: Tab, expect: Expect, values: Values, start: StepStart, has_changed: bool) -> Evidence:
    """Waits until the page fits `expect`, or else raises CheckFailed."""
    url, text = templates.pattern(expect.url, values), templates.pattern(expect.text, values)
    # An empty value shows nothing.
    shows, may_show = (
        templates.pattern(each, values) if templates.expand(each, values).strip() else None
        for each in (expect.shows, expect.may_show)
    )
    if dialog := tab.dialogs.current:
        message = collapse_whitespace(dialog.message)
        if not text.search(message) or expect.url or (shows and not shows.fullmatch(message)):
            raise CheckFailed(f"a dialog came that says {quote(dialog.message, 160)}.")
        is_other = may_show and not may_show.fullmatch(message)
        doubt = f"a dialog came that says {quote(dialog.message, 160)}." if is_other else ""
        return Evidence(has_result=bool(expect.text or shows), doubt=doubt)
    left = tab.agent_view.snapshot

    def mismatch(page: PageSnapshot) -> str:
        path = checked_path(page.unmasked_url)
        if expect.url and not url.fullmatch(path):
            return f"the page is {quote(path, 120)}, not {quote(templates.expand(expect.url, values), 120)}"
        if expect.leaves and path == checked_path(start.url):
            return f"the page is still {quote(path, 120)}"
        if expect.text and not _saying(page.lines, text):
            return f"the page does not say {quote(templates.expand(expect.text, values), 160)}"
        if shows and not _showing(page.lines, shows):
            return f"the page does not show {quote(templates.expand(expect.shows, values), 160)}"
        # A notice that an earlier step left says nothing about this one.
        needs_change = (expect.changed or expect.text or shows) and not (expect.url or expect.leaves or expect.request)
        if needs_change and not (has_changed or (left and caused_changes(left, page))):
            return "nothing changed"
        return ""

    passed, page = await poll_page(tab, lambda page: not mismatch(page))
    if not passed:
        raise CheckFailed(f"it was done, but {mismatch(page)}.{_describe_answer(start.page, page)}")
    is_new_page = tab.loading.request is not None and tab.loading.request.started_at >= start.time
    old = [] if is_new_page or not start.page else start.page.lines
    new = _steady(page.lines)
    evidence = Evidence(has_page=bool(expect.url or expect.leaves) and (is_new_page or page.unmasked_url != start.url))
    # A notice may be left from an earlier step, and a name may have been in the list already.
    evidence.has_result = bool(expect.text and _saying(new, text) - _saying(old, text))
    for template, whole in ((expect.shows, shows), (expect.may_show, may_show)):
        if whole and _showing(new, whole) - _showing(old, whole):
            evidence.has_result = True
        elif whole:
            wanted = quote(templates.expand(template, values), 160)
            fault = f"{wanted} was on the page already" if _showing(old, whole) else f"the page did not show {wanted}"
            evidence.doubt = f"{fault}.{_describe_answer(start.page, page)}"
    return evidence


def _steady(lines: list[Line]) -> list[Line]:
    return [line for line in lines if not line.is_self_updating]


def _saying(lines: list[Line], part: re.Pattern[str]) -> Counter[str]:
    """The matches of a pattern for a part of a line."""
    return Counter(found[0] for line in lines if (found := part.search(collapse_whitespace(line.text()))))


def _showing(lines: list[Line], whole: re.Pattern[str]) -> Counter[str]:
    """The matches of a pattern for a whole text."""
    return Counter(text for line in lines for text in texts_of(line) if whole.fullmatch(text))


def _describe_answer(before: PageSnapshot | None, page: PageSnapshot) -> str:
    """A sentence for a message that quotes the page's notices, or else the little that is new on it."""
    if (notices := describe_notices(page)) or not before:
        return notices
    known = {text for line in before.lines for text in texts_of(line)}
    new = [quote(text, 120) for line in _steady(page.lines) for text in texts_of(line) if text not in known]
    return f" The page says {', '.join(new)}." if 0 < len(new) <= _MAX_QUOTED else ""
