"""Keeps the values of variables from a model, wherever the page repeats them."""

import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import quote

from tabyard.errors import InvalidArgument
from tabyard.view import templates

# Between its letters a page may format, escape or encode whatever it likes.
_GAP = r"(?:%[0-7][0-9A-F]|\\[nrt]|[\W_]){0,12}?"
_SHORTEST_START = 8
_LONGEST_PATTERN = 400


def refuse_missing(text: str, given: Mapping[str, str]) -> None:
    if missing := [name for name in templates.variables_in(text) if name not in given]:
        raise InvalidArgument(f"{{{{{missing[0]}}}}} has no value, so nothing was done. Add it to variables.")


def hide(text: str, names: Mapping[str, str]) -> str:
    """Puts `{{name}}` in place of each value of `names`, or of its start where a view has cut it."""
    spans = [
        (found.start(), -found.end(), name)
        for value, name in names.items()
        if value.strip()
        for found in _pattern(value).finditer(text)
    ]
    pieces, end = [], 0
    for start, negative_stop, name in sorted(spans):
        pieces += [text[end:start], "{{" + name + "}}"] * (start >= end)
        end = max(end, -negative_stop)
    return "".join(pieces) + text[end:]


@lru_cache(maxsize=256)
def _pattern(value: str) -> re.Pattern[str]:
    characters = [
        re.escape(c) if c.isascii() else f"(?:{re.escape(c)}|{quote(c, errors='replace')})"
        for c in value
        if c.isalnum()
    ]
    if len(characters) < 4:
        spellings = {re.escape(value.strip()), re.escape(quote(value.strip(), errors="replace"))}
        return re.compile(rf"(?<![^\W_])(?:{'|'.join(spellings)})(?![^\W_])", re.IGNORECASE)
    # Any stretch of a long value is a leak, since views cut and wrap it.
    stretches = [characters[at : at + 3 * _SHORTEST_START] for at in range(0, len(characters), _SHORTEST_START)]
    start = _GAP.join(characters[:_SHORTEST_START])
    cut = "".join(f"(?:{_GAP}{c})?" for c in characters[_SHORTEST_START : 10 * _SHORTEST_START])
    forms = [_GAP.join(characters[:_LONGEST_PATTERN]), f"{start}(?>{cut})\\W?…"]
    forms += [_GAP.join(stretch) for stretch in stretches if len(characters) > 80 and len(stretch) > _SHORTEST_START]
    return re.compile("|".join(forms), re.IGNORECASE)
