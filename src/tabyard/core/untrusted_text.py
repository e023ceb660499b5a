"""Keeps page text from passing for a control, or for a notice from the server."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

OPEN, CLOSE = "<untrusted>", "</untrusted>"

# Characters that draw nothing can carry text past a person. Joiners stay, since scripts and emoji need them.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\ue000-\uf8ff"
    "\U000e0000-\U000e01ef]"
    "|(?<=[!-~])[\u200c\u200d](?=[ -~])|(?<=[\u200c\u200d\ufe00-\ufe0f]{2})[\u200c\u200d\ufe00-\ufe0f]"
)
_HALF_PAIR = re.compile("[\ud800-\udfff]")
_LINE_SEPARATOR = re.compile("[\u2028\u2029]")
_FENCE = re.compile(r"<(?=\s*/?\s*untrusted)", re.IGNORECASE)
_ROLES = (
    "button|link|textbox|checkbox|switch|radio|select|combobox|option|tab|menu|treeitem|slider|number|file|color|date|"
    "time|month|week|clickable|draggable|row|dialog|navigation|table|frame|listbox|region|form|main|aside|header|footer"
)
_REF = re.compile(rf"(?<=\]\()e(?=\d+[ )])|(?<![A-Za-z0-9])e(?=\d+\s+(?:{_ROLES}|\w+\s+\\?\"))")
_CURSOR = re.compile(r"(?<=cursor)=")
_NOTICE = re.compile(r"^(?=\+\d+ (?:line|row|link)|gone:)", re.MULTILINE)
# Most text has none of the characters that the patterns above need.
_PLAIN = re.compile(r"(?!gone:)[ -*,-;>-~]*")
_REF_START = re.compile(r"e\d")


_redact: ContextVar[Callable[[str], str]] = ContextVar("redact", default=str)


@contextmanager
def redacting(redact: Callable[[str], str]) -> Iterator[None]:
    """Has `shorten` mask a caller's secrets before it cuts a text."""
    token = _redact.set(redact)
    try:
        yield
    finally:
        _redact.reset(token)


def redact(text: str) -> str:
    return _redact.get()(text)


def readable(text: str) -> str:
    """Valid Unicode, with nothing in it that a person could not see."""
    if text.isascii() and text.isprintable():
        return text
    return _LINE_SEPARATOR.sub("\n", _HALF_PAIR.sub("\ufffd", _UNSEEN.sub("", text)))


def escape_page_text(text: str) -> str:
    """Escapes page text for a view: a backslash breaks whatever would read as Tabyard's own words."""
    if _PLAIN.fullmatch(text) and not _REF_START.search(text):
        return text
    text = _REF.sub(r"e\\", _FENCE.sub(r"<\\", readable(text)))
    return _NOTICE.sub(r"\\", _CURSOR.sub(r"\\=", text))


def quote(text: str, most: int | None = None) -> str:
    return json.dumps(escape_page_text(shorten(text, most) if most else text), ensure_ascii=False)


def shorten(text: str, most: int) -> str:
    # The start of a secret could not be masked afterwards.
    text = text if len(text) <= most else redact(text)
    return text if len(text) <= most else text[: most - 1] + "…"


def fence(defused: str) -> str:
    return f"{OPEN}\n{defused}\n{CLOSE}"


def fence_prose(text: str) -> str:
    return fence(escape_page_text(text))


def fence_verbatim(text: str) -> str:
    """Puts markup or data between the `<untrusted>` markers. Only the markers themselves are escaped in it."""
    return fence(_FENCE.sub(r"<\\", readable(text)))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")
