"""Scores how well a schema property's name fits a label on the page."""

import re
from dataclasses import dataclass
from functools import lru_cache

from tabyard.features.extraction.facts import Basis, Label
from tabyard.features.intent.parse.words import stem

EXACT, SYNONYM, QUALIFIED, DESCRIBED = 100, 75, 62, 60

_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[^\W\d_]+|\d+|%")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_FILLERS = frozenset("the an of is has column field".split())
_IRREGULAR = {"people": "person", "children": "child", "statuses": "status", "movies": "movie", "ids": "id"}
_SYNONYMS = {
    word: group.split()[0]
    for group in (
        "name title headline heading",
        "price cost amount",
        "url link href uri website",
        "description summary excerpt snippet teaser desc",
        "quantity qty",
        "phone telephone tel",
        "author byline by writer",
        "published posted publication publish",
        "number no num",
        "colour color",
        "tag keyword",
    )
    for word in group.split()
}
# Words that can be added to a name without making it mean something else.
_NEUTRAL = frozenset("product item full current unit name text value card result".split())
# And those that can be added only beside certain others.
_NEUTRAL_BESIDE = {"email": "address", "phone": "number"} | dict.fromkeys(["published", "created", "updated"], "date")
_UNITS = frozenset("usd eur gbp % kg km cm".split())


@lru_cache(maxsize=8192)
def words(text: str) -> tuple[str, ...]:
    found = [word.casefold() for word in _WORD.findall(_CAMEL.sub(" ", text[:1000]))]
    return tuple(
        _IRREGULAR.get(word) or stem(word) for word in [word for word in found if word not in _FILLERS] or found
    )


@lru_cache(maxsize=8192)
def meaning(text: str) -> frozenset[str]:
    found = frozenset(_SYNONYMS.get(word, word) for word in words(_BRACKETED.sub(" ", text[:1000])))
    return found - {"on", "at"} or found


@dataclass(frozen=True)
class WantedProperty:
    """A property to find. `names` are its name and title, and `context` has words for what the records are."""

    names: tuple[str, ...]
    description: str = ""
    context: frozenset[str] = frozenset()
    # A name that counts only on a label with exactly those words.
    bare_name: str = ""
    # Words that only repeat the property's type, as "count" does for a number.
    type_words: frozenset[str] = frozenset()
    is_in_listing: bool = True

    def fit(self, label: Label) -> float:
        """The label's score, up to `EXACT`; 0 if it does not name this property."""
        if label.basis is not Basis.LABEL and label.text == "url" and "website" in words(" ".join(self.names)):
            return 0
        score = max((self._fit(name, label) for name in self.names), default=0)
        if not score and label.basis is Basis.LABEL:
            if self.bare_name and _is_same(self.bare_name, label.text):
                score = SYNONYM
            elif self.description and self._fit(self.description, label):
                score = DESCRIBED
        return score * label.basis.value

    def resembles(self, label: Label) -> bool:
        """Whether one has all the words of the other, as "Old price" has those of "price"."""
        theirs = meaning(label.text)
        pairs = ((ours, theirs) for ours in map(meaning, self.names) if ours and theirs)
        return label.basis is Basis.LABEL and any(a <= b or b <= a for a, b in pairs)

    def _fit(self, name: str, label: Label) -> int:
        if _is_same(name, label.text):
            return EXACT
        ours, theirs = meaning(name), meaning(label.text)
        if not ours or not theirs:
            return 0
        if label.section and ours == theirs | meaning(label.section) != theirs:
            return EXACT - 5
        if _is_same(name, _BRACKETED.sub("", label.text)):
            return EXACT - 10
        if ours == theirs:
            # "Price (net)" is not "Price (gross)".
            return 0 if _BRACKETED.search(name) else SYNONYM
        if not (ours < theirs or theirs < ours):
            # A table of countries has their names under "Country".
            names_the_thing = ours == {"name"} and theirs <= self.context | {"product", "item"}
            return QUALIFIED - 1 if names_the_thing and self.is_in_listing and label.basis is Basis.LABEL else 0
        added, shared = ours ^ theirs, ours & theirs
        neutral = _NEUTRAL | self.context | self.type_words
        neutral |= {_NEUTRAL_BESIDE[word] for word in shared if word in _NEUTRAL_BESIDE}
        neutral |= _UNITS.intersection(words(label.text))
        # "product_count" is not "Product", though "product_name" is.
        is_hollow = shared <= self.context | {"product", "item", "card", "unit"} and not added <= {"name", "url"}
        return QUALIFIED if added <= neutral and not is_hollow else 0


def _is_same(one: str, other: str) -> bool:
    return one == other or "".join(words(one)) == "".join(words(other)) != ""
