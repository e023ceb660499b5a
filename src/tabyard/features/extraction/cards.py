"""Finds repeated cards: sibling boxes of like shape."""

from collections import Counter
from typing import NamedTuple

from tabyard.browser.view.page_model import Box, Control, Line, PageSnapshot

_MAX_LINES = 100
_HEADINGS = ("h2", "h3", "h4", "h5")
_NEVER_CARDS = ("dt", "dd", "pre", "code", "tbody", "thead", "table", "ul", "ol", "h1")


class Card(NamedTuple):
    """A box, with the range of the page's lines that it holds."""

    box: Box
    start: int
    end: int


def find_cards(page: PageSnapshot) -> list[list[Card]]:
    extents = _extents(page)
    children: dict[Box, list[Card]] = {}
    for card in sorted(extents.values(), key=lambda card: card.start):
        if card.box.parent and card.box.tag not in _NEVER_CARDS and not card.box.inside("table"):
            children.setdefault(card.box.parent, []).append(card)
    alike = {parent: _by_class(cards) for parent, cards in children.items()}
    groups: list[list[Card]] = []
    absorbed: set[Box] = set()
    for parent in filter(alike.__contains__, page.boxes):
        for (tag, name), cards in alike[parent].items():
            if len(cards) < 2 or cards[0].box in absorbed:
                continue
            if tag in _HEADINGS:
                cards = _with_what_follows(cards, extents[parent].end, page.lines)
            elif inner := _cards_in_rows(cards, alike):
                cards = inner
                absorbed.update(card.box for card in inner)
            is_declared = tag in ("li", "article") or (name and tag != "p") or tag in _HEADINGS
            if max(card.end - card.start for card in cards) <= _MAX_LINES and (
                is_declared or _look_alike(cards, page.lines)
            ):
                groups.append(cards)
    return groups


def _extents(page: PageSnapshot) -> dict[Box, Card]:
    extents: dict[Box, Card] = {}

    def widen(box: Box, start: int, end: int) -> None:
        known = extents.get(box)
        extents[box] = Card(box, min(start, known.start), max(end, known.end)) if known else Card(box, start, end)

    for position, line in enumerate(page.lines):
        widen(line.box, position, position + 1)
    for box in reversed(page.boxes):
        if box.parent and box in extents:
            widen(box.parent, extents[box].start, extents[box].end)
    return extents


def _by_class(siblings: list[Card]) -> dict[tuple[str, str], list[Card]]:
    """Groups siblings by tag and most common class, so that "odd" or "featured" does not set a card apart."""
    classes = {card.box: card.box.classes_and_id.rpartition("#")[0].split() for card in siblings}
    uses = Counter(name for names in classes.values() for name in names)
    groups: dict[tuple[str, str], list[Card]] = {}
    for card in siblings:
        is_item = card.box.tag in ("li", "article", *_HEADINGS)
        name = "" if is_item else max(classes[card.box], key=lambda name: (uses[name], name), default="")
        groups.setdefault((card.box.tag, name), []).append(card)
    return groups


def _cards_in_rows(rows: list[Card], alike: dict[Box, dict[tuple[str, str], list[Card]]]) -> list[Card]:
    """The cards of a grid whose rows hold nothing else."""
    inner = [alike.get(row.box, {}) for row in rows]
    keys = {key for groups in inner for key in groups}
    if len(keys) != 1 or not all(inner):
        return []
    key = keys.pop()
    cards = [card for groups in inner for card in groups[key]]
    sizes = [card.end - card.start for card in cards]
    fills_rows = sum(sizes) == sum(row.end - row.start for row in rows)
    is_named = key[1] or key[0] == "article"
    return cards if is_named and fills_rows and len(cards) > len(rows) and min(sizes) > 1 else []


def _with_what_follows(headings: list[Card], end: int, lines: list[Line]) -> list[Card]:
    cards = []
    for heading, limit in zip(headings, [*(card.start for card in headings[1:]), end], strict=True):
        higher = (n for n in range(heading.end, limit) if lines[n].is_heading and lines[n].kind < heading.box.tag)
        cards.append(heading._replace(end=next(higher, limit)))
    return cards


def _look_alike(cards: list[Card], lines: list[Line]) -> bool:
    """Whether boxes without a class have one shape. They are as often parts of a layout, or paragraphs."""
    shapes = [
        frozenset((line.box.tag, line.kind, bool(line.controls())) for line in lines[card.start : card.end])
        for card in cards
    ]
    usual = Counter(shapes).most_common(1)[0][0]
    similar = sum(len(shape & usual) > len(shape | usual) / 2 for shape in shapes)
    has_parts = sum(card.end - card.start > 1 or _starts_with_control(lines[card.start]) for card in cards)
    return min(similar, has_parts) >= max(2, 0.7 * len(cards))


def _starts_with_control(line: Line) -> bool:
    return bool(line.parts) and isinstance(line.parts[0], Control)
