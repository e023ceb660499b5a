"""Measures how much prose, link text and other text each line and box of a page holds."""

import re
from collections import defaultdict
from dataclasses import dataclass

from tabyard.browser.view.page_model import Box, Control, Line, PageSnapshot

_DENSE_SCRIPT = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’»)」]?\s*$")
_CURRENCY = re.compile("[$€£¥₹₩₽₺]|USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|SEK|NOK|DKK|PLN|zł")
_PRICE = re.compile(rf"(?:{_CURRENCY.pattern})\s?\d|\d\s?(?:{_CURRENCY.pattern})")
_WARNING = re.compile(
    r"\W*(?:warning|caution|danger|important|attention|note|notice|recalled|deprecated)\s*(?:[:!]|$)", re.I
)
_LONG_LINE = 100
_MIN_SENTENCE_LENGTH = 30


@dataclass(slots=True)
class TextAmount:
    """The characters of each kind in a line or a box, and how many of its lines are of note."""

    prose: float = 0
    links: float = 0
    other: float = 0
    link_lines: int = 0
    prices: int = 0
    warnings: int = 0
    # Its h1 headings and main landmarks.
    landmarks: int = 0

    def add(self, inner: "TextAmount") -> None:
        self.prose += inner.prose
        self.links += inner.links
        self.other += inner.other
        self.link_lines += inner.link_lines
        self.prices += inner.prices
        self.warnings += inner.warnings
        self.landmarks += inner.landmarks

    @property
    def size(self) -> float:
        return self.prose + self.other + self.links


def measure_lines(page: PageSnapshot) -> dict[Line, TextAmount]:
    own_anchors = page.url.partition("#")[0] + "#"
    return {line: _measure(line, own_anchors) for line in page.lines}


def sum_by_box(page: PageSnapshot, amounts: dict[Line, TextAmount]) -> dict[Box, TextAmount]:
    """What each box holds of these lines, with its descendants."""
    totals: dict[Box, TextAmount] = defaultdict(TextAmount)
    for line, amount in amounts.items():
        totals[line.box].add(amount)
    for box in reversed(page.boxes):
        if box.role == "main":
            totals[box].landmarks += 1
        if box.parent:
            totals[box.parent].add(totals[box])
    return totals


def boxes_within(page: PageSnapshot, *tops: Box) -> set[Box]:
    """These boxes and their descendants."""
    inside = set(tops)
    for box in page.boxes:
        if box.parent in inside:
            inside.add(box)
    return inside


def _measure(line: Line, own_anchors: str) -> TextAmount:
    plain = linked = ""
    for part in line.all_parts():
        if isinstance(part, Control):
            linked += part.name
        elif isinstance(part, str) or part.kind == "code":
            plain += part if isinstance(part, str) else part.text
    amount = _characters_by_kind(line, plain, linked, own_anchors)
    amount.landmarks = int(line.kind == "h1")
    if line.kind != "pre":
        amount.prices = int(len(plain) < _LONG_LINE and _has_price(f"{plain} {linked}"))
        amount.warnings = int(bool(_WARNING.match(plain)))
    return amount


def _has_price(text: str) -> bool:
    # The first search is much the faster, and rules out most lines.
    return bool(_CURRENCY.search(text) and _PRICE.search(text))


def _characters_by_kind(line: Line, plain: str, linked: str, own_anchors: str) -> TextAmount:
    text, links = _length(plain.strip()), _length(linked)
    if line.kind == "pre":
        return TextAmount(prose=text + links)
    if line.row:
        return TextAmount(prose=0.1 * text, other=0.3 * (text + links))
    is_sentence = text >= _LONG_LINE or (text >= _MIN_SENTENCE_LENGTH and _SENTENCE_END.search(plain))
    if is_sentence and text >= links / 2 and not line.is_heading:
        return TextAmount(prose=text + links / 2)
    # A table of contents is part of its article.
    is_contents = all(c.href.startswith(own_anchors) and c.href != own_anchors for c in line.controls())
    if links > text and not (is_contents and line.kind):
        return TextAmount(links=text + links + 5, link_lines=1)
    return TextAmount(other=text + links)


def _length(text: str) -> float:
    """The length of a text, where a Chinese, Japanese or Korean character counts as three."""
    return len(text) if text.isascii() else len(text) + 2 * len(_DENSE_SCRIPT.findall(text))
