"""Finds the element of a step, and waits for what a step should bring about."""

import math
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from tabyard.browser.page.loading.request_log import Request
from tabyard.browser.page.loading.settling import finish_starting_up, settle, writes_since
from tabyard.browser.page.selectors import await_target, pause_for_change
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view import locators
from tabyard.browser.view.challenge_detection import looks_unfinished
from tabyard.browser.view.diff import compare
from tabyard.browser.view.elements import Element, Elements, tidy
from tabyard.browser.view.locators import Locator
from tabyard.browser.view.notation import label
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.browser.view.view_builder import notice_boxes
from tabyard.core import deadline, templates
from tabyard.core.quoting import quote
from tabyard.errors import Ambiguous, CheckFailed, InvalidArgument, NotFound, OutcomeUnknown
from tabyard.features.flows.flow_format import Expect
from tabyard.features.flows.self_healing import heal
from tabyard.features.flows.step_checks import path_of

_T = TypeVar("_T")
# On a page with nothing under way. One that is still loading gets the step's whole time.
_QUIET_S = 3.0
_LISTED = 5

Values = Mapping[str, str]


def is_at_work(tab: Tab) -> bool:
    return bool(tab.requests.has_open or tab.loading.navigating or tab.loading.parsing)


async def _until(tab: Tab, test: Callable[[PageSnapshot], Awaitable[_T]]) -> tuple[_T, PageSnapshot]:
    call = deadline.current()
    ends, page = call.allow(_QUIET_S), await read_page(tab, fresh=False)
    while not (found := await test(page)):
        if is_at_work(tab) or looks_unfinished(page.lines):
            ends = max(ends, call.allow(_QUIET_S / 3))
        if time.monotonic() >= ends:
            break
        await pause_for_change(tab, ends)
        page = await read_page(tab, fresh=False)
    return found, page


async def find(tab: Tab, locator: Locator, values: Values, healed: Locator | None) -> tuple[str, Locator | None]:
    """A selector for the element, and its new description if it had to be healed. `healed` is an earlier run's."""
    tab.dialogs.refuse_if_open()
    if empty := [name for text in locator.texts() for name in templates.variables_in(text) if not values[name].strip()]:
        raise InvalidArgument(f"{empty[0]} is empty, and so names nothing. Give it a value.")
    await finish_starting_up(tab)
    if locator.selector:
        return await _by_selector(tab, locator, values), None

    async def look(page: PageSnapshot) -> tuple[Element, Locator] | None:
        elements = Elements(page)
        for each in (locator, healed):
            if each and (element := locators.the_one(locators.find(elements, each, values), each)):
                return element, each
        return None

    found, page = await _until(tab, look)
    elements = Elements(page)
    if not found and not locators.find(elements, locator, values):
        found = heal(elements, locator, values)
    if not found:
        raise _refusal(tab, elements, locator, values)
    return tab.refs.name(found[0].control), None if found[1] is locator else found[1]


async def _by_selector(tab: Tab, locator: Locator, values: Values) -> str:
    selector = templates.expand(locator.selector, values)
    await read_page(tab, fresh=False)
    target = await await_target(tab, selector, "click")
    control = target.control
    if control.role != locator.role or not templates.pattern(locator.name, values).fullmatch(tidy(control.name)):
        raise NotFound(f"{quote(selector, 80)} is now {target.label}, not {locator.label(values)}.")
    row = await target.call("listedRowOf")
    if not all(any(map(templates.pattern(text, values).fullmatch, row)) for text in locator.row):
        raise NotFound(f"{quote(selector, 80)} is now in the row of {quote(' '.join(row), 80)}.")
    return selector if target.point else tab.refs.name(control)


def _refusal(tab: Tab, elements: Elements, locator: Locator, values: Values) -> Exception:
    def listed(found: list[Element]) -> str:
        rows = [" ".join(piece.text for piece in elements.row(each)[:2]) for each in found[:_LISTED]]
        named = [
            label(e.control, tab.refs) + f" in {quote(row, 50)}" * bool(row)
            for e, row in zip(found, rows, strict=False)
        ]
        return "; ".join(named) + f"; +{len(found) - _LISTED} more" * (len(found) > _LISTED)

    if found := locators.find(elements, locator, values):
        expected = f"{locator.of} were there when it was saved" if locator.nth else "it must be one"
        return Ambiguous(f"{len(found)} elements fit, and {expected}: {listed(found)}.")
    name = templates.pattern(locator.name, values)
    namesakes = [each for each in elements.controls if name.fullmatch(tidy(each.control.name))]
    alike = namesakes or [each for each in elements.controls if each.control.role == locator.role]
    others = f" It has {listed(alike)}." * bool(alike)
    return NotFound(f"{quote(elements.page.url, 120)} has no such element.{others}{_notices(elements.page)}")


async def await_writes(tab: Tab, since: float, may_be_refused: bool) -> None:
    """A row must not count as done, nor its session end, while the site is still saving it."""

    def unanswered() -> list[Request]:
        return list(filter(tab.requests.is_unanswered, writes_since(tab, since)))

    while unanswered() and not tab.stopped:
        # One write may lead to the next.
        tab.begin()
        if not await tab.signal.until(lambda: tab.stopped or not unanswered(), deadline.current().allow(math.inf)):
            raise OutcomeUnknown(f"the site has not answered {_named(unanswered()[0])}. Look before running it again.")
        await settle(tab, tab.loading.commits)
    if not may_be_refused and (refused := [request for request in writes_since(tab, since) if request.has_failed]):
        notices = "" if tab.stopped else _notices(await read_page(tab, fresh=False))
        raise CheckFailed(f"it was done, but {_named(refused[0])} failed: {refused[0].outcome}.{notices}")


def _named(request: Request) -> str:
    return f"its {request.method} to {quote(path_of(request.url), 80)}"


async def check(tab: Tab, expect: Expect, values: Values, has_changed: bool, url_before: str) -> None:
    url, text = templates.pattern(expect.url, values), templates.pattern(expect.text, values)
    if dialog := tab.dialogs.current:
        if not text.search(tidy(dialog.message)) or expect.url:
            raise CheckFailed(f"a dialog came that says {quote(dialog.message, 160)}.")
        return
    before = tab.agent_view.snapshot

    def fault(page: PageSnapshot) -> str:
        if expect.url and not url.fullmatch(path_of(page.url)):
            return (
                f"the page is {quote(path_of(page.url), 120)}, not {quote(templates.expand(expect.url, values), 120)}"
            )
        if expect.leaves and path_of(page.url) == path_of(url_before):
            return f"the page is still {quote(path_of(page.url), 120)}"
        if expect.text and not any(text.search(tidy(line.text())) for line in page.lines):
            return f"the page does not say {quote(templates.expand(expect.text, values), 160)}"
        # A notice that an earlier step left says nothing about this one.
        if not (has_changed or expect.url or expect.leaves or (before and compare(before, page))):
            return "nothing changed"
        return ""

    async def holds(page: PageSnapshot) -> bool:
        return not fault(page)

    is_so, page = await _until(tab, holds)
    if not is_so:
        raise CheckFailed(f"it was done, but {fault(page)}.{_notices(page)}")


def _notices(page: PageSnapshot) -> str:
    boxes = notice_boxes(page)
    said = [quote(tidy(line.text()), 120) for line in page.lines if line.box in boxes and line.text().strip()]
    return f" The page says {', '.join(said[:3])}." * bool(said)
