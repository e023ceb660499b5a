"""Whether an element's row, section or place explains the words of a phrase that are not its name."""

from functools import cached_property
from itertools import groupby, pairwise
from urllib.parse import urlsplit

from tabyard.browser.view.elements import Element, Elements, place_words
from tabyard.browser.view.page_model import Box, Control
from tabyard.features.intent.parse import vocabulary
from tabyard.features.intent.parse.phrases import CONTAINERS, PLACES, Phrase, Word
from tabyard.features.intent.parse.words import content_of, is_destructive, reverses, stems

# Distances. Those below a section's are the rings around the element.
SECTION = 20
PAGE = 40
_LONGEST_PIECE = 300
_NEGATIONS = stems(vocabulary.NEGATIONS)
_NEIGHBOURING = frozenset({"above", "below", "beneath", "under", "underneath"})


class Surroundings:
    def __init__(self, elements: Elements) -> None:
        self._elements = elements
        self._places: dict[Box, set[str]] = {}

    @cached_property
    def ambient(self) -> frozenset[str]:
        """What the whole page is about, as "order" is in "open order ORD-1005"."""
        page = self._elements.page
        titles = [page.title, *[line.text() for line in page.lines if line.kind == "h1"][:2]]
        return frozenset(word for title in titles for word in content_of(title) if not reverses(word))

    def distance(self, element: Element, left: list[Word], phrase: Phrase) -> int | None:
        """How far off the farthest explanation is; None if a word has none."""
        farthest, is_in_table = 0, bool(self._elements.page.lines[element.position].row)
        for part, group in groupby(left, lambda word: word.part):
            words = [word for word in group if word.is_quoted or not self._is_placed(element, word)]
            if not part and any(reverses(word.text) for word in words):
                return None
            wanted = {word.text for word in words}
            # "The row above Ada" is not hers.
            is_beside = bool(words) and words[0].lead in _NEIGHBOURING
            is_beside &= is_in_table or any(word.text in CONTAINERS and word.part == part - 1 for word in left)
            # "Under 20" is a comparison.
            if words and words[0].lead in _NEIGHBOURING and words[0].text[0].isdecimal():
                return None
            for distance, texts in self._around(element, is_head=not part) if wanted - CONTAINERS else ():
                if wanted - CONTAINERS and (found := self._explained(element, wanted, texts, phrase, distance)):
                    if is_beside and distance < SECTION:
                        return None
                    wanted -= found
                    # The page's own subject is as near to one element as to another.
                    farthest = farthest if distance == PAGE and farthest else max(farthest, distance)
            if wanted - CONTAINERS:
                return None
        return farthest

    def _is_placed(self, element: Element, word: Word) -> bool:
        """By a landmark, or by what the page's own classes call a box around it, such as "comment"."""
        if word.text not in PLACES and (not word.part or reverses(word.text) or len(word.text) < 4):
            return False
        if element.box not in self._places:
            self._places[element.box] = place_words(element.box)
        return not self._places[element.box].isdisjoint(PLACES.get(word.text, {word.text, word.text + "s"}))

    def _around(self, element: Element, is_head: bool) -> list[tuple[int, list[str]]]:
        """Nearest first. Words before any preposition get no more than its own row, and only where it needs one."""
        elements, line = self._elements, self._elements.page.lines[element.position]
        if is_head:
            needs_row = bool(line.row) or len(elements.twins(element)) > 1 or not element.control.name
            near = [(1, [piece.text for piece in elements.row(element)])] if needs_row else []
        else:
            rings = elements.rings(element)
            near = [(n, [p.text for p in elements.pieces(element, ring)]) for n, ring in enumerate(rings[:SECTION])]
        if is_head and is_destructive(element.control.name):
            # The page's subject says what its rows are, and not what a lone "Remove" removes.
            subject = [(PAGE, sorted(self.ambient))] * (len(elements.twins(element)) > 1)
            return [
                *near,
                (1, elements.columns(line) if line.row else []),
                (SECTION, [elements.dialog(element)]),
                *subject,
            ]
        regions = [box.region.name for box in reversed(element.box.regions) if box.region and box.region.name]
        sections = [*regions, *elements.headings(element), elements.dialog(element)]
        far = [(SECTION + min(n, 9), [text]) for n, text in enumerate(sections) if text]
        columns = elements.columns(line) if line.row else []
        host = urlsplit(element.control.href).hostname if element.control.href.startswith("http") else None
        return [*near, (1, columns), *far, (PAGE, [*(host or "").split(".")[:-1], *sorted(self.ambient)])]

    def _explained(
        self, element: Element, wanted: set[str], texts: list[str], phrase: Phrase, distance: int
    ) -> set[str]:
        """Words count when they stand together, or "Alex Birch" would be found in a row of Alex Alder and Bea Birch."""
        pieces = [content_of(text) for text in texts if len(text) <= _LONGEST_PIECE]
        if wanted.isdisjoint(word for piece in pieces for word in piece) or _has_other_number(pieces, phrase):
            return set()
        found: set[str] = set()
        for text in texts:
            piece = content_of(text) if len(text) <= _LONGEST_PIECE else ()
            shared = wanted.intersection(piece)
            # "Owner: Ada" is as good as "Ada".
            is_whole = shared.issuperset(piece) or shared.issuperset(
                content_of(text[:_LONGEST_PIECE].rpartition(": ")[2])
            )
            is_enough = len(shared) >= 2 or wanted - CONTAINERS <= shared
            # If the words are all of a text elsewhere, that row is meant.
            is_enough &= frozenset(shared) not in (self._whole_texts if distance < SECTION else self._whole_headings)
            if shared and (is_whole or (is_enough and self._may_be_a_part(element, shared, text, phrase))):
                found |= shared
        return found

    def _may_be_a_part(self, element: Element, shared: set[str], text: str, phrase: Phrase) -> bool:
        """Whether the words mean this row, though its text has more: "Dan" for "Dan Wu", not for "Invited by Dan"."""
        piece = content_of(text)
        if not _NEGATIONS.isdisjoint(set(piece) - shared):
            return False
        # "Printer jam 2" is another ticket than "Printer jam".
        is_numbered = len(piece) == len(shared) + 1 and piece[-1].isdecimal() and piece[-1] not in shared
        if is_numbered and any(word.is_quoted and word.text in shared for word in phrase.words):
            return False
        start = next((word for word in piece if word in shared or word not in self.ambient | CONTAINERS), "")
        return start in shared or not is_destructive(element.control.name)

    @cached_property
    def _whole_headings(self) -> set[frozenset[str]]:
        return {
            frozenset(content_of(line.text()[:_LONGEST_PIECE])) for line in self._elements.page.lines if line.is_heading
        }

    @cached_property
    def _whole_texts(self) -> set[frozenset[str]]:
        parts = (part for line in self._elements.page.lines for part in line.all_parts())
        texts = {part if isinstance(part, str) else part.name if isinstance(part, Control) else "" for part in parts}
        return {frozenset(content_of(text)) for text in texts if len(text) < 80}


def _has_other_number(pieces: list[tuple[str, ...]], phrase: Phrase) -> bool:
    """A row of Product 7 whose price is 3 is not that of Product 3."""
    pairs = {pair for piece in pieces for pair in pairwise(piece) if pair[1].isdecimal()}
    return any(
        (noun.text, number.text) not in pairs and any(noun.text == other for other, _ in pairs)
        for noun, number in pairwise(phrase.words)
        if number.text.isdecimal()
    )
