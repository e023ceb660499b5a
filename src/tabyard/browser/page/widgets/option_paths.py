"""Cascaders and trees: follows a path such as `Europe > Norway > Oslo` through the open list."""

import re

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.loading.settling import MAX_TIMERS_MS, settle
from tabyard.browser.page.widgets.custom_select import CustomSelect, ListedOption

# Columns may overlap by their borders and padding.
_OVERLAP_PX = 16
_MAX_SCROLLS = 200


def split_path(text: str) -> list[str]:
    return re.split(r"\s+>>?\s+", text.strip())


async def find_option(select: CustomSelect, wanted: str) -> ListedOption | None:
    """The option with this name or at this path. Raises if a step of the path is not there."""
    first, *rest = split_path(wanted)
    if not rest:
        return await select.find(wanted)
    await select.clear_search()
    await select.open()
    # A name may have the sign in it, and a group's name may stand before it.
    if option := await select.match(wanted):
        return option
    select.tab.require(Capability.LAYOUT)
    async for _ in select.pages():
        if option := await select.match(wanted):
            return option
        if option := await select.match(first, _roots(select.options), whole=False):
            break
    else:
        return await select.find(wanted)
    for name in rest:
        option = await _find_child(select, option, name)
    return option


def _roots(options: list[ListedOption]) -> list[ListedOption]:
    """The options of the first column that are indented least."""
    column = [option for option in options if not _is_beside(option, options[0])]
    return _outermost(column)


def _outermost(options: list[ListedOption]) -> list[ListedOption]:
    depth = min((option.depth for option in options), default=0)
    # An icon before a name also moves it.
    has_nesting = any(option.is_expanded for option in options)
    return [option for option in options if option.depth == depth or not has_nesting]


def _is_beside(option: ListedOption, other: ListedOption) -> bool:
    return option.left >= other.right - _OVERLAP_PX or option.right <= other.left + _OVERLAP_PX


def _children(options: list[ListedOption], parent: ListedOption) -> list[ListedOption]:
    """The rows that are indented under a row of a tree, or the next column of a cascader."""
    later = options[parent.number + 1 :]
    below = []
    for option in later:
        if _is_beside(option, parent) or option.depth <= parent.depth:
            break
        below.append(option)
    if below and parent.is_expanded is not False:
        return _outermost(below)
    beside = [option for option in later if _is_beside(option, parent) and option.depth > parent.depth]
    return [option for option in beside if not _is_beside(option, beside[0])]


def _same_row(options: list[ListedOption], old: ListedOption) -> ListedOption | None:
    """The row of a new reading that `old` has become."""
    alike = [option for option in options if option.name == old.name and not _is_beside(option, old)]
    return min(alike, key=lambda option: (abs(option.depth - old.depth), abs(option.number - old.number)), default=None)


async def _unfold(select: CustomSelect, parent: ListedOption) -> list[ListedOption]:
    """Shows the children of an option, and returns them."""
    if not parent.is_expanded:
        await select.choose(parent, "toggle")
        # The pointer's arrival may have unfolded it, and the click then folded it again.
        if (
            (now := _same_row(select.options, parent))
            and now.is_expanded is False
            and not _children(select.options, now)
        ):
            await select.choose(now, "toggle")
    for is_last_look in (False, True):
        if not (now := _same_row(select.options, parent)):
            # The list has moved on to the next level.
            return select.options
        if (children := _children(select.options, now)) or is_last_look:
            break
        if now.is_expanded and await select.scroll("down", now):
            continue
        # They may be fetched only now.
        await settle(select.tab, select.tab.loading.commits, MAX_TIMERS_MS)
        await select.read()
    return children


async def _find_child(select: CustomSelect, parent: ListedOption, name: str) -> ListedOption:
    children = await _unfold(select, parent)
    seen: dict[str, None] = {}
    is_column = bool(children) and _is_beside(children[0], parent)
    if is_column and not await select.match(name, children) and await select.scroll("top", children[0]):
        children = _column_of(select.options, children[0])
    for _ in range(_MAX_SCROLLS):
        if option := await select.match(name, children, whole=False):
            return option
        seen.update(dict.fromkeys(child.name for child in children))
        if not children or not await select.scroll("down", last := children[-1]):
            break
        if is_column:
            children = _column_of(select.options, last)
        elif now := _same_row(select.options, last):
            children = _siblings_after(select.options, now)
        else:
            break
    raise select.not_offered(f"{parent.name} > {name}", list(seen))


def _column_of(options: list[ListedOption], member: ListedOption) -> list[ListedOption]:
    return [option for option in options if not _is_beside(option, member)]


def _siblings_after(options: list[ListedOption], first: ListedOption) -> list[ListedOption]:
    siblings = []
    for option in options[first.number + 1 :]:
        if option.depth < first.depth:
            break
        if option.depth == first.depth:
            siblings.append(option)
    return siblings
