"""Finds the elements that match a whole phrase.

Every word must be accounted for: by the element's name or role, by its row, section or landmark, or as an ordinal. No
score is used, since scores are bad at telling a target that is present from one that is absent.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from tabyard.browser.view.element_context import Element, Elements, collapse_whitespace
from tabyard.browser.view.page_model import ElementKey
from tabyard.browser.view.stable_locators import is_unambiguous
from tabyard.features.intent.parse.phrases import (
    CONTAINERS,
    PLACES,
    QUANTIFIERS,
    ROLE_WORDS,
    THINGS,
    Phrase,
    Word,
    ordinal_of,
)
from tabyard.features.intent.parse.vocabulary import NAMING
from tabyard.features.intent.parse.words import content_of, is_destructive, meaning
from tabyard.features.intent.resolve.context_matching import PAGE, SECTION, ContextMatcher
from tabyard.features.intent.resolve.control_kinds import TEXT_AREA
from tabyard.features.intent.resolve.name_matching import Fit, fit_of

# No element needs more to be described, and each word costs time on each element.
_MAX_WORDS = 40


class ElementMatch(NamedTuple):
    """How one element accounts for a phrase."""

    element: Element
    fit: Fit
    # How many words are matched by its context and not its name, and how far off the farthest is.
    context_words: int = 0
    distance: int = 0
    has_role: bool = False
    ordinal: int = 0
    # Whether the ordinal counts rows, and not the elements in them.
    counts_rows: bool = False
    # Whether the phrase says "all" or "both".
    is_for_all: bool = False
    # Whether the words for its row make up one whole text of that row.
    has_whole_context: bool = False

    @property
    def rank(self) -> tuple[int, ...]:
        return (
            -self.context_words,
            self.fit >= Fit.SYNONYM,
            -self.distance,
            self.has_role,
            self.fit,
            self.has_whole_context,
        )


class ElementMatcher:
    """Matches phrases against the elements of one page."""

    def __init__(self, elements: Elements, kinds: Mapping[ElementKey, str]) -> None:
        self._elements, self._context, self._kinds = elements, ContextMatcher(elements), kinds

    def choose(
        self, phrase: Phrase, roles: Collection[str] | None, min_fit: Fit = Fit.ROLE_ALONE
    ) -> list[ElementMatch]:
        """The best matches: one if the phrase is clear, each that "all" or "both" takes in, or several that tie.

        `roles` may include the kinds of `control_kinds`.
        """
        candidates = [
            each
            for each in self._elements.controls
            if roles is None or each.control.role in roles or self._kinds.get(each.control.key) in roles
        ]
        explained = (self._match(phrase, each) for each in candidates if len(phrase.words) <= _MAX_WORDS)
        matches = [match for match in explained if match and match.fit >= min_fit]
        # What is behind a dialog is out of reach, and someone who sees a dialog most likely means it.
        if not (matches := [match for match in matches if match.element.box.inside("dialog", "menu")] or matches):
            return []
        if phrase.asks_for_text_area and any(map(self._is_text_area, matches)):
            matches = [match for match in matches if self._is_text_area(match) or match.fit >= Fit.LETTERS]
        best = max(matches, key=lambda match: match.rank)
        if best.is_for_all:
            return [match for match in matches if match.is_for_all]
        if best.ordinal:
            return self._pick_by_ordinal(best, matches)
        tied = [match for match in matches if match.rank == best.rank]
        if phrase.is_any and best.fit is Fit.ROLE_ALONE and not best.context_words:
            return [min(tied, key=self._is_text_area)]
        tied = [match for match in tied if "disabled" not in match.element.control.states] or tied
        return tied[:1] if is_unambiguous([match.element for match in tied]) else _without_wrappers(tied)

    def _is_text_area(self, match: ElementMatch) -> bool:
        return self._kinds.get(match.element.control.key) == TEXT_AREA

    def _pick_by_ordinal(self, best: ElementMatch, matches: list[ElementMatch]) -> list[ElementMatch]:
        """The match that an ordinal such as "second" or "last" picks."""
        alike = [m for m in matches if m.ordinal and (m.rank[:2], m.has_role) == (best.rank[:2], best.has_role)]
        alike = [m for m in alike if m.distance < SECTION or best.distance >= SECTION]
        index = best.ordinal - 1 if best.ordinal > 0 else best.ordinal
        if best.counts_rows:
            # The first row may have no such button.
            rows = self._elements.siblings(alike[-1].element)
            first, last = rows[index] if -len(rows) <= index < len(rows) else (0, -1)
            among = [match for match in alike if rows and rows[0][0] <= match.element.position <= rows[-1][1]]
            inside = [match for match in among if first <= match.element.position <= last]
            is_one_list = all(match in among or self._elements.is_in_header(match.element) for match in alike)
            return _without_wrappers(inside) if inside and is_one_list else []
        # The box that selects all rows is not the first row's.
        alike = [m for m in alike if m.fit >= Fit.WORDS or not self._elements.is_in_header(m.element)]
        is_counted = len(alike) >= max(abs(best.ordinal), 1 if best.fit >= Fit.WORDS and best.ordinal > 0 else 2)
        return [alike[index]] if is_counted else []

    def _match(self, phrase: Phrase, element: Element) -> ElementMatch | None:
        control = element.control
        has_role = control.role in phrase.roles
        names = [collapse_whitespace(name).strip(" :*") or name for name in (control.name, control.caption) if name]
        matches = [match for name in names or [""] if (match := self._match_words(phrase, element, name))]
        # "The second text field" is about no name, though a field's label may have those words.
        if (not matches and has_role) or (phrase.is_nameless and all(match.fit < Fit.SYNONYM for match in matches)):
            matches = list(filter(None, [self._match_words(phrase, element, None)])) or matches
        if not matches:
            return None
        match = max(matches, key=lambda match: match.rank)._replace(has_role=has_role)
        if not phrase.spellings.isdisjoint(names):
            return match._replace(fit=Fit.CASE)
        return match._replace(fit=Fit.LETTERS) if any(map(phrase.spells, names)) else match

    def _match_words(self, phrase: Phrase, element: Element, name: str | None) -> ElementMatch | None:
        """Match the phrase word by word against one name of the element. With None, no word counts as its name."""
        role = element.control.role
        own = content_of(name or "")
        if name and phrase.spells(name):
            extra = [w for w in phrase.words if w.text in ROLE_WORDS and w.text not in own and not w.is_quoted]
            return ElementMatch(element, Fit.WORDS) if all(_suits(role, word) for word in extra) else None
        meanings = set(map(meaning, own))
        named = [w for w in phrase.words if w.text in own or (not w.is_quoted and meaning(w.text) in meanings)]
        unmatched = [word for word in phrase.words if word not in named]
        kinds = [word for word in unmatched if _suits(role, word) and (not word.is_quoted or phrase.quotes_its_kind)]
        # In "delete this chapter" and "Tea in the tags", the noun does not mean "link", and must be found on the page.
        is_dangerous = is_destructive(element.control.name)
        kinds = [w for w in kinds if w.text not in THINGS or not (is_dangerous or (w.part and w.lead not in NAMING))]
        unmatched = [word for word in unmatched if word not in kinds]
        subjects = self._subjects(element, unmatched) if not named else []
        if not named and not subjects and not any(word.part == 0 for word in kinds):
            return None
        ordinals = [word for word in unmatched if ordinal_of(word.text) and not word.is_quoted]
        every = [word for word in unmatched if word.text in QUANTIFIERS and not word.is_quoted and not word.part]
        unmatched = [word for word in unmatched if word not in (*subjects, *ordinals, *every)]
        fit = fit_of(role, element.control.name if name is None else name, named, phrase, self._context.title_words)
        if fit is None or len(ordinals) > 1 or (named and not _is_its_name(named, [*kinds, *ordinals], fit, phrase)):
            return None
        if (distance := self._context.distance(element, unmatched, phrase)) is None:
            return None
        if (
            not named
            and not subjects
            and not _may_go_by_role(role, kinds, bool(ordinals), distance if unmatched else 0)
        ):
            return None
        if subjects and not ordinals and not (unmatched and distance < SECTION):
            return None
        context_words = sum(word.text not in CONTAINERS and word.text not in PLACES for word in unmatched) + bool(
            ordinals
        )
        said = {word.text for word in unmatched}
        counted = phrase.words[phrase.words.index(ordinals[0]) + 1 :][:1] if ordinals else ()
        return ElementMatch(
            element,
            fit,
            context_words,
            distance,
            ordinal=ordinal_of(ordinals[0].text) if ordinals else 0,
            counts_rows=any(word in unmatched or word in subjects or word.part > 0 for word in counted),
            is_for_all=bool(every),
            has_whole_context=bool(context_words)
            and any(said.issuperset(content_of(piece.text)) for piece in self._elements.row(element)),
        )

    def _subjects(self, element: Element, unmatched: list[Word]) -> list[Word]:
        """The words that name the element's table row as a whole: "open the order of Ada" means the link in her row."""
        is_in_table = self._elements.page.lines[element.position].row
        if element.control.role not in ("link", "checkbox", "row") or not is_in_table:
            return []
        return [w for w in unmatched if not w.part and (w.text in CONTAINERS or w.text in self._context.title_words)]


