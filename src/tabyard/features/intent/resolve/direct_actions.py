"""Turns a parse into planned actions once no search is needed: the element is known, or the verb takes none."""

import re

from tabyard.browser.view.element_context import TOGGLE_ROLES
from tabyard.browser.view.page_model import Control
from tabyard.browser.view.ref_numbers import Refs
from tabyard.core import hints
from tabyard.errors import NotFound
from tabyard.features.intent.parse.clauses import MARK, Clause
from tabyard.features.intent.parse.parses import Parse, parses_of
from tabyard.features.intent.parse.words import content_of
from tabyard.features.intent.planned_action import ActionValue, PlannedAction

SELECT_ROLES = frozenset({"select", "combobox"})
# An element as `observe` writes it. Only the ref counts, and the role and name after it are ignored.
_REF = re.compile(rf"(?:the )?(?:ref )?\[?(e[1-9]\d{{0,8}})\]?(?: [a-z]+(?: {MARK})?)?(?: \(in {MARK}\))?")
VERBS_WITHOUT_ELEMENT = frozenset(
    {"back", "forward", "reload", "close_tab", "open", "wait", "switch_tab", "press", "scroll"}
)
LIST_SEPARATOR = re.compile(r",\s*(?:and\s+)?|\s+and\s+")
_BOOLEAN_WORDS = {"on": True, "true": True, "yes": True, "checked": True, "off": False, "false": False, "no": False}


def resolve_without_snapshot(clause: Clause, refs: Refs | None, has_dialog: bool) -> list[PlannedAction] | None:
    """The actions of a clause that names a ref or needs no element; None if the page must be searched."""
    for parse in parses_of(clause):
        verb = parse.verb
        value = clause.unmark(parse.value)
        if has_dialog and (answer := _dialog_answer(parse, clause)):
            return [answer]
        if verb == "nothing":
            return []
        if verb in VERBS_WITHOUT_ELEMENT and not parse.phrase and not parse.is_guess:
            return [PlannedAction(verb, value=value)]
        if (ref := _REF.fullmatch(parse.phrase)) and not parse.is_guess:
            if verb == "drag" and not (end := _REF.fullmatch(parse.value)):
                continue
            control = refs.shown(int(ref[1][1:])) if refs else None
            if refs and not refs.was_assigned(int(ref[1][1:])):
                raise NotFound(f"no view of this session has shown {ref[1]}. {hints.TAKE_SNAPSHOT} for current refs.")
            return actions_for(parse, ref[1], control, end[1] if verb == "drag" and end else values_of(parse, clause))
    return None


def _dialog_answer(parse: Parse, clause: Clause) -> PlannedAction | None:
    if parse.verb.endswith("_dialog"):
        return PlannedAction(parse.verb, value=clause.unmark(parse.value))
    said = set(content_of(clause.unmark(parse.phrase))) - {"button", "dialog", "alert"}
    if parse.verb in ("click", "do") and len(said) == 1:
        if said <= {"ok", "yes", "accept", "confirm"}:
            return PlannedAction("accept_dialog")
        if said <= {"cancel", "no", "dismiss"}:
            return PlannedAction("dismiss_dialog")
    return None


def values_of(parse: Parse, clause: Clause) -> ActionValue:
    if parse.verb == "choose" and re.fullmatch(rf"{MARK}(?:(?:{LIST_SEPARATOR.pattern}){MARK})+", parse.value):
        return list(map(clause.unmark, LIST_SEPARATOR.split(parse.value)))
    return clause.unmark(parse.value)


def actions_for(parse: Parse, ref: str, control: Control | None, value: ActionValue) -> list[PlannedAction]:
    verb, role = parse.verb, control.role if control else ""
    if verb == "search":
        return [PlannedAction("type", ref, control, value), PlannedAction("press", value="Enter")]
    if verb == "set" and role in TOGGLE_ROLES and str(value).lower() in _BOOLEAN_WORDS:
        return [PlannedAction("tick" if _BOOLEAN_WORDS[str(value).lower()] else "untick", ref, control)]
    if verb == "set":
        verb = "choose" if role in SELECT_ROLES | TOGGLE_ROLES else "type"
    elif verb in ("pick", "do", "submit"):
        verb = "tick" if verb == "pick" and role in TOGGLE_ROLES else "click"
    return [PlannedAction(verb, ref, control, value)]
