"""Finds card numbers and keys in text by their own shape."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_GAP = r"(?:[ +\xa0-]|%20)"
_DIGITS = re.compile(
    rf"(?<![^\W_])(?<!\d[.-])(?:\d{{14,16}}|\d{{4}}(?:{_GAP}\d{{4}}){{3}}|\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}})(?![^\W_]|[.-]\d)"
)
# One number in ten passes the Luhn check, so the start and the length must be a card network's too.
_CARD = re.compile(r"(?=\d{16}$)(?:4|5[1-5]|2[2-7]|35|6[0245])|(?=\d{15}$)3[47]|(?=\d{14}$)3[068]")
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_KEY = re.compile(
    r"(?<![A-Za-z0-9_-])(?:"
    r"(?:sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|shp(?:at|ca|ss)_|dop_v1_)"
    r"(?=[\w-]{0,200}?[A-Za-z0-9]{12})(?=[\w-]{0,200}?[A-Z\d])[\w-]{16,}"
    r"|(?:hf|npm|gsk)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|ya29\.[\w-]{20,}"
    r"|SG\.[\w-]{16,}\.[\w-]{16,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[\w\s+/=\\:,]|-(?!-))*(?:-----END [A-Z ]{0,40}-----)?"
    r")|(?<=\bBearer )(?=[\w.~+/-]{0,200}?\d)[\w.~+/-]{16,}=*",
    re.ASCII,
)


def card_spans(text: str) -> Iterator[Span]:
    for found in _DIGITS.finditer(text):
        digits = re.sub(_GAP, "", found[0])
        if _CARD.match(digits) and _passes_luhn(digits):
            yield found.span()


def key_spans(text: str) -> Iterator[Span]:
    """Keys with a well-known prefix, JSON Web Tokens, private keys and bearer tokens."""
    return (found.span() for found in _KEY.finditer(text))


def looks_random(text: str) -> bool:
    """Whether it looks like a token. Slugs and order numbers rarely change between letters, capitals and digits."""
    if _UUID.search(text):
        return True
    changes = len(re.findall(r"(?=[a-z][A-Z\d]|[A-Z]\d|\d[A-Za-z]|[A-Z]{2}[a-z])", text))
    return len(text) >= 12 and changes >= 4 and (changes >= len(text) / 6 or len(text) >= 64)


def _passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0
