"""Finds a short secret, such as a PIN, only where it stands as a whole value and so cannot be a word or a price."""

import re
from collections.abc import Iterator

from tabyard.core.redaction.cards_and_keys import Span
from tabyard.core.redaction.sensitive_names import kind_of_name

_END_OF_PARAMETER = r"(?=$|[&#;\s\"'<>)\]\\]|[.,](?:\s|$))"
_SELECTOR = r"(?<![?&#])(?:text|css|xpath|cursor)="
# What stands before and after the value.
_PLACES = (
    # In a query, a fragment or a form body.
    (rf"(?:^|[?&#;\s\"'])(?!{_SELECTOR})[\w.%\[\]-]{{1,80}}=", _END_OF_PARAMETER),
    # In a URL that is a parameter of another.
    (r"%(?:3F|26)[\w.-]{1,80}%3D", r"(?=$|[&#\s\"']|%2[36])"),
    # In a URL's login.
    (r"://[^\s/:@]{0,200}:", "(?=@)"),
    # As the quoted argument of an action.
    (r"(?:\b(?:type|choose|Chose|value) |\bvalue=|, text )\\?\"", r"(?=\\?\")"),
)
_MAX_LABEL = 40
_LABEL = re.compile(r"([^|,;{\"=:\n]+)\"? ?\Z")


def whole_value_spans(text: str, pattern: str) -> Iterator[Span]:
    for before, after in _PLACES:
        yield from (found.span(1) for found in re.finditer(f"{before}({pattern}){after}", text))
    yield from labelled_spans(text, pattern)


def labelled_spans(text: str, pattern: str) -> Iterator[Span]:
    """Finds the value after a label that names something sensitive, as in `PIN: 1234` or `"password": "admin"`."""
    for found in re.finditer(rf"[:=|] ?\"?({pattern})(?![\w/@-]|[.,]\w)", text):
        label = _LABEL.search(text[max(found.start() - _MAX_LABEL, 0) : found.start()])
        if label and kind_of_name(label[1]):
            yield found.span(1)


def parameter_spans(text: str, name: str, pattern: str) -> Iterator[Span]:
    """Finds the value where it belongs to a URL parameter whose name matches `name`."""
    return (found.span(1) for found in re.finditer(rf"(?<![\w.-])(?:{name})=({pattern}){_END_OF_PARAMETER}", text))
