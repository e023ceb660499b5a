"""Masks the values of variables in what is sent to a model, in whatever form the page repeats them."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import quote

from tabyard.core import templates
from tabyard.errors import InvalidArgument

# Between a value's letters, a page may format, escape or encode whatever it likes.
_GAP = r"(?:%[0-7][0-9A-F]|\\[nrt]|[\W_]){0,12}?"
_MIN_PREFIX = 8
_MAX_PATTERN_CHARACTERS = 400


def refuse_missing_variables(text: str, given: Mapping[str, str]) -> None:
    if missing := [name for name in templates.variables_in(text) if name not in given]:
        raise InvalidArgument(f"{{{{{missing[0]}}}}} has no value, so nothing was done. Add it to variables.")


def mask_variables(text: str, names: Mapping[str, str]) -> str:
    """Puts `{{name}}` in place of each value, or of its start where a view cut it. `names` maps values to names."""
    spans = [
        (found.start(), -found.end(), name)
        for value, name in names.items()
        if value.strip()
        for found in _pattern(value).finditer(text)
    ]
    pieces, end = [], 0
    # Of the matches that start together, the longest comes first and gives its name.
    for start, negative_stop, name in sorted(spans):
        if start >= end:
            pieces += [text[end:start], "{{" + name + "}}"]
        end = max(end, -negative_stop)
    return "".join(pieces) + text[end:]


@lru_cache(maxsize=256)
def _pattern(value: str) -> re.Pattern[str]:
    characters = list(map(_any_form, filter(str.isalnum, value)))
    if len(characters) < 4:
        spellings = {re.escape(value.strip()), re.escape(quote(value.strip(), errors="replace"))}
        return re.compile(rf"(?<![^\W_])(?<!\d[.,])(?:{'|'.join(spellings)})(?![^\W_]|[.,]\d)", re.IGNORECASE)
    # Any stretch of a long value is a leak, since views cut and wrap it.
    stretches = [characters[at : at + 3 * _MIN_PREFIX] for at in range(0, len(characters), _MIN_PREFIX)]
    start = _GAP.join(characters[:_MIN_PREFIX])
    cut = "".join(f"(?:{_GAP}{c})?" for c in characters[_MIN_PREFIX : 10 * _MIN_PREFIX])
    forms = [_GAP.join(characters[:_MAX_PATTERN_CHARACTERS]), f"{start}(?>{cut})\\W?…"]
    forms += [_GAP.join(stretch) for stretch in stretches if len(characters) > 80 and len(stretch) > _MIN_PREFIX]
    # A page may greet by a first name alone, or show a card's last digits.
    names = [word for word in re.findall(r"[^\W_]{4,}", value)[:20] if word[0].isupper() or word.isdecimal()]
    forms += [rf"\b{''.join(map(_any_form, name))}\b" for name in names if len(characters) <= 80]
    return re.compile("|".join(forms), re.IGNORECASE)


def _any_form(character: str) -> str:
    """A pattern for a character as it is, percent-encoded, or without its accent."""
    if character.isascii():
        return character
    plain = unicodedata.normalize("NFKD", character.casefold()).encode("ascii", "ignore").decode()
    return f"(?:{'|'.join(filter(None, [re.escape(character), quote(character, errors='replace'), re.escape(plain)]))})"
