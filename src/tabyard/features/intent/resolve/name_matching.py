"""Matches words against an element's name, and checks that the words left out do not change its meaning."""

import re
from collections.abc import Collection
from enum import IntEnum
from itertools import pairwise

from tabyard.browser.view.element_context import FIELD_ROLES, TOGGLE_ROLES
from tabyard.features.intent.parse import vocabulary
from tabyard.features.intent.parse.phrases import ROLE_WORDS, Phrase, Word
from tabyard.features.intent.parse.words import DESTRUCTIVE, content_of, meaning, reverses, stems, words_of

_DIRECTIONS = stems(vocabulary.DIRECTIONS)
_HARMLESS_STARTS = stems(vocabulary.HARMLESS_STARTS)
_IDLE = stems(vocabulary.IDLE)
_HEADLINE_WORDS = 5
_PRESSED_ROLES = frozenset({"button", "menuitem", "option", "radio"})
_AMOUNT = re.compile(r"[$€£¥₹]")


class Fit(IntEnum):
    """How closely a phrase gives an element's name, from not at all to letter for letter in the same case."""

    ROLE_ALONE = 0
    PART = 1
    SYNONYM = 2
    WORDS = 3
    LETTERS = 4
    CASE = 5


def fit_of(role: str, name: str, named: list[Word], phrase: Phrase, title_words: Collection[str]) -> Fit | None:
    """How well `named`, the phrase's words that occur in the name, fit it; None if they mean something else.

    `title_words` go without saying on this page.
    """
    own = content_of(name)
    said = {meaning(word.text) for word in named}
    unsaid = [word for word in own if meaning(word) not in said]
    is_headline = role == "link" and len(own) >= _HEADLINE_WORDS
    if not DESTRUCTIVE.isdisjoint(unsaid) and not is_headline:
        return None
    if not named:
        return Fit.ROLE_ALONE
    if _has_other_direction(name, phrase):
        return None
    if not unsaid:
        return Fit.WORDS if all(word.text in own for word in named) else Fit.SYNONYM
    if any(map(reverses, unsaid)) and not (is_headline and len(said) >= 2 and not reverses(own[0])):
        return None
    # "Product 3" is not "Product 30", though "Cart" is "Cart (3)".
    significant = [word for word in unsaid if not (word.isdecimal() or word in title_words or word in ROLE_WORDS)]
    if not DESTRUCTIVE.isdisjoint(own) and not is_headline:
        return None if set(significant) - {"selected"} else Fit.PART
    # A command's first word is its verb, and no list has every verb that turns "notifications" into its opposite.
    is_command = role not in FIELD_ROLES and role != "link"
    if is_command and own[0] in significant and own[0] not in _HARMLESS_STARTS:
        return None
    # "Reply" is not "Reply all", nor "Pay" "Pay $500".
    if role in _PRESSED_ROLES:
        return Fit.PART if _IDLE.issuperset(significant) and not _AMOUNT.search(name) else None
    is_start = len(said) >= 2 and not any(word in unsaid for word in own[: len(said)])
    if _IDLE.issuperset(significant) or (
        role in FIELD_ROLES | TOGGLE_ROLES and (is_start or 3 * len(said) >= len(own))
    ):
        return Fit.PART
    is_topic = any(word.lead in vocabulary.TOPIC_MARKERS for word in named)
    is_topic |= any(word.text in ("article", "story") for word in phrase.words)
    return Fit.PART if len(said) >= (2 if is_topic or 2 * len(said) >= len(own) else 3) else None


def _has_other_direction(name: str, phrase: Phrase) -> bool:
    """Whether the directions differ: "high to low" has the words of "low to high", and "above 50" is not "under 50"."""
    words = words_of(name)
    own = {pair for pair in pairwise(words) if pair[0] in _DIRECTIONS}
    said = (pair for pair in pairwise(words_of(phrase.text)) if pair[0] in _DIRECTIONS and pair[1] in words)
    return bool(own) and not own.issuperset(said)
