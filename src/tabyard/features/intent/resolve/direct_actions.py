"""From a reading to its moves, once the element is known: by a ref, or because it needs none."""

import re

from tabyard.browser.view.elements import TOGGLES
from tabyard.browser.view.page_model import Control
from tabyard.browser.view.refs import Refs
from tabyard.errors import NotFound
from tabyard.features.intent.parse.clauses import MARK, Clause
from tabyard.features.intent.parse.parses import Parse, readings
from tabyard.features.intent.parse.words import content_of
from tabyard.features.intent.planned_action import PlannedAction, Value

CHOSEN = frozenset({"select", "combobox"})
# As `observe` writes it, the ref alone decides.
_REF = re.compile(rf"(?:the )?(?:ref )?\[?(e[1-9]\d{{0,8}})\]?(?: [a-z]+(?: {MARK})?)?(?: \(in {MARK}\))?")
NO_ELEMENT = frozenset({"back", "forward", "reload", "close_tab", "open", "wait", "switch_tab", "press", "scroll"})
LIST_GAP = re.compile(r",\s*(?:and\s+)?|\s+and\s+")
_TRUTH = {"on": True, "true": True, "yes": True, "checked": True, "off": False, "false": False, "no": False}


def direct(clause: Clause, refs: Refs | None, has_dialog: bool) -> list[PlannedAction] | None:
    """The moves of a clause that needs no look at the page: it names a ref, or no element."""
    for reading in readings(clause):
        verb, value = reading.verb, clause.unmark(reading.value)
        if has_dialog and (answer := _answer(reading, clause)):
            return [answer]
        if verb == "nothing":
            return []
        if verb in NO_ELEMENT and not reading.phrase and not reading.is_guess:
            return [PlannedAction(verb, value=value)]
        if (ref := _REF.fullmatch(reading.phrase)) and not reading.is_guess:
            if verb == "drag" and not (end := _REF.fullmatch(reading.value)):
                continue
            control = refs.shown(int(ref[1][1:])) if refs else None
            if refs and not refs.was_given(int(ref[1][1:])):
                raise NotFound(f"no view of this session has shown {ref[1]}. Take a snapshot for current refs.")
            return moves_of(reading, ref[1], control, end[1] if verb == "drag" and end else values_of(reading, clause))
    return None


def _answer(reading: Parse, clause: Clause) -> PlannedAction | None:
    if reading.verb.endswith("_dialog"):
        return PlannedAction(reading.verb, value=clause.unmark(reading.value))
    said = set(content_of(clause.unmark(reading.phrase))) - {"button", "dialog", "alert"}
    if reading.verb in ("click", "do") and len(said) == 1:
        verb = (
            "accept"
            if said <= {"ok", "yes", "accept", "confirm"}
            else "dismiss" * (said <= {"cancel", "no", "dismiss"})
        )
        return PlannedAction(f"{verb}_dialog") if verb else None
    return None


def values_of(reading: Parse, clause: Clause) -> Value:
    if reading.verb == "choose" and re.fullmatch(rf"{MARK}(?:(?:{LIST_GAP.pattern}){MARK})+", reading.value):
        return list(map(clause.unmark, LIST_GAP.split(reading.value)))
    return clause.unmark(reading.value)


def moves_of(reading: Parse, ref: str, control: Control | None, value: Value) -> list[PlannedAction]:
    verb, role = reading.verb, control.role if control else ""
    if verb == "search":
        return [PlannedAction("type", ref, control, value), PlannedAction("press", value="Enter")]
    if verb == "set" and role in TOGGLES and str(value).lower() in _TRUTH:
        return [PlannedAction("tick" if _TRUTH[str(value).lower()] else "untick", ref, control)]
    if verb == "set":
        verb = "choose" if role in CHOSEN | TOGGLES else "type"
    elif verb in ("pick", "do", "submit"):
        verb = "tick" if verb == "pick" and role in TOGGLES else "click"
    return [PlannedAction(verb, ref, control, value)]