def _suits(role: str, word: Word) -> bool:
    return word.text in ROLE_WORDS and any(role in roles for roles in ROLE_WORDS[word.text])


def _is_its_name(named: list[Word], others: list[Word], fit: Fit, phrase: Phrase) -> bool:
    """Whether the matched words are meant as a name. In "the first item in the Open menu", Open is a place."""
    is_given_whole = phrase.names_last and named[0].is_quoted and named[-1] == phrase.words[-1] and fit >= Fit.WORDS
    if named[0].part and named[0].lead not in NAMING and not is_given_whole:
        return False
    return fit >= Fit.WORDS or any(word.part == 0 for word in (*named, *others))


def _may_go_by_role(role: str, kinds: list[Word], has_ordinal: bool, distance: int) -> bool:
    """Whether a role alone may pick it: yes in "the checkbox in Ada's row", no in "the article about Mars"."""
    is_near = distance < SECTION or (has_ordinal and distance < PAGE)
    return any(role in ROLE_WORDS[word.text][0] for word in kinds) and (is_near or role != "link")


def _without_wrappers(tied: list[ElementMatch]) -> list[ElementMatch]:
    """Drop the outer of two nested matches: a link in a tab, or a button in a menu item, is one thing."""
    first, last = tied[0].element, tied[-1].element
    is_nested = len(tied) == 2 and first.position == last.position and first.control.role != last.control.role
    # A row that is to be opened has a box to select it, too.
    is_row = tied[0].fit is Fit.ROLE_ALONE and last.control.role == "link"
    is_wrapper = first.control.role in ("tab", "menuitem", "treeitem", "clickable")
    return tied[-1:] if is_nested and (is_wrapper or is_row) else tied
