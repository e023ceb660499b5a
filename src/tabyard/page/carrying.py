"""Gives the refs of a page to its copy on another engine. A ref whose control is in any doubt goes stale."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from tabyard.errors import DialogOpen
from tabyard.page.document import DocumentGone
from tabyard.page.reader import read_page
from tabyard.page.tab import Tab
from tabyard.view.model import Control, Key, Line, Page

_WORD = re.compile(r"\w+")
_LINES_BEFORE, _LINES_AFTER = 2, 1


class _Identity(NamedTuple):
    is_in_top_frame: bool
    what: str
    row: tuple[str, ...]


class Held(NamedTuple):
    """A control as the agent could have seen it. It has no ref if no reply showed it."""

    ref: int | None
    words_near: set[str]


HeldRefs = dict[_Identity, list[Held]]


async def held_refs(tab: Tab) -> HeldRefs:
    page = await read_page(tab, fresh=False)
    numbers = {
        Key(document.serial, element): number
        for document in tab.visible
        for element, number in tab.refs.held_in(document.serial).items()
    }
    near = _words_near(tab.seen or page)
    return {
        what: [Held(numbers.get(key), near(key, what)) for key in keys]
        for what, keys in (await _identities(tab)).items()
    }


async def carry_refs(held: HeldRefs, tab: Tab, page: Page) -> set[Key]:
    """Returns the controls that now stand among other words, and so may be about something else."""
    controls: dict[Key, Control] = {control.key: control for line in page.lines for control in line.controls()}
    controls |= {box.region.key: box.region for box in page.boxes if box.region}
    near, displaced = _words_near(page), set()
    for what, keys in (await _identities(tab)).items():
        twins = held.get(what, [])
        for old, key in zip(twins, keys, strict=True) if len(twins) == len(keys) else ():
            if not old.words_near <= near(key, what):
                displaced.add(key)
            # Of twins, only links are as good as each other.
            elif old.ref and (control := controls.get(key)) and (len(keys) == 1 or control.href):
                tab.refs.carry(old.ref, control)
    return displaced


def _words_near(page: Page) -> Callable[[Key, _Identity], set[str]]:
    """A link needs none, since its address says what it is about. A row may move among its neighbours."""
    positions = {each.key: n for n, line in enumerate(page.lines) for each in line.controls() if not each.href}

    def near(key: Key, identity: _Identity) -> set[str]:
        if (position := positions.get(key)) is None:
            return set()
        before, after = (0, 0) if identity.row else (_LINES_BEFORE, _LINES_AFTER)
        return words_of(page.lines[max(position - before, 0) : position + 1 + after])

    return near


def words_of(lines: list[Line]) -> set[str]:
    return {word for line in lines for word in _WORD.findall(line.text().casefold())}


async def _identities(tab: Tab) -> dict[_Identity, list[Key]]:
    found = defaultdict(list)
    for document in tab.visible:
        with suppress(DocumentGone, DialogOpen):
            for element, what, row in await document.call("identitiesNow"):
                found[_Identity(document.owner is None, what, tuple(row))].append(Key(document.serial, element))
    return found
