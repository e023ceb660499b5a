"""The words that describe an element, sorted by what each could say about it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tabyard.features.intent.parse import vocabulary
from tabyard.features.intent.parse.clauses import MARK
from tabyard.features.intent.parse.words import FILLERS, PREPOSITIONS, content_of, stems, words_of

ROLE_WORDS = {
    word: (frozenset(best.split()), frozenset(others.split()))
    for words, (best, others) in vocabulary.ROLE_WORDS.items()
    for word in stems(words.split())
}
PLACES = {word: frozenset(boxes.split()) for words, boxes in vocabulary.PLACES.items() for word in stems(words.split())}
CONTAINERS = stems(vocabulary.CONTAINERS)
THINGS = stems(vocabulary.LINKED_THINGS.split())
QUANTIFIERS = stems(vocabulary.QUANTIFIERS)

_ROLE = "|".join(sorted(ROLE_WORDS, key=len, reverse=True))
_LEADING = re.compile(
    rf"(?:(?:the|a|an|on) )*(?:(?:{_ROLE}) (?:(?:label+ed|named|called|titled|saying) )?)?", re.IGNORECASE
)
_TRAILING = re.compile(rf" (?:{_ROLE})$", re.IGNORECASE)
_POSSESSIVE = re.compile(r"(?:the )?(.+?)['’]s (.+)", re.IGNORECASE)
_NUMBERED = re.compile(r"(\d{1,3})(?:st|nd|rd|th)")


class Word(NamedTuple):
    text: str
    # 0 for the head; each preposition begins another part.
    part: int
    is_quoted: bool
    # The preposition that began its part.
    lead: str


@dataclass(frozen=True)
class Phrase:
    """The description of an element, such as "the Edit button in Ada's row"."""

    words: tuple[Word, ...]
    # What the name would be if the phrase gave it letter for letter.
    spellings: frozenset[str]
    text: str
    # It begins with "a" or "any", and so takes whichever fits.
    is_any: bool
    # It ends as in: the button in the dialog labelled "OK".
    names_last: bool

    @cached_property
    def roles(self) -> frozenset[str]:
        """The roles that its head names outright."""
        return frozenset(
            role for w in self.words if w.text in ROLE_WORDS and not w.part for role in ROLE_WORDS[w.text][0]
        )

    @cached_property
    def is_nameless(self) -> bool:
        return all(w.text in ROLE_WORDS or ordinal_of(w.text) or w.text in QUANTIFIERS for w in self.words)

    @property
    def quotes_its_kind(self) -> bool:
        """Whether the quoted word is a kind of control, as in: a "checkbox" widget."""
        return self.is_nameless and self.words[-1].text in ("widget", "element")

    @property
    def asks_for_text_area(self) -> bool:
        return any(
            w.text == "textarea" and not w.part and (not w.is_quoted or self.quotes_its_kind) for w in self.words
        )

    @cached_property
    def _folded(self) -> frozenset[str]:
        return frozenset(map(str.casefold, self.spellings))

    def spells(self, name: str) -> bool:
        return name.casefold() in self._folded


def ordinal_of(word: str) -> int:
    numbered = _NUMBERED.fullmatch(word)
    return int(numbered[1]) if numbered else vocabulary.ORDINALS.get(word, 0)


def parse_phrase(marked: str, unmark: Callable[[str], str]) -> Phrase:
    bare = re.sub(r"^(?:(?:the|a|an) )+", "", marked, flags=re.IGNORECASE)
    leading = _LEADING.match(marked)
    forms = {marked, bare, _TRAILING.sub("", bare), marked[leading.end() if leading else 0 :]}
    if possessive := _POSSESSIVE.fullmatch(marked):
        owned = _words(f"{possessive[2]} for {possessive[1]}", unmark)
    else:
        owned = _words(marked, unmark)
    return Phrase(
        owned,
        frozenset(" ".join(unmark(form).split()) for form in forms if form),
        unmark(marked),
        is_any=marked.lower().startswith(("a ", "an ", "any ")),
        names_last=re.search(rf"(?:label+ed|named|called|says|saying|reads) {MARK}$", marked) is not None,
    )


def _words(marked: str, unmark: Callable[[str], str]) -> tuple[Word, ...]:
    found: list[Word] = []
    part, lead = 0, ""
    for piece in re.split(f"({MARK})", marked.replace("(", " in ")):
        if re.fullmatch(MARK, piece):
            found += [Word(word, part, True, lead) for word in content_of(unmark(piece)) or [unmark(piece)]]
            continue
        words = words_of(piece) if any(map(str.isalnum, piece)) or piece == marked else ()
        for position, word in enumerate(words):
            # "About" is a common name too.
            is_name = word == "about" and not found and words[position + 1 : position + 2] != ("the",)
            if word in PREPOSITIONS and not is_name:
                part, lead = (part + 1, word) if found else (0, "")
            elif word not in FILLERS:
                found.append(Word(word, part, False, lead))
    return tuple(found)
