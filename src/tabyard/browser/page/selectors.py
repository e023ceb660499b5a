"""Waits for the element that a selector names: searches again, and hovers, until it is there and usable."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input.hover_reveal import HoverSearch
from tabyard.browser.page.loading.settling import await_change
from tabyard.browser.page.selector_search import Purpose, find_all, locate, locate_ref
from tabyard.browser.page.selector_syntax import is_ref, parse, split_chain
from tabyard.browser.page.snapshotter import main_document, read_page
from tabyard.browser.page.stale_refs import describe_candidates
from tabyard.browser.page.tab import Tab
from tabyard.core import call_context, deadline, hints
from tabyard.errors import (
    Covered,
    Disabled,
    NotFound,
    NotVisible,
    ReadOnly,
    StaleRef,
)

_T = TypeVar("_T")
_ACTIONABLE_TIMEOUT_S = 2.0
# A script's next step comes at once, where an agent's comes after seconds of thought.
_SCRIPT_TIMEOUT_S = 5.0
# Some changes, such as a style sheet that is swapped by script, raise no event.
_RECHECK_S = 0.25
_TRANSIENT_ERRORS = (NotFound, NotVisible, Covered, Disabled, ReadOnly)
_HOVERING_PURPOSES = ("click", "submit", "field", "upload", "hover")


async def retry_until_actionable(tab: Tab, attempt: Callable[[int], Awaitable[_T]], may_go_stale: bool = False) -> _T:
    """Repeats `attempt` until its target has appeared and is usable. An attempt that raises must have sent no input."""
    is_in_script = call_context.current().options.is_in_script
    ends = deadline.current().allow(_SCRIPT_TIMEOUT_S if is_in_script else _ACTIONABLE_TIMEOUT_S)
    retried = (*_TRANSIENT_ERRORS, StaleRef) if may_go_stale else _TRANSIENT_ERRORS
    number = 0
    while True:
        try:
            return await attempt(number)
        except retried:
            if time.monotonic() >= ends:
                raise
        number += 1
        await pause_for_change(tab, ends)


async def pause_for_change(tab: Tab, ends: float) -> None:
    await await_change(tab, min(_RECHECK_S, ends - time.monotonic()))
    # A page that changes all the time is looked at once a frame, and no more often.
    with suppress(DocumentGone, TimeoutError):
        async with asyncio.timeout(_RECHECK_S):
            await (await main_document(tab)).call("nextFrame")
    await read_page(tab)


async def with_target(tab: Tab, selector: str, purpose: Purpose, use: Callable[[Target, int], Awaitable[_T]]) -> _T:
    """Finds the element and calls `use` with it and the attempt's number. Both are retried while it is not usable.

    Between attempts, the pointer goes to where it may make the element appear.
    """
    hovers = HoverSearch(tab)
    was_missing = False

    async def attempt(number: int) -> _T:
        nonlocal was_missing
        target = None
        try:
            target = await locate(tab, selector, purpose)
            return await check_and_use(target, number)
        except (NotFound, NotVisible, Covered, Disabled):
            was_missing |= target is None
            if purpose in _HOVERING_PURPOSES and tab.has(Capability.LAYOUT) and not tab.stopped:
                await _hover_for(tab, hovers, selector, purpose, target)
            raise

    async def check_and_use(target: Target, number: int) -> _T:
        if target.control.key in tab.action.stale_keys:
            raise StaleRef(
                f"the text around {target.label} is not as you saw it, so it was not used. {hints.TAKE_SNAPSHOT}."
            )
        context = call_context.current()
        if context.approvals.check_target:
            await context.approvals.check_target(selector, purpose, target)
        context.on_target(selector, target)
        await _log_target(selector, target, needs_hover=was_missing and hovers.has_hovered)
        return await use(target, number)

    first = split_chain(selector)[0]
    if not is_ref(first):
        return await retry_until_actionable(tab, attempt, may_go_stale=True)
    # A ref that was never given will not turn up.
    held = locate_ref(tab, first)
    try:
        return await retry_until_actionable(tab, attempt)
    except StaleRef as error:
        error.message = "\n".join([error.message, *await describe_candidates(tab, held.document, held.control)])
        raise


async def _hover_for(tab: Tab, hovers: HoverSearch, selector: str, purpose: Purpose, target: Target | None) -> None:
    """Hovers over the row of a target that is hidden, or over the row in which the selector looks for a missing one."""
    if target:
        if not target.point:
            await hovers.hover(target.document, "hoverSpotAround", target.control.key.element)
        return
    steps = parse(selector)
    if len(steps) > 1:
        matches = await find_all(tab, selector, purpose)
        if matches.failure == "lacking" and matches.count == 1:
            anchor = matches.targets[0][0]
            await hovers.hover(anchor.document, "hoverSpotOn", anchor.control.key.element)
    elif steps[0].kind in ("", "text"):
        for document in tab.frames.visible:
            if await hovers.hover(document, "hoverSpotForName", steps[0].query):
                return


async def _log_target(selector: str, target: Target, needs_hover: bool) -> None:
    """With `needs_hover`, a flow keeps the selector, since no view has the element until that is hovered for."""
    if target_log := target.tab.shared.target_log:
        page = target.tab.action.snapshot
        # An earlier field of the same call may have brought this one.
        if page is None or target_log.filled:
            page = await read_page(target.tab, fresh=False)
        if not target_log.record(selector, target.control, page) or needs_hover:
            stable_selector = _by_text(target) if is_ref(selector) else without_ref(target.tab, selector)
            anchors = [] if is_ref(selector) else parse(stable_selector)[:-1]
            # Words before a `>>` name the row themselves, and may become a variable.
            names_row = bool(anchors) and anchors[-1].kind in ("", "text")
            row = [] if names_row else (await target.call("listedRowOf"))[:1]
            target_log.record_by_selector(selector, stable_selector, target.control, row)


def _by_text(target: Target) -> str:
    return f"text={target.control.name.removesuffix('…')}"


def without_ref(tab: Tab, selector: str) -> str:
    """The selector for a flow to keep. A ref before `>>` gives way to the name of its row, or else to its own."""
    first, *rest = split_chain(selector)
    if not rest or not is_ref(first):
        return selector
    anchor = locate_ref(tab, first)
    name = anchor.row.split(" | ")[-1] or anchor.control.name
    return " >> ".join([name.removesuffix("…") or f"role={anchor.control.role}", *rest])


async def await_target(tab: Tab, selector: str, purpose: Purpose = "read") -> Target:
    async def shown(target: Target, _: int) -> Target:
        # Whatever is at a point can be pointed at, also a line with no height.
        if not target.point and not (await target.call("check"))["shown"]:
            raise target.hidden_error()
        return target

    return await with_target(tab, selector, purpose, shown)
