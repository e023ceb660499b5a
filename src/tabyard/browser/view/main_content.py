"""Finds a page's main content, without the navigation, ads and comments around it."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from tabyard.browser.view.page_model import Box, Control, Line, PageSnapshot

_SURROUNDING_ROLES = frozenset({"navigation", "aside", "header", "footer", "dialog", "menu"})
_SURROUNDING_TAGS = frozenset({"footer", "aside", "nav"})
_SURROUNDING_WORDS = frozenset(
    """
    ad ads advert advertisement banner breadcrumb breadcrumbs byline consent cookie cookies disqus footer masthead menu
    modal nav navbar navigation newsletter outbrain pager pagination popular popup promo recirc recommended
    recommendations related share sharing sidebar signup social sponsor sponsored subscribe subscription taboola tags
    toolbar trending widget
    """.split()
)
_COMMENT_WORDS = frozenset({"comment", "comments", "replies", "discussion", "reviews"})
_HINT_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_DENSE_SCRIPT = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’»)」]?\s*$")
_LONG_LINE = 100
_MIN_SENTENCE_LENGTH = 30
_MIN_ARTICLE_LENGTH = 400


@dataclass(slots=True)
class _Tally:
    """How much text of each kind a line or a box holds. `landmarks` counts its h1 headings and main landmarks."""

    prose: float = 0
    other: float = 0
    links: float = 0
    link_lines: int = 0
    landmarks: int = 0

    def add(self, inner: "_Tally") -> None:
        self.prose += inner.prose
        self.other += inner.other
        self.links += inner.links
        self.link_lines += inner.link_lines
        self.landmarks += inner.landmarks

    @property
    def size(self) -> float:
        return self.prose + self.other + self.links


@lru_cache(maxsize=4096)
def class_and_id_words(hint: str) -> frozenset[str]:
    words = (word.lower() for word in _HINT_WORD.findall(hint))
    return frozenset("related" if word.startswith("related") else word for word in words)


def find_main_content(page: PageSnapshot) -> list[Line]:
    """The lines of the main content, with its title, which is often outside the box that holds the text."""
    lines = _main_text(page)
    if not lines or any(line.kind == "h1" for line in lines):
        return lines
    before = page.lines[: page.lines.index(lines[0])]
    titles = [line for line in before if line.kind == "h1" and not line.box.inside("header", "navigation", "dialog")]
    return titles[-1:] + lines


def _main_text(page: PageSnapshot) -> list[Line]:
    """The page's article if it has one. Otherwise its main landmark, or else everything but its navigation."""
    own = {line: _measure(line, page.url.partition("#")[0] + "#") for line in page.lines}
    totals = _sum_up(page, own)
    root = page.boxes[0]
    surroundings = _surroundings(page, totals)
    kept = _sum_up(page, {line: tally for line, tally in own.items() if line.box not in surroundings})

    def score(box: Box) -> float:
        dropped = totals[box].size - kept[box].size
        root_penalty = 0.12 * kept[root].prose if box is root else 0
        return kept[box].prose - 0.3 * kept[box].other - kept[box].links - 0.15 * dropped - root_penalty

    best = max(reversed(page.boxes), key=score)
    landmark = next((box for box in page.boxes if box.role == "main" and totals[box].size), root)
    if kept[best].prose >= max(_MIN_ARTICLE_LENGTH, 0.5 * (kept[landmark].other - kept[best].other)):
        inside = _descendants(page, best)
        link_lists = _link_lists(page, totals, inside - {best})
        return [
            line
            for line in page.lines
            if line.box in inside and line.box not in surroundings and line.box not in link_lists
        ]
    inside = _descendants(page, landmark)
    around = ("navigation", "header", "footer") if landmark is root else ()
    lines = [line for line in page.lines if line.box in inside and not line.box.inside(*around)]
    return lines or page.lines


def _measure(line: Line, own_anchors: str) -> _Tally:
    plain = linked = ""
    for part in line.all_parts():
        if isinstance(part, Control):
            linked += part.name
        elif isinstance(part, str) or part.kind == "code":
            plain += part if isinstance(part, str) else part.text
    text, links = _length(plain.strip()), _length(linked)
    landmarks = int(line.kind == "h1")
    if line.kind == "pre":
        return _Tally(prose=text + links)
    if line.row:
        return _Tally(prose=0.1 * text, other=0.3 * (text + links))
    is_sentence = text >= _LONG_LINE or (text >= _MIN_SENTENCE_LENGTH and _SENTENCE_END.search(plain))
    if is_sentence and text >= links / 2 and not line.is_heading:
        return _Tally(prose=text + links / 2)
    # A table of contents is part of its article.
    is_contents = all(c.href.startswith(own_anchors) and c.href != own_anchors for c in line.controls())
    if links > text and not (is_contents and line.kind):
        return _Tally(links=text + links + 5, link_lines=1, landmarks=landmarks)
    return _Tally(other=text + links, landmarks=landmarks)


def _length(text: str) -> float:
    """The length of a text, where a Chinese, Japanese or Korean character counts as three."""
    return len(text) if text.isascii() else len(text) + 2 * len(_DENSE_SCRIPT.findall(text))


def _sum_up(page: PageSnapshot, own: dict[Line, _Tally]) -> dict[Box, _Tally]:
    totals: dict[Box, _Tally] = defaultdict(_Tally)
    for line, tally in own.items():
        totals[line.box].add(tally)
    for box in reversed(page.boxes):
        if box.role == "main":
            totals[box].landmarks += 1
        if box.parent:
            totals[box.parent].add(totals[box])
    return totals


def _surroundings(page: PageSnapshot, totals: dict[Box, _Tally]) -> set[Box]:
    """The boxes whose role, tag or class names say that they are not content, with their descendants."""
    all_prose = totals[page.boxes[0]].prose
    found: set[Box] = set()
    for box in page.boxes:
        if box.parent in found:
            found.add(box)
        elif box.tag not in ("html", "body", "main", ""):
            words, tally = class_and_id_words(box.classes_and_id), totals[box]
            # Documents take a section's id from its heading, which may well be "Sharing" or "Cookies".
            is_section = tally.prose >= max(_MIN_ARTICLE_LENGTH, 0.7 * tally.size)
            own_words = class_and_id_words(box.classes_and_id.rpartition("#")[0]) if is_section else words
            # A wrapper of the whole page may be called "has-sidebar", but comments can outweigh their article.
            is_minor = tally.prose <= (0.2 if tally.landmarks else 0.55) * all_prose
            is_labelled_so = (
                box.role in _SURROUNDING_ROLES or box.tag in _SURROUNDING_TAGS or own_words & _SURROUNDING_WORDS
            )
            is_comments = (
                words & _COMMENT_WORDS and not tally.landmarks and all_prose - tally.prose >= _MIN_ARTICLE_LENGTH
            )
            if (is_labelled_so and is_minor) or (is_comments and (is_minor or box.tag != "article")):
                found.add(box)
    return found


def _descendants(page: PageSnapshot, top: Box) -> set[Box]:
    inside = {top}
    for box in page.boxes:
        if box.parent in inside:
            inside.add(box)
    return inside


def _link_lists(page: PageSnapshot, totals: dict[Box, _Tally], candidates: set[Box]) -> set[Box]:
    """The blocks of teasers and buttons between an article's paragraphs."""
    found: set[Box] = set()
    for box in page.boxes:
        tally = totals[box]
        is_wrapper = box.tag in ("div", "section", "form", "header") and box in candidates and not box.inside("table")
        if box.parent in found or (is_wrapper and tally.links > 0.6 * tally.size and tally.link_lines > 1):
            found.add(box)
    return found
