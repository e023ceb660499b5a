"""What the clauses of an instruction would type, as far as their words tell before any field is found."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from tabyard.browser.page.input.placeholders import is_placeholder, refuse_stand_in
from tabyard.core import call_context, templates
from tabyard.core.redaction.sensitive_values import kind_of
from tabyard.features.intent.parse.clauses import MARK, TYPING, Clause
from tabyard.features.intent.parse.parses import readings
from tabyard.features.intent.parse.passwords import passwords_in
from tabyard.runtime.dispatch.stages.masking import mask_words

_ENTERING = ("type", "set", "search", "choose", "accept_dialog")


class TypedValue(NamedTuple):
    field: str
    value: str


def entries_of(clause: Clause) -> Iterator[TypedValue]:
    for reading in readings(clause):
        if reading.verb in _ENTERING and reading.value:
            field = clause.unmark(reading.phrase)
            yield TypedValue(f"search {field}" if reading.verb == "search" else field, clause.unmark(reading.value))


def refuse_stand_ins(parts: list[Clause], variables: Mapping[str, str], secrets: Collection[str]) -> None:
    """Before the first clause, so that a later one does not stop the instruction half way."""
    for clause in parts:
        for entry in entries_of(clause):
            refuse_stand_in(templates.expand(entry.value, variables), secrets, [entry.field])


def note_untyped(parts: list[Clause]) -> None:
    """Keeps the values of clauses that were not carried out from the call's records."""
    for clause in parts:
        values = [entry.value for entry in entries_of(clause)]
        if not values and re.search(rf"\b(?:{TYPING}|fill|use|with)\b", clause.text, re.IGNORECASE):
            # The rules cannot read it, so any of its quotes may be the value.
            values = list(map(clause.unmark, re.findall(MARK, clause.text)))
        values += passwords_in(str(clause), (), ()).values()
        call_context.current().log.untyped_values.update(filter(_is_spelt_out, values))


def without_sensitive_values(text: str, parts: list[Clause]) -> str:
    values = [entry.value for clause in parts for entry in entries_of(clause) if kind_of([entry.field], entry.value)]
    values += [value for clause in parts for value in passwords_in(str(clause), (), ()).values()]
    return mask_words(text, filter(_is_spelt_out, values))


def _is_spelt_out(value: str) -> bool:
    return not is_placeholder(value) and not templates.variables_in(value)
