"""Text as the resolver compares it: stems, with no case, accents or punctuation. Nothing here is fuzzy."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from tabyard.features.intent.parse import vocabulary

# Each of ORD-1005, -42.50, a.txt, ada@example.com and C++ is one word.
_WORD = re.compile(
    r"[^\W\d_]+-\d[^\W_]*|(?:(?<!\S)-)?\d+(?:[.,]\d+)*(?![^\W_])(?![.@]\w)|[^\W_]+(?:[.@][^\W_]+)+|[^\W_]+(?:\+\+|#(?!\w))?"
)
# In "Plan A" it is no article.
_LETTER_A = re.compile(r"(?<=\w )A\b|(?<=\w )a$")
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_ACCENT = re.compile("[\u0300-\u036f]")
_APOSTROPHE = re.compile(r"['’]s\b|['’]")


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    if len(word) <= 3 or not word.endswith("s") or word.endswith(("ss", "us", "is")) or word == "news":
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if re.search("(x|ch|sh|ss)es$", word) else word[:-1]


def _stems(text: str) -> list[str]:
    plain = text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return list(map(stem, _WORD.findall(_APOSTROPHE.sub("", _LETTER_A.sub("aa", plain)).casefold())))


def stems(words: Iterable[str]) -> frozenset[str]:
    return frozenset(map(stem, words))


_JOINED = {tuple(_stems(phrase)): group[0] for group in vocabulary.PHRASES for phrase in group}
_STARTS = {phrase[0] for phrase in _JOINED}
_MAX_PHRASE = max(map(len, _JOINED))
_MEANINGS = {stem(word): stem(group[0]) for group in vocabulary.SYNONYMS for word in group}

FILLERS = stems(vocabulary.FILLERS)
PREPOSITIONS = stems(vocabulary.PREPOSITIONS)
DESTRUCTIVE = stems(vocabulary.DESTRUCTIVE)
_OPPOSITES = [set(pair.split("/")) for pair in vocabulary.OPPOSITES]
_REVERSING = stems(vocabulary.REVERSING) | DESTRUCTIVE


@lru_cache(maxsize=16_384)
def words_of(text: str) -> tuple[str, ...]:
    if sign := vocabulary.SIGNS.get(text.strip().casefold()):
        return (sign,)
    # Only an identifier is split: "YouTube channel" and "youtube channel" must stay alike.
    found = _stems(_CAMEL.sub(" ", text) if text[:1].islower() and " " not in text else text)
    joined = []
    at = 0
    while at < len(found):
        lengths = range(min(_MAX_PHRASE, len(found) - at), 0, -1) if found[at] in _STARTS else ()
        length = next((n for n in lengths if tuple(found[at : at + n]) in _JOINED), 0)
        joined.append(_JOINED[tuple(found[at : at + length])] if length else found[at])
        at += length or 1
    return tuple(joined)


@lru_cache(maxsize=16_384)
def content_of(text: str) -> tuple[str, ...]:
    """The text's words without fillers and prepositions, unless it has no others."""
    words = words_of(text)
    return tuple(word for word in words if word not in FILLERS and word not in PREPOSITIONS) or words


def meaning(word: str) -> str:
    return _MEANINGS.get(word, word)


def reverses(word: str) -> bool:
    return word in _REVERSING


def is_opposite(one: str, other: str) -> bool:
    pair = {meaning(one), meaning(other)}
    prefixed = any(one == prefix + other or other == prefix + one for prefix in vocabulary.REVERSING_PREFIXES)
    return prefixed or pair in _OPPOSITES


def is_destructive(text: str) -> bool:
    return not DESTRUCTIVE.isdisjoint(words_of(text))
