"""Finds the values that an instruction would type, from its words alone, to check them and keep them out of logs."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from tabyard.browser.page.input.unset_secrets import is_placeholder, refuse_unset_secret
from tabyard.core import call_context, templates
from tabyard.core.redaction.sensitive_values import kind_of
from tabyard.features.intent.parse.clauses import MARK, TYPING, Clause
from tabyard.features.intent.parse.parses import parses_of
from tabyard.features.intent.parse.passwords import passwords_in
from tabyard.runtime.dispatch.stages.masking import mask_words

_TYPING_VERBS = ("type", "set", "search", "choose", "accept_dialog")


class TypedValue(NamedTuple):
    field: str
    value: str


def _typed_values(clause: Clause) -> Iterator[TypedValue]:
    for parse in parses_of(clause):
        if parse.verb in _TYPING_VERBS and parse.value:
            field = clause.unmark(parse.phrase)
            yield TypedValue(f"search {field}" if parse.verb == "search" else field, clause.unmark(parse.value))


def refuse_unset_secrets(parts: list[Clause], variables: Mapping[str, str], secrets: Collection[str]) -> None:
    """Refuses a placeholder for a secret that is not set, up front, so that no instruction stops half way."""
    for clause in parts:
        for typed in _typed_values(clause):
            refuse_unset_secret(templates.expand(typed.value, variables), secrets, [typed.field])


def mask_untyped_values(parts: list[Clause]) -> None:
    """Marks the values of clauses that were not carried out, so that the call's records mask them too."""
    for clause in parts:
        values = [typed.value for typed in _typed_values(clause)]
        if not values and re.search(rf"\b(?:{TYPING}|fill|use|with)\b", clause.text, re.IGNORECASE):
            # The rules cannot parse the clause, so any of its quotes may be the value.
            values = list(map(clause.unmark, re.findall(MARK, clause.text)))
        values += passwords_in(str(clause), (), ()).values()
        call_context.current().log.untyped_values.update(filter(_is_literal, values))


def without_sensitive_values(text: str, parts: list[Clause]) -> str:
    values = [typed.value for clause in parts for typed in _typed_values(clause) if kind_of([typed.field], typed.value)]
    values += [value for clause in parts for value in passwords_in(str(clause), (), ()).values()]
    return mask_words(text, filter(_is_literal, values))


def _is_literal(value: str) -> bool:
    return not is_placeholder(value) and not templates.variables_in(value)
