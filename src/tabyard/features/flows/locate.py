"""Finds the element of a flow's step on the page: waits for it, heals it, or says what is there instead."""

import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from tabyard.browser.page.loading.settling import finish_starting_up
from tabyard.browser.page.selectors import await_target, pause_for_change
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view import stable_locators
from tabyard.browser.view.element_context import Element, Elements, collapse_whitespace
from tabyard.browser.view.loading_messages import says_loading
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.browser.view.row_names import distinct_contexts
from tabyard.browser.view.stable_locators import Locator
from tabyard.browser.view.view_builder import notice_boxes
from tabyard.browser.view.view_notation import label
from tabyard.core import deadline, templates
from tabyard.core.untrusted_text import quote, shorten
from tabyard.errors import Ambiguous, InvalidArgument, NotFound
from tabyard.features.flows.self_healing import heal

_T = TypeVar("_T")
# How long to wait on an idle page. One that is still loading gets the step's whole time.
_IDLE_TIMEOUT_S = 3.0
_MAX_LISTED = 5

Values = Mapping[str, str]


def is_loading(tab: Tab) -> bool:
    return bool(tab.requests.has_open or tab.loading.navigating or tab.loading.parsing)


async def poll_page(tab: Tab, test: Callable[[PageSnapshot], _T]) -> tuple[_T, PageSnapshot]:
    """Reads the page until `test` gives something true or time runs out. Returns its last result and snapshot."""
    ends_at = deadline.current().allow(_IDLE_TIMEOUT_S)
    page = await read_page(tab, fresh=False)
    while not (found := test(page)):
        if is_loading(tab) or says_loading(page.lines):
            ends_at = max(ends_at, deadline.current().allow(_IDLE_TIMEOUT_S / 3))
        if time.monotonic() >= ends_at:
            break
        await pause_for_change(tab, ends_at)
        page = await read_page(tab, fresh=False)
    return found, page


async def find(tab: Tab, locator: Locator, values: Values, healed: Locator | None) -> tuple[str, Locator | None]:
    """Returns a selector for the element, and its new locator if it was healed. `healed` is an earlier run's."""
    tab.dialogs.raise_if_open()
    if empty := [name for text in locator.texts() for name in templates.variables_in(text) if not values[name].strip()]:
        raise InvalidArgument(f"{empty[0]} is empty, and so names nothing. Give it a value.")
    await finish_starting_up(tab)
    if locator.selector:
        return await _by_selector(tab, locator, values), None

    def match(page: PageSnapshot) -> tuple[Element, Locator] | None:
        elements = Elements(page)
        for each in (locator, healed):
            if each and (element := stable_locators.single_match(stable_locators.find(elements, each, values), each)):
                return element, each
        return None

    found, page = await poll_page(tab, match)
    elements = Elements(page)
    if not found and not stable_locators.find(elements, locator, values):
        found = heal(elements, locator, values)
    if not found:
        raise _no_single_match_error(tab, elements, locator, values)
    element, matched = found
    return tab.refs.ref_for(element.control), None if matched is locator else matched


async def _by_selector(tab: Tab, locator: Locator, values: Values) -> str:
    selector = templates.expand(locator.selector, values)
    await read_page(tab, fresh=False)
    target = await await_target(tab, selector, "click")
    control = target.control
    if control.role != locator.role or not templates.pattern(locator.name, values).fullmatch(
        collapse_whitespace(control.name)
    ):
        raise NotFound(f"{quote(selector, 80)} is now {target.label}, not {locator.label(values)}.")
    row = await target.call("listedRowOf")
    if not all(any(map(templates.pattern(text, values).fullmatch, row)) for text in locator.row):
        raise NotFound(f"{quote(selector, 80)} is now in the row of {quote(' '.join(row), 80)}.")
    return selector if target.point else tab.refs.ref_for(control)


def _no_single_match_error(tab: Tab, elements: Elements, locator: Locator, values: Values) -> Exception:
    def listed(found: list[Element]) -> str:
        shown = found[:_MAX_LISTED]
        rows = [(each.control, shorten(" ".join(piece.text for piece in elements.row(each)[:2]), 50)) for each in shown]
        described = [
            label(each.control, tab.refs) + (f" in {quote(context)}" if context else "")
            for each, context in zip(shown, distinct_contexts(elements, rows), strict=True)
        ]
        more = f"; +{len(found) - _MAX_LISTED} more" if len(found) > _MAX_LISTED else ""
        return "; ".join(described) + more

    if found := stable_locators.find(elements, locator, values):
        expected = f"{locator.of} were there when it was saved" if locator.nth else "it must be one"
        return Ambiguous(f"{len(found)} elements fit, and {expected}: {listed(found)}.")
    name = templates.pattern(locator.name, values)
    namesakes = [each for each in elements.controls if name.fullmatch(collapse_whitespace(each.control.name))]
    alike = namesakes or [each for each in elements.controls if each.control.role == locator.role]
    others = f" It has {listed(alike)}." if alike else ""
    return NotFound(f"{quote(elements.page.url, 120)} has no such element.{others}{describe_notices(elements.page)}")


def describe_notices(page: PageSnapshot) -> str:
    """A sentence for an error message that quotes the page's alerts and status lines, if it has any."""
    boxes = notice_boxes(page.lines)
    quoted = [
        quote(collapse_whitespace(line.text()), 120) for line in page.lines if line.box in boxes and line.text().strip()
    ]
    return f" The page says {', '.join(quoted[:3])}." if quoted else ""
