"""The rule-based resolver, which turns a clause such as "click Save" into actions without a language model."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from tabyard.browser.view.element_context import FIELD_ROLES, TOGGLE_ROLES, Element, Elements, collapse_whitespace
from tabyard.browser.view.page_model import ElementKey
from tabyard.browser.view.ref_numbers import Refs
from tabyard.core import templates
from tabyard.features.intent.parse.clauses import MARK, Clause
from tabyard.features.intent.parse.parses import Parse, parses_of
from tabyard.features.intent.parse.phrases import Phrase, parse_phrase
from tabyard.features.intent.parse.words import content_of, is_destructive, meaning, reverses, words_of
from tabyard.features.intent.planned_action import ActionValue, PlannedAction
from tabyard.features.intent.resolve.control_kinds import DROPDOWN, MULTI_OPTION, TOGGLE_BUTTON
from tabyard.features.intent.resolve.direct_actions import (
    LIST_SEPARATOR,
    SELECT_ROLES,
    VERBS_WITHOUT_ELEMENT,
    actions_for,
    values_of,
)
from tabyard.features.intent.resolve.match_or_decline import ElementMatch, ElementMatcher
from tabyard.features.intent.resolve.name_matching import Fit

_TYPABLE_ROLES = FIELD_ROLES - {"file", "select"}
_TICKABLE_ROLES = {
    "pick": TOGGLE_ROLES | {"option"},
    "tick": TOGGLE_ROLES | {TOGGLE_BUTTON, MULTI_OPTION},
    "untick": TOGGLE_ROLES - {"radio"} | {TOGGLE_BUTTON, MULTI_OPTION},
}
_SUBMITTING = frozenset("submit send save ok go done continue confirm apply search login signup".split())
_OPTION_WORDS = re.compile(r"^(?:the )?(?:option |value )?| (?:option|value)$")
_LOOKING = re.compile(r"(?:see|view|read|look at|show|focus)\b", re.IGNORECASE)
_STATES = {"expand": "expanded", "open": "expanded", "collapse": "collapsed"}


class AmbiguousTarget(Exception):
    """Several elements match the clause equally well."""

    def __init__(self, elements: list[Element]) -> None:
        self.elements = elements


@dataclass
class RuleResolver:
    """Resolves clauses against one snapshot. Where it is not sure, it gives no actions."""

    elements: Elements
    refs: Refs
    variables: Mapping[str, str]
    kinds: Mapping[ElementKey, str]

    def __post_init__(self) -> None:
        self._matcher = ElementMatcher(self.elements, self.kinds)
        self._clickable_roles = {each.control.role for each in self.elements.controls} - FIELD_ROLES

    def resolve_as_one_name(self, clause: Clause) -> list[PlannedAction] | None:
        """Try a text that looks like several clauses as the name of one element: "click Point and click"."""
        for parse in parses_of(clause):
            if parse.verb in ("click", "do"):
                found = self._matcher.choose(self.phrase(clause, parse.phrase), self._clickable_roles, Fit.LETTERS)
                if len(found) == 1:
                    return self._actions_on(parse, found[0].element, "")
        return None

    def resolve(self, clause: Clause) -> list[PlannedAction] | None:
        """The clause's actions, or None if no element matches. Raises `AmbiguousTarget` if several do."""
        unclear, last_resort = None, None
        all_parses = parses_of(clause)
        for parse in all_parses:
            try:
                if parse.verb in VERBS_WITHOUT_ELEMENT and not parse.phrase:
                    last_resort = last_resort or [PlannedAction(parse.verb, value=clause.unmark(parse.value))]
                elif (actions := self._resolve_parse(parse, clause, all_parses)) is not None and not unclear:
                    return actions
            except AmbiguousTarget as error:
                unclear = unclear or error
        if unclear:
            raise unclear
        return last_resort or self._resolve_dropdown_button(clause, all_parses)

    def phrase(self, clause: Clause, marked: str) -> Phrase:
        return parse_phrase(marked, lambda text: self._expanded_text(clause, text))

    def _expanded_text(self, clause: Clause, marked: str) -> str:
        return templates.expand(clause.unmark(marked), self.variables)

    def _resolve_parse(self, parse: Parse, clause: Clause, all_parses: list[Parse]) -> list[PlannedAction] | None:
        match parse.verb:
            case "click" | "do" | "double_click" | "right_click" | "hover":
                return self._resolve_pointer(parse, clause, all_parses)
            case "type" | "set" | "search":
                return self._resolve_typing(parse, clause)
            case "choose":
                return self._resolve_choice(parse, clause)
            case "pick" | "tick" | "untick":
                return self._resolve_tick(parse, clause)
            case "submit":
                return self._actions_on(parse, self._submit_button(), "")
            case "drag":
                start, end = (self._find(clause, phrase, None) for phrase in (parse.phrase, parse.value))
                return self._actions_on(parse, start, self.refs.ref_for(end.control)) if end else None
            case "upload":
                roles = {"file"} if not parse.phrase else {"file", "button", "clickable"}
                return self._actions_on(parse, self._field(clause, parse.phrase, roles), clause.unmark(parse.value))
            case "press" | "scroll":
                found = self._find(clause, parse.phrase, None) or self._region(clause, parse.phrase)
                return self._actions_on(parse, found, clause.unmark(parse.value))
        return None

    def _actions_on(self, parse: Parse, element: Element | None, value: ActionValue) -> list[PlannedAction] | None:
        if not element:
            return None
        control, ref = element.control, self.refs.ref_for(element.control)
        if parse.verb in _TICKABLE_ROLES and self.kinds.get(control.key) == MULTI_OPTION:
            # A click toggles the option.
            is_selected = "selected" in control.states
            needs_click = is_selected == (parse.verb == "untick")
            return [PlannedAction("click", ref, control)] if needs_click else []
        return actions_for(parse, ref, control, value)

    def _find_all(self, clause: Clause, marked: str, roles: Collection[str] | None, min_fit: Fit) -> list[ElementMatch]:
        found = self._matcher.choose(self.phrase(clause, marked), roles, min_fit)
        if len(found) > 1 and not found[0].is_for_all:
            raise AmbiguousTarget([match.element for match in found])
        return found

    def _find(
        self, clause: Clause, marked: str, roles: Collection[str] | None, min_fit: Fit = Fit.ROLE_ALONE
    ) -> Element | None:
        found = self._find_all(clause, marked, roles, min_fit)
        if len(found) > 1:
            raise AmbiguousTarget([match.element for match in found])
        return found[0].element if found else None

    def _region(self, clause: Clause, marked: str) -> Element | None:
        said = set(content_of(self._expanded_text(clause, marked)))
        found = [
            e for e in self.elements.regions if said <= {*content_of(e.control.name), e.control.role, "list", "pane"}
        ]
        return found[0] if len(found) == 1 else None

    def _resolve_pointer(self, parse: Parse, clause: Clause, all_parses: list[Parse]) -> list[PlannedAction] | None:
        # "Select all" and "View site" are names, verb and all.
        if parse.verb == "click" and (entire := Parse("do", clause.text)) in all_parses and not parse.is_guess:
            named = self._matcher.choose(self.phrase(clause, entire.phrase), self._clickable_roles, Fit.WORDS)
            if len(named) == 1 and not named[0].context_words:
                return self._actions_on(parse, named[0].element, "")
        min_fit = Fit.WORDS if parse.is_guess else Fit.PART if parse.verb == "do" else Fit.ROLE_ALONE
        # "Select X" must not click a list that does not offer X.
        roles = self._clickable_roles if parse.verb == "do" or Parse("pick", parse.phrase) in all_parses else None
        found = self._find(clause, parse.phrase, roles, min_fit)
        if not found:
            return None
        control = found.control
        if parse.verb == "do" and not self._says_the_verb(found, clause):
            return None
        if parse.verb == "do" and control.role in TOGGLE_ROLES:
            # "Subscribe to the newsletter" must not clear a box that is ticked.
            return self._actions_on(Parse("tick"), found, "")
        if _LOOKING.match(clause.text) and is_destructive(control.name) and control.role != "link":
            return None
        # It is already expanded or collapsed, and a click would undo that.
        state = _STATES.get(clause.text.partition(" ")[0].lower())
        if state in control.states and control.role != "link":
            return []
        return self._actions_on(parse, found, "")

    def _says_the_verb(self, element: Element, clause: Clause) -> bool:
        """Whether the element's name has the clause's verb. To report Ada's comment is not to click her name."""
        verb, control = content_of(self._expanded_text(clause, clause.text))[:1], element.control
        own = map(meaning, content_of(control.name) + content_of(control.caption or ""))
        return not verb or meaning(verb[0]) in own

    def _field(
        self, clause: Clause, marked: str, roles: Collection[str], min_fit: Fit = Fit.ROLE_ALONE
    ) -> Element | None:
        if marked:
            return self._find(clause, marked, roles, min_fit)
        fields = [each for each in self.elements.controls if each.control.role in roles]
        focused = [each for each in fields if each.control.key == self.elements.page.focused]
        if len(fields) > 1 and not focused:
            raise AmbiguousTarget(fields)
        return next(iter(focused or fields), None)

    def _resolve_typing(self, parse: Parse, clause: Clause) -> list[PlannedAction] | None:
        value = clause.unmark(parse.value)
        min_fit = Fit.PART if parse.is_guess else Fit.ROLE_ALONE
        if parse.verb == "search":
            place = re.sub(r"^(?:the|this) (?:site|page|website)$", "", parse.phrase)
            return self._actions_on(parse, self._search_box(clause, place), value)
        roles = _TYPABLE_ROLES if parse.verb == "type" else FIELD_ROLES | TOGGLE_ROLES
        if not parse.phrase:
            return self._actions_on(parse, self._field(clause, "", roles), value)
        found = self._find_all(clause, parse.phrase, roles, min_fit)
        if parse.verb == "set" and (not found or found[0].element.control.role == "select"):
            return self._resolve_choice(parse._replace(verb="choose"), clause)
        return [action for match in found for action in self._actions_on(parse, match.element, value) or ()] or None

    def _search_box(self, clause: Clause, place: str) -> Element | None:
        boxes = [each for each in self.elements.controls if each.control.role in ("textbox", "combobox")]
        searching = [each for each in boxes if {"search", "q", "find", "query"} & set(words_of(each.control.name))]
        if place and (named := self._find(clause, place, ("textbox", "combobox"))):
            return named
        about = set(content_of(self._expanded_text(clause, place))) - {"search", "box", "field", "bar", "site"}
        if not about <= set(content_of(self.elements.page.title)):
            return None
        if len(searching) > 1:
            raise AmbiguousTarget(searching)
        return next(iter(searching), None)

    def _resolve_choice(self, parse: Parse, clause: Clause) -> list[PlannedAction] | None:
        wanted = _OPTION_WORDS.sub("", parse.value)
        min_fit = Fit.WORDS if parse.is_guess else Fit.ROLE_ALONE
        field = self._find(clause, parse.phrase, SELECT_ROLES, min_fit)
        # For "select 2031-03-04 as the date". Unquoted words would describe a value, and not be one.
        if not field and re.fullmatch(rf"{MARK}|\W?\d\S*", wanted):
            field = self._find(clause, parse.phrase, _TYPABLE_ROLES, min_fit)
        if field:
            if field.control.options is None:
                return [self._in_custom_select(field, parse, clause)]
            options = self._options(field, clause, parse.value) or self._options(field, clause, wanted)
            return self._actions_on(parse, field, options) if options else None
        # Radios and lists are named by their group.
        return self._resolve_tick(Parse("pick", f"{parse.value} in {parse.phrase}"), clause, may_select=False)

    def _in_custom_select(self, field: Element, parse: Parse, clause: Clause) -> PlannedAction:
        """Choose in a custom select. Until it is open, nobody knows if "Salt and pepper" is one option or two."""
        wanted = _OPTION_WORDS.sub("", parse.value)
        control = field.control
        values = values_of(parse._replace(value=wanted), clause)
        action = PlannedAction("choose", self.refs.ref_for(control), control, values)
        parts = tuple(map(clause.unmark, LIST_SEPARATOR.split(wanted)))
        may_be_a_list = isinstance(action.value, str) and len(parts) > 1 and self.kinds.get(control.key) == DROPDOWN
        return replace(action, listed_options=parts) if may_be_a_list else action

    def _resolve_dropdown_button(self, clause: Clause, all_parses: list[Parse]) -> list[PlannedAction] | None:
        """Choose in a button's dropdown. It is tried last, since "select Edit for Ada" may mean her row instead."""
        for parse in all_parses:
            is_choice = parse.verb in ("choose", "set") and not parse.is_guess
            if is_choice and (button := self._find(clause, parse.phrase, {DROPDOWN}, Fit.PART)):
                return [self._in_custom_select(button, parse, clause)]
        return None

    def _options(self, field: Element, clause: Clause, marked: str) -> ActionValue:
        """The option or options of a native select that the words name; empty if it has none such."""

        def option(part: str) -> str:
            said, offered = self._expanded_text(clause, part), field.control.options or ()
            found = [each for each in offered if each == said] or [
                each for each in offered if words_of(each) == words_of(said) and words_of(said)
            ]
            if len(set(found)) != 1:
                return ""
            # A variable is left unexpanded, so that its value is in no action's text.
            return clause.unmark(part) if "{{" in clause.unmark(part) else found[0]

        if (single := option(marked)) or "multiple" not in field.control.states:
            return single
        # An option may have "and" in it.
        lists = (list(map(option, re.split(gap, marked))) for gap in (r",\s*(?:and\s+)?", LIST_SEPARATOR))
        return next(filter(all, lists), "")

    def _resolve_tick(self, parse: Parse, clause: Clause, may_select: bool = True) -> list[PlannedAction] | None:
        roles = _TICKABLE_ROLES[parse.verb]
        if found := self._find_all(clause, parse.phrase, roles, Fit.ROLE_ALONE):
            return [action for match in found for action in self._actions_on(parse, match.element, "") or ()]
        if parse.verb == "pick" and may_select:
            wanted = re.sub(r"^the (?:option )?| option$", "", parse.phrase)
            selects = [
                (each, self._options(each, clause, wanted)) for each in self.elements.controls if each.control.options
            ]
            if len(offering := [pair for pair in selects if pair[1]]) > 1:
                raise AmbiguousTarget([select for select, _ in offering])
            if offering:
                return self._actions_on(Parse("choose"), *offering[0])
        if len(parts := LIST_SEPARATOR.split(parse.phrase)) > 1:
            each = [self._find(clause, part, roles - {"radio"}, Fit.PART) for part in parts]
            if all(each):
                return [action for element in each for action in self._actions_on(parse, element, "") or ()]
        return None

    def _submit_button(self) -> Element | None:
        """The button named "Submit"; or else the only submit button of the focused form, or of the only form."""
        buttons = [
            e for e in self.elements.controls if e.control.role == "button" and not is_destructive(e.control.name)
        ]
        if exact := [each for each in buttons if collapse_whitespace(each.control.name).casefold() == "submit"]:
            return exact[0] if len(exact) == 1 else None
        fields = [each for each in self.elements.controls if each.control.role in FIELD_ROLES | TOGGLE_ROLES]
        fields = [each for each in fields if each.control.key == self.elements.page.focused] or fields
        if len(forms := {each.box.inside("form") for each in fields}) != 1:
            return None
        own = [each for each in buttons if each.box.inside("form") in forms]
        named = [each for each in own if _SUBMITTING.issuperset(content_of(each.control.name) or ["?"])]
        sending = [each for each in own if each.control.submits and not any(map(reverses, words_of(each.control.name)))]
        return next((found[0] for found in (sending, named) if len(found) == 1), None)
