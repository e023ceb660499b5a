"""Resolves a selector (a ref, a name, css= and the like, or A >> B) to one element, and retries until it is usable."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document import Document, DocumentGone, PageScriptError
from tabyard.browser.page.input.hover_reveal import HoverSearch
from tabyard.browser.page.loading.settling import await_change
from tabyard.browser.page.screenshot_points import point_in_viewport
from tabyard.browser.page.selector_syntax import SelectorStep, is_ref, parse, split_chain
from tabyard.browser.page.snapshotter import frame_document, main_document, read_page
from tabyard.browser.page.stale_refs import describe_candidates
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.element_context import Elements
from tabyard.browser.view.page_model import Control, PageSnapshot
from tabyard.browser.view.row_names import distinct_contexts, row_name
from tabyard.browser.view.view_notation import label, role_and_name
from tabyard.browser.view.walker_output import parse_control
from tabyard.core import call_context, deadline, hints
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import (
    Ambiguous,
    Covered,
    Disabled,
    InvalidArgument,
    NotFound,
    NotVisible,
    ReadOnly,
    StaleRef,
    TabyardError,
)

Purpose = Literal["click", "submit", "field", "upload", "hover", "read", "wait", "list"]

_T = TypeVar("_T")
_ACTIONABLE_TIMEOUT_S = 2.0
# A script's next step comes at once, where an agent's comes after seconds of thought.
_SCRIPT_TIMEOUT_S = 5.0
# Some changes, such as a style sheet that is swapped by script, raise no event.
_RECHECK_S = 0.25
_TRANSIENT_ERRORS = (NotFound, NotVisible, Covered, Disabled, ReadOnly)
_HOVERING_PURPOSES = ("click", "submit", "field", "upload", "hover")
_MAX_LISTED = 10


@dataclass
class Point:
    x: float
    y: float


@dataclass
class Target:
    """An element that a selector has resolved to, like Playwright's `ElementHandle`."""

    tab: Tab
    document: Document
    control: Control
    # Set when the agent named the point itself.
    point: Point | None = None
    # The page as it was when the element was found, which says what row it is in.
    page: PageSnapshot | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        self.page = self.tab.action.snapshot

    @cached_property
    def row(self) -> str:
        return row_name(self.page, self.control) if self.page else ""

    @property
    def label(self) -> str:
        """How a reply or an error names it, as in `e7 button "Delete" in "Ada"`."""
        context = call_context.current_if_any()
        # By the time that a script's steps are read, most of their refs are stale.
        name = (
            role_and_name(self.control) if context and context.options.is_unread else label(self.control, self.tab.refs)
        )
        return name + (f" in {quote(self.row)}" if self.row else "")

    def related(self, raw: Json) -> "Target":
        """Another element of the same document."""
        return Target(self.tab, self.document, parse_control(raw, self.document.serial))

    async def call(self, name: str, *args: Any) -> Any:
        """Calls a function of the injected script with this element as its first argument."""
        async with self.explaining_errors():
            return await self.document.call(name, self.control.key.element, *args)

    @asynccontextmanager
    async def explaining_errors(self) -> AsyncIterator[None]:
        """Turns failures of the injected script into errors that name this element and say what to do next."""
        try:
            yield
        except DocumentGone:
            raise StaleRef(f"{self.label} is gone, with the page that held it. {_new_refs_hint()}") from None
        except PageScriptError as failure:
            if error := self._explain(failure):
                raise error from None
            raise

    def hidden_error(self) -> NotVisible:
        return NotVisible(f"{self.label} is hidden. Open the menu or section that holds it first.")

    def disabled_error(self) -> Disabled:
        return Disabled(f"{self.label} is disabled. Do first what the page asks for.")

    def _explain(self, failure: PageScriptError) -> TabyardError | None:
        raw = failure.report.get("other")
        other = label(parse_control(raw, failure.document.serial), self.tab.refs) if raw else ""
        match failure.kind:
            case "gone":
                return StaleRef(f"{self.label} is gone from the page. {_new_refs_hint()}")
            case "changed" if raw and raw["name"] == self.control.name:
                return StaleRef(
                    f"{self.label} now belongs to other content; what it acts on has changed. {_new_refs_hint()}"
                )
            case "changed":
                return StaleRef(f"{self.label} has changed: that element is now {other}. Use that, if you mean it.")
            case "hidden":
                return self.hidden_error()
            case "offscreen":
                return NotVisible(f"{self.label} cannot be scrolled into view. Try a larger viewport.")
            case "covered" if raw:
                advice = "Close" if raw["role"] in ("dialog", "menu", "listbox") else "Deal with"
                return Covered(f"{self.label} is under {other}. {advice} it first.")
            case "disabled":
                return self.disabled_error()
            case "readonly":
                return ReadOnly(f"{self.label} is read-only. If a picker sets it, click it and choose there.")
        return None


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
    held = _by_ref(tab, first)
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
    anchor = _by_ref(tab, first)
    name = anchor.row.split(" | ")[-1] or anchor.control.name
    return " >> ".join([name.removesuffix("…") or f"role={anchor.control.role}", *rest])


