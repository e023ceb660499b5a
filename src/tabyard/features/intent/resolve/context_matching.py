"""Matches the words of a phrase that are not an element's name against its context: its row, section or landmark."""

from functools import cached_property
from itertools import groupby, pairwise
from urllib.parse import urlsplit

from tabyard.browser.view.element_context import Element, Elements, ancestor_words
from tabyard.browser.view.page_model import Box, Control
from tabyard.features.intent.parse import vocabulary
from tabyard.features.intent.parse.phrases import CONTAINERS, PLACES, QUANTIFIERS, Phrase, Word, ordinal_of
from tabyard.features.intent.parse.words import content_of, is_destructive, reverses, stems
from tabyard.features.intent.resolve.row_matching import cuts_a_name, identifies, is_whole_fact

# How far from an element a word was found. Distances below SECTION number the scopes around the element.
SECTION = 20
PAGE = 40
_MAX_TEXT_LENGTH = 300
_NEGATIONS = stems(vocabulary.NEGATIONS)
_NEIGHBOURING = frozenset({"above", "below", "beneath", "under", "underneath"})


class ContextMatcher:
    """The context of each element of one page, in which the rest of a phrase is looked up."""

    def __init__(self, elements: Elements) -> None:
        self._elements = elements
        self._places: dict[Box, set[str]] = {}

    @cached_property
    def title_words(self) -> frozenset[str]:
        """The words of the page's title, which go without saying, as "order" does in "open order ORD-1005"."""
        page = self._elements.page
        titles = [page.title, *[line.text() for line in page.lines if line.kind == "h1"][:2]]
        return frozenset(word for title in titles for word in content_of(title) if not reverses(word))

    def distance(self, element: Element, unmatched: list[Word], phrase: Phrase) -> int | None:
        """The distance at which the farthest of the words is found; None if one of them is not found."""
        farthest = 0
        in_row: set[str] = set()
        is_in_table = bool(self._elements.page.lines[element.position].row)
        for part, group in groupby(unmatched, lambda word: word.part):
            words = [word for word in group if word.is_quoted or not self._names_its_place(element, word)]
            if not part and any(reverses(word.text) for word in words):
                return None
            wanted = {word.text for word in words}
            # "The row above Ada" is not hers.
            is_beside = bool(words) and words[0].lead in _NEIGHBOURING
            is_beside &= is_in_table or any(word.text in CONTAINERS and word.part == part - 1 for word in unmatched)
            # "Under 20" is a comparison.
            if words and words[0].lead in _NEIGHBOURING and words[0].text[0].isdecimal():
                return None
            for distance, texts in self._around(element, is_head=not part) if wanted - CONTAINERS else ():
                if wanted - CONTAINERS and (found := self._found_in(element, wanted, texts, phrase, distance)):
                    if is_beside and distance < SECTION:
                        return None
                    wanted -= found
                    if distance < SECTION:
                        in_row |= found
                    # The page's own subject is as near to one element as to another.
                    farthest = farthest if distance == PAGE and farthest else max(farthest, distance)
            if wanted - CONTAINERS:
                return None
        return farthest if not in_row or self._is_safe_to_pick(element, in_row, phrase) else None

    def _is_safe_to_pick(self, element: Element, found: set[str], phrase: Phrase) -> bool:
        """Whether these words of its row may pick a control. A destructive one needs words that identify the row."""
        said = {word.text for word in phrase.words}
        # In "the first unpaid order" the words only filter.
        if not is_destructive(element.control.name) or said & QUANTIFIERS or any(map(ordinal_of, said)):
            return True
        return identifies(found, self._elements.row(element), said)

    def _names_its_place(self, element: Element, word: Word) -> bool:
        """Whether the word names a landmark around the element, or a class of a box around it, such as "comment"."""
        if word.text not in PLACES and (not word.part or reverses(word.text) or len(word.text) < 4):
            return False
        if element.box not in self._places:
            self._places[element.box] = ancestor_words(element.box)
        return not self._places[element.box].isdisjoint(PLACES.get(word.text, {word.text, word.text + "s"}))

    def _around(self, element: Element, is_head: bool) -> list[tuple[int, list[str]]]:
        """The texts around an element by distance. `is_head` words, before any preposition, get only its own row."""
        elements = self._elements
        line = self._elements.page.lines[element.position]
        columns = elements.columns(line) if line.row else []
        if is_head:
            needs_row = bool(line.row) or len(elements.lookalikes(element)) > 1 or not element.control.name
            near = [(1, [piece.text for piece in elements.row(element)])] if needs_row else []
        else:
            scopes = elements.scopes(element)
            near = [
                (n, [p.text for p in elements.texts_in_scope(element, scope)])
                for n, scope in enumerate(scopes[:SECTION])
            ]
        if is_head and is_destructive(element.control.name):
            # The page's subject says what its rows are, and not what a lone "Remove" removes.
            subject = [(PAGE, sorted(self.title_words))] if len(elements.lookalikes(element)) > 1 else []
            return [*near, (1, columns), (SECTION, [elements.dialog(element)]), *subject]
        regions = [box.region.name for box in reversed(element.box.regions) if box.region and box.region.name]
        sections = [*regions, *elements.headings(element), elements.dialog(element)]
        far = [(SECTION + min(n, 9), [text]) for n, text in enumerate(sections) if text]
        host = urlsplit(element.control.href).hostname if element.control.href.startswith("http") else None
        return [*near, (1, columns), *far, (PAGE, [*(host or "").split(".")[:-1], *sorted(self.title_words)])]

    def _found_in(
        self, element: Element, wanted: set[str], texts: list[str], phrase: Phrase, distance: int
    ) -> set[str]:
        """The wanted words in `texts`. They must be together: "Alex Birch" is not a row of Alex Alder and Bea Birch."""
        pieces = [content_of(text) for text in texts if len(text) <= _MAX_TEXT_LENGTH]
        if wanted.isdisjoint(word for piece in pieces for word in piece) or _has_other_number(pieces, phrase):
            return set()
        found: set[str] = set()
        for text in texts:
            piece = content_of(text) if len(text) <= _MAX_TEXT_LENGTH else ()
            shared = wanted.intersection(piece)
            # "Owner: Ada" is as good as "Ada".
            after_label = content_of(text[:_MAX_TEXT_LENGTH].rpartition(": ")[2])
            is_whole = shared.issuperset(piece) or shared.issuperset(after_label)
            is_enough = len(shared) >= 2 or wanted - CONTAINERS <= shared
            # If the words are all of a text elsewhere, that row is meant.
            is_enough &= frozenset(shared) not in (self._whole_texts if distance < SECTION else self._whole_headings)
            if shared and distance < SECTION:
                if cuts_a_name(shared, text, phrase.text):
                    continue
                is_cell = bool(self._elements.page.lines[element.position].row)
                if is_cell or is_destructive(element.control.name):
                    implied = self.title_words | CONTAINERS | {word.text for word in phrase.words}
                    is_enough &= is_whole_fact(shared, text, implied, is_cell)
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
        start = next((word for word in piece if word in shared or word not in self.title_words | CONTAINERS), "")
        return start in shared or not is_destructive(element.control.name)

    @cached_property
    def _whole_headings(self) -> set[frozenset[str]]:
        return {
            frozenset(content_of(line.text()[:_MAX_TEXT_LENGTH]))
            for line in self._elements.page.lines
            if line.is_heading
        }

    @cached_property
    def _whole_texts(self) -> set[frozenset[str]]:
        parts = (part for line in self._elements.page.lines for part in line.all_parts())
        texts = {part if isinstance(part, str) else part.name if isinstance(part, Control) else "" for part in parts}
        return {frozenset(content_of(text)) for text in texts if len(text) < 80}


def _has_other_number(pieces: list[tuple[str, ...]], phrase: Phrase) -> bool:
    """Whether the phrase's noun has another number here. Product 7, whose price is 3, is not "Product 3"."""
    pairs = {pair for piece in pieces for pair in pairwise(piece) if pair[1].isdecimal()}
    return any(
        (noun.text, number.text) not in pairs and any(noun.text == other for other, _ in pairs)
        for noun, number in pairwise(phrase.words)
        if number.text.isdecimal()
    )
