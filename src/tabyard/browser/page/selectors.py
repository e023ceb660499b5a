"""Resolves a selector (a ref, a name, css=, xpath=, text= or xy=) to one element, and retries until it is usable."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document import Document, DocumentGone, PageScriptError
from tabyard.browser.page.loading.settling import await_change
from tabyard.browser.page.snapshotter import frame_document, main_document, read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import Control
from tabyard.browser.view.view_notation import label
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

Purpose = Literal["click", "submit", "field", "upload", "read"]

_T = TypeVar("_T")
_ACTIONABLE_TIMEOUT_S = 2.0
# Some changes, such as a style sheet that is swapped by script, raise no event.
_RECHECK_S = 0.25
_TRANSIENT_ERRORS = (NotFound, NotVisible, Covered, Disabled, ReadOnly)
_REF = re.compile(r"e([1-9]\d{0,8})")
_PREFIXED = re.compile(r"(css|xpath|text|xy)=(.*)", re.DOTALL)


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

    @property
    def label(self) -> str:
        return label(self.control, self.tab.refs)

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
                return Covered(
                    f"{self.label} is under {other}. {'Close' if raw['role'] == 'dialog' else 'Deal with'} it first."
                )
            case "disabled":
                return self.disabled_error()
            case "readonly":
                return ReadOnly(f"{self.label} is read-only. If a picker sets it, click it and choose there.")
        return None


def is_ref(selector: str) -> bool:
    return _REF.fullmatch(selector.strip()) is not None


async def retry_until_actionable(tab: Tab, attempt: Callable[[int], Awaitable[_T]], may_go_stale: bool = False) -> _T:
    """Repeats `attempt` until its target has appeared and is usable. An attempt that raises must have sent no input."""
    ends = deadline.current().allow(_ACTIONABLE_TIMEOUT_S)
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
    """Finds the element and calls `use` with it and the attempt's number. Both are retried while it is not usable."""

    async def attempt(number: int) -> _T:
        target = await locate(tab, selector, purpose)
        if target.control.key in tab.action.stale_keys:
            raise StaleRef(
                f"the text around {target.label} is not as you saw it, so it was not used. {hints.TAKE_SNAPSHOT}."
            )
        context = call_context.current()
        if context.approvals.check_target:
            await context.approvals.check_target(selector, purpose, target)
        context.on_target(selector, target)
        await _log_target(selector, target)
        return await use(target, number)

    if is_ref(selector):
        # A ref that was never given will not turn up.
        _by_ref(tab, selector)
    return await retry_until_actionable(tab, attempt, may_go_stale=not is_ref(selector))


async def _log_target(selector: str, target: Target) -> None:
    if target_log := target.tab.shared.target_log:
        page = target.tab.action.snapshot
        # An earlier field of the same call may have brought this one.
        if page is None or target_log.filled:
            page = await read_page(target.tab, fresh=False)
        if not target_log.record(selector, target.control, page):
            stable_selector = f"text={target.control.name.removesuffix('…')}" if is_ref(selector) else selector
            target_log.record_by_selector(
                selector, stable_selector, target.control, (await target.call("listedRowOf"))[:1]
            )


async def await_target(tab: Tab, selector: str, purpose: Purpose = "read") -> Target:
    async def shown(target: Target, _: int) -> Target:
        if not (await target.call("check"))["shown"]:
            raise target.hidden_error()
        return target

    return await with_target(tab, selector, purpose, shown)


async def locate(tab: Tab, selector: str, purpose: Purpose) -> Target:
    """Resolves the selector once, in the frames of the latest snapshot."""
    if is_ref(selector):
        return _by_ref(tab, selector)
    kind, query = _split(selector)
    if kind == "xy":
        return await _by_point(tab, query)
    matches = await find_all(tab, selector, purpose)
    if not matches.targets:
        raise NotFound(f"nothing visible matches {quote(selector, 120)}. {hints.SEARCH_SNAPSHOT} to see what is there.")
    if matches.count > 1 and not matches.hidden:
        listed = [
            f"{target.label}{f' in {quote(context)}' if context else ''}" for target, context in matches.targets[:10]
        ]
        if matches.count > len(listed):
            listed.append(f"+{matches.count - len(listed)} more")
        raise Ambiguous("\n".join([f"{matches.count} elements match {quote(selector, 120)}. Use a ref:", *listed]))
    return matches.targets[0][0]


@dataclass
class SelectorMatches:
    """The best-ranked matches, each with the text around it. `count` also includes those that are not listed."""

    targets: list[tuple[Target, str]]
    count: int = 0
    hidden: bool = False
    rank: float = float("inf")


def prefetch_search(tab: Tab, selector: str, purpose: Purpose) -> None:
    """Starts the search for a selector. Called just before a snapshot, it saves the search a round trip of its own."""
    with suppress(InvalidArgument):
        kind, query = _split(selector)
        if kind != "xy" and not is_ref(selector):
            for document in tab.frames.visible:
                arguments = kind, query, purpose, document.inert
                tab.action.searches[document, arguments] = document.call_nowait("find", *arguments)


async def _search(tab: Tab, document: Document, kind: str, query: str, purpose: Purpose) -> Json:
    arguments = kind, query, purpose, document.inert
    if started := tab.action.searches.pop((document, arguments), None):
        found: Json = await document.result(started)
        # The result is valid only if it comes from the same DOM walk as the snapshot.
        if found["serial"] == document.walk_serial:
            return found
    return dict(await document.call("find", *arguments))


async def find_all(tab: Tab, selector: str, purpose: Purpose) -> SelectorMatches:
    kind, query = _split(selector)
    best = SelectorMatches([])
    documents = tab.frames.visible
    searches = (_search(tab, document, kind, query, purpose) for document in documents)
    for document, found in zip(documents, await asyncio.gather(*searches, return_exceptions=True), strict=True):
        if isinstance(found, DocumentGone):
            continue
        if isinstance(found, PageScriptError):
            raise InvalidArgument(f"{quote(query, 120)} is not valid {kind}. Correct it, or use a ref.")
        if isinstance(found, BaseException):
            raise found
        if found["rank"] is None or found["rank"] > best.rank:
            continue
        if found["rank"] < best.rank:
            best = SelectorMatches([], 0, found["hidden"], found["rank"])
        best.count += found["count"]
        best.targets += [
            (Target(tab, document, parse_control(m["control"], document.serial)), m["context"])
            for m in found["matches"]
        ]
    return best


def _split(selector: str) -> tuple[str, str]:
    prefixed = _PREFIXED.fullmatch(selector.strip())
    kind, query = prefixed.groups() if prefixed else ("", selector)
    if not query.strip():
        raise InvalidArgument(
            "the selector is empty. Give a ref such as e12, a control's name, or css=, xpath=, text=."
        )
    return kind, query.strip()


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
    shot = tab.agent_view.screenshot
    scale, origin = (shot.scale, shot.origin) if shot and shot.commit == tab.loading.commits else (None, None)
    try:
        spot = await document.call("fromScreenshot", float(numbers[1]), float(numbers[2]), scale, origin)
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