async def await_target(tab: Tab, selector: str, purpose: Purpose = "read") -> Target:
    async def shown(target: Target, _: int) -> Target:
        # Whatever is at a point can be pointed at, also a line with no height.
        if not target.point and not (await target.call("check"))["shown"]:
            raise target.hidden_error()
        return target

    return await with_target(tab, selector, purpose, shown)


async def locate(tab: Tab, selector: str, purpose: Purpose) -> Target:
    """Resolves the selector once, in the frames of the latest snapshot."""
    if is_ref(selector):
        return _by_ref(tab, selector)
    steps = parse(selector)
    if steps[0].kind == "xy":
        return await _by_point(tab, steps[0].query)
    matches = await find_all(tab, selector, purpose)
    if matches.failure or not matches.targets or (matches.count > 1 and not matches.hidden):
        raise no_single_match(tab, selector, matches)
    return matches.targets[0][0]


@dataclass
class SelectorMatches:
    """The best-ranked matches, each with the text around it. `count` also includes those that are not listed."""

    targets: list[tuple[Target, str]]
    count: int = 0
    hidden: bool = False
    rank: float = float("inf")
    # Why `targets` are only candidates: "partial", "rivals", "lacking" or "missing", as selector_chains.js explains.
    failure: str = ""
    # Which side of a `>>` they match.
    step: int = 0
    # The modal popup that all of several matches are behind.
    cover: Control | None = None


def no_single_match(tab: Tab, selector: str, matches: SelectorMatches) -> TabyardError:
    """The error for a selector that names nothing or several things, with its candidates."""
    parts = split_chain(selector)
    said = quote(parts[matches.step] if matches.failure else selector, 120)
    if not matches.targets:
        return NotFound(f"nothing visible matches {said}. {hints.SEARCH_SNAPSHOT} to see what is there.")
    if matches.cover and matches.failure in ("", "rivals"):
        cover = label(matches.cover, tab.refs)
        return Covered(f"all {matches.count} elements that match {said} are under {cover}. Close it first.")
    shown = matches.targets[:_MAX_LISTED]
    names = Counter(target.control.name for target, _ in shown)
    candidates = [
        (target.control, context if context and names[target.control.name] > 1 else target.row)
        for target, context in shown
    ]
    contexts = distinct_contexts(Elements(page), candidates) if (page := tab.action.snapshot) else [""] * len(shown)
    listed = [
        label(control, tab.refs) + (f" in {quote(context)}" if context else "")
        for (control, _), context in zip(candidates, contexts, strict=True)
    ]
    if matches.count > len(listed):
        listed.append(f"+{matches.count - len(listed)} more")
    if matches.failure == "partial":
        return NotFound(
            "\n".join([f"{said} is only a part of a name. If you mean one of these, use its ref:", *listed])
        )
    if matches.failure == "lacking":
        cause = f"no {quote(parts[matches.step + 1], 120)} is in the row or section of {said}."
        return NotFound("\n".join([f"{cause} {hints.SEARCH_SNAPSHOT} to see what is around:", *listed]))
    advice = "Use a ref before >>:" if matches.failure else "Use a ref:"
    return Ambiguous("\n".join([f"{matches.count} elements match {said}. {advice}", *listed]))


def _find_arguments(
    document: Document, steps: list[SelectorStep], purpose: Purpose
) -> tuple[tuple[SelectorStep, ...], Purpose, bool, SelectorStep | None]:
    """The arguments of the injected script's `find`. A name or text may have a `>>` of its own, and is tried whole."""
    may_be_literal = len(steps) > 1 and all(step.kind in ("", "text") for step in steps)
    literal = SelectorStep(steps[0].kind, " >> ".join(step.query for step in steps)) if may_be_literal else None
    return tuple(steps), purpose, document.inert, literal


def prefetch_search(tab: Tab, selector: str, purpose: Purpose) -> None:
    """Starts the search for a selector. Called just before a snapshot, it saves the search a round trip of its own."""
    with suppress(InvalidArgument):
        steps = parse(selector)
        if steps[0].kind not in ("xy", "ref"):
            for document in tab.frames.visible:
                arguments = _find_arguments(document, steps, purpose)
                tab.action.searches[document, arguments] = document.call_nowait("find", *arguments)


async def _search(tab: Tab, document: Document, steps: list[SelectorStep], purpose: Purpose) -> Json:
    arguments = _find_arguments(document, steps, purpose)
    try:
        if started := tab.action.searches.pop((document, arguments), None):
            found: Json = await document.result(started)
            # The result is valid only if it comes from the same DOM walk as the snapshot.
            if found["serial"] == document.walk_serial:
                return found
        return dict(await document.call("find", *arguments))
    except PageScriptError as failure:
        if failure.kind != "bad_selector":
            raise
        query, syntax = failure.report["query"], failure.report["syntax"]
        raise InvalidArgument(f"{quote(query, 120)} is not valid {syntax}. Correct it, or use a ref.") from None


