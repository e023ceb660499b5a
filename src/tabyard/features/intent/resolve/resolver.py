"""From one clause to its moves on a page, with no model. Where it is not sure, it gives none."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from tabyard.browser.view.elements import FIELDS, TOGGLES, Element, Elements, tidy
from tabyard.browser.view.page_model import ElementKey
from tabyard.browser.view.refs import Refs
from tabyard.core import templates
from tabyard.features.intent.parse.clauses import MARK, Clause
from tabyard.features.intent.parse.parses import Parse, readings
from tabyard.features.intent.parse.phrases import Phrase, parse_phrase
from tabyard.features.intent.parse.words import content_of, is_destructive, meaning, reverses, words_of
from tabyard.features.intent.planned_action import PlannedAction, Value
from tabyard.features.intent.resolve.control_kinds import DROPDOWN, MULTI_OPTION, TOGGLE_BUTTON
from tabyard.features.intent.resolve.direct_actions import CHOSEN, LIST_GAP, NO_ELEMENT, moves_of, values_of
from tabyard.features.intent.resolve.element_matching import ElementMatch, Matcher
from tabyard.features.intent.resolve.name_matching import Fit

_TYPED = FIELDS - {"file", "select"}
_TICKED = {
    "pick": TOGGLES | {"option"},
    "tick": TOGGLES | {TOGGLE_BUTTON, MULTI_OPTION},
    "untick": TOGGLES - {"radio"} | {TOGGLE_BUTTON, MULTI_OPTION},
}
_SUBMITTING = frozenset("submit send save ok go done continue confirm apply search login signup".split())
_OPTION_WORDS = re.compile(r"^(?:the )?(?:option |value )?| (?:option|value)$")
_LOOKING = re.compile(r"(?:see|view|read|look at|show|focus)\b", re.IGNORECASE)
_STATES = {"expand": "expanded", "open": "expanded", "collapse": "collapsed"}


class Unclear(Exception):
    """Several elements explain the clause equally well."""

    def __init__(self, elements: list[Element]) -> None:
        self.elements = elements


@dataclass
class RuleResolver:
    elements: Elements
    refs: Refs
    variables: Mapping[str, str]
    kinds: Mapping[ElementKey, str]

    def __post_init__(self) -> None:
        self._matcher = Matcher(self.elements, self.kinds)
        self._pressed = {each.control.role for each in self.elements.controls} - FIELDS

    def names_one(self, clause: Clause) -> list[PlannedAction] | None:
        """For what looks like several clauses, and may be one name: "click Point and click"."""
        for reading in readings(clause):
            if reading.verb in ("click", "do"):
                found = self._matcher.choose(self.phrase(clause, reading.phrase), self._pressed, Fit.LETTERS)
                if len(found) == 1:
                    return self._on(reading, found[0].element, "")
        return None

    def resolve(self, clause: Clause) -> list[PlannedAction] | None:
        """None if nothing explains it. Raises `Unclear` if several things do."""
        unclear, last_resort = None, None
        ways = readings(clause)
        for reading in ways:
            try:
                if reading.verb in NO_ELEMENT and not reading.phrase:
                    last_resort = last_resort or [PlannedAction(reading.verb, value=clause.unmark(reading.value))]
                elif (moves := self._try(reading, clause, ways)) is not None and not unclear:
                    return moves
            except Unclear as doubt:
                unclear = unclear or doubt
        if unclear:
            raise unclear
        return last_resort or self._behind_button(clause, ways)

    def phrase(self, clause: Clause, marked: str) -> Phrase:
        return parse_phrase(marked, lambda text: self._said(clause, text))

    def _said(self, clause: Clause, marked: str) -> str:
        return templates.expand(clause.unmark(marked), self.variables)

    def _try(self, reading: Parse, clause: Clause, ways: list[Parse]) -> list[PlannedAction] | None:
        match reading.verb:
            case "click" | "do" | "double_click" | "right_click" | "hover":
                return self._point(reading, clause, ways)
            case "type" | "set" | "search":
                return self._type(reading, clause)
            case "choose":
                return self._choose(reading, clause)
            case "pick" | "tick" | "untick":
                return self._tick(reading, clause)
            case "submit":
                return self._on(reading, self._submit_button(), "")
            case "drag":
                start, end = (self._find(clause, phrase, None) for phrase in (reading.phrase, reading.value))
                return self._on(reading, start, self.refs.name(end.control)) if end else None
            case "upload":
                roles = {"file"} if not reading.phrase else {"file", "button", "clickable"}
                return self._on(reading, self._field(clause, reading.phrase, roles), clause.unmark(reading.value))
            case "press" | "scroll":
                found = self._find(clause, reading.phrase, None) or self._region(clause, reading.phrase)
                return self._on(reading, found, clause.unmark(reading.value))
        return None

    def _on(self, reading: Parse, element: Element | None, value: Value) -> list[PlannedAction] | None:
        if not element:
            return None
        control, ref = element.control, self.refs.name(element.control)
        if reading.verb in _TICKED and self.kinds.get(control.key) == MULTI_OPTION:
            # A click turns it over.
            is_selected = "selected" in control.states
            return [PlannedAction("click", ref, control)] * (is_selected == (reading.verb == "untick"))
        return moves_of(reading, ref, control, value)

    def _all(self, clause: Clause, marked: str, roles: Collection[str] | None, least: Fit) -> list[ElementMatch]:
        found = self._matcher.choose(self.phrase(clause, marked), roles, least)
        if len(found) > 1 and not found[0].is_for_all:
            raise Unclear([match.element for match in found])
        return found

    def _find(
        self, clause: Clause, marked: str, roles: Collection[str] | None, least: Fit = Fit.ROLE_ALONE
    ) -> Element | None:
        found = self._all(clause, marked, roles, least)
        if len(found) > 1:
            raise Unclear([match.element for match in found])
        return found[0].element if found else None

    def _region(self, clause: Clause, marked: str) -> Element | None:
        said = set(content_of(self._said(clause, marked)))
        found = [
            e for e in self.elements.regions if said <= {*content_of(e.control.name), e.control.role, "list", "pane"}
        ]
        return found[0] if len(found) == 1 else None

    def _point(self, reading: Parse, clause: Clause, ways: list[Parse]) -> list[PlannedAction] | None:
        # "Select all" and "View site" are names, verb and all.
        if reading.verb == "click" and (entire := Parse("do", clause.text)) in ways and not reading.is_guess:
            named = self._matcher.choose(self.phrase(clause, entire.phrase), self._pressed, Fit.WORDS)
            if len(named) == 1 and not named[0].borrowed:
                return self._on(reading, named[0].element, "")
        least = Fit.WORDS if reading.is_guess else Fit.PART if reading.verb == "do" else Fit.ROLE_ALONE
        # To select something is not to click the list that lacks it.
        roles = self._pressed if reading.verb == "do" or Parse("pick", reading.phrase) in ways else None
        found = self._find(clause, reading.phrase, roles, least)
        if found and reading.verb == "do" and not self._says_the_verb(found, clause):
            return None
        if found and reading.verb == "do" and found.control.role in TOGGLES:
            # "Subscribe to the newsletter" must not clear a box that is ticked.
            return self._on(Parse("tick"), found, "")
        if (
            found
            and _LOOKING.match(clause.text)
            and is_destructive(found.control.name)
            and found.control.role != "link"
        ):
            return None
        # A click would undo it.
        state = _STATES.get(clause.text.partition(" ")[0].lower())
        if found and state in found.control.states and found.control.role != "link":
            return []
        return self._on(reading, found, "")

    def _says_the_verb(self, element: Element, clause: Clause) -> bool:
        """To report Ada's comment is not to click her name."""
        verb, control = content_of(self._said(clause, clause.text))[:1], element.control
        own = map(meaning, content_of(control.name) + content_of(control.caption or ""))
        return not verb or meaning(verb[0]) in own

    def _field(
        self, clause: Clause, marked: str, roles: Collection[str], least: Fit = Fit.ROLE_ALONE
    ) -> Element | None:
        if marked:
            return self._find(clause, marked, roles, least)
        fields = [each for each in self.elements.controls if each.control.role in roles]
        focused = [each for each in fields if each.control.key == self.elements.page.focused]
        if len(fields) > 1 and not focused:
            raise Unclear(fields)
        return next(iter(focused or fields), None)

    def _type(self, reading: Parse, clause: Clause) -> list[PlannedAction] | None:
        value, least = clause.unmark(reading.value), Fit.PART if reading.is_guess else Fit.ROLE_ALONE
        if reading.verb == "search":
            place = re.sub(r"^(?:the|this) (?:site|page|website)$", "", reading.phrase)
            return self._on(reading, self._search_box(clause, place), value)
        roles = _TYPED if reading.verb == "type" else FIELDS | TOGGLES
        if not reading.phrase:
            return self._on(reading, self._field(clause, "", roles), value)
        found = self._all(clause, reading.phrase, roles, least)
        if reading.verb == "set" and (not found or found[0].element.control.role == "select"):
            return self._choose(reading._replace(verb="choose"), clause)
        return [move for match in found for move in self._on(reading, match.element, value) or ()] or None

    def _search_box(self, clause: Clause, place: str) -> Element | None:
        boxes = [each for each in self.elements.controls if each.control.role in ("textbox", "combobox")]
        searching = [each for each in boxes if {"search", "q", "find", "query"} & set(words_of(each.control.name))]
        if place and (named := self._find(clause, place, ("textbox", "combobox"))):
            return named
        about = set(content_of(self._said(clause, place))) - {"search", "box", "field", "bar", "site"}
        if not about <= set(content_of(self.elements.page.title)):
            return None
        if len(searching) > 1:
            raise Unclear(searching)
        return next(iter(searching), None)

    def _choose(self, reading: Parse, clause: Clause) -> list[PlannedAction] | None:
        wanted = _OPTION_WORDS.sub("", reading.value)
        least = Fit.WORDS if reading.is_guess else Fit.ROLE_ALONE
        field = self._find(clause, reading.phrase, CHOSEN, least)
        # "Select 2031-03-04 as the date". Words would describe a value, not be one.
        if not field and re.fullmatch(rf"{MARK}|\W?\d\S*", wanted):
            field = self._find(clause, reading.phrase, _TYPED, least)
        if field:
            if field.control.options is None:
                return [self._in_custom_select(field, reading, clause)]
            options = self._options(field, clause, reading.value) or self._options(field, clause, wanted)
            return self._on(reading, field, options) if options else None
        # Radios and lists are named by their group.
        return self._tick(Parse("pick", f"{reading.value} in {reading.phrase}"), clause, may_select=False)

    def _in_custom_select(self, field: Element, reading: Parse, clause: Clause) -> PlannedAction:
        """Its options are not known until it is open, and so neither is whether "Salt and pepper" is one or two."""
        wanted, control = _OPTION_WORDS.sub("", reading.value), field.control
        move = PlannedAction(
            "choose", self.refs.name(control), control, values_of(reading._replace(value=wanted), clause)
        )
        parts = tuple(map(clause.unmark, LIST_GAP.split(wanted)))
        may_be_a_list = isinstance(move.value, str) and len(parts) > 1 and self.kinds.get(control.key) == DROPDOWN
        return replace(move, parts=parts) if may_be_a_list else move

    def _behind_button(self, clause: Clause, ways: list[Parse]) -> list[PlannedAction] | None:
        """Last of all, since "select Edit for Ada" may mean her row and not the menu with her name."""
        for reading in ways:
            is_choice = reading.verb in ("choose", "set") and not reading.is_guess
            if is_choice and (button := self._find(clause, reading.phrase, {DROPDOWN}, Fit.PART)):
                return [self._in_custom_select(button, reading, clause)]
        return None

    def _options(self, field: Element, clause: Clause, marked: str) -> Value:
        """What to give a native select: one option, several, or nothing if it has no such."""

        def option(part: str) -> str:
            said, offered = self._said(clause, part), field.control.options or ()
            found = [each for each in offered if each == said] or [
                each for each in offered if words_of(each) == words_of(said) and words_of(said)
            ]
            # A variable stays one, so that its value is in no action's text.
            return "" if len(set(found)) != 1 else clause.unmark(part) if "{{" in clause.unmark(part) else found[0]

        if (single := option(marked)) or "multiple" not in field.control.states:
            return single
        # An option may have "and" in it.
        lists = (list(map(option, re.split(gap, marked))) for gap in (r",\s*(?:and\s+)?", LIST_GAP))
        return next(filter(all, lists), "")

    def _tick(self, reading: Parse, clause: Clause, may_select: bool = True) -> list[PlannedAction] | None:
        roles = _TICKED[reading.verb]
        if found := self._all(clause, reading.phrase, roles, Fit.ROLE_ALONE):
            return [move for match in found for move in self._on(reading, match.element, "") or ()]
        if reading.verb == "pick" and may_select:
            wanted = re.sub(r"^the (?:option )?| option$", "", reading.phrase)
            selects = [
                (each, self._options(each, clause, wanted)) for each in self.elements.controls if each.control.options
            ]
            if len(offering := [pair for pair in selects if pair[1]]) > 1:
                raise Unclear([select for select, _ in offering])
            if offering:
                return self._on(Parse("choose"), *offering[0])
        if len(parts := LIST_GAP.split(reading.phrase)) > 1:
            each = [self._find(clause, part, roles - {"radio"}, Fit.PART) for part in parts]
            if all(each):
                return [move for element in each for move in self._on(reading, element, "") or ()]
        return None

    def _submit_button(self) -> Element | None:
        """The one that says so; else the only submit button of the form that has the focus, or of the only form."""
        buttons = [
            e for e in self.elements.controls if e.control.role == "button" and not is_destructive(e.control.name)
        ]
        if exact := [each for each in buttons if tidy(each.control.name).casefold() == "submit"]:
            return exact[0] if len(exact) == 1 else None
        fields = [each for each in self.elements.controls if each.control.role in FIELDS | TOGGLES]
        fields = [each for each in fields if each.control.key == self.elements.page.focused] or fields
        if len(forms := {each.box.inside("form") for each in fields}) != 1:
            return None
        own = [each for each in buttons if each.box.inside("form") in forms]
        worded = [each for each in own if _SUBMITTING.issuperset(content_of(each.control.name) or ["?"])]
        sending = [each for each in own if each.control.submits and not any(map(reverses, words_of(each.control.name)))]
        return next((found[0] for found in (sending, worded) if len(found) == 1), None)
