"""Finds a step's element under a new name or role. Its row, dialog and frame are never in question."""

import re
from collections.abc import Mapping

from tabyard.browser.view import locators
from tabyard.browser.view.elements import Element, Elements, tidy
from tabyard.browser.view.locators import Locator
from tabyard.core import templates
from tabyard.features.intent.parse.words import FILLERS, is_destructive, meaning, words_of

_ALIKE = (
    {"button", "link", "clickable", "menuitem", "tab"},
    {"textbox", "combobox", "number"},
    {"select", "combobox"},
    {"checkbox", "switch"},
)
_REMARK = re.compile(r"\s*\((?:\d+|optional|required)\)\s*$", re.IGNORECASE)
# A name may gain or lose one of these at its end, as "Save changes" and "Email address" do.
_IDLE = frozenset({"edit", "now", "address", "number"})
_SIGN = re.compile(r"[$€£¥%+#@]")


def _sense(name: str) -> list[str]:
    """Order, prepositions and signs all matter: "to savings" is not "from savings"."""
    return [*_SIGN.findall(name), *(meaning(word) for word in words_of(_REMARK.sub("", name)) if word not in FILLERS)]


def _are_alike(one: list[str], other: list[str]) -> bool:
    short, long = sorted((one, other), key=len)
    return bool(short) and (short == long or (short == long[:-1] and long[-1] in _IDLE))


def heal(elements: Elements, locator: Locator, values: Mapping[str, str]) -> tuple[Element, Locator] | None:
    """The one element that says the same in other words, and how the step should name it from now on."""
    name = templates.expand(locator.name, values)
    if locator.nth or locator.selector or not (sense := _sense(name)):
        return None
    # A record's name must be exact, and so must a name that destroys something.
    is_exact = bool(templates.variables_in(locator.name))
    is_literal = is_destructive(name)
    roles = {locator.role}.union(*(group for group in _ALIKE if locator.role in group))

    def says_the_same(other: str) -> bool:
        if is_exact:
            return tidy(other) == tidy(name)
        return words_of(other) == words_of(name) if is_literal else _are_alike(_sense(other), sense)

    alike = [each for each in elements.controls if each.control.role in roles and says_the_same(each.control.name)]
    if not locators.is_one(found := locators.in_place(elements, alike, locator, values)):
        return None
    control = found[0].control
    # Rows that the step knows nothing of: it may be any of them.
    if not locator.row and elements.row(found[0]) and not locators.names_itself(elements, found[0]):
        return None
    new_name = locator.name if is_exact else templates.escape(tidy(control.name))
    return found[0], locator.model_copy(update={"role": control.role, "name": new_name})