async def find_all(tab: Tab, selector: str, purpose: Purpose) -> SelectorMatches:
    """The best matches of any selector but a lone ref or a point."""
    steps = parse(selector)
    if steps[0].kind != "ref":
        return await _find_in(tab, tab.frames.visible, steps, purpose)
    anchor = _by_ref(tab, steps[0].query)
    await anchor.call("check")
    steps[0] = SelectorStep("ref", str(anchor.control.key.element))
    async with anchor.explaining_errors():
        return await _find_in(tab, [anchor.document], steps, purpose)


async def find_text(tab: Tab, text: str) -> SelectorMatches:
    """Where the text shows as whole words. In `A >> B`, the text is B."""
    *anchors, last = split_chain(text.removeprefix("text="))
    return await find_all(tab, " >> ".join([*anchors, f"text={last.removeprefix('text=')}"]), "wait")


async def _find_in(tab: Tab, documents: list[Document], steps: list[SelectorStep], purpose: Purpose) -> SelectorMatches:
    results = []
    searches = (_search(tab, document, steps, purpose) for document in documents)
    for document, found in zip(documents, await asyncio.gather(*searches, return_exceptions=True), strict=True):
        if isinstance(found, DocumentGone):
            continue
        if isinstance(found, BaseException):
            raise found
        targets = [
            (Target(tab, document, parse_control(m["control"], document.serial)), m["context"])
            for m in found["matches"]
        ]
        rank = float("inf") if found["rank"] is None else found["rank"]
        matches = SelectorMatches(targets, found["count"], found["hidden"], rank, found["failure"], found["step"])
        if found["cover"]:
            matches.cover = parse_control(found["cover"], document.serial)
        results.append(await _follow_into_frames(tab, matches, steps, purpose))
    return _best_of(results)


async def _follow_into_frames(
    tab: Tab, matches: SelectorMatches, steps: list[SelectorStep], purpose: Purpose
) -> SelectorMatches:
    """Goes on inside a frame, where that is what stands before a `>>`."""
    if matches.failure != "lacking":
        return matches
    owners = [(target.document, target.control.key.element) for target, _ in matches.targets]
    inner = [each for each in tab.frames.visible if any(outer.owner in owners for outer in each.chain)]
    found = await _find_in(tab, inner, steps[matches.step + 1 :], purpose)
    found.step += matches.step + 1
    return found if found.targets else matches


def _best_of(results: list[SelectorMatches]) -> SelectorMatches:
    """The matches of the frames that got furthest along the selector, and among those with the best rank."""

    def order(matches: SelectorMatches) -> tuple[int, float]:
        return -matches.step, matches.rank

    if not results:
        return SelectorMatches([])
    best, *others = sorted(results, key=order)
    for other in others:
        if order(other) == order(best):
            best.targets += other.targets
            best.count += other.count
            if other.targets and not other.cover:
                best.cover = None
    return best


def _by_ref(tab: Tab, selector: str) -> Target:
    ref = selector.strip()
    number = int(ref[1:])
    if not tab.refs.was_assigned(number):
        raise NotFound(f"no view of this session has shown {ref}. {_new_refs_hint()}")
    control = tab.refs.shown(number)
    if control is None:
        raise StaleRef(f"{ref} is from a page that is no longer open. {_new_refs_hint()}")
    for document in tab.frames.documents.values():
        if document.serial == control.key.document:
            return Target(tab, document, control)
    raise NotFound(f"{label(control, tab.refs)} is in another tab. Go there with {hints.SWITCH_TAB}.")


async def _by_point(tab: Tab, query: str) -> Target:
    tab.require(Capability.LAYOUT)
    numbers = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)\s*,\s*(\d{1,6}(?:\.\d+)?)", query)
    if not numbers:
        raise InvalidArgument(f"xy={query[:40]} is not a point. Write it as xy=120,340, in screenshot pixels.")
    document = await main_document(tab)
    try:
        spot = await point_in_viewport(tab, document, float(numbers[1]), float(numbers[2]))
        point = Point(**spot)
        while "inner" in (found := await document.call("pointAt", spot["x"], spot["y"])):
            if not (inner := await frame_document(tab, document, found["control"]["id"])):
                break
            document, spot = inner, found["inner"]
    except PageScriptError:
        raise InvalidArgument(f"xy={query} is outside the page. {hints.TAKE_SCREENSHOT}, and use its pixels.") from None
    return Target(tab, document, parse_control(found["control"], document.serial), point)


def _new_refs_hint() -> str:
    return f"{hints.TAKE_SNAPSHOT} for current refs."
