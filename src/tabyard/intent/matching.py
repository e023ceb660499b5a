"""Whether one element explains a whole phrase. Every word must be accounted for: by the element's name or role, by
its row, section or place, or as an ordinal. Scores tell a present target from an absent one badly, so none is used."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple
from urllib.parse import urlsplit

from tabyard.intent.phrases import CONTAINERS, PLACES, QUANTIFIERS, ROLE_WORDS, Phrase, Word, ordinal_of
from tabyard.intent.vocabulary import NAMING, TOPIC_MARKERS
from tabyard.intent.words import DESTRUCTIVE, content_of, meaning, reverses
from tabyard.view.elements import FIELDS, TOGGLES, Element, Elements, place_words, tidy
from tabyard.view.locators import is_one

_SECTION = 20
_PAGE = 40
_LONGEST_PIECE = 300


class Fit(IntEnum):
    """How well the phrase gives the name."""

    ROLE_ALONE = 0
    PART = 1
    SYNONYM = 2
    WORDS = 3
    LETTERS = 4
    CASE = 5


class Match(NamedTuple):
    element: Element
    fit: Fit
    # Words that it explains by something else than its name, and how far off the farthest is.
    borrowed: int = 0
    distance: int = 0
    has_role: bool = False
    ordinal: int = 0
    is_for_all: bool = False
    # The words for its row are all of one of that row's texts.
    has_whole_context: bool = False

    @property
    def rank(self) -> tuple[int, ...]:
        return -self.borrowed, self.fit >= Fit.SYNONYM, -self.distance, self.has_role, self.fit, self.has_whole_context


@dataclass
class Matcher:
    elements: Elements
    _places: dict[object, set[str]] = field(default_factory=dict)

    def choose(self, phrase: Phrase, roles: Collection[str] | None, least: Fit = Fit.ROLE_ALONE) -> list[Match]:
        """The best matches: one if the phrase is clear, or each that "all" or "both" takes in."""
        candidates = [each for each in self.elements.controls if roles is None or each.control.role in roles]
        matches = [match for each in candidates if (match := self.explain(phrase, each)) and match.fit >= least]
        # What is behind a dialog is out of reach, and a person who sees a dialog speaks of it.
        if self._has_modal:
            matches = [match for match in matches if match.element.box.inside("dialog", "menu")] or matches
        if not matches:
            return []
        best = max(matches, key=lambda match: match.rank)
        if best.is_for_all:
            return [match for match in matches if match.is_for_all]
        if best.ordinal:
            alike = [m for m in matches if m.ordinal and (m.rank[:2], m.has_role) == (best.rank[:2], best.has_role)]
            alike = [m for m in alike if m.distance < _SECTION or best.distance >= _SECTION]
            # The box that selects all rows is not the first row's.
            alike = [m for m in alike if m.fit >= Fit.WORDS or not self.elements.is_in_header(m.element)]
            is_counted = len(alike) >= max(abs(best.ordinal), 1 if best.fit >= Fit.WORDS and best.ordinal > 0 else 2)
            return alike[best.ordinal - (best.ordinal > 0) :][:1] if is_counted else []
        tied = [match for match in matches if match.rank == best.rank]
        if phrase.is_any and best.fit is Fit.ROLE_ALONE and not best.borrowed:
            return tied[:1]
        tied = [match for match in tied if "disabled" not in match.element.control.states] or tied
        return tied[:1] if is_one([match.element for match in tied]) else _without_wrappers(tied)

    def explain(self, phrase: Phrase, element: Element) -> Match | None:
        control = element.control
        has_role = any(
            control.role in ROLE_WORDS[w.text][0] for w in phrase.words if w.text in ROLE_WORDS and not w.part
        )
        names = [tidy(name).strip(" :*") or name for name in (control.name, control.caption) if name]
        # "The second text field" is about no name, though a field's label may have those words.
        is_nameless = all(w.text in ROLE_WORDS or ordinal_of(w.text) or w.text in QUANTIFIERS for w in phrase.words)
        matches = [match for name in names or [""] if (match := self._by_words(phrase, element, name))]
        if (not matches and has_role) or (is_nameless and not any(match.fit >= Fit.SYNONYM for match in matches)):
            matches = list(filter(None, [self._by_words(phrase, element, None)])) or matches
        if not matches:
            return None
        match = max(matches, key=lambda match: match.rank)._replace(has_role=has_role)
        if any(name in phrase.spellings for name in names):
            return match._replace(fit=Fit.CASE)
        is_spelt = any(name.casefold() == spelling.casefold() for name in names for spelling in phrase.spellings)
        return match._replace(fit=Fit.LETTERS) if is_spelt else match

    def _by_words(self, phrase: Phrase, element: Element, name: str | None) -> Match | None:
        """With no `name`, no word is taken for a part of it."""
        own, role = content_of(element.control.name if name is None else name), element.control.role
        meanings = {} if name is None else {meaning(word): word for word in own}
        if name and any(name.casefold() == spelling.casefold() for spelling in phrase.spellings):
            named = [w for w in phrase.words if w.text in own or w.is_quoted or w.text not in ROLE_WORDS]
            return Match(element, Fit.WORDS) if _suits(role, [w for w in phrase.words if w not in named]) else None
        named = [w for w in phrase.words if meaning(w.text) in meanings and (w.text in own or not w.is_quoted)]
        left = [word for word in phrase.words if word not in named]
        is_kind_quoted = name is None and phrase.words[-1:] != () and phrase.words[-1].text in ("widget", "element")
        kinds = [word for word in left if _suits(role, [word]) and (is_kind_quoted or not word.is_quoted)]
        if not named and self.elements.page.lines[element.position].row and role in ("link", "checkbox", "row"):
            # "Open the order of Ada" means her row's link.
            subjects = [w for w in left if not w.part and w.text in self._ambient | CONTAINERS and w not in kinds]
            kinds += [word._replace(text=role) for word in subjects]
            left = [word for word in left if word not in subjects]
        if not named and not any(word.part == 0 for word in kinds):
            return None
        left = [word for word in left if word not in kinds]
        ordinals = [word for word in left if ordinal_of(word.text) and not word.is_quoted]
        every = [word for word in left if word.text in QUANTIFIERS and not word.is_quoted and not word.part]
        left = [word for word in left if word not in ordinals and word not in every]
        given = {word.text if word.text in own else meanings[meaning(word.text)] for word in named}
        fit = self._fit(element, own, given, named, phrase)
        if fit is None or len(ordinals) > 1 or (distance := self._distance(element, left, phrase)) is None:
            return None
        if fit is Fit.ROLE_ALONE and not _may_go_by_role(element, kinds, bool(ordinals), distance if left else None):
            return None
        is_given_whole = bool(named) and named[0].is_quoted and fit >= Fit.WORDS and named[-1] == phrase.words[-1]
        if named and named[0].part and named[0].lead not in NAMING and not (is_given_whole and phrase.names_last):
            return None
        if named and not any(word.part == 0 for word in (*named, *kinds, *ordinals)) and fit < Fit.WORDS:
            return None
        ordinal = ordinal_of(ordinals[0].text) if ordinals else 0
        borrowed = sum(word.text not in CONTAINERS and word.text not in PLACES for word in left) + bool(ordinals)
        said = {word.text for word in left}
        is_whole = bool(borrowed) and any(said.issuperset(content_of(p.text)) for p in self.elements.row(element))
        return Match(element, fit, borrowed, distance, False, ordinal, bool(every), is_whole)

    def _fit(
        self, element: Element, own: tuple[str, ...], given: set[str], named: list[Word], phrase: Phrase
    ) -> Fit | None:
        unsaid = [word for word in own if word not in given]
        if any(word in DESTRUCTIVE for word in unsaid) and (len(own) < 6 or element.control.role != "link"):
            return None
        if not named:
            return Fit.ROLE_ALONE
        if not unsaid:
            return Fit.WORDS if all(word.text in own for word in named) else Fit.SYNONYM
        is_long = len(own) >= 5 and len(given) >= 2
        if not is_long and any(map(reverses, unsaid)):
            return None
        # "Product 3" is not "Product 30", though "Cart" is "Cart (3)".
        telling = [word for word in unsaid if not word.isdecimal() and word not in self._ambient | ROLE_WORDS.keys()]
        is_start = len(given) >= 2 and given == set(own[: len(given)])
        if not telling or (element.control.role in FIELDS | TOGGLES and (is_start or 3 * len(given) >= len(own))):
            return Fit.PART
        is_topic = any(word.lead in TOPIC_MARKERS for word in named) or any(
            w.text in ("article", "story") for w in phrase.words
        )
        needed = 2 if is_topic or 2 * len(given) >= len(own) else 3
        return Fit.PART if len(given) >= needed else None

    def _distance(self, element: Element, left: list[Word], phrase: Phrase) -> int | None:
        """How far from the element its surroundings explain the words that are left; None if they do not."""
        farthest = 0
        for part, group in groupby(left, lambda word: word.part):
            words = [word for word in group if word.is_quoted or not self._is_placed(element, word)]
            if any(reverses(word.text) and not word.part for word in words):
                return None
            wanted = {word.text for word in words}
            for distance, texts in self._surroundings(element, is_head=part == 0):
                if not wanted - CONTAINERS:
                    break
                if found := _explained(wanted, texts, phrase):
                    # The page's own subject is as near to one element as to another.
                    wanted, farthest = (
                        wanted - found,
                        max(farthest, distance if distance < _PAGE or not farthest else 0),
                    )
            if wanted - CONTAINERS:
                return None
        return farthest

    def _is_placed(self, element: Element, word: Word) -> bool:
        """By a landmark, or by what the page's own classes call a box around it, such as "comment"."""
        if word.text not in PLACES and (not word.part or reverses(word.text) or len(word.text) < 4):
            return False
        if element.box not in self._places:
            self._places[element.box] = place_words(element.box)
        return not PLACES.get(word.text, {word.text, word.text + "s"}).isdisjoint(self._places[element.box])

    def _surroundings(self, element: Element, is_head: bool) -> list[tuple[int, list[str]]]:
        """Nearest first. Words before any preposition get no more than its own row, and only where it needs one."""
        elements, line = self.elements, self.elements.page.lines[element.position]
        needs_row = bool(line.row) or len(elements.twins(element)) > 1 or not element.control.name
        if is_head:
            near = [(1, [piece.text for piece in elements.row(element)])] * needs_row
        else:
            rings = elements.rings(element)
            near = [(n, [p.text for p in elements.pieces(element, ring)]) for n, ring in enumerate(rings[:_SECTION])]
        regions = [box.region.name for box in reversed(element.box.regions) if box.region and box.region.name]
        sections = [*regions, *elements.headings(element), elements.dialog(element)]
        far = [(_SECTION + min(n, 9), [text]) for n, text in enumerate(sections)]
        columns = elements.columns(line) if line.row else []
        host = urlsplit(element.control.href).hostname if element.control.href.startswith("http") else None
        return [*near, (1, columns), *far, (_PAGE, [*(host or "").split(".")[:-1], *sorted(self._ambient)])]

    @cached_property
    def _ambient(self) -> frozenset[str]:
        """What the whole page is about, as "order" is in "open order ORD-1005"."""
        page = self.elements.page
        titles = [page.title, *[line.text() for line in page.lines if line.kind == "h1"][:2]]
        return frozenset(word for title in titles for word in content_of(title) if not reverses(word))

    @cached_property
    def _has_modal(self) -> bool:
        return any(box.role in ("dialog", "menu") for box in self.elements.page.boxes)


