"""What an instruction asks of a listing: conditions, a limit, or one record."""

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tabyard.core.untrusted_text import quote
from tabyard.features.extraction.facts import Basis, Listing, Record
from tabyard.features.extraction.field_filling import Field, Filler
from tabyard.features.extraction.property_names import meaning, words
from tabyard.features.extraction.schema import Shape
from tabyard.features.extraction.value_parsing import Column, Unreadable, read_boolean, read_date, read_number

PLAIN_WORDS = meaning(
    "a all and any are as data detail each entry every extract fetch find for from get give grid here in info "
    "information it item its list listed me on page please read record result return row show shown table their "
    "them these this to value visible what which with card s"
)
_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    **dict.fromkeys([">=", "at least"], operator.ge),
    **dict.fromkeys(["<=", "at most"], operator.le),
    **dict.fromkeys([">", "over", "above", "more than", "greater than", "after"], operator.gt),
    **dict.fromkeys(["<", "under", "below", "less than", "before"], operator.lt),
}
_RELATIONS = "|".join(
    rf"\b{word}\b" if word[0].isalpha() else word for word in [*_ORDERINGS, "contains", "is not", "!=", "is", "equals"]
)
_CONDITION = re.compile(
    rf"\b(?:where|whose|with|and) (?P<name>(?:(?!and |with |where )[\w-]++ ?){{1,4}}?) ?(?:is )?"
    rf"(?P<relation>{_RELATIONS}|==?) ?"
    r"""(?P<value>"[^"]*"|'[^']*'|.+?(?=$|[,;.] |\.$| and | sorted | ordered ))""",
    re.IGNORECASE,
)
_NUMERALS = "one two three four five six seven eight nine ten".split()
_LIMIT = re.compile(rf"\b(first|last|top)\b(?: (\d{{1,6}}|{'|'.join(_NUMERALS)})\b)?(?![ _]name)", re.IGNORECASE)
_COMPUTATION = re.compile(
    r"\b(cheapest|(?:high|low|larg|small|bigg|new|old|earli|long|short)est|latest|best|worst|most|least|over|under|"
    r"above|below|than|between|before|after|since|except|excluding|without|not|or|sum|average|how many|sort\w*|"
    r"ordered|by|where|whose|days|weeks|months|years)\b|[<>=]",
    re.IGNORECASE,
)
_IDENTIFIER = re.compile(r'"([^"]+)"|(?<![\w-])([A-Za-z]+-?\d{2}[\w-]*|\d{3,}(?![\w.,]))')


@dataclass
class Selection:
    """The records that an instruction's conditions and limit leave."""

    records: list[Record]
    applied: list[str] = field(default_factory=list)
    # What is left of the instruction.
    rest: str = ""


def asks_for_computation(text: str) -> bool:
    return bool(_COMPUTATION.search(text))


def identifiers(instruction: str) -> list[str]:
    return [quoted or code for quoted, code in _IDENTIFIER.findall(instruction)]


def select(listing: Listing, instruction: str) -> Selection:
    selection = Selection(listing.records, [], instruction)
    for condition in list(_CONDITION.finditer(instruction))[:6]:
        with suppress(Unreadable):
            kept = _meeting(listing, condition["name"].strip(), condition["relation"].lower(), condition["value"])
            selection.records = [record for record in selection.records if record in kept]
            selection.applied.append(quote(condition[0].split(" ", 1)[1], 80))
            selection.rest = selection.rest.replace(condition[0], " ")
    if (limit := _LIMIT.search(selection.rest)) and (limit[2] or limit[1].lower() != "top"):
        rest = selection.rest.replace(limit[0], " ", 1)
        is_a_name = any(limit[1].lower() in words(label.text) for label in listing.labels) and not limit[2]
        is_about_listing = re.match(r" (table|list|page|column)", selection.rest[limit.end() :])
        # The first three of a list that was not sorted or filtered as asked would be the wrong three.
        if not (is_a_name or is_about_listing or asks_for_computation(rest) or _named_values(listing, rest)):
            stated = (limit[2] or "1").lower()
            number = int(stated) if stated.isdigit() else _NUMERALS.index(stated) + 1
            start = max(len(selection.records) - number, 0) if limit[1].lower() == "last" else 0
            selection.records, selection.rest = selection.records[start : start + number], rest
            selection.applied.append(quote(limit[0]))
    return selection


def _meeting(listing: Listing, name: str, relation: str, stated: str) -> set[Record]:
    """The records that meet a condition. Raises `Unreadable` unless it can be decided for every one."""
    subject = Field((name,), Shape("string"), (name,))
    filler = Filler(listing, [subject])
    if not filler.matches[subject].labels or (stated[0] not in "\"'" and asks_for_computation(stated)):
        raise Unreadable
    texts = {
        record: filler.read(subject, record)[0] if any(v.text for _, v in filler.candidates(subject, record)) else ""
        for record in listing.records
    }
    wanted, column = stated.strip("\"' ").casefold(), filler.column(subject)
    if relation == "contains":
        return {record for record, text in texts.items() if wanted in text.casefold()}
    if compare := _ORDERINGS.get(relation):
        for read in (read_date, read_number):
            with suppress(Unreadable):
                bound = read(stated, column)
                return {record for record, text in texts.items() if text and compare(read(text, column), bound)}
        raise Unreadable
    equal = {record for record, text in texts.items() if _is_equal(text, stated.strip("\"' "), column)}
    # In "is refunded this week", the value may have ended before the instruction did.
    if not equal and any(text and wanted.startswith(text.casefold() + " ") for text in texts.values()):
        raise Unreadable
    return texts.keys() - equal if relation in ("is not", "!=") else equal


def _is_equal(text: str, stated: str, column: Column) -> bool:
    if text.casefold() == stated.casefold():
        return True
    with suppress(Unreadable):
        return read_boolean(text) == read_boolean(stated)
    with suppress(Unreadable):
        return read_date(text, column) == read_date(stated, column)
    with suppress(Unreadable):
        return stated[-1:].isdigit() and read_number(text, column) == read_number(stated, column)
    return False


def _tokens(text: str) -> str:
    return " " + " ".join(re.findall(r"\w+(?:[-.@]\w+)*", text.casefold())) + " "


def _named_values(listing: Listing, instruction: str) -> dict[Record, set[str]]:
    """The whole values of each record that the instruction spells out."""
    said = _tokens(instruction)
    named: dict[Record, set[str]] = {}
    for record in listing.records:
        for label, value in record.facts:
            if label.basis is not Basis.KIND and 0 < len(value.text) <= len(instruction):
                tokens = _tokens(value.text)
                if tokens.strip() and tokens in said and not meaning(tokens) <= PLAIN_WORDS:
                    named.setdefault(record, set()).add(tokens.strip())
    return named


def records_named(listing: Listing, instruction: str) -> list[Record]:
    """The records that have every value that the instruction names; more than one if it does not tell them apart."""
    named = _named_values(listing, instruction)
    values = {value for each in named.values() for value in each}
    # "Blue teapot XL" names one thing, though "Blue teapot" may be another.
    longest = {value for value in values if not any(value != o and f" {value} " in f" {o} " for o in values)}
    records = [record for record, each in named.items() if each >= longest]
    if not (codes := [re.compile(rf"(?<!\w){re.escape(code)}(?!\w)", re.I) for code in identifiers(instruction)]):
        return records
    texts = {
        record: " ".join(line.text() for line in record.lines) for record in (records if named else listing.records)
    }
    return [record for record, text in texts.items() if all(code.search(text) for code in codes)]
