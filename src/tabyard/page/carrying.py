"""Gives the refs of a page to its copy on another engine. A ref whose control is in any doubt goes stale."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from tabyard.errors import DialogOpen
from tabyard.page.document import DocumentGone
from tabyard.page.reader import read_page
from tabyard.page.tab import Tab
from tabyard.view.model import Control, Key, Line, Page

_WORD = re.compile(r"\w+")
_LINES_BEFORE = 2

_Identity = tuple[bool, str]


@dataclass
class Held:
    """`twins` lists, for each identity, the ref of each control that has it, or None if it was never shown."""

    twins: dict[_Identity, list[int | None]] = field(default_factory=dict)
    # What stood before each control when the agent saw it.
    words_near: dict[int, set[str]] = field(default_factory=dict)


async def held_refs(tab: Tab) -> Held:
    page = await read_page(tab, fresh=False)
    numbers = {
        Key(document.serial, element): number
        for document in tab.visible
        for element, number in tab.refs.held_in(document.serial).items()
    }
    held = Held({what: [numbers.get(key) for key in keys] for what, keys in (await _identities(tab)).items()})
    lines = (tab.seen or page).lines
    for position, line in enumerate(lines):
        for control in line.controls():
            if control.key in numbers and not control.href:
                held.words_near[numbers[control.key]] = words_of(lines[max(position - _LINES_BEFORE, 0) : position + 1])
    return held


async def carry_refs(held: Held, tab: Tab, page: Page) -> None:
    controls: dict[Key, Control] = {control.key: control for line in page.lines for control in line.controls()}
    controls |= {box.region.key: box.region for box in page.boxes if box.region}
    words = words_of(page.lines)
    for what, keys in (await _identities(tab)).items():
        numbers = held.twins.get(what, [])
        for number, key in zip(numbers, keys, strict=True) if len(numbers) == len(keys) else ():
            # Of twins, only links are as good as each other.
            control = controls.get(key)
            if number and control and (len(keys) == 1 or control.href) and held.words_near.get(number, set()) <= words:
                tab.refs.carry(number, control)


def words_of(lines: list[Line]) -> set[str]:
    return {word for line in lines for word in _WORD.findall(line.text().casefold())}


async def _identities(tab: Tab) -> dict[_Identity, list[Key]]:
    found = defaultdict(list)
    for document in tab.visible:
        with suppress(DocumentGone, DialogOpen):
            for element, what in await document.call("identitiesNow"):
                found[document.owner is None, what].append(Key(document.serial, element))
    return found