def _suits(role: str, words: list[Word]) -> bool:
    return all(word.text in ROLE_WORDS and any(role in roles for roles in ROLE_WORDS[word.text]) for word in words)


def _may_go_by_role(element: Element, kinds: list[Word], has_ordinal: bool, distance: int | None) -> bool:
    """ "The checkbox in Ada's row" names one thing. "The article about Mars" does not mean whatever link is near."""
    role = element.control.role
    if not any(word.text == role or role in ROLE_WORDS[word.text][0] for word in kinds):
        return False
    return (
        distance is None or distance < _SECTION or (has_ordinal and distance < _PAGE) or element.control.role != "link"
    )


def _explained(wanted: set[str], texts: list[str], phrase: Phrase) -> set[str]:
    """Words count when they stand together, or "Alex Birch" would be found in a row of Alex Alder and Bea Birch."""
    pieces = [content_of(text) for text in texts if len(text) <= _LONGEST_PIECE]
    if _has_other_number(pieces, phrase):
        return set()
    telling = wanted - CONTAINERS
    found: set[str] = set()
    for piece in pieces:
        shared = wanted.intersection(piece)
        # "Printer jam 2" is another ticket than "Printer jam".
        is_numbered = len(piece) == len(shared) + 1 and piece[-1].isdecimal() and piece[-1] not in shared
        if is_numbered and any(word.is_quoted and word.text in shared for word in phrase.words):
            continue
        if len(shared) >= 2 or telling <= shared or shared.issuperset(piece):
            found |= shared
    return found


def _has_other_number(pieces: list[tuple[str, ...]], phrase: Phrase) -> bool:
    """A row of Product 7 whose price is 3 is not that of Product 3."""
    pairs = {pair for piece in pieces for pair in pairwise(piece) if pair[1].isdecimal()}
    return any(
        (noun.text, number.text) not in pairs and any(noun.text == other for other, _ in pairs)
        for noun, number in pairwise(phrase.words)
        if number.text.isdecimal()
    )


def _without_wrappers(tied: list[Match]) -> list[Match]:
    """A link in a tab, or a button in a menu item, is one thing with two roles."""
    first, last = tied[0].element, tied[-1].element
    is_nested = len(tied) == 2 and first.position == last.position and first.control.role != last.control.role
    # A row that is to be opened has a box to select it, too.
    is_row = tied[0].fit is Fit.ROLE_ALONE and last.control.role == "link"
    is_wrapper = first.control.role in ("tab", "menuitem", "treeitem", "clickable")
    return tied[-1:] if is_nested and (is_wrapper or is_row) else tied
