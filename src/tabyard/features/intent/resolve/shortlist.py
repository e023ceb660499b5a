"""The shortlist: the likeliest elements for a clause that the resolver declined, for the agent to choose from."""

import asyncio
import math
import re
from collections import Counter
from typing import NamedTuple
from urllib.parse import unquote

from rapidfuzz import fuzz

from tabyard.browser.view.element_context import FIELD_ROLES, TOGGLE_ROLES, Element, Elements, ancestor_words
from tabyard.browser.view.page_model import Control
from tabyard.browser.view.ref_numbers import Refs
from tabyard.browser.view.stable_locators import is_unambiguous
from tabyard.core.settings import Settings
from tabyard.errors import ModelFailed
from tabyard.features.intent.parse.clauses import Clause
from tabyard.features.intent.parse.parses import Parse, parses_of
from tabyard.features.intent.parse.phrases import PLACES, ROLE_WORDS, ordinal_of
from tabyard.features.intent.parse.words import content_of, is_opposite, meaning, reverses, words_of
from tabyard.features.intent.planned_action import PlannedAction
from tabyard.features.intent.resolve import embeddings
from tabyard.features.intent.resolve.direct_actions import SELECT_ROLES
from tabyard.features.intent.resolve.glossary import glosses_of
from tabyard.features.intent.resolve.instruction_resolver import RuleResolver

SIZE = 5
_MAX_EMBEDDED = 1500
_MAX_REFINED = 300
_MIN_LIKENESS = 80
_BYLINES = frozenset({"author", "byline", "contributor", "by"})
_MEANING_WEIGHT = 2.5
_ROLES = {
    **dict.fromkeys(("type", "search", "upload"), FIELD_ROLES),
    **dict.fromkeys(("tick", "untick"), TOGGLE_ROLES),
    **dict.fromkeys(("set", "choose", "pick"), FIELD_ROLES | TOGGLE_ROLES | {"option"}),
}


class Shortlist(NamedTuple):
    elements: list[Element]
    # The parse that the agent most likely meant.
    parse: Parse
    notice: str = ""


async def shortlist(resolver: RuleResolver, clause: Clause, first: list[Element], settings: Settings) -> Shortlist:
    """Rank the page's controls. `first` are those that matched the clause equally well, and lead the list."""
    elements = resolver.elements
    parse = next(iter(parses_of(clause)), Parse("click", clause.text))
    is_about_value = parse.verb in ("choose", "pick", "set") or not parse.phrase
    phrase = resolver.phrase(clause, clause.text if is_about_value else parse.phrase)
    said = [word.text for word in phrase.words]
    scores = _word_scores(elements, said, parse)
    notice = ""
    if embeddings.is_available(settings) and len(first) < SIZE:
        try:
            near = await _semantic_scores(sorted(scores, key=lambda each: -scores[each]), phrase.text, settings)
        except ModelFailed as error:
            notice = f"These are ranked by their words alone: {error.message}"
        else:
            scores = {each: score + _MEANING_WEIGHT * near.get(each, 0) for each, score in scores.items()}
    for element, bonus in _section_bonuses(elements, said).items():
        scores[element] += bonus
    likeliest = sorted(scores, key=lambda each: -scores[each])[:_MAX_REFINED]
    scores = {each: scores[each] + _row_bonus(elements, each, said) for each in likeliest}
    return Shortlist(_distinct(first, scores), parse, notice)


async def _semantic_scores(likeliest: list[Element], phrase: str, settings: Settings) -> dict[Element, float]:
    wordings = {each: [each.control.name[:200] or each.control.role, *_other_wordings(each)] for each in likeliest}
    texts = list(dict.fromkeys(text for own in wordings.values() for text in own))[:_MAX_EMBEDDED]
    found = await asyncio.to_thread(embeddings.similarities, settings.semantic_model, phrase, texts)
    near = dict(zip(texts, found, strict=True))
    return {
        each: max(near.get(text, 0) * (0.85 if n else 1) for n, text in enumerate(own))
        for each, own in wordings.items()
    }


def _other_wordings(element: Element) -> list[str]:
    """Other texts that describe the element: its glosses, and a link's path, which often says more than its name."""
    control = element.control
    path = control.href.partition("//")[2].partition("/")[2] if control.name.count(" ") <= 2 else ""
    words = [word for word in re.findall(r"[a-z]{3,}", unquote(path).lower()) if word not in ("html", "php", "index")]
    is_byline = not _BYLINES.isdisjoint(re.findall("[a-z]+", f"{path} {element.box.classes_and_id}".lower()))
    glosses = glosses_of(f"by {control.name}" if is_byline else control.name)
    return [*glosses, " ".join(words[-2:])] if words else glosses


