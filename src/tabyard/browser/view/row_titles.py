"""Finds the line that names the list item or card in which something changed."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from itertools import islice

from tabyard.browser.view.page_model import Box, Line, PageSnapshot, positions_of

_MAX_LINES_WITH_TITLES = 20
_MAX_TITLE_LENGTH = 120
_MAX_ITEM_LINES = 12
_MAX_ITEM_DEPTH = 6
# Two blocks that look alike may be a page's two columns.
_MIN_CARDS = 3
# Items that are further from a change are not looked at.
_NEAR_LINES = 200


def row_titles(added: list[Line], page: PageSnapshot) -> set[Line]:
    """The first line of each list item or card that has a changed line, which says whose change it is."""
    if len(added) > _MAX_LINES_WITH_TITLES:
        return set()
    near = {
        number
        for position in positions_of({line for line in added if not line.row}, page.lines)
        for number in range(max(position - _NEAR_LINES, 0), min(position + _NEAR_LINES, len(page.lines)))
    }
    lines_in = defaultdict[Box, list[Line]](list)
    for line in (page.lines[number] for number in sorted(near)):
        for box in _small_boxes_around(line):
            lines_in[box].append(line)

    def shape(box: Box) -> Hashable:
        first = lines_in[box][0]
        return box.parent, box.tag, box.classes_and_id.partition("#")[0].partition(" ")[0], first.box.tag, first.kind

    items = {box: shape(box) for box, lines in lines_in.items() if 1 < len(lines) <= _MAX_ITEM_LINES}
    alike = Counter(items.values())
    titles = set()
    for line in added:
        for box in _small_boxes_around(line) if not line.row else ():
            if box in items and alike[items[box]] >= (2 if box.tag in ("li", "article") else _MIN_CARDS):
                named = [each for each in lines_in[box] if 0 < len(each.text().strip()) <= _MAX_TITLE_LENGTH]
                titles.update(([each for each in named if each.is_heading] or named)[:1])
                break
    return titles


def _small_boxes_around(line: Line) -> Iterator[Box]:
    """The boxes that could be the line's item, from the innermost."""
    for box in islice(line.box.ancestry(), _MAX_ITEM_DEPTH):
        if box.role in ("dialog", "menu", "listbox", "form", "group"):
            return
        yield box
