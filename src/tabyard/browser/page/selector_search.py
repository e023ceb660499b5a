"""One search for a selector (a ref, a name, css= and the like, or A >> B) in the frames of a tab."""

import asyncio
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document import Document, DocumentGone, PageScriptError
from tabyard.browser.page.element_target import Point, Target, new_refs_hint
from tabyard.browser.page.screenshot_points import point_in_viewport
from tabyard.browser.page.selector_syntax import SelectorStep, is_ref, parse, split_chain
from tabyard.browser.page.snapshotter import frame_document, main_document
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.element_context import Elements
from tabyard.browser.view.page_model import Control
from tabyard.browser.view.row_names import distinct_contexts
from tabyard.browser.view.view_notation import label
from tabyard.browser.view.walker_output import parse_control
from tabyard.core import hints
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import (
    Ambiguous,
    Covered,
    InvalidArgument,
    NotFound,
    StaleRef,
    TabyardError,
)

Purpose = Literal["click", "submit", "field", "upload", "hover", "read", "wait", "list"]

_MAX_LISTED = 10


async def locate(tab: Tab, selector: str, purpose: Purpose) -> Target:
    """Resolves the selector once, in the frames of the latest snapshot."""
    if is_ref(selector):
        return locate_ref(tab, selector)
    steps = parse(selector)
    if steps[0].kind == "xy":
        return await _locate_point(tab, steps[0].query)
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
    anchor = locate_ref(tab, steps[0].query)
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


def locate_ref(tab: Tab, selector: str) -> Target:
    ref = selector.strip()
    number = int(ref[1:])
    if not tab.refs.was_assigned(number):
        raise NotFound(f"no view of this session has shown {ref}. {new_refs_hint()}")
    control = tab.refs.shown(number)
    if control is None:
        raise StaleRef(f"{ref} is from a page that is no longer open. {new_refs_hint()}")
    for document in tab.frames.documents.values():
        if document.serial == control.key.document:
            return Target(tab, document, control)
    raise NotFound(f"{label(control, tab.refs)} is in another tab. Go there with {hints.SWITCH_TAB}.")


async def _locate_point(tab: Tab, query: str) -> Target:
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