def _word_scores(elements: Elements, said: list[str], parse: Parse) -> dict[Element, float]:
    names = {each: set(map(meaning, content_of(each.control.name))) for each in elements.controls}
    uses = Counter(word for name in set(map(frozenset, names.values())) for word in name)
    wanted = {meaning(word) for word in said if word not in ROLE_WORDS and not ordinal_of(word)} or set(said)
    # The worth of each of the page's words: how closely it is spelt like a wanted one, and how rare it is.
    worth = {
        word: likeness / 100 / math.log(2 + count, 3)
        for word, count in uses.items()
        if (likeness := max((fuzz.ratio(word, other) for other in wanted), default=0)) >= _MIN_LIKENESS
    }
    kinds = {role for word in said if word in ROLE_WORDS for role in ROLE_WORDS[word][0]}
    suited = _ROLES.get(parse.verb)
    focused = elements.by_key(elements.page.focused) if elements.page.focused else None
    is_modal = sum(bool(each.box.inside("dialog", "menu")) for each in names) <= 8 or bool(focused)
    scores = {}
    for element, name in names.items():
        control = element.control
        shared = sum(worth.get(word, 0) for word in name)
        score = shared / math.sqrt(max(len(name), 1) * max(len(wanted), 1))
        score += (0.15 if control.role in kinds else 0) + (1.2 if suited and control.role in suited else 0)
        related = wanted.intersection(word for gloss in glosses_of(control.name) for word in content_of(gloss))
        score += 0.4 * len(related) / math.sqrt(len(wanted) or 1)
        # Whoever has opened a dialog or a menu most likely speaks of it.
        if is_modal and element.box.inside("dialog", "menu"):
            score += 0.4
        options = (set(content_of(option)) for option in (control.options or ())[:500])
        if any(option and option.issubset(said) for option in options):
            score += 0.5
        scores[element] = score
    return scores


def _section_bonuses(elements: Elements, said: list[str]) -> dict[Element, float]:
    """A bonus for the elements under a heading that the phrase names, and a large one for the one its ordinal picks."""
    sections: dict[str, list[Element]] = {}
    for element in elements.controls:
        for heading in elements.headings(element)[:2]:
            if (words := set(content_of(heading))) and words.issubset(said):
                sections.setdefault(heading, []).append(element)
    bonuses = {element: 0.3 for members in sections.values() for element in members}
    if ordinal := next(filter(None, map(ordinal_of, said)), 0):
        for members in sections.values():
            items = list({each.control.href or each: each for each in members if each.control.name}.values())
            index = ordinal - 1 if ordinal > 0 else ordinal
            bonuses |= dict.fromkeys(items[index:][:1], 1.5)
    return bonuses


def _row_bonus(elements: Elements, element: Element, said: list[str]) -> float:
    if not (wanted := set(said) - set(content_of(element.control.name))):
        return 0
    around = {word for piece in elements.row(element) if len(piece.text) < 100 for word in content_of(piece.text)}
    places = {word for word in wanted & PLACES.keys() if PLACES[word] & ancestor_words(element.box)}
    return 0.6 * len(wanted & around | places) / math.sqrt(len(set(said)))


def _distinct(first: list[Element], scores: dict[Element, float]) -> list[Element]:
    """The best elements, with only one link to each address, and at most two of a name unless they are in `first`."""
    kept: list[Element] = []
    for element in [*first, *sorted(scores, key=lambda each: -scores[each])]:
        same_named = 0 if element in first else sum(other.control.name == element.control.name for other in kept)
        if same_named < 2 and not any(other is element or is_unambiguous([other, element]) for other in kept):
            kept.append(element)
        if len(kept) == SIZE:
            break
    return kept


def _asks_for_opposite(clause: Clause, control: Control) -> bool:
    said, own = words_of(str(clause)), words_of(control.name)
    return any(word not in own and (reverses(word) or any(is_opposite(word, each) for each in own)) for word in said)


def action_for(parse: Parse, clause: Clause, refs: Refs, element: Element) -> PlannedAction:
    """The action that the clause would perform on this candidate."""
    control = element.control
    if parse.verb in ("type", "set", "search") and control.role in FIELD_ROLES:
        verb, value = "choose" if control.role == "select" else "type", clause.unmark(parse.value)
    elif parse.verb in ("choose", "pick") and control.role in SELECT_ROLES:
        verb, value = "choose", clause.unmark(parse.value or parse.phrase)
    elif control.role in TOGGLE_ROLES:
        verb, value = "untick" if parse.verb == "untick" or _asks_for_opposite(clause, control) else "tick", ""
    else:
        verb, value = parse.verb if parse.verb in ("hover", "double_click", "right_click") else "click", ""
    return PlannedAction(verb, refs.ref_for(control), control, value)
