"""Self-healing: finds a step's element after it was renamed or changed role, in the same row, dialog and frame."""

import re
from collections.abc import Mapping

from tabyard.browser.view import stable_locators
from tabyard.browser.view.element_context import Element, Elements, collapse_whitespace
from tabyard.browser.view.stable_locators import Locator
from tabyard.core import templates
from tabyard.features.intent.parse.words import FILLERS, is_destructive, meaning, words_of

_INTERCHANGEABLE_ROLES = (
    {"button", "link", "clickable", "menuitem", "tab"},
    {"textbox", "combobox", "number"},
    {"select", "combobox"},
    {"checkbox", "switch"},
)
_TRAILING_NOTE = re.compile(r"\s*\((?:\d+|optional|required)\)\s*$", re.IGNORECASE)
# A name may gain or lose one of these at its end, as "Save changes" and "Email address" do.
_OPTIONAL_LAST_WORDS = frozenset({"edit", "now", "address", "number"})
_SIGN = re.compile(r"[$€£¥%+#@]")


def _meaning_of(name: str) -> list[str]:
    """A name's signs and words, with synonyms folded. Order and prepositions count: "to savings", "from savings"."""
    return [
        *_SIGN.findall(name),
        *(meaning(word) for word in words_of(_TRAILING_NOTE.sub("", name)) if word not in FILLERS),
    ]


def _mean_the_same(one: list[str], other: list[str]) -> bool:
    short, long = sorted((one, other), key=len)
    return bool(short) and (short == long or (short == long[:-1] and long[-1] in _OPTIONAL_LAST_WORDS))


def heal(elements: Elements, locator: Locator, values: Mapping[str, str]) -> tuple[Element, Locator] | None:
    """The one element whose name means the same as the locator's, and the locator for it from now on."""
    name = templates.expand(locator.name, values)
    if locator.nth or locator.selector or not (wanted := _meaning_of(name)):
        return None
    # A record's name must be exact, and so must a name that destroys something.
    needs_same_text = bool(templates.variables_in(locator.name))
    needs_same_words = is_destructive(name)
    roles = {locator.role}.union(*(group for group in _INTERCHANGEABLE_ROLES if locator.role in group))

    def says_the_same(other: str) -> bool:
        if needs_same_text:
            return collapse_whitespace(other) == collapse_whitespace(name)
        return words_of(other) == words_of(name) if needs_same_words else _mean_the_same(_meaning_of(other), wanted)

    alike = [each for each in elements.controls if each.control.role in roles and says_the_same(each.control.name)]
    if not stable_locators.is_unambiguous(found := stable_locators.filter_by_context(elements, alike, locator, values)):
        return None
    control = found[0].control
    # The element is now in a row, and the step names none, so it could be the wrong row.
    if not locator.row and elements.row(found[0]) and not stable_locators.name_identifies_row(elements, found[0]):
        return None
    new_name = locator.name if needs_same_text else templates.escape(collapse_whitespace(control.name))
    return found[0], locator.model_copy(update={"role": control.role, "name": new_name})
