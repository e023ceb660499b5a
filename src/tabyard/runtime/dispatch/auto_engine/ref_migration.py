"""Moves a page's refs to its copy on another engine. A ref goes stale unless its control is found for certain."""

import re
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.loading.settling import await_change
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import Control, ElementKey, Line, PageSnapshot
from tabyard.core import deadline
from tabyard.errors import DialogOpen

_WORD = re.compile(r"\w+")
_NUMBER = re.compile(r"\d+")
_LINES_BEFORE, _LINES_AFTER = 2, 1
_TICK_S = 1.2


class _ControlIdentity(NamedTuple):
    """What a control is recognised by on both engines."""

    is_in_top_frame: bool
    what: str
    row: tuple[str, ...]


class SavedRef(NamedTuple):
    """A control as the agent could have seen it. It has no ref if no reply showed it."""

    ref: int | None
    lines_near: list[Line]


SavedRefs = dict[_ControlIdentity, list[SavedRef]]


async def save_refs(tab: Tab) -> SavedRefs:
    page = await read_page(tab, fresh=False)
    numbers = {
        ElementKey(document.serial, element): number
        for document in tab.frames.visible
        for element, number in tab.refs.numbers_in(document.serial).items()
    }
    near = _lines_near(tab.agent_view.snapshot or page)
    return {
        what: [SavedRef(numbers.get(key), near(key, what)) for key in keys]
        for what, keys in (await _identities(tab)).items()
    }


async def restore_refs(held: SavedRefs, tab: Tab, page: PageSnapshot) -> set[ElementKey]:
    """Gives the saved refs to the new page. Returns the controls whose surrounding text has changed."""
    controls: dict[ElementKey, Control] = {control.key: control for line in page.lines for control in line.controls()}
    controls |= {box.region.key: box.region for box in page.boxes if box.region}
    near = _lines_near(page)
    pairs = [
        (old, key, words_of(near(key, what)), len(keys) == 1)
        for what, keys in (await _identities(tab)).items()
        if len(held.get(what, [])) == len(keys)
        for old, key in zip(held[what], keys, strict=True)
    ]
    lost = {word for old, _, words, _ in pairs for word in words_of(old.lines_near) - words}
    ticking = await _ticking_shapes(tab, page) if any(map(_NUMBER.search, lost)) else set()
    stale_keys = set()
    for old, key, words, is_alone in pairs:
        if not words_of([line for line in old.lines_near if _shape(line) not in ticking]) <= words:
            stale_keys.add(key)
        # Among identical controls, only links are interchangeable.
        elif old.ref and (control := controls.get(key)) and (is_alone or control.href):
            tab.refs.rebind(old.ref, control)
    return stale_keys


async def _ticking_shapes(tab: Tab, page: PageSnapshot) -> set[str]:
    """The shapes of the lines whose numbers change by themselves, as a clock's do and a price's do not."""
    ends, known = deadline.current().allow(_TICK_S), {line.text() for line in page.lines}
    shapes = set(map(_shape, page.lines))
    while (left := ends - time.monotonic()) > 0 and await await_change(tab, left):
        if ticking := shapes & {_shape(line) for line in (await read_page(tab)).lines if line.text() not in known}:
            return ticking
    return set()


def _shape(line: Line) -> str:
    return _NUMBER.sub("0", line.text())


def _lines_near(page: PageSnapshot) -> Callable[[ElementKey, _ControlIdentity], list[Line]]:
    """A function that gives the lines around a control.

    A link needs none, since its address says what it is about, and a row only its own, since it may move among its
    neighbours.
    """
    positions = {each.key: n for n, line in enumerate(page.lines) for each in line.controls() if not each.href}

    def near(key: ElementKey, identity: _ControlIdentity) -> list[Line]:
        if (position := positions.get(key)) is None:
            return []
        before, after = (0, 0) if identity.row else (_LINES_BEFORE, _LINES_AFTER)
        return page.lines[max(position - before, 0) : position + 1 + after]

    return near


def words_of(lines: list[Line]) -> set[str]:
    return {word for line in lines for word in _WORD.findall(line.text().casefold())}


async def _identities(tab: Tab) -> dict[_ControlIdentity, list[ElementKey]]:
    found = defaultdict(list)
    for document in tab.frames.visible:
        with suppress(DocumentGone, DialogOpen):
            for element, what, row in await document.call("identitiesNow"):
                found[_ControlIdentity(document.owner is None, what, tuple(row))].append(
                    ElementKey(document.serial, element)
                )
    return found
