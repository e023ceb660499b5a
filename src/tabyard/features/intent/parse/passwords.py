"""Finds the passwords, card numbers and keys that an instruction spells out, so that a model is given variables."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import count

from tabyard.core.redaction.cards_and_keys import card_spans, key_spans
from tabyard.core.redaction.sensitive_names import PASSWORD_WORDS
from tabyard.features.intent.parse import clauses
from tabyard.features.intent.parse.clauses import MARK, TYPING
from tabyard.features.intent.parse.phrases import ROLE_WORDS
from tabyard.features.intent.parse.words import FILLERS, PREPOSITIONS, words_of
from tabyard.features.intent.planned_action import string_literal

_INTO = r"(?:in to|into|inside|in|as|for|to|on|under)"
_END = r"(?=[,;.]?(?:\s|$))"
# Up to the next clause.
_WORDS = r"(?:(?![,;.]\s|\s(?:and|then|but|if|unless)\s)[^\n]){1,100}"
_CODE = r"(?=\S*[^\sA-Za-z,;.'’-])\S+?"
_NOT_CLICKED = r"(?<!click )(?<!click on )(?<!press )(?<!tap )(?<!open )"
_NOT_SPELT_OUT = re.compile(r"%\w+%|.*\{\{.*\}\}.*|e\d+", re.DOTALL)
_SMALL_WORDS = FILLERS | PREPOSITIONS | ROLE_WORDS.keys() | {"then", "if", "or"}


def passwords_in(instruction: str, fields: Collection[str], taken: Collection[str]) -> dict[str, str]:
    """The sensitive values, by variable names that are not `taken`. `fields` name the page's password fields."""
    clause = clauses.whole(instruction)
    field = rf"(?<!\w)(?:{'|'.join([PASSWORD_WORDS, *map(re.escape, filter(None, fields))])})(?!\w)"
    quoted = [mark for mark in re.findall(MARK, clause.text) if re.search(field, clause.unmark(mark), re.IGNORECASE)]
    found = dict.fromkeys(map(clause.unmark, _values(clause.text, f"(?:{'|'.join([field, *quoted])})")))
    found |= dict.fromkeys(instruction[start:end] for start, end in (*card_spans(instruction), *key_spans(instruction)))
    values = [value for value in found if value.strip() and not _NOT_SPELT_OUT.fullmatch(value)]
    names = (name for n in count(1) if (name := f"password_{n}" if n > 1 else "password") not in taken)
    return dict(zip(names, values, strict=False))


def _values(text: str, field: str) -> Iterator[str]:
    """What the text says to put into the field. It may take too much: a model can pass on a variable as well."""
    before = rf"(?: down)? {_INTO} (?:[\w'’-]+ ){{0,3}}{field}"
    named = rf"{field}(?: (?:field|box|input))?"
    patterns = (
        rf"{_NOT_CLICKED}({MARK}),?{before}",
        rf"\b(?:{TYPING}|fill in|use|using|with|try) ({_WORDS}?){before}",
        rf"{_NOT_CLICKED}(?<!\S)({_CODE}){before}",
        rf"(?:\band|,) (\S+) (?:into|in|as) (?:the |my )?{field}",
        rf"{named} from (\S+) to (\S+?){_END}",
        rf"{named}(?: (?:is|to|as|of|with))?:? ({MARK}|{_CODE}){_END}",
        rf"{named}(?: (?:is|to|as|with) | ?[:=] ?)({MARK}|{_WORDS})",
        rf"\b(?:with|and|using|{TYPING}) (?:the |my )?{field} (\S+?){_END}",
        rf"{named},? (?:and |then )*(?:{TYPING}) ({MARK}|\S+?){_END}(?! {_INTO} )",
    )
    for pattern in patterns:
        for found in re.finditer(pattern, text, re.IGNORECASE):
            for value in filter(None, found.groups()):
                # What is quoted is the whole value.
                if marks := re.findall(MARK, value):
                    yield from marks[-1:]
                elif _SMALL_WORDS.isdisjoint(words_of(value)[:1]) or not value.split()[0].isalpha():
                    yield value


def conceal(text: str, passwords: Mapping[str, str]) -> str:
    """Replaces each password with its `{{variable}}`."""
    slots = {
        form: "{{" + name + "}}" for name, value in passwords.items() for form in (value, string_literal(value)[1:-1])
    }
    forms = "|".join(map(re.escape, sorted(slots, key=len, reverse=True)))
    return re.sub(rf"(?<![^\W_])(?:{forms})(?![^\W_])", lambda found: slots[found[0]], text) if slots else text


def reveal(template: str, passwords: Mapping[str, str]) -> str:
    """Puts the passwords back. Other variables stay."""
    return re.sub(r"\{\{ ?(\w+) ?\}\}", lambda slot: passwords.get(slot[1], slot[0]), template)
